"""Whether a drop has been accepted. This is the only place that decides it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import hypot

from regress.records.case import CaseResult
from regress.records.gate import MIN_SLICE_LOSS, Gate
from regress.records.means import limits_of
from regress.records.verdict import CaseChange, Comparison, Finding, Loss, Verdict, note
from regress.verdict.guards.rules import Rules
from regress.verdict.guards.suite_edits import cases_named_in

# The measure of a drop on the base's test, where a change edits that test.
PASS_RATE = "pass rate"
# A label covers some findings by their text, so a stored one is read in today's words.
_REWORDED = {
    "; the base's slices were applied": ", but the base's groups were still compared",
    "; the base's ": ", but the base's ",
    "stops slicing by": "stops grouping cases by",
    "; the limit is": ", and the limit is",
}


@dataclass(frozen=True)
class Grant:
    """Permission for a drop. With no arguments, for any."""

    # The verdicts whose drops it covers. None covers whatever the change loses.
    reported: Sequence[Verdict] | None = None
    # When the label was put on, if it comes straight from one.
    labelled_at: datetime | None = None
    # The runs of the pull requests that brought it, if they have been merged.
    landed: Sequence[str] = ()
    # Other changes that land beside them on a green branch have passed their own check, so losses
    # that are too small to fail are let through too.
    allows_small_losses: bool = False

    @property
    def covers_the_provider(self) -> bool:
        return not (self.labelled_at or self.landed)


def is_accepted(
    grant: Grant | None, now: Comparison | None, findings: Sequence[Finding], rules: Rules
) -> tuple[bool, list[Finding]]:
    """Returns whether the grant covers this run's drop, and if it does not, a note on why."""
    if grant is None:
        return False, []
    if not grant.covers_the_provider and any(
        f.level == "fail" and f.cause == "provider" for f in findings
    ):
        return False, [note("The label does not accept a drop that the provider caused.")]
    if grant.reported is None or not goes_beyond(
        grant.reported, now, findings, rules, allows_small_losses=grant.allows_small_losses
    ):
        return True, []
    text = (
        "A drop was accepted on the pull request, but this commit loses more than that."
        if grant.landed
        else "The label covers only what had been reported when it was put on, and this version "
        "has more to report. Remove it and add it again to accept this one."
    )
    return False, [note(text)] if any(finding.level != "note" for finding in findings) else []


def goes_beyond(
    reported: Sequence[Verdict],
    now: Comparison | None,
    findings: Sequence[Finding],
    rules: Rules,
    *,
    allows_small_losses: bool = False,
) -> bool:
    """Whether this run loses anything that the `reported` verdicts did not.

    With `allows_small_losses`, only a further loss that would fail by itself counts.
    """
    counted = ("fail",) if allows_small_losses else ("fail", "warn")
    if any(
        f.level in counted and _is_new(f, reported, rules, allows_small_losses=allows_small_losses)
        for f in findings
    ):
        return True
    if now is None:
        return False
    then, gate = [v.comparison for v in reported if v.comparison], rules.gate
    unreported = {case.id for case in now.broken if not _was_reported(case, then)}
    flaky = {case.id for comparison in then for case in comparison.flaky}
    others = [c for c in rules.cases if c.id in unreported and (c.must_pass or c.id not in flaky)]
    further = sum(min(comparison.delta, 0) for comparison in then) - now.delta
    noise = hypot(*((high - low) / 2 for low, high in (c.interval for c in (now, *then))))
    limit = gate.fail if allows_small_losses else min(max(gate.warn, noise), gate.fail)
    return (
        (_would_fail(others, rules) if allows_small_losses else bool(others))
        or (further > 0 and round(further, 9) >= limit)
        or _checks_fell_further(then, now, max(gate.fail, noise))
        or _is_further_below_floor(then, now, gate)
        or _scores_fell_further(then, now, rules, allows_small_losses=allows_small_losses)
    )


