"""Deciding a list of questions: on fresh samples of both sides, of the new one, or of neither."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from regress.gate.budgets import FOLLOW_UPS, LOOKS, ONE_SIDED_LOOKS, ONE_SIDED_SHARE, Look
from regress.gate.changes import confirm_broken, confirm_gain
from regress.gate.controls import Controls, is_lasting_gain, weigh
from regress.gate.evidence import Asking, Evidence, Screen
from regress.gate.questions.base import Answer, Level, Question
from regress.gate.questions.checks import fail_if_half_lose_an_item
from regress.gate.questions.provider import Provider
from regress.gate.questions.rate import Overall, Swap
from regress.records.gate import Gate, exactly
from regress.records.verdict import Method
from regress.stats.exact import p_value
from regress.stats.tally import paired


@dataclass(frozen=True)
class Decision:
    evidence: Evidence
    answers: list[Answer]
    method: Method
    gained: bool = False
    # Whether that gain is more than a lucky wording's.
    is_lasting_gain: bool = False

    @property
    def p_value(self) -> float:
        """The p-value of the drop in pass rate over all cases."""
        screen = self.evidence.screen
        if answer := self.answer(Overall if screen.asks_old else Provider):
            return answer.p_value
        # Every flip's first fresh pair was drawn whatever the others showed, if it was drawn.
        old, new = self.evidence.first_fresh(abs(screen.flips))
        is_confirmed = screen.flips.any() and paired(old, new)[screen.flips != 0].all()
        return p_value(old, new) if is_confirmed else p_value(screen.old, screen.new)

    def answer(self, kind: type[Question]) -> Answer | None:
        """Finds the answer to that kind of question about whole cases."""
        whole = (answer for answer in self.answers if not answer.question.by_check)
        return next((answer for answer in whole if isinstance(answer.question, kind)), None)

    @property
    def unproven(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.unproven]

    @property
    def might_have_failed(self) -> bool:
        changes = (a for a in self.unproven if a.question.cause == "change")
        return any(answer.drop >= answer.question.fail_at for answer in changes)

    def level(self, cause: str) -> Level:
        """The worst of the answers that have this cause."""
        return max((a.level for a in self.answers if a.question.cause == cause), default=Level.PASS)


class Settled(NamedTuple):
    answers: list[Answer]
    # The questions that a spent budget left in doubt.
    cut_short: list[Question]
    # Those that were dropped while in doubt, because another had already failed the change.
    dropped: list[Question]


def investigate(
    screen: Screen, questions: Sequence[Question], gate: Gate, *, lists_cases: bool
) -> Asking[Decision]:
    """Decides the questions, asking for fresh samples for as long as any is in doubt.

    Broken cases are confirmed if there is an alarm, or if the caller `lists_cases`.
    """
    evidence, answers, waiting = Evidence(screen), list[Answer](), list(questions)
    controls, gained = Controls(evidence), False
    # Controls can take a failure back, and the questions that it made needless are then taken up.
    while waiting and not _has_failed(answers):
        found, cut_short, dropped = yield from settle(evidence, waiting)
        found += [q.decide_cut_short(q.view(evidence)) for q in _about_a_change(cut_short, screen)]
        answers, waiting = [a for a in answers if a.question not in waiting], dropped
        has_alarm = any(answer.level for answer in found)
        if screen.asks_old and not (has_alarm or answers):
            gained = yield from confirm_gain(evidence, exactly(gate.warn))
        if lists_cases or has_alarm:
            yield from confirm_broken(evidence)
        for answer in found:
            answers.append((yield from weigh(answer, evidence, controls)))
    if not _has_failed(answers):
        answers = fail_if_half_lose_an_item(answers, evidence, gate)
    for question in questions:
        yield from question.follow_up(evidence, answers)
    is_lasting = gained and (yield from is_lasting_gain(evidence, controls))
    method: Method = "confirmed" if (evidence.old + evidence.new).samples.any() else "screened"
    method = "cut_short" if evidence.cut_short else method
    return Decision(evidence, answers, method, gained, is_lasting)


def settle(evidence: Evidence, questions: Sequence[Question]) -> Asking[Settled]:
    """Takes looks, each larger than the last, until no question is in doubt."""
    answers: list[Answer] = []
    doubts, dropped = list(questions), list[Question]()
    alone = dict.fromkeys(questions, Level.PASS)
    for look in LOOKS:
        doubts = [q for q in doubts if q.in_doubt(q.view(evidence), look, answers)]
        yield from _draw_for_look(evidence, doubts, look)
        if evidence.cut_short:
            break
        decided = {question: question.decide(question.view(evidence), look) for question in doubts}
        for question, answer in decided.items():
            if answer:
                alone[question] = max(alone[question], answer.level_alone)
                decided[question] = answer.proven_alone(alone[question])
        answers += [answer for answer in decided.values() if answer and answer.settled]
        doubts = [q for q, answer in decided.items() if not (answer and answer.settled)]
        if _has_failed(answers):
            needless = [question for question in doubts if question.yields_to_a_failure]
            answers += [answer for q in needless if (answer := decided[q]) and answer.level]
            doubts, dropped = [q for q in doubts if q not in needless], dropped + needless
    return Settled(answers, doubts, dropped)


def investigate_new_side(screen: Screen, questions: Sequence[Question]) -> Asking[Decision]:
    """Decides when the old side cannot be asked again, and so has only its stored samples."""
    decision = decide_on_screen(screen, questions, test=True)
    evidence, answers = decision.evidence, []
    controls = Controls(evidence)
    for answer in decision.answers:
        if answer.too_close and answer.question.cause == "change":
            answer = yield from _ask_new_side(answer, answer.question.view(evidence))
        answers.append((yield from weigh(answer, evidence, controls)))
    is_lasting = decision.gained and (yield from is_lasting_gain(evidence, controls))
    return replace(decision, answers=answers, is_lasting_gain=is_lasting)


def decide_on_screen(screen: Screen, questions: Sequence[Question], *, test: bool) -> Decision:
    """Decides without asking again. Without `test`, the limits are plain thresholds."""
    evidence, questions = Evidence(screen), _about_a_change(questions, screen)
    answers = [q.decide_on_screen(q.view(evidence), test=test) for q in questions]
    mirrored = Evidence(replace(screen, old=screen.new, new=screen.old, by_check=None, scores=()))
    overall = (question for question in questions if isinstance(question, Overall))
    gained = any(question.decide_on_screen(mirrored, test=test).level for question in overall)
    return Decision(evidence, answers, "stored" if test else "plain", gained, gained)


def _ask_new_side(answer: Answer, view: Evidence) -> Asking[Answer]:
    """Asks the new side again on a drop that is too small for the screen alone to prove."""
    question, none = answer.question, np.zeros(len(view.old), np.int64)

    def lasting_drop() -> Fraction:
        old, new, lost, gained = question.moves(view)
        total = float((old - new)[lost | gained].sum())
        return Fraction(total / len(question.rows)).limit_denominator(10**7)

    # Most such drops are noise, which a few samples of the cases that moved will show.
    for look in FOLLOW_UPS:
        moves = question.moves(view)
        yield from view.top_up(none, (moves.lost | moves.gained) * look.focus)
        if not question.level_of(lasting_drop()):
            return answer._replace(drop=lasting_drop())
    # No test of the net drop can prove a swap, and a swap only ever warns.
    for samples in () if isinstance(question, Swap) else ONE_SIDED_LOOKS:
        wanted = none.copy()
        wanted[question.rows] = samples
        yield from view.top_up(none, wanted)
        fall, p, *_ = question.measure_new_side(view, samples)
        if p <= question.budget.unconfirmed * ONE_SIDED_SHARE and question.level_of(fall):
            return Answer(question, question.level_of(fall), fall, p)
        if not question.level_of(lasting_drop()):
            return answer._replace(drop=lasting_drop())
    # One stored pass may have been luck, but a case that now never passes is worth a warning.
    return answer._replace(level=Level.WARN, unproven=view.cut_short)


def _has_failed(answers: Sequence[Answer]) -> bool:
    return any(a.level is Level.FAIL and a.question.yields_to_a_failure for a in answers)


def _about_a_change(questions: Sequence[Question], screen: Screen) -> list[Question]:
    """Leaves out the provider's questions if the target changed, as they need fresh samples."""
    return [q for q in questions if q.cause != "provider" or not screen.asks_old]


def _draw_for_look(evidence: Evidence, doubts: Sequence[Question], look: Look) -> Asking[None]:
    old, new = np.zeros((2, len(evidence.old)), np.int64)
    for question in doubts:
        view = question.view(evidence)
        for side, wanted in zip((old, new), question.wants(view, look), strict=True):
            np.maximum(side, view.most_by_case(wanted), out=side)
    yield from evidence.top_up(old, new, evenly=bool(look.everywhere))
