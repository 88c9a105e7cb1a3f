"""Datasets derived from another: the official splits with their mean, and the validation clips of a sweep."""

import numpy as np
import pytest
from helpers import TINY, Workdir

from avlearn.config.schema import Config
from avlearn.dag.experiments import Experiments
from avlearn.dag.project import Project
from avlearn.errors import UserError
from avlearn.report.folds import average
from avlearn.report.results import load_outcome, load_results
from avlearn.store import paths
from avlearn.store.plan_file import saved_plan
from avlearn.store.view import FeatureView

GROUPS, FOLDS = range(1, 10), ["toy", "toy.fold2", "toy.fold3"]


@pytest.mark.parametrize(
    ("datasets", "name", "message"),
    [
        ({"mine": {"root": "."}}, "mine.fold2", "no official splits"),
        ({"mine": {"root": "."}, "mine.val": {"root": "."}}, "mine", "another split of mine"),
        ({}, "mine.val", "dataset"),
    ],
)
def test_a_derived_name_that_stands_for_nothing_or_for_two_things_is_refused(datasets, name, message):
    with pytest.raises(UserError, match=message):
        Config.parse({"datasets": datasets}).dataset(name)


def test_a_derived_dataset_differs_only_in_its_split():
    config = Config.parse({"datasets": {"hmdb51": {"root": "here", "split": {"seed": 3}}}})
    own = config.dataset("hmdb51").model_dump()
    assert config.dataset("hmdb51.fold3").model_dump() == own | {"fold": 3}
    assert config.dataset("hmdb51.val").model_dump() == own | {"split": own["split"] | {"val": 0.2}}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """UCF101's lists, with noisy features in place of videos. Each split tests a third of the groups."""
    folder, random = tmp_path_factory.mktemp("folds"), np.random.default_rng(0)
    (folder / "data/rgb").mkdir(parents=True)
    clips = [(label, group, f"v_{label}_g{group:02d}_c0{k}") for label in "ABC" for group in GROUPS for k in (1, 2)]
    for label, _, name in clips:
        np.save(folder / f"data/rgb/{name}.npy", np.eye(3)["ABC".index(label)] + 2 * random.normal(size=(10, 3)))
    for fold in (1, 2, 3):
        for side in ("train", "test"):
            own = [f"{c}/{name}.avi" for c, group, name in clips if (group % 3 + 1 == fold) == (side == "test")]
            (folder / f"data/{side}list0{fold}.txt").write_text("\n".join(own))
    dataset = {"root": "data", "layout": "ucf101", "npy": {"image": "rgb"}, "phases": 0}
    return Workdir(folder, methods=["ridge"], training=TINY, datasets={"toy": dataset})


@pytest.mark.slow
def test_the_official_splits_are_averaged_and_a_clip_counts_once(work, monkeypatch):
    work.run("results/toy_0phase_folds.json", *(f"results/{name}_0phase.json" for name in FOLDS))
    assert sum(len(batch["clips"]) for batch in work.batches().values()) == 54
    each = [work.read(f"results/{name}_0phase.json")["methods"]["ridge"] for name in FOLDS]
    mean = work.read("results/toy_0phase_folds.json")["methods"]["ridge"]
    assert mean["fia_by_fold"] == [fold["fia"] for fold in each]
    assert len(set(mean["fia_by_fold"])) > 1
    assert mean["fia"] == pytest.approx(np.mean(mean["fia_by_fold"]), abs=0.01)
    assert np.ptp(mean["fia_interval"]) < min(np.ptp(fold["fia_interval"]) for fold in each)
    assert f"{mean['fia']:.1f}" in (work.folder / "results/tables/toy_0phase_folds.md").read_text()

    monkeypatch.chdir(work.folder)
    comparison = Experiments(Project(Config.parse(work.config), saved_plan))._comparison("toy", 0, {"r": ("ridge", {})})
    thrice = average("toy", [(FeatureView(paths.view("features", "toy")), comparison)] * 3)["methods"]["r"]
    assert thrice["fia_interval"] == pytest.approx(each[0]["fia_interval"], abs=0.02)


@pytest.mark.slow
def test_a_sweep_is_measured_on_validation_clips_even_if_the_dataset_has_none(work, monkeypatch):
    work.config["datasets"]["toy"]["phases"] = 1
    work.run("results/figures/toy_noise.png")
    monkeypatch.chdir(work.folder)
    assert not (paths.STORE / "runs/toy/1phase").exists()
    view, experiments = (
        FeatureView(paths.view("features", "toy.val")),
        Experiments(Project(Config.parse(work.config), saved_plan)),
    )
    assert "toy.val" in experiments.study_job("toy", "noise")
    comparison = experiments._comparison("toy.val", 1, {"had": ("had", {})})._replace(split="val")
    had = load_results(view, comparison)["methods"]["had"]
    assert had["accuracy"] == had["val_accuracy"]
    assert set(view.splits[load_outcome(experiments.first_run("toy.val", 1, "had").phase_folder(1), "val").rows]) == {
        "val"
    }
