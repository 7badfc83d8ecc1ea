"""A test that stays valid whenever the sampling stops, and whichever cases were chosen.

Stake a share of your money on the old side in each pair. If the two sides are alike the bets are
fair, so the money ever grows by a factor of 1/p with a chance of at most p (Ville's inequality).
"""

import numpy as np

from regress.stats.exact import SMALLEST_P
from regress.stats.tally import Floats

STAKES = np.array([0.3, 0.6, 0.9, 0.99])


def anytime_p_value(gaps: Floats) -> float:
    """`gaps` are old minus new, one for each pair. NaN is a pair that was not drawn."""
    gaps = gaps[~np.isnan(gaps)]
    # Scaling by the widest gap ignores signs, so it keeps the bets fair.
    growth = np.log1p(STAKES[:, None] * gaps / (abs(gaps).max(initial=0) or 1)).sum(axis=1)
    best = float(np.logaddexp.reduce(growth) - np.log(len(STAKES)))
    return max(float(np.exp(-max(best, 0))), SMALLEST_P)
