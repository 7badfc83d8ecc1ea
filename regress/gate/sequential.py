"""The sampling loop: take looks, each larger than the last, until no question is in doubt."""

from collections.abc import Sequence

import numpy as np

from regress.gate.budgets import LOOKS, Look
from regress.gate.evidence import Asking, Evidence
from regress.gate.questions.base import Answer, Question


def settle(
    evidence: Evidence, questions: Sequence[Question]
) -> Asking[tuple[list[Answer], list[Question]]]:
    """The answers of those that were tested, and those left in doubt if sampling was cut short."""
    answers: list[Answer] = []
    doubts = list(questions)
    for look in LOOKS:
        doubts = [question for question in doubts if question.in_doubt(evidence, look, answers)]
        yield from _draw(evidence, doubts, look)
        if evidence.cut_short:
            break
        decided = [question.decide(evidence, look) for question in doubts]
        answers += [answer for answer in decided if answer and answer.settled]
        doubts = [q for q, a in zip(doubts, decided, strict=True) if not (a and a.settled)]
    return answers, doubts


def _draw(evidence: Evidence, doubts: Sequence[Question], look: Look) -> Asking[None]:
    old, new = np.zeros((2, len(evidence.old)), np.int64)
    for question in doubts:
        for side, wanted in zip((old, new), question.wants(evidence, look), strict=True):
            side[question.cases] = np.maximum(side[question.cases], wanted)
    yield from evidence.top_up(old, new, evenly=bool(look.everywhere))
