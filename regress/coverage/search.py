"""Finding the rules that some case needs, in few calls. It does no I/O.

`Search.run` is a generator that yields the answers it wants next, and is sent their outcomes. What
it asks depends only on those outcomes, so a second run asks the same and finds it in the cache.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

T = TypeVar("T")
# Up to this many rules, each is removed alone.
FEW_RULES = 10
# With more, a case is asked without each of this many parts of them.
PARTS = 2
# A proof takes this many more failures than passes without the rule, and the reverse with it.
LEAD = 3
# How often a steady check gives the wrong result by chance.
NOISE = 0.05
# The odds that a check is steady, against its passing at random: those that a proof needs, and
# those at which the check is dropped. Removing each rule alone gives luck more tries.
STEADY_ODDS, STEADY_ODDS_BY_RULE, UNSTEADY_ODDS = 40, 200, 1 / 50
# After this many innocent suspects, the rules of a part are removed one at a time.
MAX_WRONG_SUSPECTS = 3
# A rule is given up once this many cases got no answer without it.
MAX_UNANSWERED = 3
MAX_SIDE_BY_SIDE = 8


class Probe(NamedTuple):
    case: int
    without: frozenset[int]
    # Which of the answers to this same request it is, from 0.
    repeat: int


class Proof(NamedTuple):
    check: str
    # An answer that passed it with the whole prompt, and one that failed it without the rule.
    passed: Probe
    failed: Probe


# Whether an answer did well on each check.
Outcome = Mapping[str, bool]
# An outcome is None if the answer could not be had or scored.
Asking = Generator[list[Probe], Mapping[Probe, Outcome | None], T]
WHOLE: frozenset[int] = frozenset()


class _NoAnswerError(Exception):
    pass


class _ProvenElsewhereError(Exception):
    """Another case has proven one of the rules that were to be removed."""


class Search:
    def __init__(
        self,
        rules: Sequence[int],
        cases: int,
        likeness: Callable[[int, int], float] = lambda case, rule: 0,
        stored: Mapping[int, int] | None = None,
    ) -> None:
        """`likeness` orders the tries. `stored` counts each case's free whole-prompt answers."""
        self._rules, self._cases = rules, range(cases)
        self._likeness, self._stored = likeness, stored or {}
        self._answers: list[dict[frozenset[int], list[Outcome]]] = [{} for _ in self._cases]
        self._unanswered = Counter[int]()
        # By rule: the cases that did as well without it.
        self._spared: dict[int, set[int]] = defaultdict(set)
        self.proofs: dict[int, Proof] = {}
        # By rule: the case that is proving it now.
        self._proving: dict[int, int] = {}
        # The cases that get no answer even with the whole prompt.
        self.errored: set[int] = set()
        self.is_by_rule = len(rules) <= FEW_RULES
        # The rules, or else the cases, that the search is done with.
        self.finished: set[int] = set()

    def run(self) -> Asking[None]:
        if self.is_by_rule:
            return _side_by_side(map(self._try_rule, self._rules))
        return _side_by_side(map(self._try_case, self._cases))

    def is_unguarded(self, rule: int) -> bool:
        """Whether every usable case was asked without the rule, and none was shown to need it."""
        is_done = rule in self.finished if self.is_by_rule else self.finished >= set(self._cases)
        is_tried = is_done and not self._unanswered[rule] and rule not in self.proofs
        return is_tried and not all(map(self.is_unsteady, self._spared[rule]))

    def is_unsteady(self, case: int) -> bool:
        """Whether the case was seen to pass none of its checks steadily."""
        checks = {name for got in self._answers[case].values() for one in got for name in one}
        return bool(checks) and not any(self._may_be_steady(case, name) for name in checks)

    def _try_rule(self, rule: int) -> Asking[None]:
        likeliest = sorted(self._cases, key=lambda case: -self._likeness(case, rule))
        yield from _side_by_side(self._try_without(case, [rule]) for case in likeliest)
        self.finished.add(rule)

    def _try_case(self, case: int) -> Asking[None]:
        # An exception seems needless if it goes with its rule, so neighbours go to different parts.
        rules, chance = self._still_open(self._rules), random.Random(case)
        parts: list[list[int]] = [[] for _ in range(PARTS)]
        for start in range(0, len(rules), PARTS):
            chance.shuffle(parts)
            for part, rule in zip(parts, rules[start:], strict=False):
                part.append(rule)
        for part in parts:
            yield from self._try_without(case, sorted(part, key=lambda r: -self._likeness(case, r)))
        self.finished.add(case)

    def _try_without(self, case: int, rules: list[int]) -> Asking[None]:
        """Finds which of these rules the case needs. An error only narrows down its own cause."""
        if case in self.errored or not (rules := self._still_open(rules)):
            return
        try:
            yield from self._ask(case, WHOLE, self._stored.get(case, 0))
            yield from self._find_needed(case, rules)
        except _NoAnswerError:
            try:
                yield from self._ask_again(case, WHOLE)
            except _NoAnswerError:
                self.errored.add(case)
                return
            if len(rules) == 1:
                self._unanswered[rules[0]] += 1
                return
            yield from self._try_without(case, rules[: len(rules) // 2])
            yield from self._try_without(case, rules[len(rules) // 2 :])

    def _find_needed(self, case: int, rules: list[int]) -> Asking[None]:
        wrong_suspects = 0
        while (rules := self._still_open(rules)) and not self.is_unsteady(case):
            if wrong_suspects == MAX_WRONG_SUSPECTS:
                for rule in rules:
                    yield from self._find_needed(case, [rule])
                return
            with suppress(_ProvenElsewhereError):
                cleared = rules
                if checks := (yield from self._find_lost_checks(case, frozenset(rules))):
                    suspect = yield from self._bisect(case, rules, checks[0])
                    yield from self._prove(case, suspect, checks)
                    wrong_suspects += suspect not in self.proofs
                    cleared = [suspect]
                for rule in cleared:
                    self._spared[rule].add(case)
                rules = [rule for rule in rules if rule not in cleared]

    def _find_lost_checks(self, case: int, without: frozenset[int]) -> Asking[list[str]]:
        """Lists the checks that fail twice without these rules, and pass with the whole prompt."""
        [first] = yield from self._ask(case, without, 1)
        lost = []
        for check in (name for name, passed in first.items() if not passed):
            while self._may_be_steady(case, check):
                passed, failed = self._count(case, without, check)
                if passed > failed:
                    break
                if failed - passed < 2:
                    yield from self._ask_again(case, without)
                elif not self._count(case, WHOLE, check)[0]:
                    yield from self._ask_again(case, WHOLE)
                else:
                    lost.append(check)
                    break
        return lost

    def _bisect(self, case: int, rules: list[int], check: str) -> Asking[int]:
        """Finds the rule that makes the check fail, as the rules are removed in their order."""
        harmless, harmful = 0, len(rules)
        likeness = [self._likeness(case, rule) for rule in rules[:2]]
        middle = 1 if likeness[0] > likeness[-1] else harmful // 2
        while harmful - harmless > 1:
            [outcome] = yield from self._ask(case, frozenset(rules[:middle]), 1)
            harmless, harmful = (middle, harmful) if outcome.get(check) else (harmless, middle)
            middle = (harmless + harmful) // 2
        return rules[harmless]

    def _prove(self, case: int, rule: int, checks: list[str]) -> Asking[None]:
        """Asks until one of the checks is shown to need this rule alone, or none can be."""
        alone = frozenset([rule])
        needed_odds = STEADY_ODDS_BY_RULE if self.is_by_rule else STEADY_ODDS
        yield from self._wait_for_other_proofs(case, alone)
        self._proving[rule] = case
        try:
            for check in checks:
                while self._may_be_steady(case, check):
                    passed, failed = self._count(case, alone, check)
                    steady, slipped = self._count(case, WHOLE, check)
                    if passed - failed > 1:
                        break
                    if failed - passed < LEAD:
                        yield from self._ask_again(case, alone)
                    elif steady - slipped < LEAD or self._steady_odds(case, check) < needed_odds:
                        yield from self._ask_again(case, WHOLE)
                    else:
                        good = self._list_results(case, WHOLE, check).index(True)
                        bad = self._list_results(case, alone, check).index(False)
                        probes = Probe(case, WHOLE, good), Probe(case, alone, bad)
                        self.proofs[rule] = Proof(check, *probes)
                        return
        finally:
            del self._proving[rule]

    def _wait_for_other_proofs(self, case: int, rules: frozenset[int]) -> Asking[None]:
        """Keeps two cases from paying to prove the same rule."""
        while any(self._proving.get(rule, case) != case for rule in rules):
            yield []
        if not rules.isdisjoint(self.proofs):
            raise _ProvenElsewhereError

    def _ask_again(self, case: int, without: frozenset[int]) -> Asking[list[Outcome]]:
        return self._ask(case, without, len(self._answers[case].get(without, ())) + 1)

    def _ask(self, case: int, without: frozenset[int], count: int) -> Asking[list[Outcome]]:
        """Returns the first `count` answers, asking for those that are not known yet."""
        yield from self._wait_for_other_proofs(case, without)
        known, errors = self._answers[case].setdefault(without, []), 0
        while len(known) < count:
            probe = Probe(case, without, len(known))
            if (outcome := (yield [probe])[probe]) is None:
                # An error gets one more try.
                if (errors := errors + 1) > 1:
                    raise _NoAnswerError
            # The search for another rule may have asked for the same answer in this round.
            elif len(known) == probe.repeat:
                known.append(outcome)
        return known[:count]

    def _still_open(self, rules: Iterable[int]) -> list[int]:
        return [r for r in rules if r not in self.proofs and self._unanswered[r] < MAX_UNANSWERED]

    def _count(self, case: int, without: frozenset[int], check: str) -> tuple[int, int]:
        """Counts the known answers that pass the check, and those that do not."""
        results = self._list_results(case, without, check)
        return results.count(True), results.count(False)

    def _list_results(self, case: int, without: frozenset[int], check: str) -> list[bool]:
        return [outcome.get(check, False) for outcome in self._answers[case].get(without, ())]

    def _steady_odds(self, case: int, check: str) -> float:
        """How much better a steady check explains the case's answers than a tossed coin does.

        A steady check passes with the whole prompt, and keeps to one result with any other.
        """
        right, wrong, odds = 2 * (1 - NOISE), 2 * NOISE, 1.0
        for without in self._answers[case]:
            passed, failed = self._count(case, without, check)
            if_passing, if_failing = right**passed * wrong**failed, right**failed * wrong**passed
            odds *= (if_passing + if_failing) / 2 if without else if_passing
        return odds

    def _may_be_steady(self, case: int, check: str) -> bool:
        passed, failed = self._count(case, WHOLE, check)
        return failed - passed < 2 and self._steady_odds(case, check) > UNSTEADY_ODDS


def estimate_answers(rules: int, cases: int) -> int:
    """About how many answers a search takes if a little over half of the rules are guarded."""
    if rules <= FEW_RULES:
        return round(rules * (0.7 * cases + 5))
    return round(2.4 * cases + 9 * rules)


def _side_by_side(searches: Iterable[Asking[None]]) -> Asking[None]:
    """Runs searches in step, asking for their answers together.

    It starts with one, and each that ends makes room for two. The first ones find the rules that
    most cases need, which the others then do not pay to find again.
    """
    waiting, room = iter(searches), 1
    running: dict[Asking[None], list[Probe]] = {}
    while True:
        while len(running) < min(room, MAX_SIDE_BY_SIDE) and (search := next(waiting, None)):
            if (probes := next(search, None)) is not None:
                running[search] = probes
        if not running:
            return
        outcomes = yield list(dict.fromkeys(p for probes in running.values() for p in probes))
        for search in list(running):
            try:
                running[search] = search.send(outcomes)
            except StopIteration:
                del running[search]
                room += 1
