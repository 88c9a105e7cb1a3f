"""Small seeded models of every hub family, saved as the hub serves them, with what their own library computes."""

import json
from collections.abc import Callable
from typing import NamedTuple

import timm
import torch
import transformers as hf
from PIL import Image
from timm.models._hub import save_for_hf

SIZE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
VISION = SIZE | {"image_size": 64, "patch_size": 16}
VIDEO = VISION | {"num_frames": 16}
WAVE = SIZE | {"conv_dim": [8] * 7, "num_conv_pos_embedding_groups": 2, "num_conv_pos_embeddings": 16}
LAYER_NORM = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
SWIN = {"image_size": 64, "embed_dim": 8, "depths": [2], "num_heads": [2], "window_size": 8}
CONVNEXT = {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]}
SQUARE = {"size": {"height": 64, "width": 64}}
CROPPED = {"size": {"shortest_edge": 80}, "crop_size": {"height": 64, "width": 64}}


class Library(NamedTuple):
    prepare: Callable  # pictures or sound to the model's input
    encode: Callable  # that to a row for each picture or snippet, or to the sound's steps
    normalise: Callable | None = None  # `prepare` for pictures that have the input's size already


def seeded(model):
    """Weights large enough that the output depends on the input, as the libraries' initial ones barely do."""
    random = torch.Generator().manual_seed(0)
    for parameter in model.eval().requires_grad_(False).parameters():
        noise = torch.randn(parameter.shape, generator=random)
        parameter.copy_(noise / parameter[0].numel() ** 0.5 if parameter.ndim > 1 else parameter + noise / 10)
    return model


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def pooled(model, pixels):
    return getattr(model.base_model, "vision_model", model.base_model)(pixel_values=pixels).pooler_output.flatten(1)


def class_token(model, pixels):
    return model.base_model(pixels).last_hidden_state[:, 0]


def mean_token(model, pixels):
    return model.base_model(pixels).last_hidden_state.mean(1)


def unmasked(model, pixels):
    return mean_token(hf.ViTMAEModel.from_pretrained(model.name_or_path, mask_ratio=0.0), pixels)


def saved(folder, kind, config):
    torch.manual_seed(0)
    model_class = getattr(hf, kind)
    model = seeded(model_class(model_class.config_class(**config)))
    model.save_pretrained(folder)
    model.name_or_path = folder
    return model


def pictures(stream, kind, config, processor_kind, settings, encode):
    """The settings are written as they stand, as older checkpoints leave much to the processor's defaults."""

    def make(folder):
        model = saved(folder, kind, config)
        of_videos = processor_kind.endswith("VideoProcessor")
        file, key = ("video_preprocessor", "video") if of_videos else ("preprocessor", "image")
        (folder / f"{file}_config.json").write_text(json.dumps(settings | {f"{key}_processor_type": processor_kind}))
        processor = getattr(hf, processor_kind).from_pretrained(folder)

        def prepare(frames, **options):
            if stream == "video":  # each of a snippet's 8 frames twice
                frames = [[frames[first + n // 2] for n in range(16)] for first in range(0, len(frames), 8)]
            (values,) = processor(frames, return_tensors="pt", **options).values()
            return values

        return Library(
            prepare,
            lambda pixels: encode(model, pixels),
            lambda frames: prepare(frames, do_resize=False, do_center_crop=False),
        )

    return stream, make


def image(kind, config, processor, settings, encode=pooled):
    return pictures("image", kind, config, f"{processor}ImageProcessor", settings, encode)


def video(kind, config, processor, settings):
    return pictures("video", kind, config, processor, settings, mean_token)


def from_timm(architecture, arguments=None, **data):
    def make(folder):
        torch.manual_seed(0)
        save_for_hf(seeded(timm.create_model(architecture, **arguments or {})), folder, safe_serialization=True)
        stated = json.loads((folder / "config.json").read_text())["pretrained_cfg"]
        edit_json(folder / "config.json", pretrained_cfg=stated | data)
        model = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0).eval()
        steps = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        last_steps = type(steps)(steps.transforms[-2:])
        return Library(
            lambda frames: torch.stack([steps(Image.fromarray(frame)) for frame in frames]),
            model,
            lambda frames: torch.stack([last_steps(Image.fromarray(frame)) for frame in frames]),
        )

    return "image", make


def sound(kind, config, processor_kind="Wav2Vec2", encode=lambda model, inputs: model(inputs)[0][0], **settings):
    def make(folder):
        model, processor = saved(folder, kind, config), getattr(hf, f"{processor_kind}FeatureExtractor")(**settings)
        processor.save_pretrained(folder)
        return Library(
            lambda samples: processor(samples, sampling_rate=16000, return_tensors="pt")[model.main_input_name],
            lambda inputs: encode(model.base_model, inputs),
        )

    return "audio", make


def ast_steps(model, spectrogram):
    return model(spectrogram)[0][0, 2:].view(12, 101, -1)[:, :100].mean(0)


def whisper_steps(model, spectrogram):
    encoder = model.encoder
    encoder.config.max_source_positions = 500
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:500])
    return encoder(spectrogram)[0][0]


