"""The choice of streams, the mix of channels, and raw and camcorder formats."""

import numpy as np
import pytest
from helpers import ffmpeg
from playing import X264, lavfi, read, shown

from avlearn.media.grid import Geometry, Unreadable

MOVING, TONE = "testsrc2=s=64x48:r=8:d=1", "sin(2*PI*440*t)/2"


def every_input(count):
    return [argument for number in range(count) for argument in ("-map", number)]


def defaults(kind, flags):
    return [each for n, flag in enumerate(flags) for each in (f"-disposition:{kind}:{n}", "default" if flag else 0)]


def pitch(clip):
    return np.abs(np.fft.rfft(clip.sound[:16_000])).argmax()


@pytest.mark.parametrize(
    ("suffix", "other_seconds", "flags", "place"),
    [
        ("mkv", 0.125, (0, 1), 1),
        ("mkv", 0.125, (1, 0), 1),
        ("mkv", 0.125, (0, 0), 1),
        ("mp4", 0.125, (1, 0), 1),
        ("mp4", 1, (0, 1), 1),
        ("mkv", 1, (0, 1), 1),
        ("mkv", 1, (0, 0), 0),
        ("mkv", 0.125, (0, 1), 0),
    ],
)
def test_the_picture_is_the_default_stream_unless_that_is_a_still(tmp_path, suffix, other_seconds, flags, place):
    graphs = [f"color=red:s=128x96:r=8:d={other_seconds}"]
    graphs.insert(place, MOVING)
    ffmpeg(*lavfi(*graphs), *every_input(2), *X264, *defaults("v", flags), path := tmp_path / f"two.{suffix}")
    ffmpeg(*lavfi(MOVING), *X264, alone := tmp_path / "alone.mp4")
    _, frames, revision = read(path)
    assert np.array_equal(frames, read(alone)[1])
    assert revision == place


@pytest.mark.parametrize(
    ("pitches", "flags", "heard", "expected_revision"),
    [
        ((0, 500), (1, 0), 500, 1),
        ((500, 0), (0, 1), 500, 1),
        ((0, 0, 700), (1, 0, 0), 700, 1),
        ((300, 500), (0, 1), 500, 0),
        ((300, 500), (0, 0), 300, 0),
        ((0, 0), (1, 0), 0, 0),
    ],
)
def test_the_sound_is_the_default_track_unless_that_is_silent(tmp_path, pitches, flags, heard, expected_revision):
    tracks = [f"aevalsrc=sin(2*PI*{hertz}*t)/2:d=1" for hertz in pitches]
    arguments = [*every_input(1 + len(tracks)), *X264, "-c:a", "flac", *defaults("a", flags)]
    ffmpeg(*lavfi(MOVING, *tracks), *arguments, path := tmp_path / "tracks.mkv")
    clip, _, revision = read(path)
    assert (clip.has_sound, pitch(clip), revision) == (bool(heard), heard, expected_revision)


@pytest.mark.parametrize(
    ("gains", "heard", "expected_revision"),
    [
        (["1", "-1"], 1, 1),
        (["-0.7", "1"], 0.85, 1),
        (["0.002", "-0.002"], 0.002, 1),
        (["1", "-1", "1", "-1"], 1, 1),
        (["1", "-1", "0", "0", "0", "0"], 1 / 3, 1),
        (["1", "(1-2*gte(t,1.5))"], 1, 1),
        (["1", "1"], 1, 0),
        (["1", "0"], 0.5, 0),
        (["1", "-0.2"], 0.4, 0),
        (["0", "0", "1", "0", "0", "0"], 1 / 6, 0),
    ],
)
def test_channels_do_not_cancel(tmp_path, gains, heard, expected_revision):
    channels = "|".join(f"{gain}*{TONE}" for gain in gains)
    ffmpeg(*lavfi(MOVING, f"aevalsrc='{channels}':d=3"), *X264, "-c:a", "pcm_f32le", path := tmp_path / "clip.mkv")
    clip, _, revision = read(path)
    assert np.abs(clip.sound[:48_000]).reshape(30, -1).max(1) == pytest.approx(heard / 2, rel=0.05)
    assert (clip.has_sound, pitch(clip), revision) == (True, 440, expected_revision)


@pytest.mark.parametrize(
    ("name", "arguments", "expected_revision"),
    [
        ("tape.dv", ["-target", "pal-dv"], 1),
        ("camera.mjpeg", ["-q:v", 2], 1),
        ("webcam.mjpg", ["-f", "mpjpeg", "-q:v", 2], 1),
        ("raw.y4m", [], 1),
        ("raw.obu", ["-c:v", "libaom-av1", "-usage", "realtime", "-cpu-used", 8], 1),
        ("raw.h263", ["-r", "30000/1001"], 1),
        ("raw.h261", ["-r", "30000/1001"], 1),
        ("raw.dnxhd", ["-s", "352x288", "-profile:v", "dnxhr_lb", "-pix_fmt", "yuv422p"], 1),
        ("moving.apng", [], 1),
        ("television.wtv", [], 1),
        ("flash.swf", ["-ar", 44100], 1),
        ("raw.h264", ["-preset", "ultrafast"], 0),
        ("raw.hevc", ["-preset", "ultrafast", "-x265-params", "log-level=none"], 0),
        ("raw.m2v", [], 0),
        ("disc.vob", [], 0),
        ("camcorder.mod", ["-f", "dvd"], 0),
        ("camcorder.tod", ["-f", "mpegts", "-mpegts_m2ts_mode", 1], 0),
        ("moving.gif", [], 0),
    ],
)
def test_a_raw_or_camcorder_file_is_as_ffmpeg_shows_it(tmp_path, name, arguments, expected_revision):
    ffmpeg(*lavfi("testsrc2=s=176x144:r=25:d=0.48", "sine=500:d=0.48:r=48000"), *arguments, path := tmp_path / name)
    clip, frames, revision = read(path, geometry=Geometry((48, 64), (48, 64)))
    errors = np.abs(frames[::20, None] - shown(path)).mean((2, 3, 4))
    assert errors.min(1).max() < 3
    assert errors.argmin(1) / errors.shape[1] == pytest.approx([1 / 8, 3 / 8, 5 / 8, 7 / 8], abs=0.13)
    assert (clip.seconds, clip.decoded_share, revision) == (pytest.approx(0.5, abs=0.13), 1, expected_revision)
    assert clip.has_sound == (path.suffix in (".dv", ".wtv", ".swf", ".vob", ".mod", ".tod"))


def test_a_photograph_under_a_videos_name_is_refused(tmp_path):
    ffmpeg(*lavfi(MOVING), "-frames:v", 1, "-f", "mjpeg", path := tmp_path / "photograph.mp4")
    with pytest.raises(Unreadable, match="single picture"):
        read(path)
