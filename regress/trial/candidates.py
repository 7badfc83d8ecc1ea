"""A contrast's outcome, summed up as one row of a trial."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

from regress.gate.outcome import Outcome
from regress.gate.questions.must_pass import MustPass
from regress.records.case import Case, CaseResult, Sample, mean_score
from regress.records.run import Run
from regress.records.summary import usage_of
from regress.records.trial import Candidate, Entry, LostCase, MeasureChange
from regress.records.verdict import Finding, note, quoted
from regress.records.words import listed, plural, points
from regress.trial import rules
from regress.trial.rules import MeasuredLoss
from regress.trial.views.text import describe_size
from regress.verdict.comparison import compare
from regress.verdict.findings import change_findings
from regress.verdict.guards.cost import Costs, sides_of
from regress.verdict.guards.limits import limit_findings


def summarize_entry(run: Run) -> Entry:
    usage = usage_of([sample for case in run.cases for sample in case.samples])
    rates = [case.pass_rate for case in run.cases if case.pass_rate is not None]
    return Entry(
        model=run.target.model,
        prompt=run.target.prompt_path,
        cases=len(rates),
        pass_rate=fmean(rates) if rates else None,
        scores=run.mean_scores,
        cost_usd=usage.cost_usd,
        latency_ms=usage.latency_p50_ms,
    )


def record_error(model: str | None, prompt: str | None, why: str) -> Candidate:
    findings = [Finding(level="warn", text=why)]
    return Candidate(model=model, prompt=prompt, verdict="error", findings=findings)


def measure_candidate(base: Run, run: Run, outcome: Outcome) -> list[MeasuredLoss]:
    unanswered = list(_find_unanswered(base, run.cases).values())
    return rules.measure_losses(outcome.decision.evidence.screen, run.gate, unanswered)


def summarize_candidate(
    base: Run, run: Run, outcome: Outcome, tried: int, store_text: bool
) -> Candidate:
    """Sums up a candidate. `run` has fewer cases than `base` if it was dropped early."""
    measured, is_dropped = measure_candidate(base, run, outcome), len(run.cases) < len(base.cases)
    findings = _explain_drop(run, measured) if is_dropped else _list_alarms(base, run, outcome)
    if unanswered := list(_find_unanswered(base, run.cases)):
        text = (
            f"It has no scored answer to {plural(len(unanswered), 'case')} that the base answered"
        )
        findings.append(note(f"{text}, and the trial counts them as lost: {listed(unanswered)}."))
    levels = {finding.level for finding in findings}
    candidate = Candidate(
        **dict(summarize_entry(run)),
        verdict="fail" if "fail" in levels else "warn" if "warn" in levels else "pass",
        shown=not (is_dropped or rules.find_unproven(measured, tried)),
        dropped_early=is_dropped,
        changes=[_estimate_change(measure, rules.share_risk(tried)) for measure in measured],
        findings=findings,
        lost=_list_lost_cases(base, run, outcome, store_text),
    )
    if candidate.is_undecided:
        candidate.cases_needed = rules.estimate_cases_needed(measured, tried, len(run.cases))
    return candidate


def _list_lost_cases(base: Run, run: Run, outcome: Outcome, store_text: bool) -> list[LostCase]:
    """Lists the cases that pass less often, or whose score fell by as much as the mean may."""
    lower: dict[str, list[str]] = {case.id: [] for case in run.cases}
    for scores in outcome.decision.evidence.screen.scores:
        least = scores.limits.warn or scores.limits.fail or 0
        for paired, fall in zip(outcome.pairing.new, scores.old - scores.new, strict=True):
            if fall > 0 and fall >= least:
                lower[paired.id].append(scores.name)
    old_cases, lost = {case.id: case for case in base.cases}, []
    for new in run.cases:
        old, checks = old_cases[new.id], lower[new.id]
        if not (checks or (old.pass_rate or 0) > (new.pass_rate or 0)):
            continue
        rank = partial(_rank_answer, checks)
        before, after = max(old.samples, key=rank), min(new.samples, key=rank)
        case = Case(id=new.id, must_pass=new.must_pass)
        if store_text:
            case.values = {column: new.get(column) for column in base.input_columns}
        else:
            before, after = before.without_text(), after.without_text()
        lost.append(LostCase(case=case, before=before, after=after, lower_scores=checks))
    return sorted(
        lost, key=lambda one: (not one.case.must_pass, bool(one.after.passed), one.case.id)
    )


def _rank_answer(checks: Sequence[str], sample: Sample) -> tuple[bool, list[float]]:
    return bool(sample.passed), [mean_score([sample], check) or 0 for check in checks]


def _find_unanswered(base: Run, cases: Sequence[CaseResult]) -> Mapping[str, float]:
    lacking = {case.id for case in cases if case.pass_rate is None}
    return {c.id: c.pass_rate for c in base.cases if c.id in lacking and c.pass_rate is not None}


def _estimate_change(measured: MeasuredLoss, alpha: float) -> MeasureChange:
    scores, losses, limit = measured
    return MeasureChange(
        check=scores.name if scores else None,
        is_preference=bool(scores and scores.is_preference),
        delta=0 - losses.mean,
        interval=(-losses.at_most(alpha), -losses.at_least(alpha)),
        limit=limit,
    )


def _explain_drop(run: Run, measured: Sequence[MeasuredLoss]) -> list[Finding]:
    hopeless = next(measure for measure in measured if rules.is_hopeless([measure]))
    size = describe_size(_estimate_change(hopeless, rules.HOPELESS), hopeless.losses.mean)
    text = f"It was dropped after {plural(len(run.cases), 'case')}, as it was behind by {size}."
    return [Finding(level="fail", cause="change", text=text)]


def _list_alarms(base: Run, run: Run, outcome: Outcome) -> list[Finding]:
    comparison = compare(base, run.target, run.gate, outcome)
    findings = change_findings(outcome, comparison)
    # The trial shows an interval, which says more than a "too close to call" headline would.
    findings = [finding for finding in findings if not finding.is_headline]
    for answer in rules.find_open_drops(outcome.decision):
        question, text = answer.question, f"fell by {points(answer.drop)}, which may be chance."
        if isinstance(question, MustPass):
            case = outcome.pairing.new[outcome.cases_in(answer)[0]]
            text = f"The must-pass case {quoted(case.id)} {text}"
        else:
            text = f"The cases with {quoted(question.name)} {text}"
        findings.append(Finding(level="warn", cause="change", text=text))
    findings += limit_findings(run.gate, run, comparison)
    # A trial shows each candidate's cost, so only a limit that the suite sets rules one out.
    if run.gate.cost_rise is not None and (limit := run.gate.cost_limit) is not None:
        costs = Costs.of(*sides_of(outcome.pairing, base.target.model, run.target.model))
        findings += [costs.warning(limit)] if costs and costs.has_risen(limit) else []
    return [*findings, *map(note, outcome.shortfalls)]
