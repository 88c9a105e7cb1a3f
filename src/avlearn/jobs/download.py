"""Fetch a built-in dataset."""

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.layouts.kinetics import among_new_in_600
from avlearn.datasets.listing import choose_classes
from avlearn.downloads import fetch
from avlearn.downloads.catalogue import REMOTES


def main(dataset: str, wanted: DatasetFiles, mirror: str | None) -> None:
    def classes_used(labels: set[str]) -> set[str]:
        """Those that the dataset would take from a whole copy, and so also takes from this one."""
        eligible = among_new_in_600(labels) if wanted.layout == "kinetics600_new" else labels
        return choose_classes(eligible, wanted)

    fetch.download(REMOTES[dataset], wanted.folder, mirror, classes_used)
