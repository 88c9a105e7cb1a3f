"""Each layout lists a dataset's clips; nothing after the index knows about layouts."""

from collections.abc import Callable

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts import action_lists, ave, folders, kinetics, liris, table, vggsound

LAYOUTS: dict[str, Callable[[DatasetFiles], list[Clip]]] = {
    "ave": ave.list_clips,
    "folders": folders.list_clips,
    "hmdb51": action_lists.hmdb51,
    "ucf101": action_lists.ucf101,
    "kinetics": kinetics.list_clips,
    "kinetics600_new": kinetics.new_in_600,
    "liris": liris.list_clips,
    "table": table.list_clips,
    "vggsound": vggsound.list_clips,
}
