"""Each layout lists a dataset's clips; nothing after the index knows about layouts."""

from collections.abc import Callable

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts import folders, kinetics, table

LAYOUTS: dict[str, Callable[[DatasetFiles], list[Clip]]] = {
    "folders": folders.list_clips,
    "kinetics": kinetics.list_clips,
    "table": table.list_clips,
}
