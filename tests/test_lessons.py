"""A lesson is never counted twice, lost, or taught from test clips."""

import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import TINY, simulated_clips, tiny_backbone, tiny_learner

import avlearn
from avlearn import synthetic
from avlearn.methods.calibration import Calibration
from avlearn.teaching import model_file


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("lessons")
    for folder, pictures in {"two": ["dots", "rings"], "checks": ["checks"], "waves": ["waves"]}.items():
        for picture in pictures:
            for number in range(3):
                synthetic.write_clip(home / folder / picture / f"{number}.mp4", picture, "hum", seconds=0.5)
    avlearn.learn(home / "two", home / "m", features={"image": tiny_backbone(home)}, weights_dir=home / "weights")
    return home


@pytest.fixture(autouse=True)
def here(home, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(home, tmp_path / "here"))
    return tmp_path / "here"


def counts(path="m"):
    model = avlearn.Model.load(path)
    return dict(zip(model.classes, model.learner.statistics.counts.sum(1).tolist(), strict=True))


def test_a_lesson_given_twice_changes_nothing_and_a_grown_folder_teaches_only_what_is_new(here):
    before = (here / "m").read_bytes()
    (here / "two/dots/0.mp4").rename(here / "two/dots/renamed.mp4")
    (here / "two/dots/broken.mp4").write_text("not a video")
    avlearn.learn("two", "m", start_from="m")
    assert (here / "m").read_bytes() == before
    synthetic.write_clip(here / "two/dots/7.mp4", "dots", "hum", seconds=0.5)
    shutil.copy(here / "two/dots/7.mp4", here / "two/dots/copy of 7.mp4")
    shutil.copytree(here / "checks/checks", here / "two/checks")
    avlearn.learn("two", "m", start_from="m")
    assert counts() == {"dots": 4, "rings": 3, "checks": 3}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("two/dots/1.mp4", r"checks/same\.mp4 is labelled 'checks', but the model was taught it as 'dots'"),
        ("waves/waves/0.mp4", r"checks/same\.mp4 and waves/0\.mp4 are the same clip"),
    ],
)
def test_a_clip_under_a_second_label_is_an_error_that_names_it(here, source, message):
    shutil.copytree("waves/waves", "checks/waves")
    shutil.copy(source, "checks/checks/same.mp4")
    with pytest.raises(avlearn.UserError, match=message):
        avlearn.learn("checks", "m", start_from="m")
    assert counts() == {"dots": 3, "rings": 3}


@pytest.mark.parametrize("given", ["v", "v/Clips.CSV"])
def test_a_table_teaches_the_spans_of_its_training_rows(here, given):
    random = np.random.default_rng(0)
    frames = np.concatenate([synthetic.draw(picture, 2, random) for picture in ("checks", "waves", "grid")])
    synthetic.write_video(here / "v/other/long.mp4", frames, np.zeros(96_000))
    rows = ["checks;0;1;train", "checks;1;2;train", "waves;2;4;train", "waves;4;5;test", "grid;5;6;test"]
    lines = ["path;label;start;end;split", *(f"other/long.mp4;{row}" for row in rows)]
    (here / "v/Clips.CSV").write_text("\n".join(lines))
    avlearn.learn(given, "m", start_from="m")
    assert counts() == {"dots": 3, "rings": 3, "checks": 2, "waves": 1}
    (here / "v/asked.csv").write_text("path,start,end\nother/long.mp4,1,2\nother/long.mp4,2,4\nabsent.mp4,0,1")
    found = [(p.start, p.end, p.label) for p in avlearn.predict("m", "v/asked.csv")]
    assert found == [(1, 2, "checks"), (2, 4, "waves"), (0, 1, None)]


def test_a_class_of_empty_files_does_not_vanish(here):
    (here / "checks/empty").mkdir()
    (here / "checks/empty/0.mp4").touch()
    with pytest.raises(avlearn.UserError, match="no readable video, so nothing was learnt: empty"):
        avlearn.learn("checks", start_from="m")


def test_a_models_mode_and_a_link_to_it_stay(here):
    (here / "m").chmod(0o600)
    (here / "current").symlink_to("m")
    avlearn.learn("checks", "current", start_from="current")
    assert (os.readlink("current"), (here / "m").stat().st_mode & 0o777, len(counts())) == ("m", 0o600, 3)  # noqa: PTH115
    assert not list(here.glob(".*"))


