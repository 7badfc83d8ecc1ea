"""An outcome, summed up as the comparison that is stored and shown."""

from collections.abc import Sequence

import numpy as np

from regress.gate.budgets import CAP, LOOKS, OVERALL
from regress.gate.changes import classify
from regress.gate.decision import Decision
from regress.gate.outcome import Outcome
from regress.records.case import Sample
from regress.records.gate import Gate
from regress.records.run import Run, count, count_check
from regress.records.summary import usage_of
from regress.records.target import Target
from regress.records.verdict import CaseChange, Comparison, Count, Shift, quoted
from regress.stats.intervals import delta_interval, detectable_drop
from regress.stats.tally import Mask, Tally, drop


def compare(baseline: Run, target: Target, gate: Gate, outcome: Outcome) -> Comparison:
    pairing, decision = outcome.pairing, outcome.decision
    evidence, screen = decision.evidence, decision.evidence.screen
    old, new = evidence.best()
    before = [sample for samples in pairing.old for sample in samples]
    after = [sample for case in pairing.new for sample in case.samples]
    broken, fixed, flaky = _case_changes(outcome)
    return Comparison(
        baseline_run_id=baseline.run_id,
        baseline_label=baseline.target.label,
        method=decision.method,
        changes=target_changes(baseline.target, target),
        before=count(before),
        after=count(after),
        delta=float(-drop(old, new)),
        interval=delta_interval(old, new, evidence.unseen_variance()),
        p_value=decision.p_value,
        detectable_drop=smallest_detectable(decision, gate),
        broken=broken,
        fixed=fixed,
        flaky=flaky,
        checks=[
            Shift(name=name, before=count_check(before, name), after=count_check(after, name))
            for name in outcome.checks
        ],
        slices=[
            Shift(column=c, name=v, before=_total(screen.old[at]), after=_total(screen.new[at]))
            for (c, v), at in zip(pairing.slices, screen.slices.values(), strict=True)
        ],
        usage_before=usage_of(before),
        usage_after=usage_of(after),
    )


def smallest_detectable(decision: Decision, gate: Gate) -> float | None:
    if decision.method == "plain":
        return None
    evidence = decision.evidence
    if decision.method in ("confirmed", "screened") and evidence.screen.asks_old:
        return detectable_drop(*evidence.pooled(), gate.warn, OVERALL.warn * LOOKS[-1].share, CAP)
    return detectable_drop(*evidence.pooled(), gate.warn, OVERALL.unconfirmed, pairs=1)


def target_changes(old: Target, new: Target) -> list[str]:
    changes = []
    if (old.prompt and old.prompt.fingerprint) != (new.prompt and new.prompt.fingerprint):
        changes.append("the prompt")
    if old.model != new.model:
        changes.append(
            f"the model ({quoted(old.model or 'none')} to {quoted(new.model or 'none')})"
        )
    names = {
        "params": "the parameters",
        "endpoint": "the endpoint",
        "input": "the input column",
        "output_schema": "the output schema",
        "tools": "the tools",
        "settings": "the target's settings",
        "sources": "the recorded outputs" if new.kind == "recorded" else "the code",
    }
    return changes + [name for key, name in names.items() if getattr(old, key) != getattr(new, key)]


def _case_changes(outcome: Outcome) -> tuple[list[CaseChange], list[CaseChange], list[CaseChange]]:
    pairing, evidence = outcome.pairing, outcome.decision.evidence
    changes, (old, new) = classify(evidence), evidence.pooled()
    asked_again = {again.case_id: again for again in outcome.fresh}

    def describe(index: int) -> CaseChange:
        case = pairing.new[index]
        before, after = pairing.old[index], case.samples
        if again := asked_again.get(case.id):
            before, after = before + again.before, after + again.after
        got_worse = bool(
            old.passes[index] * new.samples[index] >= new.passes[index] * old.samples[index]
        )
        return CaseChange(
            id=case.id,
            before=_typical(before, passed=got_worse),
            after=_typical(after, passed=not got_worse),
            before_count=Count(passed=old.passes[index], total=old.samples[index]),
            after_count=Count(passed=new.passes[index], total=new.samples[index]),
            confirmed=bool(changes.confirmed[index]),
        )

    def listed(mask: Mask) -> list[CaseChange]:
        indexes = sorted(np.flatnonzero(mask).tolist(), key=lambda i: not pairing.new[i].must_pass)
        return [describe(index) for index in indexes]

    return listed(changes.broken), listed(changes.fixed), listed(changes.flaky)


def _typical(samples: Sequence[Sample], *, passed: bool) -> Sample:
    return min(samples, key=lambda s: (s.passed is not passed, not s.scored, s.output is None))


def _total(tally: Tally) -> Count:
    return Count(passed=tally.passes.sum(), total=tally.samples.sum())
