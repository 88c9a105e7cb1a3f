"""Make a self-contained model of a finished run."""

from collections.abc import Iterator
from pathlib import Path

from avlearn.devices import choose_devices
from avlearn.footage.probe import Probes, sketches_of
from avlearn.methods.calibration import Calibration, Phase
from avlearn.methods.phases import load_phase
from avlearn.methods.runs import open_run
from avlearn.store import paths
from avlearn.store.plan_file import saved_plan
from avlearn.store.run import Run
from avlearn.teaching.inputs import inputs_of
from avlearn.teaching.model import Description, Model
from avlearn.teaching.own_code import method_record
from avlearn.teaching.taught import taught_as, with_clips


def main(
    run: Run, output: Path, memory: int | None, described: dict[str, list[str]], *, device: str, threads: int = 1
) -> None:
    learner, data = open_run(run, choose_devices(device)[0], threads)
    load_phase(learner, run.phase_folder(run.increments))

    def phases() -> Iterator[Phase]:
        steps = [data.order] if learner.sees_all_clips else run.phases
        for count, new in enumerate(steps, 1):
            validation = data.validation_clips(learner.settings, steps[:count])
            yield data.training_clips(new), sum(map(len, steps[:count])), run.memory, validation

    calibration = Calibration()
    calibration.observe(learner.untaught, phases)

    names = [stream.name for stream in learner.streams]
    backbones = [b for b in saved_plan(run.dataset).backbones if b.name in names]
    description = Description(
        **inputs_of(data.view, backbones),
        **method_record(run.method),
        classes=data.order,
        descriptions=described,
        memory=memory if run.memory else None,
    )
    rows = data.view.rows("train", data.order)
    taught = with_clips({}, zip(data.view.labels[rows].tolist(), data.view.column("id")[rows].tolist(), strict=True))
    probes = Probes(paths.FINGERPRINTS)
    sketches = sketches_of(probes, map(taught_as, data.view.column("id")[rows].tolist()))
    Model(description, learner, calibration, taught, sketches).save(output)
