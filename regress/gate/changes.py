"""Which cases broke, which were fixed, and which are only flaky."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from regress.gate.evidence import Asking, Evidence
from regress.stats.exact import p_value
from regress.stats.tally import Mask, drop

# A coin-flip case looks broken this many pairs running about once in a thousand times.
PAIRS_TO_CONFIRM = 5
# A case that wavered is still broken, or fixed, when the two sides are this far apart.
DECISIVE_GAP = 0.8
# The new side's lead in the screen, in standard deviations, that makes a gain worth confirming.
SUSPECT_GAIN = 1.7
GAIN_ROUNDS, GAIN_ALPHA = (1, 2, 4), 0.01


class Changes(NamedTuple):
    broken: Mask
    fixed: Mask
    flaky: Mask
    confirmed: Mask


def classify(evidence: Evidence) -> Changes:
    old, new = evidence.pooled()
    gap, confirmed = old.rates - new.rates, evidence.new.samples >= PAIRS_TO_CONFIRM - 1
    decisive = (abs(gap) == 1) | (confirmed & (abs(gap) >= DECISIVE_GAP))
    flaky = (old.mixed | new.mixed) & ~decisive
    return Changes(decisive & (gap > 0), decisive & (gap < 0), flaky, confirmed)


def confirm_broken(evidence: Evidence) -> Asking[None]:
    """Before a case is named as broken, gives it the chance to show that it is flaky."""
    for pairs in (1, 2, PAIRS_TO_CONFIRM):
        old, new = evidence.pooled()
        wanted = np.where(old.rates - new.rates == 1, pairs, 0)
        yield from evidence.top_up(wanted, wanted)


def confirm_gain(evidence: Evidence, at_least: Fraction) -> Asking[bool]:
    screen = evidence.screen
    if drop(screen.new, screen.old) < at_least or screen.lead > -SUSPECT_GAIN:
        return False
    for pairs in GAIN_ROUNDS:
        yield from evidence.top_up(screen.differs * pairs, screen.differs * pairs)
        if p_value(evidence.new, evidence.old) <= GAIN_ALPHA / len(GAIN_ROUNDS):
            return -drop(*evidence.best()) >= at_least
    return False
