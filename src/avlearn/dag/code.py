"""Digests of the code that can change a result, so that an edit reruns only that result. Nothing is imported.

Of avlearn's modules, only the functions, classes and constants that are reached by name count. Comments, layout,
docstrings, functions' annotations, log lines and the wording of errors never do.
"""

import ast
import re
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from avlearn.hashing import digest
from avlearn.startup import lasting_objects

PACKAGE = Path(__file__).parents[1]
WHOLE = "*"
# The config and a run's record count by their values. The rest decide where, when and how loudly work is done.
INERT = re.compile(
    r"avlearn($|\.(config|errors|extras|files|forecast|locks|nvidia|progress|startup|user_cache|watchdog"
    r"|methods\.curves|store\.(invocation|paths|run))\b)"
)
Reference = tuple[str, str]  # a module, and a name in it or WHOLE


@cache
@lasting_objects()
def code_digests(module: str, user_root: Path | None = None) -> dict[str, str]:
    """By module: a digest of what `module` uses of it. The user's own modules, under `user_root`, count whole."""
    # Beside an installed package lie all the other libraries, which are not the user's code.
    installed = user_root is not None and user_root.name in ("site-packages", "dist-packages")
    used: dict[str, set[tuple[int, str]]] = defaultdict(set)
    seen, unread = set(), [(module, WHOLE)]
    while unread:
        owner, name = unread.pop()
        if (top := owner.partition(".")[0]) == "avlearn":
            root = None if INERT.match(owner) else PACKAGE.parent
        else:
            root, name = None if installed and top != module.partition(".")[0] else user_root, WHOLE
        if root and (owner, name) not in seen:
            seen.add((owner, name))
            for number, statement in enumerate(_statements(root, owner), 1):
                if name == WHOLE or name in statement.names or not statement.names:
                    text, uses = statement.meaning(name)
                    used[owner].update([(0 if statement.is_import else number, text)] if text else [])
                    unread += uses
    return {owner: digest([text for _, text in sorted(texts)]) for owner, texts in sorted(used.items()) if texts}


@cache
def _statements(root: Path, module: str) -> list["_Statement"]:
    path = root.joinpath(*module.split("."))
    for file, package in ((path / "__init__.py", module), (path.with_suffix(".py"), module.rpartition(".")[0])):
        if file.is_file():
            return [_Statement(node, module, package) for node in ast.parse(file.read_bytes()).body]
    return []


class _Statement:
    """One at the top of a module. If it defines no `names`, it may have an effect, and so always counts."""

    def __init__(self, node: ast.stmt, module: str, package: str) -> None:
        self._node, self._module, self._package = node, module, package
        self._imports = self._imported(node)
        self.is_import = bool(self._imports)
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
        stored = [each for target in targets if target and not isinstance(node, ast.For) for each in ast.walk(target)]
        self.names = {each.id for each in stored if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
        self.names |= {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else set(self._imports)

    def _imported(self, node: ast.AST) -> dict[str, list[Reference]]:
        """For an import: what each name that it binds may stand for."""
        if isinstance(node, ast.Import):
            return {alias.asname or alias.name.partition(".")[0]: [(alias.name, WHOLE)] for alias in node.names}
        if not isinstance(node, ast.ImportFrom):
            return {}
        anchor = self._package.rsplit(".", node.level - 1)[0] if node.level else ""
        source = ".".join(filter(None, [anchor, node.module]))
        return {a.asname or a.name: [(source, a.name), (f"{source}.{a.name}", WHOLE)] for a in node.names}

    def meaning(self, name: str) -> tuple[str, list[Reference]]:
        """What it makes of `name`, as text, and what that refers to."""
        if not self.is_import:
            return self._definition
        if name == WHOLE:  # an import counts where its name is used
            return "", [each for references in self._imports.values() for each in references]
        return "" if INERT.match(self._imports[name][0][0]) else f"{name} {self._imports[name][0]}", self._imports[name]

    @cached_property
    def _definition(self) -> tuple[str, list[Reference]]:
        words, uses = list[str](), list[Reference]()
        self._spell(self._node, words, uses)
        return " ".join(words), list(set(uses))

    def _spell(self, node: Any, words: list[str], uses: list[Reference]) -> None:
        """Write out what counts of a syntax tree. This is several times quicker than `ast.unparse`."""
        if (kind := type(node)) is ast.Name:
            words.append(node.id)
            uses.append((self._module, node.id))
        elif kind is list:
            for item in node:
                self._spell(item, words, uses)
        elif kind is ast.Constant or not isinstance(node, ast.AST):
            words.append(repr(node.value if kind is ast.Constant else node))
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            self._spell(ast.Raise(node.exc.func, None), words, uses)
        elif not (isinstance(node, ast.Expr) and _only_says(node.value)):
            if kind in (ast.Import, ast.ImportFrom):
                uses += [each for references in self._imported(node).values() for each in references]
            words.append(kind.__name__)
            for field in node._fields:
                if field != "ctx" and (value := getattr(node, field)):
                    # An annotation's class is still followed, as its methods may be called.
                    own = [] if field == "returns" or (kind is ast.arg and field == "annotation") else words
                    own.append(field)
                    self._spell(value, own, uses)
            words.append(")")


def _only_says(value: ast.expr) -> bool:
    """Whether it is a docstring or a log line."""
    match value:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="log"), attr=level)):
            return level in ("debug", "info", "warning", "error", "exception")
    return isinstance(value, ast.Constant)
