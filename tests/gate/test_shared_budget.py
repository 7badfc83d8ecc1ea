"""Many suites share one budget of false alarms, and none lets a broken case through for that."""

import numpy as np
import pytest

from regress.gate import budgets, questions
from regress.gate.questions.base import Level
from regress.gate.questions.must_pass import MustPass
from regress.gate.questions.rate import Overall
from tests.support.gate import decision_on, grid, passing, screen_of


def among(suites):
    return lambda *given: [q.shared_among(suites) for q in questions.for_change(*given)]


def test_each_suite_has_its_part_of_the_budget():
    part = budgets.OVERALL.shared_among(20)
    assert (20 * part.fail, 20 * part.warn) == pytest.approx(budgets.OVERALL[:2])
    assert budgets.SWAPS.shared_among(20) == budgets.SWAPS


@pytest.mark.parametrize("suites", [20, 50, 1000])
@pytest.mark.parametrize("checks", [1, 4])
@pytest.mark.parametrize(
    ("cases", "must_pass", "level"),
    [(3, [], Level.FAIL), (13, [], Level.WARN), (13, [0], Level.FAIL)],
)
def test_a_case_that_is_broken_for_good_is_still_proven(suites, checks, cases, must_pass, level):
    old, new = (np.column_stack([passing(cases, but)] * checks).squeeze() for but in ([], [0]))
    decision = decision_on(screen_of(old, new, must_pass), asked=among(suites))
    assert decision.level("change") is level


def test_what_would_fail_a_suite_alone_is_at_least_a_warning():
    screen, old = screen_of(passing(40), passing(40, [0]), [0]), grid(passing(40), c0="01")
    assert decision_on(screen, old).answer(MustPass).level is Level.FAIL
    answer = decision_on(screen, old, asked=among(50)).answer(MustPass)
    assert (answer.level, answer.level_alone) == (Level.WARN, Level.FAIL)


def test_an_early_look_that_would_fail_a_suite_alone_is_not_forgotten():
    screen = screen_of(passing(8), passing(8, [0]))
    # The other cases' later samples are noise, which weakens the test at the cap.
    noise = {f"c{n}": "1101010101" for n in range(1, 8)}
    sides = grid(passing(8), **noise), grid(passing(8, [0]), **noise)
    assert decision_on(screen, *sides).answer(Overall).level is Level.FAIL
    assert decision_on(screen, *sides, asked=among(50)).answer(Overall).level is Level.WARN
