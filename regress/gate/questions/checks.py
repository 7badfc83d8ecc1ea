"""Did a single check get worse? A case that already fails another check would hide that."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from regress.gate.budgets import CAP, FOLLOW_UPS, Budget, Look
from regress.gate.evidence import Evidence, Screen
from regress.gate.questions.base import NO_LIMIT, Answer, Level, Question
from regress.gate.questions.must_pass import OneRow
from regress.gate.questions.provider import Provider
from regress.gate.questions.rate import Overall, Rate
from regress.records.gate import Gate, exactly
from regress.records.items import check_of, item_of
from regress.stats.tally import Ints, Mask

# Single checks fail a change only if they lose this many rows' worth. A harmless rewording often
# flips one or two.
FEWEST_TO_FAIL = Fraction(5, 2)
# Two items are enough if they were all that a case met, or one item on both of a suite's two cases.
FEWEST_OF_ALL = Fraction(3, 2)
# A number of cases below this rounds to one. A case with a checklist holds several tests, so losing
# them fails wherever `gate.fail` is about one case.
ABOUT_ONE_CASE = Fraction(3, 2)
# Up to this many cases, two of them are half of the suite.
TINY_SUITE = 4
# The fall in one check's pass rate on one case that counts as breaking it.
BROKEN_CHECK = Fraction(3, 5)
# The share of its limit that a case must have lost so far to be worth more samples.
WORTH_ASKING = Fraction(7, 10)


class CheckRate(Rate):
    """Did the pass rate of one check, one item or a checklist's items together drop?"""


class LoneLoss(OneRow):
    """Did one check break on one case? It is asked in suites so small that one case warns.

    The noise in the check's other cases would drown it in `CheckRate`. It never fails alone: see
    `fail_if_half_lose_an_item`.
    """

    def in_doubt(self, evidence: Evidence, look: Look, answered: Sequence[Answer]) -> bool:
        case = evidence.screen.case_of[self.rows[0]]
        is_reported = evidence.whole.confirmed_flips()[case] > 0 and any(
            isinstance(answer.question, Overall) and answer.level for answer in answered
        )
        may_add_up = bool(item_of(self.name)) and len(evidence.whole.old) <= TINY_SUITE
        return (may_add_up or not is_reported) and super().in_doubt(evidence, look, answered)

    def wants(self, evidence: Evidence, look: Look) -> tuple[Ints, Ints]:
        """Also asks on the check's gains, since one that holds makes up for a loss."""
        pairs, _ = super().wants(evidence, look)
        rows = evidence.screen.checks[self.name]
        pairs[rows[evidence.confirmed_flips()[rows] < 0]] = look.focus - 1
        return pairs, pairs

    def decide(self, evidence: Evidence, look: Look) -> Answer | None:
        answer = super().decide(evidence, look)
        held = evidence.confirmed_flips()
        held[self.rows] = 1
        is_made_up = held[evidence.screen.checks[self.name]].sum() <= 0
        return Answer(self, Level.PASS, Fraction(0), 1) if answer and is_made_up else answer

    def decide_on_screen(self, evidence: Evidence, *, test: bool) -> Answer:
        """Without fresh samples it adds nothing to `CheckRate`."""
        return Answer(self, Level.PASS, Fraction(0), 1)


class CaseCollapse(Question):
    """Did one case lose many of its checks? It is asked in suites so small that one case fails."""

    def in_doubt(self, evidence: Evidence, look: Look, answered: Sequence[Answer]) -> bool:
        old, new = (side[self.rows].rates for side in evidence.pooled())
        is_early = look in FOLLOW_UPS[:2] and (1 - new).mean() >= self.fail_at
        return bool(is_early or (old - new).mean() >= WORTH_ASKING * self.fail_at)

    def _planned(self, screen: Screen, look: Look) -> Ints:
        # One case alone takes about ten pairs to prove.
        return np.full(len(screen.old), CAP if look.everywhere else look.focus)


def check_questions(screen: Screen, gate: Gate, budget: Budget) -> list[Question]:
    """Returns the questions about single checks that the screen makes worth asking.

    Fresh samples know nothing of the screen, so only these share the budget.
    """
    if (checks := screen.by_check) is None:
        return []
    cases, asked = len(screen.old), list[Question]()
    for name, rows in checks.checks.items():
        if rate := _rate_of_check(CheckRate, screen, name, gate, budget):
            asked.append(rate)
        if budget.warn and exactly(gate.warn) * cases <= 1:
            for row in rows[checks.flips[rows] > 0]:
                one = np.array([row])
                asked.append(LoneLoss(one, BROKEN_CHECK, NO_LIMIT, budget, name, by_check=True))
    asked += _rates_of_checklists(screen, gate, budget)
    is_item = _mark_items(checks)
    for case in _cases_that_can_fail_alone(screen, gate):
        rows = np.flatnonzero(checks.case_of == case)
        has_no_item_left = is_item[rows].all() and not checks.new.passes[rows].any()
        fewest = FEWEST_OF_ALL if has_no_item_left else FEWEST_TO_FAIL
        least = max(_limit_for_a_part(gate) * len(rows), fewest)
        # The old side's one stored answer may have been a bad one, so any loss is worth a look.
        if checks.losses[rows].sum() > 0 and (1 - checks.new.rates[rows]).sum() >= least:
            limit = least / len(rows)
            asked.append(CaseCollapse(rows, limit, limit, budget, by_check=True))
    failing = sum(question.fail_at < NO_LIMIT for question in asked)
    share = Budget(
        fail=budget.split(failing).fail,
        warn=budget.split(len(asked)).warn,
        # With no fresh samples the screen is the test, so every check takes its share.
        unconfirmed=budget.split(len(checks.checks)).unconfirmed,
    )
    return [
        replace(question, budget=share if question.fail_at < NO_LIMIT else share._replace(fail=0))
        for question in asked
    ]


