"""`edit`, which renames, merges and removes a model's classes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from avlearn.config.schema import Compute
from avlearn.datasets.listing import check_spellings
from avlearn.datasets.unlabelled import Paths, existing_paths
from avlearn.devices import choose_devices
from avlearn.errors import UserError, unknown
from avlearn.extraction.cached import CachedExtraction
from avlearn.files import PathLike
from avlearn.methods.ridge import Ridge
from avlearn.phrases import counted, listed
from avlearn.teaching.model import Model
from avlearn.teaching.regrouping import regrouped
from avlearn.teaching.saving import changed_and_saved
from avlearn.teaching.taking_back import clip_counts, find_taught, ridge_of, taken_back
from avlearn.teaching.texts import checked_text, composed


def edit(
    model: Model | PathLike,
    output: PathLike | None = None,
    *,
    rename: Mapping[str, str] | None = None,
    merge: Mapping[str, Iterable[str]] | None = None,
    remove: str | Iterable[str] = (),
    clips: Paths | None = None,
    overwrite: bool = False,
    method: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    weights_dir: PathLike = "weights",
) -> Model:
    """Change a model's classes, and return the changed model. All the changes go by the labels that it has now.

    Args:
        model: A model or its file. A `Model` is copied, and stays unchanged.
        output: The file to save the changed model to, if it is to be saved. It may be the model's own file.
        rename: For each class, its new label.
        merge: For each new label, the classes that become that one class.
        remove: Classes that are no longer to be predicted. Their clips still shape the scores, unless they are given.
        clips: For `ridge`, videos, folders or tables that hold all the removed classes' clips. Those are taken out.
        overwrite: Whether to replace `output` if it exists and is not the model's own file.
        method: For the file of a model of your own method, its code, as `file.py:Class` or `module:Class`.
        device: `auto`, `cpu` or `cuda`.
        threads: How many cores to use. The default is all of them.
        weights_dir: A folder that is searched for the backbones' weights before anything is downloaded.

    Raises:
        UserError: If a class or an option is wrong. The message says what to change, and the model is unchanged.
    """
    groups = [([old], new) for old, new in (rename or {}).items()]
    groups += [([own] if isinstance(own, str) else list(own), new) for new, own in (merge or {}).items()]
    groups = [(list(map(composed, own)), checked_text(new, "label")) for own, new in groups]
    removed = list(map(composed, [remove] if isinstance(remove, str) else remove))
    if not (groups or removed):
        raise UserError("There is nothing to change. Give --rename, --merge or --remove.")
    if clips is not None and not removed:
        raise UserError("--clips goes with --remove. To take single clips back, use `avlearn learn --take-back`.")
    compute = Compute.of_command(device, weights_dir)
    paths = None if clips is None else existing_paths(clips)

    def change(old: Model | None) -> tuple[Model, str]:
        assert old
        _check(old, groups, removed)
        with CachedExtraction(compute, threads) as extraction:
            old = old if paths is None else _without_clips(old, removed, paths, extraction)
        gone = [label for label in removed if isinstance(old.learner, Ridge) and not clip_counts(old)[label]]
        hidden = list(dict.fromkeys([*old.description.hidden, *removed]))
        about = old.description.model_copy(update={"hidden": hidden, "lessons": old.description.lessons + 1})
        changes = {label: new for own, new in groups for label in own} | dict.fromkeys(gone)
        new = regrouped(replace(old, description=about), changes, compute.weights_folder)
        return new, _summary(
            new, [label for _, label in groups], gone, [label for label in removed if label not in gone]
        )

    return changed_and_saved(change, model, output, overwrite, choose_devices(compute.device)[0], method)


def _check(model: Model, groups: list[tuple[list[str], str]], removed: list[str]) -> None:
    moved, hidden = [label for own, _ in groups for label in own], list(filter(None, model.description.hidden))
    for label in [*moved, *removed]:
        if label not in model.classes and not (label in hidden and label in removed):
            raise unknown("class", label, model.classes)
        if [*moved, *removed].count(label) > 1:
            raise UserError(f"'{label}' is named twice. Make one change to a class at a time.")
    staying, targets = [label for label in model.classes if label not in {*moved, *removed}], [new for _, new in groups]
    for own, new in groups:
        if not own:
            raise UserError(f"Give the classes that are to become '{new}'.")
        if new in staying or targets.count(new) > 1:
            raise UserError(f"There would be two classes called '{new}'. To make them one, list both for --merge.")
        if new in {*hidden, *removed}:
            raise UserError(f"'{new}' is the label of a removed class. Choose another.")
    check_spellings({*staying, *targets})
    if not (staying or targets):
        raise UserError("That would leave the model with no classes.")


def _without_clips(model: Model, labels: list[str], paths: list[Path], extraction: CachedExtraction) -> Model:
    ridge_of(model)
    found = {clip: video for clip, video in find_taught(model, paths, extraction).items() if clip.label in labels}
    for label in labels:
        count, given = clip_counts(model)[label], sum(clip.label == label for clip in found)
        if len(model.taught.get(label, [])) < count:
            raise UserError(
                f"This model was made by avlearn 0.2.0, which kept no list of its clips, so those of '{label}' cannot "
                "be recognised. Learn it again without that class, or leave out --clips to only stop predicting it."
            )
        if given < count:
            raise UserError(
                f"'{label}' was taught {counted(count, 'clip')}, of which {given} are among those given. "
                "Give them all, or leave out --clips to only stop predicting it."
            )
    return taken_back(model, found, extraction) if found else model


def _summary(model: Model, relabelled: list[str], gone: list[str], hidden: list[str]) -> str:
    lines = [f"Removed {listed(map(repr, gone))}, as if never taught."] if gone else []
    for label in (label for label in relabelled if label in model.description.descriptions):
        words = listed(map(repr, model.description.descriptions[label]))
        lines.append(f"'{label}' is still read as {words}. `avlearn learn --describe` changes that.")
    if hidden:
        cure = "give them with --clips" if isinstance(model.learner, Ridge) else "learn the model again without them"
        lines.append(
            f"The model no longer predicts {listed(map(repr, hidden))}, but has not forgotten: those clips still "
            f"shape its scores. To take them out, {cure}."
        )
    return "\n".join([*lines, f"The model knows {counted(len(model.classes), 'class')}."])
