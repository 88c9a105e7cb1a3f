"""Folders of numbered pictures. Each picture's grey level is its number."""

from pathlib import Path

import numpy as np
import pytest
from helpers import ffmpeg
from PIL import Image
from playing import lavfi, read, shown

from avlearn.media.decode import duration
from avlearn.media.grid import FLOW_SLOTS, Source, Unreadable, slot_times


def write_frames(folder, count, suffixes=("png",)):
    for number in range(count):
        Image.new("L", (16, 12), number % 256).save(folder / f"img_{number + 1}.{suffixes[number % len(suffixes)]}")
    (folder / "notes.txt").write_text("not a frame")


def numbers(frames):
    return np.rint(frames.mean((1, 2, 3)))


def test_a_folder_is_a_silent_clip_at_30_frames_a_second(tmp_path):
    write_frames(tmp_path, 120, ("png", "jpg", "bmp", "tif"))
    clip, frames, revision = read(tmp_path)
    assert np.abs(numbers(frames) - (slot_times(4) * 30).astype(int)).max() <= 1
    assert clip.facts() == {"seconds": 4, "has_sound": False, "decoded_share": 1}
    assert (duration(Source(str(tmp_path))), revision) == (pytest.approx(4), 1)


def test_pictures_look_like_the_video_that_they_were_taken_from(tmp_path):
    ffmpeg(*lavfi("testsrc2=s=128x96:r=30:d=0.5,gblur=sigma=2"), "-c:v", "ffv1", video := tmp_path / "video.mkv")
    ffmpeg("-i", video, "-q:v", 2, tmp_path / "%05d.jpg")
    assert np.abs(read(tmp_path)[1] - shown(video)[(slot_times(0.5) * 30).astype(int)]).mean() < 3


def test_a_span_reads_only_its_frames_and_their_neighbours_for_flow(tmp_path, monkeypatch):
    write_frames(tmp_path, 400)
    opened, real = set(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: opened.add(path.name) or real(path))
    clip, _, _ = read(tmp_path, 6, 8, pairs=True)
    expected = ((6 + slot_times(2)) * 30).astype(int)
    assert np.allclose(clip.frame_times, expected / 30 - 6)
    assert [clip.pairs[slot][:, 0, 0].tolist() for slot in FLOW_SLOTS] == [
        [expected[slot], expected[slot] + 1] for slot in FLOW_SLOTS
    ]
    assert opened == {f"img_{number + 1}.png" for number in {*expected, *(expected + 1)}}


@pytest.mark.parametrize(("count", "last_pair"), [(1, [0, 0]), (14, [12, 13])])
def test_the_last_frames_motion_is_the_motion_into_it(tmp_path, count, last_pair):
    write_frames(tmp_path, count)
    assert read(tmp_path, pairs=True)[0].pairs[FLOW_SLOTS[-1]][:, 0, 0].tolist() == last_pair


@pytest.mark.parametrize(("suffix", "kept"), [("png", 50), ("jpg", 0), ("jpg", -4)])
def test_a_damaged_picture_lowers_the_share_and_the_one_before_stands_in(tmp_path, suffix, kept):
    write_frames(tmp_path, 30, [suffix])
    damaged = tmp_path / f"img_10.{suffix}"
    damaged.write_bytes(damaged.read_bytes()[:kept])
    clip, frames, _ = read(tmp_path)
    assert clip.decoded_share == read(tmp_path, pairs=True)[0].decoded_share == 7 / 8
    assert (clip.frame_times[20], numbers(frames)[20]) == (pytest.approx(8 / 30), pytest.approx(8, abs=1))


def test_a_cameras_orientation_and_sixteen_bits_are_honoured(tmp_path):
    ramp, tag = np.tile(np.arange(64) * 4, (48, 1)), Image.Exif()
    tag[0x0112] = 6  # shown after a quarter turn clockwise
    Image.fromarray(np.rot90(ramp * 257).astype(np.uint16)).save(tmp_path / "1.png", exif=tag)
    assert np.abs(read(tmp_path)[1][0] - ramp[..., None]).max() <= 1


def test_a_folder_without_a_readable_picture_is_unreadable(tmp_path):
    with pytest.raises(Unreadable, match="without numbered pictures"):
        read(tmp_path)
    (tmp_path / "1.jpg").write_text("<html>")
    with pytest.raises(Unreadable, match="none of its frames"):
        read(tmp_path)
