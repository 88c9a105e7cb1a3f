"""Figures sized for a paper's page, told apart by marker as well as by colour."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from avlearn.config.methods.registry import UPPER_BOUNDS
from avlearn.files import atomic
from avlearn.report.summary import Results, label

# Paul Tol's muted scheme, which holds up under colour blindness.
COLOURS = ["#332288", "#CC6677", "#117733", "#D9A400", "#44AA99", "#AA4499", "#5BA8D6", "#882255", "#999933", "#777777"]
MARKERS = "osD^vP<X>*h"
STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "text.parse_math": False,  # a $ in a name is a dollar
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


@contextmanager
def figure(files: list[Path], width: float, height: float, note: str = "") -> Iterator[Figure]:
    """A figure of this size in inches, saved to each file when the block ends."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a script that the font lacks shows as boxes
        canvas = Figure((width, height), layout="constrained")
        yield canvas
        if note:
            canvas.supxlabel(fill(note, int(19 * width)), fontsize=7, color="0.35")
        for file in files:
            with atomic(file) as scratch:
                canvas.savefig(scratch, dpi=200)


def short(name: str, length: int = 28) -> str:
    return name if len(name) <= length else f"{name[: length - 1]}…"


def series_style(number: int) -> dict[str, Any]:
    """Every other series is open and broken, so that it does not hide an equal one."""
    style = {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}
    return style | ({"markerfacecolor": "none", "markersize": 6, "linestyle": (0, (3, 2))} if number % 2 else {})


def draw_phase_curves(axes: Any, results: Results, names: list[str], bands: bool = True) -> None:
    """Accuracy after each phase. With few methods, a band spans their seeds."""
    for number, name in enumerate(names):
        method = results["methods"][name]
        style = {"color": "black", "linestyle": "--"} if method["method"] in UPPER_BOUNDS else series_style(number)
        if not results["phases"]:
            style.setdefault("marker", "_")
        axes.plot(results["classes"], method["accuracy"], label=label(results, name), clip_on=False, **style)
        if bands and len(names) <= 5:
            seeds = np.array([run["accuracy"] for run in method["runs"]])
            axes.fill_between(results["classes"], seeds.min(0), seeds.max(0), color=style["color"], alpha=0.12, lw=0)
    axes.set(xlabel="Classes learnt", ylabel="Accuracy (%)", ylim=(0, 100))
    axes.set_title(f"{results['dataset']}, {results['phases']} phases")
    if len(results["classes"]) <= 11:
        axes.set_xticks(results["classes"])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def phase_curves(files: list[Path], protocols: list[Results], names: list[str]) -> None:
    """A panel for each protocol."""
    columns = min(len(protocols), 2)
    rows = -(-len(protocols) // columns)
    with figure(files, 1.5 + 3.0 * columns + (columns == 1), 3.0 * rows, " ".join(protocols[0]["notes"])) as canvas:
        for place, results in enumerate(protocols, 1):
            axes = canvas.add_subplot(rows, columns, place)
            draw_phase_curves(axes, results, names)
        canvas.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
