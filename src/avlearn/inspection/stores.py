"""A store or a batch, as tables."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from avlearn.datasets.clip import SPLITS
from avlearn.extractors.backbone import Backbone
from avlearn.files import bytes_under, read_json
from avlearn.progress import in_units, progress
from avlearn.report.table import Table
from avlearn.store.arrays import dimensions, members, open_group, read_chunks, read_rows, readable_rows
from avlearn.store.ledger import Batch

LISTED = 20


def size_of(path: Path) -> str:
    return in_units(bytes_under(path))


def _checks(source: zarr.Array, usable: np.ndarray | None) -> list[str]:
    """For features: their range, the values that are not finite, and the dimensions that never change."""
    if source.dtype != np.float16:
        return ["", "", ""]
    low, high, bad = np.full(source.shape[-1], np.inf), np.full(source.shape[-1], -np.inf), 0
    for chunk in progress(read_chunks(source, usable), source.basename, "chunk", source.nchunks):
        steps = chunk.reshape(-1, source.shape[-1]).astype(np.float32)
        bad += steps.size - np.isfinite(steps).sum()
        low, high = (
            np.fmin(low, np.fmin.reduce(steps, initial=np.inf)),
            np.fmax(high, np.fmax.reduce(steps, initial=-np.inf)),
        )
    return [f"{low.min():.3g} to {high.max():.3g}", str(bad), str((low == high).sum())]


def _capped(title: str, header: list[str], rows: list[list[str]], limit: int) -> Table:
    return Table(
        f"{title}: {len(rows)}", header, rows[:limit], [f"And {len(rows) - limit} more."] * (len(rows) > limit)
    )


def describe(path: Path) -> list[Table]:
    attrs: dict[str, Any] = open_group(path).attrs.asdict()
    arrays = members(path)
    names, is_batch = read_rows(arrays["clip"]).tolist(), "error" in arrays
    variables = [
        [
            name,
            " × ".join(map(str, source.shape)),
            str(source.dtype),
            size_of(path / name),
            *_checks(source, readable_rows(arrays, source)),
        ]
        for name, source in arrays.items()
        if len(dimensions(source)) > 1
    ]
    seconds = read_rows(arrays["seconds"])
    facts = (
        f"Format {attrs['format']}, {size_of(path)}. {len(names)} clips of {seconds.min():g} to {seconds.max():g} s, "
        f"{read_rows(arrays['has_sound']).sum()} with sound."
    )
    header = ["Variable", "Shape", "Type", "Size", "Range", "NaN or infinite", "Dead dimensions"]
    tables = [Table(str(path), header, variables, [facts])]
    if is_batch:
        errors = read_rows(arrays["error"]).tolist()
        skipped = {name: error for name, error in zip(names, errors, strict=True) if error}
        return [
            *tables,
            *_batch_provenance(path, attrs["notes"]),
            _capped("Skipped clips", ["Clip", "Reason"], [*map(list, skipped.items())], LISTED),
        ]
    counts = Counter(zip(read_rows(arrays["label"]).tolist(), read_rows(arrays["split"]).tolist(), strict=True))
    classes = [
        [label, *(str(counts[label, split]) for split in SPLITS)] for label in sorted({key[0] for key in counts})
    ]
    backbones = [
        [
            name,
            about["model"],
            about["sha256"][:16] + " (unofficial)" * (not about["official"]),
            _settings(about),
            _computed(about["computed"]),
        ]
        for name, about in attrs.get("backbones", {}).items()
    ]
    return [
        *tables,
        Table("Backbones", ["Variable", "Model", "Weights' SHA-256", "Settings", "Computed"], backbones),
        _capped("Classes", ["Class", *SPLITS], classes, len(classes)),
        _capped("Skipped clips", ["Clip", "Reason"], [*map(list, attrs["skipped"].items())], LISTED),
    ]


def _settings(about: dict[str, Any]) -> str:
    return ", ".join(
        [about["stream"], *(f"{key} {about[key]}" for key in ("frames_averaged", "steps_a_second") if key in about)]
    )


def _computed(entries: list[dict[str, Any]]) -> str:
    return ", ".join(sorted({f"{entry['precision']} on {entry['device']}" for entry in entries}))


def _batch_provenance(path: Path, notes: list[dict[str, Any]]) -> list[Table]:
    inputs = Batch(path.parent).inputs
    products = read_json(inputs)["products"] if inputs.exists() else []
    backbones = [Backbone.model_validate(product) for product in products if isinstance(product, dict)]
    computed = [[b.id, _computed([entry for note in notes for entry in note.get(b.id, [])])] for b in backbones]
    return [backbone_table(backbones), Table("Computed", ["Variable", "Precision"], computed)]


def backbone_table(backbones: list[Backbone]) -> Table:
    rows = [
        [
            backbone.name,
            backbone.choice.model,
            backbone.sha256[:16] + " (unofficial)" * (not backbone.official),
            f"{backbone.stream}, version {'.'.join(map(str, backbone.version))}"
            + (f", {backbone.pixels.frames} {backbone.pixels.geometry.name} a snippet" if backbone.pixels else ""),
        ]
        for backbone in backbones
    ]
    return Table("Backbones", ["Name", "Model", "Weights' SHA-256", "Settings"], rows)
