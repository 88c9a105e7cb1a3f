"""Videos are made by the ffmpeg program, which is also the oracle for what they hold."""

import errno
import os
import random
import struct

import av
import numpy as np
import pytest
import torch
import torchaudio
from av.video.reformatter import Interpolation
from helpers import ffmpeg
from torchvision.transforms.functional import center_crop

from avlearn.media import packets
from avlearn.media.decode import decode
from avlearn.media.grid import SLOTS, Geometry, Source, Unreadable, grid_seconds, slot_times, slots_for, sound_windows
from avlearn.media.resampling import resample
from avlearn.media.revision import revision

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
        (
            "repeated_times.mkv",
            [*X264, "-bf", 0, "-an", "-bsf:v", "setts=ts=if(mod(N\\,3)\\,TS\\,PREV_OUTPTS*gt(N\\,0))"],
        ),
        ("late.ts", [*X264, "-output_ts_offset", 100, "-an"]),
        ("no_timestamps.h264", [*X264, "-an"]),
        ("latin1_tags.mkv", [*X264, "-metadata", "title=caf\udce9", "-metadata:s:v", "comment=\udcff"]),
    ],
)
def test_an_awkward_video_looks_like_its_clean_twin(clean, tmp_path, name, arguments):
    ffmpeg("-i", clean, *arguments, tmp_path / name)
    assert np.abs(frames_of(tmp_path / name) - frames_of(clean)).mean() < 3
    assert revision(Source(str(tmp_path / name))) == 0


