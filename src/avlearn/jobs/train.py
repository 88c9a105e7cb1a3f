"""Train a run, or a base phase that runs share, up to its phase `last`."""

import logging
from contextlib import suppress
from importlib import import_module

import torch

from avlearn.config.methods.registry import clips_held
from avlearn.config.plugins import is_plugin, method_class
from avlearn.devices import check_cpu_time, choose_devices, describe
from avlearn.errors import UserError
from avlearn.files import write_text
from avlearn.locks import holding
from avlearn.methods.curves import curves
from avlearn.methods.loss_log import Diverged
from avlearn.methods.phases import run_phases
from avlearn.methods.runs import open_run, open_view
from avlearn.store import paths
from avlearn.store.run import Run

log = logging.getLogger(__name__)

CPU_EPOCH_SECONDS = 0.005  # of one core, for a clip with the `paper` preset's features


def prepare(run: Run) -> None:
    """Load what this run shares with others, in the process that they are all forked from."""
    if not is_plugin(run.method):
        method_class(run.method)
    if "learning_rate" in run.settings:
        import_module("torch._dynamo")  # which every optimiser does, and takes as long as torch itself
    with suppress(ImportError):
        import_module("tensorboard.summary")
    open_view(run.dataset).hold(run.backbones)


def main(run: Run, last: int, *, device: str, tried: str | None = None, threads: int = 1) -> None:
    """For a search's run, `tried` names its variant and values. It shows no test accuracy while it trains."""
    learner, data = open_run(run, choose_devices(device)[0], threads)
    phases, base = run.phases[: last + 1], run.base.phase_folder(0) if run.base else None
    name = "a base phase" if run.is_base else run.method
    log.debug("training %s, seed %d", name, run.seed)
    log.info("training on %s", describe([learner.device]))
    held = clips_held(run.method, [len(data.view.rows("train", classes)) for classes in phases], run.memory)
    pending = sum(held[k] for k in range(bool(base), len(phases)) if not run.phase_folder(k).exists())
    check_cpu_time(device, pending * run.settings.get("epochs", 1) * CPU_EPOCH_SECONDS)
    write_text(run.folder / "run.json", run.model_dump_json(exclude={"base"}))
    shown_in = paths.curves(run.folder, "base" if run.is_base else run.method)
    try:
        # Asking for two phases of one run starts two jobs.
        with (
            holding("training the same run", run.folder / ".lock"),
            curves(shown_in, hidden=["accuracy/test"] * bool(tried)) as learner.record,
        ):
            run_phases(learner, data, phases, run.memory, run.folder, base)
    except Diverged as error:
        raise UserError(f"Training {tried or name} with seed {run.seed} stopped. {error}") from None
    except torch.OutOfMemoryError:
        if device != "auto" or learner.device.type == "cpu":
            raise UserError("Training does not fit in the GPU's memory. Set compute.device to auto or cpu.") from None
        log.warning("the GPU's memory is too small for this phase, so training goes on on the CPU")
        main(run, last, device="cpu", tried=tried, threads=threads)
