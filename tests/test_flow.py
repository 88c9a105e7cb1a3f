"""The solver against OpenCV and against known motion; the regions and pictures made from flow."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from helpers import ffmpeg
from scipy import ndimage

from avlearn.flow import fields, kernels_numba, pictures
from avlearn.flow.regions import action_boxes
from avlearn.flow.tvl1 import tvl1
from avlearn.media.decode import decode
from avlearn.media.grid import FLOW_SLOTS, SCENE_GEOMETRY, DecodedClip, Frames, Source


def texture(shape, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return np.clip(128 + 50 * noise / (noise.std() or 1), 0, 255)


def moved(image, degrees=0.0, shift=(0.0, 0.0)):
    """The image turned about its centre and shifted, and the true flow."""
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    matrix[:, 2] += shift
    places = np.stack([*np.meshgrid(np.arange(width), np.arange(height)), np.ones(image.shape)])
    after = cv2.warpAffine(image, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return np.clip(after, 0, 255), np.tensordot(matrix, places, 1) - places[:2]


def solve(pairs):
    return tvl1(torch.from_numpy(np.array(pairs).astype(np.uint8))).numpy()


@pytest.mark.parametrize("shape", [(64, 80), (47, 33), (17, 300)])
def test_flow_matches_opencv(shape):
    first = texture(shape)
    second = moved(first, 1, (0.7, -0.4))[0]
    second[5:15, 12:28] = moved(first, 0, (-2, 1))[0][5:15, 12:28]  # an object with a motion of its own
    expected = cv2.optflow.DualTVL1OpticalFlow_create().calc(first.astype(np.uint8), second.astype(np.uint8), None)
    assert np.linalg.norm(solve([[first, second]])[0] - expected.transpose(2, 0, 1), axis=0).mean() < 0.05


@pytest.mark.parametrize(("degrees", "shift"), [(0, (3, -2)), (0, (0.3, 0.6)), (3, (0, 0)), (-2, (-1.5, 4))])
def test_known_shifts_and_rotations_are_recovered(degrees, shift):
    first = texture((96, 128))
    second, truth = moved(first, degrees, shift)
    assert np.linalg.norm(solve([[first, second]])[0] - truth, axis=0)[12:-12, 12:-12].mean() < 0.1


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 3), (15, 21), (3, 4200)])
def test_flat_tiny_and_odd_frames_and_cuts_give_finite_flow(shape):
    black, white = np.zeros(shape), np.full(shape, 255)
    flow = solve([[white, white], [black, white], [texture(shape, 1), texture(shape, 2)]])
    assert flow.shape == (3, 2, *shape)
    assert np.isfinite(flow).all()
    assert np.abs(flow[0]).max() < 1e-3


def test_a_pairs_flow_does_not_depend_on_its_batch():
    first = texture((24, 30))
    pairs = [[first, moved(first, 0, (shift, 0))[0]] for shift in (0, 0.5, 2)]
    np.testing.assert_allclose(solve(pairs)[1], solve(pairs[1:2])[0], atol=1e-4)


@pytest.mark.parametrize("levels", [2, 1000])  # a sorting network that is right on zeros and ones is right
def test_the_median_filter_matches_scipy(levels):
    flow = torch.randint(levels, (2, 2, 150, 61), generator=torch.Generator().manual_seed(0)).float()
    expected = np.stack([flow[0], ndimage.median_filter(flow[1], (1, 5, 5), mode="nearest")])
    kernels_numba.median(flow, torch.tensor([False, True]))
    np.testing.assert_array_equal(flow, expected)


def test_the_gpus_kernels_match_the_cpus_in_tritons_interpreter():
    pytest.importorskip("triton")
    check = "import flow_kernels as f; f.assert_agree('cpu', [(1, 1), (9, 1), (2, 41), (13, 7)], block=32)"
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", check], env=environment, check=True)


@pytest.mark.parametrize("fails", [False, True])
def test_clips_that_wait_for_the_gpu_are_solved_together_and_each_gets_its_own_answer(monkeypatch, fails):
    sizes, device = [], torch.device("meta")

    def solved(pairs, device):
        sizes.append(len(pairs))
        if fails:
            raise MemoryError
        return -pairs

    monkeypatch.setattr(fields, "_solved", solved)
    clips = [torch.full((count, 2, 4, 4), count) for count in (1, 2, 3)]
    with ThreadPoolExecutor(3) as threads, fields._gpu:
        answers = [threads.submit(fields._codes, pairs, device) for pairs in clips]
        while len(fields._waiting[device, clips[0].shape[1:]]) < 3:
            time.sleep(0.01)
    assert sizes == [6]
    for pairs, answer in zip(clips, answers, strict=True):
        assert isinstance(answer.exception(), MemoryError) if fails else torch.equal(answer.result(), -pairs)


def test_a_byte_holds_flow_to_its_stated_error():
    flow = torch.linspace(-32, 32, 100_001)
    assert ((fields.decode(fields.encode(flow)) - flow).abs() <= 0.045 * flow.abs().sqrt() + 5e-4).all()
    assert fields.decode(fields.encode(torch.tensor([-99.0, 99.0]))).tolist() == [-32, 32]


def test_a_videos_flow_is_to_the_next_native_frame(tmp_path):
    cv2.imwrite(str(tmp_path / "wide.png"), texture((224, 300)).astype(np.uint8))
    pan = ["-loop", 1, "-framerate", 32, "-i", tmp_path / "wide.png", "-vf", "crop=224:224:2*n:0", "-frames:v", 15]
    ffmpeg(*pan, "-c:v", "ffv1", tmp_path / "pan.mkv")
    (clip,) = fields.add_flow([decode(Source(str(tmp_path / "pan.mkv")), {}, pairs=True)], torch.device("cpu"))
    flow = fields.decode(torch.from_numpy(clip.flow))[:, :, 20:-20, 20:-20].mean((2, 3))
    np.testing.assert_allclose(flow, [[-2, 0]] * 24, atol=0.1)  # the last sample is the last frame


def camera_motion(frames=24):
    y, x = torch.meshgrid(*[torch.linspace(-1, 1, 224)] * 2, indexing="ij")
    return torch.stack([3 + 2 * x - y, -1 + 2 * y + x]).repeat(frames, 1, 1, 1)


def test_the_region_follows_an_actor_against_a_moving_camera():
    flow, lefts = camera_motion(), 10 + 7 * torch.arange(24)
    for frame, left in zip(flow, lefts, strict=True):
        frame[:, 130:190, left : left + 40] = 0  # tracked by the camera, so it is what stays still
    top, left, bottom, right = 224 * action_boxes(flow).T
    assert ((top <= 130) & (bottom >= 190) & (left <= lefts) & (right >= lefts + 40)).all()
    assert ((bottom - top) * (right - left)).max() < 0.25 * 224**2


@pytest.mark.parametrize("flow", [camera_motion(3), torch.zeros(3, 2, 224, 224)])
def test_the_region_is_centred_where_nothing_moves(flow):
    torch.testing.assert_close(action_boxes(flow), torch.tensor([[0.15, 0.15, 0.85, 0.85]] * 3))


def test_the_patch_is_the_region_and_the_focal_image_blurs_the_rest():
    scene = np.random.default_rng(0).integers(256, size=(320, 320, 3), dtype=np.uint8)
    frames = {SCENE_GEOMETRY: Frames(FLOW_SLOTS, np.stack([scene] * 24))}
    clip = DecodedClip(1, None, frames, None, False, 1, flow=np.zeros((24, 2, 224, 224), np.int8))
    np.testing.assert_array_equal(pictures.patches(clip, (224, 224))[0], scene[48:272, 48:272])
    focal = pictures.focal_images(clip, (320, 320))[0].numpy()
    np.testing.assert_array_equal(focal[48:272, 48:272], scene[48:272, 48:272])
    assert focal[:30].std() < scene.std() / 10
    clip.flow[:, 0], clip.flow[:, 1] = 30, -40
    assert pictures.flow_images(clip, (64, 64))[0, 9, 9].tolist() == [188, 48, 228]