def test_an_avi_with_reordered_frames_is_within_a_frame_of_its_twin(clean, tmp_path):
    ffmpeg("-i", clean, "-c:v", "mpeg4", "-q:v", 2, "-bf", 2, "-an", tmp_path / "b_frames.avi")
    raw = ffmpeg("-i", clean, "-s", "64x48", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    every = np.frombuffer(raw, np.uint8).reshape(300, 48, 64, 3)
    nearest = [np.abs(every - frame).mean((1, 2, 3)).argmin() for frame in frames_of(tmp_path / "b_frames.avi")[::4]]
    assert np.abs(nearest - (slot_times(10)[::4] * 30).astype(int)).max() <= 1


def test_a_grey_video_is_its_twins_luma(clean, tmp_path):
    ffmpeg("-i", clean, "-pix_fmt", "gray", "-c:v", "ffv1", tmp_path / "grey.mkv")
    assert np.abs(frames_of(tmp_path / "grey.mkv") - (frames_of(clean) @ [0.299, 0.587, 0.114])[..., None]).mean() < 3


def test_a_wrong_frame_count_in_the_header_changes_nothing(clean, tmp_path):
    ffmpeg("-i", clean, "-c:v", "mpeg4", "-an", tmp_path / "right.avi")
    for count in (30, 3000):
        data = bytearray((tmp_path / "right.avi").read_bytes())
        for place in (data.index(b"avih") + 24, data.index(b"strh") + 40):
            assert struct.unpack_from("<I", data, place) == (300,)
            struct.pack_into("<I", data, place, count)
        (tmp_path / "wrong.avi").write_bytes(data)
        assert np.array_equal(frames_of(tmp_path / "wrong.avi"), frames_of(tmp_path / "right.avi"))


def test_a_size_that_changes_midway_looks_the_same(clean, tmp_path):
    parts = [["-t", 5], ["-vf", "trim=start=5,scale=256:192", "-fps_mode", "passthrough"]]
    (tmp_path / "both.h264").write_bytes(
        b"".join(ffmpeg("-i", clean, *part, *X264, "-f", "h264", "-") for part in parts)
    )
    assert np.abs(frames_of(tmp_path / "both.h264") - frames_of(clean)).mean() < 3


def test_cover_art_is_passed_over(clean, tmp_path):
    ffmpeg(*lavfi("color=red:s=64x64"), "-frames:v", 1, tmp_path / "cover.jpg")
    ffmpeg(
        "-i",
        tmp_path / "cover.jpg",
        "-i",
        clean,
        "-map",
        0,
        "-map",
        1,
        "-c",
        "copy",
        "-disposition:v:0",
        "attached_pic",
        tmp_path / "art.mp4",
    )
    data = (tmp_path / "art.mp4").read_bytes()
    # FFmpeg writes the cover after the tracks, where other tools write it first.
    header, cover = data.rindex(b"trak", 0, data.rindex(b"vide")) - 4, data.rindex(b"udta") - 4
    (tmp_path / "art.mp4").write_bytes(data[:header] + data[cover:] + data[header:cover])
    with av.open(tmp_path / "art.mp4") as container:
        assert container.streams[0].disposition & av.stream.Disposition.attached_pic
    assert np.array_equal(frames_of(tmp_path / "art.mp4"), frames_of(clean))
    assert revision(Source(str(tmp_path / "art.mp4"))) == 0


def test_silence_is_no_sound_and_a_short_sound_is_kept(clean, tmp_path):
    ffmpeg("-i", clean, "-c:v", "copy", "-af", "volume=0", tmp_path / "silent.mp4")
    ffmpeg("-i", clean, "-c:v", "copy", "-af", "atrim=end=0.4", tmp_path / "brief.mp4")
    silent, brief = (decode(Source(str(tmp_path / name)), {}) for name in ("silent.mp4", "brief.mp4"))
    assert (silent.has_sound, brief.has_sound, brief.seconds) == (False, True, 10)
    assert np.abs(brief.sound[:6000]).max() > 0.1 > 1e-3 > np.abs(brief.sound[8000:]).max()


@pytest.mark.parametrize(
    "name", ["concat:a.mp4|b.mp4", "pipe:0", "-i é $HOME {x} 'q' %d.MP4", os.fsdecode(b"\xe9.mp4")]
)
def test_a_name_is_only_ever_a_files_name(clean, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(clean.read_bytes())
    assert np.array_equal(frames_of(name), frames_of(clean))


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
        ("b_frames.avi", 44100, ["-c:v", "mpeg4", "-bf", 2, "-c:a", "libmp3lame"]),
        ("vp9.webm", 48000, ["-c:v", "libvpx-vp9", "-deadline", "realtime", "-c:a", "libopus"]),
        ("mp3.mp4", 22050, ["-c:a", "libmp3lame"]),
        ("surround.ts", 48000, ["-af", "pan=5.1|c0=c0|c1=c0|c2=c0", "-c:a", "ac3", "-output_ts_offset", 50]),
    ],
)
def test_a_flash_and_a_beep_land_in_one_snippet(tmp_path, name, rate, arguments):
    ffmpeg(*flash_and_beep(10, 6.5, rate), *X264, *arguments, tmp_path / name)
    assert lit_and_loud_snippets(decode(Source(str(tmp_path / name)), EVERY_SLOT)) == ([6], [6])
    assert revision(Source(str(tmp_path / name))) == 0


def test_a_span_of_a_long_video_is_on_the_same_clock(tmp_path):
    ffmpeg(*flash_and_beep(60, 43.5), *X264, "-g", 100, tmp_path / "long.mp4")
    assert lit_and_loud_snippets(decode(Source(str(tmp_path / "long.mp4"), 40, 50), EVERY_SLOT)) == ([3], [3])
    with pytest.raises(Unreadable, match="ends before 70 s"):
        decode(Source(str(tmp_path / "long.mp4"), 70, 80), EVERY_SLOT)


@pytest.mark.parametrize(("key_interval", "most_read"), [(50, 0.5), (5000, 1)])
def test_a_second_span_of_a_transport_stream_is_found_without_reading_from_its_start(
    tmp_path, monkeypatch, key_interval, most_read
):
    ffmpeg(
        *lavfi("testsrc2=s=64x48:r=10:d=1200", "sine=d=2"),
        *X264,
        "-preset",
        "ultrafast",
        "-g",
        key_interval,
        path := tmp_path / "long.ts",
    )
    with av.open(path) as container:
        origin = container.start_time / 1e6
        shown = [
            frame.reformat(format="rgb24", threads=1).to_ndarray()
            for frame in container.decode(video=0)
            if 699.9 < frame.time - origin <= 700.0625
        ]
    decode(Source(str(path), 690, 700), {})
    sizes, real = [], os.read
    monkeypatch.setattr(os, "read", lambda descriptor, size: sizes.append(size) or real(descriptor, size))
    clip = decode(Source(str(path), 700, 710), EVERY_SLOT)
    assert (clip.decoded_share, sum(sizes) < most_read * path.stat().st_size) == (1, True)
    assert np.abs(clip.frames[SMALL][0] - shown[-1].astype(float)).mean() < 6
    assert clip.frame_times[0] == pytest.approx(0, abs=0.07)


