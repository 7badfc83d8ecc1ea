"""Findings become one status and one sentence."""

from collections import Counter
from collections.abc import Iterable, Sequence

from regress.gate import findings, rules
from regress.gate.comparison import Pairing, compare
from regress.gate.guard import is_same_case
from regress.gate.inquiry import without_asking
from regress.records.case import Sample
from regress.records.errors import UsageError
from regress.records.gate import Gate
from regress.records.run import Run
from regress.records.verdict import Comparison, Drift, Finding, Status, Verdict, note, quoted
from regress.records.words import listed, plural

_SEVERITY = {"fail": 0, "warn": 1, "note": 2}


def conclude(
    run: Run,
    found: Sequence[Finding],
    comparison: Comparison | None = None,
    drift: Drift | None = None,
    *,
    gained: bool = False,
    accepted: bool = False,
) -> Verdict:
    ranked = sorted(found, key=lambda finding: (_SEVERITY[finding.level], not finding.is_headline))
    lead = next((f for f in ranked if f.level != "note" or f.is_headline), None)
    status: Status
    if lead is None or lead.level == "note":
        status, headline = "pass", lead.text if lead else _all_clear(run, comparison, gained)
    elif lead.level == "warn":
        status, headline = "warn", _prefixed("Warning", lead.text)
    elif accepted:
        status, headline = "warn", _prefixed("Accepted regression", lead.text)
    else:
        status, headline = "fail", _prefixed("Regression" if lead.cause else "Failed", lead.text)
    return Verdict(
        status=status,
        headline=headline,
        causes=list(dict.fromkeys(finding.cause for finding in ranked if finding.cause)),
        findings=[f.model_copy(update={"is_headline": f is lead}) for f in ranked],
        comparison=comparison,
        drift=drift,
    )


def is_covered_by(accepted: Comparison | None, now: Comparison, gate: Gate) -> bool:
    """Whether accepting an earlier version of a change accepts this one too."""
    if accepted is None:
        return True
    known = {case.id for case in (*accepted.broken, *accepted.flaky)}
    return all(case.id in known for case in now.broken) and accepted.delta - now.delta <= gate.warn


def unscored_verdict(run: Run, old: dict[str, list[Sample]] | None = None) -> Verdict | None:
    """An error, if too much is unscored to say anything. `old` adds the base's side."""
    lacking = {case.id: case.samples for case in run.unscored}
    for case_id, samples in (old or {}).items():
        if samples and not any(sample.scored for sample in samples):
            lacking.setdefault(case_id, samples)
    vital = [case.id for case in run.cases if case.must_pass and case.id in lacking]
    if len(lacking) <= rules.MAX_UNSCORED * len(run.cases) and not vital:
        return None
    which = (
        f"must-pass {listed(vital)}"
        if vital
        else f"{len(lacking):,} of {plural(len(run.cases), 'case')}"
    )
    because = _commonest_error(lacking.values())
    return Verdict(
        status="error", headline=f"Could not evaluate: {which} could not be scored{because}."
    )


def about_errors(run: Run) -> list[Finding]:
    ids = [case.id for case in run.unscored]
    because = _commonest_error(case.samples for case in run.unscored)
    text = f"Neither side counts {plural(len(ids), 'case')} that could not be scored{because}"
    return [note(f"{text}: {listed(ids)}.")] if ids else []


def compare_stored(baseline: Run, run: Run) -> Verdict:
    """Gates two finished runs on their stored samples, with no model."""
    current = {case.id: case for case in run.cases}
    old = {
        case.id: case.samples
        for case in baseline.cases
        if case.id in current and is_same_case(case, current[case.id], baseline, run)
    }
    pairing = Pairing.of(run.cases, old)
    if not pairing.new:
        raise UsageError(
            f"{baseline.run_id} and {run.run_id} have no scored case in common. "
            "Cases are matched by `id`: check that both come from the same golden set."
        )
    questions = rules.questions_for_change(pairing.screen, run.gate)
    outcome = without_asking(pairing.screen, questions, test=run.gate.confirm)
    comparison = compare(baseline, run, pairing, outcome)
    found = findings.about_change(pairing, outcome, comparison)
    if left_out := len({case.id for case in baseline.cases} | current.keys()) - len(pairing.new):
        found.append(
            note(f"Left out, as not scored alike on both sides: {plural(left_out, 'case')}.")
        )
    if len({baseline.fingerprints.checks, run.fingerprints.checks} - {""}) > 1:
        found.append(note("The two runs were scored by different checks."))
    return conclude(run, found, comparison, gained=outcome.gained)


def _commonest_error(samples_by_case: Iterable[Sequence[Sample]]) -> str:
    reasons = Counter(s.error for samples in samples_by_case for s in samples[:1] if s.error)
    return f" ({quoted(reasons.most_common(1)[0][0])})" if reasons else ""


def _prefixed(prefix: str, sentence: str) -> str:
    return f"{prefix}: {sentence[0].lower()}{sentence[1:]}"


def _all_clear(run: Run, comparison: Comparison | None, gained: bool) -> str:
    if comparison is None:
        return f"Nothing to compare with yet: {run.screened} pass ({run.screened.rate or 0:.1%})."
    before, after = comparison.before, comparison.after
    if gained:
        return f"Improved: {findings.moved(comparison, comparison.delta)}."
    then, now = findings.in_words(comparison)
    counts = f"{now} pass, " + ("as before" if before == after else f"against {then} before")
    why = ""
    if comparison.broken:
        why = f"; {findings.broke_and_fixed(comparison)}"
        if 0 < -comparison.delta < run.gate.warn:
            why += ", which is within the limit"
    elif (after.rate or 0) < (before.rate or 0):
        why = "; the gap is within the noise"
        if comparison.method == "confirmed":
            why = "; asking again found no real gap"
        elif comparison.flaky:
            why = "; only flaky cases differ"
    return f"No regression: {counts}{why}."
