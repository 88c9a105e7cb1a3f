"""Joined recordings and broken clocks. A recording's brightness and loudness both tell its own time."""

import numpy as np
import pytest
from helpers import ffmpeg
from playing import X264, lavfi, read

from avlearn.media import packets
from avlearn.media.grid import Geometry, Source, slot_times
from avlearn.media.packets import open_video

CODECS = {
    "ts": [*X264, "-g", 25, "-bf", 2, "-c:a", "mp2", "-f", "mpegts"],
    "vob": ["-c:v", "mpeg2video", "-q:v", 2, "-bf", 2, "-c:a", "ac3", "-f", "vob"],
    "mkv": [*X264, "-g", 25, "-bf", 2, "-c:a", "pcm_s16le", "-f", "matroska"],
    "ogv": ["-c:v", "libtheora", "-g", 1, "-f", "ogg"],
    "mp4": [*X264, "-g", 25, "-bf", 2, "-c:a", "aac", "-f", "mp4"],
}


def level(seconds):
    """A step for each second, which starts over after seven."""
    return np.floor(seconds) % 7 + 1


def recording(folder, suffix, first, seconds, *arguments):
    """The seconds from `first` on of one long scene, with a clock that starts anew."""
    picture = (
        f"color=s=16x16:r=25:d={seconds},geq=lum='16+30*(mod(floor(T+{first}),7)+1)':cb=128:cr=128,scale=64:48,setsar=1"
    )
    sound = f"sine=500:r=32000:d={seconds},volume='0.8*(mod(floor(t+{first}),7)+1)':eval=frame"
    ffmpeg(*lavfi(picture, sound), *CODECS[suffix], *arguments, path := folder / "part")
    return path.read_bytes()


def levels(clip, frames):
    """Of picture and sound, in the middle of each second."""
    middles = np.arange(round(clip.seconds)) + 0.5
    seen = frames[np.searchsorted(slot_times(clip.seconds), middles)].mean((1, 2, 3)) * 219 / 255 / 30
    heard = [10 * np.abs(clip.sound[int(16_000 * middle) :][:800]).max() for middle in middles]
    return np.rint(seen).tolist(), np.rint(heard).tolist()


@pytest.mark.parametrize(
    ("suffix", "offsets"),
    [
        ("ts", (0, 0, 0)),
        ("ts", (0, 600, 0)),
        ("ts", (5000, 20, 90_000)),
        ("ts", (0, 1, 20)),
        ("vob", (0, 0, 0)),
        ("vob", (0, 600, 30)),
    ],
)
def test_joined_recordings_play_one_after_another(tmp_path, monkeypatch, suffix, offsets):
    parts = [recording(tmp_path, suffix, 2 * n, 2, "-output_ts_offset", offset) for n, offset in enumerate(offsets)]
    (path := tmp_path / f"joined.{suffix}").write_bytes(b"".join(parts))
    clip, frames, revision = read(path)
    assert (clip.seconds, clip.decoded_share, revision) == (pytest.approx(6, abs=0.13), 1, 1)
    assert levels(clip, frames) == ([1, 2, 3, 4, 5, 6],) * 2
    assert levels(*read(path, 3, 5)[:2]) == ([4, 5],) * 2
    monkeypatch.setattr(packets, "KEPT_BYTES", 0)
    assert np.array_equal(read(path)[1], frames)


@pytest.mark.parametrize(("suffix", "offset"), [("ts", 0), ("ts", 600), ("vob", 0), ("mkv", 0)])
def test_spans_of_long_joined_recordings_are_found_in_any_order(tmp_path, suffix, offset):
    parts = recording(tmp_path, suffix, 0, 75), recording(tmp_path, suffix, 75, 35, "-output_ts_offset", offset)
    (path := tmp_path / f"joined.{suffix}").write_bytes(b"".join(parts))
    for start in (100, 73, 62):
        clip, frames, revision = read(path, start, start + 4)
        assert levels(clip, frames) == (level(start + np.arange(4)).tolist(),) * 2, start
        assert (clip.decoded_share, revision) == (1, 1), start


@pytest.mark.parametrize("suffix", ["ts", "vob"])
def test_a_span_of_one_recording_is_unchanged(tmp_path, suffix):
    (path := tmp_path / f"whole.{suffix}").write_bytes(recording(tmp_path, suffix, 0, 66))
    for start in (61, 9, 33):
        clip, frames, revision = read(path, start, start + 4)
        assert levels(clip, frames) == (level(start + np.arange(4)).tolist(),) * 2
        assert (clip.decoded_share, revision) == (1, 0)


