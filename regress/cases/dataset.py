"""Reading a golden set's file, and turning its records into cases."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from io import TextIOWrapper
from itertools import islice
from pathlib import PurePath
from typing import Any

from pydantic_core import from_json

from regress.cases.layouts import find_cases
from regress.cases.tables import PlacedRecord, read_delimited, read_workbook
from regress.files.access import Files
from regress.files.parsing import parse_json, parse_yaml
from regress.prompt.messages import is_content, is_conversation
from regress.records.base import as_text, fingerprint
from regress.records.case import Case, column_key
from regress.records.errors import UsageError
from regress.records.verdict import Finding

MAX_CASES = 100_000
TABLES = (".csv", ".tsv", ".xlsx")
_JSON_LINES = (".jsonl", ".ndjson")
_YES = ("true", "yes", "y", "1", "1.0", "x")
_NO = ("false", "no", "n", "0", "0.0", "")
_WHOLE_NUMBER = re.compile(r"-?(0|[1-9]\d*)\.0")


class WholeNumberText(str):
    """A cell such as `4.0` in a column of nothing else, which is how pandas saves the number 4."""


def read_records(
    files: Files,
    path: str,
    wanted: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
    notices: list[Finding] | None = None,
    *,
    may_be_empty: bool = False,
) -> list[PlacedRecord]:
    """Reads a golden set's records, each with its place in the file.

    The `wanted` columns help to find a table's header, or the cases among a file's other data.
    What is left out is added to `notices`.
    """
    place, suffix = files.show(path), PurePath(path).suffix.lower()
    notices = [] if notices is None else notices
    records: Iterable[tuple[str, Any]]
    if suffix == ".xlsx":
        records = read_workbook(files.read(path), place, wanted, sheet)
    elif suffix in (*TABLES, *_JSON_LINES):
        if _has_too_many_rows(files, path, wanted, encoding):
            raise _make_too_many_error(place)
        # Not splitlines(), which also breaks at U+2028 inside a string.
        lines = (line[0] for line in re.finditer(r".*\n|.+", files.text(path, encoding)))
        if suffix in TABLES:
            records = read_delimited(lines, place, wanted, tabs=suffix == ".tsv")
        else:
            records = (
                (f"line {n}", parse_json(line.rstrip("\n"), place, n, cases=True))
                for n, line in enumerate(lines, 1)
                if line.strip()
            )
    elif suffix == ".json":
        text = files.text(path, encoding)
        documents = [parse_json(text, place, cases=True)] if text.strip() else []
        records = find_cases(documents, place, wanted, notices)
    elif suffix in (".yaml", ".yml"):
        documents = parse_yaml(files.text(path, encoding), place, cases=True)
        records = find_cases(documents, place, wanted, notices)
    else:
        raise UsageError(
            f"{place} is not a kind of file that regress reads. "
            f"Save it as .json, .jsonl, .yaml, .csv, .tsv or .xlsx."
        )

    found = list(islice(records, MAX_CASES + 1))
    if len(found) > MAX_CASES:
        raise _make_too_many_error(place)
    if not (found or may_be_empty):
        raise UsageError(f"{place} has no cases. Add at least one.")
    for where, record in found:
        if not isinstance(record, dict):
            raise UsageError(
                f'{place}, {where}: a case must have columns, like {{"input": "..."}}.'
            )
    if suffix in (".csv", ".tsv"):
        _mark_whole_numbers([record for _, record in found])
    return found


def read_must_pass(value: object, place: str) -> bool:
    mark = as_text(value).strip()
    if mark.lower() not in _YES + _NO:
        raise UsageError(f"{place}: must_pass is {mark!r}. Write true or false.")
    return mark.lower() in _YES


def _has_too_many_rows(
    files: Files, path: str, wanted: Collection[str], encoding: str | None
) -> bool:
    """Counts a file's rows without keeping any, so that one with too many takes little memory."""

    def is_over_the_limit(rows: Iterable[object]) -> bool:
        return next(islice(rows, MAX_CASES, None), None) is not None

    suffix = PurePath(path).suffix.lower()
    # Whatever else is wrong with the file is reported when it is read whole.
    with TextIOWrapper(files.open(path), encoding or "utf-8-sig") as lines:
        with suppress(UnicodeError, UsageError):
            if not is_over_the_limit(line for line in lines if line.strip()):
                return False
            lines.seek(0)
            tabs = suffix == ".tsv"
            return suffix in _JSON_LINES or is_over_the_limit(
                read_delimited(lines, path, wanted, tabs=tabs)
            )
        return False


