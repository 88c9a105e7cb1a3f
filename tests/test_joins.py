"""Files that were joined with `cat` play through, or are refused with the cause. Ordinary files are neither."""

import numpy as np
import pytest
from helpers import ffmpeg
from playing import SMALL, X264, lavfi, read
from test_clock import CODECS, levels, recording

from avlearn.media import joins, packets
from avlearn.media.decode import decode
from avlearn.media.glimpses import glimpses
from avlearn.media.grid import Source, Unreadable
from avlearn.media.revision import revision

MPEG4 = ["-c:v", "mpeg4", "-q:v", 2]
FORMS = {
    "mp4": [],
    "index_first.mp4": ["-movflags", "faststart"],
    "fragmented.mp4": ["-movflags", "frag_keyframe+empty_moov"],
    "mkv": ["-f", "matroska"],
    "live.mkv": ["-f", "matroska", "-live", 1],
    "webm": ["-c:v", "libvpx", "-c:a", "libopus", "-ar", 48000, "-f", "webm"],
    "flv": ["-f", "flv"],
    "wmv": ["-c:v", "wmv2", "-bf", 0, "-q:v", 2, "-c:a", "wmav2", "-f", "asf"],
    "avi": [*MPEG4, "-c:a", "mp3", "-f", "avi"],
    "h264.avi": ["-c:a", "pcm_s16le", "-f", "avi"],
    "ogv": ["-c:v", "libtheora", "-bf", 0, "-q:v", 9, "-c:a", "libvorbis", "-f", "ogg"],
    "nut": ["-f", "nut"],
}
OTHER_PROGRAM = ["-mpegts_start_pid", 700, "-mpegts_pmt_start_pid", 900, "-mpegts_service_id", 5]


def joined(folder, suffix, *parts):
    (path := folder / f"joined.{suffix}").write_bytes(b"".join(parts))
    return path


def assert_refused(path, cause, *span):
    source = Source(str(path), *span)
    with pytest.raises(Unreadable, match=f"{cause}.*ffmpeg -f concat"):
        decode(source, {SMALL: (0,)})
    assert revision(source) == 1


@pytest.mark.parametrize("form", FORMS)
def test_joined_files_play_one_after_another(tmp_path, monkeypatch, form):
    monkeypatch.setattr(joins, "SEARCH_BYTES", 100)
    path = joined(tmp_path, form, *(recording(tmp_path, "mp4", 3 * n, 3, *FORMS[form]) for n in range(3)))
    clip, frames, needed = read(path)
    assert (clip.seconds, clip.decoded_share, needed) == (pytest.approx(9, abs=0.4), 1, 1)
    assert levels(clip, frames) == ([1, 2, 3, 4, 5, 6, 7, 1, 2],) * 2
    assert levels(*read(path, 6, 8)[:2]) == ([7, 1],) * 2
    assert glimpses(Source(str(path)), 10)[0][-1] > 7.9
    monkeypatch.setattr(packets, "KEPT_BYTES", 0)
    assert np.array_equal(read(path)[1], frames)


