"""The `tool_call` check."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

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
from regress.records.case import Sample, Score, StepCall, ToolCall
from regress.records.target import Target
from regress.records.verdict import quoted
from regress.records.words import plural

_NOT_JSON = "The arguments are not JSON."
_IN_TEXT = "The call is written in the reply's text, where the server did not read it as a call."


class ToolCalled(ListCheck):
    """The model called a tool, or each of a list, with at least these arguments."""

    templated = ("tool", "tool_arguments", "after", "times")

    type: Literal["tool_call"]
    tool: str | list[str] | None = None
    """The tool's name, or a list of names. By default, any tool."""
    tool_arguments: dict[str, Any] | str | None = Field(default=None, alias="arguments")
    """Arguments that the call must hold, as in `json_match`."""
    after: str | list[str] | None = None
    """A tool, or each of a list, that must be called in an earlier step than every such call."""
    times: int | str | None = None
    """Exactly how many such calls there must be. By default, at least one."""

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
                calls += [(name, shared) for name in _split_names(option)]
        times = _read_times(values["times"])
        if shared and len(calls) > 1 and not (self.negate or times == 0):
            raise ValueError(
                "`arguments` does not say which of the tools it is for. Give each its own, like "
                '[{"name": "search", "arguments": {"query": "shoes"}}]'
            )
        return {
            "calls": [
                (name, {} if is_empty(wanted) else without_point_zero(as_json(wanted)))
                for name, wanted in calls or [("", shared)]
            ],
            "after": [
                name
                for option in list_options(self.after, values["after"])
                for name in _split_names(option)
            ],
            "times": times,
        }

    def blind_spots(self, arguments: dict[str, Any], target: Target) -> Iterator[str]:
        if target.is_observed:
            return  # Its tools are in its code.
        if not (offered := target.tool_schemas):
            yield "looks for a tool call, but the suite offers no tool. Add `tools`"
            return
        if arguments["after"] and not target.is_conversation:
            yield "has `after`, but the model stops at its first call. Add `tool_results`"
        is_ban = self.negate or arguments["times"] == 0
        for tool, wanted in [*arguments["calls"], *((name, {}) for name in arguments["after"])]:
            if tool and tool not in offered:
                lacked = f"looks for {quoted(tool)}, which the suite does not offer"
                yield f"{lacked}. Its tools are {', '.join(map(quoted, offered))}"
            elif is_ban and isinstance(wanted, dict) and isinstance(offered.get(tool), dict):
                known = offered[tool].get("properties")
                for name in sorted(wanted.keys() - known) if known else ():
                    yield f"bans the argument {quoted(name)}, which {quoted(tool)} does not take"

    def expectation(self, arguments: dict[str, Any]) -> str:
        text = (" or " if self.negate or arguments["times"] == 0 else " and ").join(
            f"{tool or 'any tool'}({as_text(wanted) if wanted else ''})"
            for tool, wanted in arguments["calls"]
        )
        if arguments["times"] == 0:
            return f"no call of {text}"
        if arguments["times"]:
            text += f" {plural(arguments['times'], 'time')}"
        return f"{text} after {' and '.join(arguments['after'])}" if arguments["after"] else text

    def _needs_text(self, sample: Sample) -> bool:
        return not sample.tool_calls

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        sample, expected = context.sample, arguments["calls"]
        after, times = arguments["after"], arguments["times"]
        calls = list(_list_calls(sample, after))
        called = shown("; ".join(f"{call.name}({call.arguments})" for call, _ in calls))
        if times == 0 or (self.negate and times is None):
            is_broken, reason = self._check_ban(expected, after if times is None else [], context)
            actual = shown_reply(sample) if reason == _IN_TEXT else called or "no tool call"
            # `negate` is applied to this score afterwards.
            return Score(passed=is_broken == (times is None), actual=actual, reason=reason)
        problems = (_find_problem(tool, wanted, calls, times) for tool, wanted in expected)
        if not (reason := next(filter(None, problems), None)):
            return Score(passed=True, actual=called)
        is_lacking = not any(self._breaks_ban(expected, [call]) for call, _ in calls)
        if is_lacking and self._is_written_as_text(expected, context):
            return Score(passed=False, actual=shown_reply(sample), reason=_IN_TEXT)
        return Score(passed=False, actual=called or shown_reply(sample), reason=reason)

    def _check_ban(
        self, banned: Sequence[tuple[str, Any]], after: Sequence[str], context: Context
    ) -> tuple[bool, str | None]:
        """Returns whether the ban is broken, and any reason that the calls do not show."""
        calls = [call for call, lacked in _list_calls(context.sample, after) if not lacked]
        if self._breaks_ban(banned, calls):
            return True, None
        made = {call.name for call in context.sample.tool_calls or ()}
        if made.issuperset(after) and self._is_written_as_text(banned, context):
            return True, _IN_TEXT
        return False, None

    def _is_written_as_text(self, expected: Sequence[tuple[str, Any]], context: Context) -> bool:
        """Whether the model tried to make such a call in its text, which breaks a ban.

        An application would not receive it, so it does not count as a call that is required.
        """
        tools = {*context.target.tool_schemas, *(tool for tool, _ in expected)}
        replies = (step.text for step in context.sample.transcript if step.role == "assistant")
        texts = (context.answer(Sample(output=text)) for text in replies if text)
        return any(self._breaks_ban(expected, find_written_calls(text, tools)) for text in texts)

    @staticmethod
    def _breaks_ban(banned: Sequence[tuple[str, Any]], calls: Sequence[ToolCall]) -> bool:
        """Whether any call may be a banned one. Arguments that cannot be read do not clear it."""
        return any(
            _compare_arguments(wanted, call) in (None, _NOT_JSON)
            for tool, wanted in banned
            for call in calls
            if tool in ("", call.name, plain_tool_name(call.name))
        )


