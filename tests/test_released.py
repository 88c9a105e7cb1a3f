"""Files that released versions wrote still open and mean the same.

0.1.0's are from simulated features. 0.2.0's are a working directory, with its generated videos and seeded backbones,
and under `rules` are models of simulated features, with their scores before and after one more phase.
Each `expected.json` holds what that release itself gave, so it is never written again.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import xarray
import yaml
from helpers import REPOSITORY, Workdir, simulated_clips

import avlearn
from avlearn import cli
from avlearn.methods.phases import LabelledView, load_phase
from avlearn.methods.registry import create_learner
from avlearn.models.clips import FeatureStream
from avlearn.report import data_report, detection
from avlearn.report.page.detector import experiment
from avlearn.report.results import SavedRun, load_outcome
from avlearn.report.summary import summary_table
from avlearn.store.arrays import check_whole
from avlearn.store.ledger import Batch
from avlearn.store.reader import BatchReader
from avlearn.store.view import FeatureView

FIRST, SECOND = (REPOSITORY / "tests/released" / version for version in ("0.1.0", "0.2.0"))
EXPECTED, RULES = (json.loads((folder / "expected.json").read_text()) for folder in (SECOND, SECOND / "rules"))


@pytest.mark.parametrize("method", ["had", "ridge"])
def test_a_0_1_model_predicts_as_it_did_and_can_be_taught_more(method, capsys):
    expected, model = json.loads((FIRST / "expected.json").read_text()), avlearn.Model.load(FIRST / f"{method}.model")
    assert model.description.backbones[0].id == expected["backbone"]
    assert np.allclose(model.probabilities(simulated_clips([0, 3], seed=5)), expected[method], atol=1e-4)
    model.learner.learn(simulated_clips([4] * 6), 5, 5)
    assert model.learner.scores(simulated_clips([4])).shape == (1, 5)
    assert cli.main(["inspect", str(FIRST / f"{method}.model")]) == 0
    assert "a; b; c; d" in capsys.readouterr().out


def test_0_1_stores_open_whole(tmp_path, capsys):
    shutil.unpack_archive(FIRST / "stores.zip", tmp_path)
    reader, view = BatchReader([Batch(tmp_path / "batch")]), FeatureView(tmp_path / "view.zarr")
    assert reader.errors == {"0": "broken"}
    assert (
        reader.read(["2", "1"], "a")[:, 0, 0].tolist() == view.read("a", np.arange(2))[:, 0, 0].tolist() == [2.25, 1.25]
    )
    for store in ("batch/data.zarr", "view.zarr"):
        check_whole(tmp_path / store)
        assert cli.main(["inspect", str(tmp_path / store)]) == 0
        assert "1.25 to 2.25" in capsys.readouterr().out


@pytest.fixture
def work(tmp_path, monkeypatch):
    """0.2.0's working directory, as the current one."""
    shutil.unpack_archive(SECOND / "workdir.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return Workdir(tmp_path, **yaml.safe_load((tmp_path / "config.yaml").read_text()))


def summary(values):
    return {"shape": list(values.shape), "magnitude": pytest.approx(np.abs(values.astype(float)).sum(), rel=1e-9)}


def assert_as_released(store):
    opened = xarray.open_zarr(store)
    assert EXPECTED["stores"][store] == {
        "labels": dict(zip(opened["clip"].values.tolist(), opened.label.values.tolist(), strict=True)),
        "variables": {name: summary(variable.values) for name, variable in opened.data_vars.items()},
    }


@pytest.mark.parametrize("model", EXPECTED["scores"])
def test_a_0_2_model_gives_its_videos_the_same_scores(work, model):
    expected = EXPECTED["scores"][model]
    found = {each.video: each.scores for each in avlearn.predict(model, list(expected), device="cpu", threads=1)}
    # Features are rounded to 16 bits, and processors differ in the last of them.
    tolerance = 0.01 * np.ptp([list(scores.values()) for scores in expected.values()])
    # They also differ in the last step of stored flow, which can move the box about this clip's motion by a cell.
    loose = {"videos/toy/test/d/0.mp4": 25 * tolerance} if "three_stream" in model else {}
    assert found == {video: pytest.approx(own, abs=loose.get(video, tolerance)) for video, own in expected.items()}
    assert cli.main(["inspect", model]) == 0


def test_a_0_2_model_learns_a_new_class_from_videos(work):
    shutil.copytree("videos/motion/train/a", "more/e")
    model = avlearn.learn("more", start_from="models/toy_1phase/ridge", device="cpu", threads=1)
    assert (sorted(model.classes[:4]), model.classes[4:]) == (list("abcd"), ["e"])


def test_a_0_2_model_works_with_the_other_commands_or_says_what_to_do(work, capsys):
    model, videos = "models/toy_1phase/ridge", "videos/toy"
    assert (
        avlearn.evaluate(model, videos)["accuracy"] == work.read("results/toy_1phase.json")["methods"]["ridge"]["fia"]
    )
    assert {each.unknown for each in avlearn.predict(model, f"{videos}/test")} == {None}
    edited = avlearn.edit(model, rename={"a": "x"}, merge={"y": ["b", "c"]}, remove="d")
    assert sorted(next(avlearn.predict(edited, f"{videos}/test")).scores) == ["x", "y"]
    for command in (
        ["events", model, videos],
        ["edit", model, "--remove", "a", "--clips", videos, "-o", "new"],
        ["learn", "--take-back", videos, "--from", model, "-o", "new"],
    ):
        assert cli.main(command) == 2
        assert re.search(r"0\.2\.0.*Learn it again", capsys.readouterr().err)


@pytest.mark.parametrize("method", RULES)
def test_a_0_2_model_goes_on_learning_by_the_rule_that_made_it_even_when_saved_again(method, tmp_path):
    avlearn.Model.load(SECOND / f"rules/{method}.model").save(tmp_path / "model")
    model, clips = avlearn.Model.load(tmp_path / "model"), simulated_clips([0, 5, 7], seed=5)
    assert model.description.method == method.replace("three_stream", "raised")
    np.testing.assert_allclose(model.learner.scores(clips), RULES[method]["saved"], atol=2e-3)
    model.learner.learn(simulated_clips([6, 7] * 6, seed=8), 8, 16)
    # Distillation's first gradient is rounding error alone, which Adam scales up to a whole step.
    np.testing.assert_allclose(
        model.learner.scores(clips), RULES[method]["taught"], atol=1e-5 if method == "ridge" else 0.04
    )


def test_0_2_stores_open_whole(work):
    for store in EXPECTED["stores"]:
        assert_as_released(store)
        assert cli.main(["inspect", store]) == 0
    status, output = work.command("verify")
    assert status == 0, output
    (batch,) = (Batch(spec.parent) for spec in Path("store/flow").glob("*/spec.json"))
    assert EXPECTED["flow"] == summary(BatchReader([batch]).read(batch.spec["clips"], "flow"))


@pytest.mark.parametrize("method", ["had", "ridge"])
def test_a_0_2_phase_is_restored_and_ranks_its_test_clips_as_it_did(work, method):
    (run,) = work.read("results/toy_1phase.json")["methods"][method]["runs"]
    phase = Path(run["folder"], "phase1")
    streams = [FeatureStream(**stream) for stream in work.read(phase / "phase.json")["streams"]]
    load_phase(learner := create_learner(method, run["settings"], streams, 0, torch.device("cpu")), phase)
    saved = load_outcome(phase)
    clips = LabelledView(FeatureView(Path("features/toy.zarr")), streams, saved.classes).read(saved.rows)
    assert learner.scores(clips).argsort(descending=True).tolist() == saved.top.tolist()
    assert cli.main(["inspect", str(phase)]) == 0


def test_0_2_results_follow_from_their_runs_and_make_tables(work):
    results = work.read("results/toy_1phase.json")
    for entry in results["methods"].values():
        metrics = SavedRun.load(entry["runs"][0]["folder"], None, 1, rows=12).metrics
        assert [metrics[key] for key in ("aia", "fia")] == pytest.approx([entry["aia"], entry["fia"]], abs=0.01)
    table = summary_table(results).markdown()
    assert all(f"{entry['aia']:.1f}" in table for entry in results["methods"].values())
    detected = work.read("results/events_detection.json")
    table = detection.summary_table(detected)
    page = experiment(FeatureView(Path("features/events.zarr")), detected).scores
    assert [row[1] for row in table.rows] == [row[1].text for row in page.rows] == ["0.2.0"] * 9 + [""]
    assert all("fusion_learned are not the paper's" in " ".join(shown.notes) for shown in (table, page))
    assert not any("paper" in cell.detail for row in page.rows for cell in row)
    assert "broken.mp4" in "".join(
        table.markdown() for table in data_report.tables(work.read("results/events_data.json"))
    )


def test_0_2_features_of_ordinary_clips_are_not_extracted_again(work):
    shutil.rmtree("features")
    batches = work.batches()
    assert "extract" not in work.run("features/toy.zarr")
    assert work.batches() == batches
    assert_as_released("features/toy.zarr")
