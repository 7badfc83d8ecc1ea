"""How often each rule flags or fails a simulated change. Seeded, so the figures repeat exactly."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.simulation import (
    GPT_4O_NOISE,
    NO_NOISE,
    Change,
    Edit,
    Random,
    Spent,
    edited,
    gate_once,
    level_on_a_pr,
    reworded,
    sampled,
    with_checks,
)
from regress.gate.questions.base import Level
from regress.stats.exact import p_value
from regress.stats.tally import drop

Rule = Callable[[Random, Change], tuple[Level, Spent]]
Scenario = Callable[[Random], Change]
TRIALS = 2000
NOISES = {"none": NO_NOISE, "GPT-4o": GPT_4O_NOISE, "coin flips": np.array([0.5])}


def _edits(*edits: Edit, **options: Any) -> Scenario:
    return partial(_edited, edits, options)


def _edited(edits: tuple[Edit, ...], options: dict[str, Any], rng: Random) -> Change:
    return edited(rng, *edits, **options)


SCENARIOS: dict[str, Scenario] = {
    "Harmless": _edits(),
    "A first rewording": reworded,
    "A rewording, with 4 earlier versions": partial(reworded, versions=4),
    "The same, and no made controls": partial(reworded, versions=4, controls=4),
    "A rewording and noise": partial(reworded, noisy=True),
    "A rewording, and 3 steady cases broken": partial(reworded, broken=3),
    "A rewording, and 7 steady cases broken": partial(reworded, broken=7),
    "A rewording, and every fragile case fails": partial(reworded, broken=60, among="fragile"),
    "Noise alone, 4 earlier versions, 7 broken": partial(
        reworded, versions=4, broken=7, moves=False, noisy=True
    ),
    "3 broken": _edits(Edit(3)),
    "No noise, 4 broken and 2 fixed": _edits(Edit(4), Edit(2, 0, 1), noise=NO_NOISE),
    "5 broken": _edits(Edit(5)),
    "7 broken": _edits(Edit(7)),
    "7 spread over 21": _edits(Edit(21, 1, 2 / 3)),
    "7 lost within 14 flaky": _edits(Edit(14, 0.75, 0.25)),
    "7 broken, 7 gained": _edits(Edit(7), Edit(7, 0, 1)),
    "12 broken, 12 gained": _edits(Edit(12), Edit(12, 0, 1)),
    "1,000 cases, harmless": _edits(cases=1000),
    "1,000 cases, 50 broken": _edits(Edit(50), cases=1000),
    "1,000 cases, 50 spread over 150": _edits(Edit(150, 1, 2 / 3), cases=1000),
}


WITH_CHECKS: dict[str, Scenario] = {
    "Unchanged": with_checks,
    "A rewording": partial(with_checks, edit="reworded"),
    "A deleted rule breaks one steady check on one case": partial(with_checks, edit="deleted rule"),
    "One case broken": partial(with_checks, edit="case"),
    "One check broken": partial(with_checks, edit="check"),
}


def _first_case_broken(cases: int, checks: int, rng: Random) -> Change:
    """The first case, which `guarded` makes must-pass, goes from always passing to never."""
    old = with_checks(rng, cases=cases, checks=checks).old
    old[0], new = 1, old.copy()
    new[0] = 0
    return Change(old, new)


SHARING = (1, 20, 50)
# Each is one of the changed suites, with whether it has must-pass cases and slices.
AMONG_MANY: dict[str, tuple[Scenario, bool]] = {
    "8 cases of 5 checks, unchanged": (with_checks, False),
    "The same, one case broken": (partial(with_checks, edit="case"), False),
    "The same, one steady check broken": (partial(with_checks, edit="deleted rule"), False),
    "3 cases of 4 checks, one steady case broken": (partial(_first_case_broken, 3, 4), False),
    "13 cases of 4 checks, one steady case broken": (partial(_first_case_broken, 13, 4), False),
    "The same, and that case is must-pass": (partial(_first_case_broken, 13, 4), True),
    "8 cases of one check, one steady case broken": (_edits(Edit(1), cases=8), False),
    "60 cases, 7 broken": (_edits(Edit(7)), False),
}


def _level(fall: float, *, real: bool = True) -> Level:
    return Level.PASS if not real or fall < 0.03 else Level.FAIL if fall >= 0.08 else Level.WARN


def plain_thresholds(rng: Random, change: Change) -> tuple[Level, Spent]:
    old, new, *_ = change
    return _level(float(drop(sampled(rng, old), sampled(rng, new)))), Spent(len(old))


def mcnemar(rng: Random, change: Change) -> tuple[Level, Spent]:
    old, new, *_ = change
    sides = sampled(rng, old), sampled(rng, new)
    return _level(float(drop(*sides)), real=p_value(*sides) < 0.05), Spent(len(old))


def three_repeats(rng: Random, change: Change) -> tuple[Level, Spent]:
    old, new, *_ = change
    gaps = sampled(rng, old, 3).rates - sampled(rng, new, 3).rates
    margin = stats.t.isf(0.05, len(gaps) - 1) * gaps.std(ddof=1) / len(gaps) ** 0.5
    return _level(gaps.mean(), real=gaps.mean() > margin), Spent(3 * len(old))


def gate(
    rng: Random, change: Change, history: int = 0, guarded: bool = False, suites: int = 1
) -> tuple[Level, Spent]:
    decision, samples = gate_once(rng, change, history=history, guarded=guarded, suites=suites)
    return level_on_a_pr(decision), samples


RULES: dict[str, Rule] = {
    "Plain thresholds": plain_thresholds,
    "McNemar, one run": mcnemar,
    "Three repeats": three_repeats,
    "The gate": gate,
}


def cell(rule: Rule, scenario: Scenario, trials: int) -> str:
    rng = np.random.default_rng(2026)
    results = (rule(rng, scenario(rng)) for _ in range(trials))
    levels, samples, control_calls = np.array([(level, *spent) for level, spent in results]).T
    flagged, failed = 100 * (levels > Level.PASS).mean(), 100 * (levels == Level.FAIL).mean()
    controls = f" + {control_calls.mean():,.0f}" if control_calls.mean() >= 0.5 else ""
    return f"{flagged:.1f} / {failed:.1f} / {samples.mean():,.0f}{controls}"


def main() -> None:
    with ProcessPoolExecutor() as pool:
        print("Each cell is: % warned or failed / % failed / mean samples + calls for controls.\n")
        scorecard = {
            name: [
                pool.submit(cell, rule, scenario, TRIALS // (10 if "1,000" in name else 1))
                for rule in RULES.values()
            ]
            for name, scenario in SCENARIOS.items()
        }
        with_history = pool.submit(cell, partial(gate, history=4), _edits(), TRIALS)
        guarded = partial(gate, guarded=True)
        harmless = {
            f"{cases:,}": [
                pool.submit(cell, guarded, _edits(cases=cases, noise=noise), trials)
                for noise in NOISES.values()
            ]
            for cases, trials in ((10, TRIALS), (60, TRIALS), (600, 500), (6000, 100))
        }
        several = {
            name: [pool.submit(cell, gate, scenario, TRIALS // 2)]
            for name, scenario in WITH_CHECKS.items()
        }
        among_many = {
            name: [
                pool.submit(
                    cell, partial(gate, guarded=has_marks, suites=n), scenario, TRIALS // 10
                )
                for n in SHARING
            ]
            for name, (scenario, has_marks) in AMONG_MANY.items()
        }
        for header, rows in (
            (["Change", *RULES], scorecard),
            (["8 cases of 5 checks", "The gate"], several),
            (["Cases, harmless", *NOISES], harmless),
            (["Among this many changed suites", *map(str, SHARING)], among_many),
        ):
            print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
            for name, cells in rows.items():
                print(f"| {name} | {' | '.join(c.result() for c in cells)} |", flush=True)
            print()
        print(f"Harmless, with 4 earlier runs of the base: {with_history.result()}")