@pytest.mark.parametrize("gop", ["keyint=10", "keyint=25:open-gop=1"])
def test_skipping_through_a_long_video_picks_the_exact_frames(tmp_path, gop):
    path = tmp_path / "long.mp4"
    ffmpeg(*lavfi("testsrc2=s=64x48:r=10:d=600"), *X264, "-x264-params", gop, path)
    every = np.frombuffer(ffmpeg("-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"), np.uint8).reshape(
        -1, 48, 64, 3
    )
    assert np.abs(frames_of(path) - every[(slot_times(600) * 10).astype(int)]).mean((1, 2, 3)).max() < 0.5


@pytest.mark.parametrize(("rate", "group"), [(0.5, 8), (1, 15), (2, 8), (2, 60)])
def test_reordered_frames_that_lie_seconds_apart_are_picked_exactly(tmp_path, rate, group):
    path = tmp_path / "sparse.mp4"
    ffmpeg(*lavfi(f"testsrc2=s=64x48:r={rate}:d=900"), *X264, "-x264-params", "b-adapt=0", "-g", group, path)
    raw = ffmpeg("-i", path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    every = np.frombuffer(raw, np.uint8).reshape(-1, 48, 64, 3)
    for start, end in [(0, 900), *((start, start + 10) for start in range(0, 130, 10))]:
        expected = every[((start + slot_times(end - start)) * rate).astype(int)]
        assert np.abs(frames_of(path, start=start, end=end) - expected).mean((1, 2, 3)).max() < 0.5
    assert revision(Source(str(path))) == 1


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


def test_a_file_cut_short_records_how_much_is_left(clean, tmp_path):
    ffmpeg("-i", clean, "-c", "copy", "-movflags", "faststart", path := tmp_path / "cut.mp4")
    os.truncate(path, path.stat().st_size // 2)
    clip = decode(Source(str(path)), {})
    assert (clip.seconds, clip.decoded_share) == (pytest.approx(5, abs=1), pytest.approx(0.5, abs=0.1))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_seeded_damage_gives_a_clip_or_a_reason(clean, tmp_path, suffix):
    ffmpeg(
        "-i",
        clean,
        "-t",
        1,
        *(["-c:v", "mpeg4"] if suffix == "avi" else ["-c", "copy"]),
        path := tmp_path / f"clip.{suffix}",
    )
    whole, random = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for _ in range(15):
        data = whole.copy()
        data[random.integers(-1500, 1500, 12)] = random.integers(256, size=12)
        data[: random.choice([len(data), random.integers(len(data))])].tofile(path)
        try:
            clip = decode(Source(str(path)), EVERY_SLOT)
        except Unreadable:
            continue
        assert (len(clip.frames[SMALL]), np.isfinite(clip.sound).all(), 0 <= clip.decoded_share <= 1) == (
            80,
            True,
            True,
        )


@pytest.mark.parametrize("failing_read", [0, 1, 4, 8])
def test_a_passing_read_error_is_not_the_files_fault(clean, monkeypatch, failing_read):
    reads, real = iter(range(10**6)), os.read

    def flaky(descriptor, size):
        if next(reads) == failing_read:
            raise OSError(errno.EIO, "Input/output error")
        return real(descriptor, size)

    monkeypatch.setattr(os, "read", flaky)
    with pytest.raises(OSError, match=r"Input/output error.*clean\.mp4"):
        decode(Source(str(clean)), EVERY_SLOT)


def test_what_is_past_a_limit_is_refused_with_the_limit(tmp_path):
    ffmpeg(*lavfi("color=s=8400x8400"), "-frames:v", 1, "-c:v", "mjpeg", tmp_path / "huge.mkv")
    ffmpeg(*lavfi("color=s=16x16:r=1/3600:d=100000"), "-c:v", "mjpeg", tmp_path / "endless.mkv")
    for name, limit in (("huge", "8192×8192"), ("endless", "24 hours")):
        with pytest.raises(Unreadable, match=limit):
            decode(Source(str(tmp_path / f"{name}.mkv")), EVERY_SLOT)


def test_what_is_not_a_video_is_unreadable(clean, tmp_path):
    ffmpeg(*lavfi("sine=d=1"), tmp_path / "sound.mp4")
    (tmp_path / "clean.mp4").write_bytes(clean.read_bytes())
    contents = {"empty": b"", "text": b"hello", "no_index": clean.read_bytes()[:5000]}
    contents["hls"] = b"#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\nclean.mp4\n#EXT-X-ENDLIST\n"
    for name, content in (contents | {"playlist": b"ffconcat version 1.0\nfile clean.mp4\n"}).items():
        (tmp_path / f"{name}.mp4").write_bytes(content)
    for name in [*contents, "playlist", "sound"]:
        with pytest.raises(Unreadable):
            decode(Source(str(tmp_path / f"{name}.mp4")), EVERY_SLOT)
        with pytest.raises(Unreadable):
            revision(Source(str(tmp_path / f"{name}.mp4")))
    with pytest.raises(FileNotFoundError):  # not the file's fault, so the job fails and can be retried
        decode(Source(str(tmp_path / "absent.mp4")), EVERY_SLOT)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 32000, 44100, 48000, 96000])
