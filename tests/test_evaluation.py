"""`avlearn evaluate`, "none of these", and what `learn` says of its own lesson, on generated videos."""

import json
import shutil

import numpy as np
import pytest
import torch
from helpers import TINY, Workdir, ffmpeg, simulated_clips, tiny_learner
from sklearn import metrics

import avlearn
from avlearn import synthetic
from avlearn.cli import main
from avlearn.methods.calibration import Calibration
from avlearn.methods.familiarity import known_odds
from avlearn.report import classification

FEATURES = {"image": {"model": "timm/resnet18.a1_in1k", "clip_frames": 2}}
LABELS = {"=dots": "dots", "<b>rings": "rings", "waves": "waves"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    home = tmp_path_factory.mktemp("evaluation")
    for label, picture in LABELS.items():
        for part, count in (("v", 6), ("new", 3)):
            for number in range(count):
                synthetic.write_clip(home / part / label / f"{part}{number}.mp4", picture, "hum", seconds=2)
    for number in range(6):
        synthetic.write_clip(home / f"other/{number}.mp4", "speckle", "hum", seconds=2)
    avlearn.learn(home / "v", home / "m", features=FEATURES)
    return home


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_are_scikit_learns(seed):
    random, classes = np.random.default_rng(seed), list("abcde")
    probabilities = random.dirichlet([0.5] * 4 + [0.01], 200)
    labels = np.where(random.random(200) < 0.6, probabilities.argmax(1), random.integers(4, size=200))
    said = probabilities.argmax(1)
    expected = metrics.precision_recall_fscore_support(
        labels, said, labels=range(5), zero_division=np.nan, average=None
    )
    found = classification.class_figures(classes, labels, probabilities)
    np.testing.assert_allclose([[each[key] / 100 for each in found] for key in ("precision", "recall")], expected[:2])
    matrix = metrics.confusion_matrix(labels, said, labels=range(5))
    pairs = {
        (each["label"], each["taken_for"]): each["clips"]
        for each in classification.confusions(classes, labels, probabilities)
    }
    assert pairs == {(classes[a], classes[b]): matrix[a, b] for a, b in np.argwhere(matrix) if a != b}
    assert classification.accuracy_of(labels, probabilities).value == pytest.approx(
        100 * metrics.accuracy_score(labels, said)
    )


def test_the_calibration_error_is_the_gap_between_sureness_and_accuracy():
    probabilities = np.array([[0.95, 0.05]] * 6 + [[0.5, 0.5]] * 4)
    own = classification.calibration(np.array([0] * 3 + [1] * 3 + [0, 0, 1, 1]), probabilities)
    assert own["error"] == pytest.approx(0.6 * 45)


@pytest.mark.parametrize("method", ["ridge", "replay"])
def test_unknown_classes_are_told_from_known_ones_with_no_examples_of_them(method):
    learner, calibration = tiny_learner(method), Calibration()
    calibration.teach(learner, simulated_clips(list(range(8)) * 12), 8, 40)
    known, other = (simulated_clips(labels, seed=5) for labels in (list(range(8)) * 20, list(range(8, 88)) * 2))
    kept, passed = (
        (known_odds(learner.assess(own), calibration.levels).amax(1) > 0).float().mean() for own in (known, other)
    )
    assert kept > 0.75
    assert passed < 0.3
    assert known_odds(learner.assess(known), torch.zeros(0, 2)) is None


def test_predict_says_unknown_and_one_option_moves_the_line(home, capsys):
    def lines(*options):
        assert main(["predict", "m", "new", "other", "--json", *options]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    found = lines()
    assert [line["unknown"] for line in found] == [line["known"] < 0.5 for line in found]
    assert np.mean([line["known"] for line in found[:9]]) > 0.5 > np.mean([line["known"] for line in found[9:]])
    assert {line["label"] for line in found} <= LABELS.keys()
    assert [{line["unknown"] for line in lines("--threshold", value)} for value in "01"] == [{False}, {True}]


def test_background_is_never_a_label_and_makes_its_like_unknown(home):
    (home / "other/0.mp4").rename("unseen.mp4")
    model = avlearn.learn(background="other", start_from="m")
    (before,), (after,) = (avlearn.predict(each, "unseen.mp4") for each in ("m", model))
    assert after.unknown
    assert after.known < before.known
    assert (sorted(after.scores), sum(after.scores.values())) == (sorted(LABELS), pytest.approx(1))
    assert avlearn.evaluate(model, "new")["accuracy"] == 100
    assert avlearn.learn(background="other", start_from=model).taught == model.taught
    assert avlearn.learn(take_back="other", start_from=model).description.classes == sorted(LABELS)


def test_taught_clips_and_their_copies_are_left_out_even_without_the_cache(home, monkeypatch):
    shutil.copy("v/waves/v0.mp4", "new/waves/same.mp4")
    ffmpeg("-ss", 0.3, "-i", "v/=dots/v1.mp4", "-vf", "scale=200:-2", "-crf", 28, "new/=dots/cut.mkv")
    shutil.rmtree("v")
    shutil.move("other", "new")
    (home / "new/waves/broken.mp4").write_text("no video")
    monkeypatch.setenv("AVLEARN_CACHE", str(home / "cache"))
    figures = avlearn.evaluate("m", "new")
    assert (figures["clips"], figures["left_out"]) == (9, {"taught": 1, "copies": 1, "unreadable": 1})
    assert (figures["accuracy"], figures["accuracy_interval"]) == (
        100,
        [pytest.approx(100 * 0.025 ** (1 / 9), abs=0.1), 100],
    )
    assert figures["unknown"]["other_clips"] == 6


def test_two_models_are_compared_on_the_classes_that_both_know(home, capsys):
    for number in range(6):
        synthetic.write_clip(home / f"more/twin/{number}.mp4", "waves", "hum", seconds=2)
    avlearn.learn("more", "later", start_from="m")
    said = {name: [p.label == p.video.split("/")[1] for p in avlearn.predict(name, "new")] for name in ("later", "m")}
    assert main(["evaluate", "later", "m", "new", "--json"]) == 0
    difference = json.loads(capsys.readouterr().out)["difference"]
    assert difference["difference"] == pytest.approx(100 * (np.mean(said["later"]) - np.mean(said["m"])), abs=1e-3)
    assert difference["interval"][0] <= difference["difference"] <= difference["interval"][1]
    assert difference["clips"] == 9


def test_a_wrong_label_is_named_by_learn_and_shown_by_evaluate(home, capsys):
    (home / "new/waves/new0.mp4").rename("new/<b>rings/odd.mp4")
    assert main(["evaluate", "m", "new", "--page", "page.html"]) == 0
    assert "<b>rings/odd.mp4" in capsys.readouterr().out.partition("The worst mistakes")[2]
    page = (home / "page.html").read_text()
    assert "<b>rings" not in page
    assert page.count("data:image/jpeg") == 1
    shutil.copytree("new", "v", dirs_exist_ok=True)
    assert main(["learn", "v", "--features", json.dumps(FEATURES), "-o", "again"]) == 0
    said = capsys.readouterr().err
    assert "In cross-validation on 27 clips of this lesson, 96% are right" in said
    assert "It is weakest on <b>rings (90%)." in said
    assert "<b>rings/odd.mp4 is labelled <b>rings, but looks like waves" in said


def test_data_with_nothing_to_measure_says_why(home, capsys):
    assert main(["evaluate", "m", "v"]) == 2
    assert "18 were taught to it" in capsys.readouterr().err


def test_a_workflow_s_model_gets_the_workflow_s_figure(home):
    for number in range(9):  # a class that is no different from another, so that there are mistakes
        synthetic.write_clip(home / f"v/twin/{number}.mp4", "waves", "hum", seconds=2)
    dataset = {"root": "v", "base_classes": 2, "phases": 1, "split": {"test": 0.4}}
    work = Workdir(home, features=FEATURES, methods=["ridge", "had"], training=TINY, datasets={"d": dataset})
    work.run("results/d_1phase.json", "models/d_1phase/ridge", "models/d_1phase/had")
    results = work.read("results/d_1phase.json")
    for name, own in results["methods"].items():
        figures = avlearn.evaluate(f"models/d_1phase/{name}", "v")
        assert (figures["clips"], figures["left_out"]["taught"]) == (
            results["clips"]["test"],
            results["clips"]["train"],
        )
        assert [figures["accuracy"], *figures["accuracy_interval"]] == pytest.approx(
            [own["fia"], *own["fia_interval"]], abs=0.02
        )
    assert results["methods"]["ridge"]["fia"] < 100
