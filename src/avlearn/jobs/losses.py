"""Plot one protocol's losses."""

from pathlib import Path

from avlearn.files import read_json
from avlearn.report.loss_curves import loss_curves
from avlearn.store import paths
from avlearn.store.run import Comparison


def main(dataset: str, comparison: Comparison) -> None:
    methods, increments = {}, len(comparison.classes) - 1
    for name, _, ((folder, base), *_) in comparison.rows:
        phases = [Path(base or folder, "phase0"), *(Path(folder, f"phase{k}") for k in range(1, increments + 1))]
        title = (comparison.about[name].title if comparison.about else None) or name
        methods[title] = [read_json(phase / "phase.json")["curves"] for phase in phases]
    loss_curves(paths.figures(f"{dataset}_{increments}phase_losses"), methods)
