"""A checklist judge's marks beside a team's labels, which are for whole answers or single items."""

from collections.abc import Sequence

from regress.calibrate.labels import read_labels, read_pass_or_fail
from regress.checks.checklist import Checklist
from regress.files.problems import suggest
from regress.prompt.cell_types import parse_structure
from regress.records.case import Case
from regress.records.errors import UsageError

# A row's labels by the text of their item. A label for the whole answer is under None.
Labels = dict[str | None, bool]


def read_checklist_labels(
    rows: Sequence[Case], column: str, check: Checklist, place: str
) -> list[Labels]:
    """Reads cells that each hold one label, or an object that maps items to labels."""
    cells = [row.get(column) for row in rows]
    cells = [parse_structure(cell) if isinstance(cell, str) else cell for cell in cells]
    plain = [
        row for row, cell in zip(rows, cells, strict=True) if not isinstance(cell, dict | list)
    ]
    whole = iter(read_labels(plain, column, place))
    found: list[Labels] = []
    for row, cell in zip(rows, cells, strict=True):
        try:
            items = check.items_of(row)
        except ValueError as error:
            raise UsageError(f"{place}, {row.id}, check `{check.name}`: {error}.") from None
        if isinstance(cell, list):
            raise UsageError(
                f"{place}, {row.id}: `{column}` is a list, but items are known by their text. "
                'Write it like {"is polite": true, "is short": false}.'
            )
        if not isinstance(cell, dict):
            found.append({} if (label := next(whole)) is None else {None: label})
            continue
        known = {text: item.written for item in items for text in (item.written, item.text)}
        found.append({})
        for text in cell:
            if (item := known.get(" ".join(str(text).split()))) is None:
                hint = suggest(str(text), known, "items")
                raise UsageError(f"{place}, {row.id}: the checklist has no item {text!r}. {hint}")
            one = Case(id=row.id, values={column: cell[text]})
            if (label := read_pass_or_fail(one, column, place)) is not None:
                found[-1][item] = label
    return found
