"""Slow drift: many small losses, none of which the gate would stop alone."""

from collections.abc import Sequence
from statistics import fmean

from regress.gate.comparison import Pairing
from regress.gate.findings import LEVELS
from regress.gate.inquiry import Outcome
from regress.gate.rules import Level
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


def about_drift(
    run: Run,
    anchor: Run,
    pairing: Pairing,
    outcome: Outcome,
    history: Sequence[Summary],
    own: Comparison,
) -> list[Finding]:
    answer = outcome.answer("overall")
    if answer is None or answer.level is not Level.FAIL:
        return []
    broken = outcome.changes().broken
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

    blameless = run.origin.is_proposal and len(own.broken) <= len(own.fixed)
    text = f"Small losses have added up to {points(answer.drop)} since {quoted(_name(anchor))}"
    if blameless:
        text += f", though this change loses nothing {'on balance' if own.broken else 'itself'}"
    findings = [Finding(level="warn" if blameless else "fail", cause="drift", text=f"{text}.")]
    if culprits:
        where = "; ".join(reversed(culprits[:MAX_NAMED_COMMITS]))
        findings.append(note(f"Where the cases went: {where}."))
    return findings


def earliest_alike(run: Run, history: Sequence[Summary]) -> Summary | None:
    """Looks back while the target and the checks are the same, as far as an acceptance."""
    earliest = None
    for step in reversed([step for step in history if step.is_good]):
        theirs, ours = step.fingerprints, run.fingerprints
        if (theirs.target, theirs.checks) != (ours.target, ours.checks):
            break
        earliest = step
        if step.accepted:
            break
    return earliest


def about_provider_drift(earliest: Run, outcome: Outcome, worst: Level) -> list[Finding]:
    answer = outcome.answer("provider")
    if answer is None or answer.level is not Level.FAIL:
        return []
    text = (
        f"The provider's model has slipped, and the unchanged prompt scores "
        f"{points(answer.drop)} lower than it did on {earliest.created_at:%Y-%m-%d}."
    )
    return [Finding(level=LEVELS[worst], cause="provider", text=text)]


def _name(run: Run | Summary) -> str:
    commit = run.origin.commit
    return commit[:7] if commit and run.origin.event != "local" else run.run_id
