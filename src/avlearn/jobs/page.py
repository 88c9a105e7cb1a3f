"""Write results/report.html, and the folder of frames beside it."""

from pathlib import Path

from avlearn.datasets.index import Index
from avlearn.files import atomic, read_json, write_text
from avlearn.report.page import detector, protocol
from avlearn.report.page.dataset import describe
from avlearn.report.page.frames import write_frames
from avlearn.report.page.provenance import provenance
from avlearn.report.page.render import Section, render
from avlearn.store import paths
from avlearn.store.view import FeatureView


def main(results: dict[str, list[Path]], threads: int = 1) -> None:
    """`results` has each dataset's results files."""
    with atomic(paths.REPORT_FRAMES) as folder:  # it replaces the last page's frames
        folder.mkdir()
        page = render([_section(dataset, files, folder, threads) for dataset, files in results.items()])
    write_text(paths.REPORT, page)


def _section(dataset: str, files: list[Path], folder: Path, threads: int) -> Section:
    view, experiments = FeatureView(paths.view("features", dataset)), []
    for file in files:
        document = read_json(file)
        experiment = (detector.experiment if "positive" in document else protocol.experiment)(view, document)
        experiments.append((experiment, provenance(document, file.stat().st_mtime), document["notes"]))
    shown = {mistake.clip for each, *_ in experiments for own in each.mistakes.values() for mistake in own}
    table = paths.index(dataset)  # it says where the videos are; without it, the page only lacks frames
    frames = write_frames(folder, Index.load(table), shown, threads) if table.exists() else {}
    return Section(describe(view, read_json(paths.data_report(dataset))), experiments, frames)
