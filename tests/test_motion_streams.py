"""The patch, focal and flow streams: cutting their CNNs, and the workflow that caches their flow."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import torchvision
import xarray
from helpers import TINY, Workdir, tiny_backbone
from hub_families import edit_json, seeded
from safetensors.numpy import load_file
from timm.models._hub import save_for_hf

import avlearn
from avlearn import synthetic
from avlearn.config.features import BackboneChoice, Features
from avlearn.extractors.backbone import wanted_frames
from avlearn.extractors.cpu import CpuRunner
from avlearn.extractors.cuda import CudaRunner, tuned
from avlearn.extractors.embed import Embedder, create_extractor
from avlearn.extractors.resolve import resolve
from avlearn.extractors.weights import find_weights
from avlearn.flow import pictures
from avlearn.hashing import file_sha256
from avlearn.media.grid import SCENE_GEOMETRY, DecodedClip


def saved(folder, name):
    torch.manual_seed(0)
    if name == "alexnet":
        torch.save(torchvision.models.alexnet().state_dict(), folder / "alexnet.pth")
        return BackboneChoice(
            model=name, weights=str(folder / "alexnet.pth"), sha256=file_sha256(folder / "alexnet.pth")
        )
    save_for_hf(
        timm.create_model(name, **({"zero_init_last": False} if "resnet" in name else {})),
        folder / "timm" / name,
        safe_serialization=True,
    )
    return BackboneChoice(model=f"timm/{name}")


@pytest.mark.parametrize(
    ("name", "width"),
    [("alexnet", 4096), pytest.param("vgg11", 4096, marks=pytest.mark.slow), ("resnet18", 512), ("resnet26", 2048)],
)
@torch.no_grad()
def test_the_stored_activations_and_the_tail_make_the_features(tmp_path, name, width):
    choice = saved(tmp_path, name)
    whole, cut = (
        create_extractor(resolve(choice.model_copy(update={"activations": a}), "patch", tmp_path))
        for a in (False, True)
    )
    weights, frames = find_weights(choice, tmp_path)[0], torch.randint(256, (2, 224, 224, 3), dtype=torch.uint8)
    features = whole.network(weights)(frames)
    assert features.shape == (2, width)
    activations, from_one_pass = cut.trunk_and_tail(weights)(frames)
    torch.testing.assert_close(cut.network(weights)(frames), activations)
    torch.testing.assert_close(from_one_pass, features, atol=1e-4, rtol=1e-3)
    if name == "alexnet":  # fc7, after its ReLU
        torch.manual_seed(0)
        reference = torchvision.models.alexnet().eval()
        reference.classifier = reference.classifier[:6]
        images = torchvision.transforms.functional.normalize(
            frames.permute(0, 3, 1, 2) / 255, whole.pixels.mean, whole.pixels.std
        )
        torch.testing.assert_close(features, reference(images), atol=1e-5, rtol=1e-3)


def test_a_cnn_without_such_layers_is_refused(tmp_path):
    choice = saved(tmp_path, "test_vit").model_copy(update={"activations": True})
    with pytest.raises(avlearn.UserError, match="needs AlexNet, a VGG or a plain ResNet"):
        create_extractor(resolve(choice, "flow", tmp_path)).tail(find_weights(choice, tmp_path)[0])


@pytest.fixture(scope="module")
def streams(tmp_path_factory):
    """A small ResNet's features and activations for two streams, a clip, and what each backbone gives on its own."""
    folder, narrow = tmp_path_factory.mktemp("streams"), {"channels": [16] * 4, "layers": [1, 1, 1, 2]}
    model = seeded(timm.create_model("resnet18", **narrow))
    save_for_hf(model, folder / "own/small", model_args=narrow, safe_serialization=True)
    edit_json(folder / "own/small/config.json", pretrained_cfg={"input_size": [3, 64, 64]})
    choices = Features.parse(dict.fromkeys(["patch", "focal"], "own/small")).choices(with_activations=True)
    backbones = [resolve(choice, stream, folder) for stream, choice in choices]
    clip = DecodedClip.blank(wanted_frames(backbones))
    cells = np.random.default_rng(0).integers(256, size=(24, 10, 10, 3))
    clip.frames[SCENE_GEOMETRY].pixels[:] = cells.repeat(32, 1).repeat(32, 2)
    clip.flow[:, 0, 20:90, 30:100] = 60
    weights, shared = find_weights(backbones[0].choice, folder)[0], replace(clip)
    alone = {b.id: create_extractor(b).network(weights)(create_extractor(b).rows(shared)) for b in backbones}
    return folder, backbones, clip, alone


