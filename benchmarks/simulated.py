"""Feature stores of any size, made of noise. They measure time and memory, and say nothing about accuracy."""

from pathlib import Path

import numpy as np

from avlearn.datasets.clip import Clip
from avlearn.store.batch import BatchWriter
from avlearn.store.ledger import Ledger
from avlearn.store.reader import BatchReader
from avlearn.store.view import FeatureView, Variable, write_view


def write_store(folder: Path, clips: list[Clip], backbones: dict, record, batch_clips: int = 2000) -> FeatureView:
    """Batches and a view under `folder`. `backbones` holds their summaries, and `record(clip)` makes a clip's row."""
    by_id = {clip.id: clip for clip in clips}
    timelines = [name for name, summary in backbones.items() if "steps_a_second" in summary]
    batches = Ledger(folder / "store", "features").cover(list(by_id), list(backbones), batch_clips)
    for batch in batches:
        BatchWriter(batch.data, batch.spec["clips"], timelines).write(record(by_id[key]) for key in batch.spec["clips"])
    about = {
        name: {"model": "noise", "official": True, "computed": []} | summary for name, summary in backbones.items()
    }
    variables = [
        Variable(name, name, name, (f"{name}_time", f"{name}_feature"), summary, name in timelines)
        for name, summary in about.items()
    ]
    attrs = {"dataset": "simulated", "skipped": {}, "backbones": about}
    write_view(folder / "features/simulated.zarr", clips, BatchReader(batches), variables, attrs)
    return FeatureView(folder / "features/simulated.zarr")


def noise(random: np.random.Generator, *shape: int) -> np.ndarray:
    return random.standard_normal(shape, np.float32)
