"""A user's method as a model, and a variant's own backbone, on generated videos with seeded networks."""

import shutil
import sys

import pytest
import xarray
from helpers import REPOSITORY, TINY, Workdir, tiny_backbone

import avlearn
from avlearn import cli, synthetic
from avlearn.errors import UserError

MODEL = "models/toy_1phase/mine"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for picture in synthetic.PICTURES[:5]:
        for number in range(4):
            place = "more" if picture == synthetic.PICTURES[4] else "videos"
            synthetic.write_clip(folder / place / picture / f"{number}.mp4", picture, "hum", seconds=0.5)
    shutil.copy(REPOSITORY / "docs/examples/projected_replay.py", folder / "saved_method.py")
    variants = {
        "mine": {"method": f"{folder}/saved_method.py:ProjectedReplay", "search": {"anchor": [0.5, 2]}},
        "other": {"method": "ridge", "features": {"image": tiny_backbone(folder, "second", seed=1)}},
    }
    work = Workdir(
        folder,
        features={"image": tiny_backbone(folder)},
        methods=["mine", "ridge", "other"],
        variants=variants,
        training=TINY,
        datasets={"toy": {"root": "videos", "phases": 1}},
    )
    work.jobs = work.run(MODEL, "results/toy_1phase.json")
    return work


def test_each_method_reads_its_own_backbone_from_one_store(work):
    methods = work.read("results/toy_1phase.json")["methods"]
    assert [method["backbones"] for method in methods.values()] == [["tiny"], ["tiny"], ["second"]]
    assert set(xarray.open_zarr(work.folder / "features/toy.zarr")) == {"tiny", "second"}
    assert work.jobs["extract"] == 1


def test_the_model_opens_only_when_its_code_is_named(work, monkeypatch, capsys):
    monkeypatch.chdir(work.folder)
    assert str(work.folder).encode() not in (work.folder / MODEL).read_bytes()
    assert cli.main(["predict", MODEL, "more"]) != 0
    assert "name it with --method" in capsys.readouterr().err
    assert cli.main(["inspect", MODEL]) == 0
    assert "own.projector.weight" in capsys.readouterr().out
    assert "saved_method" not in sys.modules
    with pytest.raises(UserError, match=r"and not by 'saved_method\.py:Settings'"):
        avlearn.Model.load(MODEL, method="saved_method.py:Settings")

    named = ["--method", "saved_method.py:ProjectedReplay"]
    assert cli.main(["learn", "more", "--from", MODEL, "-o", "taught", *named]) == 0
    assert cli.main(["predict", "taught", "more", *named]) == 0
    assert capsys.readouterr().out.count(".mp4") == 4
    before, after = (avlearn.Model.load(path, method=named[1]) for path in (MODEL, "taught"))
    assert len(after.classes) == 5
    assert 0 < (after.learner.projector.weight - before.learner.projector.weight).abs().max() < 0.1


def test_learn_takes_a_users_method_and_an_edit_to_it_is_noticed(work, monkeypatch, caplog):
    monkeypatch.chdir(work.folder)
    method, features = "saved_method.py:ProjectedReplay", work.config["features"]
    avlearn.learn("videos", "new", method=method, features=features, settings=TINY | {"anchor": 3})
    with (work.folder / "saved_method.py").open("a") as file:
        file.write("# edited\n")
    assert avlearn.Model.load("new", method=method).learner.settings.anchor == 3
    assert "has been edited" in caplog.text
