"""What a case does from run to run."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from dashboard.outcomes import Outcome, Setup

Habit = Literal["flaky", "always_fails", "never_differs"]
HABIT_NAMES: dict[Habit, str] = {
    "flaky": "Flaky",
    "always_fails": "Always fails",
    "never_differs": "Never tells prompts apart",
}


def habit_of(past: Sequence[tuple[Setup, Outcome]]) -> Habit | None:
    """From the runs that had this version of the case, oldest first."""
    past = [(setup, outcome) for setup, outcome in past if outcome.answers.total]
    alike = defaultdict(list)
    for setup, outcome in past:
        alike[setup.target, setup.checks, setup.provider].append((setup.code, outcome))
    if any(map(_wavers, alike.values())):
        return "flaky"
    scored = [outcome for _, outcome in past]
    if len(scored) > 1 and not any(outcome.ever_passed for outcome in scored):
        return "always_fails"
    # A case that always passes still tells prompts apart if its scores differ.
    is_level = len({o.scores for o in scored if o.result != "uncompared"}) == 1
    differs = not is_level or any(o.ever_failed or o.result in ("won", "lost") for o in scored)
    return "never_differs" if len({setup.target for setup, _ in past}) > 1 and not differs else None


def _wavers(runs: Sequence[tuple[str | None, Outcome]]) -> bool:
    """Of runs with one target as far as it was recorded, each with the version of its code."""
    seen: dict[str, set[bool]] = defaultdict(set)
    for code, outcome in runs:
        if outcome.gate_saw == "flaky" or (outcome.ever_passed and outcome.ever_failed):
            return True
        if code is not None:
            seen[code].add(outcome.ever_passed)
    if any(len(results) > 1 for results in seen.values()):
        return True
    # Code that was not recorded may have changed. It did if the gate says so, and a single flip
    # may be that too.
    if any(outcome.gate_saw == "moved" for _, outcome in runs):
        return False
    flips = sum(a.ever_passed != b.ever_passed for (_, a), (_, b) in pairwise(runs))
    return flips > 1
