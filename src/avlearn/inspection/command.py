"""Telling what a path is, and showing it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from avlearn.datasets.index import Index
from avlearn.datasets.listing import stamp
from avlearn.datasets.videos import stem
from avlearn.errors import UserError, unknown
from avlearn.inspection import models, stores
from avlearn.media.grid import Source
from avlearn.report.table import Table
from avlearn.store import paths
from avlearn.store.arrays import open_group
from avlearn.store.batch import FACTS
from avlearn.store.ledger import Batch
from avlearn.store.view import FeatureView

NEIGHBOURS = 8


def inspect(path: Path, clip: str | None, plot: Path | None) -> Iterator[Table | str]:
    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg"):
        raise UserError(f"Give the plot a name that ends in .png, .pdf, .svg or .jpg, not {plot}.")
    if not path.exists():
        raise UserError(
            f"There is nothing at {path}. Give a store such as features/<dataset>.zarr, a batch or a model."
        )
    if (path / "spec.json").exists() and not (path := Batch(path).data).exists():
        raise UserError(f"The batch {path.parent} is planned, but not yet whole.")
    is_store = path.suffix == ".zarr" or (path / "zarr.json").exists()
    if (clip or plot) and not (is_store and "dataset" in open_group(path).attrs):
        raise UserError("--clip and --plot need a dataset's store, such as features/<dataset>.zarr.")
    if clip:
        yield from _clip(path, clip, plot)
    elif is_store:
        yield from stores.describe(path)
    else:
        yield from models.describe_phase(path) if (path / "phase.json").exists() else models.describe_model(path)
    if plot and not clip:
        from avlearn.report.feature_map import draw_map

        if not (features := _features_of(path)):
            raise UserError("A map is made from features. Build this dataset's features/<dataset>.zarr first.")
        draw_map([plot], features)
        yield f"The map is in {plot}."


def _beside(store: Path, relative: Path) -> Path:
    """A path in the working directory that the store belongs to."""
    return Path(os.path.abspath(store)).parents[1] / relative  # noqa: PTH100 (a linked folder must not be followed)


def _features_of(store: Path) -> FeatureView | None:
    view = FeatureView(store)
    sibling = _beside(store, paths.view("features", view.attrs["dataset"]))
    return view if "backbones" in view.attrs else FeatureView(sibling) if sibling.exists() else None


def _find(view: FeatureView, wanted: str) -> int:
    """Find a clip by its name, by its id, or by its file's stem if no other clip has that stem."""
    names = view.column("clip").tolist()
    for keys in (names, view.column("id").tolist(), [stem(name) for name in names]):
        rows = [row for row, key in enumerate(keys) if key in (wanted, stem(wanted) if keys is not names else None)]
        if len({names[row] for row in rows}) == 1:
            return rows[0]
    if reason := view.attrs["skipped"].get(wanted):
        raise UserError(f"{wanted} was left out: {reason}.")
    raise unknown("clip", wanted, names[:5000])


def _source(store: Path, view: FeatureView, row: int) -> Source | None:
    """The clip's video, if it is still what the store was made from."""
    file, key = _beside(store, paths.index(view.attrs["dataset"])), view.column("id")[row]
    try:
        index = Index.load(file)
    except (FileNotFoundError, KeyError):  # the workflow makes it again when it is missing or out of date
        return None
    if index.arrays or not (clip := next((clip for clip in index.clips if clip.id == key), None)):
        return None
    video, indexed = index.files(clip)[0]
    return index.source(clip) if stamp(video) == tuple(indexed) else None


def _clip(store: Path, wanted: str, plot: Path | None) -> Iterator[Table | str]:
    from avlearn.inspection.clip import decode_with_flow, draw_clip
    from avlearn.report.feature_map import neighbours

    features = _features_of(store)
    view = features or FeatureView(store)
    row, names = _find(view, wanted), view.column("clip")
    facts = {key: view.column(key)[row] for key in ("label", "split", "group", "id", *FACTS) if key != "error"}
    yield Table(names[row], ["Key", "Value"], [[key, str(value)] for key, value in facts.items()])
    if features:
        rows = [
            [names[k], view.labels[k], view.splits[k], f"{cosine:.3f}"]
            for k, cosine in neighbours(view, row, NEIGHBOURS)
        ]
        yield Table("Nearest neighbours", ["Clip", "Label", "Split", "Cosine"], rows)

    source = _source(store, view, row)
    decoded = decode_with_flow(source) if source else None
    if not decoded:
        yield "Its video is not at hand, or has changed, so frames, flow and sound are not drawn."
    steps = {
        name: next(view.steps(name, np.array([row])))
        for name, about in view.attrs.get("backbones", {}).items()
        if "feeds" not in about and (facts["has_sound"] or about["modality"] == "picture")
    }
    if decoded or steps:
        plot = plot or Path("clip_{}.png".format(re.sub(r"[^\w.-]", "_", stem(names[row]))))
        draw_clip(plot, f"{names[row]} ({facts['label']})", facts["seconds"], decoded, steps)
        yield f"The picture is in {plot}."
