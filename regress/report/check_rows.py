"""The rows of the table of checks. A checklist's items stand under it, moved ones first."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from regress.records.items import check_of, item_of
from regress.records.verdict import Shift
from regress.report.text import style

NOT_APPLIED = "applied to no case"


class CheckRow(NamedTuple):
    shift: Shift

    @property
    def is_item(self) -> bool:
        return bool(item_of(self.shift.name))

    @property
    def name(self) -> str:
        return item_of(self.shift.name) or self.shift.name

    @property
    def is_applied(self) -> bool:
        return bool(self.shift.before.total or self.shift.after.total)

    @property
    def change(self) -> str:
        """The change in points, or an empty string if either side has no result."""
        is_compared = self.shift.before.total and self.shift.after.total
        return style.signed(self.shift.delta) if is_compared else ""


def list_check_rows(shifts: Sequence[Shift], most: int | None = None) -> list[CheckRow]:
    """Lists the checks in the suite's order. Of more than `most` rows, the worst are kept."""
    groups: dict[str, list[Shift]] = defaultdict(list)
    for shift in shifts:
        groups[check_of(shift.name)].append(shift)
    for group in groups.values():
        group.sort(key=lambda shift: (bool(item_of(shift.name)), _rank(shift)))
    # An item is never kept without its checklist's row, which names it.
    kept: dict[str, None] = {}
    for shift in sorted(shifts, key=_rank):
        kept |= dict.fromkeys([groups[check_of(shift.name)][0].name, shift.name])
    names = set(list(kept)[:most])
    return [CheckRow(shift) for group in groups.values() for shift in group if shift.name in names]


def _rank(shift: Shift) -> tuple[int, bool, float]:
    return -len(shift.broken or ()), not shift.delta, shift.delta
