"""Which commit lost which case, and the sentences that say so."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import Finding, note, quoted
from regress.records.words import listed, plural
from regress.verdict.sentences import sentence

THIS_CHANGE = "this change"
MAX_NAMED_CASES = 10


class Step(NamedTuple):
    """One run, and the cases that it lost against the last good one before it."""

    is_good: bool
    lost: Collection[str]


class Charge(NamedTuple):
    """What one change lost by itself."""

    # Its place among the steps.
    place: int
    name: str
    cases: Sequence[str] = ()
    # How far it lowered a score, such as "0.20 on `tone`".
    fall: str = ""

    def to_note(self, edit: str) -> Finding:
        """`edit` says what the change did, such as "added `Be brief.`", if that is known."""
        broke = f"broke {listed(self.cases, MAX_NAMED_CASES)}"
        text = sentence(f"{self.name} {f'lost {self.fall}' if self.fall else broke}")
        return note(f"{text} It {edit}." if edit else text)


def find_losing_steps(ids: Iterable[str], steps: Sequence[Step]) -> dict[int, list[str]]:
    """Groups cases by the place of the step that lost them. `steps` are oldest first."""
    lost_at: dict[int, list[str]] = defaultdict(list)
    for case in ids:
        # Of two that broke a case, the later one did it for good.
        at = max((index for index, step in enumerate(steps) if case in step.lost), default=None)
        # A run after a failed one lists that one's losses too.
        while at and not steps[at - 1].is_good and case in steps[at - 1].lost:
            at -= 1
        if at is not None:
            lost_at[at].append(case)
    return dict(sorted(lost_at.items()))


def split_the_blame(charges: Sequence[Charge]) -> str:
    """Says what this change lost beside earlier ones, or nothing unless both lost something."""
    if len(charges) < 2 or (own := charges[-1]).name != THIS_CHANGE:
        return ""
    first, *others = charges[:-1]
    who = first.name + (f" and {plural(len(others), 'later commit')}" if others else "")
    if own.fall:
        return f"This change lost {own.fall}, on top of what {who} had already lost."
    earlier = sum(len(charge.cases) for charge in charges[:-1])
    return (
        f"This change broke {plural(len(own.cases), 'case')}, on top of the {earlier:,} that "
        f"{who} had already broken."
    )


def refer_to(run: Run | Summary) -> str:
    """Returns the words for a run in a sentence, such as "commit `1a2b3c4`"."""
    return f"commit {quoted(name_of(run))}" if _is_of_a_commit(run) else name_of(run)


def name_of(run: Run | Summary) -> str:
    """Names a run by its commit. A local run may have edits on top, and is named by its time."""
    if _is_of_a_commit(run):
        return (run.origin.commit or "")[:7]
    return f"the run of {run.created_at:%b %d, %H:%M:%S} UTC"


def _is_of_a_commit(run: Run | Summary) -> bool:
    return bool(run.origin.commit) and run.origin.event != "local"
