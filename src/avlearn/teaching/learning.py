"""`learn`, which teaches a model from names, class folders or a clip table."""

from pathlib import Path
from typing import Any

from avlearn.config.schema import Compute
from avlearn.datasets.unlabelled import Paths, existing_paths
from avlearn.devices import choose_devices
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction
from avlearn.files import PathLike
from avlearn.teaching.choices import Choices
from avlearn.teaching.lesson import Material
from avlearn.teaching.model import Model
from avlearn.teaching.saving import changed_and_saved
from avlearn.teaching.taking_back import tidied, without
from avlearn.teaching.teacher import teach
from avlearn.teaching.texts import Names, parse_names


def learn(
    folder: PathLike | None = None,
    output: PathLike | None = None,
    *,
    names: Names | None = None,
    background: Paths | None = None,
    take_back: Paths | None = None,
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

    Either may be left out. Unreadable videos are logged and left out. The model's `review` says how well it does in
    cross-validation.

    Args:
        folder: A folder with a subfolder for each class, a folder with a `clips.csv`, or a clip table.
        output: The file to save the model to, if it is to be saved.
        names: Classes that need no clips. A dict gives each name one or more descriptions, which are read in its
            place, and may also describe the classes of `folder` or of `start_from`.
        background: Videos, folders or tables of footage in which no class happens. The model then calls the like
            unknown.
        take_back: Videos, folders or tables of clips that `start_from` was taught wrongly. They are taken out of it
            before anything is learnt, so `folder` may have them under other labels. Only `ridge` can do this.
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
    if not (named := parse_names(names)) and folder is None and background is None and take_back is None:
        raise UserError("There is nothing to learn. Give a folder of class folders, a clip table, or --names.")
    if take_back is not None and start_from is None:
        raise UserError("Clips can be taken back only from a model. Name it with --from.")
    compute = Compute.of_command(device, weights_dir)
    choices = Choices(method, features, settings, memory, seed)
    wrong, quiet = ([] if paths is None else existing_paths(paths) for paths in (take_back, background))
    material = Material(None if folder is None else Path(folder), named, quiet)

    def change(old: Model | None) -> tuple[Model, str]:
        with CachedExtraction(compute, threads) as extraction:
            if not (old and wrong):
                return teach(old, material, choices, compute, extraction)
            choices.kept_from(old)
            model, summary = without(old, wrong, extraction)
            if any(material):
                model, said = teach(model, material, choices, compute, extraction)
                summary += f" {said}"
            return tidied(model, summary, compute.weights_folder)

    return changed_and_saved(change, start_from, output, overwrite, choose_devices(compute.device)[0], method)
