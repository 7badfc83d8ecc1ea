"""Which cases broke, which were fixed, and which are only flaky."""

from typing import NamedTuple

import numpy as np

from regress.gate.evidence import Asking, Evidence
from regress.gate.tally import Mask, Tally, paired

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


def confirm_broken(evidence: Evidence, *, even_if_unasked: bool = False) -> Asking[None]:
    """Before a case is named as broken, gives it enough samples to show that it is flaky."""
    old, new = evidence.screen.stored + evidence.old, evidence.screen.new + evidence.new
    asked = paired(evidence.old, evidence.new) | even_if_unasked
    wanted = np.where(asked & (old.rates - new.rates == 1), PAIRS_TO_CONFIRM, 0)
    yield from evidence.top_up(wanted, wanted)
