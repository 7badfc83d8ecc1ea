"""What a limit on the mean gains over a pass mark, and what asking in both orders saves."""

import csv
from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.simulation import GATE, Random, decide, level_on_a_pr
from regress.checks.judge import Judge
from regress.checks.pairwise import Pairwise
from regress.gate import questions
from regress.gate.budgets import CAP
from regress.gate.decision import decide_on_screen
from regress.gate.evidence import Scores, Screen
from regress.gate.questions.base import Level
from regress.records.gate import MeanLimits
from regress.records.target import PASS_SCORE
from regress.stats.tally import Floats, Tally

HANNA = Path(__file__).parents[2] / "shared/data/hanna_1to5.csv"
CREDIT = (
    "The ratings are HANNA's, by its human annotators and by ChatGPT "
    "(Chhun, Suchanek and Clavel; github.com/dig-team/hanna-benchmark-asg, MIT)."
)
RATINGS = ("human_coherence", "human_relevance", "chatgpt_coherence", "chatgpt_relevance")
SIZES = (4, 8, 15, 30, 60, 120, 240, 480, 960)
POWER, TRIALS_A_PAIR = 0.8, 5
# GPT-4 on near-equal answers: the same winner both ways, always the first, always the second.
# Zheng et al., arXiv:2306.05685, table 2.
HABITS = (0.65, 0.30, 0.05)
CASES, TRIALS = 60, 1000


def gate(
    old: Floats,
    new: Floats,
    limits: MeanLimits | None,
    *,
    asks_again: bool = True,
    is_preference: bool = False,
    versions: Floats | None = None,
) -> Level:
    """`old` and `new` hold a row of scores for each case: the screen's, then the fresh ones."""
    cases = len(old)
    passes = [is_preference | (side >= PASS_SCORE) for side in (old, new)]
    before, after = (Tally(side[:, 0].astype(int), np.ones(cases, int)) for side in passes)
    earlier = np.empty((0, cases)) if versions is None else versions
    screened = old[:, 0], new[:, 0], old[:, 0], earlier
    scores = [Scores("score", limits, *screened, is_preference)] if limits else []
    screen = Screen(
        before,
        after,
        Tally.empty(cases),
        must_pass=np.zeros(cases, bool),
        scores=scores,
        versions=[before] * len(earlier),
    )
    if not asks_again:
        return decide_on_screen(screen, questions.for_change(screen, GATE), test=True).level(
            "change"
        )
    old_grid, new_grid = (
        np.array([passed, values][: 1 + len(scores)], float)[..., 1:]
        for passed, values in zip(passes, (old, new), strict=True)
    )
    decision, _ = decide(screen, questions.for_change_from_stored, lambda: (old_grid, new_grid))
    return level_on_a_pr(decision)


def paired_systems() -> Iterator[Floats]:
    """Two systems' ratings on the same prompts, where the second is 0.25 to 0.5 points worse.

    Its pass rate is `gate.warn` lower too, or no number of cases would let the pass mark flag it.
    """
    with HANNA.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    systems = dict.fromkeys(row["system"] for row in rows)
    for column in RATINGS:
        ratings = [[float(row[column]) for row in rows if row["system"] == s] for s in systems]
        # Each is the mean of three ratings, which the file rounds.
        for old, new in permutations(np.rint(3 * np.array(ratings)) / 3, 2):
            lost = (old >= PASS_SCORE).mean() - (new >= PASS_SCORE).mean()
            if 0.25 <= round((old - new).mean(), 9) <= 0.5 and lost >= GATE.warn:
                yield np.array([old, new])


def cases_needed(pairs: list[Floats], level: Callable[[Floats, Floats], Level]) -> float:
    """HANNA has one story for each system and prompt, so every sample is a prompt drawn anew."""
    rng, smaller, weaker = np.random.default_rng(2026), SIZES[0] / 2, 0.0
    for size in SIZES:
        drawn = (
            pair[:, rng.integers(pair.shape[1], size=(size, 1 + CAP))]
            for pair in pairs * TRIALS_A_PAIR
        )
        power = float(np.mean([level(old, new) > Level.PASS for old, new in drawn]))
        if power >= POWER:
            return float(smaller * (size / smaller) ** ((POWER - weaker) / (power - weaker)))
        smaller, weaker = size, power
    raise RuntimeError(f"{SIZES[-1]} cases flagged only {weaker:.0%}. Add a larger size.")


def judged(
    rng: Random, *, wins: float = 0.5, orders: int = 2, steady: bool = False, versions: int = 0
) -> Level:
    """The new answer is better with the chance `wins`. With one order, the old one is first."""

    def verdicts(*shape: int) -> Floats:
        habit = rng.choice([0, 1, -1], shape, p=HABITS)
        merit = np.where(rng.random(shape) < wins, 1.0, -1.0)
        return np.where(habit == 0, merit, -habit if orders == 1 else 0)

    new = verdicts(CASES, 1).repeat(1 + CAP, axis=1) if steady else verdicts(CASES, 1 + CAP)
    earlier = verdicts(versions, CASES)
    return gate(0 * new, new, Pairwise.default_mean, is_preference=True, versions=earlier)


PAIRWISE = {
    "Equal prompts, both orders": judged,
    "Equal prompts, one order": partial(judged, orders=1),
    "The new answer is worse 75% of the time": partial(judged, wins=0.25),
    "Equal prompts whose answers and verdicts never vary": partial(judged, steady=True),
    "The same, with 4 earlier versions": partial(judged, steady=True, versions=4),
}


def main() -> None:
    if HANNA.exists():
        pairs = list(paired_systems())
        print(f"Cases needed to flag {POWER:.0%} of {len(pairs)} falls of 0.25 to 0.5. {CREDIT}\n")
        print("| The base | Passing at 3 | With the default `mean` | Ratio |\n|---|--:|--:|--:|")
        for name, asks_again in (("Is asked again", True), ("Cannot be asked again", False)):
            without, with_mean = (
                cases_needed(pairs, partial(gate, limits=limits, asks_again=asks_again))
                for limits in (None, Judge.default_mean)
            )
            row = f"{name} | {without:.0f} | {with_mean:.0f} | {with_mean / without:.2f}"
            print(f"| {row} |", flush=True)
    else:
        print("The mean was not measured, as ../shared/data/hanna_1to5.csv is absent.")
    print(f"\nA pairwise judge that always says `first` of {HABITS[1]:.0%} of pairs.\n")
    print(f"| {CASES} cases, {TRIALS:,} trials | % flagged | % failed |\n|---|--:|--:|")
    for name, trial in PAIRWISE.items():
        rng = np.random.default_rng(2026)
        levels = np.array([trial(rng) for _ in range(TRIALS)])
        flagged, failed = (100 * (levels >= level).mean() for level in (Level.WARN, Level.FAIL))
        print(f"| {name} | {flagged:.1f} | {failed:.1f} |", flush=True)
