"""A rule's one parameter.

Snakemake compares parameters without their names and does not look at imported code. So a job is
one canonical JSON string, holding its arguments and a digest of whatever else should rerun it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from avlearn.hashing import canonical, digest
from avlearn.workflow.code import imports_digest


def job(call: str, arguments: dict[str, Any], *triggers: object) -> str:
    """A call that reruns when its arguments, its code or `triggers` change."""
    code = imports_digest(f"avlearn.workflow.{call.partition('.')[0]}")
    return canonical({"call": call, "arguments": arguments, "state": digest(code, triggers)})


@dataclass(frozen=True)
class Once:
    """A call whose result is named by all that decides it, and that is skipped if that result exists.

    Snakemake does not compare a parameter of this type, so a new device or weights folder reruns nothing.
    """

    call: str
    arguments: dict[str, Any]
    unless: Path

    def __str__(self) -> str:
        return canonical({"call": self.call, "arguments": self.arguments, "unless": str(self.unless)})
