"""The suite files that `--config`, or the Action's `config`, names by paths and globs."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

_WILDCARD = re.compile(r"(\*\*/|\*|\?|\[[^/\]]+\])")
_AS_REGEX = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
# These hold other people's files, so a wildcard does not enter them.
_NOT_OURS = frozenset((".git", ".venv", "venv", "node_modules", "site-packages"))


class SuiteFiles(NamedTuple):
    """Every path is from the folder that was searched."""

    given: list[str]
    paths: list[str]
    # The globs that matched no file.
    unmatched: list[str]
    # False only for one plain path. A glob counts as many, however few files it matches.
    is_many: bool


def find_suite_files(given: Iterable[str], folder: Path) -> SuiteFiles:
    given = list(dict.fromkeys(map(os.path.normpath, given)))
    globs = {
        word: _expand(word, folder)
        for word in given
        if _WILDCARD.search(word) and not (folder / word).is_file()
    }
    paths = dict.fromkeys(path for word in given for path in globs.get(word, [word]))
    unmatched = [word for word, found in globs.items() if not found]
    return SuiteFiles(given, list(paths), unmatched, is_many=bool(globs) or len(given) > 1)


def select_matching(globs: Sequence[str], paths: Iterable[str]) -> list[str]:
    """Picks the paths that any of the globs would find, as among the files of a commit."""
    matches = re.compile("|".join(map(_to_regex, globs))).fullmatch
    return [path for path in paths if matches(path) and _is_ours(path, globs)]


def _expand(pattern: str, folder: Path) -> list[str]:
    found = set()
    for path in glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True):
        if (file := folder / path).is_file() and _is_ours(path, [pattern]):
            # A folder is often linked into a second place, and git holds its files only in one.
            found.add(os.path.relpath(file.parent.resolve() / file.name, folder.resolve()))
    return sorted(Path(path).as_posix() for path in found)


def _is_ours(path: str, globs: Sequence[str]) -> bool:
    named = {part for pattern in globs for part in Path(pattern).parts}
    return _NOT_OURS.intersection(Path(path).parts) <= named


def _to_regex(pattern: str) -> str:
    def translate(part: str) -> str:
        if part in _AS_REGEX or not _WILDCARD.fullmatch(part):
            return _AS_REGEX.get(part) or re.escape(part)
        # The rest is a set of characters, as in `[a-c]` or `[!_]`.
        return f"(?={fnmatch.translate(f'{part}*')})[^/]"

    return "".join(map(translate, _WILDCARD.split(pattern)))
