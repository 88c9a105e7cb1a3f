"""Every hub family, through both runners, against its own library's model and preprocessing."""

import json
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
import pytest
import torch
import transformers as hf
from helpers import ffmpeg
from hub_families import CENTRED, FAMILIES, SQUARE, VISION, edit_json, from_timm, image

from avlearn import synthetic
from avlearn.config.features import BackboneChoice
from avlearn.errors import UserError
from avlearn.extractors.backbone import wanted_frames
from avlearn.extractors.cpu import CpuRunner
from avlearn.extractors.cuda import CudaRunner
from avlearn.extractors.embed import DeviceEmbedder, create_extractor
from avlearn.extractors.families.transformers_hub import _inert
from avlearn.extractors.resolve import resolve
from avlearn.extractors.weights import find_weights
from avlearn.media.decode import decode
from avlearn.media.grid import SOUND_SAMPLES, DecodedClip, Geometry, Source
from avlearn.threads import thread_pool

MODEL = BackboneChoice(model="org/name")
WHOLE_FRAME = Geometry((120, 180), (120, 180))
SECONDS = (2.5, 10, 0.125, 2.5, 6.375)


@pytest.fixture(scope="module")
def blotches(tmp_path_factory):
    """A clip of coloured blotches: smooth enough that two resizers agree, and unlike itself when cropped wrongly."""
    folder, random = tmp_path_factory.mktemp("clip"), np.random.default_rng(0)
    for number in range(3):
        coarse = random.integers(256, size=(5, 7, 3), dtype=np.uint8)
        cv2.imwrite(str(folder / f"{number}.png"), cv2.resize(coarse, (180, 120), interpolation=cv2.INTER_CUBIC))
    ffmpeg("-r", 8, "-i", folder / "%d.png", "-c:v", "png", folder / "clip.mov")
    return Source(str(folder / "clip.mov"))


@cache
def sounding(seconds):
    random = np.random.default_rng(round(8 * seconds))
    sound = np.concatenate([synthetic.play(name, 1, random) for name in random.permutation(synthetic.SOUNDS)])
    sound = (sound + random.normal(0, 0.01, len(sound))).astype("float32")[:SOUND_SAMPLES]
    sound[round(16000 * seconds) :] = 0
    return replace(DecodedClip.blank({}), seconds=seconds, sound=sound)


def from_both_runners(backbone, folder, clips):
    def network():
        return create_extractor(backbone).network(find_weights(backbone.choice, folder)[0])

    with thread_pool(2) as cores:
        for runner in (CpuRunner(backbone.id, network, cores, 2), CudaRunner(network, torch.device("cpu"))):
            embedder = DeviceEmbedder([backbone], partial(lambda runner, _: runner, runner), {})
            prepared = [embedder.prepare(clip) for clip in clips]
            records = embedder(prepared, [torch.cat([each.rows[0] for each in prepared])])
            yield [torch.from_numpy(record[backbone.id]).float() for record in records]


def assert_same_features(features, expected):
    assert torch.cosine_similarity(features, expected).min() >= 0.999
    # Small random models give like directions for any input, so the values are compared too, as far as float16 goes.
    assert (features - expected).norm() <= 2e-3 * expected.norm()


