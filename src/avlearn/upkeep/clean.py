"""Removing what no dataset's latest plan uses."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from avlearn.errors import UserError
from avlearn.files import SCRATCH, bytes_under, read_json, scratch_name
from avlearn.progress import in_units
from avlearn.store.ledger import KINDS, Ledger
from avlearn.workflow import paths
from avlearn.workflow.invocation import alone
from avlearn.workflow.plan import PlannedBatches


def _unused() -> Iterator[tuple[Path, str]]:
    """Each path, and what it is."""
    plans = [PlannedBatches.load(file) for kind in KINDS for file in Path().glob(str(paths.plan(kind, "[!.]*")))]
    if not plans:
        raise UserError(f"There is no plan in {Path.cwd() / paths.STORE}, so what is in use cannot be told.")
    for kind in KINDS:
        for view in Path().glob(str(paths.view(kind, "[!.]*"))):
            if not paths.plan(kind, view.stem).exists():
                raise UserError(f"{view} has no plan, so its batches cannot be told. Build it again, or delete it.")
    used = {batch.folder for plan in plans for batch in plan.batches + plan.sources}
    for batch in (batch for kind in KINDS for batch in Ledger(paths.STORE, kind).batches()):
        if batch.folder not in used:
            products = ", ".join(product.rpartition("-")[0] for product in batch.spec["products"])
            yield batch.folder, f"{len(batch.spec['clips'])} clips of {products}"
        elif (damaged := batch.data.with_suffix(".damaged")).exists():
            yield damaged, "damaged"
    for file in Path().glob(str(paths.plan("features", "[!.]*"))):
        plan = read_json(file)
        for spec in sorted((paths.STORE / "runs" / file.stem).glob("*/*/*/run.json")):
            if read_json(spec)["data_digest"] != plan["data_digest"]:
                yield spec.parent, "a run on earlier clips, labels or splits"
    for folder in {paths.view(kind, "").parent for kind in KINDS} | {paths.exported("any").parent, paths.STORE}:
        yield from ((path, "left by a killed job") for path in sorted(folder.glob(SCRATCH)) if path.is_dir())


def clean(remove: bool) -> Iterator[str]:
    with alone():
        unused = {path: (what, bytes_under(path)) for path, what in _unused()}
        for path, (what, size) in unused.items():
            yield f"{in_units(size):>8}  {path}  ({what})"
        total = in_units(sum(size for _, size in unused.values()))
        if not (unused and remove):
            yield f"`avlearn clean --yes` would free {total}." if unused else "Everything is in use."
            return
        for path in unused:
            # Renamed first, so that a kill leaves no half of a batch under its name.
            shutil.rmtree(
                path.rename(scratch_name(paths.STORE / "removed")) if path.is_relative_to(paths.STORE) else path
            )
        yield f"Freed {total}."
