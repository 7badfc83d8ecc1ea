"""What the gate knows: the screen, and the fresh samples that it has asked for since."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from regress.gate.budgets import CAP
from regress.stats.tally import Floats, Ints, Mask, Tally, paired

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
    # False when the old side is its stored samples alone, as for an unchanged target.
    asks_old: bool = True

    @cached_property
    def stored(self) -> Tally:
        return self.old + self.history

    @cached_property
    def flaky(self) -> Mask:
        return self.stored.mixed

    @cached_property
    def losses(self) -> Floats:
        return self.stored.rates - self.new.rates

    @cached_property
    def lead(self) -> float:
        """The old side's, in standard deviations."""
        return float(self.losses.sum() / np.sqrt((self.losses**2).sum() or 1))

    @cached_property
    def differs(self) -> Mask:
        """A steady case differs if it moved at all, and a flaky one if it moved by half."""
        return np.where(self.flaky, abs(self.losses) >= 0.5, self.losses != 0)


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
        columns, old = np.arange(CAP), old * self.screen.asks_old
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

    def repeated(self, first: int = CAP) -> Tally:
        """Fresh samples of the target that gave the old side's stored ones."""
        return _tally((self._old if self.screen.asks_old else self._new)[:, :first])

    def best(self) -> tuple[Tally, Tally]:
        """Fresh samples where a case has them, else those of the screen."""
        screen = self.screen
        if not screen.asks_old:
            return screen.stored, self.new.where(self.new.samples > 0, screen.new)
        fresh = paired(self.old, self.new)
        return self.old.where(fresh, screen.old), self.new.where(fresh, screen.new)

    def pooled(self) -> tuple[Tally, Tally]:
        """Every sample of each side."""
        return self.screen.stored + self.old, self.screen.new + self.new

    def unseen_variance(self) -> float:
        """Cases that were not asked again may hide as much noise as the others showed."""
        fresh = paired(self.old, self.new)
        wavered = (self.screen.old + self.old).mixed | (self.screen.new + self.new).mixed
        return 0 if fresh.all() else float((fresh & wavered).sum())


def _tally(grid: Grid) -> Tally:
    return Tally((grid == 1).sum(axis=1), (grid != MISSING).sum(axis=1))
