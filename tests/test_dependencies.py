"""What the code imports, what pyproject.toml declares and what envs/ pins are in step."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import yaml
from helpers import REPOSITORY
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from avlearn.extras import EXTRAS

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
REQUIRED = [*PROJECT["dependencies"], *(line for extra in EXTRAS for line in PROJECT["optional-dependencies"][extra])]
DECLARED = {canonicalize_name(each.name): each.specifier for each in map(Requirement, REQUIRED)}


def pins(lines):
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    return {canonicalize_name(name): version for name, version in pairs}


def imported_packages():
    for path in (REPOSITORY / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    providers = packages_distributions()
    foreign = set(imported_packages()) - sys.stdlib_module_names - {"avlearn", "snakemake_logger_plugin_avlearn"}
    foreign.remove("triton")  # each GPU build of torch brings the one that fits it
    assert [name for name in foreign if DECLARED.keys().isdisjoint(map(canonicalize_name, providers[name]))] == []


def test_every_dependency_is_pinned_within_its_range_and_is_in_the_jobs_environment():
    tested = pins((REPOSITORY / "envs/constraints.txt").read_text().splitlines())
    assert [name for name, allowed in DECLARED.items() if tested.get(name, "0") not in allowed] == []
    conda = pins(yaml.safe_load((REPOSITORY / "envs/avlearn.yaml").read_text())["dependencies"][-1]["pip"])
    assert conda.keys() == {name for name in DECLARED if not name.startswith("snakemake")}
