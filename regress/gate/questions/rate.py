"""Did the pass rate drop, over all cases or within one slice?"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Self

from regress.gate.budgets import SLICES, Look
from regress.gate.evidence import Evidence, Screen
from regress.gate.questions.base import Answer, Level, Question
from regress.gate.sentences import broke_and_fixed, moved, too_close
from regress.records.gate import Gate, exactly
from regress.records.verdict import Comparison, Finding, quoted
from regress.records.words import plural, points

# A slice that loses less than this many cases' worth has not collapsed, however small it is.
MIN_SLICE_LOSS = 3


class Overall(Question):
    @classmethod
    def findings(
        cls, answers: Sequence[Answer], case_ids: Sequence[str], comparison: Comparison
    ) -> list[Finding]:
        [answer] = answers
        if not answer.level:
            text = f"a drop of {points(answer.drop)} could not be told from noise"
            return [too_close(text)] if answer.too_close else []
        text = moved(comparison, -answer.drop)
        if comparison.broken:
            text = f"{broke_and_fixed(comparison)}, and {text}"
        text = f"{text[0].upper()}{text[1:]}."
        return [Finding(level=answer.level.severity, cause=cls.cause, text=text)]


class Slice(Question):
    @classmethod
    def each(cls, screen: Screen, gate: Gate) -> list[Self]:
        questions = []
        for name, cases in screen.slices.items():
            if MIN_SLICE_LOSS <= len(cases) < len(screen.old):
                limit = max(exactly(gate.slice_fail), Fraction(MIN_SLICE_LOSS, len(cases)))
                questions.append(cls(cases, limit, limit, SLICES.split(len(screen.slices)), name))
        return questions

    def in_doubt(self, evidence: Evidence, look: Look, answered: Sequence[Answer]) -> bool:
        # Once the whole has failed, more calls on a part would not change the verdict.
        has_failed = any(
            isinstance(a.question, Overall) and a.level is Level.FAIL for a in answered
        )
        return not has_failed and super().in_doubt(evidence, look, answered)

    @classmethod
    def findings(
        cls, answers: Sequence[Answer], case_ids: Sequence[str], comparison: Comparison
    ) -> list[Finding]:
        collapsed = sorted((a for a in answers if a.level is Level.FAIL), key=lambda a: -a.drop)
        falls = [f"{quoted(a.question.name)} fell {points(a.drop)}" for a in collapsed[:3]]
        # These are the gate's estimates, which differ from the screen's counts in the tables.
        again = "Asked again, " if comparison.method == "confirmed" else ""
        text = f"{again}{plural(len(collapsed), 'slice')} collapsed: {'; '.join(falls)}."
        return [Finding(level="fail", cause=cls.cause, text=text)] if collapsed else []