def tenths(steps):
    return torch.stack([steps[len(steps) * k // 10 : -(-len(steps) * (k + 1) // 10)].mean(0) for k in range(10)])


def expected_of_sound(name, library, clip):
    steps = library.encode(library.prepare(clip.sound[: clip.sound_samples]))
    if name.startswith(("ast", "whisper")):  # their processors pad to a fixed window
        steps = steps[: max(1, round(len(steps) * clip.seconds / 10))]
    return tenths(steps)


def expected_of_pictures(backbone, library, clip):
    ours, whole = (list(clip.frames[geometry].values()) for geometry in (backbone.pixels.geometry, WHOLE_FRAME))
    inputs, own_inputs = library.normalise(ours), library.prepare(whole)
    assert (inputs - own_inputs).abs().mean() < 0.05 * own_inputs.std()
    return library.encode(inputs).unflatten(0, (10, -1)).mean(1)


@pytest.mark.parametrize("name", FAMILIES)
@torch.no_grad()
def test_a_hub_family_gives_its_own_librarys_features(tmp_path, blotches, name):
    stream, make = FAMILIES[name]
    library, backbone = make(tmp_path / MODEL.model), resolve(MODEL, stream, tmp_path, "float32")
    if stream == "audio":
        clips = [sounding(seconds) for seconds in SECONDS]
        expected = [expected_of_sound(name, library, clip) for clip in clips]
    else:
        (slots,) = (wanted := wanted_frames([backbone])).values()
        clips = [decode(blotches, wanted | {WHOLE_FRAME: slots})]
        expected = [expected_of_pictures(backbone, library, clips[0])]
    for features in from_both_runners(backbone, tmp_path, clips):
        assert_same_features(torch.cat(features), torch.cat(expected))


def test_the_last_piece_of_a_timeline_is_not_padded_and_keeps_a_step_a_second(tmp_path, caplog):
    library = FAMILIES["wav2vec2"][1](tmp_path / MODEL.model)
    backbone = resolve(MODEL.model_copy(update={"timeline": True}), "audio", tmp_path, "float32")
    whole, last = (library.encode(library.prepare(sounding(s).sound[: 16000 * s])) for s in (10, 3))
    for features in from_both_runners(backbone, tmp_path, [sounding(10), sounding(3)]):
        assert_same_features(features[0], tenths(whole))
        assert_same_features(features[1], torch.stack([last[a:b].mean(0) for a, b in ((0, 50), (49, 100), (99, 149))]))
    assert "runs in torch" not in caplog.text


def test_settings_saved_inside_a_whole_processor_are_found(tmp_path):
    FAMILIES["dinov2"][1](folder := tmp_path / MODEL.model)
    before, file = resolve(MODEL, "image", tmp_path), folder / "preprocessor_config.json"
    (folder / "processor_config.json").write_text(json.dumps({"image_processor": json.loads(file.read_text())}))
    file.unlink()
    assert resolve(MODEL, "image", tmp_path) == before


def test_a_null_crop_of_a_small_convnext_is_the_usual_seven_eighths(tmp_path):
    FAMILIES["resnet"][1](folder := tmp_path / MODEL.model)
    edit_json(folder / "preprocessor_config.json", crop_pct=None)
    assert resolve(MODEL, "image", tmp_path).pixels.geometry == Geometry(80, (70, 70), "bicubic")


@torch.no_grad()
def test_a_timm_model_is_built_for_the_size_that_it_was_tuned_at(tmp_path):
    library = from_timm("vit_tiny_patch16_224", {"img_size": 64, "depth": 1})[1](folder := tmp_path / MODEL.model)
    edit_json(folder / "config.json", model_args={"depth": 1})  # older exports state the size only as `input_size`
    network = create_extractor(resolve(MODEL, "image", tmp_path)).network(folder / "model.safetensors")
    frames = np.random.default_rng(0).integers(256, size=(2, 64, 64, 3), dtype=np.uint8)
    assert_same_features(network(torch.from_numpy(frames)), library.encode(library.normalise(frames)))


UNMATCHED = {
    "box filter": image("ViTModel", VISION, "ViT", SQUARE | {"resample": 4}),
    "does not reproduce this model's BitImageProcessor": image("ViTModel", VISION, "Bit", CENTRED | {"size": 48}),
    "does not reproduce this model's CLIPImageProcessor": image("ViTModel", VISION, "CLIP", {"do_center_crop": False}),
    "does not reproduce this model's Siglip2ImageProcessor": image("ViTModel", VISION, "Siglip2", {}),
    "a border": from_timm("test_resnet", crop_mode="border"),
    "puts a border": from_timm("test_resnet", crop_pct=1.15),
    "not square": from_timm("test_resnet", input_size=[3, 96, 160]),
    "1 channels": from_timm("test_resnet", {"in_chans": 1}),
}


@pytest.mark.parametrize("cause", UNMATCHED)
def test_preprocessing_that_cannot_be_matched_is_refused(tmp_path, cause):
    UNMATCHED[cause][1](tmp_path / MODEL.model)
    with pytest.raises(UserError, match=f"org/name is not supported.*{cause}"):
        resolve(MODEL, "image", tmp_path)


def test_types_that_transformers_lacks_are_refused(tmp_path):
    FAMILIES["vit"][1](folder := tmp_path / MODEL.model)
    edit_json(folder / "preprocessor_config.json", image_processor_type="Own", auto_map={"AutoImageProcessor": "a.Own"})
    with pytest.raises(UserError, match="no picture processor for org/name"):
        resolve(MODEL, "image", tmp_path)
    edit_json(folder / "config.json", model_type="own")
    with pytest.raises(UserError, match=f"'own', which transformers {hf.__version__} does not have"):
        resolve(MODEL, "image", tmp_path)


@pytest.mark.parametrize(
    ("name", "stream"), [("dinov2", "audio"), ("dinov2", "video"), ("videomae", "image"), ("hubert", "image")]
)
def test_a_model_under_the_wrong_stream_is_refused(tmp_path, name, stream):
    FAMILIES[name][1](tmp_path / MODEL.model)
    with pytest.raises(UserError, match="org/name"):
        resolve(MODEL, stream, tmp_path)


def test_a_config_cannot_ask_for_code():
    config = {
        "conv_kernel": [3],
        "auto_map": {},
        "vision_config": {"_attn_implementation": "a/b", "attn_implementation": "a/b"},
    }
    assert _inert(config) == {"conv_kernel": [3], "vision_config": {}}
