"""Deciding a list of questions: on fresh samples, or on those in hand."""

from collections.abc import Sequence
from dataclasses import dataclass

from regress.gate.changes import confirm_broken, confirm_gain
from regress.gate.evidence import Asking, Evidence, Screen
from regress.gate.questions.base import Answer, Level, Question
from regress.gate.sequential import settle
from regress.records.gate import Gate, exactly
from regress.records.verdict import Method
from regress.stats.exact import p_value
from regress.stats.tally import paired


@dataclass(frozen=True)
class Decision:
    evidence: Evidence
    answers: list[Answer]
    method: Method
    # Of the drop over all cases.
    p_value: float
    gained: bool = False

    def answer(self, kind: type[Question]) -> Answer | None:
        return next((answer for answer in self.answers if isinstance(answer.question, kind)), None)

    def level(self, cause: str) -> Level:
        """The worst of the answers that have this cause."""
        return max((a.level for a in self.answers if a.question.cause == cause), default=Level.PASS)


def investigate(
    screen: Screen, questions: Sequence[Question], gate: Gate, *, lists_cases: bool
) -> Asking[Decision]:
    """Unless it `lists_cases`, broken ones are confirmed only when there is an alarm."""
    evidence = Evidence(screen)
    answers, doubts = yield from settle(evidence, questions)
    answers += [_best_so_far(question, evidence) for question in _decidable(doubts, screen)]
    has_alarm, gained = any(answer.level for answer in answers), False
    if screen.asks_old and not has_alarm:
        gained = yield from confirm_gain(evidence, exactly(gate.warn))
    # Taken now, since the samples that follow go only to cases that look broken.
    p = _main_p_value(evidence, questions, answers)
    if lists_cases or has_alarm:
        yield from confirm_broken(evidence)
    for question in questions:
        yield from question.follow_up(evidence)
    method: Method = "confirmed" if (evidence.old + evidence.new).samples.any() else "screened"
    return Decision(evidence, answers, "cut_short" if evidence.cut_short else method, p, gained)


def decide_on_screen(screen: Screen, questions: Sequence[Question], *, test: bool) -> Decision:
    """Nothing is asked again. Without `test`, the limits are plain thresholds."""
    answers = [
        question.decide_unconfirmed(screen.old, screen.new, test=test)
        for question in _decidable(questions, screen)
    ]
    gained = any(
        q.decide_unconfirmed(screen.new, screen.old, test=test).level for q in questions[:1]
    )
    evidence = Evidence(screen)
    p = _main_p_value(evidence, questions, answers)
    return Decision(evidence, answers, "stored" if test else "plain", p, gained)


def _decidable(questions: Sequence[Question], screen: Screen) -> list[Question]:
    """When the target has changed, the two sides' samples say nothing about the provider."""
    return [q for q in questions if q.cause != "provider" or not screen.asks_old]


def _best_so_far(question: Question, evidence: Evidence) -> Answer:
    """A spent budget must not turn a large drop green, even where it is still unproven."""
    answer = question.decide_unconfirmed(*evidence.best(), test=True)
    is_large = answer.too_close and answer.drop >= question.fail_at
    return answer._replace(level=Level.WARN) if is_large else answer


def _main_p_value(
    evidence: Evidence, questions: Sequence[Question], answers: Sequence[Answer]
) -> float:
    if main := next((answer for answer in answers if answer.question is questions[0]), None):
        return main.p_value
    differs = evidence.screen.differs
    is_confirmed = differs.any() and paired(evidence.old, evidence.new)[differs].all()
    sides = evidence if is_confirmed else evidence.screen
    return p_value(sides.old, sides.new)
