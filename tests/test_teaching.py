"""`avlearn learn` and `avlearn predict`, on generated videos with the real `light` weights."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import TINY, simulated_clips, teach, tiny_learner
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import avlearn
from avlearn import synthetic
from avlearn.cli import main
from avlearn.methods.calibration import Calibration
from avlearn.teaching import model_file
from avlearn.teaching.choices import TEACHABLE

CLASSES = {
    "=dots": ("dots", "hum"),
    "rings é": ("rings", "hiss"),
    "checks": ("checks", "siren"),
    "-waves": ("waves", "beeps"),
}
LIGHT = ("--features", "light")
FIRST, SECOND = list(CLASSES)[:2], list(CLASSES)[2:]


def videos(folder, labels, numbers):
    for label in labels:
        for number in numbers:
            synthetic.write_clip(folder / label / f"{number}.mp4", *CLASSES[label], seconds=0.5)
    return folder


def run(*arguments):
    return main([str(argument) for argument in arguments])


def lines(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A model of two classes whose videos are gone, and unseen videos of four."""
    home = tmp_path_factory.mktemp("teaching")
    assert run("learn", videos(home / "first", FIRST, range(4)), "-o", home / "first/model", *LIGHT) == 0
    (home / "first/model").rename(home / "old")
    shutil.rmtree(home / "first")
    videos(home / "unseen", CLASSES, [9])
    videos(home / "second", SECOND, range(4))
    videos(home / "second", FIRST[:1], [5])
    videos(home / "nested/videos", SECOND, [0])
    return home


def test_a_moved_model_learns_new_classes_and_more_of_old_ones(home, tmp_path, capsys):
    shutil.copy(home / "old", tmp_path / "model")
    assert run("learn", home / "second", "--from", tmp_path / "model", "-o", tmp_path / "model") == 0
    assert run("predict", tmp_path / "model", home / "unseen", "--json") == 0
    predictions = lines(capsys)
    assert [p["label"] for p in predictions] == [p["video"].split("/")[-2] for p in predictions] == sorted(CLASSES)
    assert all(sum(p["scores"].values()) == pytest.approx(1, abs=1e-4) for p in predictions)
    assert avlearn.Model.load(tmp_path / "model").learner.statistics.counts.sum(1).tolist() == [5, 4, 4, 4]


def test_only_the_labelled_training_clips_of_a_contest_are_learnt(home, tmp_path, capsys):
    shutil.copytree(home / "second", tmp_path / "v/Training")
    shutil.copytree(home / "unseen/checks", tmp_path / "v/test")
    (tmp_path / "v/sample_submission.csv").write_text("id,label")
    assert run("learn", tmp_path / "v", "-o", tmp_path / "m", *LIGHT) == 0
    assert avlearn.Model.load(tmp_path / "m").classes == sorted([*SECOND, FIRST[0]])
    assert "Passed over 2 files" in capsys.readouterr().err


def test_folders_of_frames_are_learnt_and_predicted(tmp_path):
    random = np.random.default_rng(0)
    for clip in [f"{part}/{label}/{name}" for label in FIRST for part, name in ("v1", "v2", "v3", "u1")]:
        (tmp_path / clip).mkdir(parents=True)
        for number, frame in enumerate(synthetic.draw(CLASSES[clip.split("/")[1]][0], 0.5, random), 1):
            Image.fromarray(frame).save(tmp_path / clip / f"img_{number:05d}.jpg")
    model = avlearn.learn(tmp_path / "v", features="light")
    assert model.learner.statistics.counts.sum(1).tolist() == [3, 3]
    found = avlearn.predict(model, [tmp_path / "u", tmp_path / "u" / FIRST[1] / "1"])
    assert [(p.video, p.label) for p in found] == [(str(tmp_path / "u" / c / "1"), c) for c in [*FIRST, FIRST[1]]]


def test_a_replay_model_carries_its_exemplars(home, tmp_path):
    avlearn.learn(
        videos(tmp_path / "v", FIRST, range(3)),
        tmp_path / "m",
        features="light",
        method="had",
        settings=TINY | {"width": 64},
        memory=8,
    )
    shutil.rmtree(tmp_path / "v")
    model = avlearn.learn(home / "second", start_from=tmp_path / "m")
    assert model.learner.memory.labels.bincount().tolist() == [2] * 4
    assert [prediction.label for prediction in avlearn.predict(model, home / "unseen")] == sorted(CLASSES)


@pytest.mark.parametrize("method", TEACHABLE)
def test_every_method_goes_on_from_its_file_as_if_never_saved(home, tmp_path, method):
    learner = teach(tiny_learner(method, **({} if "ridge" in method else {"exemplars_per_class": 3})), phases=(4, 6))
    description = avlearn.Model.load(home / "old").description.model_copy(
        update={"method": method, "classes": list("abcdefg")}
    )
    avlearn.Model(description, learner, Calibration()).save(tmp_path / "m")
    loaded, queries = avlearn.Model.load(tmp_path / "m"), simulated_clips(list(range(7)) * 5, seed=4)
    loaded.learner.names = learner.names  # as a lesson adds the new class's
    for labels in ([6, 2] * 4, [0, 1] * 4):  # a new class with a known one, then known ones alone
        learner.learn(simulated_clips(labels), 7, 16)
        loaded.calibration.teach(loaded.learner, simulated_clips(labels), 7, 16)
    assert torch.equal(loaded.learner.scores(queries), learner.scores(queries))
    assert (loaded.probabilities(queries).argmax(1) == queries.labels).float().mean() > 0.6


