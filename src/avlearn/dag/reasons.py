"""Why a run that was trained before has to be trained again."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from avlearn.config.schema import Config
from avlearn.dag.experiments import Experiments
from avlearn.dag.project import Project
from avlearn.errors import UserError
from avlearn.files import read_json
from avlearn.phrases import listed
from avlearn.store.plan_file import saved_plan
from avlearn.store.run import Run

CHANGES = {
    "data_digest": "the clips, labels or split",
    "backbones": "the backbones",
    "phases": "the classes' order",
    "memory": "the memory",
}
NAMED_MODULES = 3


def what_changed(run: Run, wanted: Iterable[Run]) -> str | None:
    """Since the most alike of its earlier runs, if it has any. Those still `wanted` are other variants' runs."""
    files = set(run.folder.parent.glob("*/run.json")) - {each.folder / "run.json" for each in [run, *wanted]}
    earlier = [_differences(old, run) for file in sorted(files) if (old := read_json(file))["method"] == run.method]
    nearest = min(earlier, key=lambda words: (len(words), len("".join(words))), default=[])
    return listed(nearest) if nearest else None


def _differences(old: dict[str, Any], run: Run) -> list[str]:
    words = [said for key, said in CHANGES.items() if old[key] != getattr(run, key)]
    words += [key for key, value in run.settings.items() if old["settings"].get(key, value) != value]
    if old.get("names", {}) != {key: str(file) for key, file in run.names.items()} and not words:
        words.append("the classes' descriptions")
    if old["code"] != run.code:
        before = old["code"] if isinstance(old["code"], dict) else {}  # 0.2.0's runs name no modules
        edited = [module for module in run.code if before.get(module) != run.code[module]]
        words.append(f"the code of {listed(edited)}" if 0 < len(edited) <= NAMED_MODULES else "the training code")
    return words


class Retraining:
    """Says each reason once. It goes by the saved plans, and so need not wait for the checkpoint."""

    def __init__(self, config: Config, say: Callable[[str], object]) -> None:
        self._experiments, self._say = Experiments(Project(config, saved_plan)), say
        self._said: set[tuple[str, str, str]] = set()

    def explain(self, dataset: str, increments: int | None = None, method: str | None = None) -> None:
        """For the protocols and methods in use, or for only one."""
        names, experiments = defaultdict(list), self._experiments
        with suppress(FileNotFoundError, UserError):  # there is no plan yet, or it no longer fits the config
            for count in experiments.protocols_in_use(dataset) if increments is None else [increments]:
                runs = experiments.configured_runs(dataset, count)
                for name, run in runs:
                    if method in (None, name) and not run.phase_folder(0).exists():
                        reason = what_changed(run, (other for _, other in runs))
                        if reason and (dataset, name, reason) not in self._said:
                            self._said.add((dataset, name, reason))
                            names[reason].append(name)
        for reason, own in names.items():
            self._say(f"{dataset}: training {listed(own)} again, after a change in {reason}.")
