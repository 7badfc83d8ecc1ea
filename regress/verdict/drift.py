"""Slow drift: many small losses, none of which the gate would stop alone."""

from collections.abc import Sequence

from regress.gate.outcome import Outcome
from regress.gate.questions.base import Answer, Level
from regress.gate.questions.mean import Mean
from regress.gate.questions.rate import Slice
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import Comparison, Finding
from regress.records.words import plural
from regress.verdict.attribution import Charge, refer_to
from regress.verdict.findings import (
    control_findings,
    describe_drop,
    is_all_shared,
    scores_lower,
    with_check,
)
from regress.verdict.sentences import too_close


def drift_findings(
    run: Run,
    anchor: Run,
    outcome: Outcome,
    own: Comparison,
    charges: Sequence[Charge] = (),
    lost: Sequence[str] = (),
) -> list[Finding]:
    """Describes the loss since the anchor. `own` compares the run with its own base.

    `lost` are the cases lost since the anchor, and `charges` say which change lost what.
    """
    answer, since = _worst_answer(outcome), f"since the long-term baseline ({refer_to(anchor)})"
    if answer is None or not answer.level:
        return _describe_unproven(answer, since)
    text = f"Small losses have added up to {describe_drop(answer)}{_unconfirmed_suffix(outcome)}"
    is_mean = isinstance(answer.question, Mean)
    if lost and not is_mean:
        text += f", as {plural(len(lost), 'case')} broke"
    # If a case is unaccounted for, the slide may have begun sooner.
    if charges and (is_mean or sum(len(charge.cases) for charge in charges) == len(lost)):
        several = f"over {len(charges):,} changes, starting with" if len(charges) > 1 else "in"
        text += f" {several} {charges[0].name}"
    else:
        text += f" {since}"
    if is_all_shared(answer):
        text += ", and other wordings of the older prompt lose those cases too"
    shift = next((s for s in own.scores if is_mean and s.name == answer.question.name), None)
    loses_nothing = shift.delta >= 0 if shift else len(own.lost) <= len(own.fixed)
    if isinstance(answer.question, Slice):
        cases = {outcome.pairing.new[case].id for case in outcome.cases_in(answer)}
        loses_nothing = not cases.intersection(own.lost)
    elif answer.question.by_check:
        checks = (check for check in own.checks if check.name == answer.question.name)
        loses_nothing = all(check.delta >= 0 or not check.broken for check in checks)
    blameless = run.origin.trigger.is_proposal and loses_nothing
    if blameless:
        text += (
            ", though this change fixes as much as it breaks"
            if own.lost
            else ", though this change loses nothing itself"
        )
    level = Level.WARN if blameless else answer.level
    finding = with_check(answer, Finding(level=level.severity, cause="drift", text=f"{text}."))
    return [finding, *control_findings(outcome, "the long-term baseline's prompt")]


def find_graded_check(outcome: Outcome) -> str | None:
    """Names the check, if the worst loss is a fall in its mean score."""
    answer = _worst_answer(outcome)
    return answer.question.name if answer and isinstance(answer.question, Mean) else None


def earliest_alike(run: Run, history: Sequence[Summary]) -> Summary | None:
    """Finds the oldest run with this target and these checks, back to the last accepted one."""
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
    answer, date = _worst_answer(outcome), f"{earliest.created_at:%Y-%m-%d}"
    if answer is None or not answer.level:
        return _describe_unproven(answer, f"since {date}")
    text = (
        f"The provider's model has slowly got worse, and the unchanged prompt "
        f"{scores_lower(answer)} than it did on {date}{_unconfirmed_suffix(outcome)}."
    )
    severity = min(answer.level, worst).severity
    return [with_check(answer, Finding(level=severity, cause="provider", text=text))]


def _worst_answer(outcome: Outcome) -> Answer | None:
    answers = outcome.decision.answers
    return max(answers, key=lambda a: (a.level, a.too_close, not a.question.by_check), default=None)


def _describe_unproven(answer: Answer | None, since: str) -> list[Finding]:
    if answer is None or not answer.too_close:
        return []
    size = describe_drop(answer)
    return [with_check(answer, too_close(f"small losses may have added up to {size} {since}"))]


def _unconfirmed_suffix(outcome: Outcome) -> str:
    return "" if outcome.decision.method == "confirmed" else " (unconfirmed)"