def test_a_long_video_gets_a_label_a_window_and_bad_files_stop_nothing(home, tmp_path, capsys):
    random = np.random.default_rng(0)
    frames = np.concatenate([synthetic.draw(CLASSES[label][0], 2, random) for label in FIRST])
    synthetic.write_video(
        tmp_path / "long.mp4", frames, np.concatenate([synthetic.play(CLASSES[label][1], 2, random) for label in FIRST])
    )
    (tmp_path / "bad.mp4").write_text("not a video")
    assert (
        run("predict", home / "old", tmp_path / "bad.mp4", tmp_path / "absent.mp4", tmp_path / "long.mp4", "--json")
        == 1
    )
    bad, absent, *windows = lines(capsys)
    assert (bad["label"], "not a video" in bad["error"], absent["error"]) == (None, True, "there is no such file")
    assert [(round(w["start"]), w["label"]) for w in windows] == [
        (0, FIRST[0]),
        (1, FIRST[0]),
        (2, FIRST[1]),
        (3, FIRST[1]),
    ]

    (tmp_path / "long.mp4").rename(tmp_path / "\x1b[2J.mp4")
    assert run("predict", home / "old", tmp_path / "\x1b[2J.mp4", "--window", 0, "--top", 1) == 0
    _, row = capsys.readouterr().out.splitlines()
    assert (row.split()[:2], r"\x1b[2J.mp4" in row, row.count("%")) == (["0.0", "4.0"], True, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["second", "-o", "old"], "old exists"),
        (["second", "-o", "unseen"], "is a folder"),
        (["second", "-o", "new", "--from", "old", "--method", "had"], "keeps its method (ridge)"),
        (["second", "-o", "new", "--from", "old", "--features", "paper"], "keeps its features"),
        (["second", "-o", "new", "--method", "rige"], "did you mean 'ridge'"),
        (["second", "-o", "new", "--settings", "{penalti: 1}"], "did you mean 'penalty'"),
        (["second", "-o", "new", "--memory", "9"], "keeps no exemplars"),
        (["second/checks", "-o", "new"], "has no label"),
        (["nested", "-o", "new", "--from", "old"], "one level down, in nested/videos"),
        (["nowhere", "-o", "new"], "does not exist"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(home, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(home)
    before = sorted(home.iterdir()), (home / "old").read_bytes()
    assert run("learn", *LIGHT, *arguments) == 2
    assert message in capsys.readouterr().err
    assert (sorted(home.iterdir()), (home / "old").read_bytes()) == before


def test_a_class_that_cannot_be_read_or_is_misspelt_is_an_error(home, tmp_path):
    (videos(tmp_path / "a", ["checks"], [0]) / "checks/0.mp4").write_text("broken")
    with pytest.raises(avlearn.UserError, match="no readable video, so nothing was learnt: checks"):
        avlearn.learn(tmp_path / "a", start_from=home / "old")
    (tmp_path / "a/checks").rename(tmp_path / "a/=Dots")
    with pytest.raises(avlearn.UserError, match="differ only in letter case"):
        avlearn.learn(tmp_path / "a", start_from=home / "old")


def test_a_model_without_exemplars_takes_no_more_clips_of_a_known_class(home):
    description = avlearn.Model.load(home / "old").description.model_copy(update={"method": "three_stream_cd"})
    model = avlearn.Model(description, teach(tiny_learner("three_stream_cd"), phases=(2,)), Calibration())
    with pytest.raises(avlearn.UserError, match="would erase its other classes"):
        avlearn.learn(home / "second", start_from=model)


def test_a_save_that_fails_midway_leaves_the_old_model(home, tmp_path, monkeypatch):
    def fill_the_disk(descriptor):
        raise OSError("No space left on device")

    shutil.copy(home / "old", tmp_path / "model")
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        avlearn.Model.load(tmp_path / "model").save(tmp_path / "model")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [(home / "old").read_bytes()]


def rewritten(source, target, change=lambda header: None, **metadata):
    with safe_open(source, "pt") as file:
        old = file.metadata()
    header, tensors = json.loads(old["header"]), load_file(source)
    change(header)
    text = json.dumps(header)
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    save_file(tensors, target, old | {"header": text, "sha256": model_file._checksum(text, arrays)} | metadata)
    return target


def test_a_broken_or_newer_file_gets_a_clear_error(home, tmp_path):
    whole = (home / "old").read_bytes()
    for content, message in [
        (whole[:-9], "cut short"),
        (whole[:40], "cut short"),
        (b"", "cut short"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged"),
    ]:
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(avlearn.UserError, match=message):
            avlearn.Model.load(tmp_path / "m")
    with pytest.raises(avlearn.UserError, match=r"model format 3.*Upgrade avlearn"):
        avlearn.Model.load(rewritten(home / "old", tmp_path / "m", avlearn_format="3"))


def test_loading_runs_no_code(home, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "pickled").write_bytes(pickle.dumps(Trap()))
    (tmp_path / "trap.py").write_text(f"import os; os.mkdir({str(tmp_path / 'ran')!r})")
    naming_code = rewritten(
        home / "old", tmp_path / "m", lambda h: h["description"].update(method=f"{tmp_path}/trap.py:X")
    )
    for path in (tmp_path / "pickled", naming_code):
        with pytest.raises(avlearn.UserError):
            avlearn.Model.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"), [({"sha256": "0" * 64}, "SHA-256"), ({"version": [0, 1]}, "cannot compute")]
)
def test_a_model_refuses_features_other_than_its_own(home, tmp_path, change, message):
    model = rewritten(home / "old", tmp_path / "m", lambda header: header["description"]["backbones"][1].update(change))
    with pytest.raises(avlearn.UserError, match=message):
        list(avlearn.predict(model, home / "unseen"))


def test_help_needs_no_torch():
    check = "import sys, avlearn.cli; avlearn.cli._parser().format_help(); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
