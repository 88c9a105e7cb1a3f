"""Memory that a worker decodes into and its parent reads, so that frames are never copied between them."""

import mmap
import os
import tempfile
import weakref
from typing import BinaryIO

import numpy as np


def nameless_file() -> BinaryIO:
    """A file with no name. Unlike one in /dev/shm, it is not limited to a container's 64 MB, and no kill leaves it."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("avlearn-frames"), "r+b")
    return tempfile.TemporaryFile()


class SharedBlocks:
    """Blocks of one size in a file that both processes have open. Blocks are used again, as fresh pages are slow."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.file, self._size = file, size
        self._mapping: mmap.mmap | bytearray = bytearray()
        self._count, self._free = 0, list[int]()

    def block(self, number: int) -> np.ndarray:
        if len(self._mapping) < (number + 1) * self._size:
            self._mapping = mmap.mmap(self.file.fileno(), 0)  # the old one lasts as long as its blocks are in use
        return np.frombuffer(self._mapping, np.uint8, self._size, number * self._size)

    def lend(self) -> tuple[int, np.ndarray]:
        """A block and its number. It is lent again only when no view of it is left."""
        if not self._free:
            # Every mapping holds a file descriptor, so the file grows in few steps. Unused blocks cost nothing.
            grown = max(8, 4 * self._count)
            self.file.truncate(grown * self._size)
            self._free[:0], self._count = reversed(range(self._count, grown)), grown
        block = self.block(number := self._free.pop())
        weakref.finalize(block, self._free.append, number)
        return number, block
