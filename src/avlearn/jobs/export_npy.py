"""Write a dataset's features as folders of per-clip `.npy` files."""

from collections import Counter

import numpy as np
import yaml

from avlearn.datasets.clip import Clip
from avlearn.datasets.index import Index
from avlearn.datasets.videos import stem
from avlearn.files import atomic, write_text
from avlearn.hashing import digest
from avlearn.progress import progress
from avlearn.report.table import Table
from avlearn.store import paths
from avlearn.store.view import FeatureView


def _file_names(clips: list[Clip]) -> dict[str, str]:
    """By clip name: its video's stem, as the field names them, with more where that is not unique."""
    stems = {
        clip.name: stem(clip.name.removesuffix(clip.span)) + clip.span.replace("#t=", "_").replace(",", "_")
        for clip in clips
    }
    namesakes = Counter(name.casefold() for name in stems.values())
    return {
        key: f"{name}.npy" if namesakes[name.casefold()] == 1 else f"{name}_{digest(key)[:8]}.npy"
        for key, name in stems.items()
    }


def _groups(view: FeatureView) -> list[str]:
    """A name for each unit of several clips, since the files' reader cannot find shared footage again."""
    units, groups = view.units.tolist(), view.column("group").tolist()
    sizes, names = Counter(units), dict[int, str]()
    for unit, name in [*zip(units, groups, strict=True), *zip(units, view.column("id").tolist(), strict=True)]:
        if name:
            names.setdefault(unit, name)
    return [names[unit] if sizes[unit] > 1 else group for unit, group in zip(units, groups, strict=True)]


def main(dataset: str) -> None:
    view = FeatureView(paths.view("features", dataset))
    names, has_sound = view.column("clip").tolist(), view.column("has_sound")
    files, folders = _file_names(Index.load(paths.index(dataset)).clips), dict[str, list[str]]()
    with atomic(paths.exported(dataset)) as folder:
        for variable, backbone in view.attrs["backbones"].items():
            if "feeds" in backbone:
                continue
            (folder / variable).mkdir(parents=True)
            folders.setdefault(backbone["stream"], []).append(variable)
            for row, stored in enumerate(
                progress(view.steps(variable, np.arange(len(names))), variable, "clip", len(names))
            ):
                # A snippet stands once for each frame that it is the mean of, as loaders of 80 frames expect.
                steps = stored.astype(np.float32).repeat(backbone.get("frames_averaged", 1), axis=0)
                silent = backbone["modality"] == "sound" and not has_sound[row]
                np.save(folder / variable / files[names[row]], np.zeros_like(steps) if silent else steps)
        columns = [
            [f"./{files[name]}" for name in names],
            *(view.column(key).tolist() for key in ("label", "split")),
            _groups(view),
        ]
        write_text(
            folder / "clips.csv",
            Table("", ["path", "label", "split", "group"], list(map(list, zip(*columns, strict=True)))).csv(),
        )
        entry = {"root": ".", "layout": "table", "npy": folders}
        write_text(folder / "config.yaml", yaml.safe_dump({"datasets": {dataset: entry}}, sort_keys=False))
