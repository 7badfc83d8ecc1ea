"""Imports go one way, as docs/architecture.md says."""

import ast
import re
import sys
import tomllib
from functools import cache
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions

import pytest

from tests.support.project import ROOT

# Each row may import from the rows above it. The names in one row may not import one another.
LAYERS = [
    ["bundle"],
    ["records"],
    ["stats"],
    ["store", "secret_patterns"],
    ["secrets", "files"],
    ["masking"],
    ["gate"],
    ["verdict"],
    ["report"],
    ["console"],
    ["answers"],
    ["providers"],
    ["alerts", "prompt"],
    ["skills"],
    ["cases", "targets"],
    ["checks"],
    ["harnesses"],
    ["suite"],
    ["edits", "history"],
    ["engine"],
    ["coverage"],
    ["blame", "trial", "calibrate", "scaffold"],
    ["draft"],
    ["api"],
    ["ci"],
    ["cli"],
]
PURE = ["records", "stats", "gate", "verdict", "report"]
DASHBOARD_MAY_IMPORT = ("records", "stats", "store", "gate", "verdict", "report", "trial.views")


@cache
def imports():
    """What each module imports, at its top or inside a function."""
    paths = [*(ROOT / "regress").rglob("*.py"), *(ROOT / "dashboard").rglob("*.py")]
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in paths
    }
    found = {name: set() for name in modules}
    for name, path in modules.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                parts = (f"{node.module}.{alias.name}" for alias in node.names)
                found[name] |= {part if part in modules else node.module for part in parts}
    return found


def imported_by(package):
    inside = (used for name, used in imports().items() if f"{name}.".startswith(f"{package}."))
    return set().union(*inside)


def folders(modules):
    return {name.split(".")[1] for name in modules if name.startswith("regress.")}


def test_every_folder_has_its_place_here_and_in_the_manual():
    names = [name for row in LAYERS for name in row]
    assert folders(imports()) - {"__main__"} == set(names)
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    assert [name for name in names if not re.search(rf"`{name}(/|\.py)`", page)] == []


def test_a_folder_imports_only_from_those_above_it():
    above, wrong = set(), {}
    for row in LAYERS:
        for name in row:
            if below := folders(imported_by(f"regress.{name}")) - above - {name}:
                wrong[name] = below
        above |= set(row)
    assert wrong == {}


def test_no_modules_import_each_other():
    # The package itself names the API only for type checkers, and loads it on first use.
    graph = {name: used - {"regress"} for name, used in imports().items()}
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)


def test_the_dashboard_needs_no_part_that_calls_a_model():
    allowed = tuple(f"regress.{name}." for name in DASHBOARD_MAY_IMPORT)
    used = imported_by("dashboard") | imported_by("regress.trial.views")
    ours = {name for name in used if name.startswith("regress.")}
    assert ours
    assert {name for name in ours if not f"{name}.".startswith(allowed)} == set()


@pytest.mark.parametrize("folder", PURE)
def test_the_pure_folders_touch_nothing(folder):
    used = {name.split(".")[0] for name in imported_by(f"regress.{folder}")}
    assert not used & {"os", "pathlib", "subprocess", "socket", "asyncio", "time", "random"}
    assert not folders(imported_by(f"regress.{folder}")) & {"store", "files"}


def test_every_library_that_is_imported_is_a_declared_dependency():
    def plain(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    modules = {name.split(".")[0] for name in imported_by("regress")}
    packages = packages_distributions()
    needed = {packages[name][0] for name in modules - sys.stdlib_module_names - {"regress"}}
    # Our plugin runs inside the team's own pytest.
    needed.remove("pytest")
    assert set(map(plain, needed)) <= set(map(plain, declared))
