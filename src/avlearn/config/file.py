"""Checking `config.yaml` before Snakemake reads it, since Snakemake's own error gives no line."""

from pathlib import Path
from typing import Any

import yaml

from avlearn.errors import UserError


def read_settings(path: Path) -> dict[str, Any]:
    """Empty if the file is absent or holds only comments."""
    if not path.exists():
        return {}
    try:
        with path.open("rb") as file:
            values = yaml.safe_load(file) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise UserError(f"{path} should hold `key: value` lines.")
    return values
