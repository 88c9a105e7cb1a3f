"""Training from folders of .npy features, and the data report. These need no weights."""

import numpy as np
import pytest
import torch
import xarray
import yaml
from helpers import Workdir

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.arrays import read_snippets
from avlearn.datasets.indexing import build_index
from avlearn.errors import UserError

NPY = {"audio": "feats/vggish", "image": "feats/res152"}
LABELS = ["=cat", "NA", "dog"]
FAULTS = {
    "nan": np.full((80, 12), np.nan),
    "narrow": np.ones((80, 5)),
    "pickled": np.array([{}]),
    "cube": np.ones((3, 4, 5)),
}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder, random, rows = tmp_path_factory.mktemp("arrays"), np.random.default_rng(0), []
    for name in NPY.values():
        (folder / name).mkdir(parents=True)
    for number in range(30):
        rows.append(f"{LABELS[number % 3]}&-id{number}&good&0&10")
        np.save(folder / f"feats/vggish/-id{number}.npy", random.normal(number % 3, size=(10, 4)) * (number != 7))
        np.save(folder / f"feats/res152/-id{number}.npy", random.normal(np.arange(12) % 3 == number % 3, size=(80, 12)))
    for name, values in FAULTS.items():
        rows.append(f"dog&{name}&good&0&10")
        np.save(folder / f"feats/vggish/{name}.npy", np.ones((10, 4)))
        np.save(folder / f"feats/res152/{name}.npy", values)
    np.save(folder / "feats/vggish/half.npy", np.ones((10, 4)))
    (folder / "Annotations.txt").write_text("\n".join([*rows, "dog&half&good&0&10", rows[0], "absent&none&good&0&1"]))
    datasets = {"toy": {"root": ".", "layout": "ave", "npy": NPY, "phases": 1}}
    return Workdir(folder, methods=["ridge"], datasets=datasets)


def test_too_many_unreadable_files_stop_the_run_before_training(work):
    work.config["max_unreadable"] = 0.1
    assert work.attempt() != 0
    assert "4 of 34 clips are unreadable, over `max_unreadable` (0.1)" in "\n".join(work.output.splitlines()[-8:])
    assert (
        "narrow.npy has 5 features a step, and most files have 12" in (work.folder / "results/toy_data.md").read_text()
    )
    assert not (work.folder / "store/runs").exists()
    del work.config["max_unreadable"]


def test_arrays_train_and_what_was_left_out_is_reported(work):
    assert work.run("all", "npy/toy") == {
        "data_report": 1,
        "increments": 1,
        "results": 1,
        "losses": 1,
        "comparison": 1,
        "export_npy": 1,
        "page": 1,
        "all": 1,
    }
    results, report = work.read("results/toy_1phase.json"), work.read("results/toy_data.json")
    assert (results["methods"]["ridge"]["fia"], results["clips"]["skipped"]) == (100, 7)
    assert results["backbones"]["res152"]["frames_averaged"] == 8
    assert {entry["name"]: entry["cause"] for entry in report["left_out"]} == {
        **{f"{name}.npy": "unreadable" for name in FAULTS},
        "-id0.npy": "duplicate",
        "half.npy": "missing",
        "AVE/none.mp4": "missing",
    }
    assert report["without_sound"] == ["-id7.npy"]
    stored = xarray.open_zarr(work.folder / "features/toy.zarr").res152.sel(clip="-id3.npy")
    assert np.allclose(stored, np.load(work.folder / "feats/res152/-id3.npy").reshape(10, 8, 12).mean(1), atol=2e-3)


def test_an_export_reads_back_as_the_same_dataset(work):
    exported = work.folder / "npy/toy"
    assert np.load(exported / "res152/-id3.npy").shape == (80, 12)
    assert ",'=cat," in (exported / "clips.csv").read_text()
    Workdir(exported, **yaml.safe_load((exported / "config.yaml").read_text())).run("features/toy.zarr")
    first, second = (
        xarray.open_zarr(folder / "features/toy.zarr").sortby("clip") for folder in (work.folder, exported)
    )
    for name in ("clip", "label", "split", "group", "has_sound", "vggish", "res152"):
        assert np.array_equal(first[name], second[name])


@pytest.mark.parametrize("steps", [1, 7, 10, 25, 80])
def test_any_number_of_steps_is_pooled_as_torch_pools_it(tmp_path, steps):
    np.save(tmp_path / "clip.npy", values := np.random.default_rng(0).normal(size=(steps, 6)))
    expected = torch.nn.functional.adaptive_avg_pool1d(torch.tensor(values).T, 10).T
    assert np.allclose(read_snippets(str(tmp_path / "clip.npy"), 6), expected, atol=2e-3)


def test_namesakes_are_matched_by_their_folders_and_never_guessed(tmp_path):
    for number, path in enumerate(["a/cat/1.npy", "a/dog/1.npy", "b/cat/1.npy", "b/dog/1.npy", "flat/1.npy"]):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / path, np.full(3, number))
    index = build_index(DatasetFiles(root=str(tmp_path), npy={"audio": "a", "image": "b"}), None)
    assert index.arrays == {f"{label}/1.npy": [f"a/{label}/1.npy", f"b/{label}/1.npy"] for label in ("cat", "dog")}
    with pytest.raises(UserError, match="No arrays were found"):
        build_index(DatasetFiles(root=str(tmp_path), npy={"audio": "a", "image": "flat"}), None)
