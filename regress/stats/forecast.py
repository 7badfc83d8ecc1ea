"""How likely it is that the true drop reaches a limit, given every sample so far.

It is Bayes' rule over a small set of ways in which a model is noisy and a change does harm. It
rests on those guesses, so it only steers the sampling, and never raises an alarm.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from regress.stats.tally import Floats, Tally

# A case's chance of passing. Even a steady one slips now and then.
RATES, SLIP = np.linspace(0, 1, 6), 0.002
# The share of cases that are flaky, and how likely each such share is.
NOISES = {0.02: 0.25, 0.2: 0.55, 0.55: 0.12, 0.98: 0.08}
# What a change takes from a case's chance: nothing, all, a third or a half. Negative is a gain.
EFFECTS = np.array([0, 1, -1, 1 / 3, 1 / 2, -1 / 3])

_AFTER = (RATES - EFFECTS[:, None]).clip(0, 1)
_LOSS = RATES - _AFTER


class Forecast(NamedTuple):
    """For each hypothesis: its probability, and the drop's mean and spread if it holds."""

    weights: Floats
    means: Floats
    spreads: Floats

    def chance(self, limit: float) -> float:
        # The logistic curve stands in for the normal one.
        scores = ((limit - self.means) / self.spreads).clip(-20, 20)
        return float((self.weights / (1 + np.exp(1.7 * scores))).sum())


def forecast(old: Tally, new: Tally, small: float, large: float) -> Forecast:
    """`small` and `large` are the sizes of drop that matter."""
    tallies = np.stack([old.passes, old.samples, new.passes, new.samples])
    keys = np.ravel_multi_index(tuple(tallies), tallies.max(axis=1) + 1)
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    old, new = old[firsts], new[firsts]

    steady = np.zeros(len(RATES))
    steady[-1] = np.clip(old.rates @ counts / counts.sum(), 0.1, 0.9)
    steady[0] = 1 - steady[-1]
    flaky = (steady == 0) / (len(RATES) - 2)
    rate_priors = np.array([(1 - share) * steady + share * flaky for share in NOISES])

    # By effect, rate and kind of case; then by noise, hypothesis and kind of case.
    fit = _likelihood(RATES, old) * _likelihood(_AFTER, new)
    shares, priors = _hypotheses(small, large)
    mass, first, second = (
        shares @ np.einsum("nr,erk->nek", rate_priors, fit * _LOSS[:, :, None] ** power)
        for power in range(3)
    )
    log_weights = np.log(mass) @ counts + np.log(np.outer(list(NOISES.values()), priors))
    weights, loss = np.exp(log_weights - log_weights.max()), first / mass
    spreads = np.sqrt((second / mass - loss**2).clip(min=0) @ counts + 1e-6)
    return Forecast(weights / weights.sum(), loss @ counts / counts.sum(), spreads / counts.sum())


def _likelihood(rates: Floats, tally: Tally) -> Floats:
    chances = rates.clip(SLIP, 1 - SLIP)[..., None]
    likelihood: Floats = chances**tally.passes * (1 - chances) ** (tally.samples - tally.passes)
    return likelihood.clip(min=1e-100)


@lru_cache(maxsize=256)
def _hypotheses(small: float, large: float) -> tuple[Floats, Floats]:
    """The share of cases that each effect touches under each hypothesis, and its prior."""
    outright = ((0, 0.7), (small, 0.15), (large, 0.1), (4 * large, 0.05))
    spread_thin = (
        ((0, 0, 0), 0.86),
        ((3 * small, 0, 0), 0.02),
        ((3 * large, 0, 0), 0.04),
        ((0, 2 * large, 0), 0.04),
        ((0, 0, 3 * large), 0.04),
    )
    rows, priors = [], []
    for (broken, a), (fixed, b), (thin, c) in product(outright, outright, spread_thin):
        touched = [broken, fixed, *thin]
        rows.append([max(1 - sum(touched), 0.05), *touched])
        priors.append(a * b * c)
    shares = np.array(rows)
    return shares / shares.sum(axis=1, keepdims=True), np.array(priors)
