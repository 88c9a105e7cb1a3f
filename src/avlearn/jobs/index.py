"""Make a dataset's clip table."""

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.indexing import build_index
from avlearn.store import paths


def main(dataset: str, files: DatasetFiles, threads: int = 1) -> None:
    build_index(files, paths.hash_cache(dataset), threads, paths.FINGERPRINTS).save(paths.index(dataset))
