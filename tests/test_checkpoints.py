"""A hub model's weights in each form that the hub has, from a folder and from a stand-in for the hub."""

import hashlib
import json
import shutil
from fractions import Fraction
from pathlib import Path

import pytest
import torch
from hub_families import FAMILIES
from huggingface_hub.errors import RemoteEntryNotFoundError
from safetensors.torch import load_file, save_file

from avlearn.config.features import BackboneChoice
from avlearn.errors import UserError
from avlearn.extractors import weights
from avlearn.extractors.embed import create_extractor
from avlearn.extractors.resolve import resolve

MODEL = BackboneChoice(model="org/name")
FORMS = ["pytorch_model.bin", "model.safetensors.index.json", "pytorch_model.bin.index.json"]
SOUND = torch.randn(1, 8000, generator=torch.Generator().manual_seed(0))


def save_as(folder, form):
    state = load_file(folder / "model.safetensors")
    # Checkpoints from before safetensors have these names for a weight's norm and direction.
    for new, old in (
        ("parametrizations.weight.original0", "weight_g"),
        ("parametrizations.weight.original1", "weight_v"),
    ):
        state = {key.replace(new, old): value.clone() for key, value in state.items()}
    (folder / "model.safetensors").unlink()
    whole = form.removesuffix(".index.json")
    places = {key: whole if whole == form else f"{number % 2}-{whole}" for number, key in enumerate(state)}
    for name in set(places.values()):
        save = torch.save if name.endswith(".bin") else save_file
        save({key: value for key, value in state.items() if places[key] == name}, folder / name)
    if whole != form:
        (folder / form).write_text(json.dumps({"weight_map": places}))


def network(folder):
    backbone = resolve(MODEL, "audio", folder)
    return create_extractor(backbone).network(weights.find_weights(MODEL, folder)[0])


@pytest.fixture
def saved(tmp_path):
    FAMILIES["wav2vec2"][1](tmp_path / MODEL.model)
    return tmp_path / MODEL.model


@pytest.fixture
def hub(saved, tmp_path, monkeypatch):
    """Serves `saved` into a cache, and gives the names that it was asked for."""
    snapshot, asked = tmp_path / "snapshots/commit", []
    snapshot.mkdir(parents=True)

    def download(repo, name, revision="commit"):
        asked.append(name)
        assert (repo, revision) == (MODEL.model, "commit")
        if not (saved / name).exists():
            raise RemoteEntryNotFoundError.__new__(RemoteEntryNotFoundError)  # its constructor wants an HTTP response
        return shutil.copy(saved / name, snapshot)

    monkeypatch.setattr(weights, "hf_hub_download", download)
    monkeypatch.setattr(
        weights, "try_to_load_from_cache", lambda _, name: str(snapshot / name) if (snapshot / name).exists() else None
    )
    return asked


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_network(tmp_path, saved, hub, form):
    expected = network(tmp_path)(SOUND)
    save_as(saved, form)
    assert torch.equal(network(tmp_path)(SOUND), expected)
    assert not hub
    assert torch.equal(network(tmp_path / "empty")(SOUND), expected)
    assert hub.count(form) == 1


def test_a_cached_model_is_found_without_a_network(tmp_path, saved, hub, monkeypatch):
    save_as(saved, "pytorch_model.bin.index.json")
    fetched = weights.find_weights(MODEL, tmp_path / "empty")

    def unreachable(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(weights, "hf_hub_download", unreachable)
    assert weights.find_weights(MODEL, tmp_path / "empty") == fetched
    fetched[0].with_name("1-pytorch_model.bin").unlink()
    with pytest.raises(UserError, match=r"(?s)no route.*1-pytorch_model\.bin"):
        weights.find_weights(MODEL, tmp_path / "empty")


def test_a_model_without_readable_weights_says_which_it_lacks(tmp_path, saved, hub):
    (saved / "model.safetensors").rename(saved / "tf_model.h5")
    with pytest.raises(UserError, match=r"org/name has none of .*model\.safetensors, .*pytorch_model\.bin"):
        resolve(MODEL, "audio", tmp_path)


def test_every_shard_counts_towards_the_hash_and_must_be_there(tmp_path, saved):
    save_as(saved, "model.safetensors.index.json")
    hashes = [hashlib.sha256((saved / f"{k}-model.safetensors").read_bytes()).hexdigest() for k in (0, 1)]
    assert resolve(MODEL, "audio", tmp_path).sha256 == hashlib.sha256("".join(hashes).encode()).hexdigest()
    (saved / "1-model.safetensors").unlink()
    with pytest.raises(UserError, match=r"not beside it: 1-model\.safetensors"):
        resolve(MODEL, "audio", tmp_path)


@pytest.mark.parametrize("index", ["{", "{}", json.dumps({"weight_map": {"a": str(Path("..", "other.bin"))}})])
def test_a_broken_index_is_refused(tmp_path, saved, index):
    (saved / "model.safetensors").unlink()
    (saved / "model.safetensors.index.json").write_text(index)
    with pytest.raises(UserError, match="is no index of shards"):
        resolve(MODEL, "audio", tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"), [({"rate": Fraction(1, 2)}, "Python objects besides tensors"), ([], "not a state dict")]
)
def test_only_tensors_are_unpickled(tmp_path, saved, content, cause):
    (saved / "model.safetensors").unlink()
    torch.save(content, saved / "pytorch_model.bin")
    with pytest.raises(UserError, match=cause):
        network(tmp_path)
