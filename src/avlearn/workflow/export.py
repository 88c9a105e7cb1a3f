"""The job that makes a self-contained model of a finished run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from avlearn.methods.calibration import Calibration
from avlearn.methods.phases import load_phase
from avlearn.models.clips import Clips
from avlearn.teaching.model import Description, Model
from avlearn.teaching.model_file import inputs_of
from avlearn.workflow import paths
from avlearn.workflow.plan import Plan
from avlearn.workflow.training import open_run


def model(run: dict[str, Any], folder: str, output: str, memory: int | None, device: str, threads: int) -> None:
    learner, data = open_run(run, device, threads)
    load_phase(learner, Path(folder, f"phase{len(run['phases']) - 1}"))

    def phases() -> Iterator[tuple[Clips, int, int]]:
        classes = 0
        for new in [data.order] if learner.sees_all_clips else run["phases"]:
            classes += len(new)
            yield data.training_clips(new), classes, run["memory"]

    calibration = Calibration()
    calibration.observe(learner.untaught, phases)

    names = [stream.name for stream in learner.streams]
    backbones = [b for b in Plan.load(paths.plan("features", run["dataset"])).backbones if b.name in names]
    description = Description(
        **inputs_of(data.view, backbones),
        method=run["method"],
        classes=data.order,
        memory=memory if run["memory"] else None,
    )
    Model(description, learner, calibration).save(output)
