"""A guilty edit as every view shows it: where it is, and its lines as a diff."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from regress.records.blame import Blame, Culprit
from regress.records.verdict import quoted
from regress.records.words import listed, plural
from regress.report import style

MAX_CULPRITS, MAX_LINES, MAX_CHARACTERS = 5, 15, 400
Kind = Literal["same", "removed", "added", "gap"]
_SIGNS: dict[Kind, str] = {"same": " ", "removed": "-", "added": "+", "gap": " "}


class DiffLine(NamedTuple):
    kind: Kind
    text: str

    def __str__(self) -> str:
        return f"{_SIGNS[self.kind]} {self.text}".rstrip()


class Edit(NamedTuple):
    # User text in it is marked as in a finding.
    caption: str
    diff: list[DiffLine]


def heading(blame: Blame) -> str:
    if len(blame.culprits) > MAX_CULPRITS:
        return f"The first {MAX_CULPRITS} of {len(blame.culprits)} guilty edits"
    return "The guilty edit" + "s" * (len(blame.culprits) > 1)


def edits(blame: Blame, lines: int = MAX_LINES, characters: int = MAX_CHARACTERS) -> list[Edit]:
    """`lines` is the most that are shown of each side."""
    return [
        Edit(_caption(culprit), _diff(culprit, lines, characters))
        for culprit in blame.culprits[:MAX_CULPRITS]
    ]


def harmed(cases: Sequence[str]) -> str:
    return f"{plural(len(cases), 'case')} ({listed(cases)})"


def _caption(culprit: Culprit) -> str:
    place = f"The edit to {quoted(culprit.what)}"
    if culprit.file and culprit.lines:
        first, last = culprit.lines
        lines = f"line {first}" if first == last else f"lines {first}-{last}"
        place = f"{quoted(culprit.file, 200)}, {lines}"
    return f"{place} · {harmed(culprit.cases)}" if culprit.cases else place


def _diff(culprit: Culprit, most: int, characters: int) -> list[DiffLine]:
    diff: list[DiffLine] = []
    for group in SequenceMatcher(None, culprit.was, culprit.now).get_grouped_opcodes(1):
        diff += [DiffLine("gap", "…")] if diff else []
        for action, old_start, old_end, new_start, new_end in group:
            old, new = culprit.was[old_start:old_end], culprit.now[new_start:new_end]
            if action == "equal":
                diff += _shown("same", new, [], most, characters)
            else:
                diff += _shown("removed", old, new, most, characters)
                diff += _shown("added", new, old, most, characters)
    # Both sides in full, each with a line of context and a count of the rest.
    room = 2 * (most + 2)
    return diff if len(diff) <= room else [*diff[:room], DiffLine("gap", "…")]


def _shown(
    kind: Kind, lines: list[str], other_side: list[str], most: int, characters: int
) -> list[DiffLine]:
    shown = [
        DiffLine(kind, _excerpt(line, "".join(other_side[index : index + 1]), characters))
        for index, line in enumerate(lines[:most])
    ]
    rest = len(lines) - most
    return shown + ([DiffLine("gap", f"… {plural(rest, 'more line')}")] if rest > 0 else [])


def _excerpt(line: str, other: str, most: int) -> str:
    """A whole prompt may be one line, and then the part to show is where the two differ."""
    differing = (at for at, (a, b) in enumerate(zip(line, other, strict=False)) if a != b)
    shared = next(differing, min(len(line), len(other)))
    if max(len(line), len(other)) > most and shared > most // 2:
        line = f"…{line[shared - most // 4 :]}"
    line = line if len(line) <= most else f"{line[: most - 1]}…"
    return style.printable(re.sub(r"\s", " ", line.expandtabs(4)))
