"""The one meaning of "the average": the mean pass rate of the few runs before a run, without it.

if found := average.of(summary, earlier):  # the branch's earlier runs, oldest first
    found.rate, found.gap, found.in_words()
"""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from regress.records.state import is_aside, mark_superseded
from regress.records.summary import Summary
from regress.records.verdict import Drift
from regress.records.words import points
from regress.report.text import style

TRAILING_RUNS = 7


def list_own(history: Sequence[Summary]) -> list[Summary]:
    """Leaves out experiments and re-runs of older commits, unless there are no other runs."""
    return [run for run in mark_superseded(history) if not is_aside(run)] or list(history)


def list_averaged(run: Summary, earlier: Sequence[Summary]) -> list[Summary]:
    """Lists the runs in the average that `run` is set against. Both lists are oldest first.

    A run that only reused the answers of an earlier one adds nothing, and has no average itself.
    """
    counted, seen = [], set()
    for other in list_own(earlier):
        if other.screened.total and not (other.asked_nothing and _what_was_asked(other) in seen):
            counted.append(other)
        seen.add(_what_was_asked(other))
    return [] if is_repeat(run, earlier) else counted[-TRAILING_RUNS:]


def is_repeat(run: Summary, earlier: Sequence[Summary]) -> bool:
    """Whether all of its answers are those of one of the `earlier` runs."""
    return run.asked_nothing and _what_was_asked(run) in map(_what_was_asked, list_own(earlier))


def _what_was_asked(run: Summary) -> tuple[str, str]:
    return run.fingerprints.target, run.fingerprints.cases


def compute_trailing_average(run: Summary, earlier: Sequence[Summary]) -> tuple[int, float]:
    """Returns how many of the `earlier` runs are averaged, and their mean pass rate."""
    rates = [other.screened.rate or 0 for other in list_averaged(run, earlier)]
    return len(rates), fmean(rates) if rates else 0


class Average(NamedTuple):
    runs: int
    rate: float
    # The run's pass rate minus the average.
    gap: float

    def in_words(self) -> str:
        """Says, for instance, "3.6 points below the average of the 7 runs before (91.2%)"."""
        past = "the run before" if self.runs == 1 else f"the average of the {self.runs} runs before"
        side = f"{points(self.gap)} {'above' if self.gap > 0 else 'below'}"
        return f"{side if round(self.gap, 3) else 'level with'} {past} ({style.percent(self.rate)})"


def of(run: Summary, earlier: Sequence[Summary]) -> Average | None:
    """Returns the average that the run's verdict recorded, or else works it out from `earlier`."""
    runs, rate = compute_trailing_average(run, earlier)
    # Earlier releases recorded an average that counted reused answers again.
    counts_all = list_averaged(run, earlier) == list(earlier[-TRAILING_RUNS:])
    recorded = run.drift if counts_all else None
    return as_recorded(
        recorded or Drift(trailing_runs=runs, trailing_average=rate), run.screened.rate
    )


def as_recorded(drift: Drift | None, pass_rate: float | None) -> Average | None:
    if drift is None or not drift.trailing_runs or pass_rate is None:
        return None
    return Average(drift.trailing_runs, drift.trailing_average, pass_rate - drift.trailing_average)


def describe_golden_set_change(run: Summary, earlier: Sequence[Summary]) -> str:
    """Says how the golden set changed since the last of `earlier` that had another one.

    Returns an empty string if all of them had the same one.
    """
    for old in reversed(earlier):
        if old.cases != run.cases:
            verb = "grew" if run.cases > old.cases else "shrank"
            return f"{verb} from {old.cases:,} to {run.cases:,} cases"
        # A summary written by release 1.0 has no fingerprint of a harness's cases, so a missing one
        # does not count as an edit.
        harness_cases = {old.harness_cases, run.harness_cases} - {None}
        if old.fingerprints.cases != run.fingerprints.cases or len(harness_cases) > 1:
            return "was edited"
    return ""
