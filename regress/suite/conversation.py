"""Loading a suite's `turns` and `tool_results`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from regress.answers.output import encodable, schema_problem
from regress.checks.imports import fingerprint_code
from regress.files.access import Files
from regress.files.problems import Problems, validate_settings
from regress.prompt.cell_types import parse_structure
from regress.prompt.messages import is_content, sends_input
from regress.prompt.templates import TemplateError, columns_in, fill
from regress.records.base import as_text, fingerprint
from regress.records.case import TOOL_RESULT, Case, column_key
from regress.records.errors import WITHHELD, UsageError
from regress.records.target import MAX_STEPS, READ_FILE, Target
from regress.records.verdict import note
from regress.records.words import listed, plural
from regress.suite.config import SuiteFile
from regress.targets.custom import files_of
from regress.targets.tools import ToolFunction

_LOOKS_LIKE_A_LIST = re.compile(r"""\s*\[\s*["'“‘{]""")  # noqa: RUF001
_LOOKS_LIKE_A_FUNCTION = re.compile(r"[\w./-]+\.py:\w+")


def set_up_conversation(config: SuiteFile, target: Target) -> SuiteFile:
    """Gives a prompt target its conversation's settings, and returns the suite's as they apply.

    The turns are the `input` if nothing else makes the user's message.
    """
    target.turns, target.answers_tools = config.turns, bool(config.tool_results) or None
    if target.is_conversation and config.max_steps != MAX_STEPS:
        target.max_steps = config.max_steps
    if config.turns and not config.input:
        with_input = target.model_copy(update={"input": config.turns})
        target.input = config.turns if sends_input(with_input) else None
    return config.model_copy(update={"input": target.input}) if config.turns else config


def read_turns(cases: Sequence[Case], target: Target, dataset: str, problems: Problems) -> None:
    """Makes each case's turns a list of the user's messages, however its file wrote them."""
    if not (column := target.turns):
        return
    logged = []
    for case in cases:
        name = next((n for n in case.values if column_key(n) == column_key(column)), column)
        place = f"{dataset}, case {case.id!r}: `{column}`"
        listed_turns = _as_list(case.values.get(name), place)
        own = [
            t for t in listed_turns if not isinstance(t, dict) or t.get("role", "user") == "user"
        ]
        if len(own) < len(listed_turns):
            logged.append(case.id)
        turns = [_read_turn(turn, place) for turn in own]
        case.values[name] = [turn for turn in turns if as_text(turn).strip()]
        if target.input == column and not case.values[name]:
            raise UsageError(f"{place} has no message from the user. Add one, or remove the case.")
    if logged:
        text = (
            f"Only the user's messages in `{column}` are sent, since the model writes its own "
            f"replies. Others are left out of {plural(len(logged), 'case')}: {listed(logged, 3)}."
        )
        problems.notices.append(note(text))


def _as_list(cell: Any, place: str) -> list[Any]:
    if isinstance(cell, str):
        if cell.lstrip().startswith("[") and isinstance(
            parsed := parse_structure(cell.strip()), list
        ):
            return parsed
        if _LOOKS_LIKE_A_LIST.match(cell):
            raise UsageError(
                f"{place} looks like a list, but is not valid JSON. Write it with straight double "
                'quotes, as in ["Hello", "Where is my order?"].'
            )
    return cell if isinstance(cell, list) else [cell]


def _read_turn(turn: Any, place: str) -> Any:
    """Returns a turn's text, or its parts if it has an image."""
    match turn:
        case {"content": content}:
            return _read_turn(content, place)
        case list() if is_content(turn):
            return turn
        case [{"text": str()}, *_] if all(isinstance(p, dict) and "text" in p for p in turn):
            return "\n".join(as_text(part["text"]) for part in turn)
        case dict() | list():
            raise UsageError(
                f"{place} must list texts, or messages with `role` and `content`. "
                "In YAML, put quotes around a text that has a colon."
            )
    return as_text(turn)


@dataclass
class ToolResults:
    """What each tool gives back, by the tool's name."""

    templates: dict[str, Any] = field(default_factory=dict)
    # A function's name and the fingerprint of its code, as a case holds them.
    function_cells: dict[str, dict[str, str]] = field(default_factory=dict)
    # By that fingerprint.
    functions: dict[str, ToolFunction] = field(default_factory=dict)

    @property
    def added_columns(self) -> list[str]:
        return [column_key(TOOL_RESULT + name) for name in self.templates | self.function_cells]

    def add_to(self, case: Case, dataset: str, store_text: bool) -> None:
        """Gives the case a column for each tool."""
        try:
            texts = {name: encodable(fill(given, case)) for name, given in self.templates.items()}
        except TemplateError as error:
            why = error if store_text else WITHHELD
            raise UsageError(f"{dataset}, case {case.id!r}, `tool_results`: {why}.") from None
        for name, cell in (texts | self.function_cells).items():
            case.values[TOOL_RESULT + name] = cell


def load_tool_results(
    config: SuiteFile, target: Target, files: Files, depth: int, place: str, problems: Problems
) -> ToolResults:
    """`depth` is how many folders below the top of the repository the suite file is."""
    results, given = ToolResults(), config.tool_results or {}
    if not target.is_prompt:
        return results
    _check_tools(target, given, place, problems)
    for name in (name for name in given if name in target.tool_schemas):
        value, where = given[name], f"{place}: `tool_results.{name}`"
        with problems.gathered():
            if isinstance(value, dict) and "function" in value:
                tool = validate_settings(ToolFunction, value, where)
                sources = fingerprint_code(files, files_of(tool.function) + tool.depends_on, depth)
                code = fingerprint([tool.model_dump(exclude_defaults=True), sources])
                results.function_cells[name] = {"function": tool.function, "code": code}
                results.functions[code] = tool
            else:
                _check_template(value, where)
                results.templates[name] = value
    return results


def _check_template(value: Any, where: str) -> None:
    texts = list(value.values()) if isinstance(value, dict) and len(value) == 1 else [value]
    if isinstance(texts[0], str) and _LOOKS_LIKE_A_FUNCTION.fullmatch(texts[0]):
        raise UsageError(f'{where} would be sent as text. Write {{function: "{texts[0]}"}}.')
    if value is None:
        raise UsageError(f'{where} is empty. Give it text, JSON or a function, or write "".')
    try:
        columns_in(value)
    except TemplateError as error:
        raise UsageError(f"{where}: {error}.") from None


def _check_tools(target: Target, given: dict[str, Any], place: str, problems: Problems) -> None:
    functions = [tool["function"] for tool in target.tools or ()]
    # A provider runs its own tools, such as a search.
    declared = [
        as_text(f.get("name"))
        for f in functions
        if isinstance(f, dict) and f.get("type", "function") in ("function", "custom")
    ]
    if target.prompt and target.prompt.files and READ_FILE in declared:
        problems.add(f"{place}: the tool `{READ_FILE}` reads the prompt's files. Rename yours.")
    if not given:
        if declared and target.turns:
            text = "With no `tool_results`, a conversation ends at the first call of a tool."
            problems.notices.append(note(text))
        return
    if not target.tool_schemas:
        problems.add(f"{place}: `tool_results` needs `tools`, which tells the model of them.")
    elif unknown := [name for name in given if name not in target.tool_schemas]:
        text = f"The suite's `tool_results` has {listed(unknown)}, which `tools` does not offer."
        problems.notices.append(note(text))
    if lacking := [name for name in declared if name not in given]:
        problems.add(
            f"{place}: `tool_results` has no result for {listed(lacking)}, which the model may "
            f'call. Add a line such as `{lacking[0]}: "Done."`.'
        )
    for name, schema in target.tool_schemas.items():
        if schema and (problem := schema_problem(schema)):
            problems.add(f"{place}: the tool `{name}` has no usable JSON Schema: {problem}.")
