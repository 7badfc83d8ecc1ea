"""Simulated pull requests, and the product's gate run on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regress.gate import questions
from regress.gate.budgets import CAP
from regress.gate.decision import Decision, investigate
from regress.gate.evidence import Drawn, Grid, Screen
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


class Edit(NamedTuple):
    """That many steady cases get these chances of passing."""

    cases: int
    before: float = 1
    after: float = 0


class Change(NamedTuple):
    """Each case's chance of passing under each version of the prompt."""

    old: Floats
    new: Floats
    earlier: Sequence[Floats] = ()


def edited(rng: Random, *edits: Edit, cases: int = 60, noise: Floats = GPT_4O_NOISE) -> Change:
    old = rng.choice(noise, cases)
    new, steady = old.copy(), rng.permutation(np.flatnonzero(old == 1))
    for count, before, after in edits:
        old[steady[:count]], new[steady[:count]], steady = before, after, steady[count:]
    return Change(old, new)


def reworded(
    rng: Random,
    versions: int,
    broken: int = 0,
    cases: int = 60,
    *,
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
    passes[0, rng.permutation(np.flatnonzero((passes == 1).all(axis=0)))[:broken]] = 0
    return Change(passes[1], passes[0], list(passes[2 : 2 + versions]))


def stored_versions(rng: Random, newest_first: Sequence[Floats]) -> list[Tally]:
    """As their own runs left them: a case that one lost was asked again, until it wavered."""
    versions = [sampled(rng, chances) for chances in newest_first]
    for index, chances in enumerate(newest_first[:-1]):
        lost = versions[index].passes < versions[index + 1].passes
        for samples in (1, 2, 2):
            again = Tally.empty(len(lost))
            versions[index] += sampled(rng, chances, samples).where(
                lost & (versions[index].passes == 0), again
            )
    return versions


def sampled(rng: Random, chances: Floats, samples: int = 1) -> Tally:
    return Tally(rng.binomial(samples, chances), np.full(len(chances), samples))


def decide(
    screen: Screen,
    asked: questions.Questions,
    grids: Callable[[], tuple[Grid, Grid]],
    budget: float = np.inf,
) -> tuple[Decision, int]:
    """Plays both models for the gate, and counts the samples that it asks for."""
    asking, drawn = investigate(screen, asked(screen, GATE), GATE, lists_cases=True), 0
    old, new = grids()
    try:
        draw = next(asking)
        while True:
            # In the order that a run asks: by column, then by case, then old before new.
            wanted = np.stack([draw.old.T, draw.new.T], axis=-1)
            unpaid = wanted & (drawn + wanted.cumsum().reshape(wanted.shape) > budget)
            drawn += int((wanted & ~unpaid).sum())
            sides = (np.where(unpaid[..., side].T, np.nan, g) for side, g in enumerate((old, new)))
            draw = asking.send(Drawn(*sides, cut_short=bool(unpaid.any())))
    except StopIteration as done:
        return done.value, drawn


def gate_once(
    rng: Random, change: Change, *, history: int = 0, guarded: bool = False, budget: float = np.inf
) -> tuple[Decision, int]:
    """`guarded` adds seven slices and makes a tenth of the cases must-pass."""
    old, new, earlier = change
    index = np.arange(len(old))
    screen = Screen(
        sampled(rng, old),
        sampled(rng, new),
        sampled(rng, old, history),
        must_pass=(index % 10 == 0) & guarded,
        slices={f"{n}:{k}": index[index % n == k] for n in (3, 4) for k in range(n) if guarded},
        versions=stored_versions(rng, earlier),
    )

    def grids() -> tuple[Grid, Grid]:
        before, after = (rng.random((1, len(old), CAP)) < side[:, None] for side in (old, new))
        return before.astype(float), after.astype(float)

    decision, drawn = decide(screen, questions.for_change_from_stored, grids, budget - len(old))
    drawn += len(old)
    if is_stale(decision.evidence) and drawn + len(old) <= budget:
        screen = replace(screen, old=sampled(rng, old), history=Tally.empty(len(old)))
        decision, more = decide(screen, questions.for_change, grids, budget - drawn - len(old))
        drawn += len(old) + more
    return decision, drawn


def level_on_a_pr(decision: Decision) -> Level:
    return max(decision.level("change"), min(decision.level("provider"), Level.WARN))
