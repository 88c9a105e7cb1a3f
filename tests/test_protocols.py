"""Listed classes, phases of any sizes, and the built-in benchmarks of Pian et al. 2023."""

import pytest
from helpers import listed, tree

from avlearn.config.schema import Config
from avlearn.datasets.protocol import default_increments, phase_classes
from avlearn.errors import UserError

CLASSES = list("abcdefghij")


def phases(name="mine", classes=CLASSES, increments=None, **keys):
    dataset = Config.parse({"datasets": {name: {"root": ".", **keys}}}).dataset(name)
    return phase_classes(dataset, classes, increments or default_increments(dataset, len(classes))[0], seed=0)


@pytest.mark.parametrize(
    ("keys", "sizes"),
    [
        ({"classes_per_phase": 2}, [2] * 5),
        ({"classes_per_phase": 4}, [4, 4, 2]),
        ({"classes_per_phase": 3, "base_classes": 4}, [4, 3, 3]),
        ({"classes_per_phase": [2, 5, 1, 2]}, [2, 5, 1, 2]),
        ({"classes_per_phase": [3, 7], "name": "ave"}, [3, 7]),  # in place of its own base phase and protocols
    ],
)
def test_phases_have_the_sizes_asked_for(keys, sizes):
    found = phases(**keys)
    assert list(map(len, found)) == sizes
    assert sorted(label for phase in found for label in phase) == CLASSES


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"classes_per_phase": [2, 5]}, "adds up to 7, but the dataset has 10"),
        ({"classes_per_phase": 10}, "leaves none of the 10"),
        ({"classes_per_phase": 2, "increments": 5}, "a base phase and 4 increments, not 5"),
        ({"classes_per_phase": [2, 8], "base_classes": 5}, "leave `base_classes` out"),
        ({"classes_per_phase": [0, 10]}, "greater than 0"),
    ],
)
def test_sizes_that_do_not_fit_are_refused(keys, said):
    with pytest.raises(UserError, match=said):
        phases(**keys)


def test_listed_classes_are_the_only_ones_and_come_in_their_order(tmp_path):
    tree(tmp_path, *(f"{label}/{number}.mp4" for label in ("cat", "dog", "owl") for number in range(2)))
    assert {clip[1] for clip in listed(tmp_path, classes=["owl", "cat"])} == {"owl", "cat"}
    with pytest.raises(UserError, match=r"no clips of 1 of them.*did you mean 'owl'"):
        listed(tmp_path, classes=["Owl", "cat"])

    def order(**keys):
        dataset = Config.parse({"datasets": {"mine": {"root": ".", "classes": CLASSES[::-1], **keys}}}).dataset("mine")
        return phase_classes(dataset, CLASSES, 0, seed=0)[0]

    assert order() == CLASSES[::-1] != order(class_order="per_seed")


@pytest.mark.parametrize(
    ("name", "step", "steps", "memory", "first", "second_step", "last"),
    [
        ("ave_ci", 7, 4, 340, "Acoustic guitar", "Bus", "Goat"),
        ("ks_ci", 6, 5, 500, "playing drums", "dribbling basketball", "tapping guitar"),
        ("vs100_ci", 10, 10, 1500, "playing theremin", "black capped chickadee calling", "typing on typewriter"),
    ],
)
def test_the_audio_visual_benchmarks_have_their_published_protocols(
    name, step, steps, memory, first, second_step, last
):
    config = Config()
    dataset = config.dataset(name)
    found = phase_classes(dataset, sorted(dataset.classes), default_increments(dataset, step * steps)[0], seed=3)
    assert list(map(len, found)) == [step] * steps
    assert (found[0][0], found[1][0], found[-1][-1], dataset.memory) == (first, second_step, last, memory)
    settings = config.method("avcil_temporal", dataset)[1]
    assert (settings.keep_epoch, settings.instance_contrast) == ("best", 0.5 if name == "ave_ci" else 0.1)
