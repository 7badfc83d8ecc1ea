"""What the search for guarded rules costs, and how often it is wrong. Simulated and seeded."""

from collections.abc import Collection
from random import Random
from statistics import fmean
from typing import NamedTuple

from regress.coverage.search import Search

TRIALS, CASES, NOISE = 300, 60, 0.05
# The share of guarded rules that are exceptions, and so matter only while another rule is there.
EXCEPTIONS = 0.15
# Rules, the share of them that is guarded, and how many cases pass at random.
ROWS = [(10, 0.6, 0), (30, 0.6, 0), (30, 0.6, 10), (60, 0.6, 0), (60, 0.3, 0)]


class Need(NamedTuple):
    # The case fails once all of these are gone.
    rules: set[int]
    # Unless this one is gone too.
    exception_to: int | None = None

    def is_unmet(self, without: Collection[int]) -> bool:
        return self.rules.issubset(without) and self.exception_to not in without


class Result(NamedTuple):
    calls: float
    rounds: float
    missed: float
    wrongly_guarded: float


def make_needs(chance: Random, rules: int, guarded: list[int]) -> list[list[Need]]:
    """Every case needs two of the guarded rules, and 1 to 5 cases need each of the others."""
    needs = [[Need({rule}) for rule in guarded[:2]] for _ in range(CASES)]
    for rule in guarded[2:]:
        other = (rule + chance.randrange(1, rules)) % rules
        need = Need({rule}, other if chance.random() < EXCEPTIONS else None)
        for of_a_case in chance.sample(needs, chance.choice((1, 1, 2, 3, 5))):
            of_a_case.append(need)
    # Two unguarded rules say the same thing, and three cases need one or the other.
    twins = Need(set(chance.sample(sorted(set(range(rules)) - set(guarded)), 2)))
    for of_a_case in chance.sample(needs, 3):
        of_a_case.append(twins)
    return needs


def play(chance: Random, rules: int, share: float, flaky: int) -> Result:
    guarded = chance.sample(range(rules), round(rules * share))
    needs, calls, rounds = make_needs(chance, rules, guarded), 0, 0
    # None stands for a case that passes half of the time, whatever the prompt.
    cases = chance.sample([*needs, *[None] * flaky], CASES + flaky)

    def passes(case: int, without: Collection[int]) -> bool:
        if (own := cases[case]) is None:
            return chance.random() < 0.5
        return any(need.is_unmet(without) for need in own) == (chance.random() < NOISE)

    search = Search(range(rules), len(cases))
    asking = search.run()
    try:
        probes = next(asking)
        while True:
            calls, rounds = calls + len(probes), rounds + 1
            probes = asking.send({p: {"check": passes(p.case, p.without)} for p in probes})
    except StopIteration:
        missed, wrong = set(guarded) - search.proofs.keys(), search.proofs.keys() - set(guarded)
    return Result(calls, rounds, len(missed) / len(guarded), len(wrong) / (rules - len(guarded)))


def measure(rules: int, share: float, flaky: int, trials: int = TRIALS) -> Result:
    chance = Random(2026)
    results = [play(chance, rules, share, flaky) for _ in range(trials)]
    return Result(*map(fmean, zip(*results, strict=True)))


def main() -> None:
    print("| Rules | Guarded | Cases | Calls | Rounds | Missed | Wrongly guarded |")
    print("|--:|--:|---|--:|--:|--:|--:|")
    for rules, share, flaky in ROWS:
        got = measure(rules, share, flaky)
        cases = f"{CASES}, and {flaky} that pass at random" if flaky else CASES
        print(
            f"| {rules} | {share:.0%} | {cases} | {got.calls:.0f} | {got.rounds:.0f} "
            f"| {got.missed:.1%} | {got.wrongly_guarded:.1%} |",
            flush=True,
        )
