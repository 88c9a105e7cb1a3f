"""Downloading a dataset's files, so that a broken connection or a kill loses nothing."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import requests

from avlearn.downloads import hosts
from avlearn.downloads.archives import SUFFIXES, Damaged, unpack
from avlearn.downloads.catalogue import Remote
from avlearn.errors import UserError
from avlearn.extras import require
from avlearn.files import write_text
from avlearn.hashing import digest, file_sha256
from avlearn.locks import holding
from avlearn.progress import in_units, progress
from avlearn.threads import thread_pool

log = logging.getLogger(__name__)

ChooseClasses = Callable[[set[str]], set[str]]


@dataclass(frozen=True)
class _File:
    remote: Remote
    url: str  # at the host that has it
    size: int
    folder: Path
    part: Path  # named by the published file's version, so that a changed file is not continued
    done: Path

    @property
    def held(self) -> int:
        return self.part.stat().st_size if self.part.exists() else 0


def _listed(remote: Remote, mirror: str | None, choose_classes: ChooseClasses) -> list[Remote]:
    lines = hosts.request("GET", hosts.addresses(remote, mirror)[0]).text.splitlines()
    archives = [Remote(line.strip(), remote.into) for line in lines if line.strip()]
    if not remote.by_class:
        return archives
    by_label = {archive.name.removesuffix(".tar.gz"): archive for archive in archives}
    return [by_label[label] for label in sorted(choose_classes(set(by_label)))]


def _pending(remotes: list[Remote], root: Path, mirror: str | None, choose_classes: ChooseClasses) -> list[_File]:
    def described(remote: Remote) -> _File | None:
        key, state = digest(remote.url), root / ".downloads"
        if (state / f"{key}.done").exists():
            return None
        offer = hosts.first_offer(remote, mirror)
        part = state / f"{key}-{digest(*offer.version)}-{remote.name}"
        for outdated in set(state.glob(f"{key}-*")) - {part}:
            outdated.unlink()
        return _File(remote, offer.url, offer.size, root / remote.into, part, state / f"{key}.done")

    files = [
        file for remote in remotes for file in (_listed(remote, mirror, choose_classes) if remote.is_list else [remote])
    ]
    with thread_pool(8) as pool:
        return [file for file in pool.map(described, files) if file]


def _check(file: _File) -> None:
    if file.held != file.size:
        raise Damaged(f"{file.url} sent {file.held} bytes, not {file.size}. Run again to fetch it anew.")
    if file.remote.sha256 and (found := file_sha256(file.part)) != file.remote.sha256:
        raise Damaged(
            f"{file.url} sent a file whose SHA-256 is {found}, and the official one's is {file.remote.sha256}. "
            "Run again to fetch it anew, or set `compute.mirror` to a server that has the official file."
        )


def _fetch(file: _File) -> None:
    name = file.remote.name
    if file.held < file.size:
        with hosts.request("GET", file.url, file.held) as response:
            continues = response.headers.get("Content-Range", "").startswith(f"bytes {file.held}-")
            with file.part.open("ab" if continues else "wb") as part:
                blocks = response.iter_content(10**6)
                for block in progress(blocks, name, "MB", file.size // 10**6, part.tell() // 10**6):
                    part.write(block)
    try:
        _check(file)
        if name.endswith(SUFFIXES):
            unpack(file.part, file.folder)
        else:
            file.folder.mkdir(parents=True, exist_ok=True)
            file.part.replace(file.folder / name)
    except Damaged:
        file.part.unlink()
        raise
    write_text(file.done, f"{file.url}\n")
    file.part.unlink(missing_ok=True)


def download(remotes: list[Remote], root: Path, mirror: str | None = None, choose_classes: ChooseClasses = set) -> None:
    """Where archives are by class, `choose_classes` picks among them. An archive is deleted once it is unpacked."""
    if any(remote.url.endswith(".rar") for remote in remotes):
        require("rar")  # before gigabytes are fetched
    try:
        with holding("downloading into the same folder", root / ".downloads/.lock"):
            files = _pending(remotes, root, mirror, choose_classes)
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
