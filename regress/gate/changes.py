"""Which cases broke, which were fixed, and which are only flaky."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from regress.gate.budgets import FOLLOW_UPS
from regress.gate.evidence import Asking, Evidence
from regress.stats.exact import p_value
from regress.stats.means import row_range
from regress.stats.tally import Floats, Ints, Mask, drop, lead_of

# A case that passes half the time looks broken five pairs running about once in a thousand times.
# When more cases than this broke, one wrong name matters less than the calls, so three pairs do.
MANY_BROKEN = 20
# A case whose samples disagree is still broken, or fixed, when the two sides are this far apart.
DECISIVE_GAP = 0.8
# The new side's lead in the screen, in standard deviations, that makes a gain worth confirming.
SUSPECT_GAIN = 1.7
GAIN_ALPHA = 0.005


class Changes(NamedTuple):
    broken: Mask
    fixed: Mask
    flaky: Mask
    confirmed: Mask


def classify(evidence: Evidence) -> Changes:
    old, new = evidence.pooled()
    gap, confirmed = old.rates - new.rates, evidence.new.samples >= FOLLOW_UPS[1].focus
    decisive = (abs(gap) == 1) | (confirmed & (abs(gap) >= DECISIVE_GAP))
    flaky = (old.mixed | new.mixed) & ~decisive
    return Changes(decisive & (gap > 0), decisive & (gap < 0), flaky, confirmed)


def has_any_move(evidence: Evidence) -> bool:
    """Whether any case, check or score differs between the sides, unless it was seen to waver."""
    for changes in map(classify, evidence.views):
        if (changes.broken | changes.fixed).any():
            return True
    for index in range(len(evidence.screen.scores)):
        (old_low, old_high), (new_low, new_high) = map(row_range, evidence.values(index))
        if ((old_low > new_high) | (new_low > old_high)).any():
            return True
    return False


def pairs_to_confirm(losses: Floats | Ints) -> int:
    return FOLLOW_UPS[1 if (losses == 1).sum() > MANY_BROKEN else 2].focus


def confirm_broken(evidence: Evidence) -> Asking[None]:
    """Asks again on each case that looks broken, so that a flaky one is not listed as broken."""
    for look in FOLLOW_UPS:
        looks_broken = np.zeros(len(evidence.old), np.int64)
        for view in evidence.views:
            old, new = view.pooled()
            looks_broken |= view.most_by_case(old.rates - new.rates == 1)
        wanted = looks_broken * min(look.focus, pairs_to_confirm(looks_broken))
        yield from evidence.top_up(wanted, wanted)


def confirm_gain(evidence: Evidence, at_least: Fraction) -> Asking[bool]:
    """Returns whether the pass rate really rose by that much, asking again if it seems to."""
    screen = evidence.screen
    if drop(screen.new, screen.old) < at_least or lead_of(screen.losses) > -SUSPECT_GAIN:
        return False
    for look in FOLLOW_UPS[:2]:
        pairs = abs(screen.flips) * look.focus
        yield from evidence.top_up(pairs, pairs, evenly=True)
        old, new = evidence.first_fresh(pairs)
        if p_value(new, old) <= GAIN_ALPHA:
            return -drop(*evidence.samples_for_estimate()) >= at_least
    return False
