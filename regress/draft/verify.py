"""Deciding whether a case steadily passes with its rule, and steadily fails without it."""

from collections.abc import Awaitable, Callable

from regress.draft.results import Fate
from regress.records.case import Sample
from regress.records.items import check_of

# On each side. A case that is a coin toss is kept once in 4,096 times, and one that is a coin
# toss on only one side once in 64.
REPEATS = 6

# Gives the scored answer with this number, from 0. It raises an error if there is none.
Answer = Callable[[int], Awaitable[Sample]]


async def verify(with_rule: Answer, without_rule: Answer, checklist: str) -> Fate:
    """Asks the two sides in turn, and stops at the first answer that rules the case out.

    If that is a side's first answer, one more is asked for, since the report then says something
    about the rule itself.
    """
    for repeat in range(REPEATS):
        if not (sample := await with_rule(repeat)).passed:
            if repeat or (await with_rule(1)).passed:
                return Fate.UNSTEADY
            failed = {check_of(name) for name, score in sample.scores.items() if not score.passed}
            is_the_rule = checklist in failed and not sample.failure
            return Fate.FAILS_WITH if is_the_rule else Fate.FAILS_OTHER_CHECK
        if (await without_rule(repeat)).passed:
            is_steady = not repeat and (await without_rule(1)).passed
            return Fate.PASSES_WITHOUT if is_steady else Fate.UNSTEADY
    return Fate.KEPT
