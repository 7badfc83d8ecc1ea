"""What the gate knows: the screen, and the fresh samples that it has asked for since."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from regress.stats.tally import Floats, Ints, Mask, Tally, paired

# The most fresh samples that one side is asked for on one case.
CAP = 10

# A row per case and a column per fresh sample: 1 passed, 0 failed, or MISSING.
Grid = NDArray[np.int8]
MISSING = -1


class Draw(NamedTuple):
    """The cells of each side's grid that the gate wants filled."""

    old: Mask
    new: Mask


class Drawn(NamedTuple):
    old: Grid
    new: Grid
    cut_short: bool = False


T = TypeVar("T")
# Yields what to sample next and is sent the outcomes, so that it needs no I/O of its own.
Asking = Generator[Draw, Drawn, T]


@dataclass(frozen=True)
class Screen:
    """The first samples of every case that both sides have a score for."""

    old: Tally
    new: Tally
    # Samples of the old side from earlier runs with the same fingerprints.
    history: Tally
    must_pass: Mask
    slices: Mapping[str, Ints] = field(default_factory=dict)

    @cached_property
    def stored(self) -> Tally:
        return self.old + self.history

    @cached_property
    def losses(self) -> Floats:
        return self.stored.rates - self.new.rates

    @cached_property
    def differs(self) -> Mask:
        """Unlike its usual self, or, if it was steady, different at all."""
        return np.where(self.stored.mixed, abs(self.losses) >= 0.5, self.losses != 0)


class Evidence:
    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.cut_short = False
        shape = (len(screen.old), CAP)
        self._asked = Draw(np.zeros(shape, bool), np.zeros(shape, bool))
        self._old: Grid = np.full(shape, MISSING, np.int8)
        self._new: Grid = np.full(shape, MISSING, np.int8)
        self.old = self.new = Tally.empty(len(screen.old))

    def top_up(self, old: Ints, new: Ints) -> Asking[None]:
        """Asks for whatever each case lacks of that many fresh samples."""
        columns = np.arange(CAP)
        draw = Draw(
            (columns < old[:, None]) & ~self._asked.old, (columns < new[:, None]) & ~self._asked.new
        )
        if self.cut_short or not (draw.old.any() or draw.new.any()):
            return
        drawn = yield draw
        self._asked = Draw(self._asked.old | draw.old, self._asked.new | draw.new)
        self._old[draw.old], self._new[draw.new] = drawn.old[draw.old], drawn.new[draw.new]
        self.old, self.new = _tally(self._old), _tally(self._new)
        self.cut_short = drawn.cut_short

    def first_old(self, samples: int) -> Tally:
        return _tally(self._old[:, :samples])

    def best(self, *, unchanged: bool = False) -> tuple[Tally, Tally]:
        """Fresh samples where a case has them, else those of the screen."""
        if unchanged:
            return self.screen.stored, self.old.where(self.old.samples > 0, self.screen.new)
        fresh = paired(self.old, self.new)
        return self.old.where(fresh, self.screen.old), self.new.where(fresh, self.screen.new)


def _tally(grid: Grid) -> Tally:
    return Tally((grid == 1).sum(axis=1), (grid != MISSING).sum(axis=1))
