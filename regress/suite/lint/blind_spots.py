"""Checks that could never fail as they are written, and so would stay green for ever."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from regress.checks.base import Check
from regress.checks.checklist import Checklist
from regress.checks.schema_keywords import unenforced
from regress.checks.tool_calls import ToolCalled
from regress.files.problems import Problems
from regress.prompt.templates import columns_in
from regress.records.base import as_text
from regress.records.case import Case, column_key
from regress.records.target import Target
from regress.records.verdict import Finding, note, quoted
from regress.records.words import listed, plural
from regress.suite.lint.requests import LOST

MAX_NOTICES_PER_CHECK = 3
_SINGLE_BRACES = re.compile(r"(?<!\{)\{ ?([^\W\d]\w*) ?\}(?!\})")


def report_blind_spots(
    check: Check,
    arguments: Mapping[str, dict[str, Any]],
    cases: Sequence[Case],
    target: Target,
    problems: Problems,
    store_text: bool,
) -> None:
    """Reports the ways in which a check could never fail.

    `arguments` are by case id, for the cases that the check is not skipped on.
    """
    if isinstance(check, ToolCalled) and not target.takes_a_model:
        fix = "Set `observe: true` on it, or put" if target.is_code else "Put"
        problems.add(
            f"The check `{check.name}` is a `tool_call`, but a {target.kind} target cannot report "
            f"tool calls. {fix} them in its JSON output, and check that with `json_match`."
        )
        return
    spots = list(_find_template_blind_spots(check, cases, target))
    if not arguments:
        spots.append("is skipped on every case, since its cells are all empty")
    found_on: dict[str, str] = {}
    for id_, given in {as_text(given): (id_, given) for id_, given in arguments.items()}.values():
        for spot in check.blind_spots(given, target):
            found_on.setdefault(spot, id_)
    for spot, id_ in found_on.items():
        # With `store_text: false`, a warning must not quote a cell.
        told = spot if store_text else "cannot fail as it is written"
        spots.append(f"{told} (case {quoted(id_)})" if check.columns() else spot)
    _warn(f"The check {quoted(check.name)}", spots, problems)
    for column in check.columns():
        cells = ((case.id, case.get(column)) for case in cases)
        if lost := [id_ for id_, cell in cells if isinstance(cell, str) and LOST.fullmatch(cell)]:
            text = (
                f"In {plural(len(lost), 'case')} ({listed(lost, 3)}), {quoted(column)} holds a "
                f"sign of a missing value, such as NaN, which the check {quoted(check.name)} "
                "reads as text. Empty the cell to skip the check."
            )
            problems.notices.append(note(text))


def report_unenforced_schema(target: Target, problems: Problems) -> None:
    if target.output_schema:
        _warn("The output's schema", list(unenforced(target.output_schema)), problems)


def _warn(subject: str, spots: list[str], problems: Problems) -> None:
    spots = list(dict.fromkeys(spots))
    if (more := len(spots) - MAX_NOTICES_PER_CHECK) > 0:
        spots[MAX_NOTICES_PER_CHECK:] = [f"has {plural(more, 'more problem')} like these"]
    problems.notices += [Finding(level="warn", text=f"{subject} {spot}.") for spot in spots]


def _find_template_blind_spots(
    check: Check, cases: Sequence[Case], target: Target
) -> Iterator[str]:
    outputs = target.settings.get("column") if target.is_recorded else None
    answers = columns_in([getattr(check, name, None) for name in ("expected", "reference")])
    if outputs and column_key(outputs) in map(column_key, answers):
        yield f"compares {quoted(outputs)} with itself. Name the column of expected answers"
    if isinstance(check, Checklist) and isinstance(check.items, list):
        for item in check.items:
            names = [item, *_SINGLE_BRACES.findall(item)]
            if any(case.get(name) is not None for name in names for case in cases):
                yield f"has the item {quoted(item)} as typed. For a column, write `{{{{ name }}}}`"
    if not check.negate:
        return
    written = as_text([getattr(check, name) for name in check.templated])
    if target.is_prompt and re.search("</?think>", written):
        yield "bans a `<think>` tag, but a model's reply is read without its thinking"
    for braced in _SINGLE_BRACES.finditer(written):
        if cases[0].get(braced[1]) is not None:
            yield f"bans the very text {quoted(braced[0])}. For the column, double the braces"
