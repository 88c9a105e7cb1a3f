"""Dividing a dataset's classes into phases."""

from itertools import accumulate, pairwise

from avlearn.config.schema import Dataset
from avlearn.errors import UserError, unknown
from avlearn.hashing import digest

EXEMPLARS_PER_CLASS = 10  # the HAD paper's ratio on Kinetics


def class_order(dataset: Dataset, classes: list[str], seed: int) -> list[str]:
    order = dataset.class_order
    if not isinstance(order, list):
        order_seed = seed if order == "per_seed" else order
        return sorted(classes, key=lambda label: digest("class order", order_seed, label))
    for label in order:
        if label not in classes:
            raise UserError(f"class_order: {unknown('class', label, classes)}")
    if omitted := sorted(set(classes) - set(order)):
        raise UserError(f"class_order must list every class, but lacks: {', '.join(omitted)}")
    return order


def _base_size(dataset: Dataset, classes: int, increments: int) -> int:
    """Classes in the base phase: as configured, or the count nearest to half that leaves equal increments."""
    base = dataset.base_classes
    if base is None:
        fitting = range(classes - increments, 0, -increments)
        if not fitting:
            raise UserError(f"{classes} classes are too few for a base phase and {increments} increments.")
        return min(fitting, key=lambda size: abs(2 * size - classes))
    if base >= classes:
        raise UserError(f"base_classes is {base}, which leaves none of the {classes} classes for the increments.")
    if (classes - base) % increments:
        counts = ", ".join(str(n) for n in range(1, classes - base + 1) if (classes - base) % n == 0)
        raise UserError(
            f"The {classes - base} classes after the base phase do not divide into {increments} increments. "
            f"These counts fit: {counts}."
        )
    return base


def _given_sizes(dataset: Dataset, classes: int) -> list[int]:
    """Those that `classes_per_phase` stands for. With one size, the last phase takes the classes that are left."""
    if isinstance(given := dataset.classes_per_phase or [], list):
        if given and sum(given) != classes:
            raise UserError(f"classes_per_phase adds up to {sum(given)}, but the dataset has {classes} classes.")
        return given
    if (base := dataset.base_classes or given) >= classes:
        raise UserError(f"A base phase of {base} classes leaves none of the {classes} for the increments.")
    return [base, *(min(given, classes - known) for known in range(base, classes, given))]


def phase_sizes(dataset: Dataset, classes: int, increments: int) -> list[int]:
    """How many classes each phase brings, base first."""
    if increments == 0:
        return [classes]
    if given := _given_sizes(dataset, classes):
        if len(given) - 1 != increments:
            raise UserError(f"classes_per_phase gives a base phase and {len(given) - 1} increments, not {increments}.")
        return given
    base = _base_size(dataset, classes, increments)
    return [base, *[(classes - base) // increments] * increments]


def default_increments(dataset: Dataset, classes: int) -> list[int]:
    """The protocols built when no target is named: as configured, or up to five increments."""
    if dataset.phases:
        return dataset.phases
    if given := _given_sizes(dataset, classes):
        return [len(given) - 1]
    if dataset.base_classes is None:
        return [min(5, classes // 2)]
    return [max(n for n in range(1, 6) if (classes - dataset.base_classes) % n == 0)]


def phase_classes(dataset: Dataset, classes: list[str], increments: int, seed: int) -> list[list[str]]:
    """The new classes of each phase, base first."""
    order = class_order(dataset, classes, seed)
    ends = accumulate(phase_sizes(dataset, len(order), increments), initial=0)
    return [order[first:stop] for first, stop in pairwise(ends)]


def memory_size(memory: int | None, classes: int) -> int:
    if memory is None:
        return EXEMPLARS_PER_CLASS * classes
    if memory < classes:
        raise UserError(f"memory is {memory}, which is less than one exemplar for each of {classes} classes.")
    return memory
