"""The questions that each kind of contrast asks. The first of each list is its main one.

A new question is a subclass of `Question` in a module here, a share in `budgets.py`, and its
place in one of these lists.
"""

from collections.abc import Callable

from regress.gate import budgets
from regress.gate.evidence import Screen
from regress.gate.questions.base import Question
from regress.gate.questions.must_pass import MustPass
from regress.gate.questions.provider import Provider
from regress.gate.questions.rate import Overall, Slice
from regress.records.gate import Gate

Questions = Callable[[Screen, Gate], list[Question]]


def for_change(screen: Screen, gate: Gate) -> list[Question]:
    return [
        Overall.on_all_cases(screen, gate, budgets.OVERALL),
        *Slice.each(screen, gate),
        *MustPass.each(screen, budgets.MUST_PASS),
    ]


def for_change_and_provider(screen: Screen, gate: Gate) -> list[Question]:
    return [*for_change(screen, gate), Provider.on_all_cases(screen, gate, budgets.PROVIDER)]


def for_provider(screen: Screen, gate: Gate) -> list[Question]:
    return [Provider.on_all_cases(screen, gate, budgets.OVERALL)]


def for_additions(screen: Screen, gate: Gate) -> list[Question]:
    return [
        Overall.on_all_cases(screen, gate, budgets.ADDITIONS),
        *MustPass.each(screen, budgets.ADDITIONS_MUST_PASS),
    ]


def for_removals(screen: Screen, gate: Gate) -> list[Question]:
    return [*MustPass.each(screen, budgets.REMOVALS)]


def for_drift(screen: Screen, gate: Gate) -> list[Question]:
    kind = Overall if screen.asks_old else Provider
    return [kind.on_all_cases(screen, gate, budgets.DRIFT)]
