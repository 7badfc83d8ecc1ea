"""The `tool_call` check."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import Field

from regress.answers.json_text import json_or_none
from regress.answers.written_calls import find_written_calls, plain_tool_name, read_call
from regress.checks.base import Context, ListCheck, shown, shown_reply
from regress.checks.cells import (
    as_json,
    is_empty,
    list_options,
    without_empty_cells,
    without_point_zero,
)
from regress.checks.structure import mismatch
from regress.records.base import as_text
from regress.records.case import Sample, Score, ToolCall
from regress.records.target import Target
from regress.records.verdict import quoted

_NOT_JSON = "The arguments are not JSON."
_IN_TEXT = "The call is written in the reply's text, where the server did not read it as a call."


class ToolCalled(ListCheck):
    """The model called a tool, or each of a list, with at least these arguments."""

    templated = ("tool", "tool_arguments")

    type: Literal["tool_call"]
    tool: str | list[str] | None = None
    """The tool's name, or a list of names. By default, any tool."""
    tool_arguments: dict[str, Any] | str | None = Field(default=None, alias="arguments")
    """Arguments that the call must hold, as in `json_match`."""

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        """Lists each call that is looked for, as a name and arguments. No name means any tool."""
        shared = without_empty_cells(self.tool_arguments, values["tool_arguments"])
        calls: list[tuple[str, Any]] = []
        for option in list_options(self.tool, values["tool"]):
            if isinstance(option, str) and option.lstrip().startswith("{"):
                option = as_json(option)
            if call := read_call(option):
                calls.append((call[0], call[1] or shared))
            elif isinstance(option, dict | list):
                raise ValueError('`tool` must hold names, like ["search", "refund"]')
            else:
                # No provider allows these marks in a tool's name.
                names = re.findall(r"[^,;|\s][^,;|\n]*", as_text(option))
                calls += [(name.strip(), shared) for name in names]
        if shared and len(calls) > 1 and not self.negate:
            raise ValueError(
                "`arguments` does not say which of the tools it is for. Give each its own, like "
                '[{"name": "search", "arguments": {"query": "shoes"}}]'
            )
        return {
            "calls": [
                (name, {} if is_empty(wanted) else without_point_zero(as_json(wanted)))
                for name, wanted in calls or [("", shared)]
            ]
        }

    def blind_spots(self, arguments: dict[str, Any], target: Target) -> Iterator[str]:
        if target.is_observed:
            return  # Its tools are in its code.
        if not (offered := target.tool_schemas):
            yield "looks for a tool call, but the suite offers no tool. Add `tools`"
            return
        for tool, wanted in arguments["calls"]:
            if tool and tool not in offered:
                lacked = f"looks for {quoted(tool)}, which the suite does not offer"
                yield f"{lacked}. Its tools are {', '.join(map(quoted, offered))}"
            elif self.negate and isinstance(wanted, dict) and isinstance(offered.get(tool), dict):
                known = offered[tool].get("properties")
                for name in sorted(wanted.keys() - known) if known else ():
                    yield f"bans the argument {quoted(name)}, which {quoted(tool)} does not take"

    def expectation(self, arguments: dict[str, Any]) -> str:
        return (" or " if self.negate else " and ").join(
            f"{tool or 'any tool'}({as_text(wanted) if wanted else ''})"
            for tool, wanted in arguments["calls"]
        )

    def _needs_text(self, sample: Sample) -> bool:
        return not sample.tool_calls

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        sample, expected = context.sample, arguments["calls"]
        calls = sample.tool_calls or []
        called = shown("; ".join(f"{call.name}({call.arguments})" for call in calls))
        if self.negate and self._breaks_ban(expected, calls):
            return Score(passed=True, actual=called)
        problems = (_find_problem(tool, wanted, calls) for tool, wanted in expected)
        if not self.negate and not (reason := next(filter(None, problems), None)):
            return Score(passed=True, actual=called)

        # The model tried to make such a call, which breaks a ban. But an application would not
        # receive it, so it does not count as a call that is required.
        tools = {*context.target.tool_schemas, *(tool for tool, _ in expected)}
        if self._breaks_ban(expected, find_written_calls(context.answer(sample), tools)):
            return Score(passed=self.negate, actual=shown_reply(sample), reason=_IN_TEXT)
        if self.negate:
            return Score(passed=False, actual=called or "no tool call")
        return Score(passed=False, actual=called or shown_reply(sample), reason=reason)

    @staticmethod
    def _breaks_ban(banned: Sequence[tuple[str, Any]], calls: Sequence[ToolCall]) -> bool:
        """Whether any call may be a banned one. Arguments that cannot be read do not clear it."""
        return any(
            _compare_arguments(wanted, call) in (None, _NOT_JSON)
            for tool, wanted in banned
            for call in calls
            if tool in ("", call.name, plain_tool_name(call.name))
        )


def _find_problem(tool: str, wanted: Any, calls: Sequence[ToolCall]) -> str | None:
    """Says why none of the calls is the required one, or returns None if one is."""
    problems = [_compare_arguments(wanted, call) for call in calls if tool in ("", call.name)]
    if not problems:
        return f"{tool} was not called." if calls else "No tool was called."
    return None if None in problems else problems[0]


def _compare_arguments(wanted: Any, call: ToolCall) -> str | None:
    given = json_or_none(call.arguments or "{}")
    return mismatch(wanted, given) if isinstance(given, dict) else _NOT_JSON
