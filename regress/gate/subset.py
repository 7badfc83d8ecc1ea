"""Cases chosen by hand are no sample of the suite, so each is decided alone and no rate is tested.

Here the screen's `must_pass` marks the cases that are known to have broken.
"""

import numpy as np

from regress.gate.budgets import FOLLOW_UPS
from regress.gate.changes import Changes, classify
from regress.gate.decision import Decision
from regress.gate.evidence import Asking, Evidence, Screen
from regress.stats.tally import Floats

# A case is broken when it passes this much less often than it should.
BROKEN_GAP = 0.5
# One pass may be luck, so a broken case passes this many more times before all is called well.
PASSES_TO_MEND = 2


def investigate_each(screen: Screen) -> Asking[Decision]:
    evidence = Evidence(screen)
    yield from _follow_up(evidence)
    if not changes(evidence).broken.any():
        again = screen.must_pass * PASSES_TO_MEND
        yield from evidence.top_up(0 * again, again)
        yield from _follow_up(evidence)
    if evidence.cut_short:
        return Decision(evidence, [], "cut_short")
    return Decision(evidence, [], "confirmed" if evidence.new.samples.any() else "screened")


def changes(evidence: Evidence) -> Changes:
    usual, broken = classify(evidence), _gaps(evidence) >= BROKEN_GAP
    return Changes(broken, usual.fixed & ~broken, usual.flaky & ~broken, usual.confirmed)


def _gaps(evidence: Evidence) -> Floats:
    old, new = evidence.pooled()
    return np.where(evidence.screen.must_pass, 1, old.rates) - new.rates


def _follow_up(evidence: Evidence) -> Asking[None]:
    """A case that fails every time is settled sooner than one that wavers."""
    first, last = FOLLOW_UPS[1].focus, FOLLOW_UPS[2].focus
    for samples in (first, last):
        gaps = _gaps(evidence)
        wanted = samples * ((gaps > 0) & ((gaps < 1) | (samples == first)))
        yield from evidence.top_up(wanted * ~evidence.screen.must_pass, wanted)
