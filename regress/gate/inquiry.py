"""The gate's inquiries: into a change, the provider, slow drift, and an edited test."""

from dataclasses import dataclass, replace

from regress.gate import rules
from regress.gate.changes import PAIRS_TO_CONFIRM, Changes, classify, confirm_broken, confirm_lapsed
from regress.gate.evidence import Asking, Evidence, Screen
from regress.gate.rules import Level, Question
from regress.gate.sequential import Answer, confirm_gain, decide_on_screen, investigate
from regress.records.gate import Gate
from regress.records.verdict import Method
from regress.stats.exact import p_value
from regress.stats.tally import Tally


@dataclass(frozen=True)
class Outcome:
    evidence: Evidence
    answers: list[Answer]
    method: Method
    # Of the overall drop.
    p_value: float
    gained: bool = False
    # One target on both sides, so the stored samples stand against fresh ones.
    unchanged: bool = False

    def answer(self, kind: str) -> Answer | None:
        return next((answer for answer in self.answers if answer.question.kind == kind), None)

    def level(self, kind: str) -> Level:
        levels = (answer.level for answer in self.answers if answer.question.kind == kind)
        return max(levels, default=Level.PASS)

    @property
    def worst(self) -> Level:
        """Leaves out the provider, which is not the change's doing."""
        return max(map(self.level, ("overall", "slice", "must_pass")))

    def best(self) -> tuple[Tally, Tally]:
        """The samples that the estimate of the change rests on."""
        return self.evidence.best(unchanged=self.unchanged)

    def pooled(self) -> tuple[Tally, Tally]:
        """Every sample of each side."""
        evidence, screen = self.evidence, self.evidence.screen
        if self.unchanged:
            return screen.stored, screen.new + evidence.old
        return screen.stored + evidence.old, screen.new + evidence.new

    def changes(self) -> Changes:
        fresh = self.evidence.old if self.unchanged else self.evidence.new
        return classify(*self.pooled(), confirmed=fresh.samples >= PAIRS_TO_CONFIRM - 1)


def into_change(screen: Screen, gate: Gate, *, watch_provider: bool) -> Asking[Outcome]:
    questions = rules.questions_for_change(screen, gate)
    if watch_provider:
        questions.append(rules.provider_question(screen, gate, rules.PROVIDER))
    outcome = yield from _inquire(screen, questions, gate, names_cases=True)
    if watch_provider:
        yield from confirm_lapsed(outcome.evidence)
    return outcome


def into_shared_test(screen: Screen, gate: Gate) -> Asking[Outcome]:
    questions = rules.questions_for_shared_test(screen, gate)
    return (yield from _inquire(screen, questions, gate, names_cases=False))


def into_provider(screen: Screen, gate: Gate) -> Asking[Outcome]:
    """The target is unchanged, so only the provider can have moved."""
    evidence = Evidence(screen)
    question = rules.provider_question(screen, gate, rules.OVERALL)
    answers = yield from investigate(evidence, [question])
    yield from confirm_broken(evidence, unchanged=True)
    yield from confirm_lapsed(evidence)
    p = answers[0].p_value if answers else p_value(screen.stored, screen.new)
    return Outcome(evidence, answers, _method(evidence), p, unchanged=True)


def into_drift(screen: Screen, gate: Gate) -> Asking[Outcome]:
    question = rules.overall_question(screen, gate, rules.DRIFT)
    return (yield from _inquire(screen, [question], gate, names_cases=False))


def into_provider_drift(screen: Screen, gate: Gate) -> Asking[Outcome]:
    return (yield from _test(screen, [rules.provider_question(screen, gate, rules.DRIFT)]))


def into_cases(screen: Screen) -> Asking[Outcome]:
    """Each must-pass case on its own."""
    return (yield from _test(screen, rules.must_pass_questions(screen, rules.BASE_TEST)))


def without_asking(screen: Screen, questions: list[Question], *, test: bool) -> Outcome:
    answers = decide_on_screen(screen, questions, test=test)
    overall = next((a for a in answers if a.question.kind == "overall"), None)
    gained = False
    if overall and overall.drop < 0:
        mirrored = replace(screen, old=screen.new, new=screen.old)
        gained = bool(decide_on_screen(mirrored, [overall.question], test=test)[0].level)
    evidence = Evidence(screen)
    method: Method = "stored" if test else "plain"
    return Outcome(evidence, answers, method, _overall_p(evidence, answers), gained)


def _test(screen: Screen, questions: list[Question]) -> Asking[Outcome]:
    evidence = Evidence(screen)
    answers = yield from investigate(evidence, questions)
    return Outcome(evidence, answers, _method(evidence), _overall_p(evidence, answers))


def _inquire(
    screen: Screen, questions: list[Question], gate: Gate, *, names_cases: bool
) -> Asking[Outcome]:
    evidence = Evidence(screen)
    answers = yield from investigate(evidence, questions)
    gained = False
    if not any(answer.level for answer in answers):
        gained = yield from confirm_gain(evidence, rules.exactly(gate.warn))
    # Taken now, since the samples that follow go only to cases that look broken.
    p = _overall_p(evidence, answers)
    # A second inquiry names cases only if it found something.
    if names_cases or any(answer.level for answer in answers):
        yield from confirm_broken(evidence)
    return Outcome(evidence, answers, _method(evidence), p, gained)


def _overall_p(evidence: Evidence, answers: list[Answer]) -> float:
    if overall := next((a for a in answers if a.question.kind == "overall"), None):
        return overall.p_value
    differs = evidence.screen.differs
    both_ways = differs.any() and evidence.new.samples[differs].all()
    sides = evidence if both_ways else evidence.screen
    return p_value(sides.old, sides.new)


def _method(evidence: Evidence) -> Method:
    if evidence.cut_short:
        return "cut_short"
    return "confirmed" if evidence.old.samples.any() else "screened"
