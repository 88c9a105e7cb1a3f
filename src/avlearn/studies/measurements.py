"""What two studies measure on a finished HAD run and its stores."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file

from avlearn.datasets.index import Index
from avlearn.extractors.backbone import Backbone, wanted_frames
from avlearn.files import bytes_under
from avlearn.methods.neural import NeuralLearner
from avlearn.methods.phases import CARRIED, LabelledView

PROBE_CLIPS, PROBE_SHIFT = 10, 0.01


@torch.no_grad()
def lipschitz_probe(learner: NeuralLearner[Any], data: LabelledView) -> dict[str, Any]:
    """How far the fusion module's output moves for a known move of its input, both as root mean squares."""
    rows = np.sort(np.random.default_rng(0).permutation(data.view.rows("train", data.order))[:PROBE_CLIPS])
    inputs = learner.model.inputs(data.read(rows).to(learner.device))
    shifted = {name: values + PROBE_SHIFT for name, values in inputs.items()}
    change = learner.model(shifted).video - learner.model(inputs).video
    return {"shift": PROBE_SHIFT, "distances": change.square().mean(1).sqrt().tolist()}


def bytes_a_clip(index: Index, backbones: list[Backbone], view: Path, clips: int, last_phase: Path) -> dict[str, float]:
    frames = sum(3 * len(slots) * np.prod(geometry.crop) for geometry, slots in wanted_frames(backbones).items())
    exemplars = len(load_file(last_phase / CARRIED)["memory.labels"])
    return {
        "Video files": sum(stamp[0] for stamp in index.stamps.values()) / len(index.clips),
        "The frames that the backbones read, as bytes": float(frames),
        "Features in HAD's saved memory": (last_phase / CARRIED).stat().st_size / exemplars,
        "Features in the compressed store": bytes_under(view) / clips,
    }
