"""Which cases broke, which were fixed, and which are only flaky."""

from typing import NamedTuple

import numpy as np

from regress.gate.evidence import CAP, Asking, Evidence
from regress.stats.tally import Mask, Tally

# A coin-flip case looks broken this many pairs running about once in a thousand times.
PAIRS_TO_CONFIRM = 5
# A case that wavered is still broken, or fixed, when the two sides are this far apart.
DECISIVE_GAP = 0.8


class Changes(NamedTuple):
    broken: Mask
    fixed: Mask
    flaky: Mask
    confirmed: Mask


def classify(old: Tally, new: Tally, confirmed: Mask) -> Changes:
    """From every sample of each side."""
    gap = old.rates - new.rates
    decisive = (abs(gap) == 1) | (confirmed & (abs(gap) >= DECISIVE_GAP))
    flaky = (old.mixed | new.mixed) & ~decisive
    return Changes(decisive & (gap > 0), decisive & (gap < 0), flaky, confirmed)


def confirm_broken(evidence: Evidence, *, unchanged: bool = False) -> Asking[None]:
    """Before a case is named as broken, gives it the chance to show that it is flaky."""
    screen = evidence.screen
    for pairs in (1, 2, PAIRS_TO_CONFIRM):
        old = screen.stored if unchanged else screen.stored + evidence.old
        new = screen.new + (evidence.old if unchanged else evidence.new)
        wanted = np.where(old.rates - new.rates == 1, pairs, 0)
        yield from evidence.top_up(wanted, wanted * (not unchanged))


def confirm_lapsed(evidence: Evidence) -> Asking[None]:
    """Asks the old side on must-pass cases that have stopped passing, until it passes them."""
    for samples in (1, 2, 4, CAP):
        wanted = np.where(_lapsing(evidence), samples, 0)
        yield from evidence.top_up(wanted, np.zeros_like(wanted))


def lapsed(evidence: Evidence) -> Mask:
    """Must-pass cases that the old side always passed, and now always fails."""
    exhausted: Mask = evidence.old.samples == CAP
    return _lapsing(evidence) & exhausted


def _lapsing(evidence: Evidence) -> Mask:
    screen = evidence.screen
    still_failing: Mask = (screen.losses == 1) & (evidence.old.passes == 0)
    return screen.must_pass & still_failing
