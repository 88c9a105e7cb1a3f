"""Clips that share footage stay on one side of a split, and other events before one camera do not."""

import shutil
from collections import defaultdict

import numpy as np
import pytest
import xarray
from helpers import Workdir, ffmpeg, listed, tiny_backbone
from recordings import recording, write_cut
from sklearn.metrics.pairwise import cosine_similarity

import avlearn
from avlearn.config.schema import DatasetFiles, Split
from avlearn.datasets import kinship
from avlearn.datasets.clip import Clip
from avlearn.datasets.indexing import build_index
from avlearn.datasets.splits import with_validation
from avlearn.footage import neighbours
from avlearn.footage.comparison import Likeness, footage_likeness
from avlearn.footage.fingerprint import Fingerprint
from avlearn.footage.grouping import kept_links
from avlearn.footage.probe import Probe, Probes, probe
from avlearn.media.grid import Source
from avlearn.methods.calibration import Calibration
from avlearn.store.view import FeatureView

FORMS = [{}, {"size": (96, 54), "every": 2}, {"size": (160, 120), "bars": 20}]


def sets_of(index):
    found = defaultdict(set)
    for clip in index.clips:
        found[clip.footage or clip.name].add(clip.name)
    return {frozenset(names) for names in found.values()}


@pytest.fixture(scope="module")
def cuts(tmp_path_factory):
    """Three overlapping cuts of each of 12 recordings, whose labels mean nothing."""
    root = tmp_path_factory.mktemp("cuts")
    for place in range(12):
        frames = recording(place, 0, 3, pans=place % 2)
        for cut, form in enumerate(FORMS):
            write_cut(root / f"class{place % 4}/{place}_{cut}.mp4", frames, 0.45 * cut, 0.45 * cut + 1.5, **form)
    return root


def test_a_made_split_keeps_each_recordings_cuts_together(cuts, tmp_path):
    expected = {frozenset(f"class{place % 4}/{place}_{cut}.mp4" for cut in range(3)) for place in range(12)}
    for seed in range(5):
        index = build_index(DatasetFiles(root=str(cuts), split={"val": 0.3, "seed": seed}), None, 2, tmp_path)
        assert sets_of(index) == expected
        assert len({(clip.footage, clip.split) for clip in index.clips}) == 12
        assert [sum(clip.split == split for clip in index.clips) for split in ("train", "val", "test")] == [12] * 3


def test_a_clip_is_looked_at_once_whatever_its_name_unless_its_record_is_damaged(cuts, tmp_path, monkeypatch):
    first = build_index(DatasetFiles(root=str(cuts)), None, 2, tmp_path / "probes")
    moved = shutil.copytree(cuts, tmp_path / "moved")
    (moved / "class0/0_0.mp4").rename(moved / "class0/z.mp4")
    with monkeypatch.context() as patched:
        patched.setattr(kinship, "Decoder", None)
        again = build_index(DatasetFiles(root=str(moved)), None, 2, tmp_path / "probes")
    assert [clip[1:] for clip in again.clips] == [clip[1:] for clip in first.clips]
    (saved,) = tmp_path.glob("probes/*/*.safetensors")
    saved.write_bytes(saved.read_bytes()[:-100])
    assert build_index(DatasetFiles(root=str(cuts)), None, 2, tmp_path / "probes").clips == first.clips


@pytest.mark.parametrize("places", [(7, 7), (7, 8)], ids=["one camera", "a camera a class"])
def test_events_before_a_fixed_camera_are_split_and_copies_among_them_are_found(tmp_path, places):
    for event in range(24):
        write_cut(tmp_path / f"{event % 2}/{event}.mp4", recording(places[event % 2], event, 2))
    write_cut(tmp_path / "0/export.mp4", recording(places[0], 4, 2), 0.3, **FORMS[1])
    index = build_index(DatasetFiles(root=str(tmp_path)), None, 2)
    assert {names for names in sets_of(index) if len(names) > 1} == {frozenset(["0/4.mp4", "0/export.mp4"])}
    assert {clip.label for clip in index.clips if clip.split == "test"} == {"0", "1"}


