"""A rule's one parameter.

Snakemake compares parameters without their names and does not look at imported code. So a job is
one canonical JSON string, holding its arguments and a digest of whatever else should rerun it.
"""

from pathlib import Path
from typing import Any

from avlearn.hashing import canonical, digest
from avlearn.workflow.code import imports_digest


def job(call: str, arguments: dict[str, Any], *triggers: object, unless: Path | None = None) -> str:
    """A call that is skipped if `unless` exists; any other reruns when its code or `triggers` change."""
    if unless:
        return canonical({"call": call, "arguments": arguments, "unless": str(unless)})
    code = imports_digest(f"avlearn.workflow.{call.partition('.')[0]}")
    return canonical({"call": call, "arguments": arguments, "state": digest(code, triggers)})
