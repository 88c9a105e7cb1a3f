"""Extracting a model's features in memory, with the workflow's own pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from avlearn.config.schema import Compute
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.embed import Embedder, Record
from avlearn.models.clips import Clips
from avlearn.threads import usable_cores


@contextmanager
def embedding(
    backbones: list[Backbone], compute: Compute, threads: int | None, precisions: dict[str, list[str]]
) -> Iterator[Embedder]:
    threads = threads or usable_cores()
    with Embedder(backbones, Path(compute.weights_dir).expanduser(), compute.device, threads, precisions) as embedder:
        yield embedder


def as_clips(records: list[Record], backbones: list[Backbone], labels: list[int], groups: list[int]) -> Clips:
    return Clips(
        {b.name: torch.from_numpy(np.stack([record[b.id] for record in records])) for b in backbones},
        torch.tensor([record["has_sound"] for record in records]),
        torch.tensor(labels),
        torch.tensor(groups),
    )
