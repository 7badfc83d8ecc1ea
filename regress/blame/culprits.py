"""Where the guilty edits are in their files, and what those lines said in each version."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from regress.edits.patch import (
    FileFix,
    count_shared_start,
    locate_culprit,
    normalise_text,
    split_lines,
)
from regress.engine.variants.change import SplitChange
from regress.records.items import item_of
from regress.records.verdict import CaseChange, Culprit


class Guilty(NamedTuple):
    edits: frozenset[int]
    cases: list[CaseChange]
    # Whether two edits do harm only together.
    together: bool = False


def list_items(case: CaseChange) -> list[str]:
    return list(filter(None, map(item_of, case.checks or ())))


class Locator:
    """Finds edits in their files by undoing them."""

    def __init__(self, change: SplitChange) -> None:
        self._change = change
        self._build_fixes = cache(change.build_undo_fixes)

    def list_culprits(self, guilty: Sequence[Guilty]) -> list[Culprit]:
        """Describes each guilty edit. Those that share a line are described as one."""
        waiting, culprits = [edit for found in guilty for edit in sorted(found.edits)], []
        while waiting:
            in_line = self._find_edits_in_same_lines(waiting[0])
            own = in_line.intersection(waiting)
            harmed = [case for found in guilty if found.edits & own for case in found.cases]
            culprits.append(self._describe(own, in_line, harmed))
            waiting = [edit for edit in waiting if edit not in own]
        return culprits

    def _describe(
        self, edits: frozenset[int], in_line: frozenset[int], harmed: Sequence[CaseChange]
    ) -> Culprit:
        what, ids = self._change.names[min(edits)], list(dict.fromkeys(c.id for c in harmed))
        fix = self._undo(edits)
        culprit = locate_culprit(fix, what, ids) if fix else Culprit(what=what, cases=ids)
        culprit.items = list(dict.fromkeys(i for c in harmed for i in list_items(c))) or None
        if fix and (whole := self._undo(in_line)):
            culprit.removed_lines = self._number_removed_lines(whole)
            if in_line != edits:
                lines = locate_culprit(whole, what, ids)
                culprit.whole_now, culprit.whole_was = lines.now, lines.was
        return culprit

    def _undo(self, edits: Iterable[int]) -> FileFix | None:
        fixes = self._build_fixes(frozenset(edits))
        return fixes[0] if fixes else None

    def _list_edits_in(self, path: str) -> list[int]:
        numbers = range(len(self._change.names))
        return [edit for edit in numbers if (fix := self._undo([edit])) and fix.path == path]

    def _find_edits_in_same_lines(self, edit: int) -> frozenset[int]:
        found = [edit]
        for known in found:
            # A text's edits are numbered in order, so those in one line are neighbours.
            near = (n for n in (known - 1, known + 1) if 0 <= n < len(self._change.names))
            found += [n for n in near if n not in found and self._share_a_line(known, n)]
        return frozenset(found)

    def _share_a_line(self, first: int, second: int) -> bool:
        """Tells whether undoing both edits gives other lines than undoing each alone does."""
        one, other, both = self._undo([first]), self._undo([second]), self._undo([first, second])
        if not (one and other and both and one.path == other.path):
            return False

        def count(*texts: str | None) -> Counter[str]:
            return Counter(line for text in texts for line in _list_lines(text) if line.strip())

        return count(one.fixed, other.fixed) != count(both.fixed, both.now)

    def _number_removed_lines(self, fix: FileFix) -> tuple[int, int] | None:
        """Finds where the old file had the lines that a fix puts back, if it does nothing else."""
        now, fixed = _list_lines(fix.now), _list_lines(fix.fixed)
        start = count_shared_start(now, fixed)
        end = start + len(fixed) - len(now)
        if end <= start or fixed[end:] != now[start:]:
            return None
        # Other edits further up may have moved the lines, so all of them are undone.
        if (old := self._undo(self._list_edits_in(fix.path))) is None:
            return None
        alike = SequenceMatcher(None, fixed, _list_lines(old.fixed), autojunk=False)
        numbers = [
            at - i + j + 1
            for i, j, size in alike.get_matching_blocks()
            for at in range(max(i, start), min(i + size, end))
            if fixed[at].strip()
        ]
        return (numbers[0], numbers[-1]) if numbers else None


def _list_lines(text: str | None) -> list[str]:
    return [line.removesuffix("\n") for line in split_lines(normalise_text(text or ""))]
