"""Data flows one way."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from tests.support.project import ROOT

LAYERS = [
    "records",
    "results",
    "stats",
    "gate",
    "report",
    "store",
    "providers",
    "targets",
    "checks",
    "harnesses",
    "suite",
    "blame",
    "history",
    "engine",
    "ci",
    "cli",
]


def imported_by(folder, pattern):
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / folder).rglob("*.py"))
    return {name for source in sources for name in re.findall(pattern, source, re.MULTILINE)}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_those_above_it(layer):
    used = imported_by(f"regress/{layer}", r"^\s*from regress\.(\w+)") - {"bundle"}
    assert set() < used <= set(LAYERS[: LAYERS.index(layer) + 1])


@pytest.mark.parametrize("layer", LAYERS[:5])
def test_the_pure_folders_touch_nothing(layer):
    used = imported_by(f"regress/{layer}", r"^\s*(?:from|import) (\w+)")
    assert not used & {"os", "pathlib", "subprocess", "socket", "asyncio", "time", "random"}


def test_every_library_that_is_imported_is_a_declared_dependency():
    def plain(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    modules = imported_by("regress", r"^\s*(?:from|import) (\w+)[\w.]*(?: import| as|$)")
    packages = packages_distributions()
    needed = {packages[name][0] for name in modules - sys.stdlib_module_names - {"regress"}}
    # Our plugin runs inside the team's own pytest.
    needed.remove("pytest")
    assert set(map(plain, needed)) <= set(map(plain, declared))
