"""A team's own function as a check."""

import sys
from math import isfinite
from typing import Any, Literal

from pydantic import Field

from regress.checks.base import Context, Graded, shown
from regress.checks.steps import list_steps
from regress.records.base import as_text
from regress.records.case import Case, Sample, Score
from regress.records.errors import SampleError
from regress.targets.custom import Function, files_of


class PythonCheck(Graded):
    """`function(answer, case)` returns True, False or a number, alone or with a reason."""

    templated = ("argument",)

    type: Literal["python"]
    function: Function
    """`file.py:function`, sync or async. It may also take `tool_calls` and `steps`."""
    argument: Any = None
    """Passed in place of the whole case, so that editing other columns needs no new score."""
    python: str | None = None
    """The interpreter that has the function's dependencies."""
    depends_on: list[str] = Field(default_factory=list)
    """Other files that its scores depend on, as paths or globs."""
    threshold: float = 0.5
    """The least number that passes."""

    def sources(self) -> list[str]:
        return [*files_of(self.function), *self.depends_on]

    def reads_whole_case(self) -> bool:
        return self.argument is None

    def arguments(self, case: Case) -> dict[str, Any] | None:
        arguments = super().arguments(case)
        return {"argument": case.get("expected")} if self.argument is None else arguments

    def expectation(self, arguments: dict[str, Any]) -> str:
        given = as_text(arguments["argument"])
        return f"an answer that {self.function} accepts{f', given {given}' if given else ''}"

    def _always_says_expected(self, arguments: dict[str, Any]) -> bool:
        return False

    def _needs_text(self, sample: Sample) -> bool:
        """A field that is empty or null is a value for the function to decide on."""
        return not self.field and super()._needs_text(sample)

    def _wording(self, arguments: dict[str, Any], context: Context) -> str:
        """A function may well read a tag that the prompt asks for."""
        prompt = context.target.prompt
        return as_text([self.extract, arguments, prompt and prompt.model_dump()])

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        workers = context.session.workers(
            self.function, context.folder, self.python or sys.executable
        )
        given = self._case(context).own_values if self.argument is None else arguments["argument"]
        steps = list_steps(context.sample)
        calls = [call for step in steps for call in step["tool_calls"]]
        result, _ = await workers.call(answer, given, offered={"steps": steps, "tool_calls": calls})
        grade, *reason = result if isinstance(result, list) and len(result) == 2 else [result]
        if not (isinstance(grade, int | float) and isfinite(grade)):
            problem = f"{self.function} must return a bool or a number, alone or with a reason"
            raise SampleError(problem, shown(result))
        passed = grade if isinstance(grade, bool) else grade >= self.threshold
        # A bool has a value too, so that a `mean` added later finds one in the stored scores.
        return Score(passed=passed, value=float(grade), reason=shown(*reason) if reason else None)
