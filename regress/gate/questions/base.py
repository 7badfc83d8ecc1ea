"""What every question shares: when it is in doubt, what it samples, and how it is decided.

Only a test at a share of the budget raises an alarm. The rest chooses what to sample or when to
stop, so its constants trade calls against sensitivity and cannot break the false-alarm bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from fractions import Fraction
from typing import ClassVar, NamedTuple, Self

import numpy as np

from regress.gate.budgets import CAP, CUT_SHORT, FOLLOW_UPS, Budget, Look
from regress.gate.evidence import Asking, Evidence, Grid, Screen
from regress.records.gate import MAX_UNSCORED, Gate, exactly
from regress.records.verdict import Cause, Severity
from regress.stats.exact import (
    anytime_p_value,
    binomial_tail,
    p_value,
    p_value_of_sums,
    shuffled_p_value,
)
from regress.stats.means import sum_by_group
from regress.stats.tally import Floats, Ints, Mask, Tally, drop, paired, standard_error

# How many standard errors clear of a limit an estimate must be to settle it before the cap.
CLEAR_TO_FAIL, CLEAR_TO_WARN, CLEAR_TO_PASS = 0.7, 1.5, 3.0
NO_LIMIT = Fraction(10**12)


class Level(IntEnum):
    PASS = 0
    WARN = 1
    FAIL = 2

    @property
    def severity(self) -> Severity:
        return "fail" if self is Level.FAIL else "warn" if self else "note"


class Weighed(NamedTuple):
    """What other wordings of the old side said about an alarm."""

    # The alarm's level before they were asked.
    level: Level
    # How many wordings counted, and how many were set aside as worse than the old side.
    wordings: int
    set_aside: int
    # The lost rows that count against the change, and those that are excused.
    own: Ints
    shared: Ints
    # The own rows that every wording was seen to keep. The rest may only lack the proof of a loss.
    kept: Ints
    # Whether the change loses too much for a rewording, although they share some of its losses.
    is_unusual: bool = False


class Answer(NamedTuple):
    question: "Question"
    level: Level
    drop: Fraction
    p_value: float
    settled: bool = True
    # Sampling was cut short, and the drop is too large or too likely to pass unremarked.
    unproven: bool = False
    weighed: Weighed | None = None
    # The level that it would have had if other suites did not share the budget, if that is higher.
    level_alone: Level = Level.PASS

    def proven_alone(self, level: Level) -> "Answer":
        """Records a level that a look proved on the unshared budget, if the drop is still as large.

        What would fail a suite alone is at least a warning.
        """
        level = min(level, self.question.level_of(self.drop))
        if level <= max(self.level, self.level_alone):
            return self
        return self._replace(
            level=Level.WARN if level is Level.FAIL else self.level, level_alone=level
        )

    @property
    def too_close(self) -> bool:
        """Large, but not proven."""
        proven = self.weighed.level if self.weighed else self.level
        return proven < self.question.level_of(self.drop)

    @property
    def is_excused(self) -> bool:
        """Whether its level was lowered because other wordings lose the same."""
        return self.weighed is not None and self.level < self.weighed.level


class Measured(NamedTuple):
    drop: Fraction
    p_value: float
    error: float = 0
    # Whether enough of the cases were scored for it to fail.
    is_covered: bool = True


class Moves(NamedTuple):
    """Each row's mean result on both sides, and whether it was lost or gained in every sample."""

    old: Floats
    new: Floats
    lost: Mask
    gained: Mask


