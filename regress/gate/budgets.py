"""How the allowed false alarms are shared among the gate's questions, and among its looks."""

from typing import NamedTuple

# The most fresh samples that one side is asked for on one case.
CAP = 10
# A case that passes CAP times on one side and fails CAP times on the other has a p-value of
# 1 in 184,756. With any less than this, the last look could not prove even that.
LEAST_SHARE = 0.000016


class Budget(NamedTuple):
    """The chance of a false failure, and of a false warning, that one question may spend."""

    fail: float
    warn: float = 0
    # The p-value that counts as real when the old side cannot be asked. It is outside the totals.
    unconfirmed: float = 0.05

    def split(self, ways: int) -> "Budget":
        """Returns one share of it, for one of that many questions."""
        return Budget(*(share / max(ways, 1) for share in self))

    def shared_among(self, ways: int) -> "Budget":
        """Returns one of that many parts of it, which stays enough to prove one broken case."""
        fail, warn = (max(s / ways, min(s, LEAST_SHARE)) for s in (self.fail, self.warn))
        return self._replace(fail=fail, warn=warn)


# Together these come to 0.2% for failing and 0.8% for warning.
# The pass rate, each graded check's mean, and the single checks together have equal shares of it.
OVERALL = Budget(0.001, 0.00647)
# It is spent up to three times: on today's test, without what is added, and on the base's test.
SWAPS = Budget(0, 0.00001)
SLICES = Budget(0.0002, unconfirmed=0.01)
MUST_PASS = Budget(0.0002)
DRIFT = Budget(0.0004)
# A provider change fails only scheduled runs, where it is the one question and has OVERALL.
PROVIDER = Budget(0.0005, 0.0005)
# When a change adds cases or checks: the original ones, and their must-pass cases.
ADDITIONS, ADDITIONS_MUST_PASS = Budget(0.00005, 0.0002), Budget(0.00005)
# When a change edits or removes cases or checks: those, as the base had them.
REMOVALS, BASE_TEST = Budget(0.0002), Budget(0.0001, 0.0001)


class Look(NamedTuple):
    """One round of sampling, and the test that follows it."""

    everywhere: int  # fresh pairs on every case in question
    focus: int  # fresh pairs on those that differed in the screen or are known to be flaky
    # Its shares of a question's two budgets. With neither, it raises no alarm.
    fail: float = 0
    warn: float = 0
    give_up: float = 1  # the p-value above which more samples are unlikely to prove anything


# The first looks follow up the cases that flipped, and the rest ask on every case.
FOLLOW_UPS = (Look(0, 1), Look(0, 3), Look(0, 5, warn=0.35))
LOOKS = (
    *FOLLOW_UPS,
    Look(1, 5, 0.15, 0.1, 0.3),
    Look(2, 5, 0.1, 0.1, 0.2),
    Look(4, 6, 0.15, 0.1, 0.1),
    Look(CAP, CAP, 0.4, 0.35),
)
# The shares of the budget for failing that no look has. One is kept for when sampling is cut short,
# and one for losses that fail because the gains beside them are only a rewording's.
CUT_SHORT, OWN_LOSSES = 0.19, 0.01
# When only the new side can be asked again: its fresh samples of every case at each look. Each
# look has this share of the p-value that counts as real there.
ONE_SIDED_LOOKS, ONE_SIDED_SHARE = (4, CAP), 0.25