def interrupt_with(monkeypatch, other):
    """Have `other` run between a lesson's loading of its model and its saving."""
    teach, others = Calibration.teach, [other]
    monkeypatch.setattr(Calibration, "teach", lambda *arguments: (others and others.pop()(), teach(*arguments))[1])


def test_a_lesson_is_added_to_one_that_was_saved_meanwhile(monkeypatch):
    interrupt_with(monkeypatch, lambda: avlearn.learn("waves", "m", start_from="m"))
    avlearn.learn("checks", "m", start_from="m")
    assert counts() == {"dots": 3, "rings": 3, "waves": 3, "checks": 3}


def test_a_new_model_does_not_replace_one_that_appeared_meanwhile(monkeypatch):
    interrupt_with(monkeypatch, lambda: avlearn.learn("waves", "new", start_from="m"))
    with pytest.raises(avlearn.UserError, match="new exists"):
        avlearn.learn("checks", "new", start_from="m")
    assert "waves" in counts("new")


def test_the_lock_of_a_save_is_broken_only_if_its_process_is_known_to_be_dead(here, monkeypatch):
    killed = "import os, pathlib; from avlearn.teaching.model_file import replacing\n"
    subprocess.run([sys.executable, "-c", f"{killed}with replacing(pathlib.Path('m')): os._exit(0)"], check=True)
    lock = (here / ".m.lock").read_text()
    avlearn.learn("checks", "m", start_from="m")
    (here / ".m.lock").write_text(lock.replace(socket.gethostname(), "another-node"))
    monkeypatch.setattr(model_file, "SAVE_SECONDS", 0.1)
    with pytest.raises(avlearn.UserError, match=r"still saving m\. If it was killed, delete .*\.m\.lock"):
        avlearn.learn("waves", "m", start_from="m")
    assert list(counts()) == ["dots", "rings", "checks"]


@pytest.mark.slow
def test_twenty_pairs_of_racing_commands_lose_no_class(here, home):
    for pair in range(20):
        shutil.copy(home / "m", "m")
        environment = os.environ | {"AVLEARN_CACHE": str(here / f"cache{pair // 4}")}  # every fourth starts cold
        commands = (
            [sys.executable, "-m", "avlearn", "learn", new, "--from", "m", "-o", "m"] for new in ("checks", "waves")
        )
        assert [racer.wait() for racer in [subprocess.Popen(command, env=environment) for command in commands]] == [
            0,
            0,
        ]
        assert counts() == {"dots": 3, "rings": 3, "checks": 3, "waves": 3}


@pytest.mark.parametrize("method", ["ridge", "replay"])
def test_a_model_of_mute_videos_uses_sound_once_it_is_taught_some(here, method):
    random = np.random.default_rng(0)
    for number in range(4):
        for picture in ("dots", "rings"):
            synthetic.write_video(
                here / f"mute/{picture}/{number}.mp4", synthetic.draw(picture, 0.5, random), np.zeros(8000)
            )
        for sound in ("hum", "hiss"):  # which differ in nothing else
            folder = "heard" if number else "unseen"
            frames = synthetic.draw("grid", 0.5, np.random.default_rng(number))
            synthetic.write_video(here / f"{folder}/{sound}/{number}.mp4", frames, synthetic.play(sound, 0.5, random))
    options = {"method": method, "settings": TINY | {"width": 64, "min_steps": 40} if method == "replay" else None}
    model = avlearn.learn("mute", features={"audio": "openai/whisper-tiny", "image": "own/tiny"}, **options)
    hiss, hum = avlearn.predict(model, "unseen")
    assert hiss.scores == pytest.approx(hum.scores, abs=1e-3)  # the encoder does not repeat a picture exactly
    model = avlearn.learn("heard", start_from=model)
    assert [prediction.label for prediction in avlearn.predict(model, "unseen")] == ["hiss", "hum"]


def test_ridge_with_no_sound_yet_scores_as_with_no_backbone_for_it():
    clips = simulated_clips([0, 1, 2] * 9, spread=6)
    clips.has_sound[:] = False
    both, picture = tiny_learner("ridge"), tiny_learner("ridge")
    picture.streams = picture.streams[1:]
    for learner in (both, picture):
        learner.learn(clips, 3, 0)
    assert torch.allclose(both.scores(clips), picture.scores(clips))
