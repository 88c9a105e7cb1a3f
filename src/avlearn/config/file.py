"""Checking `config.yaml` before Snakemake reads it, since Snakemake's own error gives no line, and it retypes text."""

from pathlib import Path
from typing import Any

import yaml

from avlearn.config.retyping import check_types
from avlearn.errors import UserError


class _Loader(yaml.SafeLoader):
    """PyYAML lets a repeated key replace the first, so a block pasted above the shipped one would be lost."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping, lines = super().compose_mapping_node(anchor), dict[str, int]()
        for key, value in mapping.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                line = key.start_mark.line + 1
                if key.value in lines:
                    raise yaml.YAMLError(
                        f"'{key.value}' is on line {lines[key.value]} and again on line {line}. Merge them."
                    )
                if not value.tag.endswith(":null"):
                    lines[key.value] = line
        return mapping


def parse_yaml(text: str, where: str, key: str | None = None) -> Any:
    """`text` is a whole config, or the value of `key`."""
    try:
        loader = _Loader(text)
        loader.name = where
        if not (document := loader.get_single_node()):
            return None
        check_types(document, where, key)
        return loader.construct_document(document)
    except UserError:
        raise
    except (yaml.YAMLError, ValueError) as error:  # the latter for a date that does not exist
        raise UserError(f"{where} is not valid YAML: {error}") from None


def read_settings(path: Path) -> dict[str, Any]:
    """Empty if the file is absent or holds only comments."""
    if not path.exists():
        return {}
    try:
        values = parse_yaml(path.read_text(encoding="utf-8"), str(path)) or {}
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it in that encoding.") from None
    if not isinstance(values, dict):
        raise UserError(f"{path} should hold `key: value` lines.")
    return values