def _make_too_many_error(place: str) -> UsageError:
    return UsageError(f"{place} has more than {MAX_CASES:,} cases. Split it into several suites.")


def _mark_whole_numbers(rows: list[dict[str, str]]) -> None:
    for column in rows[0]:
        if all(_WHOLE_NUMBER.fullmatch(row[column]) for row in rows if row[column].strip()):
            for row in rows:
                if row[column].strip():
                    row[column] = WholeNumberText(row[column])


def to_cases(
    records: list[PlacedRecord],
    path: str,
    place: str,
    input_column: str | None,
    output_column: str | None = None,
    taken: dict[str, str] | None = None,
    item_columns: Collection[str] = (),
) -> list[Case]:
    """`taken` maps the ids of the golden set's earlier files to their places, and gains these.

    An id that is made for a case does not change with its `item_columns`.
    """
    taken = {} if taken is None else taken
    cases = [Case(id="", values=values) for _, values in records]
    is_table = path.lower().endswith(TABLES)
    for case, (where, _) in zip(cases, records, strict=True):
        case.id = as_text(case.get("id")).strip()
        case.must_pass = read_must_pass(case.get("must_pass"), f"{place}, {where}")
        # `must_pass` is a rule about the case, so it is kept out of the case's values.
        case.values = {k: v for k, v in case.values.items() if column_key(k) != "must_pass"}
        if is_table and input_column:
            _read_conversation(case, input_column)
    _assign_ids(
        [case for case in cases if not case.id], input_column, output_column, taken, item_columns
    )

    for case, (where, _) in zip(cases, records, strict=True):
        if first := taken.get(case.id):
            raise UsageError(
                f"{place}, {where}: the id {case.id!r} is already used at "
                f"{first.removeprefix(f'{place}, ')}. Rename one."
            )
        taken[case.id] = f"{place}, {where}"
    if len(taken) > MAX_CASES:
        raise _make_too_many_error(f"With {place}, the golden set")
    return cases


def _read_conversation(case: Case, column: str) -> None:
    """Parses a table's cell that holds chat messages as JSON, in place."""
    for name, cell in case.values.items():
        if cell.startswith("[") and column_key(name) == column_key(column):
            with suppress(ValueError):
                if is_conversation(messages := from_json(cell)) or is_content(messages):
                    case.values[name] = messages


def _assign_ids(
    cases: list[Case],
    input_column: str | None,
    output_column: str | None,
    taken: Collection[str],
    item_columns: Collection[str],
) -> None:
    """Gives each case an id made from its content, so that sorting the file changes no id."""

    def fingerprint_row(case: Case, left_out: Collection[str] = ()) -> str:
        filled = {column_key(name) for name, value in case.values.items() if as_text(value)}
        return case.fingerprint_of(filled - {column_key(output_column or ""), *left_out})

    names = [
        fingerprint(case.get(input_column)) if input_column else fingerprint_row(case, item_columns)
        for case in cases
    ]
    shared = Counter(names)
    repeats: Counter[str] = Counter()
    for case, name in zip(cases, names, strict=True):
        own = (fingerprint_row(case) if shared[name] > 1 or name[:12] in taken else name)[:12]
        while not case.id or case.id in taken:
            repeats[own] += 1
            case.id = own if repeats[own] == 1 else f"{own}-{repeats[own]}"