def test_separate_moments_of_one_recording_stay_together_among_other_recordings(tmp_path):
    for place in range(4):
        for event in range(2):
            write_cut(tmp_path / f"a/{place}_{event}.mp4", recording(place, event, 1))
    index = build_index(DatasetFiles(root=str(tmp_path)), None, 2)
    assert sets_of(index) == {frozenset([f"a/{place}_0.mp4", f"a/{place}_1.mp4"]) for place in range(4)}


def test_one_still_picture_with_many_sounds_is_no_copy(tmp_path):
    for number in range(8):
        still = np.repeat(recording(1, 0, 1)[:1] * (number < 4), 12 + number, axis=0)
        write_cut(tmp_path / f"{number // 4}/{number}.mp4", still)
    assert len(sets_of(build_index(DatasetFiles(root=str(tmp_path)), None, 2))) == 8


@pytest.fixture(scope="module")
def long_one(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.mp4"
    write_cut(path, recording(3, 0, 100, pans=True), every=2)
    ffmpeg("-i", path, "-g", 40, "-preset", "veryfast", path := path.with_name("keyed.mp4"))
    return path


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("short_from_the_start.mkv", ["-ss", 11.03, "-t", 2, "-vf", "scale=64:48"]),
        ("long_from_the_middle.mp4", ["-ss", 52.3, "-vf", "scale=200:100", "-preset", "ultrafast"]),
        ("grey.avi", ["-t", 5, "-vf", "format=gray", "-c:v", "mpeg4", "-q:v", 5]),
        ("raw.h264", ["-t", 5, "-r", 25]),
        ("frames/%d.jpg", ["-ss", 3, "-t", 2, "-r", 30]),
        ("brighter.ts", ["-t", 5, "-vf", "eq=brightness=0.04:contrast=1.1", "-r", 25]),
    ],
)
def test_an_export_shows_the_same_footage_and_another_stretch_does_not(long_one, tmp_path, name, arguments):
    (tmp_path / "frames").mkdir()
    ffmpeg("-i", long_one, "-an", *arguments, tmp_path / name)
    export = probe(Source(str(tmp_path / name.partition("/")[0]))).fingerprint
    assert footage_likeness(export, probe(Source(str(long_one))).fingerprint) == Likeness.SAME_FOOTAGE
    assert footage_likeness(export, probe(Source(str(long_one), 20, 45)).fingerprint) == Likeness.NONE


def given_split(cuts, root, official=False):
    """Recording 0 has a cut on each side, recording 1 all in train, and recording 2 all in test."""
    rows = {"0_0": "train", "0_1": "test", "1_0": "train", "1_1": "train", "2_0": "test", "2_1": "test"}
    (root / "a").mkdir(parents=True)
    for name in rows:
        shutil.copy(next(cuts.glob(f"*/{name}.mp4")), root / "a")
    if official:
        for split in ("train", "test"):
            (root / f"{split}list01.txt").write_text("\n".join(f"a/{n}.mp4" for n in rows if rows[n] == split))
    else:
        (root / "clips.csv").write_text("path,label,split\n" + "\n".join(f"a/{n}.mp4,a,{s}" for n, s in rows.items()))
    return {"root": str(root), "layout": "ucf101" if official else "table"}


