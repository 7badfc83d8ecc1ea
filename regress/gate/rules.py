"""The limits and false-alarm budgets that one comparison is held to."""

from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from regress.gate.evidence import CAP, Screen
from regress.records.gate import Gate
from regress.stats.tally import Ints


class Level(IntEnum):
    PASS = 0
    WARN = 1
    FAIL = 2


class Budget(NamedTuple):
    """The chance of a false failure, and of a false warning, that one question may spend."""

    fail: float
    warn: float = 0


# Together these come to 0.2% for failing and 0.8% for warning.
OVERALL = Budget(0.001, 0.0065)
SLICES = Budget(0.0003)
MUST_PASS = Budget(0.0002)
DRIFT = Budget(0.0004)
# A provider change fails only scheduled runs, where it is the one question and has OVERALL.
PROVIDER = Budget(0.0005, 0.0005)
# When a change adds to the test: the part that the base has too, and its must-pass cases.
SHARED_TEST, SHARED_MUST_PASS = Budget(0.00005, 0.0002), Budget(0.00005)
# When a change edits or removes part of the test: that part, as the base had it.
BASE_TEST = Budget(0.0003)

# A slice that loses less than this many cases' worth has not collapsed, however small it is.
MIN_SLICE_LOSS = 3
MAX_UNSCORED = Fraction(5, 100)


class Look(NamedTuple):
    everywhere: int  # fresh pairs on every case in question
    focus: int  # fresh pairs on those that differed in the screen or are known to be flaky
    share: float  # of the budget
    give_up: float  # the p-value above which more samples are unlikely to prove anything


LOOKS = (
    Look(1, 4, 0.15, 0.3),
    Look(2, 4, 0.1, 0.2),
    Look(3, 6, 0.1, 0.15),
    Look(6, 8, 0.15, 0.06),
    Look(CAP, CAP, 0.5, 0),
)


@dataclass(frozen=True)
class Question:
    """Have these cases really dropped by enough to matter?"""

    kind: Literal["overall", "slice", "must_pass", "provider"]
    cases: Ints
    warn_at: Fraction
    fail_at: Fraction
    budget: Budget
    name: str = ""

    def level_of(self, drop: Fraction) -> Level:
        if drop <= 0 or drop < self.warn_at:
            return Level.PASS
        return Level.FAIL if drop >= self.fail_at else Level.WARN


def exactly(limit: float) -> Fraction:
    """0.08 as its author meant it, not the binary fraction beside it."""
    return Fraction(str(limit))


def overall_question(screen: Screen, gate: Gate, budget: Budget = OVERALL) -> Question:
    warn = gate.warn if budget.warn else gate.fail
    everything = np.arange(len(screen.old))
    return Question("overall", everything, exactly(warn), exactly(gate.fail), budget)


def provider_question(screen: Screen, gate: Gate, budget: Budget) -> Question:
    return replace(overall_question(screen, gate, budget), kind="provider")


def slice_questions(screen: Screen, gate: Gate) -> list[Question]:
    budget = Budget(SLICES.fail / max(len(screen.slices), 1))
    questions = []
    for name, cases in screen.slices.items():
        if MIN_SLICE_LOSS <= len(cases) < len(screen.old):
            limit = max(exactly(gate.slice_fail), Fraction(MIN_SLICE_LOSS, len(cases)))
            questions.append(Question("slice", cases, limit, limit, budget, name))
    return questions


def must_pass_questions(screen: Screen, budget: Budget = MUST_PASS) -> list[Question]:
    # Fresh samples know nothing of the screen, so only the cases it picked share the budget.
    suspects = np.flatnonzero(screen.must_pass & (screen.old.rates > screen.new.rates))
    half = Fraction(1, 2)
    return [
        Question("must_pass", np.array([case]), half, half, Budget(budget.fail / len(suspects)))
        for case in suspects
    ]


def questions_for_change(screen: Screen, gate: Gate) -> list[Question]:
    return [
        overall_question(screen, gate),
        *slice_questions(screen, gate),
        *must_pass_questions(screen),
    ]


def questions_for_shared_test(screen: Screen, gate: Gate) -> list[Question]:
    return [
        overall_question(screen, gate, SHARED_TEST),
        *must_pass_questions(screen, SHARED_MUST_PASS),
    ]
