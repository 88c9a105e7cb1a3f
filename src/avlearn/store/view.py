"""A dataset's own copy of its rows, in one Zarr store that xarray opens."""

import math
import shutil
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zarr

from avlearn.datasets.clip import Clip
from avlearn.files import atomic
from avlearn.progress import progress
from avlearn.store.arrays import (
    FORMAT,
    append_steps,
    array,
    blocks_of,
    count_files,
    create_array,
    open_group,
    read_rows,
    read_spans,
)
from avlearn.store.batch import FACTS
from avlearn.store.reader import BatchReader
from avlearn.units import unit_numbers

BLOCK_VALUES, HELD_BYTES = 1 << 24, 1 << 30


class Variable(NamedTuple):
    name: str
    stored_as: str
    product: str | None  # which batches hold it; None if all do
    dimensions: tuple[str, ...]  # after `clip`
    attrs: dict[str, Any]
    is_timeline: bool = False  # without a `clip` dimension: the clips' steps lie end to end


def write_view(
    path: Path, clips: list[Clip], reader: BatchReader, variables: list[Variable], attrs: dict[str, Any]
) -> None:
    ids = [clip.id for clip in clips]
    coordinates = {
        "clip": np.array([clip.name for clip in clips], "T"),
        **{
            key: np.array([getattr(clip, key) for clip in clips], "T")
            for key in ("label", "split", "group", "footage", "id")
        },
        **{fact: reader.read(ids, fact) for fact in FACTS if fact != "error"},
    }
    for variable in (variable for variable in variables if variable.is_timeline):
        counts = reader.read(ids, f"{variable.stored_as}_steps", variable.product)
        coordinates |= {f"{variable.name}_offset": counts.cumsum() - counts, f"{variable.name}_steps": counts}
    with atomic(path) as scratch:
        group = zarr.create_group(scratch, attributes={"format": FORMAT, **attrs})
        for name, values in coordinates.items():
            create_array(group, name, len(ids), np.asarray(values[0]), ["clip"])[:] = values
        for variable in variables:
            if variable.is_timeline:
                _copy_timelines(group, variable, reader, ids, coordinates[f"{variable.name}_steps"])
            else:
                _copy_rows(group, variable, reader, ids)
            array(group, variable.name).update_attributes(
                {"coordinates": " ".join(list(coordinates)[1:]), **variable.attrs}
            )
        group.update_attributes({"files": count_files(scratch)})
        # xarray warns without consolidated metadata, and Zarr warns that version 3 does not specify it.
        with warnings.catch_warnings(action="ignore"):
            zarr.consolidate_metadata(scratch)
    shutil.rmtree(path.with_suffix(".damaged"), ignore_errors=True)


def _copy_rows(group: zarr.Group, variable: Variable, reader: BatchReader, ids: list[str]) -> None:
    example = reader.read(ids[:1], variable.stored_as, variable.product)[0]
    # Zstandard's negative levels skip entropy coding, so features read twice as fast and take a seventh more room.
    level = -1 if example.dtype == np.float16 else 1
    target = create_array(group, variable.name, len(ids), example, ["clip", *variable.dimensions], level)
    step = 8 * target.chunks[0]
    for start in progress(range(0, len(ids), step), variable.name, "block"):
        target[start : start + step] = reader.read(ids[start : start + step], variable.stored_as, variable.product)


def _copy_timelines(
    group: zarr.Group, variable: Variable, reader: BatchReader, ids: list[str], counts: np.ndarray
) -> None:
    for block in progress(blocks_of(counts * variable.attrs["width"], BLOCK_VALUES), variable.name, "block"):
        steps = np.concatenate(reader.read_timelines([ids[row] for row in block], variable.stored_as))
        append_steps(group, variable.name, int(counts[: block[0]].sum()), steps, list(variable.dimensions))


class FeatureView:
    """`features/<dataset>.zarr`, read a few classes at a time."""

    def __init__(self, path: Path) -> None:
        self._group = open_group(path)
        self.attrs: dict[str, Any] = dict(self._group.attrs)
        self._held: dict[str, np.ndarray] = {}
        self.labels, self.splits = self.column("label"), self.column("split")

    def column(self, name: str) -> np.ndarray:
        return read_rows(array(self._group, name))

    @cached_property
    def units(self) -> np.ndarray:
        """Equal numbers for clips joined by footage, and by their group or, without a group, by their file."""
        groups = self.column("group").tolist()
        pairs = zip(groups, self.column("id").tolist(), strict=True)
        files = ["" if group else clip.partition("#")[0] for group, clip in pairs]
        footage = self.column("footage").tolist() if "footage" in self._group else []  # 0.2.0's stores have none
        return np.array(unit_numbers(footage, groups, files))

    def rows(self, split: str, classes: list[str]) -> np.ndarray:
        wanted = set(classes)
        return np.flatnonzero((self.splits == split) & [label in wanted for label in self.labels.tolist()])

    def read(self, name: str, rows: np.ndarray) -> np.ndarray:
        return self._held[name][rows] if name in self._held else read_rows(array(self._group, name), rows)

    def hold(self, backbone_ids: list[str]) -> None:
        """Keep these backbones' features in memory, as far as `HELD_BYTES` allows."""
        for name, backbone in self.attrs["backbones"].items():
            if backbone["id"] in backbone_ids and name not in self._held:
                stored = array(self._group, name)
                if stored.nbytes + sum(held.nbytes for held in self._held.values()) <= HELD_BYTES:
                    self._held[name] = read_rows(stored)

    def timelines(self, name: str, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Each row's [steps, width], read in blocks."""
        source, counts = array(self._group, name), self.column(f"{name}_steps")
        for block in blocks_of(counts[rows] * source.shape[1], BLOCK_VALUES):
            yield from read_spans(source, counts, rows[block])

    def steps(self, name: str, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Each row's [steps, width], whether those are snippets or a timeline."""
        if "steps_a_second" in self.attrs["backbones"][name]:
            return self.timelines(name, rows)
        values = np.full(len(rows), math.prod(array(self._group, name).shape[1:]))
        return (clip for block in blocks_of(values, BLOCK_VALUES) for clip in self.read(name, rows[block]))