def limit_for_whole_cases(screen: Screen, gate: Gate) -> Fraction:
    """Returns the drop in the pass rate that fails.

    In a small suite one lost item fails a whole case, and so would reach `gate.fail`. If all that
    the screen lost is an item or two, of cases that keep other items, then it takes more cases.
    """
    usual = exactly(gate.fail)
    if (checks := screen.by_check) is None:
        return usual
    is_item, lost = _mark_items(checks), checks.flips > 0
    keeps_an_item = np.isin(checks.case_of, checks.case_of[is_item & ~lost])
    is_slight = 0 < int(lost.sum()) < FEWEST_TO_FAIL and (is_item & keeps_an_item)[lost].all()
    return max(usual, FEWEST_TO_FAIL / len(screen.old)) if is_slight else usual


def fail_if_half_lose_an_item(
    answers: Sequence[Answer], evidence: Evidence, gate: Gate
) -> list[Answer]:
    """Turns lost items into a failure if they are on two cases or more, and on half of the suite.

    Each was proven by itself and was not excused. A case that gains as many items does not count.
    """
    if (checks := evidence.by_check) is None:
        return list(answers)
    case_of, cases = checks.screen.case_of, len(evidence.old)
    net = np.bincount(case_of, checks.confirmed_flips(), minlength=cases)
    lost = {
        question: case
        for question, level, *_ in (answer for answer in answers if not answer.unproven)
        if level and type(question) is LoneLoss and item_of(question.name)
        if net[case := int(case_of[question.rows[0]])] > 0
    }
    fewest = max(Fraction(2), max(Fraction(1, 2), exactly(gate.fail)) * cases)
    fails = cases <= TINY_SUITE and len(set(lost.values())) >= fewest
    return [a._replace(level=Level.FAIL) if fails and a.question in lost else a for a in answers]


def _mark_items(checks: Screen) -> Mask:
    is_item = np.zeros(len(checks.old), bool)
    for name, rows in checks.checks.items():
        is_item[rows] = bool(item_of(name))
    return is_item


def _cases_that_can_fail_alone(screen: Screen, gate: Gate) -> list[int]:
    assert screen.by_check
    cases_to_fail = exactly(gate.fail) * len(screen.old)
    if cases_to_fail <= 1:
        return list(range(len(screen.old)))
    with_items = screen.by_check.case_of[_mark_items(screen.by_check)]
    return sorted(set(with_items.tolist())) if cases_to_fail < ABOUT_ONE_CASE else []


def _rates_of_checklists(screen: Screen, gate: Gate, budget: Budget) -> list[Question]:
    """Asks about all of a checklist's items together, since each may be on only one case."""
    checks, parts = screen.by_check, defaultdict(list)
    assert checks
    for name, rows in checks.checks.items():
        if item_of(name):
            parts[check_of(name)].append(rows)
    questions: list[Question] = []
    for name, part in parts.items():
        rows = np.sort(np.concatenate(part))
        warn, fail = (
            max(exactly(limit), FEWEST_TO_FAIL / len(rows))
            for limit in (gate.warn if budget.warn else gate.fail, gate.fail)
        )
        questions.append(CheckRate(rows, warn, fail, budget, name, by_check=True))
    return [question for question in questions if question.has_lost_enough(checks)]


def provider_check_questions(screen: Screen, gate: Gate, budget: Budget) -> list[Question]:
    """Asks whether the provider has made a single check worse.

    The stored samples both open these questions and test them, so every check takes its share.
    """
    checks = screen.by_check.checks if screen.by_check else {}
    share = budget.split(len(checks))
    # The rows of one answer are not independent, which the provider's test would need.
    return [
        question
        for name in checks
        if (question := _rate_of_check(Provider, screen, name, gate, share))
        if screen.by_check and not question.has_several_rows_a_case(screen.by_check)
    ]


def _rate_of_check(
    kind: type[Question], screen: Screen, name: str, gate: Gate, budget: Budget
) -> Question | None:
    """Returns None if the check lost too little, or nothing that the whole cases do not show."""
    checks = screen.by_check
    assert checks
    rows, cases = checks.checks[name], len(screen.old)
    # These limits count rows.
    usual = exactly(gate.fail) * cases
    fewest = FEWEST_OF_ALL if item_of(name) and cases == 2 else FEWEST_TO_FAIL
    fail = max(min(usual, _limit_for_a_part(gate) * len(rows)), fewest)
    warn = min(exactly(gate.warn) * cases, fail) if budget.warn else fail
    question = kind(rows, warn / len(rows), fail / len(rows), budget, name, by_check=True)
    by_case = np.bincount(checks.case_of[rows], checks.losses[rows], minlength=cases)
    # The pass rate does not fail for an item or two: see `limit_for_whole_cases`.
    adds_something = fail < usual or (by_case > screen.losses).any() or fewest < FEWEST_TO_FAIL
    return question if adds_something and question.has_lost_enough(checks) else None


def _limit_for_a_part(gate: Gate) -> Fraction:
    """A check that applies to few cases, like a single case, is held to a slice's limit."""
    return exactly(max(gate.slice_fail, gate.fail))
