"""Simulated pull requests, and the product's gate run on them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from scipy.special import ndtr

from regress.gate import questions
from regress.gate.budgets import CAP
from regress.gate.decision import Decision, investigate
from regress.gate.evidence import Asking, ControlDraw, ControlDrawn, Drawn, Grid, NoControl, Screen
from regress.gate.questions.base import Level
from regress.gate.questions.stale import is_stale
from regress.records.gate import Gate
from regress.stats.tally import Floats, Tally

Random = np.random.Generator
# How many of 1,407 cases passed 0, 1, ... 5 times in five identical GPT-4o runs at temperature 0.
# Baldwin et al., "Non-Determinism of 'Deterministic' LLM Settings", arXiv:2408.04667.
GPT_4O_NOISE = np.repeat(np.arange(6) / 5, [129, 69, 61, 83, 87, 978])
NO_NOISE = np.array([0.0, 1, 1, 1])
# How many of 3,541 TREC DL cases GPT-4o judged rightly under 0, 1, ... 14 equally good prompts.
# Counted from the results in github.com/Narabzad/prompt-sensitivity-relevance-judgements.
GPT_4O_WORDINGS = np.repeat(
    np.arange(15), [459, 96, 65, 51, 55, 47, 52, 35, 51, 60, 68, 89, 106, 161, 2146]
)
GATE = Gate()
# Between the checks on one answer.
CORRELATION = 0.4
T = TypeVar("T")


class Edit(NamedTuple):
    """That many steady cases get these chances of passing."""

    cases: int
    before: float = 1
    after: float = 0


class Change(NamedTuple):
    """Each case's chance of passing under each wording. With several checks, each has a column."""

    old: Floats
    new: Floats
    # Earlier versions of the prompt, and the controls that would be made. By default those answer
    # as the old side does.
    earlier: Sequence[Floats] = ()
    controls: Sequence[Floats] | None = None


def edited(rng: Random, *edits: Edit, cases: int = 60, noise: Floats = GPT_4O_NOISE) -> Change:
    old = rng.choice(noise, cases)
    new, steady = old.copy(), rng.permutation(np.flatnonzero(old == 1))
    for count, before, after in edits:
        old[steady[:count]], new[steady[:count]], steady = before, after, steady[count:]
    return Change(old, new)


def reworded(
    rng: Random,
    versions: int = 0,
    broken: int = 0,
    cases: int = 60,
    *,
    controls: int = GATE.controls,
    among: Literal["steady", "fragile"] = "steady",
    fixed: int = 0,
    moves: bool = True,
    noisy: bool = False,
) -> Change:
    """Each case's passes are dealt among the wordings at random. A flaky case ignores them."""
    order = (
        rng.permuted(np.tile(np.arange(14)[:, None], cases), axis=0)
        if moves
        else np.full((14, cases), 7)
    )
    passes = (order < rng.choice(GPT_4O_WORDINGS, cases)).astype(float)
    if noisy:
        noise = rng.choice(GPT_4O_NOISE, cases)
        passes = np.where(noise % 1 > 0, noise, passes)
    new, old, *others = passes
    is_steady, never_passed = (passes == 1).all(axis=0), (old == 0) & (new == 0)
    new[rng.permutation(np.flatnonzero(is_steady == (among == "steady")))[:broken]] = 0
    new[rng.permutation(np.flatnonzero(never_passed))[:fixed]] = 1
    return Change(old, new, others[:versions], others[versions:controls])


def with_checks(rng: Random, edit: str = "", cases: int = 8, checks: int = 5) -> Change:
    """A third of the checks on the cases pass 98% of the time, and the rest 30% to 100%."""
    shape = cases, checks
    old = np.where(rng.random(shape) < 1 / 3, 0.98, rng.uniform(0.3, 1, shape))
    if edit == "reworded":
        # As many flip for good as cases do between real wordings, and as often under each control.
        steady = reworded(rng, cases=cases * checks)
        flips = (steady.old != steady.new).reshape(shape)
        wordings = steady.old, steady.new, *(steady.controls or ())
        old, new, *controls = (np.where(flips, side.reshape(shape), old) for side in wordings)
        # A control also flips checks of its own, which the change leaves alone.
        for control, side in zip(controls, wordings[2:], strict=True):
            own = (side != steady.old).reshape(shape) & ~flips
            control[own] = side.reshape(shape)[own]
        return Change(old, new, controls=controls)
    if edit == "deleted rule":
        old[0, 0] = 0.98
    new = old.copy()
    if edit:
        new[{"deleted rule": np.s_[0, 0], "case": np.s_[0], "check": np.s_[:, 0]}[edit]] = 0
    # A change that deletes a rule gets no controls.
    return Change(old, new, controls=[] if edit == "deleted rule" else None)


def answers(rng: Random, chances: Floats, samples: int) -> Floats:
    """Results by case, check and sample. A good or bad answer tends to be so on all its checks."""
    if chances.ndim == 1:
        return (rng.random((len(chances), 1, samples)) < chances[:, None, None]).astype(float)
    shared, own = (rng.normal(size=(len(chances), n, samples)) for n in (1, chances.shape[1]))
    luck = CORRELATION**0.5 * shared + (1 - CORRELATION) ** 0.5 * own
    return (ndtr(luck) < chances[..., None]).astype(float)