@pytest.mark.parametrize("form", ["index_first.mp4", "mkv"])
def test_a_joined_file_that_was_cut_short_lowers_the_share(tmp_path, form):
    first, second = (recording(tmp_path, "mp4", start, 6, *FORMS[form]) for start in (0, 4))
    clip, frames, _ = read(joined(tmp_path, form, first[: len(first) // 2], second))
    assert 0.6 < clip.decoded_share < 0.85
    assert frames[-1].mean() * 219 / 255 / 30 == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize(
    ("form", "codec", "other"),
    [
        ("mp4", [], ["-preset", "medium", "-crf", 20, "-s", "128x96"]),
        ("mkv", ["-bf", 0], ["-preset", "medium", "-bf", 3, "-r", 30]),
        ("mp4", ["-c:v", "libx265", "-x265-params", "log-level=none"], ["-s", "128x96"]),
        ("webm", [], ["-s", "128x96"]),
    ],
)
def test_size_and_settings_may_change_in_the_usual_codecs(tmp_path, form, codec, other):
    parts = (recording(tmp_path, "mp4", 2 * n, 2, *FORMS[form], *codec, *other * (n == 1)) for n in range(3))
    clip, frames, _ = read(joined(tmp_path, form, *parts))
    assert (levels(clip, frames), clip.decoded_share) == (([1, 2, 3, 4, 5, 6],) * 2, 1)


@pytest.mark.parametrize("form", ["mp4", "ogv", "avi"])
def test_a_span_is_found_deep_in_a_later_file(tmp_path, form):
    parts = (recording(tmp_path, "mp4", start, 20, *FORMS[form]) for start in (0, 20))
    assert levels(*read(joined(tmp_path, form, *parts), 35, 38)[:2]) == ([1, 2, 3],) * 2


def test_a_later_file_may_lack_sound(tmp_path):
    path = joined(tmp_path, "mp4", *(recording(tmp_path, "mp4", 2 * n, 2, *["-an"] * (n == 1)) for n in range(3)))
    assert levels(*read(path)[:2]) == ([1, 2, 3, 4, 5, 6], [1, 2, 0, 0, 5, 6])


@pytest.mark.parametrize(
    ("form", "first", "second", "cause"),
    [
        ("mp4", [], MPEG4, "picture codec"),
        ("mp4", [], ["-f", "flv"], "container"),
        ("mp4", [], ["-ar", 48000], "sound"),
        ("mp4", [], ["-vn"], "no picture"),
        ("mkv", ["-an"], [], "sound"),
        ("ogv", [], ["-s", "128x96"], "picture size"),
    ],
)
def test_unlike_files_are_refused(tmp_path, form, first, second, cause):
    parts = (recording(tmp_path, "mp4", 0, 2, *FORMS[form], *each) for each in (first, second))
    assert_refused(joined(tmp_path, form, *parts), cause)


@pytest.mark.parametrize("suffixes", [("mp4", "ts"), ("mkv", "vob"), ("ts", "mp4"), ("vob", "mkv")])
def test_a_broadcast_joined_with_another_container_is_refused(tmp_path, suffixes):
    assert_refused(joined(tmp_path, suffixes[0], *(recording(tmp_path, each, 0, 2) for each in suffixes)), "container")


def test_a_file_that_is_turned_otherwise_is_refused(tmp_path):
    upright = joined(tmp_path, "mp4", recording(tmp_path, "mp4", 0, 1))
    ffmpeg("-display_rotation", 90, "-i", upright, "-c", "copy", turned := tmp_path / "turned.mp4")
    assert_refused(joined(tmp_path, "mp4", upright.read_bytes(), turned.read_bytes()), "orientation")


@pytest.mark.parametrize("seconds", [2, 12])  # FFmpeg looks at a file's first seconds to list its streams
@pytest.mark.parametrize(
    ("suffix", "second", "cause"),
    [
        ("ts", ["-c:a", "aac"], "sound"),
        ("ts", ["-c:a", "ac3"], "sound"),
        ("ts", ["-c:v", "mpeg2video"], "picture"),
        ("ts", OTHER_PROGRAM, "picture"),
        ("vob", ["-c:a", "mp2"], "sound"),
        ("vob", X264, "picture"),
        ("vob", MPEG4, "picture"),
    ],
)
def test_unlike_broadcasts_are_refused(tmp_path, suffix, second, cause, seconds):
    first, other = recording(tmp_path, suffix, 0, seconds), recording(tmp_path, suffix, 2, 3, *second)
    assert_refused(joined(tmp_path, suffix, first, other), cause)
    assert_refused(joined(tmp_path, suffix, first, other, first), cause)
    assert_refused(joined(tmp_path, suffix, first, other, first), cause, seconds + 1, seconds + 2)


@pytest.mark.parametrize("second", [["-c:a", "aac"], ["-c:v", "mpeg2video"], OTHER_PROGRAM])
def test_unlike_broadcasts_on_one_clock_are_refused(tmp_path, second):
    later = recording(tmp_path, "ts", 12, 3, *second, "-output_ts_offset", 12.1)
    assert_refused(joined(tmp_path, "ts", recording(tmp_path, "ts", 0, 12), later), "differ")


@pytest.mark.parametrize(("suffix", "offsets"), [("ts", (0, 0)), ("ts", (60.1, 63.2)), ("vob", (0, 0))])
def test_sound_that_is_far_from_both_ends_is_not_dropped(tmp_path, suffix, offsets):
    noisy = ["-an", "-vf", "noise=alls=40:allf=t"]  # more bytes than FFmpeg looks through at either end
    heard = recording(tmp_path, suffix, 0, 3, "-output_ts_offset", offsets[0])
    first, last = (recording(tmp_path, suffix, 0, 60, *noisy, "-output_ts_offset", each) for each in (0, offsets[1]))
    assert_refused(joined(tmp_path, suffix, first, heard, last), "sound")


def test_a_span_before_an_unlike_recording_is_read(tmp_path):
    parts = recording(tmp_path, "ts", 0, 12), recording(tmp_path, "ts", 0, 2, *OTHER_PROGRAM)
    assert levels(*read(joined(tmp_path, "ts", *parts), 1, 3)[:2]) == ([2, 3],) * 2


def moving(suffix, seconds, *arguments):
    """With one key frame, which is large enough for the sound to begin inside or just after it."""
    sources = lavfi(f"testsrc2=s=320x180:d={seconds}", f"sine=d={seconds}")
    return ffmpeg(*sources, *CODECS[suffix], "-g", 250, *arguments, "-")


@pytest.mark.parametrize(("suffix", "first", "second"), [("ts", ["-c:v", "mpeg2video"], []), ("vob", [], X264)])
def test_an_unlike_recording_with_one_key_frame_is_refused(tmp_path, suffix, first, second):
    assert_refused(joined(tmp_path, suffix, moving(suffix, 7, *first), moving(suffix, 2, *second)), "picture")


@pytest.mark.parametrize("suffix", ["ts", "vob"])
def test_sound_that_comes_before_its_picture_restarts_is_in_step(tmp_path, suffix):
    clip = read(joined(tmp_path, suffix, moving(suffix, 3, "-an"), moving(suffix, 2)))[0]
    heard = np.flatnonzero(np.abs(clip.sound) > 0.01) / 16_000
    assert (heard[0], heard[-1], clip.seconds) == pytest.approx((3, 5, 5), abs=0.15)


def test_a_long_recording_before_one_on_other_pids_adds_no_time(tmp_path):
    parts = recording(tmp_path, "ts", 0, 6), recording(tmp_path, "ts", 6, 2, "-mpegts_start_pid", 700)
    assert levels(*read(joined(tmp_path, "ts", *parts))[:2]) == ([1, 2, 3, 4, 5, 6, 7, 1],) * 2


def test_codecs_that_share_a_decoder_play_through(tmp_path):
    parts = recording(tmp_path, "ts", 0, 2), recording(tmp_path, "ts", 2, 2, "-c:a", "mp3")
    assert levels(*read(joined(tmp_path, "ts", *parts))[:2]) == ([1, 2, 3, 4],) * 2


def test_programs_that_run_at_once_are_no_join(tmp_path):
    sources = lavfi("testsrc2=s=64x48:d=2", "sine=d=2", "testsrc2=s=128x96:d=4", "sine=880:d=4")
    maps = [argument for n in range(4) for argument in ("-map", n)]
    codecs = [*X264, "-c:v:1", "mpeg2video", "-c:a:0", "mp2", "-c:a:1", "ac3"]
    programs = ["-program", "st=0:st=1", "-program", "st=2:st=3"]
    ffmpeg(*sources, *maps, *codecs, *programs, path := tmp_path / "two.ts")
    clip, _, needed = read(path)
    assert (clip.seconds, clip.has_sound, needed) == (pytest.approx(2, abs=0.13), True, 0)


@pytest.mark.parametrize("form", [*FORMS, "ts", "vob"])
def test_what_trails_a_recording_is_no_join(tmp_path, form):
    whole = recording(tmp_path, "mp4", 0, 2, *FORMS[form]) if form in FORMS else recording(tmp_path, form, 0, 2)
    for trailer in (b"", bytes(20_000), b"TAG" + np.random.default_rng(0).bytes(20_000)):
        clip, frames, needed = read(joined(tmp_path, form, whole, trailer), 0, 2)
        assert (levels(clip, frames), needed) == (([1, 2],) * 2, 0)
        assert read(tmp_path / f"joined.{form}")[2] == 0


def test_a_video_attached_to_another_is_no_join(tmp_path):
    inner = joined(tmp_path, "mkv", recording(tmp_path, "mkv", 4, 1))
    attached = ["-attach", inner, "-metadata:s:t", "mimetype=video/x-matroska"]
    clip, frames, needed = read(joined(tmp_path, "mkv", recording(tmp_path, "mkv", 0, 2, *attached)))
    assert (levels(clip, frames), needed) == (([1, 2],) * 2, 0)
