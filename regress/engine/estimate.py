"""What asking every case once would cost, worked out with no call."""

import json

from regress.checks.base import ModelCheck
from regress.checks.judge import INSTRUCTIONS
from regress.checks.judging import Judging
from regress.checks.pairwise import Pairwise
from regress.providers.apis.base import Usage
from regress.providers.endpoint import CHARACTERS_PER_TOKEN
from regress.providers.meter import Meter
from regress.records.base import as_text
from regress.records.words import listed
from regress.report.text.style import money
from regress.suite.suite import Suite
from regress.targets.model import request_for

# An answer's length cannot be known before asking.
ASSUMED_OUTPUT_TOKENS = 100
SAMPLED_CASES = 200


def estimate_pass(suite: Suite) -> tuple[int, float | None]:
    """Returns the calls in one pass over the cases, and their cost if every model is priced."""
    meter, some = Meter(suite.config.prices), suite.cases[:SAMPLED_CASES]
    applies = count_checked_cases(suite)

    def tokens(texts: list[str]) -> int:
        return sum(map(len, texts)) // (CHARACTERS_PER_TOKEN * len(some))

    def charge(
        calls: int, model: str | None, address: str, tokens_in: int, tokens_out: int
    ) -> None:
        price = meter.price(model, address, Usage(tokens_in, tokens_out)) if model else None
        meter.charge(price and price * calls, calls)

    if not suite.target.is_recorded:
        asked = [
            json.dumps(vars(request_for(suite.target, case)))
            for case in some
            if suite.target.is_prompt
        ]
        charge(
            len(suite.cases),
            suite.target.model if asked else None,
            suite.connection.address,
            tokens(asked),
            ASSUMED_OUTPUT_TOKENS,
        )
    for check in suite.checks:
        if isinstance(check, ModelCheck):
            is_judge = isinstance(check, Judging)
            # A pairwise judge reads two answers, in two orders.
            answers = 2 if isinstance(check, Pairwise) else 1
            shown = [
                as_text(
                    [
                        check.arguments(c),
                        is_judge and [INSTRUCTIONS, *map(c.get, suite.input_columns)],
                    ]
                )
                for c in some
            ]
            address = check.connection(suite.connection).address
            charge(
                applies[check.name] * answers,
                check.model,
                address,
                tokens(shown) + ASSUMED_OUTPUT_TOKENS * answers,
                ASSUMED_OUTPUT_TOKENS if is_judge else 0,
            )
    return meter.calls, meter.cost_usd


def describe_cost(cost: float | None, suite: Suite, *others: tuple[str, str]) -> str:
    """Words an estimate, or why there is none. `others` are more addresses and models."""
    if cost is not None:
        return f"estimated cost: {money(cost)}"
    meter = Meter(suite.config.prices)
    own = [(connection.address, model) for connection, model in suite.models()]
    unpriced = {
        model: None
        for address, model in [*own, *others]
        if model and meter.price(model, address, Usage(1, 1)) is None
    }
    if not unpriced:
        return "the cost is unknown, as regress cannot tell what your own target will spend"
    return (
        f"the cost is unknown, as regress has no price for {listed(list(unpriced))}. Add each "
        "model's dollars per million tokens to the suite file, as in "
        f"`prices: {{{json.dumps(next(iter(unpriced)))}: {{input: 0.5, output: 2}}}}`"
    )


def count_checked_cases(suite: Suite) -> dict[str, int]:
    """Counts, for each check, the cases that it is not skipped on."""
    return {
        c.name: sum(c.arguments(case) is not None for case in suite.cases) for c in suite.checks
    }
