"""Digests of the code that can change a result, so that an edit reruns only that result. Nothing is imported.

Of avlearn's modules, only the functions, classes and constants that are reached by name count. Comments, layout,
docstrings, functions' annotations, log lines and the wording of errors never do.
"""

import ast
import re
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path

from avlearn.hashing import digest

PACKAGE = Path(__file__).parents[1]
WHOLE = "*"
# The config and a run's record count by their values. The rest decide where, when and how loudly work is done.
INERT = re.compile(
    r"avlearn($|\.(config|errors|extras|files|forecast|locks|nvidia|progress|user_cache|watchdog"
    r"|methods\.curves|store\.(invocation|paths|run))\b)"
)
LOGGING = re.compile(r"log\.(debug|info|warning|error|exception)")
Reference = tuple[str, str]  # a module, and a name in it or WHOLE


@cache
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
            for number, statement in enumerate(_statements(root, owner)):
                if name == WHOLE or name in statement.names or not statement.names:
                    text, uses = statement.meaning(name)
                    used[owner] |= {(0 if statement.is_import else number + 1, text)} if text else set()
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
        uses: list[Reference] = []
        for node in list(ast.walk(self._node)):
            if isinstance(node, ast.Name):
                uses.append((self._module, node.id))
            elif isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, ast.FunctionDef):
                node.returns = None
            elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
                node.exc = node.exc.func
            uses += [each for references in self._imported(node).values() for each in references]
            for field in ("body", "orelse", "finalbody"):
                if isinstance(block := getattr(node, field, None), list):
                    block[:] = [each for each in block if not _only_says(each)]
        return "" if _only_says(self._node) else ast.unparse(self._node), uses


def _only_says(node: ast.AST) -> bool:
    """Whether it is a docstring or a log line."""
    if not isinstance(node, ast.Expr):
        return False
    is_logged = isinstance(node.value, ast.Call) and LOGGING.fullmatch(ast.unparse(node.value.func))
    return isinstance(node.value, ast.Constant) or bool(is_logged)
