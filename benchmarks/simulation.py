"""Simulated pull requests, and the product's gate run on them."""

import numpy as np

from regress.gate.budgets import CAP
from regress.gate.decision import Decision, investigate
from regress.gate.evidence import Asking, Drawn, Screen
from regress.gate.questions import for_change_and_provider
from regress.gate.questions.base import Level
from regress.records.gate import Gate
from regress.stats.tally import Floats, Tally

# How many of 1,407 cases passed 0, 1, ... 5 times in five identical GPT-4o runs at temperature 0.
# Baldwin et al., "Non-Determinism of 'Deterministic' LLM Settings", arXiv:2408.04667.
GPT_4O_NOISE = np.repeat(np.arange(6) / 5, [129, 69, 61, 83, 87, 978])
GATE = Gate()


def scenario(
    rng: np.random.Generator, kind: str, size: int, cases: int = 60, noise: Floats = GPT_4O_NOISE
) -> tuple[Floats, Floats]:
    """Each case's chance of passing before and after a change that costs `size` cases."""
    old = rng.choice(noise, cases)
    new = old.copy()
    steady = rng.permutation(np.flatnonzero(old == 1))
    if kind == "spread":
        new[steady[: 3 * size]] = 2 / 3
    else:
        new[steady[:size]] = 0
    if kind == "trade":
        old[steady[size : 5 * size]] = 0.75
    return old, new


def sampled(rng: np.random.Generator, chances: Floats, samples: int = 1) -> Tally:
    return Tally(rng.binomial(samples, chances), np.full(len(chances), samples))


def answer(
    rng: np.random.Generator, asking: Asking[Decision], old: Floats, new: Floats
) -> tuple[Decision, int]:
    """Plays both models for the gate, and counts the samples that it asks for."""
    drawn = 0
    try:
        draw = next(asking)
        while True:
            drawn += int(draw.old.sum() + draw.new.sum())
            before, after = (rng.random((len(old), CAP)) < side[:, None] for side in (old, new))
            draw = asking.send(Drawn(before.astype(np.int8), after.astype(np.int8)))
    except StopIteration as done:
        return done.value, drawn


def gate_once(
    rng: np.random.Generator, old: Floats, new: Floats, *, history: int = 0, guarded: bool = False
) -> tuple[Decision, int]:
    """`guarded` adds seven slices and makes a tenth of the cases must-pass."""
    index = np.arange(len(old))
    slices = {f"{n}:{k}": index[index % n == k] for n in (3, 4) for k in range(n) if guarded}
    must_pass = (index % 10 == 0) & guarded
    screen = Screen(
        sampled(rng, old), sampled(rng, new), sampled(rng, old, history), must_pass, slices
    )
    asking = investigate(screen, for_change_and_provider(screen, GATE), GATE, lists_cases=True)
    decision, drawn = answer(rng, asking, old, new)
    return decision, len(old) + drawn


def level_on_a_pr(decision: Decision) -> Level:
    return max(decision.level("change"), min(decision.level("provider"), Level.WARN))
