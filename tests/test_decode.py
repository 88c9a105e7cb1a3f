"""Videos are made by the ffmpeg program, which is also the oracle for what they hold."""

import os
import random

import numpy as np
import pytest
from helpers import ffmpeg

from avlearn.media import workers
from avlearn.media.decode import decode
from avlearn.media.grid import SLOTS, Geometry, Source, Unreadable, grid_seconds, slot_times, slots_for, sound_windows

SMALL = Geometry(48, (48, 64))
EVERY_SLOT = {SMALL: slots_for(8)}
# Centred chroma is what the ffmpeg program assumes when it scales and transposes.
X264 = [
    "-c:v",
    "libx264",
    "-crf",
    "10",
    "-preset",
    "veryfast",
    "-pix_fmt",
    "yuv420p",
    "-chroma_sample_location",
    "center",
]


def frames_of(path, **span):
    clip = decode(Source(str(path), **span), EVERY_SLOT)
    return np.stack([clip.frames[SMALL][slot] for slot in range(SLOTS)]).astype(float)


def lavfi(*graphs):
    return [argument for graph in graphs for argument in ("-f", "lavfi", "-i", graph)]


def flash_and_beep(seconds, at, rate=44100):
    return lavfi(
        f"color=black:s=64x48:r=25:d={seconds},drawbox=c=white:t=fill:enable='between(t,{at - 0.25},{at + 0.25})'",
        f"aevalsrc='sin(6283*t)*between(t,{at - 0.25},{at + 0.25})/2':s={rate}:d={seconds}",
    )


def lit_and_loud_snippets(clip):
    brightness = np.array([clip.frames[SMALL][slot].mean() for slot in range(SLOTS)]).reshape(10, 8).max(1)
    loudness = np.abs(clip.sound[: clip.sound_samples]).reshape(10, -1).max(1)
    return np.flatnonzero(brightness > 128).tolist(), np.flatnonzero(loudness > 0.1).tolist()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "clean.mp4"
    ffmpeg(*lavfi("testsrc2=s=128x96:r=30:d=10,gblur=sigma=2", "sine=700:d=10:r=48000"), *X264, "-g", 30, path)
    return path


@pytest.mark.parametrize("seed", range(20))
def test_the_grid_is_even_and_inside_the_clip(seed):
    seconds = grid_seconds(10 ** random.Random(seed).uniform(-2, 4))
    times = slot_times(seconds)
    assert np.abs(times - (np.arange(SLOTS) + 0.5) * seconds / SLOTS).max() <= 1 / 16 + 1e-9
    assert 0 < times[0] <= times[-1] < seconds
    assert all(0 <= start <= seconds - length for start, length in sound_windows(seconds))
    assert sum(length for _, length in sound_windows(seconds)) == min(seconds, 10)


def test_frames_and_sound_match_ffmpeg(clean):
    raw = ffmpeg(
        "-i",
        clean,
        "-vf",
        "fps=8,scale=64:48:flags=bilinear+full_chroma_int",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-",
    )
    expected = np.frombuffer(raw, np.uint8).reshape(80, 48, 64, 3)
    assert np.abs(frames_of(clean) - expected).mean() < 0.5 < np.abs(frames_of(clean)[1:] - expected[:-1]).mean()
    sound = np.frombuffer(ffmpeg("-i", clean, "-ar", 16000, "-f", "f32le", "-"), np.float32)
    assert np.abs(decode(Source(str(clean)), {}).sound - sound[:160_000])[100:-100].max() < 2e-3


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("anamorphic.mp4", ["-vf", "scale=96:96,setsar=4/3", *X264]),
        ("ten_bit.mkv", [*X264, "-pix_fmt", "yuv420p10le"]),
        ("full_range.mp4", ["-vf", "scale=out_range=pc", *X264, "-color_range", "pc"]),
        ("bt709.mp4", ["-vf", "scale=in_color_matrix=bt601:out_color_matrix=bt709", *X264, "-colorspace", "bt709"]),
        ("odd_width.mkv", ["-vf", "scale=133:99", *X264, "-pix_fmt", "yuv444p"]),
        ("late.ts", [*X264, "-output_ts_offset", 100, "-an"]),
        ("no_timestamps.h264", [*X264, "-an"]),
    ],
)
def test_an_awkward_video_looks_like_its_clean_twin(clean, tmp_path, name, arguments):
    ffmpeg("-i", clean, *arguments, tmp_path / name)
    assert np.abs(frames_of(tmp_path / name) - frames_of(clean)).mean() < 3


