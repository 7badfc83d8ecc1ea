"""Says which edits caused a drop, and what undoing them mends."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from regress.records.verdict import Culprit, quoted
from regress.records.words import line_range, listed


class FixOutcome(NamedTuple):
    """How the harmed cases and the fixed cases did once the guilty edits were undone."""

    mended: int
    harmed: int
    still_fixed: int = 0
    fixed: int = 0
    # Whether the harm was a fall in a score.
    is_score: bool = False
    is_only_edit: bool = False
    # The checks that broke, if some harmed case may still fail others once they are mended.
    checks: Sequence[str] = ()
    # Whether `mended` and `harmed` count a checklist's items on each case, and not cases.
    counts_items: bool = False


def describe_culprits(
    culprits: Sequence[Culprit], guilty: int, edits: int, checked: FixOutcome, *, together: bool
) -> str:
    by_file = groupby(culprits, key=lambda culprit: culprit.file)
    places = " and ".join(
        " and ".join(dict.fromkeys(map(_describe_place, alike)))
        + (f" of {quoted(file)}" if file else "")
        for file, alike in by_file
    )
    if checked.is_only_edit:
        return f"This edit caused it: {places}."
    count = f"{guilty} of the {edits} edits caused it"
    if edits == 1:
        count = "This edit caused it"
    elif guilty == edits:
        count = "Both edits caused it" if edits == 2 else f"All {edits} edits caused it"
    if together:
        count += ", and only together"
    which = f" {listed(checked.checks)}" if checked.checks else ""
    if len(checked.checks) > 1:
        which = " their checks"
    kind, verb = "broken cases", f"pass{which} again"
    if checked.is_score:
        kind, verb = "cases that fell", "recover"
    elif checked.counts_items:
        kind, verb = "lost items", "are met again"
    result = f"{_describe_share(checked.mended, checked.harmed)} {kind} {verb}"
    if checked.harmed == 1:
        result = (
            "the case that fell recovers"
            if checked.is_score
            else f"the broken case passes{which} again"
        )
    if checked.fixed == 1:
        result += f", and the fixed one {'stays fixed' if checked.still_fixed else 'fails again'}"
    elif checked.fixed:
        result += (
            f", and {_describe_share(checked.still_fixed, checked.fixed)} fixed ones stay fixed"
        )
    if edits == 1 or any(culprit.removed_lines for culprit in culprits):
        # "Without the removal" would be a double negative.
        return f"{count}: {places} (with {'that' if guilty == 1 else 'those'} undone, {result})."
    return f"{count}: without {places}, {result}."


def describe_no_culprit(edits: int) -> str:
    if edits < 2:
        return "No edit explains the drop. It may be white space, or a file outside `depends_on`."
    return f"No single edit or pair of the {edits} edits explains the drop, so none is named."


def _describe_place(culprit: Culprit) -> str:
    if not (culprit.file and culprit.lines):
        return f"the edit to {quoted(culprit.what)}"
    if culprit.removed_lines:
        return f"the removal of {line_range(*culprit.removed_lines)}"
    return line_range(*culprit.lines)


def _describe_share(part: int, whole: int) -> str:
    return f"all {whole}" if part == whole else f"{part or 'none'} of the {whole}"
