"""The `paper` backbones through the workflow, on seeded checkpoints, against torchvision and torchvggish."""

import numpy as np
import plain_extraction as plain
import torch
import xarray
from helpers import TINY, Workdir
from torchvggish import vggish_input
from torchvision.transforms.functional import normalize

from avlearn import synthetic


def test_the_workflow_gives_the_reference_networks_features(paper_features, tmp_path):
    for split, label, picture in [("train", "a", "dots"), ("train", "b", "rings"), ("test", "a", "waves")]:
        synthetic.write_clip(
            tmp_path / f"v/{split}/{label}/0.mp4", picture, "siren", seconds=1.25 if split == "test" else 0.25
        )
    config = {"features": paper_features, "methods": ["had"], "training": TINY, "keep_frames": True}
    work = Workdir(tmp_path, **config, datasets={"toy": {"root": "v", "class_order": ["a", "b"]}})
    work.run("results/toy_1phase.json", "decoded/toy.zarr")
    results = work.read("results/toy_1phase.json")
    assert [backbone["official"] for backbone in results["backbones"].values()] == [False] * 3
    assert "resnet152 has unofficial weights" in (tmp_path / "results/tables/toy_1phase.md").read_text()

    ours, decoded = (
        xarray.open_zarr(tmp_path / f"{kind}/toy.zarr").sel(clip="test/a/0.mp4") for kind in ("features", "decoded")
    )

    def scaled(frames, mean, std):
        return normalize(torch.from_numpy(frames.values).permute(0, 3, 1, 2) / 255, mean, std)

    # At 1.25 s, each snippet is one frame; the sound's 15,600-sample patches are kept inside its 20,000.
    starts = np.clip(1000 + 2000 * np.arange(10) - 7800, 0, 20_000 - 15_600)
    video_frames = decoded.frames_128x171_112x112_bilinear_no_antialias
    stacks = scaled(video_frames, [0.43216, 0.394666, 0.37645], [0.22803, 0.22145, 0.216989])
    inputs = {
        "vggish": torch.cat(
            [vggish_input.waveform_to_examples(decoded.sound.values[s : s + 15_600], 16000) for s in starts]
        ),
        "resnet152": scaled(decoded.frames_256_224x224_bilinear[::8], [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        "r2plus1d_18": stacks.unflatten(0, (10, 8)).transpose(1, 2),
    }
    other = xarray.open_zarr(tmp_path / "features/toy.zarr").sel(clip="train/a/0.mp4")
    for name, network in plain.load_networks(paper_features).items():
        expected = plain.run(network, inputs[name].detach(), 5)
        same, different = (
            torch.cosine_similarity(torch.from_numpy(c[name].values).float(), expected) for c in (ours, other)
        )
        assert same.min() >= 0.999 > different.min(), name