def as_grid(results: Floats) -> Grid:
    cases, checks, samples = results.shape
    by_check = results.reshape(cases * checks, samples) if checks > 1 else np.empty((0, samples))
    return Grid(results.min(axis=1), by_check, np.empty((0, cases, samples)))


def sampled(rng: Random, chances: Floats, samples: int = 1) -> Tally:
    return Tally(rng.binomial(samples, chances), np.full(len(chances), samples))


def screened(rng: Random, change: Change, history: int = 0, *, guarded: bool = False) -> Screen:
    """`guarded` adds seven slices and makes a tenth of the cases must-pass."""
    old, new, *_ = change
    index = np.arange(len(old))
    grids = [as_grid(answers(rng, side, n)) for side, n in ((old, 1), (new, 1), (old, history))]

    def tallies(parts: Iterable[Floats]) -> list[Tally]:
        return [Tally(p.sum(axis=1).astype(int), np.full(len(p), p.shape[1])) for p in parts]

    must_pass, by_check = (index % 10 == 0) & guarded, None
    if old.ndim > 1:
        rows, cases = np.arange(old.size), index.repeat(old.shape[1])
        checks = {f"check {n}": rows[n :: old.shape[1]] for n in range(old.shape[1])}
        sides = tallies(grid.checks for grid in grids)
        by_check = Screen(*sides, must_pass[cases], checks=checks, cases=cases)
    slices = {f"{n}:{k}": index[index % n == k] for n in (3, 4) for k in range(n) if guarded}
    return Screen(*tallies(grid.passes for grid in grids), must_pass, slices, by_check=by_check)


def controls_of(rng: Random, change: Change) -> Iterator[ControlDrawn]:
    """An earlier version has one sample of a case, and more if its own run lost that case."""
    for chances, before in zip_longest(change.earlier, change.earlier[1:]):
        results = answers(rng, chances, CAP)
        was_lost = (results[..., 0] == 0) & (False if before is None else before[:, None] == 1)
        results[..., 1:][~was_lost] = results[..., 6:] = np.nan
        yield ControlDrawn(as_grid(results), is_earlier_version=True)
    made = GATE.controls - len(change.earlier)
    for chances in [change.old] * made if change.controls is None else change.controls:
        yield ControlDrawn(as_grid(answers(rng, chances, CAP)))


class Spent(NamedTuple):
    # Of the old and the new side.
    samples: int
    # To write the controls, at one each, and to ask them.
    control_calls: int = 0


def play(
    asking: Asking[T],
    screen: Screen,
    sides: tuple[Grid, Grid],
    controls: Iterable[ControlDrawn] = (),
    budget: float = np.inf,
) -> tuple[T, Spent]:
    """Plays every model for the gate, and counts the samples that it asks for."""
    unmade, made = iter(controls), list[ControlDrawn | None]()
    samples = control_calls = 0
    try:
        draw = next(asking)
        while True:
            if isinstance(draw, ControlDraw):
                is_new = draw.number == len(made)
                if is_new:
                    made.append(next(unmade, None))
                if (control := made[draw.number]) and not control.is_earlier_version:
                    control_calls += int(draw.cells.sum()) + (is_new and draw.cells.any())
                    control = control if samples + control_calls <= budget else NoControl.CUT_SHORT
                draw = asking.send(control or NoControl.NO_MORE)
                continue
            # In the order that a run asks: by column, then by case, then old before new.
            wanted = np.stack([draw.old.T, draw.new.T], axis=-1)
            unpaid = wanted & (samples + wanted.cumsum().reshape(wanted.shape) > budget)
            samples += int((wanted & ~unpaid).sum())
            old, new = sides
            if unpaid.any():
                old, new = (sides[n].only(~unpaid[..., n].T, screen) for n in range(2))
            draw = asking.send(Drawn(old, new, cut_short=bool(unpaid.any())))
    except StopIteration as done:
        return done.value, Spent(samples, control_calls)


def gate_once(
    rng: Random,
    change: Change,
    *,
    history: int = 0,
    guarded: bool = False,
    budget: float = np.inf,
    suites: int = 1,
) -> tuple[Decision, Spent]:
    """`suites` is the number of changed suites that share the budget of false alarms."""
    cases = len(change.old)

    def decide(screen: Screen, asked: questions.Questions, left: float) -> tuple[Decision, Spent]:
        shared = [question.shared_among(suites) for question in asked(screen, GATE)]
        asking = investigate(screen, shared, GATE, lists_cases=True)
        old, new = (as_grid(answers(rng, side, CAP)) for side in change[:2])
        decision, spent = play(asking, screen, (old, new), controls_of(rng, change), left - cases)
        return decision, spent._replace(samples=cases + spent.samples)

    screen = screened(rng, change, history, guarded=guarded)
    decision, spent = decide(screen, questions.for_change_from_stored, budget)
    may_be_stale = decision.level("change") < Level.FAIL and sum(spent) + cases <= budget
    if may_be_stale and is_stale(decision.evidence):
        again = screened(rng, change, guarded=guarded)
        if screen.by_check and again.by_check:
            again = replace(again, by_check=replace(again.by_check, new=screen.by_check.new))
        again = replace(again, new=screen.new)
        decision, more = decide(again, questions.for_change, budget - sum(spent))
        spent = Spent(spent.samples + more.samples, spent.control_calls + more.control_calls)
    return decision, spent


def level_on_a_pr(decision: Decision) -> Level:
    return max(decision.level("change"), min(decision.level("provider"), Level.WARN))
