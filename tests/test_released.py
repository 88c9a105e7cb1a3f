"""Files that released versions wrote, from simulated features, still open and mean the same."""

import json
import shutil

import numpy as np
import pytest
from helpers import REPOSITORY, simulated_clips

import avlearn
from avlearn import cli
from avlearn.store.arrays import check_whole
from avlearn.store.ledger import Batch
from avlearn.store.reader import BatchReader
from avlearn.store.view import FeatureView

pytestmark = pytest.mark.parametrize("release", sorted(REPOSITORY.glob("tests/released/*")), ids=lambda path: path.name)


@pytest.mark.parametrize("method", ["had", "ridge"])
def test_a_model_predicts_as_it_did_and_can_be_taught_more(release, method, capsys):
    expected, model = (
        json.loads((release / "expected.json").read_text()),
        avlearn.Model.load(release / f"{method}.model"),
    )
    assert model.description.backbones[0].id == expected["backbone"]
    assert np.allclose(model.probabilities(simulated_clips([0, 3], seed=5)), expected[method], atol=1e-4)
    model.learner.learn(simulated_clips([4] * 6), 5, 5)
    assert model.probabilities(simulated_clips([4])).shape == (1, 5)
    assert cli.main(["inspect", str(release / f"{method}.model")]) == 0
    assert "a; b; c; d" in capsys.readouterr().out


def test_stores_open_whole(release, tmp_path, capsys):
    shutil.unpack_archive(release / "stores.zip", tmp_path)
    reader, view = BatchReader([Batch(tmp_path / "batch")]), FeatureView(tmp_path / "view.zarr")
    assert reader.errors == {"0": "broken"}
    assert (
        reader.read(["2", "1"], "a")[:, 0, 0].tolist() == view.read("a", np.arange(2))[:, 0, 0].tolist() == [2.25, 1.25]
    )
    for store in ("batch/data.zarr", "view.zarr"):
        check_whole(tmp_path / store)
        assert cli.main(["inspect", str(tmp_path / store)]) == 0
        assert "1.25 to 2.25" in capsys.readouterr().out
