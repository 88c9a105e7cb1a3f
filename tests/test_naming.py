"""Teaching by name, from the command line, Python and the workflow, with small seeded backbones."""

import json
import logging
import shutil
import subprocess
import sys

import pytest
import torch
import transformers as hf
from helpers import Workdir, ffmpeg, tiny_backbone
from torchaudio.functional import resample
from two_towers import KINDS, library_output, stream_of, write_model

import avlearn
from avlearn import synthetic
from avlearn.cli import main
from avlearn.config.features import BackboneChoice, Features
from avlearn.errors import UserError
from avlearn.extractors import weights
from avlearn.extractors.backbone import wanted_frames
from avlearn.extractors.embed import create_extractor
from avlearn.extractors.resolve import resolve
from avlearn.extractors.text import spelt_out
from avlearn.media.decode import decode
from avlearn.media.grid import Source

SIGLIP = {"image": "own/siglip"}
OPTIONS = ("--features", json.dumps(SIGLIP))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    home = tmp_path_factory.mktemp("naming")
    for kind in KINDS:
        write_model(home / "weights", kind)
    tiny_backbone(home)
    for label in ("dots", "rings", "waves"):
        for number in range(4):
            synthetic.write_clip(home / "v" / label / f"{number}.mp4", label, "siren", seconds=1)
    ffmpeg(
        "-i", home / "v/dots/0.mp4", "-vf", "loop=-1:1", "-t", 1, "-c:v", "png", "-c:a", "pcm_s16le", home / "still.mov"
    )
    return home


pytestmark = pytest.mark.usefixtures("home")


def scores(model, video="v/dots/0.mp4"):
    (prediction,) = avlearn.predict(model, video)
    return prediction.scores


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ApplyEyeMakeup", "apply eye makeup"),
        ("apply_eye_makeup", "apply eye makeup"),
        ("PlayingUFCFight2", "playing ufc fight 2"),
        ("push-up/pull-up", "push up pull up"),
        ("  two TVs ", "two tvs"),
        ("Café", "café"),
    ],
)
def test_names_are_spelt_out(text, words):
    assert spelt_out(text) == words


@pytest.mark.parametrize("kind", KINDS)
def test_names_alone_give_the_probabilities_of_the_backbones_own_library(home, kind):
    model = avlearn.learn(names=["BigDots", "small_red_rings", "waves"], features={stream_of(kind): f"own/{kind}"})
    (backbone,) = model.description.backbones
    clip = decode(Source("still.mov"), wanted_frames([backbone]))
    if stream_of(kind) == "audio":
        sound = resample(torch.from_numpy(clip.sound[: clip.sound_samples]), 16_000, 48_000).numpy()
        prepared = hf.ClapFeatureExtractor.from_pretrained(f"weights/own/{kind}")(
            sound, sampling_rate=48_000, return_tensors="pt"
        )
        inputs = {"input_features": prepared["input_features"].float(), "is_longer": torch.tensor([[False]])}
    else:
        frame = next(iter(clip.frames[backbone.pixels.geometry].values()))
        processor = hf.AutoImageProcessor.from_pretrained(f"weights/own/{kind}")
        inputs = processor([frame], do_resize=False, do_center_crop=False, return_tensors="pt")
    outputs = library_output(home / "weights", kind, ["big dots", "small red rings", "waves"], **inputs)
    logits = torch.cat([each.get("logits_per_audio", each.get("logits_per_image"))[0] for each in outputs])
    found = torch.tensor([scores(model, "still.mov")[label] for label in model.classes]).log()
    assert logits.std() > 0.04
    torch.testing.assert_close(found - found.mean(), logits - logits.mean(), atol=0.01, rtol=0)


def test_names_and_clips_arrive_in_any_order(home, capsys):
    fixed = {"random_features": 0, "pooling": "mean", "normalize": "sqrt"}
    at_once = avlearn.learn("v", names=["checks"], features=SIGLIP, settings=fixed)
    (home / "later").mkdir()
    shutil.move("v/rings", "later")
    assert main(["learn", "--names", "rings", "dots", "-o", "m", *OPTIONS, "--settings", json.dumps(fixed)]) == 0
    for lesson in (["v"], ["--names", "checks"], ["later", "--method", "ridge"]):
        assert main(["learn", *lesson, "--from", "m", "-o", "m"]) == 0
    said = capsys.readouterr().err
    assert "Learnt 2 names. The model knows 2 classes" in said
    assert "Learnt 1 name. The model knows 4 classes, 1 of them new. It has no clips of 2." in said
    model = avlearn.Model.load("m")
    model.calibration = at_once.calibration
    assert scores(model) == pytest.approx(scores(at_once), abs=1e-3)
    assert model.learner.statistics.counts.sum(1).tolist() == [4, 4, 4, 0]


