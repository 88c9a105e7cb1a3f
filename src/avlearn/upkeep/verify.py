"""Finding damaged stores, and setting them aside so that the next run makes them again."""

from pathlib import Path

from avlearn.errors import DamagedStore, UserError
from avlearn.progress import progress
from avlearn.store import paths
from avlearn.store.arrays import check_whole
from avlearn.store.invocation import at_work
from avlearn.store.ledger import KINDS, Ledger
from avlearn.threads import thread_pool


def _damage(store: Path) -> str | None:
    try:
        check_whole(store)
    except DamagedStore as error:
        return f"{error} It is now {error.set_aside().name}, and the next run makes it again."
    return None


def verify(threads: int) -> tuple[int, list[str]]:
    """How many stores were read, and what is wrong."""
    if not paths.STORE.is_dir():
        raise UserError(f"{Path.cwd()} is not a working directory: it has no {paths.STORE}/.")
    with at_work("avlearn verify"), thread_pool(threads) as pool:
        batches = [batch for kind in KINDS for batch in Ledger(paths.STORE, kind).batches()]
        problems = [f"{batch.data} is missing. The next run makes it again." for batch in batches if batch.is_lost]
        stores = [batch.data for batch in batches if batch.data.exists()]
        stores += [view for kind in KINDS for view in sorted(Path().glob(str(paths.view(kind, "[!.]*"))))]
        return len(stores), problems + list(
            filter(None, progress(pool.map(_damage, stores), "reading", "store", len(stores)))
        )
