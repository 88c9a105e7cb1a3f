"""`avlearn edit` and `learn --take-back`. For `ridge`, each change must give the scores of learning again."""

import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from helpers import TINY, simulated_clips, tiny_backbone, tiny_learner
from two_towers import write_model

import avlearn
from avlearn import synthetic
from avlearn.cli import main
from avlearn.cli.edit import parse_change
from avlearn.errors import UserError
from avlearn.teaching.model import as_clips

FIXED = {"normalize": "sqrt", "pooling": "mean", "bandwidth": 1.0}
WEIGHTS = {"stream_weights": {"heard": 0.5, "still": 1, "moving": 1}}


@pytest.mark.parametrize("method", ["ridge", "ridge_names"])
@pytest.mark.parametrize("random_features", [0, 400])  # the scatter is kept as a matrix, or as its axes
@pytest.mark.parametrize("seed", range(6))
def test_any_run_of_changes_gives_the_scores_of_learning_what_is_left(method, random_features, seed):
    random = torch.Generator().manual_seed(seed)
    clips, queries = simulated_clips(torch.arange(60) % 6, seed), simulated_clips(range(8), seed=99)
    clips.has_sound[torch.rand(60, generator=random) < 0.3] = False
    queries.has_sound[::3] = False

    def fresh():
        return tiny_learner(method, random_features=random_features, **FIXED, **WEIGHTS)

    edited, classes = fresh(), 6
    for part in (clips[:25], clips[25:]):
        edited.learn(part, classes, 0)
    for change in torch.randperm(3, generator=random).tolist():
        first, second = torch.randperm(classes, generator=random)[:2].tolist()
        if change:  # some clips are taken back, or all of one class
            gone = clips.labels == first if change == 1 else torch.rand(len(clips), generator=random) < 0.2
            edited.take_back(clips[gone])
            clips = clips[~gone]
        if change < 2:  # that class goes, or joins another
            targets = torch.arange(classes) - (torch.arange(classes) > first).long()
            targets[first] = -1 if change else targets[second]
            classes -= 1
            edited.names = {key: own[:classes] if key.endswith("names") else own for key, own in edited.names.items()}
            edited.regroup((torch.arange(classes)[:, None] == targets).double())
            clips = replace(clips, labels=targets[clips.labels])
        (again := fresh()).learn(clips, classes, 0)
        torch.testing.assert_close(edited.scores(queries), again.scores(queries), atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    home = tmp_path_factory.mktemp("editing")
    tiny_backbone(home)
    write_model(home / "weights", "siglip")
    for label in ("dots", "rings", "waves"):
        for number in range(4):
            synthetic.write_clip(home / "v" / label / f"{number}.mp4", label, "hum", seconds=0.5)
    synthetic.write_clip(home / "new.mp4", "dots", "hum", seconds=0.5)
    return home


pytestmark = pytest.mark.usefixtures("home")


def learnt(backbone="own/tiny", output=None):
    settings = FIXED | {"random_features": 64}
    return avlearn.learn("v", output, features={"image": backbone}, settings=settings, overwrite=True)


def raw_scores(model):
    model = avlearn.Model.load(model) if isinstance(model, str) else model
    (backbone,), width = model.description.backbones, model.learner.streams[0].width
    features = torch.rand(5, 10, width, generator=torch.Generator().manual_seed(0)).numpy()
    clips = as_clips([{backbone.id: own, "has_sound": True} for own in features], [backbone], [0] * 5, [0] * 5)
    scores = dict(zip(model.description.classes, model.learner.scores(clips).T.tolist(), strict=True))
    return {(label, k): score for label, own in scores.items() for k, score in enumerate(own)}


def run(*arguments):
    return main(list(arguments))


@pytest.mark.parametrize("backbone", ["own/tiny", "own/siglip"])
def test_the_commands_give_the_scores_of_learning_again(home, capsys, backbone):
    def is_as_if_learnt():
        return raw_scores("m") == pytest.approx(raw_scores(learnt(backbone)), abs=2e-4)

    learnt(backbone, "m")
    assert run("edit", "m", "--rename", "dots=big=dots", "-o", "m") == 0
    (home / "v/dots").rename("v/big=dots")
    assert is_as_if_learnt()

    (home / "v/rings/0.mp4").rename("v/waves/moved.mp4")
    assert run("learn", "v", "--from", "m", "-o", "m") == 2
    assert run("learn", "v", "--take-back", "v/waves/moved.mp4", "--from", "m", "-o", "m") == 0
    assert is_as_if_learnt()

    shutil.copy("m", "three")
    assert run("edit", "m", "--merge", "rings, big=dots=red", "-o", "m") == 0
    (home / "v/red").mkdir()
    for label in ("rings", "big=dots"):
        shutil.move(f"v/{label}", "v/red")
    assert is_as_if_learnt()

    assert run("edit", "three", "--remove", "waves", "--clips", "v", "-o", "m", "--overwrite") == 0
    assert "Removed 'waves', as if never taught." in capsys.readouterr().err
    shutil.rmtree("v/waves")
    for label in ("rings", "big=dots"):
        shutil.move(f"v/red/{label}", "v")
    assert is_as_if_learnt()


def test_taking_a_wrong_lesson_back_restores_the_probabilities(home):
    before = learnt(output="m")
    for number in range(4):
        synthetic.write_clip(home / f"wrong/dots/a{number}.mp4", "waves", "hum", seconds=0.5)
        synthetic.write_clip(home / f"wrong/other/a{number}.mp4", "rings", "hum", seconds=0.5)
    spoilt = avlearn.learn("wrong", start_from=before)
    after = avlearn.learn(take_back="wrong", start_from=spoilt)
    (then,), (wrong,), (now,) = (avlearn.predict(model, "new.mp4") for model in (before, spoilt, after))
    assert (now.scores, now.known) == (pytest.approx(then.scores, abs=1e-4), pytest.approx(then.known, abs=1e-3))
    assert wrong.scores["dots"] != pytest.approx(then.scores["dots"], abs=0.01)
    assert (after.taught, after.sketches.keys()) == (before.taught, before.sketches.keys())


def test_without_its_clips_a_class_is_hidden_and_not_called_forgotten(capsys):
    before = raw_scores(learnt(output="m"))
    assert run("edit", "m", "--remove", "dots", "-o", "m") == 0
    assert "has not forgotten" in capsys.readouterr().err
    (prediction,) = avlearn.predict("m", "new.mp4")
    assert (sorted(prediction.scores), sum(prediction.scores.values())) == (["rings", "waves"], pytest.approx(1))
    assert prediction.unknown
    assert raw_scores("m") == pytest.approx(before, abs=1e-5)
    assert avlearn.learn("v", start_from="m").classes == ["dots", "rings", "waves"]
    assert avlearn.edit("m", remove="dots", clips="v").description.classes == ["rings", "waves"]


def test_a_network_s_classes_are_merged_by_adding_their_probabilities(home):
    model = avlearn.learn("v", features={"image": "own/tiny"}, method="replay", settings=TINY)
    merged = avlearn.edit(model, merge={"round": ["dots", "rings"]}, rename={"waves": "dots"})
    (then,), (now,) = (avlearn.predict(each, "new.mp4") for each in (model, merged))
    assert now.scores == pytest.approx({"round": 1 - then.scores["waves"], "dots": then.scores["waves"]})
    synthetic.write_clip(home / "more/round/a.mp4", "rings", "hum", seconds=0.5)
    assert avlearn.learn("more", start_from=merged).classes == ["round", "dots"]
    with pytest.raises(UserError, match="Only `ridge` can take clips back"):
        avlearn.edit(model, remove="dots", clips="v")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to change"),
        (["--rename", "dotz=a"], "dots"),
        (["--rename", "dots"], "A=B"),
        (["--rename", "dots="], "needs a letter"),
        (["--rename", "dots=rings"], "--merge"),
        (["--rename", "dots=Rings"], "letter case"),
        (["--rename", "dots=a", "--remove", "dots"], "named twice"),
        (["--merge", "dots=a"], "A,B=C"),
        (["--merge", "dots,rings,waves=a"], "no classes to choose between"),
        (["--remove", "dots", "--clips", "v/dots/0.mp4"], "of which 1 are among"),
        (["--rename", "dots=a", "--clips", "v"], "goes with --remove"),
    ],
)
def test_a_wrong_edit_says_why_and_changes_nothing(home, capsys, arguments, message):
    learnt(output="m")
    before = (home / "m").read_bytes()
    assert run("edit", "m", "-o", "m", *arguments) == 2
    assert message in capsys.readouterr().err
    assert (home / "m").read_bytes() == before


def test_labels_may_hold_commas_and_equals_signs():
    assert parse_change("a, b,c=d=e=f", {"a, b", "c=d"}, is_merge=True) == (["a, b", "c=d"], "e=f")
    with pytest.raises(UserError, match="two ways"):
        parse_change("a=b=c", {"a", "a=b"}, is_merge=False)


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_killed_edit_leaves_the_model_whole(home, call):
    learnt(output="m")
    program = (
        f"import os, avlearn; os.{call} = lambda *_: os.kill(os.getpid(), 9); avlearn.edit('m', 'm', remove='dots')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert avlearn.Model.load("m").classes == ["dots", "rings", "waves"]
    assert run("edit", "m", "--remove", "dots", "-o", "m") == 0


def test_a_class_without_clips_keeps_its_words_under_a_new_label(capsys):
    before = raw_scores(avlearn.learn(output="m", names=["big dots", "rings"], features={"image": "own/siglip"}))
    assert run("edit", "m", "--rename", "big dots=c3", "-o", "m") == 0
    assert "'c3' is still read as 'big dots'" in capsys.readouterr().err
    assert list(raw_scores("m").values()) == pytest.approx(list(before.values()))
