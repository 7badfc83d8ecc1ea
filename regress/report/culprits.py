"""A guilty edit as every view shows it: where it is, and its lines as a diff."""

from collections.abc import Sequence
from typing import NamedTuple

from regress.records.verdict import Blame, Culprit, quoted
from regress.records.words import line_range, listed, plural
from regress.report.text.diff import Diff, of_lines
from regress.report.text.names import short_ids

# The comment, the terminal and Slack have little room, so they show no more than this.
MAX_CULPRITS, MAX_LINES, MAX_CHARACTERS = 5, 15, 400
MAX_IDS, MAX_ID_CHARACTERS = 3, 32


class ShownEdit(NamedTuple):
    # User text in it is marked as in a finding.
    caption: str
    diff: Diff


def heading(blame: Blame, most: int | None = MAX_CULPRITS) -> str:
    if most is not None and len(blame.culprits) > most:
        return f"The first {most} of {len(blame.culprits)} guilty edits"
    return "The guilty edits" if len(blame.culprits) > 1 else "The guilty edit"


def sort_worst_first(blame: Blame) -> list[Culprit]:
    return sorted(blame.culprits, key=lambda culprit: -len(culprit.cases))


def list_edits(blame: Blame, most: int | None = MAX_CULPRITS) -> list[ShownEdit]:
    return [
        ShownEdit(_write_caption(c), of_lines(c.was, c.now)) for c in sort_worst_first(blame)[:most]
    ]


def covers(blame: Blame, edit: Diff) -> bool:
    """Tells whether the guilty lines hold every changed line of `edit`.

    In a file a line may follow a YAML key, so part of a guilty line is a match too.
    """
    was = "\n".join(line for culprit in blame.culprits for line in culprit.was).casefold()
    now = "\n".join(line for culprit in blame.culprits for line in culprit.now).casefold()
    sides = (was, edit.changed("removed")), (now, edit.changed("added"))
    return all(line.strip().casefold() in text for text, lines in sides for line in lines)


def write_lines(blame: Blame) -> list[str]:
    """Writes each guilty edit as its caption, with its diff indented below."""
    return [
        line
        for edit in list_edits(blame)
        for line in (edit.caption, *(f"  {x}" for x in edit.diff.brief(MAX_LINES, MAX_CHARACTERS)))
    ]


def describe_harmed(cases: Sequence[str]) -> str:
    short = short_ids(cases, MAX_ID_CHARACTERS)
    return f"{plural(len(cases), 'case')} ({listed([short[case] for case in cases], MAX_IDS)})"


def describe_place(culprit: Culprit) -> str:
    if not (culprit.file and culprit.lines):
        return f"The edit to {quoted(culprit.what)}"
    return f"{quoted(culprit.file, 200)}, {line_range(*culprit.lines)}"


def _write_caption(culprit: Culprit) -> str:
    harmed = f" · harmed {describe_harmed(culprit.cases)}" if culprit.cases else ""
    items = f" · broke {listed(culprit.items, MAX_IDS)}" if culprit.items else ""
    return describe_place(culprit) + harmed + items
