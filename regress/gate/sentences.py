"""Phrases that several findings share."""

from typing import SupportsFloat

from regress.records.verdict import Comparison, Finding
from regress.records.words import plural, points


def broke_and_fixed(comparison: Comparison) -> str:
    broken, fixed = len(comparison.broken), len(comparison.fixed)
    also = f" and {fixed:,} {'was' if fixed == 1 else 'were'} fixed" if fixed else ""
    return f"{plural(broken, 'case')} broke{also}"


def counts_in_words(comparison: Comparison) -> list[str]:
    """The counts before and after, with their rates if the totals differ."""
    sides = comparison.before, comparison.after
    alike = sides[0].total == sides[1].total
    return [str(side) if alike else f"{side} ({side.rate or 0:.1%})" for side in sides]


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


def too_close(text: str) -> Finding:
    return Finding(level="note", text=f"Too close to call: {text}.", is_headline=True)
