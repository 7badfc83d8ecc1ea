"""Which commit lost which case."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import Finding, note
from regress.records.words import listed

MAX_NAMED_COMMITS = 10


class Step(NamedTuple):
    """One run, and the cases that it lost against the last good one before it."""

    name: str
    is_good: bool
    lost: Collection[str]


def name_losing_commits(ids: Iterable[str], steps: Sequence[Step]) -> list[Finding]:
    """Names the commit that lost each case. `steps` are in order, and end with this run."""
    lost_at: dict[int, list[str]] = defaultdict(list)
    for case in ids:
        # Of two that broke a case, the later one did it for good.
        at = max((index for index, step in enumerate(steps) if case in step.lost), default=None)
        # A run after a failed one lists that one's losses too.
        while at and not steps[at - 1].is_good and case in steps[at - 1].lost:
            at -= 1
        if at is not None:
            lost_at[at].append(case)
    named = sorted(lost_at)[-MAX_NAMED_COMMITS:]
    where = "; ".join(f"{steps[at].name} lost {listed(lost_at[at], 3)}" for at in named)
    return [note(f"Where the cases went: {where}.")] if named else []


def name_of(run: Run | Summary) -> str:
    """Names a run by its commit. A local run may have edits on top, and is named by its time."""
    commit = run.origin.commit
    if commit and run.origin.event != "local":
        return commit[:7]
    return f"the run of {run.created_at:%b %d, %H:%M:%S} UTC"
