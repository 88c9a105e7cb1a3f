"""Letting the rules' `python -m avlearn.workflow` find the right Python and the right avlearn."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from avlearn.hashing import digest
from avlearn.workflow.code import PACKAGE
from avlearn.workflow.invocation import STATE


def export_python() -> None:
    # Snakemake's own Python, even if its environment is not activated. A conda environment still comes first.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    # That conda environment holds only the libraries, and must not see those that lie beside an installed avlearn.
    folder = PACKAGE.parent
    if folder.name != "src":
        (folder := STATE.absolute() / f"path-{digest(str(PACKAGE))}").mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (folder / PACKAGE.name).symlink_to(PACKAGE)
    os.environ["AVLEARN_PATH"] = str(folder)
