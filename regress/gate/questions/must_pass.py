"""Did a must-pass case break?"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Self

import numpy as np

from regress.gate.budgets import Budget, Look
from regress.gate.evidence import Evidence, Screen
from regress.gate.questions.base import Answer, Level, Question
from regress.records.verdict import Comparison, Finding
from regress.records.words import listed, plural

HALF = Fraction(1, 2)


class MustPass(Question):
    @classmethod
    def each(cls, screen: Screen, budget: Budget) -> list[Self]:
        # Fresh samples know nothing of the screen, so only the cases it picked share the budget.
        suspects = np.flatnonzero(screen.must_pass & (screen.old.rates > screen.new.rates))
        # One stored pair can prove nothing, and a must-pass case cannot be let through for that.
        share = budget.split(len(suspects))._replace(unconfirmed=1)
        return [cls(np.array([case]), HALF, HALF, share) for case in suspects]

    def in_doubt(self, evidence: Evidence, look: Look, answered: Sequence[Answer]) -> bool:
        return not look.lead or super().in_doubt(evidence, look, answered)

    def wants(self, evidence: Evidence, look: Look) -> tuple[int, int]:
        return look.focus, look.focus

    @classmethod
    def findings(
        cls, answers: Sequence[Answer], case_ids: Sequence[str], comparison: Comparison
    ) -> list[Finding]:
        ids = [case_ids[a.question.cases[0]] for a in answers if a.level is Level.FAIL]
        text = f"{plural(len(ids), 'must-pass case')} broke: {listed(ids)}."
        return [Finding(level="fail", cause=cls.cause, text=text)] if ids else []
