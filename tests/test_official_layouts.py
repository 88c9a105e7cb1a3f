"""Published datasets' layouts, on small lists in their formats."""

from collections import Counter

import pytest
from helpers import listed, tree

from avlearn.config.schema import Config, DatasetFiles
from avlearn.datasets.indexing import build_index
from avlearn.datasets.listing import list_dataset
from avlearn.datasets.splits import with_validation
from avlearn.errors import UserError


def test_ave_with_its_lists_elsewhere_and_its_leaks_removed(tmp_path):
    videos = tree(tmp_path / "videos", "AVE/-a.mp4", "AVE/b.mkv", "AVE/B.mp4", "c.mp4", "AVE/d.mp4")
    lists = {
        "train": "Category&VideoID&Quality&StartTime&EndTime\r\nDog, barking&-a&good&0&10\r\nR&B&b&good&2&4\r\n"
        "R&B&-a&good&0&3\r\nR&B&c&good&0&10\r\nR&B&gone&good&0&10\r\n\r\n",
        "val": "R&B&B&good&0&10",
        "test": "R&B&c&good&0&10\nDog, barking&d&good&0&10\n",
    }
    for split, text in lists.items():
        (tmp_path / f"{split}Set.txt").write_text(text)
    index = build_index(DatasetFiles(root=str(videos), layout="ave", annotations=str(tmp_path)), None)
    assert sorted(clip[:3] for clip in index.clips) == [
        ("AVE/-a.mp4", "Dog, barking", "train"),
        ("AVE/-a.mp4", "R&B", "train"),
        ("AVE/B.mp4", "R&B", "val"),
        ("AVE/b.mkv", "R&B", "train"),
        ("AVE/d.mp4", "Dog, barking", "test"),
        ("c.mp4", "R&B", "test"),
    ]
    assert [(entry.name, entry.cause) for entry in index.left_out] == [("AVE/gone.mp4", "missing"), ("c.mp4", "leak")]
    (tmp_path / "valSet.txt").write_text("\nDog;x;good;0;10")
    with pytest.raises(UserError, match=r"valSet\.txt, line 2 should be label&id"):
        listed(videos, layout="ave", annotations=str(tmp_path))


def test_vggsound_in_both_of_its_forms(tmp_path):
    tree(tmp_path, "video/-a_b_000030.mp4", "video/c_000001.webm")
    (tmp_path / "test.csv").write_text('c_000001.mp4,"male speech, man speaking"\r\n')
    assert [clip[:3] for clip in listed(tmp_path, layout="vggsound")] == [
        ("video/c_000001.webm", "male speech, man speaking", "")
    ]
    (tmp_path / "train.csv").write_text("-a_b_000030.mp4,owl\r\n")
    by_split = listed(tmp_path, layout="vggsound")
    (tmp_path / "vggsound.csv").write_text('-a_b,30,owl,train\nc,1,"male speech, man speaking",test\n')
    assert listed(tmp_path, layout="vggsound") == by_split
    assert by_split[0][:4] == ("video/-a_b_000030.mp4", "owl", "train", "-a_b")


@pytest.mark.parametrize(
    ("train", "val"),
    [("train/", "val/"), ("compress/train_256/", "compress/val_256/"), ("videos_train/", "Validation/")],
)
def test_kinetics_in_class_folders(tmp_path, train, val):
    tree(
        tmp_path, f"{train}training dog/a_b_000001_000011.mp4", f"{val}training dog/c.mkv", "test/d.mp4", "test/x/e.mp4"
    )
    expected = {("training dog", "train", "a_b"), ("training dog", "test", "c")}
    assert {clip[1:4] for clip in listed(tmp_path, layout="kinetics")} == expected
    (tmp_path / "annotations").mkdir()
    for name, video in (("train", "a_b"), ("val", "c")):
        (tmp_path / f"annotations/{name}.txt").write_text(
            f"label,youtube_id,time_start,time_end\ntraining dog,{video},1,11"
        )
    assert {clip[1:4] for clip in listed(tmp_path, layout="kinetics")} == expected


