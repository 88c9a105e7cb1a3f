"""Which files and folders are clips, classes and splits."""

import os
import re
import shutil

import pytest
from helpers import listed, tree

from avlearn import cli
from avlearn.config.schema import DatasetFiles
from avlearn.datasets.indexing import build_index
from avlearn.datasets.listing import list_dataset, stamp
from avlearn.errors import UserError
from avlearn.media.frame_names import numbered_frames


def frames(folder, name="img_{:05d}.jpg", numbers=range(1, 4)):
    return [f"{folder}/{name.format(number)}" for number in numbers]


def classes(*folders):
    return [f"{folder}/{label}/{label}{k}.mp4" for k, folder in enumerate(folders) for label in "ab"]


def listing(root, *paths, known=(), **keys):
    return list_dataset(DatasetFiles(root=str(tree(root, *paths)), **keys), known)


def test_raw_camcorder_and_animated_formats_are_clips(tmp_path):
    names = [f"x/{n}.{each}" for n, each in enumerate(["h264", "GIF", "VOB", "dv", "mjpeg", "y4m", "MOD", "rmvb"])]
    assert [clip.path for clip in listing(tmp_path, *names).clips] == names


def test_what_is_passed_over_is_named_and_changes_the_fingerprint(tmp_path):
    litter = ["a/Thumbs.db", "a/._1.mp4", "__MACOSX/a/1.mp4", "b/desktop.ini"]
    before = listing(tmp_path, "a/1.mp4", "b/1.mp4", *litter)
    assert (before.passed_over, before.remarks) == ({}, [])
    others = ["README", "a/1.gif", "a/2.braw", "a/mp4", "annotations/all.csv", "b/1.jpg", "b/2.jpg"]
    after = listing(tmp_path, *others)
    assert (after.clips, list(after.passed_over)) == (before.clips, others)
    assert after.remarks[0].startswith("Passed over 7 files")
    assert after.fingerprint != before.fingerprint


@pytest.mark.parametrize("root", [".", "work"])
def test_a_working_directory_among_the_classes_is_no_class_and_no_change(tmp_path, root):
    before = listing(tmp_path, "a/1.mp4", "models/1.mp4").fingerprint
    assert cli.main(["init", str(tmp_path / root), "--videos", str(tmp_path)]) == 0
    made = ["logs/index.log", "store/index/x.json", *frames("results/figures", "x_{}phase.png")]
    assert listing(tmp_path, *(f"{root}/{path}" for path in made)).fingerprint == before


@pytest.mark.parametrize(
    ("paths", "folder"),
    [
        (["a/1.mp4", "b/1.braw"], "b"),
        (["a/1.mp4", "b/deep/notes.txt"], "b"),
        (["a/1.mp4", *frames("b", "{}.jpg")], "b"),
        (["a/1.mp4", *frames("b/holiday", "IMG_{}.JPG", [2041, 2077, 3001])], "b"),
        (["a/1.mp4", *frames("b", "one_{}.jpg"), *frames("b", "two_{}.jpg")], "b"),
        ([*classes("train", "test"), "test/c/1.xyz"], "test/c"),
        ([*classes("train", "test"), *frames("train/c")], "train/c"),
        ([*frames("train/a"), *frames("train/b"), *frames("test/a")], ""),
    ],
)
def test_a_class_with_files_and_no_clip_is_named(tmp_path, paths, folder):
    with pytest.raises(UserError, match=re.escape(f"{tmp_path / folder} ")):
        listing(tmp_path, *paths)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["f10.png", "f9.png", "f100.png", "notes.txt", ".f1.png"], ["f9.png", "f10.png", "f100.png"]),
        (["img_2.jpg", "flow_x_1.jpg", "flow_x_2.jpg", "img_1.jpg", "y_1.jpg", "y_2.jpg"], ["img_1.jpg", "img_2.jpg"]),
        (["v3_02_rgb.JPG", "v3_01_rgb.JPG", "v3_01_depth.png", "cover1.jpg"], ["v3_01_rgb.JPG", "v3_02_rgb.JPG"]),
        (["1.png", "1.jpg", "2.png", "2.jpg"], ["1.jpg", "2.jpg"]),
        (["left_1.jpg", "left_2.jpg", "right_1.jpg", "right_2.jpg"], []),
    ],
)
def test_frames_are_one_series_in_the_order_of_its_numbers(names, expected):
    assert numbered_frames(names) == expected


