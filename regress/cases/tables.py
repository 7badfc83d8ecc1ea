"""CSV, TSV and xlsx tables as people save them: finding the header, and reading the rows."""

import csv
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, time
from io import BytesIO
from itertools import chain, islice
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from regress.files.access import MAX_FILE_BYTES
from regress.records.case import column_key
from regress.records.errors import UsageError

DELIMITERS = (",", ";", "\t", "|")
# The header is looked for among this many rows that are not empty.
LEADING_ROWS = 30
LEADING_CHARACTERS = 1_000_000
csv.field_size_limit(MAX_FILE_BYTES)

Row = tuple[int, list[str]]
PlacedRecord = tuple[str, dict[str, Any]]
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
# A formula whose saved value is empty text has the type "str", and is not matched.
_UNSAVED_FORMULA = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


class _HeaderRank(NamedTuple):
    """How likely a row is to be the header. The greatest is the likeliest."""

    wanted_columns: int
    rows_of_its_width: int
    earliness: int


def read_delimited(
    lines: Iterable[str], place: str, wanted: Collection[str], *, tabs: bool
) -> Iterator[PlacedRecord]:
    """Reads a table's records as they are needed. Each of `lines` has its line break."""
    lines, start, size = iter(lines), [], 0
    while size < LEADING_CHARACTERS and (line := next(lines, "")):
        start.append(line)
        size += len(line)
    tried = {
        delimiter: list(islice(_split_rows(start, delimiter, place, strict=False), LEADING_ROWS))
        for delimiter in (("\t", *DELIMITERS) if tabs else DELIMITERS)
    }
    delimiter, leading = max(tried.items(), key=lambda item: find_header(item[1], wanted))
    header = leading[-find_header(leading, wanted).earliness][1] if leading else []
    # A table may be typed with a space after each comma, as in `a, b, "c, d"`.
    spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    rows = _split_rows(chain(start, lines), delimiter, place, spaced=spaced)
    return to_records(rows, place, "line", wanted)


def _split_rows(
    lines: Iterable[str], delimiter: str, place: str, *, strict: bool = True, spaced: bool = False
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=spaced)
    line = 1
    try:
        for cells in reader:
            if strict and delimiter == "\t" and reader.line_num > line and _swallows_rows(cells):
                raise csv.Error("it takes in the rows that follow")
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{place}, line {line}: a quoted cell does not end cleanly ({error}). Put quotes "
            'around the whole cell, and write a quote within it as "".'
        ) from None


def _swallows_rows(cells: list[str]) -> bool:
    """Whether a cell seems to hold whole rows of a TSV file.

    Many tools write tabs with no quoting, and then two stray quotes join the rows between them.
    """
    return any(0 < cell.count("\t") == cell.count("\n") * (len(cells) - 1) for cell in cells)


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> _HeaderRank:
    keys = set(map(column_key, wanted))
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]

    def rank_row(index: int) -> _HeaderRank:
        cells = rows[index][1]
        # A title has one cell, or fewer than most rows below it.
        below = filled[index + 1 :]
        is_title = filled[index] < 2 or 2 * sum(n > filled[index] for n in below) > len(below)
        alike = sum(len(other) == len(cells) for _, other in rows[index:])
        plausible = not is_title and not any(filled[index] <= n for n in filled[:index])
        return _HeaderRank(len(keys & set(map(column_key, cells))), alike * plausible, -index)

    return max(map(rank_row, range(len(rows))), default=_HeaderRank(0, 0, 0))


def to_records(
    rows: Iterable[Row], place: str, unit: str, wanted: Collection[str]
) -> Iterator[PlacedRecord]:
    rows = iter(rows)
    leading = list(islice(rows, LEADING_ROWS))
    if not leading:
        return
    at = -find_header(leading, wanted).earliness
    header_line, header = leading[at]
    names = [name.strip() for name in header]
    keys = [column_key(name) for name in names if name]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise UsageError(
            f"{place}, {unit} {header_line}: two columns are named {twice!r}. Rename one."
        )
    for line, cells in chain(leading[at + 1 :], rows):
        # A table pasted from a chat ends with its code fence.
        if cells == header or cells == ["```"]:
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


def read_workbook(
    content: bytes, place: str, wanted: Collection[str], sheet: str | None
) -> Iterator[PlacedRecord]:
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
        leading = {s.title: list(islice(_read_sheet_rows(s), LEADING_ROWS)) for s in sheets}
    except (BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise UsageError(
            f"{place} is not an xlsx workbook ({error}). Save it again as one."
        ) from None
    fits = {
        name: find_header(rows, wanted).wanted_columns for name, rows in leading.items() if rows
    }
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 or (sheet and not sheets):
        raise UsageError(
            f"{place} has the sheets {', '.join(book.sheetnames)}. Name one in `sheet`."
        )
    if not best:
        return iter(())
    # In read-only mode openpyxl reports neither merged cells nor formulas, so the sheet's XML is
    # searched for them.
    chosen: Any = book[best[0]]
    xml = ZipFile(BytesIO(content)).read(chosen._worksheet_path)
    if unsaved := _UNSAVED_FORMULA.search(xml):
        raise UsageError(
            f"{place}, cell {unsaved[1].decode()} has a formula with no saved value. "
            "Open the workbook in a spreadsheet program, and save it."
        )
    return to_records(_fill_merged_cells(_read_sheet_rows(chosen), xml), place, "row", wanted)


def _read_sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_format_as_shown(cell.value, cell.number_format or "") for cell in row]
        if "".join(cells).strip():
            yield number, cells


def _fill_merged_cells(rows: Iterator[Row], xml: bytes) -> Iterator[Row]:
    """Copies a cell that is merged over several rows into each of them."""
    from openpyxl.utils import column_index_from_string

    starting = defaultdict(list)
    for letters, top, bottom in _MERGED.findall(xml):
        starting[int(top)].append((column_index_from_string(letters.decode()) - 1, int(bottom)))
    carried: dict[int, tuple[int, str]] = {}
    for number, cells in rows:
        for column, (bottom, value) in carried.items():
            if number <= bottom:
                cells += [""] * (column + 1 - len(cells))
                cells[column] = value
        carried |= {c: (bottom, cells[c]) for c, bottom in starting[number] if c < len(cells)}
        yield number, cells


def _format_as_shown(value: object, number_format: str) -> str:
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
