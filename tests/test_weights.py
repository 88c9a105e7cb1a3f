import hashlib
import re

import pytest
import torch

from avlearn.config.features import BackboneChoice
from avlearn.errors import UserError
from avlearn.extractors import weights
from avlearn.extractors.families import FAMILIES
from avlearn.extractors.resolve import resolve

SHA256 = hashlib.sha256(b"official").hexdigest()
NAME = f"vggish-{SHA256[:8]}.pth"
VGGISH = BackboneChoice(model="vggish")


@pytest.fixture
def source(tmp_path, monkeypatch):
    """Stands in for the official download address."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setitem(weights.URLS, "vggish", (tmp_path / NAME).as_uri())
    return tmp_path / NAME


def test_official_weights_are_downloaded_once_and_checked(source, tmp_path):
    source.write_bytes(b"official")
    first = weights.find_weights(VGGISH, tmp_path / "weights")
    source.unlink()
    assert first[1:] == (SHA256, True)
    assert weights.find_weights(VGGISH, tmp_path / "weights") == first


@pytest.mark.parametrize("served", [None, b"broken off"])
def test_a_failed_download_says_where_to_put_the_file(source, tmp_path, served):
    if served:
        source.write_bytes(served)
    with pytest.raises(UserError, match=re.escape(f"put it at {tmp_path / 'weights' / NAME}")):
        weights.find_weights(VGGISH, tmp_path / "weights")
    assert not list((tmp_path / "torch").rglob("*.pth"))


def test_other_weights_need_their_hash_and_are_marked(source, tmp_path):
    source.write_bytes(b"mine")
    mine = hashlib.sha256(b"mine").hexdigest()
    with pytest.raises(UserError, match=f"sha256: {mine}"):
        weights.find_weights(VGGISH, tmp_path)
    with pytest.raises(UserError, match="is set to"):
        weights.find_weights(BackboneChoice(model="vggish", sha256=SHA256), tmp_path)
    assert not resolve(BackboneChoice(model="vggish", sha256=mine), "audio", tmp_path).official


def test_a_backbone_is_known_by_its_weights_not_their_place(source, tmp_path):
    def identity(name, content, precision="auto"):
        (tmp_path / name).write_bytes(content)
        choice = BackboneChoice(
            model="vggish", weights=str(tmp_path / name), sha256=hashlib.sha256(content).hexdigest()
        )
        return resolve(choice, "audio", tmp_path, precision).id

    assert identity("a", b"1") == identity("b", b"1") != identity("a", b"2")
    assert identity("a", b"1") != identity("a", b"1", "float32")


def test_mistakes_in_naming_a_backbone(source, tmp_path):
    with pytest.raises(UserError, match="vggish belongs under `audio`, not `image`"):
        resolve(VGGISH, "image", tmp_path)
    with pytest.raises(UserError, match="did you mean 'resnet152'"):
        resolve(BackboneChoice(model="resnet-152"), "image", tmp_path)
    source.write_bytes(b"official")
    torch.save({"other": torch.zeros(1)}, tmp_path / "other.pth")
    with pytest.raises(UserError, match="is not a state dict of vggish"):
        FAMILIES["vggish"](resolve(VGGISH, "audio", tmp_path)).network(tmp_path / "other.pth")
