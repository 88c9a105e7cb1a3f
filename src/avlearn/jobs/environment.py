"""What a start of Snakemake sets up for its jobs. This is all that the Snakefile itself writes."""

import atexit
import os
import sys
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

from avlearn.files import remove, scratch_name, sweep, write_text
from avlearn.hashing import digest
from avlearn.jobs import warm_start
from avlearn.progress import DISPLAY
from avlearn.store import invocation, paths

PACKAGE = Path(__file__).parents[1]


def begin() -> None:
    if "--unlock" in sys.argv:  # the user vouches that nothing is running
        remove(invocation.RECORDS)
    os.environ["AVLEARN_INVOCATION"] = uuid.uuid4().hex
    until_exit = ExitStack()
    until_exit.enter_context(invocation.at_work(invocation.WORKFLOW))
    atexit.register(until_exit.close)
    if DISPLAY in os.environ:
        sweep(paths.STATE, "display")
        (inbox := scratch_name(paths.STATE.absolute() / "display")).mkdir()
        os.environ[DISPLAY] = str(inbox)
    if not paths.RECORDS_BEGAN.exists():
        write_text(paths.RECORDS_BEGAN, "")


def offer_warm_starts() -> None:
    """Let the training jobs on this machine share one start of Python."""
    # Elsewhere, system libraries do not survive a fork.
    if sys.platform == "linux" and os.environ.get(warm_start.FOLDER) != "":
        sweep(paths.STATE, "warm")
        (folder := scratch_name(paths.STATE / "warm")).mkdir(mode=0o700)
        os.environ[warm_start.FOLDER] = str(folder)
        atexit.register(remove, folder.absolute())


def export_python() -> None:
    """Let the rules' `python -m avlearn.jobs` find the right Python and the right avlearn."""
    # Snakemake's own Python, even if its environment is not activated. A conda environment still comes first.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    # That conda environment holds only the libraries, and must not see those that lie beside an installed avlearn.
    folder = PACKAGE.parent
    if folder.name != "src":
        (folder := paths.STATE.absolute() / f"path-{digest(str(PACKAGE))}").mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (folder / PACKAGE.name).symlink_to(PACKAGE)
    os.environ["AVLEARN_PATH"] = str(folder)
