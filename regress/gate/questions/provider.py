"""Does the old target, asked again, do worse than its stored samples?"""

from math import sqrt

import numpy as np

from regress.gate.budgets import CAP, Look
from regress.gate.evidence import Asking, Evidence
from regress.gate.questions.base import Answer, Question
from regress.stats.tally import Ints, Mask, drop

# Leads, in standard deviations, that make a provider change worth a look.
SUSPECT_SCREEN, SUSPECT_DEAD_CASES = 2.5, 1.7


class Provider(Question):
    cause = "provider"

    def wants(self, evidence: Evidence, look: Look) -> tuple[Ints | int, Ints | int]:
        samples, _ = super().wants(evidence, look)
        return (samples, 0) if evidence.screen.asks_old else (0, samples)

    def decide(self, evidence: Evidence, look: Look) -> Answer:
        # The stored samples chose which cases got extra draws, so extra draws must not count.
        stored, fresh = evidence.screen.stored, evidence.repeated(look.everywhere)
        answer = self._tested(stored, fresh, drop(stored, fresh), look)
        if answer.level or look.everywhere == CAP:
            return answer
        is_promising = answer.too_close and answer.p_value <= look.give_up / 3
        return answer._replace(settled=not (is_promising or self._cases_died(evidence)))

    def _still_leads(self, evidence: Evidence, needed: float) -> bool:
        return evidence.screen.lead >= SUSPECT_SCREEN or self._cases_died(evidence)

    def _cases_died(self, evidence: Evidence) -> bool:
        """Whether it now always fails more of what it used to pass than the reverse."""
        stored, fresh = evidence.screen.stored, evidence.repeated()
        change = np.where(fresh.samples > 0, stored.rates - fresh.rates, 0)
        died, revived = int((change == 1).sum()), int((change == -1).sum())
        enough = max(float(self.warn_at * len(stored)), SUSPECT_DEAD_CASES * sqrt(died + revived))
        return died - revived >= enough

    def follow_up(self, evidence: Evidence) -> Asking[None]:
        """Asks again on must-pass cases that have stopped passing, until they pass."""
        asks_old = evidence.screen.asks_old
        for samples in (1, 2, 4, CAP):
            wanted = np.where(_lapsing(evidence), samples, 0)
            yield from evidence.top_up(wanted, wanted * (not asks_old))


def lapsed(evidence: Evidence) -> Mask:
    """Must-pass cases that the old target always passed, and now always fails."""
    exhausted: Mask = evidence.repeated().samples == CAP
    return _lapsing(evidence) & exhausted


def _lapsing(evidence: Evidence) -> Mask:
    still_failing: Mask = (evidence.screen.losses == 1) & (evidence.repeated().passes == 0)
    return evidence.screen.must_pass & still_failing