def test_kinetics_600_is_read_from_its_complete_lists_and_never_from_half(tmp_path):
    clips = {"luge": ["-a_b", "c"], "curling (sport)": ["d", "e"], "massaging person's head": ["f", "g"]}
    expected, listings = set(), {}
    for folder, split in (("train", "train"), ("val", "test")):
        table, listings[folder] = ["label,youtube_id,time_start,time_end,split"], [f"{folder}:", *clips]
        for label, videos in clips.items():
            names = [f"{video}{folder}_000003_000013.mp4" for video in videos]
            tree(tmp_path / folder, *names)
            listings[folder] += ["", f"{folder}/{label}:", *names]
            table += [f"{label},{video}{folder},3,13,{folder}" for video in (videos[0], "elsewhere")]
            expected |= {(f"{folder}/{name}", label, split, name[:-18]) for name in names}
        tree(tmp_path, f"annotations/{folder}.csv").joinpath(f"annotations/{folder}.csv").write_text("\n".join(table))
    for folder, lines in listings.items():
        with pytest.raises(UserError, match=rf"(?s){folder}\.csv does not name 3 of the 6 .*annotations/{folder}\.txt"):
            listed(tmp_path, layout="kinetics")
        (tmp_path / f"annotations/{folder}.txt").write_text("\r\n".join([*lines, " "]))
    listing = list_dataset(DatasetFiles(root=str(tmp_path), layout="kinetics"))
    assert ({clip[:4] for clip in listing.clips}, listing.missing) == (expected, [])


@pytest.mark.parametrize(("label", "unlisted"), [("abseiling", ["train/other.mp4"]), ("luge", ["test/other.mp4"])])
def test_csv_lists_serve_a_subset_of_kinetics_400_and_a_copy_of_600_that_they_cover(tmp_path, label, unlisted):
    tree(tmp_path, "train/a.mp4", "val/b.mp4", *unlisted)
    (tmp_path / "train.txt").write_text("train/a.mp4 0\n")  # another toolkit's list
    for name, video in (("train", "a"), ("validate", "b")):
        (tmp_path / f"{name}.csv").write_text(f"label,youtube_id,time_start,time_end\n{label},{video},1,11")
    found = [clip[:3] for clip in listed(tmp_path, layout="kinetics", annotations=".")]
    assert found == [("train/a.mp4", label, "train"), ("val/b.mp4", label, "test")]


def test_extra_avk_takes_only_new_classes_and_a_seeded_number_of_clips(tmp_path):
    classes = ["abseiling", "dyeing hair", "acting_in_play", "Yarn spinning", "curling (sport)"]
    tree(tmp_path, *(f"{label}/{number}.mp4" for label in classes for number in range(5)))
    entry = {"root": str(tmp_path), "classes": 3, "clips_per_class": 2}
    listing = list_dataset(Config.parse({"datasets": {"extra_avk": entry}}).dataset("extra_avk").files())
    assert sorted(clip.label for clip in listing.clips) == sorted(classes[2:] * 2)


def test_ucf101_without_class_folders(tmp_path):
    tree(tmp_path, "UCF101/v_HandStandPushups_g08_c01.avi", "UCF101/v_Rowing_g01_c01.mp4")
    (tmp_path / "trainlist01.txt").write_text("HandstandPushups/v_HandstandPushups_g08_c01.avi 1\r\n")
    (tmp_path / "testlist01.txt").write_text("Rowing/v_Rowing_g01_c01.avi\r\n")
    assert [clip[1:3] for clip in listed(tmp_path, layout="ucf101")] == [
        ("HandstandPushups", "train"),
        ("Rowing", "test"),
    ]


def test_liris_splits_the_development_shots_as_the_paper_does(tmp_path):
    names = [f"ACCEDE{n:05d}" for n in range(6144)] + [f"MEDIAEVAL{n:05d}" for n in range(10)]
    for prefix, own in (("ACCEDE", names[:6144]), ("MEDIAEVAL", names[6144:])):
        rows = "".join(f"{n}\t{name}.mp4\t{int(n < 272)}\r\n" for n, name in enumerate(own))
        (tmp_path / f"{prefix}violence.txt").write_text("id\tname\tviolence\r\n" + rows)
    (tmp_path / "shots-devset-nl.txt").write_text("\n".join(names[:6144]))
    (tmp_path / "shots-testset-nl.txt").write_text("".join(f"{name}.mp4\n" for name in names[6144:]))
    (tmp_path / "data").mkdir()
    (tmp_path / "data/MEDIAEVAL00003.mkv").touch()
    files = Config.parse({"datasets": {"mediaeval2015": {"root": str(tmp_path)}}}).dataset("mediaeval2015").files()
    listing = list_dataset(files)
    assert [clip.path for clip in listing.clips] == ["data/MEDIAEVAL00003.mkv"]
    shots = with_validation([clip._replace(content=clip.path) for clip in listing.missing], files.split)
    assert Counter((clip.split, clip.label) for clip in shots if clip.split != "test") == {
        ("train", "violence"): 190,
        ("train", "other"): 4110,
        ("val", "violence"): 82,
        ("val", "other"): 1762,
    }
