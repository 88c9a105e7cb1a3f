"""Checking `config.yaml` before Snakemake reads it, since Snakemake's own error gives no line."""

from pathlib import Path

import yaml

from avlearn.errors import UserError


def holds_settings(path: Path) -> bool:
    """False if the file is absent or holds only comments."""
    if not path.exists():
        return False
    try:
        with path.open("rb") as file:
            return yaml.safe_load(file) is not None
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
