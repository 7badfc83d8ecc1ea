"""Do other wordings of the old side lose the same cases?

Any rewording flips some cases for good, and asking again confirms those flips too. So an alarm is
weighed against controls: other wordings of the old side that mean the same. A loss that a sound
control shares is excused, and the change's own losses are then held to the limits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import count

import numpy as np

from regress.gate.budgets import CAP, OWN_LOSSES
from regress.gate.evidence import Asking, ControlDraw, ControlDrawn, Evidence, Grid, NoControl
from regress.gate.questions.base import Answer, Level, Moves, Weighed
from regress.stats.exact import binomial_tail, in_whole_steps, p_value_of_sums, shuffled_p_value
from regress.stats.means import row_means, row_range
from regress.stats.tally import Floats, Ints, Mask

# How unusual among rewordings a change must be for its whole drop to count, shared or not. These
# and the rest were chosen on the scorecard, whose rows on rewordings show what another value does.
UNUSUAL = {Level.FAIL: 0.002, Level.WARN: 0.005}
# The cases that did not flip for good count against a change if they fell this surely.
MORE_THAN_NOISE = 0.01
# Losses that outnumber the gains this surely are no rewording's, and no control is paid for.
BEYOND_DOUBT = 1e-6
# The most that a gain may look like a lucky wording, and still raise the anchor.
LUCKY = 0.04
# One failure may be a slip, so a control has to lose a row this many times running. It takes more
# where the old side fails that row now and then too.
REPEATS, REPEATS_IF_FLAKY = 2, 5
# How much of the change's fall in a score a control has to share.
MOST_OF_THE_WAY = 0.75
# A control is tried on this many of the cases that the change left alone. It is set aside if it
# loses this share of them on balance, and at least this many.
VETTING_CASES, UNSOUND_SHARE, FEWEST_UNSOUND = 20, 0.15, 2
# A control that alone loses this many of the same rows as the change may share the change's fault.
FEWEST_SUSPECT = 2
# Asking on every case stops after this many controls, unless the p-value is at most this.
FIRST_ON_EVERY_CASE, PROMISING = 4, 0.02


class Controls:
    """The controls' samples, each of which is asked for once."""

    def __init__(self, evidence: Evidence) -> None:
        self._screen = evidence.screen
        self._drawn: dict[int, ControlDrawn | None] = {}
        self._asked: dict[int, Mask] = {}
        self.cut_short = False

    def ask(self, number: int, samples: Ints) -> Asking[ControlDrawn | None]:
        """Gives a control that many samples of each case. Returns None if it cannot be had."""
        asked = self._asked.setdefault(number, np.zeros((len(samples), CAP), bool))
        cells, known = (np.arange(CAP) < samples[:, None]) & ~asked, self._drawn.get(number)
        if number not in self._drawn or (known and cells.any() and not known.is_earlier_version):
            asked |= cells
            drawn: ControlDrawn | NoControl = yield ControlDraw(number, cells)
            if isinstance(drawn, NoControl):
                self.cut_short |= drawn is NoControl.CUT_SHORT
                return None
            if not drawn.is_earlier_version:
                drawn = ControlDrawn(drawn.grid.only(asked, self._screen))
            self._drawn[number] = drawn
        return self._drawn[number]


def weigh(answer: Answer, evidence: Evidence, controls: Controls) -> Asking[Answer]:
    """Returns the answer as it stands once the controls have been asked.

    Must-pass cases, the provider, swaps and unproven drops are never excused.
    """
    question = answer.question
    if not (answer.level and question.is_excusable) or answer.unproven or answer.weighed:
        return answer
    view = question.view(evidence)
    moves = question.moves(view)
    if not moves.lost.any() or _sign_test(moves) <= BEYOND_DOUBT:
        return answer
    return (yield from _Weighing(answer, view, moves, controls).decide())


