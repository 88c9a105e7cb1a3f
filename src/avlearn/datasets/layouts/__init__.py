"""Each layout lists a dataset's clips; nothing after the index knows about layouts."""

from collections.abc import Callable, Collection

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts import action_lists, ave, folders, kinetics, liris, table, vggsound
from avlearn.datasets.survey import Survey
from avlearn.errors import unknown

LAYOUTS: dict[str, Callable[[DatasetFiles], list[Clip] | Survey]] = {
    "ave": ave.list_clips,
    "folders": folders.survey,
    "hmdb51": action_lists.hmdb51,
    "ucf101": action_lists.ucf101,
    "kinetics": kinetics.list_clips,
    "kinetics600_new": kinetics.new_in_600,
    "liris": liris.list_clips,
    "table": table.survey,
    "vggsound": vggsound.list_clips,
}


def check_layout(files: DatasetFiles) -> None:
    if files.layout not in LAYOUTS:
        raise unknown("layout", files.layout, LAYOUTS)


def survey(files: DatasetFiles, known: Collection[str] = ()) -> Survey:
    """The classes that a model has `known` help to tell which folders are classes."""
    check_layout(files)
    found = folders.survey(files, known) if files.layout == "folders" else LAYOUTS[files.layout](files)
    return found if isinstance(found, Survey) else Survey(found)
