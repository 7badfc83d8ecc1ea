"""Answering a model's tool calls: from the case, from a function, or from the prompt's files.

What a tool gives back is part of the test. So loading gives each case a column for each tool, and
an edit to a result, or to a function's code, is an edit to the case.
"""

import posixpath
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from regress.answers.json_text import json_or_none
from regress.answers.output import encodable, violation
from regress.providers.apis.base import ToolResult
from regress.records.base import Settings, as_text
from regress.records.case import TOOL_RESULT, Case, ToolCall
from regress.records.errors import SampleError, UnavailableError
from regress.records.target import READ_FILE, Target
from regress.targets.custom import Function
from regress.targets.processes import find_installed_tool
from regress.targets.session import Session


class ToolFunction(Settings):
    function: Function
    """`file.py:function`, sync or async. It is given the call's arguments and the case."""
    python: str | None = None
    """The interpreter that has the function's dependencies."""
    depends_on: list[str] = Field(default_factory=list)
    """Other files that its results depend on, as paths or globs."""


def allow_functions(session: Session, functions: Mapping[str, ToolFunction], folder: Path) -> None:
    """Lets a loaded suite's functions, given by their fingerprints, answer calls in this session.

    A case holds only the fingerprint, so neither a stored run nor a golden set can name code.
    """
    for code, tool in functions.items():
        python = find_installed_tool(tool.python or sys.executable, folder, session.home)
        session.tool_functions.setdefault(code, (tool.function, folder, python))


class Tools:
    """A target's tools, as one case answers them."""

    def __init__(self, session: Session, target: Target, case: Case) -> None:
        self._session, self._target, self._case = session, target, case
        self._files = (target.prompt and target.prompt.files) or {}
        self._schemas = target.tool_schemas

    def cache_key(self) -> list[object]:
        """Returns all that the results depend on."""
        cells = {name: self._case.values.get(TOOL_RESULT + name) for name in self._schemas}
        calls_code = any(isinstance(cell, dict) for cell in cells.values())
        read = self._case.own_values if calls_code else None
        return [self._target.answers_tools, cells, read, self._files]

    def is_the_answer(self, call: ToolCall) -> bool:
        """Whether the call ends the exchange, as it does in a suite with no `tool_results`."""
        if self._target.answers_tools:
            return False
        return not self._files or (call.name != READ_FILE and call.name in self._schemas)

    async def answer(self, call: ToolCall) -> ToolResult:
        """Returns a call's result. A call that an application would reject gets an error."""
        if call.name not in self._schemas:
            known = ", ".join(self._schemas)
            return _reject(f"there is no tool called {call.name!r}. The tools are: {known}.")
        arguments = json_or_none(call.arguments.strip() or "{}")
        if not isinstance(arguments, dict):
            return _reject("the arguments are not a valid JSON object.")
        if (schema := self._schemas[call.name]) and (problem := violation(schema, arguments)):
            return _reject(f"the arguments are invalid. {encodable(problem)}.")
        if self._files and call.name == READ_FILE:
            return self._read_file(arguments["path"])
        match self._case.values.get(TOOL_RESULT + call.name):
            case str(text):
                return ToolResult(text)
            case {"code": str(code)}:
                return ToolResult(encodable(await self._call_function(code, arguments)))
        raise SampleError("the case has no result for a tool that the model called", call.name)

    def _read_file(self, path: str) -> ToolResult:
        if (text := self._files.get(posixpath.normpath(path.strip()))) is None:
            return _reject(f"no such file. The files are: {', '.join(sorted(self._files))}.")
        # The prompt has the text, so no sample repeats it.
        return ToolResult(text, summary="(the file's text)")

    async def _call_function(self, code: str, arguments: dict[str, Any]) -> str:
        session = self._session
        if code not in session.tool_functions:
            raise UnavailableError("the code of a tool has changed")
        workers = session.workers(*session.tool_functions[code])
        result, _ = await workers.call(arguments, session.images.as_typed(self._case).own_values)
        return as_text(result)


def _reject(why: str) -> ToolResult:
    return ToolResult(f"Error: {why}", is_error=True)
