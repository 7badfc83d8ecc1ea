"""A number within a tolerance."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from regress.checks.base import Check, Context, NoAnswerError, as_list
from regress.checks.characters import as_read
from regress.checks.numerals import PLAIN_NUMBER, numbers_in
from regress.records.base import as_text
from regress.records.case import Score
from regress.records.target import Target


class Number(Check):
    """The number in the answer is close enough to the expected one."""

    templated = ("expected",)

    type: Literal["number"]
    expected: Any
    """A number, or a list of acceptable ones."""
    tolerance: float = Field(default=0, ge=0)
    """How far off it may be."""
    relative: bool = False
    """Read `tolerance` as a fraction of the expected number."""

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        options = [as_read(as_text(option)).strip() for option in as_list(values["expected"])]
        for option in options:
            # In a cell, 1,234 is a thousand to one team and one and a bit to another.
            if not re.fullmatch(PLAIN_NUMBER, option):
                raise ValueError(f"{option!r} is not a plain number. Write it like 1234.5")
        return {"expected": options}

    def blind_spots(self, arguments: dict[str, Any], target: Target) -> Iterator[str]:
        if self.relative and self.tolerance >= 1 and not self.negate:
            yield f"allows an error of {self.tolerance:.0%}. For 5%, write `tolerance: 0.05`"

    def expectation(self, arguments: dict[str, Any]) -> str:
        margin = f" ± {self.tolerance:{'.1%' if self.relative else 'g'}}" if self.tolerance else ""
        return " or ".join(arguments["expected"]) + margin

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        found = numbers_in(as_text(answer))
        if len(found) != 1:
            advice = " Pick one with `extract`." if found else ""
            raise NoAnswerError(f"The answer holds {len(found)} numbers.{advice}")
        given, tolerance = Decimal(found[0]), Decimal(str(self.tolerance))
        passed = any(
            abs(given - option) <= tolerance * (abs(option) if self.relative else 1)
            for option in map(Decimal, arguments["expected"])
        )
        return Score(passed=passed, actual=found[0])
