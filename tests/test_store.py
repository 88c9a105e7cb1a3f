import shutil

import numpy as np
import pytest
import xarray

from avlearn.datasets.clip import Clip
from avlearn.errors import UserError
from avlearn.store import batch as batch_module
from avlearn.store.arrays import check_whole
from avlearn.store.batch import BatchWriter
from avlearn.store.ledger import Ledger
from avlearn.store.reader import BatchReader
from avlearn.store.view import FeatureView, Variable, write_view


def record(clip, products):
    if clip == "0":
        return {"error": "broken"}
    return {"seconds": 2.5, "has_sound": True} | {
        p: np.full((10, 3), int(clip) + len(p) / 4, np.float16) for p in products
    }


def fill(batches):
    for batch in batches:
        if not batch.data.exists():
            BatchWriter(batch.data, batch.spec["clips"]).write(
                record(c, batch.spec["products"]) for c in batch.spec["clips"]
            )
            batch.marker.touch()
    return batches


def numbers(*span):
    return [str(number) for number in range(*span)]


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path, "features")


def test_only_what_is_missing_is_planned(ledger):
    first = fill(ledger.cover(numbers(25), ["a", "bb"], batch_clips=10))
    assert sorted(len(batch.spec["clips"]) for batch in first) == [5, 10, 10]
    assert ledger.cover(numbers(25)[::-1], ["bb"], batch_clips=3) == first
    (more_clips,) = set(ledger.cover(numbers(35), ["a", "bb"], 100)) - set(first)
    assert more_clips.spec == {"clips": numbers(25, 35), "products": ["a", "bb"]}
    (other_backbone,) = set(ledger.cover(numbers(25), ["a", "ccc"], 100)) - set(first)
    assert other_backbone.spec == {"clips": numbers(25), "products": ["ccc"]}


def test_an_unfinished_batch_is_reused_unless_it_holds_unwanted_work(ledger):
    planned = ledger.cover(numbers(5), ["a", "slow"], 10)
    assert planned[0] in ledger.cover(numbers(8), ["a", "slow"], 10)
    assert [batch.spec["products"] for batch in ledger.cover(numbers(5), ["a"], 10)] == [["a"]]


def test_a_batch_deleted_behind_its_marker_is_planned_again(ledger):
    (batch,) = fill(ledger.cover(numbers(5), ["a"], 10))
    shutil.rmtree(batch.data)
    assert batch.is_lost
    assert ledger.cover(numbers(5), ["a"], 10) == [batch]
    assert not batch.marker.exists()


def test_an_interrupted_batch_is_invisible_and_resumes(ledger, monkeypatch):
    monkeypatch.setattr(batch_module, "FLUSH_SECONDS", 0)
    (batch,) = ledger.cover(numbers(6), ["a"], 10)

    def interrupted():
        yield from (record(clip, ["a"]) for clip in numbers(4))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        BatchWriter(batch.data, numbers(6)).write(interrupted())
    assert not batch.data.exists()
    writer = BatchWriter(batch.data, numbers(6))
    assert writer.written == 4
    writer.write(record(clip, ["a"]) for clip in numbers(4, 6))
    check_whole(batch.data)
    reader = BatchReader([batch])
    assert reader.errors == {"0": "broken"}
    assert reader.read(numbers(1, 6), "a", "a")[:, 0, 0].tolist() == [1.25, 2.25, 3.25, 4.25, 5.25]


@pytest.fixture
def view(ledger, tmp_path):
    fill(ledger.cover(numbers(7), ["a"], 3))
    reader = BatchReader(fill(ledger.cover(numbers(9), ["a", "bb"], 4)))
    clips = [Clip(f"é/{n}.mp4", "NA", "train", content=n) for n in ["8", "1", "5", "1", "3"]]
    variables = [Variable(name, name, name, (f"{name}_time", f"{name}_feature"), {}) for name in ("a", "bb")]
    write_view(tmp_path / "view.zarr", clips, reader, variables, {})
    return tmp_path / "view.zarr"


@pytest.mark.filterwarnings("error")
def test_a_view_gathers_rows_across_batches_and_opens_in_xarray(view):
    dataset = xarray.open_zarr(view)
    assert set(dataset.data_vars) == {"a", "bb"}
    assert {"clip", "label", "split"} <= set(dataset.coords)
    assert (dataset.bb.dims, dataset.bb.dtype) == (("clip", "bb_time", "bb_feature"), np.float16)
    assert dataset.bb.values[:, 0, 0].tolist() == [8.5, 1.5, 5.5, 1.5, 3.5]
    assert dataset.a.sel(clip="é/5.mp4").values.max() == 5.25
    assert dataset.label.values.tolist() == ["NA"] * 5


@pytest.mark.parametrize("file", ["a/c.0.0.0", "has_sound/c.0", "label/c.0", "zarr.json"])
@pytest.mark.parametrize("kept", [None, 0, -3])
def test_damage_is_never_read_as_data(view, file, kept):
    (view / file).unlink() if kept is None else (view / file).write_bytes((view / file).read_bytes()[:kept])
    with pytest.raises(UserError, match="is damaged"):
        check_whole(view)
    with pytest.raises(UserError, match="is damaged"):
        FeatureView(view).read(file.partition("/")[0], np.arange(5))
