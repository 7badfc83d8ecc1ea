"""How sure the estimate is, and how small a drop the suite could have shown."""

from math import ceil, comb, log, sqrt
from statistics import NormalDist

import numpy as np

from regress.gate.evidence import CAP, Evidence
from regress.gate.rules import LOOKS, OVERALL
from regress.gate.sequential import STORED_ALPHA
from regress.records.verdict import Count
from regress.stats.tally import Tally, drop, paired, standard_error

_z = NormalDist().inv_cdf
Z_95, Z_POWER = _z(0.975), _z(0.8)


def delta_interval(old: Tally, new: Tally, unseen: float = 0) -> tuple[float, float]:
    """A 95% interval on the change in pass rate. `unseen` is variance, in cases, to add."""
    cases = max(int(paired(old, new).sum()), 1)
    # Half a flip is allowed for, since samples that all agree do not prove that there is no noise.
    least = max(int(np.minimum(old.samples, new.samples).min(initial=CAP)), 1)
    margin = Z_95 * sqrt(standard_error(old, new) ** 2 + (unseen + 0.5 / least) / cases**2)
    delta = float(-drop(old, new))
    return max(delta - margin, -1), min(delta + margin, 1)


def unseen_variance(evidence: Evidence) -> float:
    """Cases that were not asked again may hide as much noise as the screen showed in the rest."""
    fresh = paired(evidence.old, evidence.new)
    if fresh.all():
        return 0
    pooled = (evidence.screen.old + evidence.old).mixed | (evidence.screen.new + evidence.new).mixed
    return float((fresh & pooled).sum())


def detectable_drop(old: Tally, new: Tally, warn: float, *, fresh: bool) -> float | None:
    """The smallest break of steady cases that would be flagged four times in five.

    It is a normal approximation, from the noise in every sample of each side.
    """
    cases = len(old)
    single = (old.samples + new.samples) == 2
    # An unconfirmed flip may be noise; a flip that held when asked again is not.
    unconfirmed = (old.rates - new.rates)[single] ** 2
    noise = float((old.variances + new.variances).sum() + unconfirmed.sum() * fresh)
    pairs = CAP if fresh else 1
    alpha = OVERALL.warn * LOOKS[-1].share if fresh else STORED_ALPHA
    z_alpha = _z(1 - alpha)
    # Fewer cases than this cannot reach `alpha` even with no noise.
    fewest = ceil(-log(alpha, comb(2 * pairs, pairs)))
    for broken in range(fewest, cases + 1):
        surely = broken - Z_POWER * sqrt(noise / pairs)
        spread = sqrt(noise / pairs + broken / (2 * pairs - 1))
        if surely >= warn * cases and surely >= z_alpha * spread + 0.5 / pairs:
            return broken / cases
    return None


def rate_interval(count: Count) -> tuple[float, float]:
    """Wilson's 95% interval on a share."""
    if not count.total:
        return 0, 1
    rate, pad = count.passed / count.total, Z_95**2 / count.total
    margin = sqrt(pad * rate * (1 - rate) + pad**2 / 4)
    return max((rate + pad / 2 - margin) / (1 + pad), 0), min(
        (rate + pad / 2 + margin) / (1 + pad), 1
    )
