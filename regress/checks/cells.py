"""Reading a check's settings from a case's cells, as people, Python and pandas write them."""

import re
from ast import literal_eval
from contextlib import suppress
from math import isnan
from typing import Any

from regress.answers.json_text import whole_json
from regress.cases.dataset import WholeNumberText
from regress.prompt.cell_types import QUOTED, is_printed_array, parse_structure
from regress.prompt.templates import TemplateError, columns_in, fill
from regress.records.base import as_text
from regress.records.case import Case, column_key

_STEP = re.compile(r"""\.(\w+)|\[(\d+)\]|\[["']([^"'\\]*)["']\]""")
_PATH = re.compile(rf"\s*\{{\{{\s*([^\W\d]\w*)((?:{_STEP.pattern})+)\s*\}}\}}\s*")
_TUPLE_OR_SET = re.compile(rf"[({{]{QUOTED},(?: {QUOTED},?)*[)}}]|\{{{QUOTED}\}}")
_EMPTY_LIST = re.compile(r"""\s*\[(?:[\s,]|" *"|' *'|null|None|NaN|nan)*+\]\s*""")
# Past this, a float no longer holds every whole number.
_MAX_EXACT = 2**53


def fill_setting(written: Any, case: Case) -> Any:
    """Renders every string within a setting.

    A string gives None if the case lacks every column that it needs. So does a lone
    `{{ column.key }}` if the case lacks that key.
    """
    try:
        return _fill_setting(written, case)
    except TemplateError:
        needed = {column_key(name) for name in columns_in(written)}
        if isinstance(written, str) and needed and needed.isdisjoint(map(column_key, case.values)):
            return None
        raise


def _fill_setting(written: Any, case: Case) -> Any:
    if isinstance(written, str) and "." not in written and "[" not in written:
        return fill(written, case)
    if isinstance(written, dict):
        return {key: fill_setting(item, case) for key, item in written.items()}
    if isinstance(written, list):
        return [fill_setting(item, case) for item in written]
    if not (isinstance(written, str) and (path := _PATH.fullmatch(written))):
        return fill(written, case)
    value = case.get(path[1])
    for step in map("".join, _STEP.findall(path[2])):
        if is_empty(value):
            return None
        holder = parse_structure(value) if isinstance(value, str) else value
        if isinstance(holder, dict):
            value = holder.get(step)
        elif isinstance(holder, list) and step.isdecimal():
            value = holder[int(step)] if int(step) < len(holder) else None
        else:
            return fill(written, case)
    return value if isinstance(value, float) else as_text(value)


def is_empty(value: object) -> bool:
    if isinstance(value, str):
        # YAML's own spelling of the gap that pandas leaves.
        return value.strip() in ("", ".nan")
    return value is None or value == [] or (isinstance(value, float) and isnan(value))


def lists_nothing(value: object) -> bool:
    """Whether a cell is empty, or holds a list with nothing in it but empty values."""
    if isinstance(value, str):
        return is_empty(value) or bool(_EMPTY_LIST.fullmatch(value))
    return all(map(is_empty, value)) if isinstance(value, list) else is_empty(value)


def without_empty_cells(written: Any, filled: Any) -> Any:
    """Drops each key and item that comes from an empty cell. Returns None if that leaves none."""

    def is_gap(setting: Any, value: Any) -> bool:
        return is_empty(value) and bool(columns_in(setting))

    if isinstance(written, dict) and written:
        entries = ((key, without_empty_cells(written[key], filled[key])) for key in written)
        return {key: value for key, value in entries if not is_gap(written[key], value)} or None
    if isinstance(written, list) and written:
        items = zip(written, map(without_empty_cells, written, filled), strict=True)
        return [value for setting, value in items if not is_gap(setting, value)] or None
    return filled


def list_options(written: Any, filled: Any, *, keep_empty: bool = False) -> list[Any]:
    """Lists the values that a setting offers: its own, and those of each cell that it names.

    An empty value counts only if the suite itself has it, or with `keep_empty`.
    """
    if not isinstance(written, list):
        options = as_list(filled)
        if keep_empty or not any(map(is_empty, options)) or not columns_in(written):
            return options
        return [option for option in options if not is_empty(option)]
    return [
        option
        for setting, value in zip(written, filled, strict=True)
        for option in (list_options(setting, value) if _is_cell(setting) else [value])
    ]


def _is_cell(setting: Any) -> bool:
    return isinstance(setting, str) and "{{" in setting


def as_list(value: Any) -> list[Any]:
    """Returns the value as a list. A cell may hold its list as JSON, or as Python prints it.

    Raises ValueError for a printed array, which may have been cut short.
    """
    if isinstance(value, str) and (text := value.strip()).endswith(("]", ")", "}")):
        if isinstance(parsed := parse_structure(text), list) and text.startswith("["):
            return parsed
        if is_printed_array(text):
            raise ValueError(
                "it holds a list as NumPy or pandas prints one, which cannot be read safely. "
                'Write it as JSON, like ["one", "two"]'
            )
        if _TUPLE_OR_SET.fullmatch(text):
            with suppress(ValueError, SyntaxError):
                return sorted(literal_eval(text))
    return value if isinstance(value, list) else [value]


def as_json(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return whole_json(value)
    except ValueError as error:
        if (printed := parse_structure(value)) is not None:
            return printed
        raise ValueError(f"{value[:60]!r} is not JSON: {error}") from error


def without_point_zero(value: Any) -> Any:
    """Turns 4.0 into 4, at any depth. pandas writes whole numbers so in a column that has a gap."""
    if isinstance(value, str):
        return value.removesuffix(".0") if isinstance(value, WholeNumberText) else value
    if isinstance(value, list):
        return list(map(without_point_zero, value))
    if isinstance(value, float) and value.is_integer() and abs(value) < _MAX_EXACT:
        return int(value)
    if isinstance(value, dict):
        return {key: without_point_zero(item) for key, item in value.items()}
    return value
