"""Showing that a mean loss is below a limit, which a failure to find a loss does not show.

Of all the populations of cases that lose exactly the limit, take the one under which the observed
losses are likeliest. The p-value is its chance of a total loss as small as the one observed. With
no case lost or gained, that is the exact binomial test.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt
from statistics import NormalDist

import numpy as np

from regress.stats.tally import Floats, Ints

POWER = 0.8
# Losses are counted in at most this many steps up to the widest. Whole numbers lose nothing.
STEPS = 60
BISECTIONS = 14
_z = NormalDist().inv_cdf


@dataclass(frozen=True)
class Losses:
    """How much each case lost. A gain is negative, and neither can exceed `widest`."""

    by_case: Floats
    widest: float = 1

    @property
    def mean(self) -> float:
        return float(self.by_case.mean())

    def mirrored(self) -> "Losses":
        return Losses(-self.by_case, self.widest)

    def p_below(self, limit: float) -> float:
        """The chance of losing this little, if the true mean loss were `limit`."""
        if self.mean >= limit:
            return 1.0
        total = int(np.arange(len(self._counts)) @ self._counts)
        return _chance_of_at_most(total, self._likeliest(limit), len(self.by_case))

    def p_above(self, limit: float) -> float:
        return self.mirrored().p_below(-limit)

    def at_most(self, alpha: float) -> float:
        """The mean loss is below this, but for a chance of `alpha`."""
        low, high = self.mean, self.widest
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            low, high = (low, middle) if self.p_below(middle) <= alpha else (middle, high)
        return high

    def at_least(self, alpha: float) -> float:
        return -self.mirrored().at_most(alpha)

    def cases_needed(self, limit: float, alpha: float) -> int | None:
        """Roughly how many cases like these would show it, four times in five.

        None if they lose `limit` already. A gain may be luck, and is not counted on.
        """
        room = limit - max(self.mean, 0)
        if room <= 1e-9:
            return None
        chances = self._likeliest(limit)
        values = np.linspace(-self.widest, self.widest, len(chances))
        at_the_limit = sqrt(chances @ (values - chances @ values) ** 2)
        spread = _z(1 - alpha) * at_the_limit + _z(POWER) * float(self.by_case.std())
        return ceil((spread / room) ** 2)

    @cached_property
    def _counts(self) -> Ints:
        """The cases at each place on an even scale from `-widest` to `widest`."""
        shares = self.by_case / self.widest
        fitting = (n for n in range(1, STEPS) if np.allclose(shares * n, np.rint(shares * n)))
        half = next(fitting, STEPS)
        return np.bincount(np.rint((shares + 1) * half).astype(np.int64), minlength=2 * half + 1)

    def _likeliest(self, limit: float) -> Floats:
        """The chance of each place on the scale, by maximum likelihood, at a mean of `limit`."""
        counts, size = self._counts, len(self._counts)
        limit = min(limit, self.widest * (1 - 1e-9))
        seen, below = counts > 0, limit - np.linspace(-self.widest, self.widest, size)
        shares, below = counts[seen] / counts.sum(), below[seen]
        low, high = 0.0, 1 / (self.widest - limit)
        for _ in range(2 * BISECTIONS):
            tilt = (low + high) / 2
            is_short = (shares * below / (1 + tilt * below)).sum() > 0
            low, high = (tilt, high) if is_short else (low, tilt)
        chances = np.zeros(size)
        chances[seen] = shares / (1 + low * below)
        # What the cases seen cannot account for goes to the widest loss, seen or not.
        chances[-1] += max(1 - chances.sum(), 0)
        return chances


def _chance_of_at_most(total: int, chances: Floats, draws: int) -> float:
    """For the sum of that many draws of a place. By FFT, which is quick at any number of cases."""
    places = np.arange(len(chances))
    mean = float(chances @ places)
    spread = sqrt(draws * float(chances @ (places - mean) ** 2))
    # The transform wraps around, so it spans every sum that has any chance to speak of.
    reach = ceil(10 * spread) + 10 * len(chances)
    first, size = max(int(draws * mean) - reach, 0), 1 << (2 * reach).bit_length()
    sums = np.roll(np.fft.irfft(np.fft.rfft(chances, size) ** draws, size), -first)
    return float(np.clip(sums[: max(total - first + 1, 0)].sum(), 0, 1))