TWO_TOWERS = {"vision_config": VISION, "text_config": SIZE | {"vocab_size": 8}}
STATED = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225], "resample": 3}
CENTRED = CROPPED | STATED | {"do_center_crop": True}
WHISPER = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 0, "encoder_attention_heads": 2, "encoder_ffn_dim": 16}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]}
MOBILEVIT = {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8, 8, 8, 8, 8, 8, 16], "image_size": 64}
EFFICIENTNET = {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128}
LEVIT = {"image_size": 64, "hidden_sizes": [16, 16, 16], "num_attention_heads": [1] * 3, "depths": [1] * 3}
SEW = WAVE | {"conv_kernel": [10, 3, 3, 3, 3, 2, 2], "conv_stride": [5, 2, 2, 2, 2, 2, 2]}

# Each is a stream, and a function that writes the model into a folder.
FAMILIES = {
    "vit": image("ViTForImageClassification", VISION, "ViT", STATED | {"size": 64}, class_token),
    "vit_mae": image(
        "ViTMAEForPreTraining", VISION | {"decoder_num_hidden_layers": 0}, "ViT", SQUARE | STATED, unmasked
    ),
    "dinov2": image("Dinov2Model", VISION | {"image_size": 96}, "Bit", CENTRED),
    "siglip": image("SiglipModel", TWO_TOWERS, "Siglip", SQUARE | STATED),
    "clip": image("CLIPModel", TWO_TOWERS, "CLIP", CENTRED | {"size": 64, "crop_size": 64}),
    "beit": image("BeitForImageClassification", VISION, "Beit", STATED | {"size": 64}),
    "deit": image("DeiTModel", VISION, "DeiT", CENTRED | {"size": 80, "crop_size": 64}),
    "swin": image("SwinModel", SWIN, "ViT", SQUARE | STATED),
    "swinv2": image("Swinv2Model", SWIN | {"pretrained_window_sizes": [3]}, "ViT", SQUARE | STATED),
    "resnet": image("ResNetForImageClassification", RESNET, "ConvNext", STATED | {"size": 70, "crop_pct": 0.875}),
    "convnext_384": image("ConvNextModel", CONVNEXT, "ConvNext", STATED | {"size": 384, "crop_pct": 0.875}),
    "convnext_null_crop": image("ConvNextV2Model", CONVNEXT, "ConvNext", STATED | {"size": 384, "crop_pct": None}),
    "mobilenet": image("MobileNetV1Model", {"depth_multiplier": 0.05}, "MobileNetV1", CENTRED),
    "mobilevit": image("MobileViTModel", MOBILEVIT, "MobileViT", CROPPED),
    "efficientnet": image("EfficientNetModel", EFFICIENTNET, "EfficientNet", SQUARE | STATED | {"resample": 0}),
    "levit": image("LevitModel", LEVIT, "Levit", CENTRED | {"size": {"shortest_edge": 70}}),
    "timm": from_timm("test_resnet.r160_in1k"),
    "timm_squashed": from_timm("test_vit.r160_in1k", crop_mode="squash", interpolation="bilinear"),
    "timm_null_crop": from_timm("test_convnext.r160_in1k", crop_pct=None, tag="someone_elses"),
    "videomae": video("VideoMAEForVideoClassification", VIDEO, "VideoMAEImageProcessor", CENTRED),
    "timesformer": video("TimesformerModel", VIDEO, "VideoMAEVideoProcessor", CENTRED),
    "vivit": video(
        "VivitForVideoClassification", SIZE | {"image_size": 64, "num_frames": 16}, "VivitImageProcessor", CENTRED
    ),
    "wav2vec2": sound("Wav2Vec2ForCTC", WAVE),
    "wav2vec2_layer_norm": sound("Wav2Vec2Model", WAVE | LAYER_NORM, return_attention_mask=True),
    "conformer": sound("Wav2Vec2ConformerModel", WAVE | {"position_embeddings_type": "rotary"}),
    "hubert": sound("HubertModel", WAVE, do_normalize=False),
    "wavlm": sound("WavLMModel", WAVE),
    "data2vec": sound("Data2VecAudioModel", WAVE | {"num_conv_pos_embeddings": 2}),
    "sew": sound("SEWModel", SEW),
    "ast": sound("ASTForAudioClassification", SIZE, "AST", ast_steps),
    "ast_unnormalised": sound("ASTModel", SIZE, "AST", ast_steps, do_normalize=False),
    "whisper": sound("WhisperModel", WHISPER, "Whisper", whisper_steps, chunk_length=10),
}
