"""Screen, confirm, widen, decide.

While calls can be made, only `_decide` raises an alarm, by an exact test on fresh samples at a
share of the budget. Everything else chooses what to sample, from the screen alone, or when to stop.
So the constants here trade calls against sensitivity, and cannot break the false-alarm bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import sqrt

import numpy as np

from regress.gate.evidence import CAP, Asking, Evidence, Screen
from regress.gate.rules import LOOKS, MAX_UNSCORED, Level, Look, Question
from regress.stats.exact import p_value
from regress.stats.tally import Ints, Tally, drop, paired, standard_error

# Pairs on the cases that differ, and the lead, in standard deviations, that keeps a doubt alive.
CONFIRM_ROUNDS = ((2, 0.9), (4, 1.2))
# How many standard errors clear of a limit an estimate must be to settle it before the cap.
CLEAR_TO_FAIL, CLEAR_TO_WARN, CLEAR_TO_PASS = 0.5, 2.0, 3.0
# Leads that make a provider change, or a gain, worth a look.
SUSPECT_PROVIDER, SUSPECT_DEAD_CASES, SUSPECT_GAIN = 2.5, 1.7, 1.7
GAIN_ROUNDS, GAIN_ALPHA = (1, 2, 4), 0.01
STORED_ALPHA, STORED_SLICES_ALPHA = 0.05, 0.01


@dataclass(frozen=True)
class Answer:
    question: Question
    level: Level
    drop: Fraction
    p_value: float

    @property
    def too_close(self) -> bool:
        """Large, but not proven."""
        return self.level < self.question.level_of(self.drop)


def investigate(evidence: Evidence, questions: Sequence[Question]) -> Asking[list[Answer]]:
    """Answers the questions that stay in doubt long enough to be tested; the rest have passed."""
    screen = evidence.screen
    doubts = [question for question in questions if _worth_confirming(screen, question)]
    for pairs, lead in CONFIRM_ROUNDS:
        yield from _draw(evidence, doubts, everywhere=0, focus=pairs)
        if not evidence.cut_short:
            doubts = [q for q in doubts if _survives_confirming(evidence, q, lead)]

    answers: list[Answer] = []
    for look in LOOKS:
        yield from _draw(evidence, doubts, look.everywhere, look.focus)
        if evidence.cut_short:
            # Beside a change, the screen cannot speak for the provider.
            doubts = [q for q in doubts if q.kind != "provider" or len(questions) == 1]
            return answers + _best_so_far(evidence, doubts, questions)
        decided = [_decide(evidence, question, look) for question in doubts]
        answers += [answer for answer, settled in decided if settled]
        doubts = [answer.question for answer, settled in decided if not settled]
        if any(a.level is Level.FAIL and a.question.kind == "overall" for a in answers):
            # The verdict is in. What is left is worth more calls only if it changes the cause.
            doubts = [q for q in doubts if q.kind in ("provider", "must_pass")]
    return answers


def confirm_gain(evidence: Evidence, at_least: Fraction) -> Asking[bool]:
    screen = evidence.screen
    if drop(screen.new, screen.old) < at_least or _screen_lead(screen) > -SUSPECT_GAIN:
        return False
    for pairs in GAIN_ROUNDS:
        yield from evidence.top_up(screen.differs * pairs, screen.differs * pairs)
        if p_value(evidence.new, evidence.old) <= GAIN_ALPHA / len(GAIN_ROUNDS):
            return -drop(*evidence.best()) >= at_least
    return False


def decide_on_screen(screen: Screen, questions: Sequence[Question], *, test: bool) -> list[Answer]:
    """For when nothing is asked again: a paired test at 5%, or plain thresholds."""
    slices = sum(question.kind == "slice" for question in questions)
    answers = []
    for question in questions:
        old, new = screen.old[question.cases], screen.new[question.cases]
        fall = drop(old, new)
        level = question.level_of(fall)
        if question.kind == "slice" and level is Level.PASS:
            continue
        p = p_value(old, new)
        alpha = STORED_SLICES_ALPHA / slices if question.kind == "slice" else STORED_ALPHA
        # One stored pair can prove nothing, and a must-pass case cannot be waved through for that.
        real = p <= alpha or not test or question.kind == "must_pass"
        answers.append(Answer(question, level if real else Level.PASS, fall, p))
    return answers


def _best_so_far(
    evidence: Evidence, doubts: Sequence[Question], questions: Sequence[Question]
) -> list[Answer]:
    """A spent budget must not turn a large drop green, even where it is still unproven."""
    old, new = evidence.best(unchanged=any(q.kind == "provider" for q in doubts))
    answers = decide_on_screen(replace(evidence.screen, old=old, new=new), questions, test=True)
    return [
        replace(answer, level=Level.WARN)
        if answer.too_close
        and answer.drop >= answer.question.fail_at
        and answer.question.kind != "slice"
        else answer
        for answer in answers
        if any(answer.question is doubt for doubt in doubts)
    ]


def _worth_confirming(screen: Screen, question: Question) -> bool:
    if question.kind == "must_pass":
        return True
    losses, flaky = screen.losses[question.cases], screen.stored.mixed[question.cases]
    # Gains do not excuse a steady case that broke, but known flaky cases cancel one another.
    lost = losses[~flaky].clip(min=0).sum() + max(losses[flaky].sum(), 0)
    at_most = losses.sum() + CLEAR_TO_PASS * sqrt((losses**2).sum())
    enough = float(question.warn_at * len(losses)) - 1e-9
    return bool(lost > 0 and min(lost, at_most) >= enough)


def _survives_confirming(evidence: Evidence, question: Question, needed: float) -> bool:
    screen = evidence.screen
    if question.kind == "provider":
        return _screen_lead(screen) >= SUSPECT_PROVIDER or _cases_died(evidence, question)
    old, new = evidence.old[question.cases], evidence.new[question.cases]
    pairs = np.minimum(old.samples, new.samples)
    losses = screen.losses[question.cases]
    lead = losses.sum() + (pairs * (old.rates - new.rates)).sum()
    variance = (losses**2).sum() + (2 * pairs * (old + new).variances).sum()
    return bool(lead >= needed * sqrt(variance))


def _screen_lead(screen: Screen) -> float:
    return float(screen.losses.sum() / sqrt((screen.losses**2).sum() or 1))


def _cases_died(evidence: Evidence, question: Question) -> bool:
    """Whether the old side now always fails more of what it used to pass than the reverse."""
    stored, fresh = evidence.screen.stored, evidence.old
    change = np.where(fresh.samples > 0, stored.rates - fresh.rates, 0)
    died, revived = int((change == 1).sum()), int((change == -1).sum())
    enough = max(float(question.warn_at * len(stored)), SUSPECT_DEAD_CASES * sqrt(died + revived))
    return died - revived >= enough


def _draw(
    evidence: Evidence, doubts: Sequence[Question], everywhere: int, focus: int
) -> Asking[None]:
    screen = evidence.screen
    focused = screen.differs | (screen.stored.mixed & bool(everywhere))
    wanted = np.where(focused, focus, everywhere)
    old: Ints = np.zeros_like(wanted)
    new: Ints = np.zeros_like(wanted)
    for question in doubts:
        cases = question.cases
        old[cases] = np.maximum(
            old[cases], max(focus, everywhere) if question.kind == "must_pass" else wanted[cases]
        )
        if question.kind != "provider":
            new[cases] = old[cases]
    yield from evidence.top_up(old, new)


def _sides(evidence: Evidence, question: Question, look: Look) -> tuple[Tally, Tally]:
    if question.kind == "provider":
        # The stored samples chose which cases got extra draws, so extra draws must not count.
        return evidence.screen.stored, evidence.first_old(look.everywhere)
    return evidence.old[question.cases], evidence.new[question.cases]


def _decide(evidence: Evidence, question: Question, look: Look) -> tuple[Answer, bool]:
    """The answer so far, and whether it is settled."""
    old, new = _sides(evidence, question, look)
    p, error = p_value(old, new), standard_error(old, new)
    covered = int((~paired(old, new)).sum()) <= MAX_UNSCORED * len(old)
    if covered or question.kind == "provider":
        fall = drop(old, new)
    else:
        fall = drop(*(side[question.cases] for side in evidence.best()))

    size = question.level_of(fall)
    if size is Level.FAIL and covered and p <= question.budget.fail * look.share:
        level = Level.FAIL
    elif size and p <= question.budget.warn * look.share:
        level = Level.WARN
    else:
        level = Level.PASS

    if look.everywhere == CAP:
        settled = True
    elif level is Level.FAIL:
        settled = fall - question.fail_at >= CLEAR_TO_FAIL * error
    elif level is Level.WARN:
        settled = question.fail_at - fall > CLEAR_TO_WARN * error
    elif question.kind == "provider":
        settled = not (_cases_died(evidence, question) or (size and p <= look.give_up / 3))
    else:
        settled = p > look.give_up or question.warn_at - fall > CLEAR_TO_PASS * error
    return Answer(question, level, fall, p), settled
