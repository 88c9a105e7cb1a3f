"""Where each built-in dataset's files are published. Imports nothing heavy."""

from typing import NamedTuple


class Remote(NamedTuple):
    url: str
    into: str  # under the dataset's root
    is_list: bool = False  # a text file of the archives' URLs


def _kinetics(classes: int) -> list[Remote]:
    base = f"https://s3.amazonaws.com/kinetics/{classes}"
    return [
        *(Remote(f"{base}/annotations/{split}.csv", "annotations") for split in ("train", "val")),
        *(Remote(f"{base}/{split}/k{classes}_{split}_path.txt", split, is_list=True) for split in ("val", "train")),
    ]


_KINETICS400 = [
    *_kinetics(400),
    Remote("https://s3.amazonaws.com/kinetics/400/replacement_for_corrupted_k400.tgz", "replacement"),
]
_SERRE = "https://serre-lab.clps.brown.edu/wp-content/uploads/2013/10"
REMOTES = {
    **dict.fromkeys(["kinetics400", "avk100", "avk200", "avk400"], _KINETICS400),
    "extra_avk": _kinetics(600),
    "ucf101": [
        Remote("https://www.crcv.ucf.edu/data/UCF101/UCF101TrainTestSplits-RecognitionTask.zip", "."),
        Remote("https://storage.googleapis.com/thumos14_files/UCF101_videos.zip", "."),
    ],
    "hmdb51": [Remote(f"{_SERRE}/test_train_splits.rar", "."), Remote(f"{_SERRE}/hmdb51_org.rar", ".")],
}
