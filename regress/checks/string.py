"""The string evaluators of GitHub's `.prompt.yml`, with the meaning that they have there."""

from typing import Any, Literal

from regress.checks.base import Check, Context, shown
from regress.records.base import as_text
from regress.records.case import Score

_TESTS = {"contains": str.__contains__, "starts_with": str.startswith, "ends_with": str.endswith}


class String(Check):
    """The trimmed answer is, holds, starts with or ends with a text, character for character."""

    templated = ("expected",)

    type: Literal["string"]
    expected: str
    match: Literal["equals", "contains", "starts_with", "ends_with"] = "equals"
    """All but `equals` ignore letter case."""

    def expectation(self, arguments: dict[str, Any]) -> str:
        expected = as_text(arguments["expected"])
        return expected if self.match == "equals" else f"{self.match.replace('_', ' ')}: {expected}"

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        text, expected = as_text(answer).strip(), as_text(arguments["expected"])
        if self.match == "equals":
            return Score(passed=text == expected, actual=shown(text))
        return Score(passed=_TESTS[self.match](text.lower(), expected.lower()))
