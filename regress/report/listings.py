"""The lists of cases that a comparison holds, and what is said of each case in them."""

from typing import Literal, NamedTuple

from regress.records.case import Sample
from regress.records.run import Run
from regress.records.verdict import CaseChange, Comparison, ScoreShift, quoted
from regress.records.words import listed, plural
from regress.report.differences import Difference, compare_scores, find_differences
from regress.report.text import style
from regress.verdict.attribution import THIS_CHANGE

FRAGILE = "Lost by this change, but excused: another wording of the old prompt loses the case too."


class Listing(NamedTuple):
    kind: Literal["broken", "fell", "fragile", "fixed", "flaky"]
    # User text is marked as in a finding.
    heading: str
    changes: list[CaseChange]
    # The score on which they fell.
    score: ScoreShift | None = None
    note: str = ""

    @property
    def is_loss(self) -> bool:
        return self.kind in ("broken", "fell")

    @property
    def checks_in_words(self) -> str:
        """Names the checks that broke, for a view that shows only the cases' ids."""
        names = list(dict.fromkeys(name for c in self.changes for name in c.checks or ()))
        return f"The loss is on {listed(names)}." if names else ""

    def record_of(self, change: CaseChange) -> str:
        """Says how the case did on each side, with user text marked as in a finding."""
        if change.means is None or self.score is None:
            by = f"broken by {change.broken_by}; " if change.broken_by else ""
            return by + describe_counts(change)
        if self.score.is_preference:
            return "the judge preferred the old answer"
        return "averaged {} before, {} now".format(*map(style.score, change.means))

    def differences(self, change: CaseChange, run: Run | None) -> list[Difference]:
        if self.score:
            return [compare_scores(change.before, change.after, self.score, run)]
        after = focus_on_broken_checks(change.after, change)
        found = find_differences(change.before, after, run)
        if not change.checks or any(reason.is_problem for reason in found):
            return found
        # A check may have broken although this one old answer failed it too.
        by_check = {r.check: r for r in (*find_differences(None, after, run), *found) if r.fails}
        return list(by_check.values()) or found


def describe_counts(change: CaseChange) -> str:
    counts = f"passed {change.before_count} before, {change.after_count} now"
    if not (change.failed_before and change.checks):
        return counts
    scores = change.before.scores.items()
    others = [name for name, score in scores if not (score.passed or name in change.checks)]
    already = f"; the case already failed {listed(others, 3)}" if others else ""
    return f"{quoted(change.checks[0])} {counts}{already}"


def focus_on_broken_checks(sample: Sample, change: CaseChange | None) -> Sample:
    """Returns a failing sample without its other failures, if it fails a check that broke."""
    broken = change.checks or () if change else ()
    if not any(sample.passes(check) is False for check in broken):
        return sample
    scores = {name: s for name, s in sample.scores.items() if s.passed or name in broken}
    return sample.model_copy(update={"scores": scores})


def list_losses(
    comparison: Comparison, lead: ScoreShift | None, *, is_inherited: bool, is_drift: bool = False
) -> list[Listing]:
    """Lists the cases that count against the run, beginning with those of the headline.

    With `is_drift`, the comparison is with the long-term baseline.
    """
    heading = plural(len(comparison.broken), "broken case")
    if is_inherited:
        heading = f"{plural(len(comparison.broken), 'case')} still broken"
    # Where several changes broke cases, those of this one come first.
    broken = sorted(comparison.broken, key=lambda case: case.broken_by != THIS_CHANGE)
    own = sum(case.broken_by == THIS_CHANGE for case in broken)
    if is_drift:
        heading += " since the long-term baseline"
    if 0 < own < len(broken):
        heading += f", {own:,} of them by this change"
    if not any(case.confirmed for case in comparison.broken):
        heading += ", unconfirmed"
    found = [Listing("broken", heading, broken)]
    found += [_list_fallen(shift, comparison) for shift in comparison.scores]
    found.sort(key=lambda listing: listing.score is not lead)
    return [listing for listing in found if listing.changes]


def list_other_changes(comparison: Comparison) -> list[Listing]:
    fragile, fixed, flaky = comparison.fragile, comparison.fixed, comparison.flaky
    found = (
        Listing("fragile", plural(len(fragile), "excused case"), fragile, note=FRAGILE),
        Listing("fixed", plural(len(fixed), "fixed case"), fixed),
        Listing("flaky", plural(len(flaky), "flaky case"), flaky),
    )
    return [listing for listing in found if listing.changes]


def _list_fallen(shift: ScoreShift, comparison: Comparison) -> Listing:
    # A case that this very check broke is listed as broken, with the same scores and reason.
    shown = {
        change.id
        for change in comparison.broken
        if (score := change.after.scores.get(shift.name)) and not score.passed
        if not change.checks or shift.name in change.checks
    }
    changes = [change for change in shift.fell if change.id not in shown]
    cases = plural(len(changes), "other case" if len(changes) < len(shift.fell) else "case")
    note = ""
    if shift.fallen and shift.fallen > len(shift.fell):
        # Earlier releases stored only the worst.
        cases = "Cases"
        note = f"Of {shift.fallen:,} that did worse, this run stored the {len(shift.fell)} worst."
    if shift.is_preference:
        heading = f"{cases} where {quoted(shift.name)} preferred the old answer"
    else:
        heading = f"{cases} that fell on {quoted(shift.name)}"
        heading += ", worst first" if len(changes) > 1 else ""
    return Listing("fell", heading, changes, shift, note)
