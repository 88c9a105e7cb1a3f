"""The studies that are tables. Each takes a results document for every protocol that it covers."""

from typing import Any

from avlearn.report.summary import Results, label, number, reading_notes, score, span
from avlearn.report.table import Bold, Table
from avlearn.studies import published

ABBREVIATIONS = {
    "Baseline": "fine-tuning",
    "No terms": "HAD's classification loss alone",
    "HAM": "hierarchical augmentation",
    "HLD": "logit distillation",
    "HCD": "correlation distillation",
    "LMA": "low-level augmentation",
    "HVA": "high-level augmentation",
    "SLD": "video-level logits",
    "DLD": "distribution-level logits",
    "SCD": "snippet-level correlation",
    "VCD": "video-level correlation",
}


def _beside_published(table: Table, results: Results, heading: str, figures: list[Any]) -> Table:
    """Add a column of published figures, if there are any."""
    if any(figures):
        table.header.append(heading)
        for row, figure in zip(table.rows, figures, strict=True):
            row.append(str(figure or ""))
        if (caveat := published.caveat(results)) not in table.notes:
            table.notes.append(caveat)
    return table


def statistics(title: str, protocols: list[Results]) -> Table:
    header = ["Protocol", "Classes", "Train", "Val", "Test", "Base classes", "Memory", "Classes a phase", "Left out"]
    rows = []
    for results in protocols:
        classes, clips, phases = results["classes"], results["clips"], results["phases"]
        counts = [classes[-1], clips["train"], clips["val"], clips["test"], classes[0], results["settings"]["memory"]]
        step = (classes[-1] - classes[0]) // max(phases, 1)
        rows.append([f"{phases} phases", *map(str, [*counts, step, clips["skipped"]])])
    table = Table(title, header, rows, list(protocols[0]["notes"]))
    if theirs := published.STATISTICS.get(protocols[0]["dataset"]):
        rows.append(["Published", *(str(count or "") for count in theirs), "", ""])
        table.notes.append(published.caveat(protocols[0]))
    return table


def methods(title: str, protocols: list[Results]) -> Table:
    names = list(protocols[0]["methods"])
    table = Table(title, ["Method"], [[label(protocols[0], name)] for name in names], reading_notes(protocols[0]))
    for results in protocols:
        prefix = f"{results['phases']} phases:"
        table.header += [f"{prefix} AIA", "Interval", "FIA", "Interval"]
        for row, name in zip(table.rows, names, strict=True):
            for metric in ("aia", "fia"):
                row += [score(results, name, metric), span(results["methods"][name][f"{metric}_interval"])]
        theirs = published.ACCURACY.get((results["dataset"], results["phases"]), {})
        _beside_published(table, results, "Published AIA/FIA", [theirs.get(name) for name in names])
    return table


def _difference(results: Results, first: str, second: str, metric: str) -> list[str]:
    """First minus second and its interval, in bold if that excludes zero over several seeds."""
    if first == second:
        return ["", ""]
    pair = next(pair for pair in results["differences"] if {pair["first"], pair["second"]} == {first, second})
    sign, (low, high) = 1 if pair["first"] == first else -1, pair[metric]["interval"]
    text = f"{sign * pair[metric]['difference'] + 0.0:+.1f}"
    if low is None:
        return [text, ""]
    is_real = low * high > 0 and len(results["methods"][first]["runs"]) > 1
    return [Bold(text) if is_real else text, span(sorted([sign * low, sign * high]))]


PAIRED = (
    "Differences are paired by seed, class order and clip. With several seeds, one is bold if its interval excludes 0."
)


def differences(title: str, protocols: list[Results]) -> Table:
    rows = [
        [
            str(results["phases"]),
            label(results, name),
            *_difference(results, "had", name, "aia"),
            *_difference(results, "had", name, "fia"),
        ]
        for results in protocols
        for name in results["methods"]
        if name != "had"
    ]
    notes = [PAIRED, "The intervals are not corrected for their number.", *protocols[0]["notes"]]
    return Table(title, ["Phases", "Method", "AIA", "Interval", "FIA", "Interval"], rows, notes)


def classes(title: str, protocols: list[Results]) -> Table:
    (results,) = protocols
    by_method = [method["class_accuracy"] for method in results["methods"].values()]
    rows = [[name, *(number(accuracy[name], 0) for accuracy in by_method)] for name in by_method[0]]
    notes = [f"{results['phases']} phases. Classes are in the first seed's order of learning.", *results["notes"]]
    return Table(title, ["Class", *results["methods"]], rows, notes)


def ablation(title: str, protocols: list[Results]) -> Table:
    (results,) = protocols
    rows = [
        [
            name,
            score(results, name, "aia"),
            span(arm["aia_interval"]),
            *_difference(results, name, "No terms", "aia"),
            score(results, name, "fia"),
        ]
        for name, arm in results["methods"].items()
    ]
    key = "; ".join(f"{name}: {meaning}" for name, meaning in ABBREVIATIONS.items() if name in results["methods"])
    notes = [f"{results['phases']} phases. {key}.", PAIRED, *reading_notes(results)]
    table = Table(title, ["Terms", "AIA", "Interval", "Over no terms", "Interval", "FIA"], rows, notes)
    theirs = published.ABLATIONS.get((results["dataset"], results["phases"]), {})
    return _beside_published(table, results, "Published AIA", [theirs.get(name) for name in results["methods"]])


def supervised(title: str, protocols: list[Results]) -> Table:
    (results,) = protocols
    rows = [[name, number(arm["fia"]), span(arm["fia_interval"])] for name, arm in results["methods"].items()]
    table = Table(
        title, ["Input", "Accuracy", "Interval"], rows, ["One network trained on all classes.", *results["notes"]]
    )
    theirs = published.SUPERVISED.get(results["dataset"], {})
    return _beside_published(table, results, "Published", [theirs.get(name) for name in results["methods"]])


def storage(title: str, protocols: list[Results]) -> Table:
    (results,) = protocols
    memory = results["settings"]["memory"]
    rows = [[what, number(size / 1e3), number(size * memory / 1e6)] for what, size in results["bytes_a_clip"].items()]
    table = Table(title, ["What is kept", "A video (kB)", f"{memory} exemplars (MB)"], rows, list(results["notes"]))
    if results["dataset"] in published.STATISTICS:
        table.notes.append(
            "Published, by Zuo et al.: 11.49 MiB a video as frames, and 0.65 MiB as float32 features of every frame."
        )
    return table
