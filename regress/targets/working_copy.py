"""What the working copy holds that git does not, and so a checkout of another commit lacks."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from regress.store.git import Git

_INSTALLED = ("node_modules", ".venv", "venv", ".env")
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
# What editors, test tools and regress itself leave behind. Git lists the contents of a folder that
# has a .gitignore of its own, and not the folder.
_LEFTOVER = re.compile(
    r"(.*/)?(__pycache__|\.(pytest|mypy|ruff)_cache|\.(git|regress|tox|idea|vscode|coverage|DS_Store)"
    r"|htmlcov|regress-report|data/runs|[^/]*\.(egg-info|log|pyc|swp))(/.*)?"
)
# The files of a run, a report or the cache, which `--runs-dir` and the like may put anywhere.
_OUR_FILE = re.compile(
    r"\.gitignore|(results|summary|trial|shard)\.json(\.gz)?|report\.html|fix\.patch"
    r"|replies\.sqlite.*"
)
_CODE = re.compile(r".*\.(py|[cm]?[jt]sx?|rb|php|sh|go|class|jar|so|dylib|dll|exe|pyd|node|wasm)")
# A package may not import without this file, which its install writes.
_VERSION_FILE = "_version.py"
_SUBMODULE = "160000 "
_BUILD_FOLDERS = ("build", "dist", "target", "bin")


@dataclass(frozen=True)
class WorkingCopy:
    """Each list has files or whole folders, by their paths from `root`."""

    root: Path
    # The suite file's folder.
    home: Path
    # Packages and `.env`, which every checkout shares.
    installed: list[str] = field(default_factory=list)
    # Data, such as a search index, which every checkout is given.
    data: list[str] = field(default_factory=list)
    # Built code and new files. They may be the change itself, so no checkout is given them.
    withheld: list[str] = field(default_factory=list)

    @classmethod
    def survey(cls, home: Path, *, is_a_commit: bool) -> Self:
        """Sorts the untracked files. If the change `is_a_commit`, none of them is a new file."""
        root = find_root(home)
        found = cls(root, home.resolve())
        for entry in found._ask_git("status", "--porcelain", "--ignored=matching", "-unormal"):
            if entry.startswith(("?? ", "!! ")):
                found._add(entry[3:].rstrip("/"), may_be_new=entry[0] == "?" and not is_a_commit)
        if (root / ".gitmodules").exists():
            # A checkout has only an empty folder for a submodule.
            for entry in found._ask_git("ls-files", "--stage"):
                if entry.startswith(_SUBMODULE):
                    found._add(entry.partition("\t")[2], may_be_new=False)
        return found

    def list_tracked(self) -> list[str]:
        return self._ask_git("ls-files")

    def _ask_git(self, *arguments: str) -> list[str]:
        git = Git(self.root, {"safe.directory": str(self.root)})
        return (git.ask(*arguments, "-z") or "").split("\0")

    def _add(self, path: str, *, may_be_new: bool) -> None:
        file = self.root / path
        if _LEFTOVER.fullmatch(path) or _is_ours(file) or _is_ours(file.parent):
            return
        folder = path.rpartition("/")[0]
        if folder and _is_an_environment(file.parent) and (file.parent / ".gitignore").exists():
            # uv and newer Pythons put a .gitignore in it, so git lists what it holds.
            if folder not in self.installed:
                self.installed.append(folder)
        elif _is_installed(file):
            self.installed.append(path)
        elif self._holds_other_kinds(path):
            for name in sorted(os.listdir(file)):
                self._add(f"{path}/{name}", may_be_new=may_be_new)
        elif may_be_new or _holds_code(file):
            self.withheld.append(path)
        else:
            self.data.append(path)

    def _holds_other_kinds(self, path: str) -> bool:
        """Whether it is a folder with installed packages or leftovers directly inside."""
        file = self.root / path
        names = os.listdir(file) if file.is_dir() and os.access(file, os.R_OK) else []
        is_mixed = any(n in _INSTALLED or _LEFTOVER.fullmatch(f"{path}/{n}") for n in names)
        return is_mixed and not file.is_symlink() and file.name not in _BUILD_FOLDERS


def find_root(home: Path) -> Path:
    """Returns the top of the repository around a folder, or the folder itself if it is in none."""
    home = home.resolve()
    return next((folder for folder in (home, *home.parents) if (folder / ".git").exists()), home)


def list_files(path: Path) -> Iterator[Path]:
    """Yields the file itself, or every file below a folder."""
    if path.is_file():
        yield path
    for parent, _, names in os.walk(path):
        yield from (file for name in names if (file := Path(parent, name)).is_file())


def _is_installed(path: Path) -> bool:
    return path.name in (*_INSTALLED, _VERSION_FILE) or _is_an_environment(path)


def _is_an_environment(path: Path) -> bool:
    return any(os.path.exists(path / mark) for mark in _MARKS_OF_AN_ENVIRONMENT)


def _is_ours(folder: Path) -> bool:
    """Whether regress wrote this folder: it has git ignore it, and holds only our own files."""
    try:
        is_ignored = (folder / ".gitignore").read_bytes() == b"*\n"
        return is_ignored and all(_OUR_FILE.fullmatch(file.name) for file in folder.iterdir())
    except OSError:
        return False


def _holds_code(path: Path) -> bool:
    return path.name in _BUILD_FOLDERS or any(
        _CODE.fullmatch(file.name) or (not file.suffix and os.access(file, os.X_OK))
        for file in list_files(path)
    )
