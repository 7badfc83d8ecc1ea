"""Checks on JSON."""

import json
from collections.abc import Callable, Iterator
from typing import Any, Literal

from pydantic import Field

from regress.answers.json_text import json_or_none, read_json
from regress.answers.output import schema_problem
from regress.checks.base import Check, Context, NoAnswerError, shown
from regress.checks.cells import as_json, is_empty, without_empty_cells, without_point_zero
from regress.checks.characters import value_as_read
from regress.checks.patterns import violation
from regress.checks.schema_keywords import unenforced
from regress.prompt.cell_types import parse_structure
from regress.prompt.templates import columns_in
from regress.records.base import as_text
from regress.records.case import Sample, Score
from regress.records.target import Target


def mismatch(expected: Any, given: Any) -> str | None:
    """Says where `given` first differs from `expected`, or returns None. Extra keys are allowed."""
    return _mismatch(value_as_read(expected), value_as_read(given), "$")


def _mismatch(expected: Any, given: Any, path: str) -> str | None:
    if isinstance(expected, dict) and isinstance(given, dict):
        for key, value in expected.items():
            if key not in given:
                return f"{path}.{key} is missing"
            if problem := _mismatch(value, given[key], f"{path}.{key}"):
                return problem
        return None
    if isinstance(expected, list) and isinstance(given, list) and len(expected) == len(given):
        pairs = enumerate(zip(expected, given, strict=True))
        return next(filter(None, (_mismatch(e, g, f"{path}[{i}]") for i, (e, g) in pairs)), None)
    if expected == given and isinstance(expected, bool) == isinstance(given, bool):
        return None
    if isinstance(expected, str) and _stands_for(expected, given):
        return None
    # Only JSON's quotes tell 15 from "15", or show a space at the end of a text.
    are_plain = all(
        isinstance(x, str) and x and x == " ".join(x.split()) for x in (given, expected)
    )
    got, wanted = (x if are_plain else json.dumps(x, ensure_ascii=False) for x in (given, expected))
    return shown(f"{path} is {got}, not {wanted}")


def _stands_for(cell: str, given: Any) -> bool:
    """Whether a cell's text means this value: "3" means the number too, and "TRUE" means true."""
    if given is None or isinstance(given, bool):
        return cell.strip().lower() == json.dumps(given)
    value = parse_structure(cell) if isinstance(given, list | dict) else json_or_none(cell)
    return not isinstance(given, str) and not isinstance(value, bool) and bool(value == given)


def has_shape_of(example: Any) -> Callable[[Any], bool]:
    """Returns a test for the JSON that a check is about, as against other JSON in an answer."""
    if isinstance(example, dict):
        return lambda value: isinstance(value, dict) and bool(not example or example.keys() & value)
    return lambda value: isinstance(value, list) == isinstance(example, list)


def has_shape_of_schema(schema: dict[str, Any]) -> Callable[[Any], bool]:
    return has_shape_of([] if schema.get("type") == "array" else schema.get("properties", {}))


class JsonCheck(Check):
    def _needs_text(self, sample: Sample) -> bool:
        """An empty reply is not JSON, and an empty field is a value like any other."""
        return False

    def read_value(self, answer: Any, is_wanted: Callable[[Any], bool]) -> Any:
        if self.field and not self.extract:
            return answer
        try:
            return read_json(answer, is_wanted)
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

    def blind_spots(self, arguments: dict[str, Any], target: Target) -> Iterator[str]:
        return unenforced(arguments["schema"])

    def expectation(self, arguments: dict[str, Any]) -> str:
        return f"JSON that fits {as_text(arguments['schema'])}"

    def _always_says_expected(self, arguments: dict[str, Any]) -> bool:
        return False

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        schema = arguments["schema"]
        value = self.read_value(answer, has_shape_of_schema(schema))
        problem = await violation(context.session, schema, value)
        return Score(passed=problem is None, reason=problem and shown(problem))


class JsonMatch(JsonCheck):
    """The answer is JSON that holds everything in the expected JSON, and maybe more."""

    templated = ("expected",)

    type: Literal["json_match"]
    expected: Any

    def skips(self, values: dict[str, Any]) -> bool:
        left = without_empty_cells(self.expected, values["expected"])
        return is_empty(left) and bool(columns_in(self.expected))

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        left = without_empty_cells(self.expected, values["expected"])
        return {"expected": without_point_zero(as_json(left))}

    def expectation(self, arguments: dict[str, Any]) -> str:
        return as_text(arguments["expected"])

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        expected = arguments["expected"]
        problem = mismatch(expected, self.read_value(answer, has_shape_of(expected)))
        return Score(passed=problem is None, reason=problem)
