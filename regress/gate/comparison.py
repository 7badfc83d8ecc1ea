"""Two runs, paired case by case."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regress.gate.evidence import Screen
from regress.gate.inquiry import Outcome
from regress.records.case import CaseResult, Sample
from regress.records.run import Confirmation, Run, count, count_check
from regress.records.summary import usage_of
from regress.records.target import Target
from regress.records.verdict import CaseChange, Comparison, Count, Shift, quoted
from regress.stats.intervals import delta_interval, detectable_drop, unseen_variance
from regress.stats.tally import Mask, Tally, drop


@dataclass(frozen=True)
class Pairing:
    """`new` lists the cases that are scored on both sides, and `old` their other side."""

    new: list[CaseResult]
    old: list[list[Sample]]
    history: list[list[Sample]]

    @classmethod
    def of(
        cls, cases: Sequence[CaseResult], old: dict[str, list[Sample]], earlier: Sequence[Run] = ()
    ) -> "Pairing":
        history: dict[tuple[str, str], list[Sample]] = defaultdict(list)
        for run in earlier:
            for case in run.cases:
                # A cached sample repeats an earlier one, and is no new evidence.
                history[case.id, case.fingerprint] += [s for s in case.samples if not s.cached]
        both = [
            case
            for case in cases
            if any(s.scored for s in case.samples) and any(s.scored for s in old.get(case.id, ()))
        ]
        return cls(
            both,
            [old[case.id] for case in both],
            [history.get((case.id, case.fingerprint), []) for case in both],
        )

    @cached_property
    def slices(self) -> dict[tuple[str, str], list[int]]:
        members = defaultdict(list)
        for index, case in enumerate(self.new):
            for column_and_value in case.slices.items():
                members[column_and_value].append(index)
        return members

    @cached_property
    def screen(self) -> Screen:
        return Screen(
            old=Tally.of(self.old),
            new=Tally.of(case.samples for case in self.new),
            history=Tally.of(self.history),
            must_pass=np.array([case.must_pass for case in self.new], bool),
            slices={f"{c}: {v}": np.array(cases) for (c, v), cases in self.slices.items()},
        )


def compare(
    baseline: Run, run: Run, pairing: Pairing, outcome: Outcome, fresh: Sequence[Confirmation] = ()
) -> Comparison:
    screen, evidence = pairing.screen, outcome.evidence
    old, new = outcome.best()
    before = [sample for samples in pairing.old for sample in samples]
    after = [sample for case in pairing.new for sample in case.samples]
    asks_again = outcome.method in ("confirmed", "screened") and not outcome.unchanged
    broken, fixed, flaky = _case_changes(pairing, outcome, fresh)
    return Comparison(
        baseline_run_id=baseline.run_id,
        baseline_label=baseline.target.label,
        method=outcome.method,
        changes=target_changes(baseline.target, run.target),
        before=count(before),
        after=count(after),
        delta=float(-drop(old, new)),
        interval=delta_interval(old, new, unseen_variance(evidence)),
        p_value=outcome.p_value,
        detectable_drop=None
        if outcome.method == "plain"
        else detectable_drop(*outcome.pooled(), run.gate.warn, fresh=asks_again),
        broken=broken,
        fixed=fixed,
        flaky=flaky,
        checks=[
            Shift(name=c.name, before=count_check(before, c.name), after=count_check(after, c.name))
            for c in run.checks
        ],
        slices=[
            Shift(column=c, name=v, before=_total(screen.old[at]), after=_total(screen.new[at]))
            for (c, v), at in zip(pairing.slices, screen.slices.values(), strict=True)
        ],
        usage_before=usage_of(before),
        usage_after=usage_of(after),
    )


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


def _case_changes(
    pairing: Pairing, outcome: Outcome, fresh: Sequence[Confirmation]
) -> tuple[list[CaseChange], list[CaseChange], list[CaseChange]]:
    changes, (old, new) = outcome.changes(), outcome.pooled()
    asked_again = {again.case_id: again for again in fresh}

    def describe(index: int) -> CaseChange:
        case = pairing.new[index]
        before, after = pairing.old[index], case.samples
        if again := asked_again.get(case.id):
            before = before if outcome.unchanged else before + again.before
            after = after + (again.before if outcome.unchanged else again.after)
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
