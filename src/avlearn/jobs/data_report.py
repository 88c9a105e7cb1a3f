"""Report on a dataset before training, and stop the run if it is unfit."""

from avlearn.datasets.index import Index
from avlearn.errors import UserError
from avlearn.files import write_json, write_text
from avlearn.report import data_report as report
from avlearn.store import paths
from avlearn.store.view import FeatureView


def main(dataset: str, max_unreadable: float) -> None:
    view = FeatureView(paths.view("features", dataset))
    found, page = report.collect(Index.load(paths.index(dataset)), view, max_unreadable), paths.data_page(dataset)
    write_text(page, "\n".join(table.markdown() for table in report.tables(found)))
    if found["problems"]:
        raise UserError("\n".join([*found["problems"], f"{page} has the details."]))
    write_json(paths.data_report(dataset), found, indent=1)
