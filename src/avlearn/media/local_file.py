"""Reading a video through Python, since FFmpeg reports a failing disk and a damaged file alike."""

import io
import os
from pathlib import Path


def identity(path: str) -> tuple[int, ...]:
    """A cache key that changes when the file does, so that nothing learnt of its old content is used."""
    status = Path(path).stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


class LocalFile(io.FileIO):
    """Raises a failed read's error when it is closed, whatever FFmpeg has made of it by then."""

    def __init__(self, path: str, part: range | None = None) -> None:
        """With a `part`, the file seems to hold only those bytes."""
        super().__init__(path)
        self._part = range(os.fstat(self.fileno()).st_size) if part is None else part
        self._position, self.size = 0, len(self._part)
        self._path, self._failure = path, list[OSError]()
        self.name = f"video{Path(path).suffix}".encode("ascii", "ignore").decode()  # FFmpeg sees no more of the name

    @property
    def has_failed(self) -> bool:
        return bool(self._failure)

    def read_at(self, position: int, size: int) -> bytes:
        if self._failure or position >= self.size:  # a damaged index can point anywhere
            return b""
        try:
            super().seek(self._part.start + position)
            return os.read(self.fileno(), min(size, self.size - position))
        except OSError as error:
            self._failure.append(error)
            return b""

    def read(self, size: int | None = -1) -> bytes:
        data = self.read_at(self._position, size or 0)
        self._position += len(data)
        return data

    def seek(self, position: int, whence: int = 0) -> int:
        if (position := position + (0, self._position, self.size)[whence]) < 0:
            return -1
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def __exit__(self, *error: object) -> None:
        self.close()
        if self._failure:
            raise OSError(self._failure[0].errno, self._failure[0].strerror, self._path)
