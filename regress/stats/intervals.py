"""How sure the estimate is, and how small a drop the suite could have shown."""

from math import ceil, comb, log, sqrt
from statistics import NormalDist

import numpy as np

from regress.stats.tally import Tally, drop, paired, standard_error

_z = NormalDist().inv_cdf
Z_95, Z_POWER = _z(0.975), _z(0.8)


def delta_interval(old: Tally, new: Tally, unseen: float = 0) -> tuple[float, float]:
    """A 95% interval on the change in pass rate. `unseen` is variance, in cases, to add."""
    cases = max(int(paired(old, new).sum()), 1)
    # Half a flip is allowed for, since samples that all agree do not prove that there is no noise.
    least = max(int(np.minimum(old.samples, new.samples).min()), 1)
    margin = Z_95 * sqrt(standard_error(old, new) ** 2 + (unseen + 0.5 / least) / cases**2)
    delta = float(-drop(old, new))
    return max(delta - margin, -1), min(delta + margin, 1)


def detectable_drop(
    old: Tally, new: Tally, at_least: float, alpha: float, pairs: int
) -> float | None:
    """The smallest break of steady cases that would be flagged four times in five.

    The test has that `alpha`, and `pairs` samples a side on each case.
    This is a normal approximation, from the noise in every sample of each side.
    """
    cases = len(old)
    single = (old.samples + new.samples) == 2
    # An unconfirmed flip may be noise; a flip that held when asked again is not.
    unconfirmed = (old.rates - new.rates)[single] ** 2
    noise = float((old.variances + new.variances).sum() + unconfirmed.sum() * (pairs > 1))
    z_alpha = _z(1 - alpha)
    # Fewer cases than this cannot reach `alpha` even with no noise.
    fewest = ceil(-log(alpha, comb(2 * pairs, pairs)))
    for broken in range(fewest, cases + 1):
        surely = broken - Z_POWER * sqrt(noise / pairs)
        spread = sqrt(noise / pairs + broken / (2 * pairs - 1))
        if surely >= at_least * cases and surely >= z_alpha * spread + 0.5 / pairs:
            return broken / cases
    return None


def wilson_interval(hits: int, total: int) -> tuple[float, float]:
    """A 95% interval on a share."""
    if not total:
        return 0, 1
    rate, pad = hits / total, Z_95**2 / total
    middle, margin = rate + pad / 2, sqrt(pad * rate * (1 - rate) + pad**2 / 4)
    return max((middle - margin) / (1 + pad), 0), min((middle + margin) / (1 + pad), 1)
