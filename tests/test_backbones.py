"""Our front ends and networks against the libraries that define them."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torchvggish import vggish_input

from avlearn import synthetic
from avlearn.config.features import BackboneChoice, Features
from avlearn.extractors.embed import Embedder
from avlearn.extractors.families import FAMILIES, vggish, whisper
from avlearn.extractors.resolve import resolve
from avlearn.extractors.weights import URLS, find_weights
from avlearn.hashing import file_sha256
from avlearn.media.decode import decode
from avlearn.media.grid import Source, slots_for

NO_FOLDER = Path("no such folder")
SOUND = np.concatenate([synthetic.play(name, 1, np.random.default_rng(0)) for name in synthetic.SOUNDS]).astype(
    "float32"
)


def test_vggish_front_end_matches_torchvggish():
    expected = vggish_input.waveform_to_examples(SOUND.astype(float), 16000, return_tensor=False).reshape(-1, 64)
    assert np.abs(vggish.log_mel(torch.from_numpy(SOUND)).numpy()[: len(expected)] - expected).max() < 1e-3


def test_whisper_front_end_matches_transformers():
    from transformers import WhisperFeatureExtractor

    expected = WhisperFeatureExtractor(chunk_length=10)(SOUND, sampling_rate=16000).input_features[0]
    assert np.abs(whisper.log_mel(torch.from_numpy(SOUND), 80).numpy() - expected).max() < 1e-3


def test_official_vggish_gives_its_published_check_values():
    name = URLS["vggish"].rpartition("/")[2]
    folders = [Path("weights"), Path(torch.hub.get_dir(), "checkpoints")]
    folder = next((folder for folder in folders if (folder / name).exists()), None)
    if folder is None:
        pytest.skip(f"put the official {name} in weights/ to run this")
    backbone = resolve(BackboneChoice(model="vggish"), "audio", folder)
    sine = torch.sin(2 * torch.pi * 1000 * torch.arange(48000, dtype=torch.float64) / 16000).float()
    embeddings = vggish.VGGish(backbone).network(folder / name)(vggish.log_mel(sine)[:288].view(1, 3, 96, 64))
    assert [embeddings.mean().item(), embeddings.std().item()] == pytest.approx([0.000657, 0.343], rel=0.1)


def test_torchvision_urls_and_preprocessing_are_the_official_ones():
    from torchvision.models import get_model_weights

    for name, tag in {
        "alexnet": "IMAGENET1K_V1",
        "googlenet": "IMAGENET1K_V1",
        "resnet152": "IMAGENET1K_V1",
        "r2plus1d_18": "KINETICS400_V1",
        "r3d_18": "KINETICS400_V1",
    }.items():
        weights = get_model_weights(name)[tag]
        pixels, transforms = FAMILIES[name].describe(name, None)[0], weights.transforms()
        assert URLS[name] == weights.url
        assert (list(pixels.mean), list(pixels.std)) == (transforms.mean, transforms.std)
        assert np.ravel(pixels.geometry.resize).tolist() == transforms.resize_size
        assert pixels.geometry.crop[0] == transforms.crop_size[0]


@torch.no_grad()
def test_the_light_preset_matches_timm_and_transformers_on_real_weights(tmp_path):
    import timm
    import transformers

    synthetic.write_clip(tmp_path / "clip.mp4", "rings", "siren", seconds=10)
    source = Source(str(tmp_path / "clip.mp4"))
    sound, picture = (
        resolve(choice, stream, NO_FOLDER, "float32") for stream, choice in Features.parse("light").choices()
    )
    with Embedder([sound, picture], NO_FOLDER, threads=2) as embedder:
        (record,) = embedder.embed_videos([source])
    clip = decode(source, {picture.pixels.geometry: slots_for(2)})

    resnet = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    data = timm.data.resolve_model_data_config(resnet)
    assert timm.data.create_transform(**data).transforms[0].size == picture.pixels.geometry.resize
    transform = timm.data.create_transform(**data | {"crop_pct": 1})
    frames = torch.stack([transform(Image.fromarray(frame)) for frame in clip.frames[picture.pixels.geometry].values()])
    np.testing.assert_allclose(record[picture.id], resnet(frames).view(10, 2, -1).mean(1), rtol=2e-3, atol=2e-3)

    encoder = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval()
    encoder.config.max_source_positions = 500
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:500])
    mel = transformers.WhisperFeatureExtractor(chunk_length=10)(clip.sound, sampling_rate=16000, return_tensors="pt")
    expected = encoder(mel.input_features).last_hidden_state.view(10, 50, -1).mean(1)
    np.testing.assert_allclose(record[sound.id], expected, rtol=2e-3, atol=5e-3)


@pytest.mark.parametrize("architecture", ["test_efficientnet.r160_in1k", "test_vit.r160_in1k"])
@torch.no_grad()
def test_any_timm_model_can_be_named_and_read_from_a_folder(tmp_path, architecture):
    import timm
    from timm.models._hub import save_for_hf

    model = timm.create_model(architecture).eval()
    save_for_hf(model, tmp_path / "timm" / architecture, safe_serialization=True)
    backbone = resolve(BackboneChoice(model=architecture), "image", tmp_path)
    network = FAMILIES["timm"](backbone).network(find_weights(backbone.choice, tmp_path)[0])
    frames = torch.randint(256, (2, 160, 160, 3), dtype=torch.uint8)
    scaled = (frames / 255 - torch.tensor(model.pretrained_cfg["mean"])) / torch.tensor(model.pretrained_cfg["std"])
    expected = model.forward_head(model.forward_features(scaled.permute(0, 3, 1, 2)), pre_logits=True)
    torch.testing.assert_close(network(frames), expected, atol=1e-4, rtol=1e-3)


@torch.no_grad()
def test_googlenet_gives_pool5_as_torchvision_loads_it(tmp_path):
    import torchvision

    torch.manual_seed(0)
    reference = torchvision.models.googlenet(transform_input=True, aux_logits=True, init_weights=False)
    for norm in (module for module in reference.modules() if isinstance(module, torch.nn.BatchNorm2d)):
        norm.momentum = 1.0  # one batch fits the statistics, so that the input still matters at the end
    reference(torch.randn(2, 3, 96, 96))
    torch.save(reference.state_dict(), file := tmp_path / "googlenet.pth")
    backbone = resolve(
        BackboneChoice(model="googlenet", weights=str(file), sha256=file_sha256(file)), "image", tmp_path
    )
    frames, reference.fc = torch.randint(256, (1, 224, 224, 3), dtype=torch.uint8), torch.nn.Identity()
    expected = reference.eval()(
        torchvision.models.GoogLeNet_Weights.IMAGENET1K_V1.transforms(resize_size=224)(frames.permute(0, 3, 1, 2))
    )
    torch.testing.assert_close(FAMILIES["googlenet"](backbone).network(file)(frames), expected, atol=1e-3, rtol=1e-3)
