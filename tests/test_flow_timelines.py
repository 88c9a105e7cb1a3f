"""Optical flow over a timeline: its fields, its statistics, and detectors that use them."""

import numpy as np
import pytest
import torch
import xarray
from helpers import Workdir, ffmpeg, tiny_backbone
from scipy.ndimage import gaussian_filter
from test_flow import camera_motion

import avlearn
from avlearn.config.features import Features
from avlearn.config.schema import Config
from avlearn.extractors.embed import Embedder
from avlearn.extractors.families.flow_statistics import flow_statistics
from avlearn.extractors.resolve import resolve
from avlearn.extractors.timelines import whole_timelines
from avlearn.flow.regions import NOISE_PIXELS
from avlearn.media.grid import Source


def film_square(path, rate, *stretches, seed=0):
    """A textured square goes to and fro before a still scene. A stretch is (seconds, pixels a second)."""
    random = np.random.default_rng(seed)
    scene, square = (gaussian_filter(random.normal(size=(side, side)), 2) * 350 + 128 for side in (224, 72))
    steps = np.concatenate([np.full(round(seconds * rate), speed / rate) for seconds, speed in stretches])
    frames = np.repeat(scene[None], len(steps), axis=0)
    for frame, left in zip(frames, np.abs(steps.cumsum() % 288 - 144).round().astype(int), strict=True):
        frame[76:148, left : left + 72] = square
    path.parent.mkdir(parents=True, exist_ok=True)
    frames.clip(0, 255).astype(np.uint8).tofile(raw := path.with_suffix(".raw"))
    ffmpeg("-f", "rawvideo", "-pix_fmt", "gray", "-s", "224x224", "-r", rate, "-i", raw, "-crf", 10, path)
    raw.unlink()


def test_statistics_see_an_actor_and_not_the_camera():
    flow = camera_motion(3)
    assert flow_statistics(flow).exp().max() < NOISE_PIXELS + 0.01
    flow[1, 0, 80:160, 80:160] += 5
    speed, over_time, over_space = (flow_statistics(flow).exp() - NOISE_PIXELS).unflatten(1, (3, 6)).unbind(1)
    torch.testing.assert_close(speed[1], torch.tensor([0.0, 0, 5, 5, 5, 5]), atol=0.05, rtol=0)
    torch.testing.assert_close(over_time[2], speed[1], atol=0.05, rtol=0)
    assert speed[2].max() < 0.01 < 2 < over_space[1].max()


def test_a_timeline_has_eight_steps_a_second_and_the_same_speed_at_any_frame_rate(tmp_path):
    films = {"8.mp4": (8, 0.5), "24.mp4": (24, 0.5), "one_frame.mp4": (8, 0.125)}
    for name, (rate, seconds) in films.items():
        film_square(tmp_path / name, rate, (seconds, 24))
    stream, choice = Features.parse({"flow": "alexnet"}).timelines()[-1]
    with Embedder([backbone := resolve(choice, stream, tmp_path)], tmp_path, "cpu") as embedder:
        records = list(whole_timelines(embedder, [Source(str(tmp_path / name)) for name in films]))
    speeds = [(np.exp(record[backbone.id][:, 3]) - NOISE_PIXELS).tolist() for record in records]
    assert speeds == [pytest.approx(expected, abs=0.2) for expected in ([3] * 4, [3] * 4, [0])]


def test_detection_takes_flow_but_not_patches():
    def config(**features):
        return Config.parse({"features": features, "datasets": {"a": {"root": "x", "positive": "y"}}})

    timelines = config(image="alexnet", flow="alexnet").dataset("a").features.timelines()
    names = ["mfcc", "alexnet", "flow_alexnet", "flow_statistics"]
    assert [choice.name(stream) for stream, choice in timelines] == [f"{name}_timeline" for name in names]
    with pytest.raises(avlearn.UserError, match="not patch or focal"):
        config(patch="alexnet")
    with pytest.raises(avlearn.UserError, match="flow statistics are stored when needed"):
        config(flow="statistics")


@pytest.mark.slow
def test_the_workflow_detects_by_speed_alone_and_its_detector_times_the_event(tmp_path):
    for label, speed in (("fast", 48), ("slow", 8)):
        for seed in range(6):
            film_square(tmp_path / f"v/{'test' if seed > 3 else 'train'}/{label}/{seed}.mp4", 8, (2, speed), seed=seed)
    film_square(tmp_path / "long.mp4", 16, (8, 8), (5, 48), (4, 8))
    datasets = {"toy": {"root": "v", "positive": "fast"}}
    work = Workdir(tmp_path, features={"flow": tiny_backbone(tmp_path)}, datasets=datasets)
    assert "solve_flow" not in work.run("results/toy_detection.json", "models/toy_detection", cores=1)
    store = xarray.open_zarr(tmp_path / "features/toy.zarr")
    assert {*store.flow_tiny_timeline_steps.values, *store.flow_statistics_timeline_steps.values} == {16}
    runs = work.read("results/toy_detection.json")["runs"]
    assert runs["flow_statistics_video"]["ap"] == runs["flow_tiny_video"]["ap"] == 1
    assert not any(run["in_paper"] for run in runs.values())
    model, weights = tmp_path / "models/toy_detection", tmp_path / "weights"
    (found,) = avlearn.predict(model, tmp_path / "long.mp4", threads=1, weights_dir=weights)
    ((start, end, _),) = found.segments
    assert (found.label, start, end) == ("fast", pytest.approx(8, abs=1), pytest.approx(13, abs=1))
