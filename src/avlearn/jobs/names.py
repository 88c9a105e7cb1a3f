"""Embed the classes' names with the text side of one backbone."""

from pathlib import Path

from safetensors.torch import save

from avlearn.extraction.names import name_tensors
from avlearn.extractors.backbone import Backbone
from avlearn.files import write_bytes


def main(backbone: Backbone, labels: list[str], described: dict[str, list[str]], folder: Path, output: Path) -> None:
    write_bytes(output, save(name_tensors(backbone, labels, described, folder)))