def is_lasting_gain(evidence: Evidence, controls: Controls) -> Asking[bool]:
    """Whether more cases were gained, that no earlier version passed, than luck explains."""
    flips = evidence.confirmed_flips()
    own, versions = flips < 0, 0
    while (drawn := (yield from controls.ask(versions, 0 * flips))) and drawn.is_earlier_version:
        own &= ~(row_range(drawn.grid.passes)[0] == 1)
        versions += 1
    return _p_value_of_own(int(own.sum()), int((flips != 0).sum()), versions) <= LUCKY


@dataclass
class _Control:
    number: int
    grid: Grid
    is_earlier_version: bool
    # The lost rows that it loses too.
    shares: Mask


class _Weighing:
    def __init__(self, answer: Answer, view: Evidence, moves: Moves, controls: Controls) -> None:
        self._answer, self._question = answer, answer.question
        self._view, self._moves, self._controls = view, moves, controls
        self._sound: list[_Control] = []
        self._set_aside: set[int] = set()
        self._middle = (moves.old + moves.new) / 2
        self._gaps = np.nan_to_num(moves.old - moves.new)
        old_low, old_high = row_range(self._question.results_in(view.grids.old))
        self._repeats = np.where(old_low < old_high, REPEATS_IF_FLAKY, REPEATS)
        # A control sides with the change on a row if it has moved at least this far.
        self._far = moves.old - MOST_OF_THE_WAY * (moves.old - moves.new)
        self._is_noisy = any(side.mixed.any() for v in view.views for side in v.pooled())

    def decide(self) -> Asking[Answer]:
        answer, question, moves = self._answer, self._question, self._moves
        excusable = moves.lost & ~self._view.screen.must_pass
        for number in count():
            still_open = excusable & ~self._shared()
            if not (still_open.any() and (yield from self._try(number, still_open))):
                break
        if not (self._sound or self._set_aside):
            return answer
        shared, wordings = self._shared(), len(self._trusted())
        level = own_level = yield from self._level_of_own(shared)
        own, flips = moves.lost & ~shared, int((moves.lost | moves.gained).sum())
        p = _p_value_of_own(int(own.sum()), flips, wordings)
        level = max(level, min(_level_of_p(p), answer.level))
        if _sign_test(moves) <= UNUSUAL[Level.WARN]:
            level = max(level, Level.WARN)
        if level < answer.level is Level.FAIL:
            # The harm may all be on fragile cases, where controls share it.
            level = max(level, _level_of_p((yield from self._p_value_on_every_case())))
            if self._controls.cut_short and level < answer.level:
                # The test that could have upheld the failure was not finished.
                return answer
        weighed = Weighed(
            level=answer.level,
            wordings=wordings,
            set_aside=len(self._set_aside) + len(self._sound) - wordings,
            kept=np.flatnonzero(own & self._kept_by_all()),
            own=np.flatnonzero(own),
            shared=np.flatnonzero(shared),
            is_unusual=level > own_level and level >= answer.level,
        )
        # A net drop as large as the limit for failing never passes, whatever explains it.
        is_large = question.warns_if_excused and (
            answer.level is Level.FAIL or not question.by_check
        )
        least = Level.WARN if is_large and answer.drop >= question.fail_at else Level.PASS
        return answer._replace(level=max(level, least), weighed=weighed)

    def _ask(self, number: int, samples: Ints | Mask) -> Asking[ControlDrawn | None]:
        return (yield from self._controls.ask(number, self._view.most_by_case(samples)))

    def _try(self, number: int, rows: Mask) -> Asking[bool]:
        """Asks one control on these lost rows. Returns False if it cannot be had."""
        drawn = yield from self._ask(number, rows)
        for samples in (REPEATS, self._repeats):
            if drawn and (rows := rows & self._sides_with_change(drawn.grid)).any():
                drawn = yield from self._ask(number, rows * samples)
        if drawn and (rows & self._sides_with_change(drawn.grid)).any():
            drawn = yield from self._ask(number, self._vetting_rows())
        if drawn is None:
            return False
        results = self._question.results_in(drawn.grid)
        # Where no sample of either side has wavered, an earlier version's one sample is believed.
        needed = 1 if drawn.is_earlier_version and not self._is_noisy else self._repeats
        shares = self._moves.lost & self._sides_with_change(drawn.grid)
        shares &= ((~np.isnan(results)).sum(axis=1) >= needed) & ~self._view.screen.must_pass
        if (shares.any() or drawn.is_earlier_version) and not self._is_sound(drawn):
            self._set_aside.add(number)
        elif not np.isnan(results[self._moves.lost]).all():
            self._sound.append(_Control(number, drawn.grid, drawn.is_earlier_version, shares))
        return True

    def _sides_with_change(self, grid: Grid) -> Mask:
        """The rows on which every sample of a control moved as the change's did."""
        lowest, highest = row_range(self._question.results_in(grid))
        sides: Mask = np.where(self._gaps > 0, highest <= self._far, lowest >= self._far)
        checks = self._view.by_check
        if checks and self._question.results_in(grid) is grid.passes:
            # To fail a case on another check than the change does is not to share its loss.
            kept = (checks.confirmed_flips() > 0) & (row_range(grid.checks)[1] == 1)
            sides &= checks.most_by_case(kept) == 0
        return sides

    def _kept_by_all(self) -> Mask:
        """The rows on which every trusted control was seen to do better than the change."""
        kept = np.ones(len(self._gaps), bool)
        for control in self._trusted():
            kept &= row_range(self._question.results_in(control.grid))[1] > self._far
        return kept

    def _trusted(self) -> list[_Control]:
        """The sound controls, less any that alone would excuse an alarm's worth of rows."""
        sharers = sum(control.shares.astype(int) for control in self._sound)

        def is_suspect(control: _Control) -> bool:
            alone = control.shares & (sharers == 1)
            is_an_alarm = self._question.level_of(self._share_of(alone)) > Level.PASS
            return is_an_alarm and alone.sum() >= FEWEST_SUSPECT

        return [control for control in self._sound if not is_suspect(control)]

    def _shared(self) -> Mask:
        """The lost rows that are excused."""
        shared = np.zeros(len(self._gaps), bool)
        for control in self._trusted():
            shared |= control.shares
        return shared

    def _vetting_rows(self) -> Mask:
        """The rows that the change left alone, in the cases that did best."""
        moves, cases = self._moves, self._view.screen.case_of
        unmoved = ~(moves.lost | moves.gained | np.isnan(self._middle))
        # Seeded, so that a second run asks the same.
        rows = np.random.default_rng(0).permutation(np.flatnonzero(unmoved))
        best_first = cases[rows[np.argsort(-self._middle[rows], kind="stable")]]
        return unmoved & np.isin(cases, list(dict.fromkeys(best_first.tolist()))[:VETTING_CASES])

    def _is_sound(self, drawn: ControlDrawn) -> bool:
        """Whether it is shown to be about as good as the old side. A bad one excuses anything."""
        moves, results = self._moves, self._question.results_in(drawn.grid)
        # In units of the change's usual loss, which for a pass or a failure is 1.
        unit, means = self._gaps[moves.lost].mean(), row_means(results)
        losses = (self._middle - means) / unit
        tried = self._vetting_rows() & ~np.isnan(losses)
        # Rows that both sides fail cannot show that a control is bad.
        can_fall = tried & (self._middle - moves.new[moves.lost].mean() >= unit / 2)
        if can_fall.sum() < FEWEST_UNSOUND:
            return False
        if losses[can_fall].sum() >= max(can_fall.sum() / 2, FEWEST_UNSOUND):
            return False
        for rows in self._groups_to_vet(tried):
            if losses[rows].sum() >= max(UNSOUND_SHARE * rows.sum(), FEWEST_UNSOUND) - 1e-9:
                return False
        if not drawn.is_earlier_version:
            return True
        # If the old side is simply an improvement on an earlier version, then to lose that
        # version's cases again is to undo a fix.
        behind = np.nan_to_num(moves.old - means) / unit
        is_only_worse = (behind >= 0.5).any() and not (behind <= -0.5).any()
        is_far_worse = behind.sum() >= max(UNSOUND_SHARE / 2 * len(behind), FEWEST_UNSOUND)
        return not (is_only_worse or is_far_worse)

    def _groups_to_vet(self, tried: Mask) -> Iterator[Mask]:
        """All the rows tried, and then those of each check that the change lost."""
        yield tried
        for rows in self._view.screen.checks.values():
            if self._moves.lost[rows].any():
                yield tried & np.isin(np.arange(len(tried)), rows)

    def _level_of_own(self, shared: Mask) -> Asking[Level]:
        """The level that the change's own losses reach."""
        answer, question, (_, _, lost, gained) = self._answer, self._question, self._moves
        own = self._share_of(lost & ~shared)
        # Damage that is spread thin is not what a rewording does, but the rest may also be noise.
        rest = np.setdiff1d(question.rows, np.flatnonzero(lost | gained))
        fresh = np.array([question.results_in(grid)[rest] for grid in self._view.grids[:2]])
        is_real = p_value_of_sums(*in_whole_steps(fresh)) <= MORE_THAN_NOISE
        thin = max(answer.drop - self._share_of(lost | gained), Fraction(0)) if is_real else 0
        if (level := question.level_of(own + thin)) <= answer.level:
            return level if shared.any() else answer.level
        # Gains have made up for part of the loss. Those that any rewording brings do not count.
        own_gains = gained.copy()
        for control in self._sound:
            if own_gains.any() and (drawn := (yield from self._ask(control.number, own_gains))):
                own_gains &= ~self._sides_with_change(drawn.grid)
        is_proven = question.p_value_of_follow_ups(self._view) <= question.budget.fail * OWN_LOSSES
        is_large = own + self._share_of(own_gains) >= question.fail_at
        return level if is_proven and is_large else answer.level

    def _p_value_on_every_case(self) -> Asking[float]:
        """The chance that the change would do this badly, if it were one more of the wordings."""
        question, moves, screen = self._question, self._moves, self._view.screen
        every_row = np.isin(np.arange(len(self._gaps)), question.rows)
        wordings, made, p = [moves.new, moves.old], 0, 1.0
        for number in count():
            if number in self._set_aside:
                continue
            if made >= FIRST_ON_EVERY_CASE and not UNUSUAL[Level.FAIL] < p <= PROMISING:
                break
            if (drawn := (yield from self._ask(number, every_row))) is None:
                break
            made += not drawn.is_earlier_version
            if self._is_sound(drawn):
                first = question.results_in(drawn.grid)[:, 0]
                wordings.append(np.where(np.isnan(first), moves.old, first))
                p = shuffled_p_value(question.sum_by_case(screen, np.column_stack(wordings)))
        return p

    def _share_of(self, rows: Mask) -> Fraction:
        """How much of the question's drop these rows make up."""
        gaps: Floats = self._gaps[rows]
        return Fraction(float(gaps.sum()) / len(self._question.rows)).limit_denominator(10**7)


def _sign_test(moves: Moves) -> float:
    return binomial_tail(int(moves.lost.sum()), int((moves.lost | moves.gained).sum()), 0.5)


def _p_value_of_own(own: int, flips: int, controls: int) -> float:
    """The chance that one more rewording would have this many flips one way that no control has.

    Half of a rewording's flips go each way, and each is as likely to be shared by no control as by
    one, by two, or by all of them.
    """
    return binomial_tail(own, flips, 1 / (2 * controls + 2))


def _level_of_p(p: float) -> Level:
    return next((level for level, most in UNUSUAL.items() if p <= most), Level.PASS)
