"""Findings become one status and one sentence."""

from collections.abc import Sequence

from regress.records.run import Run
from regress.records.verdict import Comparison, Drift, Finding, Status, Verdict, quoted
from regress.records.words import plural
from regress.verdict.sentences import (
    broke_and_fixed,
    counts_in_words,
    moved,
    on_the_same_cases,
    score_in_brief,
    sentence,
)

_SEVERITY = {"fail": 0, "warn": 1, "note": 2}
# A fall with a p-value this low is not called "no regression", however far off the limits are.
REAL = 0.01


def conclude(
    run: Run,
    found: Sequence[Finding],
    comparison: Comparison | None = None,
    drift: Drift | None = None,
    *,
    gained: bool = False,
    accepted: bool = False,
    red_since: str | None = None,
    is_from_the_cache: bool = False,
) -> Verdict:
    ranked = sorted(found, key=lambda finding: (_SEVERITY[finding.level], not finding.is_headline))
    lead = next((f for f in ranked if f.level != "note" or f.is_headline), None)
    status: Status
    if lead is None or lead.level == "note":
        status = "pass"
        headline = (
            lead.text if lead else _passing_headline(run, comparison, gained, is_from_the_cache)
        )
    elif lead.level == "warn":
        status, headline = "warn", _prefixed("Warning", lead.text)
        if gained and comparison:
            # A reviewer needs both sides of the trade, such as a better prompt that costs more.
            headline += f" {sentence(moved(comparison, comparison.delta))}"
    elif accepted:
        status, headline = "warn", _prefixed("Accepted regression", lead.text)
    elif red_since:
        status, headline = "fail", _prefixed(f"Still red since {quoted(red_since)}", lead.text)
    else:
        status, headline = "fail", _prefixed("Regression" if lead.cause else "Failed", lead.text)
    return Verdict(
        status=status,
        headline=headline,
        causes=list(dict.fromkeys(finding.cause for finding in ranked if finding.cause)),
        findings=[f.model_copy(update={"is_headline": f is lead}) for f in ranked],
        comparison=comparison,
        drift=drift,
        red_since=red_since if status == "fail" else None,
    )


def unfinished(verdict: Verdict, remedy: str) -> Verdict:
    """Turns a verdict into an error, as sampling ended before a large drop was settled."""
    known = verdict.headline.removeprefix("Warning: ")
    headline = f"Could not finish: {known} {remedy}"
    return verdict.model_copy(update={"status": "error", "headline": headline})


def _prefixed(prefix: str, sentence: str) -> str:
    return f"{prefix}: {sentence[0].lower()}{sentence[1:]}"


def _passing_headline(
    run: Run, comparison: Comparison | None, gained: bool, is_from_the_cache: bool
) -> str:
    if comparison is None and run.checks and all(check.is_preference for check in run.checks):
        return f"Nothing to compare with yet: {plural(run.screened.total, 'answer')} so far."
    if comparison is None:
        return f"Nothing to compare with yet: {run.screened} pass ({run.screened.rate or 0:.1%})."
    before, after = comparison.before, comparison.after
    if gained:
        but = f" But {broke_and_fixed(comparison)}." if comparison.broken else ""
        return f"Improved: {moved(comparison, comparison.delta)}.{but}"
    then, now = counts_in_words(comparison)
    counts = f"{now} pass, " + ("as before" if before == after else f"against {then} before")
    counts += on_the_same_cases(comparison, run.screened)
    if not comparison.lost and (after.rate or 0) < (before.rate or 0):
        if comparison.method == "confirmed":
            counts += ", but a retest found no real drop"
        elif comparison.flaky:
            counts += ", but only flaky cases differ"
        else:
            counts += ", a gap that is within the noise"
    parts = [score_in_brief(shift) for shift in comparison.scores[:2]]
    # A suite that only compares answers has no pass rate worth the name.
    if not parts or comparison.checks or before != after:
        parts.insert(0, counts)
    figures = " ".join([f"{', and '.join(parts)}.", *_describe_losses(comparison)])
    if _has_lost(comparison):
        return f"Within the limits: {figures}"
    if is_from_the_cache:
        return f"Nothing was asked of the model: in its cached answers, {figures}"
    return f"No regression: {figures}"


def _describe_losses(comparison: Comparison) -> list[str]:
    said = [sentence(broke_and_fixed(comparison))] if comparison.broken else []
    if count := len(comparison.fragile):
        cases = plural(count, "more case" if said else "case")
        said.append(f"The change loses {cases} that other wordings of the old prompt lose too.")
    return said


def _has_lost(comparison: Comparison) -> bool:
    """Whether a loss is confirmed, although it is too small for the limits to raise an alarm."""
    confirmed = any(case.confirmed for case in comparison.broken)
    tests = [(shift.delta, shift.p_value) for shift in comparison.scores]
    # The headline says of fragile cases that other wordings lose them too.
    if comparison.p_value is not None and not comparison.fragile:
        tests.append((comparison.delta, comparison.p_value))
    is_real = any(delta < 0 and p <= REAL for delta, p in tests)
    return confirmed or is_real
