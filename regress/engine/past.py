"""What a run is held against."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from regress.engine.sides import Checkout
from regress.history.lineage import Line
from regress.records.errors import RegressError
from regress.records.run import Run
from regress.records.verdict import Comparison, Finding
from regress.store.git import Git
from regress.suite.files import FolderFiles
from regress.suite.load import load_suite
from regress.suite.suite import Suite


@dataclass(frozen=True)
class Past:
    line: Line
    checkout: Checkout
    # A stored run, or one with no id and no samples for a base commit still to be evaluated.
    baseline: Run | None = None
    pinned: bool = False
    accept: bool = False
    # What was accepted, if that was an earlier version of the change.
    accepted_before: Comparison | None = None
    notes: list[Finding] = field(default_factory=list)


def checkouts(holder_of: Callable[[str], Git], suite_path: str, scratch: Path) -> Checkout:
    def check_out(run: Run) -> Suite | None:
        commit = run.origin.commit or ""
        if run.origin.dirty or not re.fullmatch("[0-9a-f]{40,64}", commit):
            return None
        root = scratch / commit
        try:
            if not root.exists():
                holder_of(commit).check_out(commit, root)
            suite = load_suite(
                FolderFiles((root / suite_path).parent, root), suite_path, run.overrides
            )
        except RegressError:
            return None
        return suite if suite.target.fingerprint == run.target.fingerprint else None

    return check_out
