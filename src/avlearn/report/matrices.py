"""What was forgotten and what was confused, as heat maps."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator

from avlearn.report.figures import figure, short
from avlearn.report.metrics import PhaseOutcome
from avlearn.report.summary import Results, label
from avlearn.report.table import Table

MOST_NAMED, MOST_WRITTEN = 40, 7


def forgetting(files: list[Path], results: Results) -> None:
    """A panel a method: after each phase (down), the accuracy on each phase's classes (across)."""
    columns = min(4, len(results["methods"]))
    rows = -(-len(results["methods"]) // columns)
    with figure(files, 0.9 + 2.2 * columns, 0.3 + 2.2 * rows) as canvas:
        for place, (name, method) in enumerate(results["methods"].items(), 1):
            axes, matrix = canvas.add_subplot(rows, columns, place), np.array(method["accuracy_matrix"], float)
            image = axes.imshow(matrix, cmap="viridis", vmin=0, vmax=100)
            axes.set(title=short(label(results, name)), xlabel="Classes of phase", ylabel="After phase")
            axes.grid(False)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
            for (down, across), value in np.ndenumerate(matrix) if len(matrix) <= MOST_WRITTEN else []:
                if not np.isnan(value):
                    ink = "black" if value > 60 else "white"
                    axes.text(across, down, f"{value:.0f}", ha="center", va="center", fontsize=7, color=ink)
        canvas.colorbar(image, ax=canvas.axes, label="Accuracy (%)", aspect=15 * rows)


def confusion(files: list[Path], outcome: PhaseOutcome, phase_ends: list[int]) -> None:
    size = len(outcome.classes)
    counts = np.bincount(outcome.labels * size + outcome.top[:, 0], minlength=size**2).reshape(size, size)
    side = min(7.5, 3 + 0.16 * size)
    with figure(
        files, side + 0.8, side, "Classes are in the order of learning, and lines divide the phases."
    ) as canvas:
        axes = canvas.subplots()
        shares = 100 * counts / np.maximum(counts.sum(1, keepdims=True), 1)
        # The root keeps a few percent visible among hundreds of classes.
        image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 100), interpolation="nearest")
        axes.set(xlabel="Predicted", ylabel="True")
        axes.grid(False)
        for end in phase_ends[: -1 if len(phase_ends) <= 11 else 1]:
            for line in (axes.axhline, axes.axvline):
                line(end - 0.5, color="0.6", linewidth=0.5)
        if size <= MOST_NAMED:
            axes.set_xticks(range(size), map(short, outcome.classes), rotation=90, fontsize=7)
            axes.set_yticks(range(size), map(short, outcome.classes), fontsize=7)
        canvas.colorbar(image, label="Share of the true class's test clips (%)", shrink=0.6)


def most_confused(outcome: PhaseOutcome, count: int = 10) -> Table:
    wrong = ~outcome.correct
    pairs = Counter(zip(outcome.labels[wrong].tolist(), outcome.top[wrong, 0].tolist(), strict=True))
    rows = [[outcome.classes[true], outcome.classes[said], str(n)] for (true, said), n in pairs.most_common(count)]
    return Table("Most often confused", ["True", "Predicted", "Clips"], rows)