def test_an_avi_with_reordered_frames_is_within_a_frame_of_its_twin(clean, tmp_path):
    ffmpeg("-i", clean, "-c:v", "mpeg4", "-q:v", 2, "-bf", 2, "-an", tmp_path / "b_frames.avi")
    raw = ffmpeg("-i", clean, "-s", "64x48", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    every = np.frombuffer(raw, np.uint8).reshape(300, 48, 64, 3)
    nearest = [np.abs(every - frame).mean((1, 2, 3)).argmin() for frame in frames_of(tmp_path / "b_frames.avi")[::4]]
    assert np.abs(nearest - (slot_times(10)[::4] * 30).astype(int)).max() <= 1


def test_a_rotated_video_is_upright(clean, tmp_path):
    ffmpeg("-i", clean, "-vf", "transpose=clock", *X264, tmp_path / "sideways.mp4")
    ffmpeg("-display_rotation", 90, "-i", tmp_path / "sideways.mp4", "-c", "copy", tmp_path / "tagged.mp4")
    assert np.abs(frames_of(tmp_path / "tagged.mp4") - frames_of(clean)).mean() < 3


@pytest.mark.parametrize(
    ("name", "rate", "arguments"),
    [
        ("plain.mp4", 44100, []),
        ("variable_rate.mkv", 8000, ["-vf", "select='gt(t,6)+not(mod(n,20))'", "-fps_mode", "vfr", "-c:a", "flac"]),
        ("late_sound.mkv", 96000, ["-af", "atrim=start=3", "-ac", 2, "-c:a", "pcm_s16le"]),
        ("late_picture.mkv", 44101, ["-vf", "trim=start=2", "-fps_mode", "passthrough", "-c:a", "pcm_s32le"]),
        ("gap.mkv", 48000, ["-af", "aselect='not(between(t,1,4))'", "-c:a", "flac"]),
        ("mp3.mp4", 22050, ["-c:a", "libmp3lame"]),
        ("surround.ts", 48000, ["-af", "pan=5.1|c0=c0|c1=c0|c2=c0", "-c:a", "ac3", "-output_ts_offset", 50]),
    ],
)
def test_a_flash_and_a_beep_land_in_one_snippet(tmp_path, name, rate, arguments):
    ffmpeg(*flash_and_beep(10, 6.5, rate), *X264, *arguments, tmp_path / name)
    assert lit_and_loud_snippets(decode(Source(str(tmp_path / name)), EVERY_SLOT)) == ([6], [6])


def test_a_span_of_a_long_video_is_on_the_same_clock(tmp_path):
    ffmpeg(*flash_and_beep(60, 43.5), *X264, "-g", 100, tmp_path / "long.mp4")
    assert lit_and_loud_snippets(decode(Source(str(tmp_path / "long.mp4"), 40, 50), EVERY_SLOT)) == ([3], [3])
    with pytest.raises(Unreadable, match="ends before 70 s"):
        decode(Source(str(tmp_path / "long.mp4"), 70, 80), EVERY_SLOT)


@pytest.mark.parametrize("gop", ["keyint=10", "keyint=25:open-gop=1"])
def test_skipping_through_a_long_video_picks_the_exact_frames(tmp_path, gop):
    path = tmp_path / "long.mp4"
    ffmpeg(*lavfi("testsrc2=s=64x48:r=10:d=600"), *X264, "-x264-params", gop, path)
    every = np.frombuffer(ffmpeg("-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"), np.uint8).reshape(
        -1, 48, 64, 3
    )
    assert np.abs(frames_of(path) - every[(slot_times(600) * 10).astype(int)]).mean((1, 2, 3)).max() < 0.5


def test_one_silent_frame_fills_every_slot(tmp_path):
    ffmpeg(*lavfi("color=red:s=64x48"), "-frames:v", 1, *X264, tmp_path / "one.mp4")
    clip = decode(Source(str(tmp_path / "one.mp4")), EVERY_SLOT)
    assert (clip.seconds, clip.has_sound, len(clip.frames[SMALL]), clip.sound.shape) == (0.125, False, 80, (160_000,))
    assert clip.frames[SMALL][79][0, 0, 0] > 240


def test_a_file_damaged_midway_gives_what_decodes(clean, tmp_path):
    data = bytearray(clean.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 9000] = bytes(9000)
    (tmp_path / "damaged.mp4").write_bytes(data)
    assert 0.5 < decode(Source(str(tmp_path / "damaged.mp4")), EVERY_SLOT).decoded_share < 1
    assert np.array_equal(frames_of(tmp_path / "damaged.mp4")[:20], frames_of(clean)[:20])


def test_what_is_not_a_video_is_unreadable(clean, tmp_path):
    ffmpeg(*lavfi("sine=d=1"), tmp_path / "sound.mp4")
    (tmp_path / "clean.mp4").write_bytes(clean.read_bytes())
    contents = {"empty": b"", "text": b"hello", "no_index": clean.read_bytes()[:5000]}
    for name, content in (contents | {"playlist": b"ffconcat version 1.0\nfile clean.mp4\n"}).items():
        (tmp_path / f"{name}.mp4").write_bytes(content)
    for name in [*contents, "playlist", "sound"]:
        with pytest.raises(Unreadable):
            decode(Source(str(tmp_path / f"{name}.mp4")), EVERY_SLOT)
    with pytest.raises(FileNotFoundError):  # not the file's fault, so the job fails and can be retried
        decode(Source(str(tmp_path / "absent.mp4")), EVERY_SLOT)


def crash_on_request(source, wanted, pairs):
    return os._exit(139) if source.path == "crash" else decode(source, wanted)


def test_a_crashed_worker_costs_only_its_clip(clean, monkeypatch):
    monkeypatch.setattr(workers, "decode", crash_on_request)
    with workers.Decoder(EVERY_SLOT, 1) as decoder:
        assert str(decoder.decode(Source("crash"))) == "it crashes the decoder"
        assert decoder.decode(Source(str(clean))).seconds == 10
