"""What every question shares: when it is in doubt, what it samples, and how it is decided.

Only `decide` raises an alarm, by an exact test on fresh samples at a share of the budget. The rest
chooses what to sample or when to stop, so its constants cannot break the false-alarm bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from math import sqrt
from typing import ClassVar, NamedTuple, Self

import numpy as np

from regress.gate.budgets import CAP, Budget, Look
from regress.gate.evidence import Asking, Evidence, Screen
from regress.records.gate import MAX_UNSCORED, Gate, exactly
from regress.records.verdict import Cause, Comparison, Finding, Severity
from regress.stats.exact import p_value
from regress.stats.tally import Ints, Tally, drop, paired, standard_error

# How many standard errors clear of a limit an estimate must be to settle it before the cap.
CLEAR_TO_FAIL, CLEAR_TO_WARN, CLEAR_TO_PASS = 0.5, 2.0, 3.0


class Level(IntEnum):
    PASS = 0
    WARN = 1
    FAIL = 2

    @property
    def severity(self) -> Severity:
        return "fail" if self is Level.FAIL else "warn" if self else "note"


class Answer(NamedTuple):
    question: "Question"
    level: Level
    drop: Fraction
    p_value: float
    settled: bool = True

    @property
    def too_close(self) -> bool:
        """Large, but not proven."""
        return self.level < self.question.level_of(self.drop)


@dataclass(frozen=True, eq=False)
class Question:
    """Has the pass rate of these cases really dropped by enough to matter?"""

    cause: ClassVar[Cause] = "change"

    cases: Ints
    warn_at: Fraction
    fail_at: Fraction
    budget: Budget
    name: str = ""

    @classmethod
    def on_all_cases(cls, screen: Screen, gate: Gate, budget: Budget) -> Self:
        warn = gate.warn if budget.warn else gate.fail
        return cls(np.arange(len(screen.old)), exactly(warn), exactly(gate.fail), budget)

    def in_doubt(self, evidence: Evidence, look: Look, answered: Sequence[Answer]) -> bool:
        """Whether the look is worth taking. If not, the question has passed."""
        if look.lead:
            return self._still_leads(evidence, look.lead)
        return bool(look.share) or self._lost_enough(evidence)

    def wants(self, evidence: Evidence, look: Look) -> tuple[Ints | int, Ints | int]:
        """How many fresh samples of each side its cases should have."""
        screen = evidence.screen
        focused = screen.differs[self.cases] | (screen.flaky[self.cases] & bool(look.everywhere))
        pairs = np.where(focused, look.focus, look.everywhere)
        return pairs, pairs

    def decide(self, evidence: Evidence, look: Look) -> Answer:
        old, new = evidence.old[self.cases], evidence.new[self.cases]
        measured = (old, new) if _is_covered(old, new) else [s[self.cases] for s in evidence.best()]
        return self._tested(old, new, drop(*measured), look)

    def decide_unconfirmed(self, old: Tally, new: Tally, *, test: bool) -> Answer:
        """For when nothing more is asked. Without `test`, the limits are plain thresholds."""
        old, new = old[self.cases], new[self.cases]
        fall, p = drop(old, new), p_value(old, new)
        is_real = p <= self.budget.unconfirmed or not test
        return Answer(self, self.level_of(fall) if is_real else Level.PASS, fall, p)

    def follow_up(self, evidence: Evidence) -> Asking[None]:
        """Asks for whatever its report needs, once every question is decided."""
        yield from ()

    @classmethod
    def findings(
        cls, answers: Sequence[Answer], case_ids: Sequence[str], comparison: Comparison
    ) -> list[Finding]:
        """What the answers of this kind say about a change."""
        return []

    def level_of(self, fall: Fraction) -> Level:
        if fall <= 0 or fall < self.warn_at:
            return Level.PASS
        return Level.FAIL if fall >= self.fail_at else Level.WARN

    def _tested(self, old: Tally, new: Tally, fall: Fraction, look: Look) -> Answer:
        p, error, size = p_value(old, new), standard_error(old, new), self.level_of(fall)
        if size is Level.FAIL and _is_covered(old, new) and p <= self.budget.fail * look.share:
            level, settled = Level.FAIL, fall - self.fail_at >= CLEAR_TO_FAIL * error
        elif size and p <= self.budget.warn * look.share:
            level, settled = Level.WARN, self.fail_at - fall > CLEAR_TO_WARN * error
        else:
            level = Level.PASS
            settled = p > look.give_up or self.warn_at - fall > CLEAR_TO_PASS * error
        return Answer(self, level, fall, p, settled or look.everywhere == CAP)

    def _lost_enough(self, evidence: Evidence) -> bool:
        losses, flaky = evidence.screen.losses[self.cases], evidence.screen.flaky[self.cases]
        # Gains do not excuse a steady case that broke, but known flaky cases cancel one another.
        lost = losses[~flaky].clip(min=0).sum() + max(losses[flaky].sum(), 0)
        at_most = losses.sum() + CLEAR_TO_PASS * sqrt((losses**2).sum())
        return bool(lost > 0 and min(lost, at_most) >= float(self.warn_at * len(losses)) - 1e-9)

    def _still_leads(self, evidence: Evidence, needed: float) -> bool:
        old, new = evidence.old[self.cases], evidence.new[self.cases]
        pairs, losses = np.minimum(old.samples, new.samples), evidence.screen.losses[self.cases]
        lead = losses.sum() + (pairs * (old.rates - new.rates)).sum()
        variance = (losses**2).sum() + (2 * pairs * (old + new).variances).sum()
        return bool(lead >= needed * sqrt(variance))


def _is_covered(old: Tally, new: Tally) -> bool:
    return int((~paired(old, new)).sum()) <= MAX_UNSCORED * len(old)
