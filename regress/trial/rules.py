"""The rules of a trial: when to drop a candidate, what it has to show, and which one to choose."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from regress.gate.decision import Decision, settle
from regress.gate.evidence import Asking, Draw, Evidence, Scores, Screen
from regress.gate.questions import for_change
from regress.gate.questions.base import Answer, Question
from regress.gate.questions.must_pass import MustPass, OneRow
from regress.gate.questions.rate import Slice, Swap
from regress.records.gate import Gate
from regress.records.trial import Candidate, Entry
from regress.stats.margin import Losses
from regress.stats.tally import Floats

# The chance of recommending any candidate that truly loses a limit.
RISK = 0.05
# The candidates share this much of RISK. The test is not exact for every golden set, so the rest
# is a margin. benchmarks/trial.py measures the real risk.
SHARED_RISK = 0.04
# A candidate is looked at after this many cases, and again each time that their number doubles.
FIRST_LOOK = 25
# The p-value at which a candidate is dropped early. Dropping one cannot cause a wrong
# recommendation, so this is no part of RISK.
HOPELESS = 0.005
# The fresh samples that one candidate's alarms may take, for each case. With a judge, these keep
# four candidates and the base within twelve calls a case.
FRESH, FRESH_WHEN_JUDGED = 1, 0.25
# Enough to prove that one must-pass case broke.
FEWEST_FRESH = 20


class MeasuredLoss(NamedTuple):
    """A candidate's losses on one measure and their limit. With no `scores`, on the pass rate."""

    scores: Scores | None
    losses: Losses
    limit: float | None


def share_risk(tried: int) -> float:
    return SHARED_RISK / tried


def plan_looks(cases: int) -> list[int]:
    """Lists how many cases have been asked at each look. The last look has them all."""
    early = (FIRST_LOOK << doubling for doubling in range(cases.bit_length()))
    return [*(size for size in early if size < cases), cases]


def measure_losses(
    screen: Screen, gate: Gate, unanswered: Sequence[float] = ()
) -> list[MeasuredLoss]:
    """Measures a candidate's losses on the pass rate and on each graded check.

    `unanswered` is the base's pass rate on each case that only the base has a score for.
    Those count as lost, or a candidate could gain by refusing what it would get wrong.
    """
    lost = np.concatenate([screen.old.rates - screen.new.rates, unanswered])
    found = [MeasuredLoss(None, Losses(lost), gate.fail)]
    for scores in screen.scores:
        gaps = scores.old - scores.new
        if len(gaps := gaps[~np.isnan(gaps)]):
            found.append(
                MeasuredLoss(
                    scores, Losses(gaps, _estimate_widest_loss(scores)), scores.limits.fail
                )
            )
    return found


def is_hopeless(measured: Sequence[MeasuredLoss]) -> bool:
    return any(m.losses.p_above(m.limit) <= HOPELESS for m in measured if m.limit is not None)


def find_unproven(measured: Sequence[MeasuredLoss], tried: int) -> list[MeasuredLoss]:
    """Returns the measures on which the loss is not yet shown to be within its limit.

    Every limit has to be cleared, so each may take the candidate's whole share of the risk.
    """
    return [
        m for m in measured if m.limit is not None and m.losses.p_below(m.limit) > share_risk(tried)
    ]


def estimate_cases_needed(measured: Sequence[MeasuredLoss], tried: int, cases: int) -> int | None:
    """Estimates how many cases would show every loss to be within its limit, as a round number.

    Returns None if that is already shown, or if more cases are unlikely to help.
    """
    needs = []
    for _, losses, limit in find_unproven(measured, tried):
        if (need := losses.cases_needed(limit or 0, share_risk(tried))) is None:
            return None
        # A check may apply to only some of the cases.
        needs.append(max(need * cases // len(losses.by_case), cases + 1))
    if not needs:
        return None
    unit: int = 10 ** max(len(str(max(needs))) - 2, 1)
    return -(-max(needs) // unit) * unit


def fresh_allowance(cases: int, *, is_judged: bool) -> int:
    return max(int(cases * (FRESH_WHEN_JUDGED if is_judged else FRESH)), FEWEST_FRESH)


def find_alarms(screen: Screen, gate: Gate, allowance: int) -> Asking[Decision]:
    """Asks the gate's usual questions, and stops once they have used `allowance` fresh samples."""
    evidence = Evidence(screen)
    asking = settle(evidence, for_change(screen, gate))
    try:
        draw = next(asking)
        while True:
            assert isinstance(draw, Draw)
            allowance -= int(draw.old.sum() + draw.new.sum())
            drawn = (yield draw) if allowance >= 0 else evidence.grids._replace(cut_short=True)
            draw = asking.send(drawn)
    except StopIteration as done:
        answers, doubts, _ = done.value
    answers += [_decide_cut_short(question, evidence) for question in doubts]
    if any(answer.unproven for answer in answers):
        return Decision(evidence, answers, "cut_short")
    is_settled = evidence.new.samples.any() and not evidence.cut_short
    return Decision(evidence, answers, "confirmed" if is_settled else "screened")


def _decide_cut_short(question: Question, evidence: Evidence) -> Answer:
    """Decides a question that ran out of samples, with and without the fresh ones.

    A model may slip now and then on any case, so asking the flipped cases again cannot clear it.
    The higher alarm therefore holds.
    """
    answers = [question.decide_cut_short(question.view(evidence))]
    if not isinstance(question, OneRow | Swap):
        answers.append(question.decide_cut_short(question.view(Evidence(evidence.screen))))
    return max(answers, key=lambda answer: answer.level)


def find_open_drops(decision: Decision) -> list[Answer]:
    """Finds the slices and must-pass cases that fell by their limit without proof.

    No interval covers them, so the trial has to name them.
    """
    parts = (a for a in decision.answers if isinstance(a.question, Slice | MustPass))
    return [answer for answer in parts if answer.too_close and not answer.level]


def recommend(candidates: Sequence[Candidate], base: Entry | None) -> int | None:
    """Picks the cheapest candidate that is within the limits and improves on the base.

    Of equals it picks the best, and unknown prices come last. `base` is None if it is retired,
    and then any candidate within the limits will do.
    """

    def rank(index: int) -> tuple[float, list[float]]:
        cost, changes = candidates[index].cost_usd, candidates[index].changes
        return inf if cost is None else cost, [-change.delta for change in changes]

    worthwhile = (
        index
        for index, candidate in enumerate(candidates)
        if candidate.qualifies and (base is None or candidate.improves_on(base))
    )
    return min(worthwhile, key=rank, default=None)


def _estimate_widest_loss(scores: Scores) -> float:
    """Estimates the most that a case can lose from the scores seen, as no scale is stored."""
    if scores.is_preference:
        return 1
    values: Floats = np.concatenate([scores.old, scores.new])
    limit = scores.limits.fail or scores.limits.warn or 0
    return max(float(np.nanmax(values) - np.nanmin(values)), 4 * limit)
