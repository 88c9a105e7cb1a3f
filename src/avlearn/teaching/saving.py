"""Changing a model and saving it, so that neither a kill nor another command at the same moment loses anything."""

import copy
import logging
import os
from collections.abc import Callable
from pathlib import Path

import torch

from avlearn.errors import UserError
from avlearn.files import PathLike, check_writable
from avlearn.teaching.model import Model
from avlearn.teaching.model_file import replacing, version_of

log = logging.getLogger(__name__)


def changed_and_saved(
    change: Callable[[Model | None], tuple[Model, str]],
    start: Model | PathLike | None,
    output: PathLike | None,
    overwrite: bool,
    device: torch.device,
    method: str | None,
) -> Model:
    """`change` is given a model of its own, and returns the changed one with what to tell the user."""
    source = Path(start) if isinstance(start, str | os.PathLike) else None
    continues = bool(output and source and source.resolve() == Path(output).resolve())
    while True:  # it goes round again only when another command has saved the model
        if output is not None:
            _check_output(Path(output), overwrite or continues)
        version = version_of(source) if source and continues else None
        old = Model.load(source, device, method) if source else copy.deepcopy(start)
        assert old is None or isinstance(old, Model)
        model, summary = change(old)
        if output is None or (continues and model is old):
            break
        with replacing(Path(output)):
            if version_of(Path(output)) == version if continues else overwrite or not Path(output).exists():
                model.save(output)
                break
        log.info("Another command has written %s meanwhile.%s", output, " Adding this lesson to that." * continues)
    log.info("%s", summary)
    return model


def _check_output(output: Path, may_replace: bool) -> None:
    """Check that the model can be saved before the slow work starts, so that a wrong path costs nothing."""
    if output.is_dir():
        raise UserError(f"{output} is a folder. A model is one file: give it a name.")
    if output.exists() and not may_replace:
        raise UserError(f"{output} exists. Add to it with --from, replace it with --overwrite, or choose another name.")
    check_writable(output)
