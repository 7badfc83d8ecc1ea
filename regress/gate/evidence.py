"""What the gate knows: the screen, and the fresh samples that it has asked for since.

Arrays have a row for each case. Where a case has several checks, `by_check` holds the same again
with a row for each check on each case, so that one question can be asked of either.
"""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from regress.gate.budgets import CAP
from regress.records.gate import MeanLimits
from regress.stats.tally import Floats, Ints, Mask, Tally, paired

# A flip holds while fresh samples keep the two sides this far apart.
HOLDING_GAP = 0.75


class Grid(NamedTuple):
    """One target's samples, with a column for each. NaN is missing, 1 a pass and 0 a failure."""

    passes: Floats
    # A row for each check on each case.
    checks: Floats
    # The values of each of the screen's `scores`, by case.
    scores: Floats

    @classmethod
    def empty(cls, screen: "Screen") -> Self:
        cases, checks = len(screen.old), len(screen.by_check.old) if screen.by_check else 0
        shapes = (cases, CAP), (checks, CAP), (len(screen.scores), cases, CAP)
        return cls(*(np.full(shape, np.nan) for shape in shapes))

    def only(self, cells: Mask, screen: "Screen") -> "Grid":
        """Keeps these cells, which are given by case and column."""
        rows = cells[screen.by_check.case_of] if screen.by_check else cells[:0]
        masks = cells, rows, cells
        return Grid(*(np.where(m, part, np.nan) for m, part in zip(masks, self, strict=True)))


class Draw(NamedTuple):
    """The samples that the gate wants of each side, by case and column."""

    old: Mask
    new: Mask


class Drawn(NamedTuple):
    """The reply to a `Draw`: everything that has been drawn so far."""

    old: Grid
    new: Grid
    cut_short: bool = False


class ControlDraw(NamedTuple):
    """The samples that the gate wants of one other wording of the old side, counted from 0."""

    number: int
    cells: Mask


class ControlDrawn(NamedTuple):
    """The reply to a `ControlDraw`, unless that is a `NoControl`."""

    grid: Grid
    # An earlier version is not asked anything. It has the samples that its own run stored.
    is_earlier_version: bool = False


class NoControl(Enum):
    NO_MORE = auto()
    # The budget is spent, or the endpoint fails.
    CUT_SHORT = auto()


T = TypeVar("T")
# Yields what to sample next and is sent the reply, so that it needs no I/O of its own.
Asking = Generator[Draw | ControlDraw, Any, T]


class Scores(NamedTuple):
    """One graded check's values in the screen, by case. NaN is missing."""

    name: str
    limits: MeanLimits
    # Each case's mean, and the old side's first sample alone.
    old: Floats
    new: Floats
    old_first: Floats
    # A pairwise judge's: the old side is 0, and the new is 1 for a win and -1 for a loss.
    is_preference: bool = False
    # The best value that the check can give, if that is known.
    top: float = np.inf


@dataclass(frozen=True)
class Screen:
    """The first samples of every case that both sides have a score for."""

    old: Tally
    new: Tally
    # Samples of the old side from earlier runs with the same fingerprints.
    history: Tally
    must_pass: Mask
    slices: Mapping[str, Ints] = field(default_factory=dict)
    # The rows that expect each label. They are slices that nobody had to ask for.
    labels: Mapping[str, Ints] = field(default_factory=dict)
    # False when the old side is its stored samples alone, as for an unchanged target.
    asks_old: bool = True
    # The rows whose old side is from an earlier day, and may be out of date.
    is_stored: Mask | bool = True
    scores: Sequence[Scores] = ()
    # The rows that guard a rule of the prompt against this change.
    guards: Mask | bool = False
    by_check: "Screen | None" = None
    # Only within `by_check`: the rows of each check, and each row's case.
    checks: Mapping[str, Ints] = field(default_factory=dict)
    cases: Ints | None = None

    @cached_property
    def case_of(self) -> Ints:
        return np.arange(len(self.old)) if self.cases is None else self.cases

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
    def flips(self) -> Ints:
        """1 for a row that was lost and -1 for one gained. A flaky one has to move by half."""
        moved = np.where(self.flaky, abs(self.losses) >= 0.5, self.losses != 0)
        return (np.sign(self.losses) * moved).astype(np.int64)


