"""`learn`, which teaches a model from names, class folders or a clip table."""

import copy
import logging
import os
import tempfile
from pathlib import Path
from typing import Any

from avlearn.config.schema import Compute
from avlearn.devices import choose_devices
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction
from avlearn.files import PathLike
from avlearn.teaching.choices import Choices
from avlearn.teaching.model import Model
from avlearn.teaching.model_file import replacing, version_of
from avlearn.teaching.teacher import teach
from avlearn.teaching.texts import Names, parse_names

log = logging.getLogger(__name__)


def learn(
    folder: PathLike | None = None,
    output: PathLike | None = None,
    *,
    names: Names | None = None,
    start_from: Model | PathLike | None = None,
    method: str | None = None,
    features: str | dict[str, Any] | None = None,
    settings: dict[str, Any] | None = None,
    memory: int | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
    weights_dir: PathLike = "weights",
) -> Model:
    """Teach a model the clips in `folder` and the classes in `names`, and return it.

    Either may be left out. Unreadable videos are logged and left out.

    Args:
        folder: A folder with a subfolder for each class, a folder with a `clips.csv`, or a clip table.
        output: The file to save the model to, if it is to be saved.
        names: Classes that need no clips. A dict gives each name one or more descriptions, which are read in its
            place, and may also describe the classes of `folder` or of `start_from`.
        start_from: A model to add to, or its file. It keeps its method, features, settings and seed, and learns only
            the clips that it has not been taught. A `Model` that is given here is copied, and stays unchanged.
        method: `ridge` (the default), a method that keeps exemplars, such as `had`, or your own as `file.py:Class`.
            Your own must be named again whenever `start_from` is a file.
        features: A preset of backbones (`balanced` by default), or backbones by stream as in the config.
        settings: The method's settings, such as `{"epochs": 20}`.
        memory: How many exemplars to keep in all. The default is 10 for each class.
        seed: The seed of the method's random choices. The default is 0.
        overwrite: Whether to replace `output` if it exists and is not the file that `start_from` names.
        device: `auto`, `cpu` or `cuda`.
        threads: How many cores to use. The default is all of them.
        weights_dir: A folder that is searched for the backbones' weights before anything is downloaded.

    Raises:
        UserError: If the data or an option is wrong. The message says what to change.
    """
    if not (named := parse_names(names)) and folder is None:
        raise UserError("There is nothing to learn. Give a folder of class folders, a clip table, or --names.")
    compute = Compute.parse({"device": device, "weights_dir": os.fspath(weights_dir)})
    choices, chosen_device = Choices(method, features, settings, memory, seed), choose_devices(compute.device)[0]
    source = Path(start_from) if isinstance(start_from, str | os.PathLike) else None
    continues = bool(output and source and source.resolve() == Path(output).resolve())
    while True:  # it goes round again only when another lesson has been saved
        if output is not None:
            _check_output(Path(output), overwrite or continues)
        version = version_of(source) if source and continues else None
        old = Model.load(source, chosen_device, method) if source else copy.deepcopy(start_from)
        assert old is None or isinstance(old, Model)
        with CachedExtraction(compute, threads) as extraction:
            model, summary = teach(old, None if folder is None else Path(folder), named, choices, compute, extraction)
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
    (folder := output.resolve().parent).mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
