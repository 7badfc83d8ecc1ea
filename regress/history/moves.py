"""Which of many suites were moved or deleted since an earlier commit."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from regress.files.access import FolderFiles
from regress.history.revision import Revisions
from regress.records.base import as_text
from regress.records.errors import UsageError
from regress.records.verdict import Finding, note, quoted
from regress.suite.discover import select_matching
from regress.suite.suite import Suite

# The share of the smaller suite's cases that two suites must have in common to be the same one.
SAME_SUITE = 0.5


class Moves(NamedTuple):
    """Every path is from the repository's root."""

    # Where a moved suite was, by where it is now.
    origins: dict[str, str]
    # Those that are gone, or that the workflows have stopped running.
    deleted: list[str]

    def notes(self) -> list[Finding]:
        return [
            note(f"{quoted(old)} is gone, and {quoted(new)} is taken to be that suite, moved.")
            for new, old in self.origins.items()
        ]


def find_moves(
    suites: Mapping[str, Suite],
    globs: Sequence[str],
    root: Path,
    commit: str,
    at: Revisions,
    no_longer_run: Sequence[str] = (),
) -> Moves:
    """Pairs each suite that `commit` lacks with one that has gone since, if they are the same.

    Otherwise a move would make a suite new, and so let any regression pass along with it.
    `no_longer_run` has the suites that the workflows ran at `commit`, and do not run now.
    """
    then = at.repository_with(commit).listing(commit).files
    added = {path: suite for path, suite in suites.items() if path not in then}
    deleted = [path for path in select_matching(globs, then) if not (root / path).exists()]
    deleted += no_longer_run
    # The change may have moved a suite and edited the glob to match.
    names = {posixpath.basename(path) for path in added}
    alike = [p for p in then if posixpath.basename(p) in names and not (root / p).exists()]
    pairs = []
    for old in dict.fromkeys([*deleted, *alike]) if added else ():
        overrides = next(iter(added.values())).overrides
        with suppress(UsageError):
            files = FolderFiles((root / old).parent, root)
            was = replace(at, suite_path=old, _loaded={}).suite_at(commit, overrides, files)
            pairs += [
                (likeness, SequenceMatcher(None, old, new).ratio(), old, new)
                for new, suite in added.items()
                if (likeness := _likeness(was, suite)) >= SAME_SUITE
            ]
    origins: dict[str, str] = {}
    for *_, old, new in sorted(pairs, reverse=True):
        if new not in origins and old not in origins.values():
            origins[new] = old
    return Moves(origins, [path for path in deleted if path not in origins.values()])


def _likeness(old: Suite, new: Suite) -> float:
    """Returns the share of cases in common, plus 1 for the same name."""
    if old.harness or new.harness:
        # A harness's cases are not known until it runs.
        shared = float(
            old.config.model_dump(exclude={"name"}) == new.config.model_dump(exclude={"name"})
        )
    else:
        before, after = map(_list_inputs, (old, new))
        shared = len(before & after) / max(min(len(before), len(after)), 1)
    return shared + (old.name == new.name)


def _list_inputs(suite: Suite) -> set[str]:
    return {as_text([case.get(column) for column in suite.input_columns]) for case in suite.cases}
