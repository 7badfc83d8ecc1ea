"""In a small suite, one lost item warns, and a lost case or a lost common item fails."""

from dataclasses import replace

import numpy as np
import pytest

from regress.gate.questions.base import Level
from regress.records.items import name_item
from tests.support.gate import decision_on, screen_of

SIZES = [(2, 3), (3, 6), (4, 4), (8, 5), (13, 3), (13, 6)]


def level(cases, items, lost, *, failing=None, are_shared=True, are_items=True):
    """`lost` and `failing` pick from a table that has a row for each case."""
    old = np.ones((cases, items), bool)
    if failing is not None:
        old[failing] = False
    new = old.copy()
    new[lost] = False
    screen = screen_of(old, new)
    rows = screen.by_check.checks
    if not are_shared:
        rows = {str(row): np.array([row]) for row in range(old.size)}
    if are_items:
        rows = {name_item("expect", name): own for name, own in rows.items()}
    screen = replace(screen, by_check=replace(screen.by_check, checks=rows))
    return decision_on(screen).level("change")


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("failing", [None, np.s_[:, -1]])
def test_one_item_warns_and_a_common_item_fails(size, failing):
    assert level(*size, np.s_[0, 0], failing=failing) is Level.WARN
    assert level(*size, np.s_[0, 0], failing=failing, are_shared=False) is Level.WARN
    assert level(*size, np.s_[:, 0], failing=failing) is Level.FAIL


@pytest.mark.parametrize("size", [*SIZES, (4, 2)])
def test_a_case_that_loses_every_item_fails(size):
    assert level(*size, np.s_[0], are_shared=False) is Level.FAIL


def test_two_items_fail_a_case_only_if_they_were_all_that_it_met():
    assert level(4, 3, np.s_[0, :2], failing=np.s_[:, -1]) is Level.FAIL
    assert level(4, 4, np.s_[0, :2], failing=np.s_[:, -1]) is Level.WARN


def test_items_that_no_two_cases_share_add_up():
    assert level(8, 5, np.s_[:4, 0], failing=np.s_[:, -1], are_shared=False) is Level.FAIL


@pytest.mark.parametrize("failing", [None, np.s_[0, -1], np.s_[:, -1]])
@pytest.mark.parametrize(
    ("cases", "expected"), [(2, "FAIL"), (3, "FAIL"), (4, "FAIL"), (5, "WARN")]
)
def test_two_cases_that_each_lose_an_item_fail_if_they_are_half_of_the_suite(
    cases, expected, failing
):
    assert level(cases, 5, ([0, 1], [0, 1]), failing=failing) is Level[expected]


def test_a_check_that_is_no_item_still_fails_a_small_suite_alone():
    assert level(4, 4, np.s_[0, 0], are_items=False) is Level.FAIL