@pytest.mark.parametrize("runner", [CpuRunner, CudaRunner])
@pytest.mark.parametrize(("lacking", "in_float32"), [([0, 1, 2, 3], [3]), ([2], [])], ids=["all", "activations"])
def test_boxes_pictures_and_trunks_are_computed_once(streams, monkeypatch, runner, lacking, in_float32):
    folder, every, clip, alone = streams
    backbones, calls = [every[k] for k in lacking], Counter()

    def counted(name, function):
        return lambda *arguments: calls.update([name]) or function(*arguments)

    if runner is CudaRunner:
        monkeypatch.setattr(Embedder, "_runner", lambda self, device, _, b: runner(lambda: self._network(b), device))
    established = {b.id: ["float16" if runner is CudaRunner else "bfloat16"] for b in backbones}
    established |= {every[k].id: ["float32"] for k in in_float32}
    with Embedder(backbones, folder, "cpu", precisions=established) as embedder:
        monkeypatch.setattr(runner, "__call__", counted("network", runner.__call__))
        monkeypatch.setattr(pictures, "action_boxes", counted("boxes", pictures.action_boxes))
        monkeypatch.setattr(pictures, "PICTURES", {k: counted(k, make) for k, make in pictures.PICTURES.items()})
        (record,) = embedder.embed(replace, [clip])
        precisions = embedder.precision()
    used = {backbone.stream for backbone in backbones}
    assert calls == {"boxes": 1, "network": len(used), **dict.fromkeys(used, 1)}
    for b in backbones:
        found = torch.from_numpy(record[b.id]).float()
        assert torch.cosine_similarity(found, alone[b.id]).min() >= 0.999
        if b.stream == "focal":  # its activations keep its features in float32 too
            assert precisions[b.id][0]["precision"] == "float32"
            torch.testing.assert_close(found, alone[b.id], atol=1e-3, rtol=1e-3)


def test_a_trunk_with_a_tail_has_its_batch_norm_folded_for_a_gpu(streams):
    folder, backbones, *_ = streams
    network = create_extractor(backbones[2]).trunk_and_tail(find_weights(backbones[2].choice, folder)[0])
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in tuned(network).modules())


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("motion")
    for picture in ("dots", "rings", "checks"):
        for split in ("train", "test"):
            synthetic.write_clip(folder / "v" / split / picture / f"{split}.mp4", picture, "hum", seconds=0.17)
    (folder / "v/train/dots/broken.mp4").write_text("not a video")
    features = {"flow": "timm/resnet18.a1_in1k"}
    settings = {"methods": ["three_stream_cd_tfd_sfd"], "training": TINY | {"min_steps": 0, "epochs": 1}}
    return Workdir(folder, features=features, **settings, datasets={"toy": {"root": "v", "phases": 1}})


class TestWorkflow:
    def test_flow_is_a_store_of_its_own_and_a_model_solves_it_again_alike(self, work):
        model = "models/toy_1phase/three_stream_cd_tfd_sfd"
        assert work.run("results/toy_1phase.json", "flow/toy.zarr", model)["solve_flow"] == 1
        flow, features = (xarray.open_zarr(work.folder / kind / "toy.zarr") for kind in ("flow", "features"))
        assert (flow.flow.shape, flow.flow.dtype) == ((6, 24, 2, 224, 224), np.int8)
        assert features.flow_resnet18_a1_in1k.shape == (6, 24, 512)
        (run,) = work.read("results/toy_1phase.json")["methods"]["three_stream_cd_tfd_sfd"]["runs"]
        top = load_file(work.folder / run["folder"] / "phase1/predictions.safetensors")["top"]
        predictions = avlearn.predict(work.folder / model, work.folder / "v/test")
        assert [list(prediction.scores) for prediction in predictions] == np.array(run["class_order"])[top].tolist()

    def test_a_new_cnn_reuses_the_flow(self, work):
        work.config["features"] = dict.fromkeys(["patch", "focal"], tiny_backbone(work.folder))
        work.config["methods"] = ["three_stream_cd"]
        assert work.run("features/toy.zarr") == {"weights": 2, "plan": 1, "extract": 1, "features": 1}

    @pytest.mark.slow
    def test_one_target_builds_the_papers_studies(self, work):
        work.config |= {"features": "three_stream_light", "methods": ["three_stream_cd_tfd_sfd"]}
        work.run("results/toy_three_stream.md", "results/figures/toy_inputs.png")
        page = (work.folder / "results/toy_three_stream.md").read_text()
        assert all(row in page for row in ("3Stream + cD + tfD + sfD", "random start", "Flow alone", "PODNet"))
