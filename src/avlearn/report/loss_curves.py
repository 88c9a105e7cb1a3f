"""Each term of each method's loss, over the epochs of all its phases."""

from pathlib import Path
from typing import Any

from avlearn.report.figures import COLOURS, figure, short

Curves = dict[str, list[tuple[int, float]]]  # a phase's, as in its record
COLUMNS, MOST_PANELS, SMALL = 3, 24, 0.001


def _draw(axes: Any, phases: list[Curves]) -> None:
    terms = list(dict.fromkeys(name for curves in phases for name in curves if name.startswith("loss/")))
    styles = {"loss": {"color": "black", "label": " whole loss", "linewidth": 2.2, "alpha": 0.35}} | {
        name: {"color": COLOURS[number % len(COLOURS)], "label": f" {short(name.removeprefix('loss/'), 20)}"}
        for number, name in enumerate(terms)
    }
    lines = {}  # a label starts with a space, as a legend passes over those that start with an underscore
    sizes = [abs(value) for curves in phases for name in styles for _, value in curves.get(name, [])]
    if max(sizes) > 100 * max(min(sizes), SMALL):  # over a narrower range, a log scale would have no ticks
        axes.set_yscale("symlog", linthresh=SMALL, linscale=0.5)
    for phase, curves in enumerate(phases):
        for name in (name for name in styles if name in curves):
            epochs, values = zip(*curves[name], strict=True)
            places = [phase + (epoch - 0.5) / curves["loss"][-1][0] for epoch in epochs]
            (lines[name],) = axes.plot(places, values, marker="." if len(places) < 3 else "", **styles[name])
    axes.set(xlim=(0, len(phases)), xlabel="Phase", ylabel="Mean over an epoch")
    axes.xaxis.get_major_locator().set_params(integer=True, nbins=6)
    axes.yaxis.set_major_formatter("{x:g}")
    if terms:
        axes.legend(handles=list(lines.values()), loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)


def loss_curves(files: list[Path], methods: dict[str, list[Curves]]) -> None:
    trained = [(name, phases) for name, phases in methods.items() if any("loss" in curves for curves in phases)]
    shown, columns = trained[:MOST_PANELS], min(max(len(trained), 1), COLUMNS)
    rows = max(1, -(-len(shown) // columns))
    note = "The first seed of each method. Each term includes its weight."
    note += f" Only the first {MOST_PANELS} methods are shown." * (len(trained) > MOST_PANELS)
    with figure(files, 4.0 * columns, 0.3 + 2.2 * rows, note if shown else "No method here has a loss.") as canvas:
        for place, (name, phases) in enumerate(shown, 1):
            _draw(canvas.add_subplot(rows, columns, place, title=short(name)), phases)
