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


def imports_digest(*modules: str) -> str:
    """Digest of these modules of avlearn and of all that they import from it, without importing any.

    Comments and layout do not count. Nor does the config's code, as its resolved values are digested instead.
    """
    sources: dict[str, str] = {}
    unread = list(modules)
    while unread:
        module = unread.pop()
        if module not in sources and module.startswith("avlearn.") and not module.startswith("avlearn.config"):
            path = PACKAGE.joinpath(*module.split(".")[1:])
            file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
            if file.is_file():
                sources[module], imported = read_source(file)
                unread += imported
    return digest(sources)


@cache
def read_source(file: Path) -> tuple[str, list[str]]:
    """A Python file's digest, and the names that it may import as modules."""
    tree = ast.parse(file.read_bytes())
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imported += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
    return digest(ast.unparse(tree)), imported
