"""The studies that are figures. Each takes a results document for every protocol that it covers."""

from pathlib import Path

import numpy as np

from avlearn.report.figures import COLOURS, draw_phase_curves, figure, phase_curves
from avlearn.report.summary import Results
from avlearn.studies.catalogue import SWEEPS


def _note(results: Results, text: str) -> str:
    return " ".join([f"{results['dataset']}, {results['phases']} phases. {text}", *results["notes"]])


def curves(files: list[Path], protocols: list[Results]) -> None:
    phase_curves(files, protocols, list(protocols[0]["methods"]))


def variants(files: list[Path], protocols: list[Results]) -> None:
    (results,) = protocols
    key = "HAD-N: low-level noise also trains the classifier. HAD-A: sound alone. HAD-V: picture alone."
    panels = {"(a) Where the noise acts": ["HAD", "HAD-N"], "(b) Modalities": ["HAD", "HAD-A", "HAD-V"]}
    with figure(files, 7, 3.1, _note(results, key)) as canvas:
        for axes, (title, names) in zip(canvas.subplots(1, 2), panels.items(), strict=True):
            draw_phase_curves(axes, results, [name for name in names if name in results["methods"]])
            axes.set_title(title)
            axes.legend(ncols=3)


def sweeps(files: list[Path], protocols: list[Results]) -> None:
    (results,) = protocols
    swept = list(dict.fromkeys(name.partition("=")[0] for name in results["methods"]))
    key = f"On {results['clips']['val']} validation clips. Dots: seeds. Bars: 95% intervals."
    with figure(files, 7 if len(swept) > 1 else 3.5, 2.7, _note(results, key)) as canvas:
        panels = canvas.subplots(1, len(swept), sharey=True, squeeze=False)[0]
        for axes, setting in zip(panels, swept, strict=True):
            symbol, values = SWEEPS[setting]
            arms = [results["methods"][f"{setting}={value}"] for value in values]
            places = np.arange(len(values))
            axes.vlines(places, *np.array([arm["aia_interval"] for arm in arms], float).T, color="0.7", linewidth=1)
            axes.plot(places, [[run["aia"] for run in arm["runs"]] for arm in arms], ".", color="0.3", markersize=3)
            axes.plot(places, [arm["aia"] for arm in arms], "o-", color=COLOURS[0])
            axes.set_xticks(places, map(str, values))
            axes.set_xlabel(symbol)
        panels[0].set_ylabel("Validation AIA (%)")


def lipschitz(files: list[Path], protocols: list[Results]) -> None:
    (results,) = protocols
    shift, distances = results["probe"]["shift"], results["probe"]["distances"]
    key = "Root-mean-square change of the fused video feature when every input value is shifted."
    with figure(files, 3.5, 2.9, _note(results, key)) as canvas:
        axes = canvas.subplots()
        axes.bar(np.arange(1, len(distances) + 1), distances, color=COLOURS[0])
        axes.axhline(shift, color=COLOURS[1], linestyle="--", label=f"Input shift {shift:g}")
        axes.axhline(np.mean(distances), color="black", linestyle=":", label=f"Mean {np.mean(distances):.2g}")
        axes.set(xlabel="Training clip", ylabel="Output distance", xticks=np.arange(1, len(distances) + 1))
        axes.set_ylim(0, 1.25 * max(shift, *distances))
        axes.legend(ncols=2, loc="upper center")
