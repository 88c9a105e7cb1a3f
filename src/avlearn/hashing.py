"""Content digests: what clips, extractors, batches and runs are known by."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(*values: object) -> str:
    """80 bits of the SHA-256 of JSON values."""
    return hashlib.sha256(canonical(values).encode()).hexdigest()[:20]


def derive_seed(*values: object) -> int:
    """An independent random seed for each combination of values."""
    return int(digest(*values)[:15], 16)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest(*paths: str | Path) -> str:
    """Digest of Python files or folders, relative to the package. Comments and layout do not count."""
    files = [
        file
        for path in map(PACKAGE.joinpath, paths)
        for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])
    ]
    return digest([ast.unparse(ast.parse(file.read_bytes())) for file in files])
