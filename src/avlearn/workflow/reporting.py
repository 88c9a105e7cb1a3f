"""The job that writes one protocol's results, table and figure."""

from typing import Any

from avlearn.files import write_json
from avlearn.report.figures import phase_curves
from avlearn.report.results import SavedRun, collect
from avlearn.report.summary import summary_table
from avlearn.store.view import FeatureView
from avlearn.workflow import paths


def load_results(view: FeatureView, protocol: dict[str, Any]) -> dict[str, Any]:
    """The results document of what `Experiments.protocol` describes."""
    increments, settings = len(protocol["classes"]) - 1, protocol["settings"]
    runs = {
        name: (method, [SavedRun.load(folder, base, increments, len(view.labels)) for folder, base in folders])
        for name, method, folders in protocol["arms"]
    }
    return collect(view, protocol["classes"], runs, settings["note"]) | {"settings": settings}


def results(dataset: str, protocol: dict[str, Any], threads: int) -> None:
    document = load_results(FeatureView(paths.view("features", dataset)), protocol)
    name = f"{dataset}_{document['phases']}phase"
    summary_table(document).save(paths.tables(name))
    phase_curves(paths.figures(name), [document], list(document["methods"]))
    write_json(paths.results(dataset, document["phases"]), document, indent=1)
