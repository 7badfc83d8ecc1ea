"""An outcome, summed up as the comparison that is stored and shown."""

from collections.abc import Sequence

from regress.gate.budgets import CAP, LOOKS, OVERALL
from regress.gate.changes import classify
from regress.gate.decision import Decision
from regress.gate.outcome import Outcome
from regress.gate.pairing import Pairing
from regress.records.gate import Gate
from regress.records.items import check_of
from regress.records.run import Run, count, count_check
from regress.records.summary import usage_of
from regress.records.target import Target
from regress.records.verdict import CaseChange, Comparison, Count, Shift
from regress.stats.intervals import delta_interval, detectable_drop
from regress.stats.tally import Tally, drop
from regress.verdict.changed_cases import Classify, case_changes, score_shifts
from regress.verdict.target_changes import target_changes


def compare(
    baseline: Run, target: Target, gate: Gate, outcome: Outcome, classify: Classify = classify
) -> Comparison:
    pairing, decision = outcome.pairing, outcome.decision
    evidence, screen = decision.evidence, decision.evidence.screen
    old, new = evidence.samples_for_estimate()
    before = [sample for samples in pairing.old for sample in samples]
    after = [sample for case in pairing.new for sample in case.samples]
    broken, fixed, flaky, fragile = case_changes(outcome, classify)
    known = {case.id for case in baseline.cases}
    return Comparison(
        baseline_run_id=baseline.run_id,
        baseline_label=baseline.target.label,
        method=decision.method,
        changes=target_changes(baseline.target, target),
        added=sum(case.id not in known for case in pairing.new) or None,
        before=count(before),
        after=count(after),
        delta=float(-drop(old, new)),
        interval=delta_interval(old, new, evidence.unseen_variance()),
        p_value=decision.p_value,
        detectable_drop=smallest_detectable(decision, gate, outcome.suites),
        broken=broken,
        fixed=fixed,
        flaky=flaky,
        fragile=fragile,
        excused=any(answer.is_excused for answer in decision.answers) or None,
        scores=score_shifts(outcome),
        checks=_check_shifts(pairing, broken),
        slices=[
            Shift(column=c, name=v, before=_total(screen.old[at]), after=_total(screen.new[at]))
            for (c, v), at in zip(pairing.slices, screen.slices.values(), strict=True)
        ],
        usage_before=usage_of(before),
        usage_after=usage_of(after),
    )


def smallest_detectable(decision: Decision, gate: Gate, suites: int = 1) -> float | None:
    if decision.method == "plain":
        return None
    evidence = decision.evidence
    # An unchanged target is not asked on both sides now, but a change to it would be.
    if decision.method != "stored":
        chance = OVERALL.shared_among(suites).warn * LOOKS[-1].warn
        return detectable_drop(*evidence.pooled(), gate.warn, chance, CAP)
    return detectable_drop(*evidence.pooled(), gate.warn, OVERALL.unconfirmed, pairs=1)


def _check_shifts(pairing: Pairing, broken: Sequence[CaseChange]) -> list[Shift]:
    """Counts each check on both sides, over the cases that it applies to."""
    # A harness declares one check, and may report each of its own under another name.
    declared = (c for c in pairing.checks if not (c.is_preference or c.is_harness))
    cases: dict[str, list[int]] = {check.name: [] for check in declared}
    for index, names in enumerate(pairing.checks_of_cases):
        # A checklist is counted as a whole, and so is each of its items.
        for name in dict.fromkeys([*map(check_of, names), *names]):
            cases.setdefault(name, []).append(index)
    listed = {c.id: {*c.checks, *map(check_of, c.checks)} for c in broken if c.checks}
    shifts = []
    for name, indexes in cases.items():
        before = count_check((s for index in indexes for s in pairing.old[index]), name)
        after = count_check((s for index in indexes for s in pairing.new[index].samples), name)
        # A case with one check does not list it.
        ids = [
            case.id
            for case in broken
            if (name in listed[case.id] if case.checks else case.after.passes(name) is False)
        ]
        if indexes:
            shifts.append(Shift(name=name, before=before, after=after, broken=ids))
    return shifts


def _total(tally: Tally) -> Count:
    return Count(passed=tally.passes.sum(), total=tally.samples.sum())
