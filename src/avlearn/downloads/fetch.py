"""Downloading a dataset's files, so that a broken connection or a kill loses nothing."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import requests
from filelock import FileLock

from avlearn import watchdog
from avlearn.downloads.archives import SUFFIXES, Damaged, unpack
from avlearn.downloads.catalogue import Remote
from avlearn.errors import UserError
from avlearn.files import write_text
from avlearn.hashing import digest
from avlearn.progress import in_units, progress
from avlearn.threads import thread_pool

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 60
AS_STORED = {"Accept-Encoding": "identity"}


@dataclass(frozen=True)
class _File:
    url: str
    size: int
    folder: Path
    part: Path  # named by the published file's version, so that a changed file is not continued
    done: Path

    @property
    def name(self) -> str:
        return Path(urlsplit(self.url).path).name

    @property
    def held(self) -> int:
        return self.part.stat().st_size if self.part.exists() else 0


def _request(method: str, url: str, start: int = 0) -> requests.Response:
    headers = AS_STORED | ({"Range": f"bytes={start}-"} if start else {})
    response = requests.request(method, url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    return response


def _pending(remotes: list[Remote], root: Path, mirror: str | None) -> list[_File]:
    def mirrored(url: str) -> str:
        return mirror.rstrip("/") + urlsplit(url).path if mirror else url

    def described(remote: Remote) -> _File | None:
        key, state = digest(remote.url), root / ".downloads"
        if (state / f"{key}.done").exists():
            return None
        with _request("HEAD", mirrored(remote.url)) as response:
            size, etag, date = (response.headers.get(name) for name in ("Content-Length", "ETag", "Last-Modified"))
        if not size:
            raise UserError(f"{response.url} does not state its size, so it is not the published file.")
        part = state / f"{key}-{digest(size, etag, date)}-{Path(urlsplit(remote.url).path).name}"
        return _File(mirrored(remote.url), int(size), root / remote.into, part, state / f"{key}.done")

    files = [
        Remote(url.strip(), remote.into)
        for remote in remotes
        for url in (_request("GET", mirrored(remote.url)).text.splitlines() if remote.is_list else [remote.url])
        if url.strip()
    ]
    with thread_pool(8) as pool:
        return [file for file in pool.map(described, files) if file]


def _fetch(file: _File) -> None:
    if file.held < file.size:
        with _request("GET", file.url, file.held) as response:
            continues = response.headers.get("Content-Range", "").startswith(f"bytes {file.held}-")
            with file.part.open("ab" if continues else "wb") as part:
                for block in progress(
                    response.iter_content(10**6), file.name, "MB", file.size // 10**6, part.tell() // 10**6
                ):
                    part.write(block)
    try:
        if file.held != file.size:
            raise Damaged(f"{file.url} sent {file.held} bytes, not {file.size}. Run again to fetch it anew.")
        if file.name.endswith(SUFFIXES):
            unpack(file.part, file.folder)
        else:
            file.folder.mkdir(parents=True, exist_ok=True)
            file.part.replace(file.folder / file.name)
    except Damaged:
        file.part.unlink()
        raise
    write_text(file.done, f"{file.url}\n")
    file.part.unlink(missing_ok=True)


def download(remotes: list[Remote], root: Path, mirror: str | None = None) -> None:
    """`mirror` takes the place of each URL's scheme and host. An archive is deleted once it is unpacked."""
    (root / ".downloads").mkdir(parents=True, exist_ok=True)
    try:
        with watchdog.holding(FileLock(root / ".downloads/.lock")):
            files = _pending(remotes, root, mirror)
            left, free = sum(file.size - file.held for file in files), shutil.disk_usage(root).free
            log.info(
                "To fetch into %s: %d files, %s. Free there: %s.", root, len(files), in_units(left), in_units(free)
            )
            if (needed := left + max((file.size for file in files), default=0)) > free:
                raise UserError(
                    f"That takes {in_units(needed)} while unpacking. Make room, or set the dataset's `root`."
                )
            for file in files:
                _fetch(file)
    except requests.RequestException as error:
        raise UserError(f"The download stopped: {error}\nRun the same command to go on from there.") from None
