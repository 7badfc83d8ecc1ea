"""Checks on JSON and on tool calls."""

import json
from typing import Any, Literal

from pydantic import Field

from regress.checks.base import Check, Context, NoAnswerError, as_json, is_empty, shown
from regress.checks.patterns import violation
from regress.providers.output import json_or_none, read_json, schema_problem
from regress.records.base import as_text
from regress.records.case import Score
from regress.targets.templates import columns_in


def mismatch(expected: Any, given: Any, path: str = "$") -> str | None:
    """Where `given` first lacks something of `expected`. Only objects may have more."""
    if isinstance(expected, dict) and isinstance(given, dict):
        for key, value in expected.items():
            if key not in given:
                return f"{path}.{key} is missing"
            if problem := mismatch(value, given[key], f"{path}.{key}"):
                return problem
        return None
    if isinstance(expected, list) and isinstance(given, list) and len(expected) == len(given):
        pairs = enumerate(zip(expected, given, strict=True))
        return next(filter(None, (mismatch(e, g, f"{path}[{i}]") for i, (e, g) in pairs)), None)
    if expected == given and isinstance(expected, bool) == isinstance(given, bool):
        return None
    if isinstance(expected, str) and _stands_for(expected, given):
        return None
    return shown(
        f"{path} is {as_text(given) or repr(given)}, not {as_text(expected) or repr(expected)}"
    )


def _stands_for(cell: str, given: Any) -> bool:
    """A spreadsheet cell is always text, so "3" stands for the number too, and "TRUE" for true."""
    if given is None or isinstance(given, bool):
        return cell.strip().lower() == json.dumps(given)
    value = json_or_none(cell)
    return not isinstance(given, str) and not isinstance(value, bool) and bool(value == given)


def _without_empty_cells(written: Any, filled: Any) -> Any:
    """An empty cell asks nothing of its key."""
    if not isinstance(written, dict):
        return filled
    return {
        key: _without_empty_cells(written[key], value)
        for key, value in filled.items()
        if not (is_empty(value) and columns_in(written[key]))
    }


class JsonCheck(Check):
    def read_value(self, answer: Any) -> Any:
        if self.field and not self.extract:
            return answer
        try:
            return read_json(answer)
        except ValueError:
            raise NoAnswerError("The output is not JSON.") from None


class JsonSchema(JsonCheck):
    """The answer is JSON that fits a schema."""

    templated = ("json_schema",)

    type: Literal["json_schema"]
    json_schema: dict[str, Any] | str = Field(alias="schema")
    """A JSON Schema."""

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        schema = as_json(values["json_schema"])
        if problem := schema_problem(schema) if isinstance(schema, dict) else "it is not an object":
            raise ValueError(f"the schema cannot be used: {problem}")
        return {"schema": schema}

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        problem = await violation(context.session, arguments["schema"], self.read_value(answer))
        return Score(passed=problem is None, reason=problem and shown(problem))


class JsonMatch(JsonCheck):
    """The answer is JSON that holds everything in the expected JSON, and maybe more."""

    templated = ("expected",)

    type: Literal["json_match"]
    expected: Any

    def skips(self, values: dict[str, Any]) -> bool:
        left = _without_empty_cells(self.expected, values["expected"])
        return super().skips(values) or (left == {} and values["expected"] != {})

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        return {"expected": as_json(_without_empty_cells(self.expected, values["expected"]))}

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        problem = mismatch(arguments["expected"], self.read_value(answer))
        return Score(passed=problem is None, expected=shown(arguments["expected"]), reason=problem)


class ToolCalled(Check):
    """The model called a tool, with at least these arguments."""

    templated = ("tool", "tool_arguments")

    type: Literal["tool_call"]
    tool: str | None = None
    """The tool's name. By default, any tool."""
    tool_arguments: dict[str, Any] | str | None = Field(default=None, alias="arguments")
    """Arguments that the call must hold, as in `json_match`."""

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        wanted = _without_empty_cells(self.tool_arguments, values["tool_arguments"])
        return {
            "tool": as_text(values["tool"]).strip(),
            "arguments": {} if is_empty(wanted) else as_json(wanted),
        }

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        tool, wanted, calls = (
            arguments["tool"],
            arguments["arguments"],
            context.sample.tool_calls or [],
        )
        problems = [
            mismatch(wanted, given)
            if (given := json_or_none(call.arguments or "{}")) is not None
            else "The arguments are not JSON."
            for call in calls
            if tool in ("", call.name)
        ]
        return Score(
            passed=None in problems,
            expected=shown(f"{tool or 'any tool'}({as_text(wanted) if wanted else ''})"),
            actual=shown(
                "; ".join(f"{call.name}({call.arguments})" for call in calls) or "no tool call"
            ),
            reason=problems[0] if problems and None not in problems else None,
        )