def test_resampling_is_torchaudios(rate):
    sound = np.random.default_rng(rate).uniform(-1, 1, rate + 7).astype(np.float32)
    kaiser = {"lowpass_filter_width": 64, "rolloff": 0.9475937, "resampling_method": "sinc_interp_kaiser"}
    expected = torchaudio.functional.resample(torch.from_numpy(sound).double(), rate, 16_000, **kaiser)
    np.testing.assert_allclose(resample(sound, rate), expected, atol=1e-5)


@pytest.mark.parametrize("colours", ["yuv420p", "yuvj422p", "yuv444p10le", "nv12", "gray", "bgr0", "gbrp", "yuva420p"])
@pytest.mark.parametrize("size", ["454x256", "455x256", "144x256", "640x360", "50x34"])
def test_frames_are_swscales_own_rgb_cropped(tmp_path, colours, size):
    ffmpeg(*lavfi(f"testsrc=s={size}:r=1:d=1"), "-pix_fmt", colours, "-c:v", "rawvideo", path := tmp_path / "raw.nut")
    geometry = Geometry(256, (224, 224))
    with av.open(path) as container:
        (frame,) = container.decode(video=0)
    width, height = (side * 256 // min(frame.width, frame.height) for side in (frame.width, frame.height))
    flags = Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT
    whole = frame.reformat(width, height, "rgb24", interpolation=flags, threads=1).to_ndarray()
    expected = center_crop(torch.from_numpy(whole).permute(2, 0, 1), 224).permute(1, 2, 0).numpy()
    difference = np.abs(decode(Source(str(path)), {geometry: (0,)}).frames[geometry][0] - expected.astype(int))
    assert difference.max() <= 1
    assert difference.mean() < 0.05


def test_a_clip_too_large_to_keep_is_read_twice_with_the_same_result(clean, monkeypatch):
    once = decode(Source(str(clean)), EVERY_SLOT)
    monkeypatch.setattr(packets, "KEPT_BYTES", 10_000)
    twice = decode(Source(str(clean)), EVERY_SLOT)
    assert np.array_equal(once.frames[SMALL].pixels, twice.frames[SMALL].pixels)
    assert np.array_equal(once.sound, twice.sound)


def test_sound_whose_channels_change_midway_is_whole(tmp_path):
    tone = [*lavfi("color=s=64x48:d=2", "sine=500:d=2:r=48000"), *X264, "-c:a", "mp2", "-f", "mpegts"]
    parts = [ffmpeg(*tone, "-ac", channels, "-output_ts_offset", 2 * channels, "-") for channels in (1, 2)]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    sound = decode(Source(str(tmp_path / "both.ts")), {}).sound
    assert np.abs(sound[:64_000]).reshape(20, -1).max(1).min() > 0.05