def test_folders_of_frames_are_clips_and_thumbnails_are_not(tmp_path):
    clips = ["a/burst", "a/one", "a/rgb/images", "a/single", "b/1.mp4", "b/2.mp4", "b/own", "b/sub/3.mp4"]
    found = listing(
        tmp_path,
        *frames("a/burst", "IMG_{}.JPG", range(2041, 2050)),
        *frames("a/one"),
        *frames("a/one", "flow_x_{:05d}.jpg"),
        *frames("a/rgb/images"),
        *frames("a/rgb/flow"),
        "a/single/00001.png",
        *(path for path in clips if path.endswith(".mp4")),
        *frames("b/own"),
        *(path for name in ("1", "3_frames", "thumbs", "pictures") for path in frames(f"b/{name}")),
        *frames("b/small", "{}.jpg", [1, 2]),
    )
    assert [clip[:2] for clip in found.clips] == [(path, path[0]) for path in clips]
    assert list(found.passed_over) == ["a/rgb/flow/", "b/1", "b/3_frames", "b/pictures/", "b/small/", "b/thumbs/"]
    assert "5 of the 8 clips" in found.notes[0]


def test_a_folder_of_frames_is_known_by_its_frames_alone(tmp_path):
    root = tree(tmp_path / "v", *frames("a/one"), *frames("a/two"), "b/1.mp4", "b/2.mp4")

    def content(path):
        clips = build_index(DatasetFiles(root=str(root)), tmp_path / "cache/hashes.json").clips
        return next(clip.content for clip in clips if clip.path == path)

    first = content("a/one")
    assert first != content("a/two")
    folder = shutil.move(root / "a/one", root / "a/moved")
    for number, frame in enumerate(sorted(folder.iterdir()), 9):
        frame.rename(folder / f"{number}.jpg")
    assert content("a/moved") == first
    before, times = stamp(folder), folder.stat()
    assert before[0] == sum(frame.stat().st_size for frame in folder.iterdir())
    (folder / "10.jpg").write_text((folder / "10.jpg").read_text().upper())
    os.utime(folder / "10.jpg", (1, 1))
    os.utime(folder, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert stamp(folder) != before
    rewritten = content("a/moved")
    (folder / "9.jpg").rename(folder / "12.jpg")
    assert len({first, rewritten, content("a/moved")}) == 3


def test_tables_and_official_lists_name_folders_of_frames(tmp_path):
    tree(tmp_path, *frames("raw/Run/v_Run_g01_c01"), *frames("raw/Run/v_Run_g02_c01"), "Run/v_Run_g02_c01.avi")
    tree(tmp_path, "Run/v_Run_g02_c01.gif", *frames("Run"))
    (tmp_path / "trainlist01.txt").write_text("Run/v_Run_g01_c01.avi 1")
    (tmp_path / "testlist01.txt").write_text("Run/v_Run_g02_c01.avi")
    assert [clip[0] for clip in listed(tmp_path, layout="ucf101")] == ["raw/Run/v_Run_g01_c01", "Run/v_Run_g02_c01.avi"]
    (tmp_path / "clips.csv").write_text("path,label\nraw\\run\\v_Run_g01_c01\\,x\nRun,y")
    found = listing(tmp_path, layout="table")
    assert [clip.path for clip in found.clips + found.missing] == ["raw/Run/v_Run_g01_c01", "Run"]
    assert len(found.missing) == 1


@pytest.mark.parametrize(
    "splits",
    [
        {"train": "train", "eval": "test"},
        {"Training": "train", "Validation": "test"},
        {"train_set": "train", "dev": "val", "hold-out": "test"},
        {"TrainData": "train", "eval": "val", "test_public": "test"},
        {"train": "train", "dev": "val", "evaluation": "test"},
        {"devset": "train", "testset": "test"},
        {"k400_train": "train", "k400_val": "test"},
        {"trn": "train", "tst": "test"},
        {"train": ""},
    ],
)
def test_split_folders_go_by_their_usual_names(tmp_path, splits):
    found = {(clip.path.split("/")[0], clip.split, clip.label) for clip in listing(tmp_path, *classes(*splits)).clips}
    assert found == {(folder, split, label) for folder, split in splits.items() for label in "ab"}


def test_splits_may_lie_within_the_classes(tmp_path):
    found = listing(tmp_path, "a/train/1.mp4", "a/test/2.mp4", "b/Training/3.mp4").clips
    assert [clip[1:3] for clip in found] == [("a", "test"), ("a", "train"), ("b", "train")]


@pytest.mark.parametrize("unlabelled", ["test/1.mp4", "Testing/unknown/1.mp4", "test/test/1.mp4", "unlabeled/1.mp4"])
def test_the_workflow_splits_the_training_clips_if_the_test_clips_have_no_labels(tmp_path, unlabelled):
    paths = [f"train/{label}/{number}.mp4" for label in "ab" for number in range(4)]
    assert list(listing(tmp_path, *paths, unlabelled).passed_over) == [unlabelled]
    clips = build_index(DatasetFiles(root=str(tmp_path)), None).clips
    assert [clip[1:3] for clip in clips] == [*[("a", "train")] * 3, *[("b", "train")] * 3, ("a", "test"), ("b", "test")]


@pytest.mark.parametrize(
    ("paths", "known", "meant"),
    [
        (classes("videos"), [], "videos"),
        (["videos/a/1.mp4"], ["x"], "videos"),
        ([*classes("My Project"), "labels/all.csv", "intro.mp4"], ["x"], "My Project"),
        ([*classes("more"), "more/stray.mp4"], ["a", "b"], "more"),
        (classes("ucf/train", "ucf/test"), [], "ucf"),
        ([*classes("data"), "samples/1.mp4"], [], "data"),
        (classes("part1", "part2"), [], "part1"),
        (classes("ann", "bo"), ["a", "b"], "ann"),
        (classes("train/videos", "test/videos"), [], "train/videos"),
        (classes("train", "query"), [], "query"),
        ([*classes("train"), "to do/1.mp4"], [], "to do"),
        (["train/day/1.mp4", "test/day/2.mp4", "extra/3.mp4"], [], "extra"),
        (["train/1.mp4", "test/2.mp4"], [], ""),
    ],
)
def test_a_root_that_would_give_wrong_classes_names_the_folder_at_fault(tmp_path, paths, known, meant):
    with pytest.raises(UserError, match=re.escape(f"{tmp_path / meant} ")):
        listing(tmp_path, *paths, known=known)


@pytest.mark.parametrize(
    "paths",
    [
        ["cats/day1/1.mp4", "cats/2024-05-01/1.mp4"],
        ["known/indoors/1.mp4", "known/outdoors/1.mp4"],
        ["cats/1.mp4", "cats/indoors/1.mp4"],
        ["train/1.mp4"],
        ["train/1.mp4", "test/1.mp4", "bus/1.mp4"],
        classes("bus", "car", "ship", "train"),
        classes("weight_training", "crash_test"),
    ],
)
def test_classes_that_look_like_something_else_stay_classes(tmp_path, paths):
    found = listing(tmp_path, *paths, known=["known"]).clips
    assert [clip[:3] for clip in found] == [(path, path.split("/")[0], "") for path in sorted(paths)]


def test_init_says_what_it_passed_over_and_how_it_will_split(tmp_path, capsys):
    videos = tree(tmp_path / "v", *classes("train", "val"), "test/1.mp4")
    assert cli.main(["init", str(tmp_path / "work"), "--videos", str(videos)]) == 0
    said = capsys.readouterr().out
    assert "tests on the validation clips" in said
    assert "Passed over 1 file, 'test/1.mp4': it has no label" in said
    assert "4 clips in 2 classes" in said