@pytest.mark.parametrize(
    ("second", "heard"),
    [
        (["-an"], [1, 2, 0, 0, 5, 6]),
        (["-af", "atrim=start=1"], [1, 2, 0, 4, 5, 6]),
        (["-mpegts_start_pid", 700], [1, 2, 3, 4, 5, 6]),
        (["-s", "128x96", "-ar", 48000], [1, 2, 3, 4, 5, 6]),
    ],
)
def test_unlike_recordings_stay_in_step(tmp_path, second, heard):
    parts = [recording(tmp_path, "ts", 2 * n, 2, *(second if n == 1 else [])) for n in range(3)]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    assert levels(*read(path)[:2]) == ([1, 2, 3, 4, 5, 6], heard)


def test_sound_that_only_a_later_recording_has_is_in_step(tmp_path):
    parts = recording(tmp_path, "ts", 0, 2, "-an", "-output_ts_offset", 600), recording(tmp_path, "ts", 2, 2)
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    assert levels(*read(path)[:2]) == ([1, 2, 3, 4], [0, 0, 3, 4])


def test_a_span_of_a_repeated_ogg_is_in_its_second_half(tmp_path):
    (path := tmp_path / "twice.ogv").write_bytes(2 * recording(tmp_path, "ogv", 0, 8, "-an"))
    clip, frames, revision = read(path, 10, 13)
    assert (levels(clip, frames)[0], revision) == ([3, 4, 5], 1)


def test_each_joined_recording_keeps_its_own_pixel_shape(tmp_path):
    card = lavfi("testsrc2=s=128x64:r=8:d=1,gblur=sigma=2")
    parts = [ffmpeg(*card, "-vf", f"scale={width}:64", *CODECS["ts"], "-") for width in (128, 64, 256)]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = read(path, 0, 3, True, geometry=Geometry(48, (48, 48)))[1][:24].reshape(3, 8, -1)
    assert np.abs(frames - frames[0]).mean(2).max() < 6


@pytest.mark.parametrize(("suffix", "gap"), [("mkv", 20), ("mp4", 20), ("ts", 4)])
def test_a_real_gap_stays(tmp_path, suffix, gap):
    pause = ["-an", "-vf", f"select='not(between(t,1,{gap + 0.99}))'", "-fps_mode", "passthrough"]
    (path := tmp_path / f"gap.{suffix}").write_bytes(recording(tmp_path, suffix, 0, gap + 3, *pause))
    clip, frames, revision = read(path, gap - 1, gap + 3)
    assert (levels(clip, frames)[0], revision) == ([1, 1, level(gap + 1), level(gap + 2)], 0)


@pytest.mark.parametrize(
    "option", [["-vf", "select='not(between(t,1,15))'"], ["-af", "aselect='not(between(t,1,15))'"]]
)
def test_a_gap_in_one_stream_of_a_broadcast_is_no_jump(tmp_path, option):
    (path := tmp_path / "gap.ts").write_bytes(recording(tmp_path, "ts", 0, 19, *option, "-fps_mode", "passthrough"))
    ffmpeg("-copyts", "-i", path, "-c", "copy", "-max_interleave_delta", 0, reordered := tmp_path / "reordered.ts")
    for each in (path, reordered):
        clip, frames, revision = read(each, 16, 19)
        assert (levels(clip, frames), revision) == (([3, 4, 5],) * 2, 0)


def test_a_jump_inside_one_recording_is_closed(tmp_path):
    jump = "PTS+gte(T,2)*600/TB"
    arguments = ["-vf", f"setpts='{jump}'", "-af", f"asetpts='{jump}'", "-fps_mode", "passthrough"]
    (path := tmp_path / "jump.ts").write_bytes(recording(tmp_path, "ts", 0, 4, *arguments))
    clip, frames, revision = read(path)
    assert (clip.seconds, levels(clip, frames), revision) == (pytest.approx(4, abs=0.13), ([1, 2, 3, 4],) * 2, 1)


def test_one_wild_timestamp_moves_nothing_else(tmp_path):
    (plain := tmp_path / "plain.ts").write_bytes(recording(tmp_path, "ts", 0, 4, "-bf", 0))
    data = bytearray(plain.read_bytes())
    data[data.index(b"\0\0\1\xe0", len(data) // 2) + 10] = 0x40  # in the high bits of a picture's timestamp
    (path := tmp_path / "wild.ts").write_bytes(data)
    clip, frames, revision = read(path)
    assert (clip.seconds, levels(clip, frames), revision) == (4, ([1, 2, 3, 4],) * 2, 1)


def test_packets_and_their_frames_are_on_the_same_mended_clock(tmp_path):
    (path := tmp_path / "joined.ts").write_bytes(2 * recording(tmp_path, "ts", 0, 1))
    with open_video(Source(str(path))) as video:
        packets = [packet for packet in video.packets(None) if packet.is_picture]
        frames = [frame for data, *_ in [*packets, [None]] for frame in video.picture.codec_context.decode(data)]
        times = [float(frame.pts * video.picture.time_base) - video.origin for frame in frames]
    assert times == pytest.approx(sorted(packet.time for packet in packets))
    assert times == pytest.approx(np.arange(50) / 25, abs=0.05)
