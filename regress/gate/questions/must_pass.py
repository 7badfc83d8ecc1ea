"""Did a must-pass case break, or one that guards a rule which the change takes away?"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from regress.gate.budgets import FOLLOW_UPS, Budget, Look
from regress.gate.evidence import Evidence, Screen
from regress.gate.questions.base import Answer, Question
from regress.stats.tally import Floats, Ints, drop

HALF = Fraction(1, 2)
# The gap between the two sides, over all their samples, that is worth more of them.
STILL_SUSPECT = 0.3


class OneRow(Question):
    """A question about one case, or one check on it. No other case is asked for it."""

    def in_doubt(self, evidence: Evidence, look: Look, answered: Sequence[Answer]) -> bool:
        return look == FOLLOW_UPS[0] or self.in_hand(evidence)[0] >= STILL_SUSPECT

    def _planned(self, screen: Screen, look: Look) -> Ints:
        return np.full(len(screen.old), look.focus)

    def in_hand(self, evidence: Evidence) -> tuple[Fraction, Floats]:
        screen = evidence.screen
        old, new = screen.old + evidence.old, screen.new + evidence.new
        return drop(old[self.rows], new[self.rows]), super().in_hand(evidence)[1]


class RuleGuard(OneRow):
    """Fails as a must-pass case does, unless other wordings of the old prompt lose it too."""

    warns_if_excused = False
    yields_to_a_failure = False


class MustPass(OneRow):
    is_excusable = False
    yields_to_a_failure = False

    @classmethod
    def each(cls, screen: Screen, budget: Budget) -> list[OneRow]:
        """Asks about each case that slipped, and each check that slipped on one that did not."""
        slipped = (screen.must_pass | screen.guards) & (screen.old.rates > screen.new.rates)
        suspects = [(row, False) for row in np.flatnonzero(slipped)]
        if checks := screen.by_check:
            fell = (checks.must_pass | checks.guards) & (checks.old.rates > checks.new.rates)
            suspects += [(row, True) for row in np.flatnonzero(fell & ~slipped[checks.case_of])]
        # Fresh samples know nothing of the screen, so only the cases it picked share the budget.
        # One stored pair can prove nothing, and a must-pass case cannot be let through for that.
        share = budget.shared_among(max(len(suspects), 1))._replace(unconfirmed=1)
        questions: list[OneRow] = []
        for row, by_check in suspects:
            kind = cls if (checks if checks and by_check else screen).must_pass[row] else RuleGuard
            questions.append(kind(np.array([row]), HALF, HALF, share, by_check=by_check))
        return questions
