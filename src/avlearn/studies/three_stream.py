"""The three-stream paper's tables and figures, with its figures as Maraghi and Faez publish them."""

from pathlib import Path

from avlearn.report.figures import draw_phase_curves, figure
from avlearn.report.summary import Results, label, number, reading_notes, score, span
from avlearn.report.table import Table
from avlearn.studies.catalogue import RANDOM_START, WITH_EXEMPLARS

UCF = [("ucf101", 5), ("ucf101", 10), ("ucf101", 25)]
HMDB = [("hmdb51", 5), ("hmdb51", 25)]
KINETICS = [("kinetics400", 5), ("kinetics400", 10), ("kinetics400", 20)]
D, CD, TFD, SFD = "3Stream-D", "3Stream + cD", "3Stream + cD + tfD", "3Stream + cD + tfD + sfD"
# Tables 2 and 3: mean accuracy on each of UCF, HMDB and KINETICS.
_MEAN: dict[str, list[float | None]] = {
    "UCIR": [74.31, 70.42, 63.22, 44.90, 37.04, None, None, None],
    "PODNet": [73.26, 71.58, 70.28, 44.32, 38.76, None, None, None],
    "TCD": [74.89, 73.43, 72.19, 45.34, 40.07, None, None, None],
    CD + WITH_EXEMPLARS: [80.65, 78.33, 76.84, 52.35, 45.63, 64.42, 63.02, 60.74],
    TFD + WITH_EXEMPLARS: [83.24, 81.24, 79.2, 54.28, 47.15, 68.25, 66.83, 64.86],
    D: [69.34, 64.32, 59.86, 45.23, None, 55.3, 52.26, 48.73],
    CD: [74.23, 69.51, 67.12, 48.2, None, 60.4, 58.7, 55.38],
    TFD: [77.05, 74.12, 72.07, 50.75, None, 63.9, 62.43, 60.9],
}
# Tables 3 to 5: final accuracy.
_FINAL: dict[str, list[float | None]] = {
    CD + WITH_EXEMPLARS: [71.32, 68.86, None, None, None, 60.26, 58.34, 55.23],
    TFD + WITH_EXEMPLARS: [76.47, 73.76, None, None, None, 65.78, 63.36, 61.73],
    D: [53.24, 49.63, None, None, None, 46.32, 43.54, 39.6],
    CD: [62.56, 58.5, None, 36.43, None, 56.86, 54.21, 51.63],
    TFD: [66.84, 63.74, None, 40.26, None, 61.42, 60.12, 58.35],
    SFD: [68.17, None, None, 41.14, None, 62.97, None, None],
    "Static": [None, None, None, None, None, 69.84, 69.84, 69.84],
    CD + WITH_EXEMPLARS + RANDOM_START: [70.14, 67.23, None, None, None, None, None, None],
    TFD + WITH_EXEMPLARS + RANDOM_START: [75.31, 72.7, None, None, None, None, None, None],
    D + RANDOM_START: [52.67, 49.0, None, None, None, None, None, None],
    CD + RANDOM_START: [61.45, 57.36, None, None, None, None, None, None],
    TFD + RANDOM_START: [65.27, 62.64, None, None, None, None, None, None],
}
PUBLISHED = {
    (protocol, metric, name): row[column]
    for metric, rows in (("aia", _MEAN), ("fia", _FINAL))
    for name, row in rows.items()
    for column, protocol in enumerate(UCF + HMDB + KINETICS)
}


def _exemplar_note(results: Results) -> list[str]:
    keeping = [
        name for name, arm in results["methods"].items() if arm["runs"][0]["settings"].get("exemplars_per_class")
    ]
    count = results["settings"]["exemplars_per_class"]
    return [f"These keep {count} exemplars a class: {'; '.join(keeping)}."] if keeping else []


def table(title: str, protocols: list[Results]) -> Table:
    """A row for each protocol and method, with the published figures where there are any."""
    rows, theirs = [], []
    for results in protocols:
        for name, arm in results["methods"].items():
            cells = [cell for m in ("aia", "fia") for cell in (score(results, name, m), span(arm[f"{m}_interval"]))]
            rows.append([str(results["phases"]), label(results, name), number(arm["accuracy"][0]), *cells])
            theirs.append(
                [number(PUBLISHED.get(((results["dataset"], results["phases"]), m, name)), 2) for m in ("aia", "fia")]
            )
    header = ["Phases", "Method", "Base", "AIA", "Interval", "FIA", "Interval"]
    notes = [*_exemplar_note(protocols[0]), *reading_notes(protocols[0])]
    if any(map(any, theirs)):
        header += ["Published AIA", "Published FIA"]
        rows = [ours + figures for ours, figures in zip(rows, theirs, strict=True)]
        ours = ", ".join(sorted({backbone["model"] for backbone in protocols[0]["backbones"].values()}))
        notes.append(
            "Published figures are from Maraghi and Faez, not measured here. They train their CNNs on UCF Sports and "
            f"on the base classes, and ours ({ours}) are frozen. Their class orders are unreleased, and their UCIR, "
            "PODNet and TCD use other networks, while ours share the three streams."
        )
    return Table(title, header, rows, notes)


def spatial_table(title: str, protocols: list[Results]) -> Table:
    made = table(title, protocols)
    if SFD not in protocols[0]["methods"]:
        made.notes.insert(
            0, "For the sfD row, list three_stream_cd_tfd_sfd under methods, so that activations are stored."
        )
    return made


def steps(files: list[Path], protocols: list[Results]) -> None:
    """Figure 3: a column for each protocol, with the paper's methods above without exemplars and below with them."""
    baselines = ["UCIR", "PODNet", "TCD"]
    rows = {
        "no exemplars": [*baselines, CD, TFD, D],
        "exemplars": [*baselines, CD + WITH_EXEMPLARS, TFD + WITH_EXEMPLARS],
    }
    with figure(
        files,
        min(7, 2.2 + 2.8 * len(protocols)),
        5.2,
        " ".join([*_exemplar_note(protocols[0]), *protocols[0]["notes"]]),
    ) as canvas:
        grid = canvas.subplots(2, len(protocols), sharey=True, squeeze=False)
        for row, (kind, names) in zip(grid, rows.items(), strict=True):
            for axes, results in zip(row, protocols, strict=True):
                draw_phase_curves(axes, results, names, bands=False)
                axes.set_title(f"{axes.get_title()}\n3Stream with {kind}")
                axes.label_outer()
        canvas.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right upper")
