"""LIRIS-ACCEDE with the violence labels and the shot lists of MediaEval 2015."""

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts.official import find_lists, lines, on_disk
from avlearn.datasets.sheet import read_rows
from avlearn.datasets.videos import stem
from avlearn.errors import UserError

LABELS = {"0": "other", "1": "violence"}


def list_clips(files: DatasetFiles) -> list[Clip]:
    """The development shots are the training side, from which `split.val` takes the validation shots."""
    labels = {}
    for path in find_lists(files, "*violence.txt"):
        for place, row in read_rows(path, ("name", "violence")):
            if row["violence"] not in LABELS:
                raise UserError(f"{place}: violence should be 0 or 1, not '{row['violence']}'.")
            labels[stem(row["name"])] = LABELS[row["violence"]]

    clips = []
    for split, name in (("train", "devset"), ("test", "testset")):
        for place, line in lines(find_lists(files, f"shots-{name}-nl.txt")[0]):
            if (shot := stem(line)) not in labels:
                raise UserError(f"{place}: {shot} is in neither ACCEDEviolence.txt nor MEDIAEVALviolence.txt.")
            clips.append(Clip(f"data/{shot}.mp4", labels[shot], split))
    return on_disk(files, clips)
