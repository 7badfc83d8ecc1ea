import asyncio
from collections import Counter
from itertools import product

import pytest

from regress.draft.likeness import is_near_duplicate, repeats_rule
from regress.draft.results import Fate
from regress.draft.verify import verify
from regress.records.case import Sample, Score

RULE = "Never promise a refund."


async def decide(with_rule, without_rule, asked):
    def side(outcomes):
        async def answer(repeat):
            asked.append(repeat)
            passed = outcomes[repeat]
            return Sample(passed=passed, scores={"expect": Score(passed=passed)})

        return answer

    return await verify(side(with_rule), side(without_rule), "expect")


def test_one_in_4096_runs_of_coin_tosses_is_kept_and_most_end_early():
    async def decide_all():
        tosses = product([True, False], repeat=12)
        return Counter([await decide(toss[:6], toss[6:], asked) for toss in tosses])

    asked = []
    assert asyncio.run(decide_all())[Fate.KEPT] == 1
    assert len(asked) / 4096 < 3


@pytest.mark.parametrize(
    ("text", "is_dropped"),
    [
        ("never promise a refund", True),
        ("Please remember: never promise a refund!", True),
        ("Can you promise me a refund?", False),
        ("Your site says you never promise a refund, but my bike came broken.", False),
    ],
)
def test_an_input_that_only_repeats_the_rule(text, is_dropped):
    assert repeats_rule([text], RULE) == is_dropped


def test_a_word_of_the_rule_makes_an_input_new():
    known = ["Hello there, I would like to ask about a repair"]
    assert is_near_duplicate(["Hi there, I would like to ask about a repair!"], known, RULE)
    assert not is_near_duplicate(["Hello there, I would like to ask about a refund"], known, RULE)