@dataclass(frozen=True, eq=False)
class Question:
    """Have these rows really dropped by enough to matter? By default, in their pass rate.

    Each method is given the evidence or the screen that has its rows: see `view`.
    """

    cause: ClassVar[Cause] = "change"
    # Whether other wordings of the old side may lower its alarm.
    is_excusable: ClassVar[bool] = True
    # Whether an excused drop that is large enough to fail is still a warning.
    warns_if_excused: ClassVar[bool] = True
    # Whether it stops asking once the change has failed, as its answer would change nothing.
    yields_to_a_failure: ClassVar[bool] = True

    rows: Ints
    warn_at: Fraction
    fail_at: Fraction
    budget: Budget
    name: str = ""
    # Whether each row is one check on one case, and not a whole case.
    by_check: bool = False
    # Its budget before that was shared with other suites.
    budget_alone: Budget | None = field(default=None, kw_only=True)

    @classmethod
    def on_all_cases(cls, screen: Screen, gate: Gate, budget: Budget) -> Self:
        warn = gate.warn if budget.warn else gate.fail
        return cls(np.arange(len(screen.old)), exactly(warn), exactly(gate.fail), budget)

    def shared_among(self, suites: int) -> Self:
        """Returns the question as it is asked when that many suites share the false alarms."""
        if suites <= 1:
            return self
        return replace(self, budget=self.budget.shared_among(suites), budget_alone=self.budget)

    def view(self, evidence: Evidence) -> Evidence:
        return evidence.views[-1 if self.by_check else 0]

    def in_doubt(self, evidence: Evidence, look: Look, answered: Sequence[Answer]) -> bool:
        """Whether the look is worth taking. If not, the question has passed."""
        raise NotImplementedError

    def wants(self, evidence: Evidence, look: Look) -> tuple[Ints, Ints]:
        """How many fresh samples of each side every row should have."""
        pairs = self._planned(evidence.screen, look) * self._is_mine(evidence.screen)
        return pairs, pairs

    def decide(self, evidence: Evidence, look: Look) -> Answer | None:
        """Tests the look's samples. Returns None if this look has no test for the question."""
        if not look.everywhere:
            return None
        measured = self.measure(evidence, look)
        fall, p, error, _ = measured
        level = self._proven_level(measured, look, self.budget)
        alone = self._proven_level(measured, look, self.budget_alone or self.budget)
        if alone > level:
            return Answer(self, level, fall, p, look.everywhere == CAP).proven_alone(alone)
        if level is Level.FAIL:
            settled = fall - self.fail_at >= CLEAR_TO_FAIL * error
        elif level is Level.WARN:
            settled = not self.budget.fail or self.fail_at - fall > CLEAR_TO_WARN * error
        else:
            settled = p > look.give_up or self.warn_at - fall > CLEAR_TO_PASS * error
        return Answer(self, level, fall, p, settled or look.everywhere == CAP)

    def _proven_level(self, measured: Measured, look: Look, budget: Budget) -> Level:
        size, p = self.level_of(measured.drop), measured.p_value
        if size is Level.FAIL and measured.is_covered and p <= budget.fail * look.fail:
            return Level.FAIL
        return Level.WARN if size and p <= budget.warn * look.warn else Level.PASS

    def decide_on_screen(self, evidence: Evidence, *, test: bool) -> Answer:
        """Decides without asking again. Without `test`, the limits are plain thresholds."""
        fall, p, *_ = self.measure_screen(evidence.screen)
        is_real = p <= self.budget.unconfirmed or not test
        return Answer(self, self.level_of(fall) if is_real else Level.PASS, fall, p)

    def decide_cut_short(self, evidence: Evidence) -> Answer:
        """Decides on the samples in hand, once the budget is spent.

        Only a proven drop fails. One that is large or likely warns, and is marked as unproven.
        """
        fall, gaps = self.in_hand(evidence)
        size, on_screen = self.level_of(fall), self.measure_screen(evidence.screen).p_value
        if self.by_check:
            # The screen chose these questions, so it can be no part of their proof.
            p, share = anytime_p_value(gaps[:, 1:]), CUT_SHORT
        elif evidence.new.samples.any():
            p, share = anytime_p_value(gaps), CUT_SHORT
        else:
            # No look has been taken, so the screen may have the whole budget.
            p, share = on_screen, 1
        if size is Level.FAIL and p <= self.budget.fail * share:
            return Answer(self, size, fall, p)
        is_likely = min(p, on_screen) <= self.budget.unconfirmed
        warns = size is Level.FAIL or bool(size and is_likely)
        return Answer(self, Level.WARN if warns else Level.PASS, fall, p, unproven=warns)

    def follow_up(self, evidence: Evidence, answers: Sequence[Answer]) -> Asking[None]:
        """Asks for whatever its report needs, once every question is decided."""
        yield from ()

    def level_of(self, fall: Fraction) -> Level:
        if fall <= 0 or fall < self.warn_at:
            return Level.PASS
        return Level.FAIL if fall >= self.fail_at else Level.WARN

    def measure(self, evidence: Evidence, look: Look) -> Measured:
        """Measures the drop on the samples that the look planned.

        The plan depends on the screen alone, so no fresh sample has a say in which others count.
        """
        screen, planned = evidence.screen, self._planned(evidence.screen, look)
        measured = measure_rates(*(side[self.rows] for side in evidence.first_fresh(planned)))
        if self.has_several_rows_a_case(screen):
            sums = (self.sum_by_case(screen, side) for side in evidence.first_passes(planned))
            measured = measured._replace(p_value=p_value_of_sums(*sums))
        fall = measured.drop if measured.is_covered else self.in_hand(evidence)[0]
        return measured._replace(drop=fall)

    def measure_screen(self, screen: Screen) -> Measured:
        measured = measure_rates(screen.old[self.rows], screen.new[self.rows])
        if not self.has_several_rows_a_case(screen):
            return measured
        sums = self.sum_by_case(screen, np.column_stack([screen.new.rates, screen.old.rates]))
        return measured._replace(p_value=shuffled_p_value(sums))

    def measure_new_side(self, evidence: Evidence, samples: int) -> Measured:
        """Measures the new side's first fresh samples against the old side's stored ones."""
        screen = evidence.screen
        if self.has_several_rows_a_case(screen):
            return self.measure_screen(screen)
        return measure_rates(screen.stored[self.rows], evidence.first_fresh(samples)[1][self.rows])

    def in_hand(self, evidence: Evidence) -> tuple[Fraction, Floats]:
        """The best estimate of the drop, and each case's gap in the screen and in every pair."""
        screen, (old, new) = evidence.screen, evidence.first_passes(CAP)
        gaps = np.column_stack([screen.old.rates - screen.new.rates, old - new])
        fall = drop(*(side[self.rows] for side in evidence.samples_for_estimate()))
        return fall, self.sum_by_case(screen, gaps)

    def p_value_of_follow_ups(self, evidence: Evidence) -> float:
        """Tests how many lost cases the old side won in every fresh pair.

        If nothing has changed, the old side wins a pair at most one time in four.
        """
        screen = evidence.screen
        lost = self.rows[screen.flips[self.rows] > 0]
        cases, rows_a_case = np.unique(screen.case_of[lost], return_counts=True)
        tails = []
        for look in FOLLOW_UPS[1:]:
            old, new = (side[lost] for side in evidence.first_fresh(look.focus))
            won_all = (old.passes == look.focus) & (new.samples == look.focus) & (new.passes == 0)
            chance = min(rows_a_case.max(initial=1) * 0.25**look.focus, 1)
            won = len(np.unique(screen.case_of[lost[won_all]]))
            tails.append(binomial_tail(won, len(cases), chance))
        return min(len(tails) * min(tails), 1)

    def moves(self, evidence: Evidence) -> Moves:
        (old, new), flips = evidence.pooled(), evidence.confirmed_flips()
        if checks := evidence.by_check:
            # A case that was flaky for other reasons has still flipped if one of its checks has.
            way, by_check = np.sign(old.rates - new.rates).astype(int), checks.confirmed_flips()
            agrees = checks.most_by_case(by_check * way[checks.screen.case_of] > 0)
            is_extreme = np.where(way > 0, new.passes, old.passes) == 0
            flips = np.where(flips == 0, way * agrees * is_extreme, flips)
        flips = flips * self._is_mine(evidence.screen)
        return Moves(old.rates, new.rates, flips > 0, flips < 0)

    def results_in(self, grid: Grid) -> Floats:
        """Picks the results that it is about from a grid."""
        return grid.checks if self.by_check else grid.passes

    def has_several_rows_a_case(self, screen: Screen) -> bool:
        return self.by_check and len(np.unique(screen.case_of[self.rows])) < len(self.rows)

    def sum_by_case(self, screen: Screen, values: Floats) -> Floats:
        """Adds up its rows of each case, since one answer's checks are not independent."""
        mine = values[self.rows]
        return sum_by_group(mine, screen.case_of[self.rows]) if self.by_check else mine

    def _is_mine(self, screen: Screen) -> Ints:
        """Returns 1 for each of its rows, and 0 for the others."""
        mask = np.zeros(len(screen.old), np.int64)
        mask[self.rows] = 1
        return mask

    def _planned(self, screen: Screen, look: Look) -> Ints:
        focused = (screen.flips != 0) | (screen.flaky & bool(look.everywhere))
        planned = np.where(focused, look.focus, look.everywhere)
        lost = screen.flips * self._is_mine(screen) > 0
        if look.everywhere and self.fail_at * len(self.rows) <= lost.sum() == 1:
            # One case alone takes about ten pairs to prove, and the others need not wait for that.
            planned[lost] = CAP
        return planned

    def has_lost_enough(self, screen: Screen) -> bool:
        losses, flaky = screen.losses[self.rows], screen.flaky[self.rows]
        # Gains do not excuse a steady case that broke, but known flaky cases cancel one another.
        lost = losses[~flaky].clip(min=0).sum() + max(losses[flaky].sum(), 0)
        return bool(lost > 0 and lost >= float(self.warn_at * len(losses)) - 1e-9)


def measure_rates(old: Tally, new: Tally) -> Measured:
    is_covered = int((~paired(old, new)).sum()) <= MAX_UNSCORED * len(old)
    return Measured(drop(old, new), p_value(old, new), standard_error(old, new), is_covered)
