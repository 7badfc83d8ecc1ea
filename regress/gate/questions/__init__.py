"""The questions that each kind of contrast asks. The first of each list is its main one.

A new question is a subclass of `Question` in a module here, a share in `budgets.py`, and its
place in one of these lists.
"""

from collections.abc import Callable
from dataclasses import replace

from regress.gate import budgets
from regress.gate.budgets import Budget
from regress.gate.evidence import Screen
from regress.gate.questions.base import Question
from regress.gate.questions.checks import (
    check_questions,
    limit_for_whole_cases,
    provider_check_questions,
)
from regress.gate.questions.mean import Mean, ProviderMean
from regress.gate.questions.must_pass import MustPass
from regress.gate.questions.provider import Provider
from regress.gate.questions.rate import Overall, Slice, Swap
from regress.gate.questions.stale import Stale
from regress.records.gate import Gate

Questions = Callable[[Screen, Gate], list[Question]]


def for_change(screen: Screen, gate: Gate) -> list[Question]:
    return [
        *_rate_and_means(screen, gate, budgets.OVERALL),
        *Slice.each(screen, gate, budgets.SLICES),
        *Swap.each(screen, gate, budgets.SWAPS),
        *MustPass.each(screen, budgets.MUST_PASS),
    ]


def for_change_from_stored(screen: Screen, gate: Gate) -> list[Question]:
    """The old side's screen is from an earlier day, since when the provider may have changed."""
    return [
        *for_change(screen, gate),
        *_provider_rate_and_means(screen, gate, budgets.PROVIDER),
        Stale.on_all_cases(screen, gate, budgets.PROVIDER),
    ]


def for_provider(screen: Screen, gate: Gate) -> list[Question]:
    return _provider_rate_and_means(screen, gate, budgets.OVERALL)


def for_provider_beside_change(screen: Screen, gate: Gate) -> list[Question]:
    return _provider_rate_and_means(screen, gate, budgets.PROVIDER)


def for_additions(screen: Screen, gate: Gate) -> list[Question]:
    return [
        *_rate_means_and_slices(screen, gate, budgets.ADDITIONS),
        *Swap.each(screen, gate, budgets.SWAPS),
        *MustPass.each(screen, budgets.ADDITIONS_MUST_PASS),
    ]


def for_removals(screen: Screen, gate: Gate) -> list[Question]:
    return [*MustPass.each(screen, budgets.REMOVALS)]


def for_base_test(screen: Screen, gate: Gate) -> list[Question]:
    return [
        *_rate_means_and_slices(screen, gate, budgets.BASE_TEST),
        *Swap.each(screen, gate, budgets.SWAPS),
    ]


def for_drift(screen: Screen, gate: Gate) -> list[Question]:
    return (_rate_means_and_slices if screen.asks_old else _provider_rate_and_means)(
        screen, gate, budgets.DRIFT
    )


def _rate_means_and_slices(screen: Screen, gate: Gate, budget: Budget) -> list[Question]:
    """Slices, where there are any, take a quarter of the budget for failing."""
    slices = Slice.each(screen, gate, budgets.SLICES._replace(fail=budget.fail / 4))
    rest = budget._replace(fail=budget.fail * 3 / 4) if slices else budget
    return [*_rate_and_means(screen, gate, rest), *slices]


def _rate_and_means(screen: Screen, gate: Gate, budget: Budget) -> list[Question]:
    checks = check_questions(screen, gate, _share(screen, budget, with_checks=True))
    each = _share(screen, budget, with_checks=bool(checks))
    overall, fail = Overall.on_all_cases(screen, gate, each), limit_for_whole_cases(screen, gate)
    overall = replace(overall, warn_at=overall.warn_at if each.warn else fail, fail_at=fail)
    return [overall, *Mean.each(screen, each), *checks]


def _provider_rate_and_means(screen: Screen, gate: Gate, budget: Budget) -> list[Question]:
    each = _share(screen, budget, with_checks=screen.by_check is not None)
    return [
        Provider.on_all_cases(screen, gate, each),
        *ProviderMean.each(screen, each),
        *provider_check_questions(screen, gate, each),
    ]


def _share(screen: Screen, budget: Budget, *, with_checks: bool) -> Budget:
    """Splits a budget among the pass rate, each graded check's mean and the single checks."""
    ways = 1 + len(screen.scores) + with_checks
    return budget.split(ways)._replace(unconfirmed=budget.unconfirmed)
