"""A guilty edit as every view shows it: where it is, and its lines as a diff."""

from collections.abc import Sequence
from typing import NamedTuple

from regress.records.verdict import Blame, Culprit, quoted
from regress.records.words import line_range, listed, plural
from regress.report.text.alignment import shared_start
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
        return (
            f"The first {most} of {len(blame.culprits)} guilty edits (the HTML report has them all)"
        )
    return "The guilty edits" if len(blame.culprits) > 1 else "The guilty edit"


def sort_worst_first(blame: Blame) -> list[Culprit]:
    return sorted(blame.culprits, key=lambda culprit: -len(culprit.cases))


def list_edits(blame: Blame, most: int | None = MAX_CULPRITS) -> list[ShownEdit]:
    return [ShownEdit(_write_caption(c), diff_of(c)) for c in sort_worst_first(blame)[:most]]


def diff_of(culprit: Culprit) -> Diff:
    """Compares the guilty lines as the old and the new version really had them."""
    if culprit.whole_was is None or culprit.whole_now is None:
        return of_lines(culprit.was, culprit.now)
    return of_lines(culprit.whole_was, culprit.whole_now)


def covers(blame: Blame, edit: Diff) -> bool:
    """Tells whether the guilty lines hold every changed line of `edit`.

    In a file a line may follow a YAML key, so part of a guilty line is a match too.
    """
    was = "\n".join(
        line for culprit in blame.culprits for line in culprit.whole_was or culprit.was
    ).casefold()
    now = "\n".join(
        line for culprit in blame.culprits for line in culprit.whole_now or culprit.now
    ).casefold()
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
    place = line_range(*culprit.lines)
    if culprit.removed_lines:
        place = f"removed {line_range(*culprit.removed_lines)} of the old file"
    elif culprit.whole_was is None and set(culprit.now) < set(culprit.was):
        # Earlier releases stored only the line of the new file that is beside a removal.
        place = f"a removal next to {place}"
    part = "" if culprit.whole_was is None else f", {_describe_guilty_words(culprit)}"
    return f"{quoted(culprit.file, 200)}, {place}{part}"


def _describe_guilty_words(culprit: Culprit) -> str:
    """Says which words are at fault, in lines that have harmless edits too."""
    old, new = (" ".join(lines).split() for lines in (culprit.was, culprit.now))
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    removed, added = (" ".join(words[start : len(words) - end]) for words in (old, new))
    if removed and added:
        return f"where {quoted(removed)} became {quoted(added)}"
    return f"where {quoted(removed or added)} was {'added' if added else 'taken out'}"


def _write_caption(culprit: Culprit) -> str:
    harmed = f" · harmed {describe_harmed(culprit.cases)}" if culprit.cases else ""
    items = f" · broke {listed(culprit.items, MAX_IDS)}" if culprit.items else ""
    return describe_place(culprit) + harmed + items
