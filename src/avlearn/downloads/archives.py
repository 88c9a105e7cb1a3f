"""Unpacking an archive's regular files, and nothing outside the folder that it is unpacked into."""

import gzip
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO, Any

from avlearn.errors import UserError
from avlearn.extras import require
from avlearn.files import scratch_name, sweep

SUFFIXES = (".zip", ".rar", ".tar.gz", ".tgz")
# Videos hardly compress, and lists about tenfold.
MAX_GROWTH, SMALL_BYTES = 20, 100 << 20
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, gzip.BadGzipFile)


class Damaged(UserError):
    """The archive is not what was published, and has to be fetched again."""


def _rarfile() -> Any:
    require("rar")
    return import_module("rarfile")


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The name, size and content of each regular file. Links and devices are passed over."""
    if archive.suffix in (".gz", ".tgz"):
        with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            for entry in tar:
                if entry.isfile() and (content := tar.extractfile(entry)):
                    yield entry.name, entry.size, content
            while stream.read(1 << 20):  # the checksum is at the end
                pass
        return
    is_zip = archive.suffix == ".zip"
    with zipfile.ZipFile(archive) if is_zip else _rarfile().RarFile(archive, errors="strict") as opened:
        for info in opened.infolist():
            is_link = stat.S_ISLNK(info.external_attr >> 16) if isinstance(info, zipfile.ZipInfo) else info.is_symlink()
            if not (info.is_dir() or is_link):
                with opened.open(info) as content:
                    yield info.filename, info.file_size, content


def unpack(archive: Path, folder: Path) -> None:
    """No file appears in `folder` before the whole archive has passed its checksums."""
    sweep(archive.parent, "unpacking")
    staging = scratch_name(archive.with_name("unpacking"))
    try:
        _extract(archive, staging, nested=True)
        for file in [path for path in staging.rglob("*") if path.is_file()]:
            (target := folder / file.relative_to(staging)).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _extract(archive: Path, folder: Path, nested: bool) -> None:
    """With `nested`, archives within the archive are unpacked too, as HMDB51 needs."""
    room = max(SMALL_BYTES, MAX_GROWTH * archive.stat().st_size)
    rar = _rarfile() if archive.suffix == ".rar" else None
    no_program, damage = (rar.RarCannotExec, (rar.BadRarFile, rar.NotRarFile, *DAMAGE)) if rar else ((), DAMAGE)
    try:
        for name, size, content in _members(archive):
            relative = PurePosixPath(name.replace("\\", "/"))
            if relative.is_absolute() or ".." in relative.parts or not relative.name:
                raise UserError(
                    f"{archive.name} is refused: its file '{name}' would land outside the dataset's folder."
                )
            if (room := room - size) < 0:
                raise UserError(f"{archive.name} is refused: it unpacks to over {MAX_GROWTH} times its size.")
            (target := folder / relative).parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(content, file, 1 << 20)
            if nested and name.endswith(SUFFIXES):
                _extract(target, target.parent, nested=False)
                target.unlink()
    except no_program:
        raise UserError(f"Unpacking {archive.name} needs unrar, unar or bsdtar. Install one and run again.") from None
    except damage as error:
        raise Damaged(f"{archive.name} is damaged ({error}). Run again to fetch it anew.") from None
