"""What came of contrasting two arms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from regress.gate.decision import Decision
from regress.gate.pairing import Pairing
from regress.gate.questions.base import Answer
from regress.records.run import Confirmation
from regress.stats.tally import Ints


@dataclass(frozen=True)
class Outcome:
    pairing: Pairing
    decision: Decision
    fresh: Sequence[Confirmation] = ()
    # Whatever could not be asked, and why, as sentences for the verdict.
    shortfalls: Sequence[str] = ()
    # Why fewer other wordings of the old side were tried than usual, as sentences.
    wording_notes: Sequence[str] = ()
    # Whether a budget or a limit ended the sampling.
    ran_out: bool = False
    # Whether a gateway's cache took the place of some fresh samples.
    met_a_cache: bool = False
    # How many suites shared the budget of false alarms.
    suites: int = 1
    # As in the eval set: why each case that guards a rule may not break.
    guards: Mapping[str, str] = field(default_factory=dict)

    def causes_hidden_by_a_cache(self) -> set[str]:
        """Returns the cause of each drop that is large enough to fail, but lacked fresh samples."""
        large = (a for a in self.decision.answers if a.drop >= a.question.fail_at)
        return {a.question.cause for a in large if self.met_a_cache and a.too_close}

    def cases_in(self, answer: Answer, rows: Ints | None = None) -> list[int]:
        """Returns the places in the pairing of an answer's cases, or of those with these rows."""
        question = answer.question
        case_of = question.view(self.decision.evidence).screen.case_of
        return sorted(set(case_of[question.rows if rows is None else rows].tolist()))
