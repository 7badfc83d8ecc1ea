"""Asking a model for the cases of one rule, and reading its reply."""

from collections.abc import Mapping
from textwrap import shorten
from typing import Any, NamedTuple

from regress.answers.json_text import read_json
from regress.answers.reasoning import without_reasoning
from regress.checks.checklist import read_items
from regress.prompt.cell_types import find_list_columns
from regress.prompt.messages import prompt_templates
from regress.prompt.templates import columns_in
from regress.providers.apis.base import Request
from regress.records.base import as_text
from regress.records.case import Case, Sample, column_key
from regress.records.drafted import EXPECT, PREFIX
from regress.suite.suite import Suite

# Each case costs a dozen answers to verify, and each sentence makes a judge's reply longer.
CASES, SENTENCES = 3, 2
MAX_PROMPT_CHARACTERS, MAX_CELL_CHARACTERS = 6000, 300
INSTRUCTIONS = """\
You write test cases for an assistant that has this prompt:

<prompt>
{prompt}
</prompt>

The user sends one rule from that prompt. Write {count} different cases in which the rule \
matters: an assistant that was never told the rule would break it.
Reply in JSON with `cases`. Each case has:
- {columns}: short, realistic input for the assistant. It must not quote or mention the rule.
- `{expect}`: one or two short sentences that are true of an answer that follows the rule, and \
false of one that does not. Start each with "The answer". They are checked without the prompt, so \
give the facts in them."""
_TEXT = {"type": "string"}


class Draft(NamedTuple):
    inputs: dict[str, Any]
    expect: list[str]


class DraftRequests:
    """Builds the requests for one suite's rules. They differ only in their last message."""

    def __init__(self, suite: Suite) -> None:
        templates = prompt_templates(suite.target.prompt)
        tool_columns = columns_in(suite.config.tool_results or {})
        self.columns = list(
            {column_key(c): c for c in (*tool_columns, *suite.input_columns)}.values()
        )
        self._expect = PREFIX + EXPECT if EXPECT in map(column_key, self.columns) else EXPECT
        self._lists = {*find_list_columns(templates), column_key(suite.target.turns or "")}
        self._instructions = INSTRUCTIONS.format(
            prompt="\n\n".join(templates)[:MAX_PROMPT_CHARACTERS],
            count=CASES,
            columns=", ".join(f"`{column}`" for column in self.columns),
            expect=self._expect,
        )
        if suite.cases and len(self.columns) > 1:
            # A column's name alone may not say what form its cells have.
            cells = {c: as_text(suite.cases[0].get(c)) for c in self.columns}
            short = {c: shorten(cell, MAX_CELL_CHARACTERS) for c, cell in cells.items()}
            self._instructions += f"\nThe input of another test, to show the form: {as_text(short)}"

    def build(self, rule: str) -> Request:
        fields: dict[str, Any] = {
            column: {"type": "array", "items": _TEXT}
            if column_key(column) in self._lists
            else _TEXT
            for column in self.columns
        }
        fields[self._expect] = _list_of(_TEXT, SENTENCES)
        messages = [
            {"role": "system", "content": self._instructions},
            {"role": "user", "content": rule},
        ]
        return Request(messages, schema=_object_of({"cases": _list_of(_object_of(fields), CASES)}))

    def read(self, reply: Sample) -> list[Draft | None]:
        """Reads a reply's cases, with None for each that lacks something.

        Raises ValueError if the reply holds no list of cases.
        """
        value = read_json("" if reply.failure else without_reasoning(reply.output or ""))
        cases = value.get("cases") if isinstance(value, dict) else value
        if not isinstance(cases, list):
            raise ValueError("it holds no list of cases")
        return [self._read_case(case) if isinstance(case, dict) else None for case in cases]

    def _read_case(self, values: dict[str, Any]) -> Draft | None:
        # Other keys are dropped, so that a model cannot set a case's `id` or `must_pass`.
        case = Case(id="", values=values)
        inputs = {column: case.get(column) for column in self.columns}
        try:
            expect = read_items(case.get(self._expect))
        except ValueError:
            return None
        is_whole = None not in inputs.values() and any(as_text(v).strip() for v in inputs.values())
        return Draft(inputs, expect) if is_whole and expect else None


def _list_of(item: Mapping[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": 1, "maxItems": most}


def _object_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
