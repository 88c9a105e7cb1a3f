"""A vector for each moment of a folder's videos, as one file in the user's cache.

The cache's batches hold the same features, but opening thousands of them would take a search too long.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from avlearn.files import write_bytes
from avlearn.user_cache import writing_to_cache


class Entry(NamedTuple):
    """One video. It has one moment if it is short, and none if it cannot be read."""

    key: str  # its name and the state of its file
    clip: str  # its id, which copies share
    moments: int
    error: str = ""


@dataclass(frozen=True)
class Moments:
    entries: list[Entry] = field(default_factory=list)
    spans: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # start and end, video after video
    vectors: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float16))  # of unit length

    def firsts(self) -> np.ndarray:
        """Each entry's first row, and then the number of rows."""
        return np.cumsum([0, *(entry.moments for entry in self.entries)])

    def chosen(self, numbers: list[int]) -> Self:
        firsts = self.firsts().tolist()
        rows = [row for number in numbers for row in range(firsts[number], firsts[number + 1])]
        return type(self)([self.entries[number] for number in numbers], self.spans[rows], self.vectors[rows])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        entries, filled = [entry for part in parts for entry in part.entries], [p for p in parts if len(p.spans)]
        if len(filled) < 2:
            return cls(entries, filled[0].spans, filled[0].vectors) if filled else cls(entries)
        return cls(entries, np.concatenate([p.spans for p in filled]), np.concatenate([p.vectors for p in filled]))

    @classmethod
    def load(cls, file: Path) -> Self:
        """Empty if the file is missing or damaged, as it can be made again."""
        with suppress(OSError, SafetensorError, ValueError, TypeError, KeyError):
            arrays = load_file(file)
            os.utime(file)  # marks its use
            entries = list(map(Entry._make, json.loads(arrays["entries"].tobytes())))
            return cls(entries, arrays["spans"], arrays["vectors"])
        return cls()

    def save(self, file: Path) -> None:
        entries = np.frombuffer(json.dumps(self.entries).encode(), np.uint8)
        with writing_to_cache(), suppress(FileNotFoundError):  # the cache may be emptied meanwhile
            write_bytes(file, save({"entries": entries, "spans": self.spans, "vectors": self.vectors}))
