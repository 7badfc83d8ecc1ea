"""Which candidate is recommended, and the headline that says why."""

from datetime import UTC, datetime

import pytest

from regress.records.trial import Candidate, Entry, MeasureChange, Trial
from regress.trial.rules import recommend
from regress.trial.views.text import headline

BETTER = MeasureChange(delta=0.1, interval=(0.03, 0.17), limit=0.08)
LUCKY = MeasureChange(delta=0.02, interval=(-0.03, 0.07), limit=0.08)
LOWER_SCORE = MeasureChange(check="tone", delta=-0.2, interval=(-0.3, -0.1), limit=0.5)


def candidate(cost, *changes, latency=1000, model="new"):
    figures = {"cost_usd": cost, "latency_ms": latency, "changes": list(changes or [LUCKY])}
    return Candidate(model=model, verdict="pass", shown=True, **figures)


def headline_of(base_cost, *candidates):
    base = Entry(model="old", cases=100, cost_usd=base_cost, latency_ms=1000)
    about = {"trial_id": "t", "suite": "s", "created_at": datetime.now(UTC), "risk": 0.05}
    chosen = recommend(candidates, base)
    return headline(
        Trial(limit=0.08, base=base, candidates=list(candidates), recommended=chosen, **about)
    )


@pytest.mark.parametrize(
    ("base_cost", "tried", "is_recommended", "said"),
    [
        (1, candidate(0.5), True, "It costs 50% less than the base."),
        (1, candidate(2), False, "is about as good, but costs 100% more"),
        (1, candidate(0.98), False, "costs about the same"),
        (0, candidate(1), False, "costs more than the base"),
        (0, candidate(0), False, "costs about the same"),
        (1, candidate(None), False, "its cost is unknown"),
        (None, candidate(1), False, "the base's cost is unknown"),
        (1, candidate(2, BETTER), True, "better by 10.0 points of pass rate, though it costs 100%"),
        (1, candidate(None, BETTER), True, "its cost is unknown"),
        (1, candidate(2, BETTER, LOWER_SCORE), False, "costs 100% more"),
        (1, candidate(1, latency=500), True, "answers in 500 ms"),
        (1, candidate(1, latency=900), False, "costs about the same"),
        (1, candidate(2, latency=500), False, "costs 100% more"),
    ],
)
def test_only_a_gain_is_a_reason_to_leave_the_base(base_cost, tried, is_recommended, said):
    found = headline_of(base_cost, tried)
    assert found.startswith("Recommended: `new`." if is_recommended else "Keep the base, `old`.")
    assert said in found


def test_a_better_and_dearer_candidate_is_named_beside_the_cheaper_choice():
    found = headline_of(1, candidate(3, BETTER, model="big"), candidate(0.5))
    assert found.startswith("Recommended: `new`.")
    assert "`big` is better by 10.0 points of pass rate, though it costs 200% more" in found
