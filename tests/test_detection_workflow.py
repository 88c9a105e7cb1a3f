"""Generated videos to a detector and its predictions, with the real `light` weights."""

import errno
import json
from types import SimpleNamespace

import numpy as np
import pytest
import xarray
from helpers import Workdir, ffmpeg

import avlearn
from avlearn import cli, synthetic
from avlearn.extractors.embed import Embedder
from avlearn.teaching.scanning import Span, scan, segments

KINDS = {"alarm": ("stripes", "siren"), "calm": ("dots", "hum")}
RESULTS, MODEL = "results/toy_detection.json", "models/toy_detection"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detection")
    for label, kind in KINDS.items():
        for number in range(5):
            synthetic.write_clip(folder / f"videos/{label}/{number}.mp4", *kind, seconds=2 if number else 0.25)
        ffmpeg("-i", folder / f"videos/{label}/1.mp4", "-an", "-c", "copy", folder / f"videos/{label}/mute.mp4")
    (folder / "videos/calm/broken.mp4").write_text("not a video")
    work = Workdir(folder, detection={"costs": [1]}, datasets={"toy": {"root": "videos", "positive": "alarm"}})
    work.first_jobs = work.run("all", MODEL)
    return work


def test_videos_become_every_run(work):
    assert (work.first_jobs["vocabulary"], work.first_jobs["cue"]) == (2, 7)
    results = work.read(RESULTS)
    assert (len(results["runs"]), results["clips"]["skipped"]) == (13, 1)
    assert results["runs"][results["chosen"]]["ap"] == 1
    store = xarray.open_zarr(work.folder / "features/toy.zarr")
    steps = {
        name: store[f"{name}_steps"].sel(clip=["calm/0.mp4", "calm/1.mp4"]).values.tolist() for name in store.data_vars
    }
    assert steps == {"mfcc_timeline": [25, 200], "resnet18_a1_in1k_timeline": [1, 4], "whisper_tiny_timeline": [1, 2]}
    assert store.mfcc_timeline.shape == (store.mfcc_timeline_steps.values.sum(), 39)


def test_a_long_video_gives_timed_segments(work, tmp_path, capsys):
    random, parts = np.random.default_rng(0), [("calm", 8), ("alarm", 6), ("calm", 9.5)]
    frames = np.concatenate([synthetic.draw(KINDS[label][0], seconds, random) for label, seconds in parts])
    sound = np.concatenate([synthetic.play(KINDS[label][1], seconds, random) for label, seconds in parts])
    synthetic.write_video(tmp_path / "long.mp4", frames, sound)
    videos = [tmp_path / "long.mp4", *(work.folder / "videos/calm" / name for name in ("broken.mp4", "mute.mp4"))]
    assert cli.main(["predict", str(work.folder / MODEL), *map(str, videos), "--json"]) == 1
    long, broken, mute = map(json.loads, capsys.readouterr().out.splitlines())
    ((start, end, _),) = (segment.values() for segment in long["segments"])
    assert (long["label"], start, end) == ("alarm", pytest.approx(8, abs=1), pytest.approx(14, abs=1))
    assert [span["start"] for span in long["timeline"]] == list(range(23))
    assert (broken["label"], mute["label"], mute["segments"]) == (None, "calm", [])
    (event,) = avlearn.events(work.folder / MODEL, tmp_path / "long.mp4")
    assert (event.label, event.start, event.end) == ("alarm", pytest.approx(8, abs=1), pytest.approx(14, abs=1))
    figures = avlearn.evaluate(work.folder / MODEL, work.folder / "videos")
    assert (figures["clips"], figures["left_out"]["unreadable"], len(figures["notes"])) == (6 * len(KINDS), 1, 1)
    assert figures["average_precision"] > 0.9
    with pytest.raises(avlearn.UserError, match="is a detector, not a classifier"):
        avlearn.learn(work.folder / "videos", start_from=work.folder / MODEL)


def test_a_disk_error_midway_fails_that_video_alone(work, tmp_path, monkeypatch):
    synthetic.write_clip(tmp_path / "long.mp4", *KINDS["calm"], seconds=12)
    real = Embedder.load

    def flaky(embedder, source):
        if source.start:
            raise OSError(errno.EIO, "Input/output error")
        return real(embedder, source)

    monkeypatch.setattr(Embedder, "load", flaky)
    long, short = avlearn.predict(work.folder / MODEL, [tmp_path / "long.mp4", work.folder / "videos/calm/1.mp4"])
    assert (long.label, long.error, short.label) == (None, "Input/output error", "calm")


@pytest.mark.parametrize("length", [1, 2, 7, 25])
def test_each_window_holds_its_own_steps_and_skips_what_is_unreadable(length):
    def piece(start, seconds=10):
        return {"seconds": seconds, "has_sound": True, "decoded_share": 1, "x": start + np.arange(2 * seconds) / 2}

    backbones = [SimpleNamespace(name="x", id="x", rate=2)]
    detector = SimpleNamespace(
        description=SimpleNamespace(backbones=backbones), probability=lambda steps, _: steps["x"]
    )
    windows = list(scan(detector, [*map(piece, (0, 10, 20)), {"error": "damaged"}, piece(40), piece(50, 3.5)], length))
    assert all(steps.tolist() == np.arange(start, end, 0.5).tolist() for start, end, steps in windows)
    covered = segments([Span(start, end, 1) for start, end, _ in windows], 0.5)
    assert covered == [(0, 30, 1), (40, 53.5, 1)]
