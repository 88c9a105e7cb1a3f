"""The text side of a backbone such as SigLIP: sentences, as vectors that its features can be compared with.

Once the cache holds it in OpenVINO's form, it needs neither torch nor transformers, which take seconds to import.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.converted import NETWORK, converted_folder, core
from avlearn.hashing import digest
from avlearn.vectors import unit

VERSION = 1  # raise it when a change alters what is cached
TOKENIZER, SPACE = "tokenizer.json", "space.safetensors"
# What any video might show. A sentence fits a clip only as far as it fits it better than these do.
EVERYDAY = files(__package__).joinpath("everyday.txt").read_text("utf-8").splitlines()
WORD_BREAK = re.compile(r"_|(?<=[^\W\d_])(?=\d)|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def spelt_out(text: str) -> str:
    """`ApplyEyeMakeup` and `apply_eye_makeup` as "apply eye makeup"."""
    # SigLIP's tokenizer drops punctuation, which would join the words of `push-up`.
    return " ".join(re.sub(r"[-./]", " ", WORD_BREAK.sub(" ", text)).lower().split())


class TextSide:
    """Only a backbone that `has_text_side` has one.

    Attributes:
        scale: What the model multiplies a cosine by, to make it a logit.
        projection: [features, shared width], from the backbone's features to the space that it shares with
            sentences. It is empty if they are in that space already.
        everyday: [sentences, shared width], the vectors of `EVERYDAY`.
    """

    def __init__(self, backbone: Backbone, weights_dir: Path) -> None:
        identity = digest(VERSION, backbone.sha256, backbone.architecture["config"], EVERYDAY)
        self._folder, self._model = converted_folder(f"{backbone.name}_text-{identity}"), backbone.choice.model
        if not (self._folder / NETWORK).exists():
            from avlearn.extractors.text_tower import convert

            convert(backbone, weights_dir, self._folder, (TOKENIZER, SPACE), EVERYDAY)
        space = load_file(self._folder / SPACE)
        self.scale, self.projection, self.everyday = space["scale"].item(), space["projection"], space["everyday"]
        self._tokenizer = Tokenizer.from_file(str(self._folder / TOKENIZER))

    @cached_property
    def _network(self) -> Any:
        return core.compile_model(self._folder / NETWORK, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def check_length(self, texts: Iterable[str]) -> None:
        for text in texts:
            if (tokens := self._tokenizer.encode(spelt_out(text))).overflowing:
                raise UserError(
                    f"'{text[:40]}…' is too long: {self._model} reads {len(tokens)} tokens, which are words or parts "
                    "of words. Shorten it."
                )

    def embed(self, texts: list[str]) -> np.ndarray:
        """[shared width]: the direction of the texts' mean. A text that is too long loses its end."""
        rows = [np.array([self._tokenizer.encode(spelt_out(text)).ids]) for text in texts]
        return unit(unit(np.concatenate([self._network(ids)[0] for ids in rows])).mean(0))
