"""A number within a tolerance."""

import re
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from regress.checks.base import Check, Context, NoAnswerError, as_list
from regress.records.base import as_text
from regress.records.case import Score

_NUMBER = r"-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d{1,3})?"
_DASH = "[-\N{MINUS SIGN}\N{EN DASH}]"
# After a letter, as in "A-42", a dash joins. Elsewhere it is a sign, even before a currency's.
_HYPHEN = re.compile(rf"(?<=[A-Za-z])(?<!\d[eE]){_DASH}")
_MINUS = re.compile(f"{_DASH}[$€£¥₹]?")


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
        options = [as_text(option).strip() for option in as_list(values["expected"])]
        for option in options:
            # In a cell, 1,234 is a thousand to one team and one and a bit to another.
            if "," in option or not re.fullmatch(_NUMBER, option):
                raise ValueError(f"{option!r} is not a plain number. Write it like 1234.5")
        return {"expected": options}

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        margin = f" ± {self.tolerance:{'.1%' if self.relative else 'g'}}" if self.tolerance else ""
        expected = " or ".join(arguments["expected"]) + margin
        found = re.findall(_NUMBER, _MINUS.sub("-", _HYPHEN.sub(" ", as_text(answer))))
        if len(found) != 1:
            advice = " Pick one with `extract`." if found else ""
            raise NoAnswerError(f"The answer holds {len(found)} numbers.{advice}")
        given, tolerance = Decimal(found[0].replace(",", "")), Decimal(str(self.tolerance))
        passed = any(
            abs(given - option) <= tolerance * (abs(option) if self.relative else 1)
            for option in map(Decimal, arguments["expected"])
        )
        return Score(passed=passed, expected=expected, actual=found[0])
