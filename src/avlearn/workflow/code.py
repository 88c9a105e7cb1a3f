"""Digests of source code, so that an edit reruns what it can affect. Nothing is imported to make them."""

import ast
from functools import cache
from pathlib import Path

from avlearn.hashing import digest

PACKAGE = Path(__file__).parents[1]


def imports_digest(module: str, user_root: Path | None = None) -> str:
    """Digest of a module and of all that it imports from avlearn, or from the user's code under `user_root`.

    Comments and layout do not count. Nor does the config's code, as its resolved values are digested instead.
    """
    # Beside an installed package lie all the other libraries, which are not the user's code.
    installed = user_root is not None and user_root.name in ("site-packages", "dist-packages")
    sources: dict[str, str] = {}
    unread = [module]
    while unread:
        name = unread.pop()
        top = name.partition(".")[0]
        if top == "avlearn":
            root = None if name == "avlearn" or name.startswith("avlearn.config") else PACKAGE.parent
        else:
            root = None if installed and top != module.partition(".")[0] else user_root
        if root and name not in sources:
            path = root.joinpath(*name.split("."))
            for file, package in ((path / "__init__.py", name), (path.with_suffix(".py"), name.rpartition(".")[0])):
                if file.is_file():
                    sources[name], imported = _read(file, package)
                    unread += imported
    return digest(sources)


@cache
def _read(file: Path, package: str) -> tuple[str, list[str]]:
    """A file's digest, and the names that it may import as modules."""
    tree = ast.parse(file.read_bytes())
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            anchor = package.rsplit(".", node.level - 1)[0] if node.level else ""
            source = ".".join(filter(None, [anchor, node.module]))
            imported += [source, *(f"{source}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
    return digest(ast.unparse(tree)), imported
