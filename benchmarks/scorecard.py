"""How often each rule flags or fails a simulated change. Seeded, so the figures repeat exactly."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.simulation import GPT_4O_NOISE, gate_once, level_on_a_pr, sampled, scenario
from regress.gate.questions.base import Level
from regress.stats.exact import p_value
from regress.stats.tally import Floats, drop

Rule = Callable[[np.random.Generator, Floats, Floats], tuple[Level, int]]
TRIALS = 5000
SCENARIOS = {
    "harmless": ("break", 0),
    "3 broken": ("break", 3),
    "5 broken": ("break", 5),
    "7 broken": ("break", 7),
    "7 spread over 21": ("spread", 7),
    "7 broken, 7 gained": ("trade", 7),
}
NOISES = {"none": np.array([0.0, 1.0]), "GPT-4o": GPT_4O_NOISE, "coin flips": np.array([0.5])}


def _level(fall: float, *, real: bool = True) -> Level:
    return Level.PASS if not real or fall < 0.03 else Level.FAIL if fall >= 0.08 else Level.WARN


def plain_thresholds(rng: np.random.Generator, old: Floats, new: Floats) -> tuple[Level, int]:
    return _level(float(drop(sampled(rng, old), sampled(rng, new)))), len(old)


def mcnemar(rng: np.random.Generator, old: Floats, new: Floats) -> tuple[Level, int]:
    sides = sampled(rng, old), sampled(rng, new)
    return _level(float(drop(*sides)), real=p_value(*sides) < 0.05), len(old)


def three_repeats(rng: np.random.Generator, old: Floats, new: Floats) -> tuple[Level, int]:
    gaps = sampled(rng, old, 3).rates - sampled(rng, new, 3).rates
    margin = stats.t.isf(0.05, len(gaps) - 1) * gaps.std(ddof=1) / len(gaps) ** 0.5
    return _level(gaps.mean(), real=gaps.mean() > margin), 3 * len(old)


def gate(
    rng: np.random.Generator, old: Floats, new: Floats, history: int = 0, guarded: bool = False
) -> tuple[Level, int]:
    decision, samples = gate_once(rng, old, new, history=history, guarded=guarded)
    return level_on_a_pr(decision), samples


RULES: dict[str, Rule] = {
    "Plain thresholds": plain_thresholds,
    "McNemar, one run": mcnemar,
    "Three repeats": three_repeats,
    "The gate": gate,
    "The gate, 4 runs of history": partial(gate, history=4),
}


def cell(
    rule: Rule, trials: int, kind: str, size: int, cases: int = 60, noise: str = "GPT-4o"
) -> str:
    rng = np.random.default_rng(2026)
    results = [rule(rng, *scenario(rng, kind, size, cases, NOISES[noise])) for _ in range(trials)]
    levels, samples = np.array(results).T
    flagged, failed = 100 * (levels > Level.PASS).mean(), 100 * (levels == Level.FAIL).mean()
    return f"{flagged:.1f} / {failed:.1f} / {samples.mean():,.0f}"


def main() -> None:
    with ProcessPoolExecutor() as pool:
        print("Each cell is: % warned or failed / % failed / mean samples drawn.\n")
        scorecard = {
            name: [
                pool.submit(cell, rule, TRIALS * (1 if size else 4), kind, size)
                for rule in RULES.values()
            ]
            for name, (kind, size) in SCENARIOS.items()
        }
        guarded = partial(gate, guarded=True)
        harmless = {
            f"{cases:,}": [
                pool.submit(cell, guarded, trials, "break", 0, cases, noise) for noise in NOISES
            ]
            for cases, trials in ((10, TRIALS), (60, TRIALS), (600, 2000), (6000, 1000))
        }
        for header, rows in (
            (["Change", *RULES], scorecard),
            (["Cases, harmless", *NOISES], harmless),
        ):
            print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
            for name, cells in rows.items():
                print(f"| {name} | {' | '.join(c.result() for c in cells)} |", flush=True)
            print()