def _is_new(
    finding: Finding, reported: Sequence[Verdict], rules: Rules, *, allows_small_losses: bool
) -> bool:
    """Whether it reports something that no comparison shows, and that had not been reported."""
    earlier = [found for verdict in reported for found in verdict.findings]
    if (loss := finding.loss) is None:
        return finding.cause == "test" and finding.text not in map(_in_todays_words, earlier)
    # Earlier releases stored only the sentence.
    if finding.text in {_in_todays_words(f) for f in earlier if f.loss is None}:
        return False
    marked = {id_ for f in earlier if f.loss for id_ in f.loss.must_pass or ()}
    lost = {id_ for v in reported if v.comparison for id_ in v.comparison.lost}
    others = cases_named_in([finding]) - cases_named_in(earlier) - lost
    most = rules.gate.fail * len(rules.cases) if allows_small_losses else 0
    return bool(
        set(loss.must_pass or ()) - marked
        or (others and len(others) >= most)
        or (loss.size and _has_grown(loss, reported))
    )


def _in_todays_words(finding: Finding) -> str:
    text = finding.text
    for old, new in _REWORDED.items():
        text = text.replace(old, new)
    return text


def _has_grown(loss: Loss, reported: Sequence[Verdict]) -> bool:
    def size_in(verdict: Verdict) -> float:
        alike = (f.loss for f in verdict.findings if f.loss and f.loss.measure == loss.measure)
        sizes = [0, *(earlier.size or 0 for earlier in alike)]
        # A drop that was accepted in the open is still covered once its cases are deleted.
        if comparison := verdict.comparison:
            deltas = {shift.name: shift.delta for shift in comparison.scores}
            sizes.append(-(deltas | {PASS_RATE: comparison.delta}).get(loss.measure or "", 0))
        return max(sizes)

    allowed = sum(map(size_in, reported))
    return not allowed or round((loss.size or 0) - allowed, 9) >= (loss.margin or 0)


def _was_reported(case: CaseChange, then: Sequence[Comparison]) -> bool:
    """Whether it was listed as lost, and on every check that it loses now."""
    listed = [c for comparison in then for c in comparison.broken + comparison.fragile]
    # A case with one check does not list it, and nor did earlier releases.
    checks = [c.checks or case.checks or () for c in listed if c.id == case.id]
    return bool(checks) and not set(case.checks or ()).difference(*checks)


def _checks_fell_further(then: Sequence[Comparison], now: Comparison, limit: float) -> bool:
    """Finds a loss that is spread too thin to list, on cases that fail another check anyway."""
    for shift in now.checks:
        allowed = sum(min(s.delta, 0) for c in then for s in c.checks if s.name == shift.name)
        further = round(allowed - shift.delta, 9)
        if further >= limit and further * shift.after.total >= MIN_SLICE_LOSS:
            return True
    return False


def _would_fail(lost: Sequence[CaseResult], rules: Rules) -> bool:
    sizes = Counter(label for case in rules.cases for label in case.slices.items())
    losses = Counter(label for case in lost for label in case.slices.items())
    return bool(lost) and (
        any(case.must_pass for case in lost)
        or len(lost) >= rules.gate.fail * len(rules.cases)
        or any(
            n >= max(MIN_SLICE_LOSS, rules.gate.slice_fail * sizes[s]) for s, n in losses.items()
        )
    )


def _is_further_below_floor(then: Sequence[Comparison], now: Comparison, gate: Gate) -> bool:
    """Whether the pass rate is further below the suite's floor than was reported.

    New cases that both sides fail can take it there with nothing broken.
    """
    floor, rate = gate.min_pass_rate or 0, now.after.rate or 0
    lowest = min((comparison.after.rate or 0 for comparison in then), default=1)
    return rate < floor and (lowest >= floor or lowest - rate >= gate.fail)


def _scores_fell_further(
    then: Sequence[Comparison], now: Comparison, rules: Rules, *, allows_small_losses: bool
) -> bool:
    checks = {check.name: check for check in rules.checks}
    # A harness's one record stands for all of its scores.
    harness = next((check for check in rules.checks if check.is_harness), None)
    for shift in now.scores:
        allowed = sum(min(s.delta, 0) for c in then for s in c.scores if s.name == shift.name)
        check = checks.get(shift.name, harness)
        mean = check and limits_of(check, abs(shift.before or shift.after))
        limit = mean and (mean.fail if allows_small_losses else mean.warn or mean.fail)
        if limit and round(allowed - shift.delta, 9) >= limit:
            return True
    return False