def test_descriptions_take_the_place_of_a_name_and_can_be_changed(capsys):
    plain = avlearn.learn(names=["big dots", "rings"], features=SIGLIP)
    assert main(["learn", "--describe", "=c3", "waves", "checks", "--names", "rings", "-o", "m", *OPTIONS]) == 0
    assert scores("m")["rings"] != pytest.approx(scores(plain)["rings"], abs=1e-3)
    for _ in range(2):
        assert main(["learn", "--describe", "=c3", "big dots", "--from", "m", "-o", "m"]) == 0
    assert scores("m")["=c3"] == pytest.approx(scores(plain)["big dots"])
    assert capsys.readouterr().err.count("Nothing is new") == 1
    assert avlearn.Model.load("m").description.descriptions == {"=c3": ["big dots"]}


def test_predicting_needs_no_text_model(home, monkeypatch):
    avlearn.learn(output="m", names=["dots", "rings"], features=SIGLIP)
    (home / "weights/own/siglip/tokenizer.json").unlink()
    monkeypatch.setenv("AVLEARN_CACHE", str(home / "cache"))
    check = "import sys, avlearn; list(avlearn.predict('m', 'still.mov'));"
    check += "assert 'avlearn.extractors.text' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
    assert not list(home.glob("cache/*_text-*"))


def test_a_weight_of_zero_reads_no_names_and_is_plain_ridge(home, monkeypatch):
    (home / "weights/own/siglip/tokenizer.json").unlink()
    monkeypatch.setenv("AVLEARN_CACHE", str(home / "cache"))
    avlearn.learn("v", "m", features=SIGLIP, settings={"name_weight": 0})
    assert next(iter(scores("m"))) == "dots"
    with pytest.raises(UserError, match="from clips alone"):
        avlearn.learn(names="checks", start_from="m")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to learn"),
        (["--names", "dots"], "two classes"),
        (["--names", "dots", " "], "needs a letter"),
        (["--names", "dots", "a\nb"], "one line"),
        (["--names", "dots", "Dots"], "differ only in letter case"),
        (["v", "--names", "Dots"], "differ only in letter case"),
        (["--names", "dots", "checks", "v"], "put it before --names"),
        (["--names", "dots", "--describe", "rings"], "then a description"),
        (["--names", "dots", "--describe", "rings", "red " * 20], "too long"),
        (["--names", "dots", "rings", "--method", "had"], "only `ridge` reads them"),
        (["--names", "dots", "rings", "--features", "{image: own/tiny}"], "text side"),
    ],
)
def test_a_wrong_lesson_says_why_and_saves_nothing(home, capsys, arguments, message):
    assert main(["learn", *OPTIONS, "-o", "m", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not (home / "m").exists()


def test_a_clip_can_have_fewer_frames_than_snippets(home):
    backbone = resolve(BackboneChoice(model="own/siglip", clip_frames=3), "image", home / "weights")
    synthetic.write_clip(home / "long.mp4", "dots", "hum", seconds=6)
    clip, extractor = decode(Source("long.mp4"), wanted_frames([backbone])), create_extractor(backbone)
    assert clip.frame_times[list(*wanted_frames([backbone]).values())] == pytest.approx([1, 3, 5], abs=0.13)
    assert len(extractor.rows(clip)) == 3
    assert extractor.snippets(torch.arange(3.0)[:, None], clip)[:, 0].tolist() == [0, 0, 0, 1, 1, 1, 1, 2, 2, 2]


def test_the_size_of_a_first_download_is_said(home, monkeypatch, caplog):
    choices = [choice for _, choice in Features.parse("balanced").choices()]
    with caplog.at_level(logging.INFO):
        for cached in (None, "a file"):
            monkeypatch.setattr(weights, "try_to_load_from_cache", lambda *_, cached=cached: cached)
            weights.announce_downloads(choices, home)
    assert [message[:22] for message in caplog.messages] == ["Downloading 964 MB, on"]
    assert weights.HUB_MEGABYTES.keys() == weights.HUB_SHA256.keys()


def test_the_workflow_has_both_methods_and_says_what_they_know(home):
    dataset = {"root": "v", "base_classes": 2, "phases": 1}
    work = Workdir(home, features=SIGLIP, methods=["ridge", "names", "ridge_names"], datasets={"d": dataset})
    ran = work.run("results/d_1phase.json", "models/d_1phase/names", "models/d_1phase/ridge_names")
    assert (ran["names"], ran["increments"]) == (1, 3)
    methods = work.read("results/d_1phase.json")["methods"]
    assert [method["reads_names"] for method in methods.values()] == [False, True, True]
    table = " ".join((home / "results/tables/d_1phase.md").read_text().split())
    assert "For names and ridge_names, the backbone's text side reads" in table
    ranks = (
        list(scores(model))
        for model in ("models/d_1phase/names", avlearn.learn(names=["dots", "rings", "waves"], features=SIGLIP))
    )
    assert next(ranks) == next(ranks)
    assert avlearn.learn(names="checks", start_from="models/d_1phase/ridge_names").classes[-1] == "checks"

    dataset["descriptions"] = {"dots": ["big dots", "red dots"]}
    ran = work.run("results/d_1phase.json")
    assert (ran["names"], ran["increments"], ran["extract"]) == (1, 2, 0)
    assert "after a change in the classes' descriptions" in work.output
    dataset["descriptions"] = {"dotz": "big dots"}
    assert work.attempt("results/d_1phase.json") != 0
    assert "dotz" in work.output
