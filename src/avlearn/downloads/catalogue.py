"""Where each built-in dataset's files are published. Imports nothing heavy."""

from typing import NamedTuple
from urllib.parse import unquote


class Remote(NamedTuple):
    url: str  # as first published: the file's name, its path on a mirror, and what marks it as fetched
    into: str  # under the dataset's root
    is_list: bool = False  # a text file of the archives' URLs
    by_class: bool = False  # each listed archive holds one class, and is named after it
    sources: tuple[str, ...] = ()  # tried in order, in place of `url`
    sha256: str | None = None

    @property
    def name(self) -> str:
        return unquote(self.url).rpartition("/")[2]


def _kinetics(classes: int, list_suffix: str, by_class: bool) -> list[Remote]:
    base = f"https://s3.amazonaws.com/kinetics/{classes}"
    return [
        *(Remote(f"{base}/annotations/{split}.{list_suffix}", "annotations") for split in ("train", "val")),
        *(
            Remote(f"{base}/{split}/k{classes}_{split}_path.txt", split, is_list=True, by_class=by_class)
            for split in ("val", "train")
        ),
    ]


def _hmdb51(name: str, drive_id: str) -> Remote:
    """The Serre Lab has moved its files to Google Drive."""
    moved = f"https://drive.usercontent.google.com/download?id={drive_id}&export=download&confirm=t"
    return Remote(f"https://serre-lab.clps.brown.edu/wp-content/uploads/2013/10/{name}", ".", sources=(moved,))


_KINETICS400 = [
    *_kinetics(400, "csv", by_class=False),
    Remote("https://s3.amazonaws.com/kinetics/400/replacement_for_corrupted_k400.tgz", "replacement"),
]
_UCF101_LISTS = "https://www.crcv.ucf.edu/data/UCF101/UCF101TrainTestSplits-RecognitionTask.zip"
_UCF101_LISTS_COPY = (
    "https://huggingface.co/datasets/quchenyuan/UCF101-ZIP/resolve/main/UCF101TrainTestSplits-RecognitionTask.zip"
)
REMOTES = {
    **dict.fromkeys(["kinetics400", "avk100", "avk200", "avk400", "ks_ci"], _KINETICS400),
    "extra_avk": _kinetics(600, "txt", by_class=True),
    # The checksums are those that TensorFlow Datasets records for the official files.
    "ucf101": [
        Remote(
            _UCF101_LISTS,
            ".",
            sources=(_UCF101_LISTS, _UCF101_LISTS_COPY),  # clients reject the official host's certificate chain
            sha256="5c0d1a53b8ed364a2ac830a73f405e51bece7d98ce1254fd19ed4a36b224bd27",
        ),
        Remote(
            "https://storage.googleapis.com/thumos14_files/UCF101_videos.zip",
            ".",
            sha256="dabf56f573cd19c79e096563529fec8126a2a34e18e10c72eb621dd687532b0d",
        ),
    ],
    "hmdb51": [
        _hmdb51("test_train_splits.rar", "1NQxJWJSYWefyNS-LFYCenFih4gRDUPCX"),
        _hmdb51("hmdb51_org.rar", "17anw5Oxp7lmp9cMwXPOyOpL5olDLmPpj"),
    ],
}
