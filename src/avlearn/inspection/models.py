"""A model file or a saved phase, as tables."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from avlearn.extractors.backbone import Backbone
from avlearn.files import read_json
from avlearn.inspection.stores import backbone_table, size_of
from avlearn.report.table import Table
from avlearn.teaching.model_file import model_kind, read_model


def _facts(title: str, values: dict[str, Any]) -> Table:
    def text(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} {text(item)}" for key, item in value.items())
        return (
            "; ".join(map(text, value))
            if isinstance(value, list)
            else f"{value:.4g}"
            if isinstance(value, float)
            else str(value)
        )

    return Table(title, ["Key", "Value"], [[key, text(value)] for key, value in values.items() if value is not None])


def _tensors(arrays: dict[str, np.ndarray]) -> Table:
    rows = [
        [name, " × ".join(map(str, values.shape)), str(values.dtype), str(values.size - np.isfinite(values).sum())]
        for name, values in sorted(arrays.items())
    ]
    return Table("Tensors", ["Name", "Shape", "Type", "NaN or infinite"], rows)


def describe_model(path: Path) -> list[Table]:
    text, arrays = read_model(path, kind := model_kind(path))
    header = json.loads(text)
    facts = header.pop("description", {}) | header
    backbones = [Backbone.model_validate(backbone) for backbone in facts.pop("backbones")]
    facts |= {"streams": None, "phase": None, "phases learnt": facts.get("phase")}
    return [
        _facts(f"{path}: a {kind} of {size_of(path)}, whose checksum matches", facts),
        backbone_table(backbones),
        _tensors(arrays),
    ]


def describe_phase(folder: Path) -> list[Table]:
    return [
        _facts(f"{folder}: a phase of {size_of(folder)}", read_json(folder / "phase.json") | {"curves": None}),
        _tensors(load_file(folder / "model.safetensors")),
    ]
