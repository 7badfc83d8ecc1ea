"""How often the search names the guilty edits, on a simulated model. Seeded."""

from collections.abc import Callable, Collection

import numpy as np

from regress.blame.search import search

TRIALS, NOISE, CASES = 200, 0.05, 6
# Given two guilty edits: whether a case breaks under a mix, and how many of the two are to blame.
Harm = Callable[[bool, bool, int], bool | None]
HARMS: dict[str, tuple[Harm, int]] = {
    "One edit": (lambda first, second, case: first, 1),
    "One edit, and 2 cases that pass at random": (
        lambda first, second, case: None if case < 2 else first,
        1,
    ),
    "Two, each with its own cases": (lambda first, second, case: (first, second)[case % 2], 2),
    "Two, only together": (lambda first, second, case: first and second, 2),
    "None: every case passes at random": (lambda first, second, case: None, 0),
}


def play(rng: np.random.Generator, edits: int, harm: Harm, to_blame: int) -> tuple[bool, bool, int]:
    """Whether it was right, whether it named an innocent edit, and its calls."""
    guilty, rates = rng.choice(edits, 2, replace=False).tolist(), rng.uniform(0.2, 0.8, CASES)

    def passes(applied: Collection[int], case: int) -> bool:
        breaks = harm(guilty[0] in applied, guilty[1] in applied, case)
        return bool(
            rng.random() < (rates[case] if breaks is None else NOISE if breaks else 1 - NOISE)
        )

    searching, calls = search(edits, CASES), 0
    try:
        trial = next(searching)
        while True:
            calls += len(trial.cases)
            trial = searching.send([passes(trial.applied, case) for case in trial.cases])
    except StopIteration as done:
        named, truth = (
            {edit for cause in done.value for edit in cause.edits},
            set(guilty[:to_blame]),
        )
        return named == truth, bool(named - truth), calls


def cell(edits: int, harm: Harm, to_blame: int, trials: int = TRIALS) -> tuple[float, float, float]:
    rng = np.random.default_rng(2026)
    right, innocent, calls = np.mean(
        [play(rng, edits, harm, to_blame) for _ in range(trials)], axis=0
    )
    return right, innocent, calls


def main() -> None:
    print("Each cell is: % right / % naming an innocent edit / mean calls.\n")
    print("| Harm | 5 edits | 8 edits | 12 edits |\n|---|--:|--:|--:|")
    for name, (harm, to_blame) in HARMS.items():
        cells = (cell(edits, harm, to_blame) for edits in (5, 8, 12))
        figures = (
            f"{100 * right:.1f} / {100 * wrong:.1f} / {calls:.0f}" for right, wrong, calls in cells
        )
        print(f"| {name} | {' | '.join(figures)} |", flush=True)
