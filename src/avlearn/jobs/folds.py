"""Write the mean of one protocol's results over a dataset's official splits, and its table."""

from avlearn.files import write_json
from avlearn.report.folds import average, folds_table
from avlearn.store import paths
from avlearn.store.run import Comparison
from avlearn.store.view import FeatureView


def main(dataset: str, folds: dict[str, Comparison]) -> None:
    document = average(dataset, [(FeatureView(paths.view("features", name)), each) for name, each in folds.items()])
    output = paths.fold_results(dataset, document["phases"])
    folds_table(document).save(paths.tables(output.stem))
    write_json(output, document, indent=1)
