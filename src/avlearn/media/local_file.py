"""Reading a video through Python, since FFmpeg reports a failing disk and a damaged file alike."""

import errno
import io
import os
from pathlib import Path


class LocalFile(io.FileIO):
    """Raises a failed read's error when it is closed, whatever FFmpeg has made of it by then."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._path, self._failure = path, list[OSError]()
        self.name = f"video{Path(path).suffix}".encode("ascii", "ignore").decode()  # FFmpeg sees no more of the name

    def read(self, size: int | None = -1) -> bytes:
        try:
            return b"" if self._failure else os.read(self.fileno(), size or 0)
        except OSError as error:
            self._failure.append(error)
            return b""

    def seek(self, position: int, whence: int = 0) -> int:
        try:
            return super().seek(position, whence)
        except OSError as error:
            if error.errno != errno.EINVAL:  # a damaged index can point anywhere
                self._failure.append(error)
            return -1

    def __exit__(self, *error: object) -> None:
        self.close()
        if self._failure:
            raise OSError(self._failure[0].errno, self._failure[0].strerror, self._path)
