"""Small random encoders in the hub's file formats, against transformers' own loading and preprocessing."""

import numpy as np
import pytest
import torch
import transformers as hf

from avlearn import synthetic
from avlearn.config.features import BackboneChoice
from avlearn.errors import UserError
from avlearn.extractors.backbone import wanted_frames
from avlearn.extractors.embed import Embedder
from avlearn.extractors.families.transformers_hub import _inert
from avlearn.extractors.resolve import resolve
from avlearn.media.decode import decode
from avlearn.media.grid import Source

SIZE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
VISION = SIZE | {"image_size": 32, "patch_size": 16}
SQUARE, CROPPED = (
    {"size": {"height": 32, "width": 32}},
    {"size": {"shortest_edge": 40}, "crop_size": {"height": 32, "width": 32}},
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    synthetic.write_clip(path, "rings", "siren", seconds=10)
    return Source(str(path))


def ours(folder, source, model, processor, stream):
    for part in (model.eval().requires_grad_(False), processor):
        part.save_pretrained(folder / "org/name")
    backbone = resolve(BackboneChoice(model="org/name"), stream, folder, "float32")
    with Embedder([backbone], folder) as embedder:
        (record,) = embedder.embed_videos([source])
    clip = decode(source, wanted_frames([backbone]))
    frames = [frame for slots in clip.frames.values() for frame in slots.values()]
    return record[backbone.id], backbone, frames, clip.sound


def close(features, expected):
    np.testing.assert_allclose(features, expected, atol=5e-3, rtol=5e-3)


IMAGE_MODELS = {
    "siglip": lambda: (
        model := hf.SiglipModel(hf.SiglipConfig(vision_config=VISION, text_config=SIZE)),
        hf.SiglipImageProcessor(**SQUARE),
        lambda pixels: model.vision_model(pixel_values=pixels).pooler_output,
    ),
    "dinov2": lambda: (
        model := hf.Dinov2Model(hf.Dinov2Config(**VISION | {"image_size": 64})),
        hf.BitImageProcessor(**CROPPED),
        lambda pixels: model(pixels).pooler_output,
    ),
    "vit classifier": lambda: (
        model := hf.ViTForImageClassification(hf.ViTConfig(**VISION)),
        hf.ViTImageProcessor(**SQUARE),
        lambda pixels: model.vit(pixels).last_hidden_state[:, 0],
    ),
}


@pytest.mark.parametrize("name", IMAGE_MODELS)
def test_an_image_encoder(tmp_path, source, name):
    model, processor, encode = IMAGE_MODELS[name]()
    features, backbone, frames, _ = ours(tmp_path, source, model, processor, "image")
    assert backbone.pixels.geometry[:2] == (40 if name == "dinov2" else (32, 32), (32, 32))
    close(features, encode(processor(frames, do_resize=False, return_tensors="pt").pixel_values))


def test_a_video_encoder(tmp_path, source):
    model = hf.VideoMAEForVideoClassification(hf.VideoMAEConfig(**VISION, num_frames=16))
    processor = hf.VideoMAEImageProcessor(**CROPPED)
    features, _, frames, _ = ours(tmp_path, source, model, processor, "video")
    snippets = [[frames[8 * k + n // 2] for n in range(16)] for k in range(10)]
    close(features, model.videomae(processor(snippets, do_resize=False, return_tensors="pt").pixel_values)[0].mean(1))


def test_a_waveform_encoder(tmp_path, source):
    model = hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(**SIZE, conv_dim=[8] * 7, num_conv_pos_embedding_groups=2))
    processor = hf.Wav2Vec2FeatureExtractor()
    features, _, _, sound = ours(tmp_path, source, model, processor, "audio")
    steps = model.wav2vec2(processor(sound, sampling_rate=16000, return_tensors="pt").input_values)[0][0]
    close(features, torch.stack([steps[499 * k // 10 : -(-499 * (k + 1) // 10)].mean(0) for k in range(10)]))


def test_a_spectrogram_encoder(tmp_path, source):
    model, processor = hf.ASTForAudioClassification(hf.ASTConfig(**SIZE)), hf.ASTFeatureExtractor()
    features, _, _, sound = ours(tmp_path, source, model, processor, "audio")
    tokens = model.audio_spectrogram_transformer(
        processor(sound, sampling_rate=16000, return_tensors="pt").input_values
    )[0]
    close(features, tokens[0, 2:].view(12, 101, 16)[:, :100].reshape(12, 10, 10, 16).mean((0, 2)))


def test_a_model_under_the_wrong_stream_is_refused(tmp_path, source):
    model, processor, _ = IMAGE_MODELS["dinov2"]()
    for stream in ("audio", "video"):
        with pytest.raises(UserError, match="org/name"):
            ours(tmp_path, source, model, processor, stream)


def test_a_config_cannot_ask_for_code():
    config = {
        "conv_kernel": [3],
        "auto_map": {},
        "vision_config": {"_attn_implementation": "a/b", "attn_implementation": "a/b"},
    }
    assert _inert(config) == {"conv_kernel": [3], "vision_config": {}}
