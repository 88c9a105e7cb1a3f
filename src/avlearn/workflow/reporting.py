"""The job that writes one protocol's results, table and figure."""

from typing import Any

from avlearn.files import write_json, write_text
from avlearn.report.figures import phase_curves
from avlearn.report.results import SavedRun, collect
from avlearn.report.summary import summary_table
from avlearn.store.view import FeatureView
from avlearn.workflow import paths

# A method's name, its registered method, and for each seed its run's folder and its base's.
MethodRuns = tuple[str, str, list[tuple[str, str | None]]]


def results(dataset: str, increments: int, methods: list[MethodRuns], settings: dict[str, Any], threads: int) -> None:
    view = FeatureView(paths.view("features", dataset))
    runs = {
        name: (method, [SavedRun.load(folder, base, increments, len(view.labels)) for folder, base in folders])
        for name, method, folders in methods
    }
    document = collect(view, runs, settings["note"]) | {"settings": settings}
    outputs = paths.results(dataset, increments)
    write_text(outputs["table"], summary_table(document).markdown())
    phase_curves([outputs["figure"]], [document], list(runs))
    write_json(outputs["json"], document, indent=1)