class _Call(NamedTuple):
    call: StepCall
    # The tools under `after` that had not been called before its step.
    lacked: list[str]


def _list_calls(sample: Sample, after: Sequence[str]) -> Iterator[_Call]:
    """Calls in one step do not follow one another, since neither has seen the other's result."""
    lacked = list(after)
    for step in sample.transcript:
        yield from (_Call(call, lacked) for call in step.calls or ())
        done = {call.name for call in step.calls or () if not call.is_error}
        lacked = [name for name in lacked if name not in done]


def _find_problem(tool: str, wanted: Any, calls: Sequence[_Call], times: int | None) -> str | None:
    """Says why the calls are not those that are required, or returns None if they are."""
    # With no tool named, the calls that must come first are not among those that must follow.
    own = [c for c in calls if c.call.name == tool or not (tool or c.call.name in c.lacked)]
    if not own:
        return f"{tool or 'Another tool'} was not called." if calls else "No tool was called."
    problems = [_compare_arguments(wanted, call) for call, _ in own]
    if not (such := [c for c, problem in zip(own, problems, strict=True) if problem is None]):
        return problems[0]
    if early := next((c for c in such if c.lacked), None):
        return f"{early.call.name} was called without a result from {early.lacked[0]}."
    # A rejected call did nothing, so it neither meets a requirement nor adds to the count.
    if not (made := sum(not c.call.is_error for c in such)):
        return f"Every call of {such[0].call.name} was rejected."
    if times not in (None, made):
        return f"{tool or 'A tool'} was called {plural(made, 'time')}."
    return None


def _split_names(option: object) -> list[str]:
    # No provider allows these marks in a tool's name.
    return [name.strip() for name in re.findall(r"[^,;|\s][^,;|\n]*", as_text(option))]


def _read_times(value: object) -> int | None:
    if is_empty(value):
        return None
    if not (text := as_text(value).strip().removesuffix(".0")).isdecimal():
        raise ValueError("`times` must be a whole number, such as 0 or 1")
    return int(text)


def _compare_arguments(wanted: Any, call: ToolCall) -> str | None:
    given = json_or_none(call.arguments or "{}")
    return mismatch(wanted, given) if isinstance(given, dict) else _NOT_JSON
