"""The job that fetches a built-in dataset."""

from pathlib import Path

from avlearn.downloads import fetch
from avlearn.downloads.catalogue import REMOTES


def download(dataset: str, root: str, mirror: str | None, threads: int) -> None:
    fetch.download(REMOTES[dataset], Path(root).expanduser(), mirror)
