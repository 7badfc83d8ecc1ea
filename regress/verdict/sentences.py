"""Phrases that several findings share."""

from collections.abc import Sequence
from typing import SupportsFloat

from regress.records.items import item_of
from regress.records.verdict import (
    Comparison,
    Count,
    Finding,
    ScoreShift,
    quoted,
)
from regress.records.words import listed, plural, points

TOO_CLOSE = "Too close to call"
MAX_ITEM_CHARACTERS = 200


def broke_and_fixed(comparison: Comparison) -> str:
    broken, fixed = len(comparison.broken), len(comparison.fixed)
    mended = f"{fixed:,} {'was' if fixed == 1 else 'were'} fixed"
    lost = [shift for shift in comparison.checks if shift.broken and item_of(shift.name)]
    if len(lost) == 1 and len(ids := lost[0].broken or ()) == broken:
        return no_longer_meets(ids, lost[0].name) + (f", while {mended}" if fixed else "")
    also = f" and {mended}" if fixed else ""
    return f"{plural(broken, 'case')} broke{_on_which_check(comparison)}{also}"


def no_longer_meets(ids: Sequence[str], name: str) -> str:
    """Says which cases lost the checklist's item that has this name."""
    item = quoted(item_of(name), MAX_ITEM_CHARACTERS)
    if len(ids) == 1:
        return f"case {quoted(ids[0])} no longer meets {item}"
    return f"{len(ids):,} cases ({listed(ids, 3)}) no longer meet {item}"


def _on_which_check(comparison: Comparison) -> str:
    """Returns words such as " on `tone`", if the suite has several checks and one broke most."""
    if len(comparison.checks) < 2:
        return ""
    worst = max(comparison.checks, key=lambda check: len(check.broken or ()))
    count, name = len(worst.broken or ()), quoted(worst.name)
    if count == len(comparison.broken):
        return f" on {name}"
    return f" ({count:,} of them on {name})" if 2 * count >= len(comparison.broken) else ""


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
    """The screen's counts, and then the gate's own estimate, which need not be their difference."""
    verb, noun = ("fell", "drop") if float(by) < 0 else ("rose", "gain")
    counts, size = "from {} to {}".format(*counts_in_words(comparison)), f"a {noun} of {points(by)}"
    if comparison.method != "confirmed":
        unproven = ", unconfirmed" if comparison.method == "cut_short" else ""
        return f"the pass rate {verb} {counts}, {size}{unproven}"
    if ((comparison.after.rate or 0) - (comparison.before.rate or 0)) * float(by) > 0:
        return f"the pass rate {verb} {counts}; asking again confirmed {size}"
    return f"the pass rate went {counts} at first, but asking again showed {size}"


def score_fell(shift: ScoreShift, method: str) -> str:
    proof = {"confirmed": ", confirmed by asking again", "cut_short": ", unconfirmed"}.get(
        method, ""
    )
    if shift.is_preference:
        lost = f"a net {-shift.delta:.0%} of cases"
        return f"the judge in {quoted(shift.name)} prefers the old answers on {lost}{proof}"
    means = f"from {shift.before:.2f} to {shift.after:.2f}"
    subject, size = f"the mean score of {quoted(shift.name)}", f"a fall of {-shift.delta:.2f}"
    if method != "confirmed":
        return f"{subject} fell {means}{proof}"
    if shift.after < shift.before:
        return f"{subject} fell {means}; asking again confirmed {size}"
    return f"{subject} went {means} at first, but asking again showed {size}"


def score_in_brief(shift: ScoreShift) -> str:
    name = quoted(shift.name)
    if not shift.is_preference:
        then = f"against {shift.before:.2f} before"
        same = f"{shift.before:.2f}" == f"{shift.after:.2f}"
        return f"{name} averages {shift.after:.2f}, {'as before' if same else then}"
    if round(shift.delta, 2) == 0:
        return f"the judge in {name} prefers neither side"
    side = "new" if shift.delta > 0 else "old"
    return (
        f"the judge in {name} leans to the {side} answers on a net {abs(shift.delta):.0%} of cases"
    )


def too_close(text: str) -> Finding:
    return Finding(level="note", text=f"{TOO_CLOSE}: {text}.", is_headline=True)


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
