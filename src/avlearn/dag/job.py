"""A rule's one parameter: the arguments of its job's `main`.

Snakemake compares parameters without their names and does not look at imported code. So the parameter is
one canonical JSON string, holding the arguments and a digest of whatever else should rerun the job.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ParamSpec

from pydantic import TypeAdapter

from avlearn.dag.code import code_digests
from avlearn.hashing import canonical, digest

P = ParamSpec("P")
_JSON = TypeAdapter(dict[str, Any])

# Importing the jobs would import torch. So `jobs.index.main` is the real function only to mypy, which checks each
# call against it. When Snakemake runs, it is the name of that function's module.
if TYPE_CHECKING:
    from avlearn import jobs as jobs
else:

    class _JobNames:
        def __getattr__(self, name: str) -> SimpleNamespace:
            return SimpleNamespace(main=f"avlearn.jobs.{name}")

    jobs = _JobNames()


@dataclass(frozen=True)
class Once:
    """Snakemake does not compare a parameter of this type, so a new device or weights folder reruns nothing."""

    text: str

    def __str__(self) -> str:
        return self.text


class Job:
    def __init__(self, main: Callable[P, None], *arguments: P.args, **named: P.kwargs) -> None:
        self._module, self._call = str(main), _JSON.dump_python({"arguments": arguments, "named": named}, mode="json")

    def on_change(self, *triggers: object) -> str:
        """The job reruns when its arguments, its code or `triggers` change."""
        return canonical(self._call | {"state": digest(code_digests(self._module), triggers)})

    def unless(self, result: Path) -> Once:
        """For a result that is named by all that decides it: the job is skipped if it exists."""
        return Once(canonical(self._call | {"unless": str(result)}))
