"""How the allowed false alarms are shared among the gate's questions, and among its looks."""

from typing import NamedTuple

# The most fresh samples that one side is asked for on one case.
CAP = 10


class Budget(NamedTuple):
    """The chance of a false failure, and of a false warning, that one question may spend."""

    fail: float
    warn: float = 0
    # The p-value that counts as real when nothing more can be asked. It is outside the totals.
    unconfirmed: float = 0.05

    def split(self, ways: int) -> "Budget":
        return Budget(*(share / max(ways, 1) for share in self))


# Together these come to 0.2% for failing and 0.8% for warning.
OVERALL = Budget(0.001, 0.0065)
SLICES = Budget(0.0003, unconfirmed=0.01)
MUST_PASS = Budget(0.0002)
DRIFT = Budget(0.0004)
# A provider change fails only scheduled runs, where it is the one question and has OVERALL.
PROVIDER = Budget(0.0005, 0.0005)
# When a change adds cases or checks: the original ones, and their must-pass cases.
ADDITIONS, ADDITIONS_MUST_PASS = Budget(0.00005, 0.0002), Budget(0.00005)
# When a change edits or removes cases or checks: those, as the base had them.
REMOVALS = Budget(0.0003)


class Look(NamedTuple):
    """One round of sampling, and the test that follows it."""

    everywhere: int  # fresh pairs on every case in question
    focus: int  # fresh pairs on those that differed in the screen or are known to be flaky
    share: float = 0  # of a question's budget; with none, the look raises no alarm
    give_up: float = 0  # the p-value above which more samples are unlikely to prove anything
    lead: float = 0  # the old side's lead, in standard deviations, that makes it worth taking


LOOKS = (
    Look(0, 2),
    Look(0, 4, lead=0.9),
    Look(1, 4, 0.15, 0.3, lead=1.2),
    Look(2, 4, 0.1, 0.2),
    Look(3, 6, 0.1, 0.15),
    Look(6, 8, 0.15, 0.06),
    Look(CAP, CAP, 0.5),
)
