"""Slow drift: many small losses, none of which the gate would stop alone."""

from collections.abc import Sequence
from statistics import fmean

from regress.gate.changes import classify
from regress.gate.outcome import Outcome
from regress.gate.questions.base import Answer, Level
from regress.gate.sentences import too_close
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import Comparison, Finding, note, quoted
from regress.records.words import listed, points

TRAILING_RUNS = 7
MAX_NAMED_COMMITS = 10


def trailing_average(history: Sequence[Summary]) -> tuple[int, float]:
    """How many runs, from the end of `history`, it covers; and their mean pass rate."""
    rates = [rate for run in history if (rate := run.screened.rate) is not None][-TRAILING_RUNS:]
    return len(rates), fmean(rates) if rates else 0


def drift_findings(
    run: Run, anchor: Run, outcome: Outcome, history: Sequence[Summary], own: Comparison
) -> list[Finding]:
    answer = next(iter(outcome.decision.answers), None)
    if answer is None or not answer.level:
        return _unproven(answer, f"since {quoted(_name(anchor))}")
    pairing, broken = outcome.pairing, classify(outcome.decision.evidence).broken
    unexplained = {case.id for case, lost in zip(pairing.new, broken, strict=True) if lost}
    # A failed run was never built on, and of two that broke a case the later one did it for good.
    steps = [step for step in history if step.created_at > anchor.created_at and step.is_good]
    culprits = []
    for name, ids in [
        ("this change", [case.id for case in own.broken]),
        *((quoted(_name(step)), step.broken) for step in reversed(steps)),
    ]:
        if lost := [case_id for case_id in ids if case_id in unexplained]:
            unexplained -= set(lost)
            culprits.append(f"{name} lost {listed(lost, 3)}")

    blameless = run.origin.trigger.is_proposal and len(own.broken) <= len(own.fixed)
    text = f"Small losses have added up to {points(answer.drop)} since {quoted(_name(anchor))}"
    text += _unconfirmed(outcome)
    if blameless:
        text += f", though this change loses nothing {'on balance' if own.broken else 'itself'}"
    level = Level.WARN if blameless else answer.level
    findings = [Finding(level=level.severity, cause="drift", text=f"{text}.")]
    if culprits:
        where = "; ".join(reversed(culprits[:MAX_NAMED_COMMITS]))
        findings.append(note(f"Where the cases went: {where}."))
    return findings


def earliest_alike(run: Run, history: Sequence[Summary]) -> Summary | None:
    """The oldest run with this target and these checks, looking no further than an acceptance."""
    earliest = None
    for step in reversed([step for step in history if step.is_good]):
        theirs, ours = step.fingerprints, run.fingerprints
        if (theirs.target, theirs.checks) != (ours.target, ours.checks):
            break
        earliest = step
        if step.accepted:
            break
    return earliest


def provider_drift_findings(earliest: Run, outcome: Outcome, worst: Level) -> list[Finding]:
    answer, date = next(iter(outcome.decision.answers), None), f"{earliest.created_at:%Y-%m-%d}"
    if answer is None or not answer.level:
        return _unproven(answer, f"since {date}")
    text = (
        f"The provider's model has slipped, and the unchanged prompt scores "
        f"{points(answer.drop)} lower than it did on {date}{_unconfirmed(outcome)}."
    )
    return [Finding(level=min(answer.level, worst).severity, cause="provider", text=text)]


def _unproven(answer: Answer | None, since: str) -> list[Finding]:
    if answer is None or not answer.too_close:
        return []
    return [too_close(f"small losses may have added up to {points(answer.drop)} {since}")]


def _unconfirmed(outcome: Outcome) -> str:
    return "" if outcome.decision.method == "confirmed" else ", unconfirmed"


def _name(run: Run | Summary) -> str:
    commit = run.origin.commit
    return commit[:7] if commit and run.origin.event != "local" else run.run_id
