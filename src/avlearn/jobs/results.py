"""Write one protocol's results, table and figure."""

from avlearn.files import write_json
from avlearn.report.figures import phase_curves
from avlearn.report.results import load_results
from avlearn.report.summary import summary_table
from avlearn.store import paths
from avlearn.store.run import Comparison
from avlearn.store.view import FeatureView


def main(dataset: str, comparison: Comparison) -> None:
    document = load_results(FeatureView(paths.view("features", dataset)), comparison)
    name = f"{dataset}_{document['phases']}phase"
    summary_table(document).save(paths.tables(name))
    phase_curves(paths.figures(name), [document], list(document["methods"]))
    write_json(paths.results(dataset, document["phases"]), document, indent=1)
