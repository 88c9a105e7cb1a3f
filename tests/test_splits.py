import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from avlearn.config.schema import Dataset, DatasetFiles, Split
from avlearn.datasets.clip import Clip
from avlearn.datasets.indexing import build_index
from avlearn.datasets.protocol import class_order, memory_size, phase_classes
from avlearn.datasets.splits import make_split, with_validation
from avlearn.errors import UserError


def random_clips(seed):
    draw = random.Random(seed)
    count, groups = draw.randint(5, 150), draw.choice([0, 8, 60])
    return [
        Clip(
            f"{n}.mp4",
            label=str(draw.randrange(5)),
            group=str(draw.randrange(groups)) if groups and draw.random() < 0.7 else "",
            content=str(draw.randrange(3 * count)),
        )
        for n in range(count)
    ]


@pytest.mark.parametrize("seed", range(40))
def test_a_split_keeps_related_clips_together_in_any_listing_order(seed):
    clips, shares = random_clips(seed), Split(val=0.2, test=0.2, seed=seed)
    split = make_split(clips, shares)
    assert sorted(clip._replace(split="") for clip in split) == sorted(clips)
    assert set(make_split(clips[::-1], shares)) == set(split)
    assert {clip.label for clip in split if clip.split == "train"} == {clip.label for clip in clips}
    sides = defaultdict(set)
    for clip in split:
        sides["content", clip.content].add(clip.split)
        sides["group", clip.group or clip.path].add(clip.split)
    assert all(len(found) == 1 for found in sides.values())


def test_a_split_is_stratified_seeded_and_steady_when_clips_are_added():
    clips = [Clip(f"{c}/{n}", c, content=f"{c}{n}") for c, size in (("a", 40), ("b", 8), ("c", 2)) for n in range(size)]

    def tested(clips, seed=0):
        return {clip for clip in make_split(clips, Split(seed=seed)) if clip.split == "test"}

    assert Counter(clip.label for clip in tested(clips)) == {"a": 10, "b": 2, "c": 1}
    assert tested(clips) != tested(clips, seed=1)
    assert len(tested(clips) - tested([*clips, Clip("a/new", "a", content="new")])) <= 1


def test_a_class_of_two_large_groups_still_gets_test_clips():
    clips = [Clip(str(n), "a", group=str(n % 2), content=str(n)) for n in range(20)]
    assert Counter(clip.split for clip in make_split(clips, Split())) == {"train": 10, "test": 10}


@pytest.mark.parametrize("seed", range(20))
def test_validation_clips_are_whole_groups_of_the_training_side_whatever_the_test_side_is(seed):
    given, shares = make_split(random_clips(seed), Split(seed=seed)), Split(val=0.3, seed=seed)
    training = [clip for clip in given if clip.split == "train"]
    split = with_validation(given, shares)
    assert sorted(c._replace(split="train") if c.split == "val" else c for c in split) == sorted(given)
    assert {clip for clip in split if clip.split != "test"} == set(with_validation(training[::-1], shares))
    assert {clip.label for clip in split if clip.split == "train"} == {clip.label for clip in training}
    held, kept = ({c.group or c.path for c in split if c.split == side} for side in ("val", "train"))
    assert not held & kept


@pytest.mark.parametrize(
    ("last_group", "expected"),
    [("train", {"train": 24, "val": 8, "test": 8}), ("val", {"train": 28, "val": 4, "test": 8})],
)
def test_split_val_divides_a_given_training_side_unless_validation_clips_are_given(
    tmp_path, caplog, last_group, expected
):
    (tmp_path / "features").mkdir()
    rows, sides = ["path,label,split,group"], ["test"] * 2 + ["train"] * 7 + [last_group]
    for n in range(40):
        np.save(tmp_path / f"features/{n}.npy", np.full((10, 2), float(n)))
        rows.append(f"{n}.mp4,{'ab'[n % 2]},{sides[n // 4]},{n % 2}-{n // 4}")
    (tmp_path / "clips.csv").write_text("\n".join(rows))
    files = DatasetFiles(root=str(tmp_path), layout="table", npy={"image": "features"}, split={"val": 0.25})
    assert Counter(clip.split for clip in build_index(files, None).clips) == expected
    assert ("names its own validation clips" in caplog.text) == (last_group == "val")


CLASSES = [f"c{n}" for n in range(20)]


@pytest.mark.parametrize(
    ("classes", "base", "increments", "sizes"),
    [(20, 10, 5, [10, 2, 2, 2, 2, 2]), (20, None, 3, [11, 3, 3, 3]), (7, None, 2, [3, 2, 2]), (7, 3, 0, [7])],
)
def test_phases_are_equal_and_hold_every_class_once(classes, base, increments, sizes):
    phases = phase_classes(Dataset(root=".", base_classes=base), CLASSES[:classes], increments, seed=0)
    assert [len(phase) for phase in phases] == sizes
    assert sorted(label for phase in phases for label in phase) == sorted(CLASSES[:classes])


def test_the_class_order_is_apart_from_the_training_seed_unless_asked():
    def order(seed, **keys):
        return class_order(Dataset(root=".", **keys), CLASSES, seed)

    assert order(0) == order(1) != order(0, class_order=5)
    assert order(0, class_order="per_seed") != order(1, class_order="per_seed")
    assert order(0, class_order=CLASSES[::-1]) == CLASSES[::-1]
    with pytest.raises(UserError, match="lacks: c0"):
        order(0, class_order=CLASSES[1:])


def test_a_protocol_that_does_not_fit_says_what_would():
    with pytest.raises(UserError, match="These counts fit: 1, 2, 5, 10"):
        phase_classes(Dataset(root=".", base_classes=10), CLASSES, 3, 0)
    with pytest.raises(UserError, match="less than one exemplar"):
        memory_size(19, 20)