def test_a_users_own_split_loses_its_leak_and_a_published_one_lists_it(cuts, tmp_path):
    datasets = {name: given_split(cuts, tmp_path / name, name == "published") for name in ("own", "published")}
    work = Workdir(tmp_path, features={"image": tiny_backbone(tmp_path)}, datasets=datasets)
    work.run("results/own_data.json", "results/published_data.json", "npy/own")
    own, published = (work.read(f"results/{name}_data.json") for name in datasets)
    assert [(entry["name"], entry["cause"]) for entry in own["left_out"]] == [("a/0_0.mp4", "leak")]
    assert [each["clips"] for each in own["grouped"]] == [[f"a/{n}_0.mp4", f"a/{n}_1.mp4"] for n in (1, 2)]
    assert (own["suspects"], published["left_out"], published["clips"]["train"]) == ([], [], 3)
    assert [list(each.values()) for each in published["suspects"]] == [
        ["a/0_0.mp4", "train", "a/0_1.mp4", "test", "the same footage"]
    ]
    assert "a/2_0.mp4; a/2_1.mp4" in (tmp_path / "results/own_data.md").read_text().replace("\\", "")

    view = FeatureView(tmp_path / "features/own.zarr")
    assert len({*zip(view.units, (name[2] for name in view.column("clip")), strict=True)}) == len(set(view.units)) == 3
    assert len(set(xarray.open_zarr(tmp_path / "features/own.zarr").footage.values.tolist())) == 3
    exported = listed(tmp_path / "npy/own", layout="table", npy={"image": "tiny"})
    assert len({group for _, _, _, group, *_ in exported}) == 3


def test_learn_holds_out_a_recordings_cuts_together(cuts, tmp_path, monkeypatch):
    taught, teach = [], Calibration.teach
    monkeypatch.setattr(Calibration, "teach", lambda *arguments: taught.append(arguments[2]) or teach(*arguments))
    avlearn.learn(cuts, features={"image": tiny_backbone(tmp_path)}, weights_dir=tmp_path / "weights")
    assert taught[0].groups.unique(return_counts=True)[1].tolist() == [3] * 12


def test_saved_fingerprints_read_back_whatever_their_order_in_memory(cuts, tmp_path):
    found = probe(Source(str(cuts / "class0/0_0.mp4"))).fingerprint
    made = {
        "turned": Probe(1, Fingerprint(*map(np.asfortranarray, found))),
        "unreadable": Probe(0, Fingerprint.empty()),
    }
    for key, each in made.items():
        (probes := Probes(tmp_path)).add(key, each)
        probes.save()
    np.testing.assert_equal(dict(Probes(tmp_path)), made)


@pytest.mark.parametrize("seed", range(3))
def test_training_clips_that_share_footage_become_validation_clips_together(seed):
    clips = [Clip(str(n), "a", "train", content=str(n), footage=footage) for n, footage in enumerate("xxxyyy")]
    held = [clip.footage for clip in with_validation(clips, Split(val=0.3, seed=seed)) if clip.split == "val"]
    assert held in (["x"] * 3, ["y"] * 3)


def test_a_scene_that_two_classes_share_joins_nothing_but_stronger_matches_within_it_do():
    labels = list("aabbaaaabbbb")
    scene = dict.fromkeys([(0, 1), (1, 2), (2, 3), (4, 5)], Likeness.SIMILAR_SCENE)
    assert [link[:2] for link in kept_links(scene, labels, range(12))] == [(4, 5)]
    stronger = scene | {(0, 1): Likeness.LIKELY_FOOTAGE, (1, 2): Likeness.SAME_SCENE}
    assert [link[:2] for link in kept_links(stronger, labels, range(12))] == [(0, 1), (1, 2), (4, 5)]


@pytest.mark.parametrize("seed", range(3))
def test_near_pairs_are_those_of_a_full_comparison(seed, monkeypatch):
    monkeypatch.setattr(neighbours, "LEAF", 128)
    random = np.random.default_rng(seed)
    vectors = (30 * (np.tile(random.standard_normal((500, 128)), (2, 1)) + random.normal(0, 0.2, (1000, 128)))).astype(
        int
    )
    expected = set(zip(*np.nonzero(cosine_similarity(vectors) - np.eye(1000) >= 0.7), strict=True))
    blocks = neighbours.near_pairs(vectors, [np.arange(1000)], 0.7)
    found = {pair for rows, others, _ in blocks for pair in zip(rows, others, strict=True)}
    assert found <= expected
    assert len(found) >= 0.98 * len(expected) == 980
