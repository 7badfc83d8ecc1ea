"""Reading the passes, failures and ratings that a team or another tool decided."""

from collections.abc import Sequence
from contextlib import suppress

from regress.cases.dataset import read_must_pass, read_records
from regress.files.access import Files
from regress.files.problems import Problems
from regress.records.base import as_text
from regress.records.case import Case, CaseResult, Sample, slices_of
from regress.records.errors import UsageError
from regress.suite.lint.fit import check_columns
from regress.targets.outages import NO_ANSWER, is_outage_in_result

_WORDS = {
    **dict.fromkeys(("true", "pass", "passed", "yes", "good", "1", "1.0"), True),
    **dict.fromkeys(("false", "fail", "failed", "no", "bad", "0", "0.0"), False),
}
GOOD_RATING = 3


def read_rows(files: Files, path: str, wanted: dict[str, str]) -> list[Case]:
    """Reads a table that has the `wanted` columns. Each row's id is its place in the file."""
    rows = [Case(id=where, values=values) for where, values in read_records(files, path, wanted)]
    problems = Problems()
    check_columns(wanted, rows, files.show(path), problems)
    problems.raise_any()
    return rows


def read_results(files: Files, path: str, slices: Sequence[str]) -> list[CaseResult]:
    """Reads a table of `id` and `passed` as cases.

    Rows with the same id are samples of one case, and an empty `passed` is a sample with no result.
    """
    wanted = dict.fromkeys(("id", "passed"), "`regress compare`") | dict.fromkeys(slices, "--slice")
    cases: dict[str, CaseResult] = {}
    samples = {
        None: Sample(error="no result"),
        True: Sample(passed=True),
        False: Sample(passed=False),
    }
    rows, place = read_rows(files, path, wanted), files.show(path)
    for row, labels in zip(rows, slices_of(rows, slices), strict=True):
        case_id = as_text(row.get("id")).strip()
        if not case_id:
            raise UsageError(f"{place}, {row.id} has no `id`. Fill it in.")
        if case_id not in cases:
            cases[case_id] = CaseResult(id=case_id, slices=labels, samples=[])
        case, passed = cases[case_id], read_pass_or_fail(row, "passed", place)
        case.must_pass |= read_must_pass(row.get("must_pass"), f"{place}, {row.id}")
        is_outage = not passed and is_outage_in_result(row.get("error"), row.get("reason"))
        case.samples.append(Sample(error=NO_ANSWER) if is_outage else samples[passed])
    return list(cases.values())


def read_labels(rows: Sequence[Case], column: str, place: str) -> list[bool | None]:
    """Reads a column as good or bad, with None for an empty cell.

    It may hold words, or 0 and 1. If any number is above 1, all are read as ratings from 1 to 5.
    """
    with suppress(ValueError):
        if max(float(as_text(row.get(column)).strip() or 0) for row in rows) > 1:
            ratings = (read_rating(row, column, place) for row in rows)
            return [None if rating is None else rating >= GOOD_RATING for rating in ratings]
    return [read_pass_or_fail(row, column, place) for row in rows]


def read_rating(row: Case, column: str, place: str) -> float | None:
    cell = as_text(row.get(column)).strip()
    with suppress(ValueError):
        if not cell or 0 <= float(cell) <= 5:
            return float(cell) if cell else None
    raise UsageError(f"{place}, {row.id}: `{column}` is {cell!r}. Write a number from 1 to 5.")


def read_pass_or_fail(row: Case, column: str, place: str) -> bool | None:
    cell = as_text(row.get(column)).strip()
    if cell and cell.lower() not in _WORDS:
        raise UsageError(f"{place}, {row.id}: `{column}` is {cell!r}. Write true or false.")
    return _WORDS.get(cell.lower())
