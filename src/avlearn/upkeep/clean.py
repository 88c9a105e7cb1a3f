"""Removing what no dataset's latest plan uses, or the user's cache."""

from collections.abc import Iterator
from pathlib import Path

from avlearn.errors import UserError
from avlearn.files import SCRATCH, bytes_under, read_json, remove
from avlearn.progress import in_units
from avlearn.store import paths
from avlearn.store.invocation import at_work
from avlearn.store.ledger import KINDS, Ledger
from avlearn.store.plan_file import PlannedBatches
from avlearn.user_cache import cache_folder, store_folder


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
        for spec in sorted((paths.STORE / "runs" / file.stem).glob("*/*/[!.]*/run.json")):
            if read_json(spec)["data_digest"] != plan["data_digest"]:
                yield spec.parent, "a run on earlier clips, labels or splits"
    folders = [folder for kind in KINDS for folder in (paths.view(kind, "").parent, paths.STORE / kind)]
    for folder in [*folders, paths.exported("any").parent, paths.STORE]:
        yield from ((path, "left by a killed job") for path in sorted(folder.glob(SCRATCH)) if path.is_dir())


def clean_directory(confirmed: bool) -> Iterator[str]:
    if not paths.STORE.is_dir():
        advice = "To empty the cache of the commands that read videos, add --cache."
        raise UserError(f"{Path.cwd()} is not a working directory: it has no {paths.STORE}/. {advice}")
    with at_work("avlearn clean"):
        yield from _remove(list(_unused()), confirmed, "avlearn clean --yes", "Everything is in use.")


def clean_cache(confirmed: bool) -> Iterator[str]:
    """List or empty the user's cache. That is safe beside a running command, which extracts again what it loses."""
    found = [(path, "a network, converted for the CPU") for path in sorted(cache_folder().glob("*-openvino*"))]
    found += [(path, "of videos that the commands have read") for path in sorted(store_folder().glob("*"))]
    yield from _remove(found, confirmed, "avlearn clean --cache --yes", f"The cache {cache_folder()} is empty.")


def _remove(found: list[tuple[Path, str]], confirmed: bool, command: str, if_none: str) -> Iterator[str]:
    sizes = [bytes_under(path) for path, _ in found]
    for (path, what), size in zip(found, sizes, strict=True):
        yield f"{in_units(size):>8}  {path}  ({what})"
    if not (found and confirmed):
        yield f"`{command}` would free {in_units(sum(sizes))}." if found else if_none
        return
    for path, _ in found:
        remove(path)
    yield f"Freed {in_units(sum(sizes))}."
