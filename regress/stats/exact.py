"""The exact one-sided test, stratified by case.

If the two sides are alike, a case's passes were as likely to fall to either. The old side's share
is then hypergeometric, and its total over the cases is the convolution of those distributions.
This is the exact Cochran-Mantel-Haenszel test; with one sample a side it is McNemar's.
"""

from collections import Counter
from functools import lru_cache
from math import comb

import numpy as np

from regress.stats.tally import Floats, Tally, paired

# Tails below this are dropped to keep 100,000 cases quick, and no p-value is reported below it.
SMALLEST_P = 1e-30
_NEGLIGIBLE = SMALLEST_P * 1e-10

# The first value with any probability, and the probabilities from there on.
Distribution = tuple[int, Floats]


def p_value(old: Tally, new: Tally) -> float:
    """The chance that the old side would lead by this much if nothing had changed."""
    pooled = old + new
    telling = paired(old, new) & pooled.mixed
    strata = Counter(
        zip(
            old.samples[telling].tolist(),
            new.samples[telling].tolist(),
            pooled.passes[telling].tolist(),
            strict=True,
        )
    )
    total: Distribution = (0, np.ones(1))
    for stratum, cases in strata.items():
        total = _add(total, _sum_over(cases, *stratum))
    first, chances = total
    tail = chances[max(int(old.passes[telling].sum()) - first, 0) :].sum()
    return min(max(float(tail), SMALLEST_P), 1.0)


@lru_cache(maxsize=4096)
def _sum_over(cases: int, old: int, new: int, passes: int) -> Distribution:
    if cases == 1:
        ways = [comb(old, k) * comb(new, passes - k) for k in range(min(old, passes) + 1)]
        return 0, np.array([way / comb(old + new, passes) for way in ways])
    half = cases // 2
    return _add(_sum_over(half, old, new, passes), _sum_over(cases - half, old, new, passes))


def _add(a: Distribution, b: Distribution) -> Distribution:
    chances = np.convolve(a[1], b[1])
    kept = np.flatnonzero(chances > _NEGLIGIBLE)
    return a[0] + b[0] + int(kept[0]), chances[kept[0] : kept[-1] + 1]
