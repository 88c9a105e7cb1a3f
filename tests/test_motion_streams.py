"""The patch, focal and flow streams: cutting their CNNs, and the workflow that caches their flow."""

import numpy as np
import pytest
import timm
import torch
import torchvision
import xarray
from helpers import TINY, Workdir, tiny_backbone
from safetensors.numpy import load_file
from timm.models._hub import save_for_hf

import avlearn
from avlearn import synthetic
from avlearn.config.features import BackboneChoice
from avlearn.extractors.embed import create_extractor
from avlearn.extractors.resolve import resolve
from avlearn.extractors.weights import find_weights
from avlearn.hashing import file_sha256
from avlearn.models.tail import Tail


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
    torch.testing.assert_close(
        Tail.from_state(cut.tail(weights))(cut.network(weights)(frames)), features, atol=1e-4, rtol=1e-3
    )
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
