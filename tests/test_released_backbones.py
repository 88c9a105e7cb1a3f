"""Backbones that 0.2.0 computed rightly keep their ids, and so their features and models. The others get new ones."""

import json

import pytest
from helpers import REPOSITORY, tree
from hub_families import FAMILIES, edit_json

import avlearn
from avlearn import cli
from avlearn.config.features import BackboneChoice, Features
from avlearn.extractors import resolve as resolving
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.resolve import check_computable, resolve
from avlearn.extractors.weights import official_hash

# What 0.2.0 gave, with as much of each file's hash as `official_hash` knows, so that no weights are needed.
PRESET_IDS = {
    "light": ["whisper_tiny-ea54eafef77e5c6298ac", "resnet18_a1_in1k-e17d454c13f3cc6f4366"],
    "strong": [
        "whisper_base-9166e7452b7ee8fe9fe1",
        "siglip_base_patch16_224-aa9bdfd9bfb3c6fa92e7",
        "dinov2_base-7e1f56f2299ed713e666",
    ],
    "paper": ["vggish-7fddd561db47e6faa05d", "resnet152-dae255fbd2445ff50075"],
    "violence": ["vgg16_tv_in1k-29e07a260c1da36970d2", "googlenet-b32cb7a20d19eed9e0b5"],
    "three_stream": [
        "patch_alexnet-b155ca7b35e4445e12f8",
        "focal_alexnet-a4f9b50de05e6b761022",
        "flow_alexnet-4fed5f9028b03ae39e8a",
    ],
    "three_stream_light": [
        "patch_resnet18_a1_in1k-85970f9de9f8ae2c3bb6",
        "focal_resnet18_a1_in1k-f01fe7a1e0eaa3a5712f",
        "flow_resnet18_a1_in1k-19138530c85113268ad7",
    ],
}
# 0.2.0's records of the seeded families, less the copy of config.json and the weights' hash.
RECORDS = json.loads((REPOSITORY / "tests/released_backbones.json").read_text())
MISCOMPUTED = {"vit_mae": "hid patches", "swinv2": "window sizes", "wav2vec2": "padded", "wavlm": "padded"}
WRONGLY_PREPARED = ("deit", "convnext_384", "efficientnet", "levit", "vivit", "ast_unnormalised")


@pytest.mark.parametrize("preset", PRESET_IDS)
def test_a_preset_keeps_its_ids(tmp_path, monkeypatch, preset):
    monkeypatch.setattr(resolving, "find_weights", lambda choice, _: (None, official_hash(choice.model), True))
    choices = [(stream, choice) for stream, choice in Features.parse(preset).choices() if stream != "video"]
    assert [resolve(choice, stream, tmp_path).id for stream, choice in choices] == PRESET_IDS[preset]


def then_and_now(folder, name, **config):
    stream, make = FAMILIES[name]
    make(folder / "org" / name)
    file = folder / "org" / name / "config.json"
    if "in_chans" in RECORDS[name]["architecture"].get("arguments", {}):  # which timm wrote into configs until 1.1
        config["model_args"] = {"in_chans": 3} | json.loads(file.read_text())["model_args"]
    edit_json(file, **config)
    now, record = resolve(BackboneChoice(model=f"org/{name}"), stream, folder), RECORDS[name]
    copied = {"config": json.loads(file.read_text())} if record["family"] not in ("timm", "whisper") else {}
    return Backbone(**record | {"sha256": now.sha256, "architecture": record["architecture"] | copied}), now


@pytest.mark.parametrize("name", sorted(RECORDS.keys() - MISCOMPUTED.keys()))
def test_an_id_changes_only_if_the_features_do_and_a_model_keeps_its_recorded_preprocessing(tmp_path, name):
    then, now = then_and_now(tmp_path, name)
    assert (then.id != now.id) == (name in WRONGLY_PREPARED)
    check_computable(then)


@pytest.mark.parametrize(
    ("name", "config"), [("vit_mae", {"mask_ratio": 0.0}), ("swinv2", {"pretrained_window_sizes": [0]})]
)
def test_a_config_that_escaped_the_fault_keeps_its_id(tmp_path, name, config):
    then, now = then_and_now(tmp_path, name, **config)
    assert then.id == now.id


@pytest.mark.parametrize("name", MISCOMPUTED)
def test_a_model_on_miscomputed_features_opens_and_says_to_learn_it_again(tmp_path, capsys, name):
    then, now = then_and_now(tmp_path, name)
    assert then.id != now.id
    model, file = avlearn.Model.load(min(REPOSITORY.glob("tests/released/*/ridge.model"))), str(tmp_path / "old.model")
    model.description.backbones = [then]
    model.save(file)
    assert cli.main(["inspect", file]) == 0
    videos = tree(tmp_path / "videos", "e/clip.mp4")
    for command in (["predict", file, str(videos)], ["learn", str(videos), "--from", file, "--output", file]):
        capsys.readouterr()
        assert cli.main(command) != 0
        message = capsys.readouterr().err
        assert "must be learnt again" in message
        assert MISCOMPUTED[name] in message
