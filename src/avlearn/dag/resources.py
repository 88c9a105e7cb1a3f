"""What a job asks a cluster for. These are generous guesses from its size, and they double with each retry.

A job that runs out of time resumes from what it saved, so a low guess costs little.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from avlearn.config.features import MOTION_STREAMS
from avlearn.config.methods.registry import clips_held
from avlearn.files import read_json
from avlearn.store import paths
from avlearn.store.ledger import Kind, Ledger
from avlearn.store.plan_file import Plan
from avlearn.store.run import Run

CLUSTER_THREADS = 8
# Seconds for a clip and product: with a GPU and without, on `CLUSTER_THREADS` cores.
CLIP_SECONDS: dict[Kind, tuple[float, float]] = {"features": (0.2, 1.0), "flow": (0.2, 0.3), "frames": (0.2, 0.2)}
EPOCH_SECONDS = (0.0005, 0.02)  # for a clip
GUESSED_VALUES = 50_000  # a clip's features, before there are any


class Need(NamedTuple):
    mem_mb: float
    runtime: float  # minutes


def requested(need: Callable[[Any], Need]) -> dict[str, Callable[[Any, int], int]]:
    """A rule's resources, from a function of its wildcards."""
    return {
        "mem_mb": lambda wildcards, attempt: math.ceil(need(wildcards).mem_mb) * 2 ** (attempt - 1),
        "runtime": lambda wildcards, attempt: math.ceil(need(wildcards).runtime) * 2 ** (attempt - 1),
    }


def of_files(count: int) -> Need:
    """Listing, hashing and finding shared footage."""
    return Need(2500 + count / 40, 15 + count / 500)


def of_batch(kind: Kind, name: str, has_gpu: bool) -> Need:
    spec = Ledger(paths.STORE, kind).batch(name).spec
    products, clips = len(spec["products"]), len(spec["clips"])
    waiting = 60 * min(clips, 64) * products  # decoded clips ahead of the networks
    return Need(3000 + 1500 * products + waiting, 15 + clips * products * CLIP_SECONDS[kind][not has_gpu] / 60)


def of_view(plan: Plan) -> Need:
    """Any job that reads a whole store in blocks."""
    clips = sum(plan.clips.values())
    return Need(2000 + clips / 50, 10 + clips / (2000 if plan.kind == "features" else 100))


def of_cue(plan: Plan) -> Need:
    clips = sum(plan.clips.values())
    return Need(2000 + min(3000, clips), 20 + clips / 200)


def of_run(run: Run, plan: Plan, has_gpu: bool) -> Need:
    """Memory for the largest phase's features and a copy, and time for every phase's epochs and evaluation."""
    sizes = [sum(plan.training_clips.get(label, 0) for label in classes) for classes in run.phases]
    held = clips_held(run.method, sizes, run.memory)
    seconds = sum(held) * run.settings.get("epochs", 1) * EPOCH_SECONDS[not has_gpu]
    evaluated = len(sizes) * (plan.clips["val"] + plan.clips["test"])
    return Need(
        3000 + 4 * max(held) * _values_a_clip(run) / 1e6,
        15 + (seconds + evaluated * EPOCH_SECONDS[not has_gpu] / 5) / 60,
    )


def _values_a_clip(run: Run) -> int:
    if not (metadata := paths.view("features", run.dataset) / "zarr.json").exists():
        return GUESSED_VALUES
    backbones = [b for b in read_json(metadata)["attributes"]["backbones"].values() if b["id"] in run.backbones]
    return sum(b["width"] * (24 if b["stream"] in MOTION_STREAMS else 10) for b in backbones) or GUESSED_VALUES
