"""Slow drift: many small losses, none of which the gate would stop alone."""

from collections.abc import Sequence
from statistics import fmean

from regress.gate.comparison import Pairing
from regress.gate.inquiry import Outcome
from regress.gate.rules import Level
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import Finding, quoted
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
    own_losses: Sequence[str],
) -> list[Finding]:
    answer = outcome.answer("overall")
    if answer is None or answer.level is not Level.FAIL:
        return []
    broken = outcome.changes().broken
    unexplained = {case.id for case, lost in zip(pairing.new, broken, strict=True) if lost}
    culprits = []
    since_anchor = [step for step in history if step.created_at > anchor.created_at]
    for name, ids in [
        *((quoted(_name(step)), step.broken) for step in since_anchor),
        ("this change", own_losses),
    ]:
        if lost := [case_id for case_id in ids if case_id in unexplained]:
            unexplained -= set(lost)
            culprits.append(f"{name} lost {listed(lost, 3)}")

    blameless = run.origin.is_proposal and not own_losses
    text = f"Small losses have added up to {points(answer.drop)} since {quoted(_name(anchor))}"
    findings = [
        Finding(
            level="warn" if blameless else "fail",
            cause="drift",
            text=f"{text}, though this change loses nothing itself." if blameless else f"{text}.",
        )
    ]
    if culprits:
        where = "; ".join(culprits[-MAX_NAMED_COMMITS:])
        findings.append(Finding(level="note", text=f"Where the cases went: {where}."))
    return findings


def _name(run: Run | Summary) -> str:
    commit = run.origin.commit
    return commit[:7] if commit and run.origin.event != "local" else run.run_id
