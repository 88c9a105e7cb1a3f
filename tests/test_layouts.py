import csv
import os
import random
import re

import pytest
from helpers import listed, tree

from avlearn.config.schema import Config, DatasetFiles
from avlearn.datasets import contents
from avlearn.datasets.clip import SPLITS, Clip
from avlearn.datasets.indexing import build_index
from avlearn.datasets.listing import list_dataset
from avlearn.datasets.splits import find_leaks
from avlearn.errors import UserError
from avlearn.hashing import file_sha256


def table(root, text):
    tree(root, "a/1.mp4", "a/2.mp4", "b/1.mp4")
    (root / "clips.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return listed(root, layout="table")


def test_folders_ignore_litter_and_keep_odd_names(tmp_path):
    tree(tmp_path, "a/1.MP4", "a/._1.mp4", "a/Thumbs.db", "a/deep/1.mp4", ".trash/x.mp4", "$b {c}/-1 é.mkv")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert [clip[:2] for clip in listed(tmp_path)] == [
        ("$b {c}/-1 é.mkv", "$b {c}"),
        ("a/1.MP4", "a"),
        ("a/deep/1.mp4", "a"),
    ]


def test_split_folders_are_told_from_a_class_called_train(tmp_path):
    tree(tmp_path / "split", "Train/a/1.mp4", "test/a/2.mp4")
    tree(tmp_path / "vehicles", "train/day/1.mp4", "bus/2.mp4")
    assert [clip[1:3] for clip in listed(tmp_path / "split")] == [("a", "train"), ("a", "test")]
    assert [clip[1:3] for clip in listed(tmp_path / "vehicles")] == [("bus", ""), ("train", "")]


def test_a_video_outside_any_class_is_an_error(tmp_path):
    with pytest.raises(UserError, match=r"stray\.mp4 has no label"):
        listed(tree(tmp_path, "a/1.mp4", "stray.mp4"))


@pytest.mark.parametrize(
    "text",
    [
        "path,label,split,start\na/1.mp4,NA,train,\nb/1.mp4,007,test,1.5\n",
        "\ufeffPath ; LABEL;Split;start\r\n\r\nA\\1.MP4;NA;Train;\r\n;;;\r\n./b/1.mp4; 007 ;TEST;1,5\r\n",
        "My clips, 2026\n\nsplit\tlabel\tpath\tstart\tremark\ntraining\tNA\ta/1.mp4\ntest\t007\tb/1.mp4\t0:01.5\tok\n",
        'sep=,\n"path", "label",split,start,,\n"a/1.mp4", "NA",train,0,,\nb/1.mp4,007,test,"1,5",,',
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text):
    assert table(tmp_path, text) == [("a/1.mp4", "NA", "train", "", 0, None), ("b/1.mp4", "007", "test", "", 1.5, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\na/1.mp4,x", "needs a header row with the columns path, label"),
        ("path,label\na/1.mp4,x\na/2.mp4,", "line 3: the label is empty"),
        ("path,label\na/1.mp4,x,y", "line 2 has more cells than the header"),
        ('path,label\na/1.mp4,"x\na/2.mp4,y', "quote left open"),
        ("path,label\na/1.mp4,x\na/1.mp4,y", "line 3: a/1.mp4 is listed again"),
        ("path,label\na/1.mp4,Run\na/2.mp4,run", "differ only in letter case"),
        ("path,label\na/1.mp4,run.\na/2.mp4,\uff52un", "differ only in letter case"),
        ("path,label,split\na/1.mp4,x,tst", "unknown split 'tst'; did you mean 'test'"),
        ("path,label,split\na/1.mp4,x,test\na/2.mp4,x,", "line 3: give a split on every row"),
        ("path,label,start,end\na/1.mp4,x,5,2", "the end (2) is not after the start (5)"),
        ("path;label;start\na/1.mp4;x;1,234", "decimal or a thousands comma"),
        ("path;label;start;end\na/1.mp4;x;1,1;1.200", "both points and commas"),
        ("path,label\nnone.mp4,x", "No videos were found"),
        ("path,label\na/1.mp4,é".encode("cp1252"), "is not UTF-8"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        table(tmp_path, text)


def kinetics(root, classes, splits=("train", "val")):
    (root / "annotations").mkdir(parents=True)
    for split in splits:
        rows = [(f"class {c}", f"-a_{split}{c}x{n}") for c in range(classes) for n in range(5)]
        lines = [f"{label},{video},3,13,{split},0" for label, video in rows]
        (root / f"annotations/{split}.csv").write_text(
            "\n".join(["label,youtube_id,time_start,time_end,split,is_cc", *lines])
        )
        tree(root, *(f"{split}/{video}_000003_000013.mp4" for _, video in rows))
    return root


def test_kinetics_tests_on_the_validation_list_and_counts_what_is_missing(tmp_path):
    root = tree(kinetics(tmp_path / "k", 2), "replacement/x/-a_train0x0_000003_000013.mp4")
    (root / "val/-a_val1x4_000003_000013.mp4").unlink()
    index = build_index(DatasetFiles(root=str(root), layout="kinetics"), tmp_path / "hashes.json")
    assert [clip.split for clip in index.clips] == ["train"] * 10 + ["test"] * 9
    assert sum(clip.path.startswith("replacement/") for clip in index.clips) == 1
    assert index.skipped == {"val/-a_val1x4_000003_000013.mp4": "the file is missing"}


def test_avk_classes_are_nested_and_split_6_2_2(tmp_path):
    root = str(kinetics(tmp_path / "k", 210, ["train"]))
    config = Config.parse({"datasets": {"avk100": {"root": root}, "avk200": {"root": root}}})
    small, large = (
        build_index(config.dataset(name).files(), tmp_path / "h.json").clips for name in ("avk100", "avk200")
    )
    assert [sum(clip.split == split for clip in small) for split in ("train", "val", "test")] == [300, 100, 100]
    assert len(large) == 1000
    assert set(small) < set(large)


def test_a_training_copy_of_a_test_clip_is_left_out(tmp_path):
    root = tree(tmp_path / "v", "train/a/1.mp4", "train/a/2.mp4", "test/a/3.mp4")
    (root / "train/a/2.mp4").write_text("test/a/3.mp4")
    index = build_index(DatasetFiles(root=str(root)), tmp_path / "hashes.json")
    assert index.skipped == {"train/a/2.mp4": "a copy of the test clip test/a/3.mp4"}


def test_only_changed_files_are_hashed_again_even_if_dated_earlier(tmp_path, monkeypatch):
    files = DatasetFiles(root=str(tree(tmp_path / "v", "a/1.mp4", "a/2.mp4")))
    before, fingerprint = build_index(files, tmp_path / "h.json"), list_dataset(files).fingerprint
    (tmp_path / "v/a/2.mp4").write_text("a/9.mp4")
    os.utime(tmp_path / "v/a/2.mp4", (1, 1))
    hashed, sha256 = [], contents.file_sha256
    monkeypatch.setattr(contents, "file_sha256", lambda path: hashed.append(path.name) or sha256(path))
    after = build_index(files, tmp_path / "h.json")
    assert hashed == ["2.mp4"]
    assert list_dataset(files).fingerprint != fingerprint
    assert len({clip.id for clip in before.clips} & {clip.id for clip in after.clips}) == 1


def test_ucf101_follows_the_chosen_official_split_in_a_reencoded_copy(tmp_path):
    root = tree(
        tmp_path / "v",
        "UCF-101/Run/v_Run_g01_c01.mp4",
        "UCF-101/Run/v_Run_g02_c01.avi",
        "UCF-101/Run/v_Run_g02_c02.avi",
    )
    (tmp_path / "trainlist02.txt").write_bytes(b"Run/v_Run_g02_c01.avi 1\r\nRun/v_Run_g02_c02.avi 1\r\n\r\n")
    (tmp_path / "testlist02.txt").write_bytes(b"Run/v_Run_g01_c01.avi\r\n")
    clips = listed(root, layout="ucf101", annotations=str(tmp_path), fold=2)
    assert [clip[1:4] for clip in clips] == [("Run", "train", "Run/v_Run_g02")] * 2 + [("Run", "test", "Run/v_Run_g01")]
    assert clips[2][0] == "UCF-101/Run/v_Run_g01_c01.mp4"
    with pytest.raises(UserError, match=r"official lists \(trainlist01.txt\)"):
        listed(root, layout="ucf101")


def test_hmdb51_leaves_out_the_unused_clips(tmp_path):
    tree(tmp_path, "ride_bike/a_(1)&#;.avi", "ride_bike/b c.avi", "ride_bike/unused.avi", "splits/.keep")
    (tmp_path / "splits/ride_bike_test_split1.txt").write_text("a_(1)&#;.avi 1 \nb c.avi 2 \nunused.avi 0 \n")
    assert [clip[:3] for clip in listed(tmp_path, layout="hmdb51")] == [
        ("ride_bike/a_(1)&#;.avi", "ride_bike", "train"),
        ("ride_bike/b c.avi", "ride_bike", "test"),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_any_way_of_saving_a_table_gives_its_rows(tmp_path, seed):
    pick = random.Random(seed)
    labels = ["NA", "007", "1", "1.0", "null", 'say "hi"', "a,b;c|d", "é 猫", "=1+1", "#x", "Label"]
    clips = [
        (
            f"{pick.choice(['a', 'b c', '-é'])}/{n}.mp4",
            pick.choice(labels),
            "",
            f"g{pick.randrange(3)}",
            n / 4,
            n / 4 + 1.5,
        )
        for n in range(pick.randint(1, 12))
    ]
    tree(tmp_path, *(clip[0] for clip in clips))
    delimiter, slash = pick.choice(",;\t|"), pick.choice("/\\")
    mark, columns = pick.choice(".,"), pick.sample(["path", "label", "group", "start", "end", "notes", ""], 7)
    rows = [[pick.choice([str.upper, str.title, " {} ".format])(column) for column in columns]]
    for path, label, _, group, *times in clips:
        start, end = (str(time).replace(".", mark) for time in times)
        cells = {"path": path.replace("/", slash), "label": label, "group": group, "start": start, "end": end}
        rows += [
            [cells.get(column, "two\nlines" * bool(column)) for column in columns],
            *pick.choice([[], [[]], [[""] * 7]]),
        ]
    with (tmp_path / "clips.csv").open("w", encoding=pick.choice(["utf-8", "utf-8-sig"]), newline="") as file:
        style = {
            "lineterminator": pick.choice(["\n", "\r\n"]),
            "quoting": pick.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
        }
        csv.writer(file, delimiter=delimiter, **style).writerows(pick.choice([[], [["Clips, by path"], []]]) + rows)
    assert listed(tmp_path, layout="table") == clips


@pytest.mark.parametrize("seed", range(20))
def test_exactly_the_spans_that_overlap_a_later_split_are_leaks(seed):
    pick, clips = random.Random(seed), [Clip("z", "x", "test", content="z")]
    for start in (pick.randrange(40) for _ in range(14)):
        end = pick.choice([start + 1, start + 3, None if start > 35 else start + 2])
        clips.append(Clip("a", "x", pick.choice(SPLITS), "", start, end, pick.choice("ab")))

    def leaks_into(clip, other):
        overlap = min(clip.end or 99, other.end or 99) - max(clip.start, other.start)
        return clip.content == other.content and SPLITS.index(clip.split) < SPLITS.index(other.split) and overlap > 0

    assert set(find_leaks(clips)) == {
        k for k, clip in enumerate(clips) if any(leaks_into(clip, other) for other in clips)
    }


def test_what_is_no_readable_file_is_left_out_with_its_reason(tmp_path, monkeypatch):
    tree(tmp_path, "a/1.mp4", "a/2.mp4", "a/locked.mp4")
    (tmp_path / "a/copy.mp4").write_text("a/2.mp4")
    (tmp_path / "a/loop.mp4").symlink_to("loop.mp4")
    os.mkfifo(tmp_path / "a/pipe.mp4")

    def forbidding(path):
        if path.name == "locked.mp4":
            raise PermissionError
        return file_sha256(path)

    monkeypatch.setattr(contents, "file_sha256", forbidding)
    files = DatasetFiles(root=str(tmp_path))
    causes = {entry.name: entry.cause for entry in build_index(files, None).left_out}
    assert causes == {
        "a/loop.mp4": "missing",
        "a/pipe.mp4": "missing",
        "a/locked.mp4": "unreadable",
        "a/copy.mp4": "duplicate",
    }
    before = list_dataset(files).fingerprint
    (tmp_path / "a/locked.mp4").chmod(0o604)
    assert list_dataset(files).fingerprint != before
