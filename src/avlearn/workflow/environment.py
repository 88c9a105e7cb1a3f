"""Letting the rules' `python -m avlearn.workflow` find the right Python and the right avlearn."""

import os
import sys
from pathlib import Path

from avlearn.workflow.code import PACKAGE


def export_python() -> None:
    # Snakemake's own Python, even if its environment is not activated. A conda environment still comes first.
    _prepend("PATH", Path(sys.executable).parent)
    # That conda environment holds only the libraries.
    if PACKAGE.parent.name == "src":
        _prepend("PYTHONPATH", PACKAGE.parent)


def _prepend(variable: str, folder: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))