class Evidence:
    def __init__(self, screen: Screen, whole: "Evidence | None" = None) -> None:
        self.screen = screen
        # The evidence by case. It draws the samples, and shares them with `by_check`.
        self.whole = whole or self
        self.by_check = Evidence(screen.by_check, self) if screen.by_check else None
        self.old = self.new = Tally.empty(len(screen.old))
        self._asked = Draw(*np.zeros((2, len(screen.old), CAP), bool))
        self._drawn = Drawn(Grid.empty(screen), Grid.empty(screen))
        self._evenly_sampled: Mask = np.zeros(len(screen.old), bool)

    @property
    def grids(self) -> Drawn:
        return self.whole._drawn

    @property
    def cut_short(self) -> bool:
        return self.grids.cut_short

    @property
    def evenly_sampled(self) -> Mask:
        """The rows that were sampled without regard to how their earlier fresh samples fell."""
        return self.whole._evenly_sampled[self.screen.case_of]

    @property
    def views(self) -> list["Evidence"]:
        """The evidence by case, and then by check if there are several."""
        return [view for view in (self.whole, self.whole.by_check) if view]

    def passes_in(self, grid: Grid) -> Floats:
        """Picks the part of a grid that has this evidence's rows."""
        return grid.passes if self is self.whole else grid.checks

    def most_by_case(self, by_row: Ints | Mask) -> Ints:
        """Returns the highest value among each case's rows."""
        if self is self.whole:
            return by_row.astype(np.int64)
        most = np.zeros(len(self.whole.old), np.int64)
        np.maximum.at(most, self.screen.case_of, by_row)
        return most

    def top_up(self, old: Ints, new: Ints, *, evenly: bool = False) -> Asking[None]:
        """Asks for whatever each row lacks of that many fresh samples."""
        if self is not self.whole:
            yield from self.whole.top_up(*map(self.most_by_case, (old, new)), evenly=evenly)
            return
        columns, old, asked = np.arange(CAP), old * self.screen.asks_old, self._asked
        draw = Draw((columns < old[:, None]) & ~asked.old, (columns < new[:, None]) & ~asked.new)
        if not self.cut_short and (draw.old.any() or draw.new.any()):
            drawn: Drawn = yield draw
            asked = self._asked = Draw(asked.old | draw.old, asked.new | draw.new)
            grids = drawn.old.only(asked.old, self.screen), drawn.new.only(asked.new, self.screen)
            self._drawn = Drawn(*grids, drawn.cut_short)
            for view in self.views:
                view.old, view.new = (_tally(view.passes_in(grid)) for grid in grids)
        if evenly and not self.cut_short:
            self._evenly_sampled |= (old > 0) & (new > 0)

    @property
    def repeated_grid(self) -> Grid:
        """Fresh samples of the target that gave the old side's stored ones."""
        return self.grids.old if self.screen.asks_old else self.grids.new

    def repeated(self, first: int = CAP) -> Tally:
        return _tally(self.passes_in(self.repeated_grid)[:, :first])

    def first_passes(self, pairs: Ints | int) -> tuple[Floats, Floats]:
        """Returns each row's first fresh results on each side, whatever else has been drawn."""
        unwanted = np.arange(CAP) >= np.reshape(pairs, (-1, 1))
        old, new = (np.where(unwanted, np.nan, self.passes_in(grid)) for grid in self.grids[:2])
        return old, new

    def first_fresh(self, pairs: Ints | int) -> tuple[Tally, Tally]:
        old, new = self.first_passes(pairs)
        return _tally(old), _tally(new)

    def confirmed_flips(self) -> Ints:
        """The screen's flips, less those that fresh samples have undone."""
        flips, is_paired = self.screen.flips, paired(self.old, self.new)
        # A side that was not asked again still has its first samples.
        old = self.old.where(is_paired, self.screen.stored)
        is_asked = is_paired | ((self.new.samples > 0) & (not self.old.samples.any()))
        return flips * (~is_asked | (flips * (old.rates - self.new.rates) >= HOLDING_GAP))

    def samples_for_estimate(self) -> tuple[Tally, Tally]:
        """The samples that give the fairest estimate of the change."""
        screen, fresh = self.screen, paired(self.old, self.new)
        if not screen.asks_old:
            return screen.stored, self.new.where(self.new.samples > 0, screen.new)
        if ((screen.flips < 0) & ~fresh).any():
            # To correct only the losses would favour the change.
            return screen.old, screen.new
        # A row that was followed up until its samples disagreed is taken to be unchanged.
        wavered = fresh & ~self.evenly_sampled & (self.confirmed_flips() == 0)
        both = self.old + self.new
        old, new = self.old.where(fresh, screen.old), self.new.where(fresh, screen.new)
        return both.where(wavered, old), both.where(wavered, new)

    def pooled(self) -> tuple[Tally, Tally]:
        """Every sample of each side."""
        return self.screen.stored + self.old, self.screen.new + self.new

    def values(self, index: int) -> tuple[Floats, Floats]:
        """Every value that one graded check gave each side, with the screen's mean first."""
        scores, (old, new, _) = self.screen.scores[index], self.grids
        return (
            np.column_stack([scores.old, old.scores[index]]),
            np.column_stack([scores.new, new.scores[index]]),
        )

    def unseen_variance(self) -> float:
        """Estimates the noise in the cases that were not asked again, from those that were."""
        fresh = paired(self.old, self.new)
        wavered = (self.screen.old + self.old).mixed | (self.screen.new + self.new).mixed
        return 0 if fresh.all() else float((fresh & wavered).sum())


def _tally(passes: Floats) -> Tally:
    return Tally((passes == 1).sum(axis=1), (passes >= 0).sum(axis=1))
