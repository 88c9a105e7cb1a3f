"""Fetch and check a backbone's weights, and record all that decides its features."""

import logging
from pathlib import Path
from typing import Literal

from safetensors.torch import save

from avlearn.config.features import BackboneChoice, Stream
from avlearn.extractors.motion import MotionExtractor
from avlearn.extractors.resolve import resolve
from avlearn.extractors.weights import announce_downloads, find_weights
from avlearn.files import write_bytes, write_text
from avlearn.store import paths

log = logging.getLogger(__name__)


def main(key: str, choice: BackboneChoice, stream: Stream, folder: Path, precision: Literal["auto", "float32"]) -> None:
    announce_downloads([choice], folder)
    backbone = resolve(choice, stream, folder, precision)
    if not backbone.official:
        log.warning("%s has unofficial weights", backbone.name)
    if choice.activations:
        layers = MotionExtractor(backbone).tail(find_weights(backbone.choice, folder)[0])
        write_bytes(paths.tail(backbone.id), save(layers))
    write_text(paths.backbone(key), backbone.model_dump_json(indent=1))
