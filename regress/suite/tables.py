"""CSV, TSV and xlsx, as people save them."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, time
from io import BytesIO, StringIO
from itertools import chain, islice
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from regress.records.case import column_key
from regress.records.errors import UsageError
from regress.suite.files import MAX_FILE_BYTES

DELIMITERS = (",", ";", "\t", "|")
# The header is looked for among this many rows that are not empty.
LEADING_ROWS = 30
csv.field_size_limit(MAX_FILE_BYTES)

Row = tuple[int, list[str]]
Placed = tuple[str, dict[str, Any]]


class _Header(NamedTuple):
    """Ordered by how likely the row is to be the header."""

    wanted_columns: int
    rows_of_its_width: int
    earliness: int


def read_delimited(
    text: str, place: str, wanted: Collection[str], *, tabs: bool
) -> Iterator[Placed]:
    tried = {
        delimiter: list(
            islice(_split(text[:1_000_000], delimiter, place, strict=False), LEADING_ROWS)
        )
        for delimiter in (("\t", *DELIMITERS) if tabs else DELIMITERS)
    }
    delimiter, leading = max(tried.items(), key=lambda item: _find_header(item[1], wanted))
    header = leading[-_find_header(leading, wanted).earliness][1] if leading else []
    # Typed as `a, b, "c, d"`.
    spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    return _records(_split(text, delimiter, place, spaced=spaced), place, "line", wanted)


def read_workbook(
    content: bytes, place: str, wanted: Collection[str], sheet: str | None
) -> Iterator[Placed]:
    from openpyxl import load_workbook

    try:
        if sum(part.file_size for part in ZipFile(BytesIO(content)).infolist()) > MAX_FILE_BYTES:
            raise UsageError(f"{place} unpacks to over {MAX_FILE_BYTES // 1_000_000} MB. Split it.")
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(BytesIO(content), read_only=True, data_only=True)
        sheets = [
            s
            for s in book.worksheets
            if s.title == sheet or (not sheet and s.sheet_state == "visible")
        ]
        leading = {s.title: list(islice(_cells(s), LEADING_ROWS)) for s in sheets}
    except (BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise UsageError(
            f"{place} is not an xlsx workbook ({error}). Save it again as one."
        ) from None
    fits = {
        name: _find_header(rows, wanted).wanted_columns for name, rows in leading.items() if rows
    }
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 or (sheet and not sheets):
        raise UsageError(
            f"{place} has the sheets {', '.join(book.sheetnames)}. Name one in `sheet`."
        )
    return _records(_cells(book[best[0]]) if best else iter(()), place, "row", wanted)


def _split(
    text: str, delimiter: str, place: str, *, strict: bool = True, spaced: bool = False
) -> Iterator[Row]:
    reader = csv.reader(StringIO(text), delimiter=delimiter, strict=strict, skipinitialspace=spaced)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{place}, line {line}: a quoted cell does not end cleanly ({error}). Put quotes "
            'around the whole cell, and write a quote within it as "".'
        ) from None


def _cells(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_as_shown(cell.value, cell.number_format or "") for cell in row]
        if "".join(cells).strip():
            yield number, cells


def _as_shown(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and (
        digits := re.fullmatch(r"(0+)(?:\.(0+))?", number_format)
    ):
        decimals = len(digits[2] or "")
        padded = f"{value:0{len(number_format)}.{decimals}f}"
        return padded if float(padded) == value else str(value)
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")


def _find_header(rows: Sequence[Row], wanted: Collection[str]) -> _Header:
    keys = set(map(column_key, wanted))
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]

    def as_header(index: int) -> _Header:
        cells = rows[index][1]
        # A title has one cell, or fewer than most rows below it.
        below = filled[index + 1 :]
        is_title = filled[index] < 2 or 2 * sum(n > filled[index] for n in below) > len(below)
        alike = sum(len(other) == len(cells) for _, other in rows[index:])
        plausible = not is_title and not any(filled[index] <= n for n in filled[:index])
        return _Header(len(keys & set(map(column_key, cells))), alike * plausible, -index)

    return max(map(as_header, range(len(rows))), default=_Header(0, 0, 0))


def _records(
    rows: Iterable[Row], place: str, unit: str, wanted: Collection[str]
) -> Iterator[Placed]:
    rows = iter(rows)
    leading = list(islice(rows, LEADING_ROWS))
    if not leading:
        return
    at = -_find_header(leading, wanted).earliness
    header_line, header = leading[at]
    names = [name.strip() for name in header]
    keys = [column_key(name) for name in names if name]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise UsageError(
            f"{place}, {unit} {header_line}: two columns are named {twice!r}. Rename one."
        )
    for line, cells in chain(leading[at + 1 :], rows):
        if cells == header:
            continue
        if "".join(cells[len(names) :]).strip():
            raise UsageError(
                f"{place}, {unit} {line} has {len(cells)} cells, but the header on {unit} "
                f"{header_line} has {len(names)}. Quote a cell that holds the separator, or name "
                "the column."
            )
        padded = cells + [""] * (len(names) - len(cells))
        yield (
            f"{unit} {line}",
            {name: cell for name, cell in zip(names, padded, strict=False) if name},
        )
