"""Phrases that several findings share."""

import re
from collections.abc import Sequence
from typing import SupportsFloat

from regress.records.items import item_of
from regress.records.verdict import (
    Comparison,
    Count,
    Finding,
    ScoreShift,
    Shift,
    quoted,
)
from regress.records.words import listed, plural, points

TOO_CLOSE = "Too close to call"
MAX_ITEM_CHARACTERS = 200
# With more broken cases than this, a headline only counts them.
MAX_NAMED_CASES = 3
# An item that starts with one of these reads on from "no longer". Any other is quoted as it is.
_ITEM_VERB = re.compile(
    "asks|avoids|cites|contains|declines|describes|ends|explains|gives|identifies|includes|keeps|"
    "mentions|offers|provides|recommends|refuses|says|starts|suggests|tells|uses|warns"
)


def broke_and_fixed(comparison: Comparison) -> str:
    broken, fixed = len(comparison.broken), len(comparison.fixed)
    mended = f"{fixed:,} {'was' if fixed == 1 else 'were'} fixed"
    lost = [shift for shift in comparison.checks if shift.broken and item_of(shift.name)]
    if len(lost) == 1 and len(ids := lost[0].broken or ()) == broken:
        return no_longer_meets(ids, lost[0].name) + (f", while {mended}" if fixed else "")
    text = f"{plural(broken, 'case')} broke{_on_which_check(comparison)}"
    if broken <= MAX_NAMED_CASES and not text.endswith(")"):
        text += f" ({listed([case.id for case in comparison.broken])})"
    return f"{text} and {mended}" if fixed else text


def no_longer_meets(ids: Sequence[str], name: str) -> str:
    """Says which cases lost the checklist's item that has this name."""
    item = item_of(name).strip().removesuffix(".")
    verb = item.partition(" ")[0].lower()
    if len(ids) == 1 and _ITEM_VERB.fullmatch(verb):
        said = quoted(verb + item[len(verb) :], MAX_ITEM_CHARACTERS)
        return f"case {quoted(ids[0])} no longer {said}"
    said = quoted(item, MAX_ITEM_CHARACTERS)
    if len(ids) == 1:
        return f"case {quoted(ids[0])} no longer meets {said}"
    return f"{len(ids):,} cases ({listed(ids, 3)}) no longer meet {said}"


def check_that_broke_most(comparison: Comparison) -> Shift | None:
    """Returns the check, of several, on which at least half of the broken cases broke."""
    if len(comparison.checks) < 2 or not comparison.broken:
        return None
    worst = max(comparison.checks, key=lambda check: len(check.broken or ()))
    return worst if 2 * len(worst.broken or ()) >= len(comparison.broken) else None


def _on_which_check(comparison: Comparison) -> str:
    """Returns words such as " on `tone`", if the suite has several checks and one broke most."""
    if (worst := check_that_broke_most(comparison)) is None:
        return ""
    count, name = len(worst.broken or ()), quoted(worst.name)
    return f" on {name}" if count == len(comparison.broken) else f" ({count:,} of them on {name})"


def counts_in_words(comparison: Comparison) -> list[str]:
    """The counts before and after, with their rates if the totals differ."""
    sides = comparison.before, comparison.after
    alike = sides[0].total == sides[1].total
    return [str(side) if alike else f"{side} ({side.rate or 0:.1%})" for side in sides]


def on_the_same_cases(comparison: Comparison, run: Count) -> str:
    """Returns the words that follow the counts, if the baseline itself showed other counts."""
    if comparison.added:
        return f" on the same cases ({comparison.added:,} of them new to the set)"
    return " on the cases that both runs scored" if comparison.after.total < run.total else ""


def moved(comparison: Comparison, by: SupportsFloat) -> str:
    """Gives the first counts, and then the retest's estimate, which may differ from their gap."""
    verb, noun = ("fell", "drop") if float(by) < 0 else ("rose", "gain")
    counts, size = "from {} to {}".format(*counts_in_words(comparison)), f"a {noun} of {points(by)}"
    if comparison.method != "confirmed":
        unproven = ", unconfirmed" if comparison.method == "cut_short" else ""
        return f"the pass rate {verb} {counts}, {size}{unproven}"
    if ((comparison.after.rate or 0) - (comparison.before.rate or 0)) * float(by) > 0:
        return f"the pass rate {verb} {counts} (a retest confirmed {size})"
    return f"the pass rate went {counts} at first, but a retest showed {size}"


def score_fell(shift: ScoreShift, method: str) -> str:
    proof = {"confirmed": ", as a retest confirmed", "cut_short": ", unconfirmed"}.get(method, "")
    if shift.is_preference:
        return _describe_wins(shift) + proof
    means = f"from {shift.before:.2f} to {shift.after:.2f}"
    subject, size = f"the mean score of {quoted(shift.name)}", f"a fall of {-shift.delta:.2f}"
    if method != "confirmed":
        return f"{subject} fell {means}{proof}"
    if shift.after < shift.before:
        return f"{subject} fell {means} (a retest confirmed {size})"
    return f"{subject} went {means} at first, but a retest showed {size}"


def score_in_brief(shift: ScoreShift) -> str:
    name = quoted(shift.name)
    if not shift.is_preference:
        then = f"against {shift.before:.2f} before"
        same = f"{shift.before:.2f}" == f"{shift.after:.2f}"
        return f"{name} averages {shift.after:.2f}, {'as before' if same else then}"
    return _describe_wins(shift)


def _describe_wins(shift: ScoreShift) -> str:
    name, side = quoted(shift.name), "new" if shift.delta > 0 else "old"
    if round(shift.delta, 2) == 0:
        return f"the old and the new answer won equally often on {name}"
    if abs(shift.delta) == 1:
        return f"the {side} answer won every case on {name}"
    margin = f"{abs(shift.delta):.0%} of the cases"
    return f"the {side} answer won more often than it lost on {name}, by {margin}"


def too_close(text: str) -> Finding:
    return Finding(level="note", text=f"{TOO_CLOSE}: {text}.", is_headline=True)


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
