"""The cases and the scores that moved, each with the samples that show it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regress.gate.changes import Changes, classify
from regress.gate.evidence import Evidence
from regress.gate.outcome import Outcome
from regress.gate.questions.base import Level
from regress.gate.questions.mean import Mean
from regress.records.case import Sample, mean_score
from regress.records.verdict import CaseChange, Count, ScoreShift
from regress.stats.exact import shuffled_p_value
from regress.stats.means import mean_gap, row_means
from regress.stats.tally import Mask

Classify = Callable[[Evidence], Changes]


class ChangedCases(NamedTuple):
    broken: list[CaseChange]
    fixed: list[CaseChange]
    flaky: list[CaseChange]
    fragile: list[CaseChange]

    @property
    def lost(self) -> list[CaseChange]:
        return self.broken + self.fragile


def case_changes(outcome: Outcome, classify: Classify = classify) -> ChangedCases:
    """Lists the cases whose result changed, must-pass first and then by their fall in score.

    A case is broken if it broke as a whole, or if any one check broke on it.
    """
    evidence, cases = outcome.decision.evidence, outcome.pairing.new
    changes, samples = classify(evidence), _all_samples(outcome)
    counts = [view.pooled() for view in evidence.views]
    is_no_better = (counts[0][0].rates >= counts[0][1].rates).tolist()
    # For each case, the rows of the checks that broke on it, by name.
    broken_checks: dict[int, dict[str, int]] = defaultdict(dict)
    for row in np.flatnonzero(classify(evidence.by_check).broken) if evidence.by_check else ():
        case, name = outcome.pairing.check_rows[row]
        broken_checks[case][name] = int(row)

    def describe(index: int) -> CaseChange:
        checks, (before, after) = broken_checks.get(index, {}), samples[index]
        check = None if changes.broken[index] else next(iter(checks), None)
        (old, new), row = (counts[1], checks[check]) if check else (counts[0], index)
        got_worse = bool(checks) or is_no_better[index]
        return CaseChange(
            id=cases[index].id,
            before=_typical(before, check, passed=got_worse),
            after=_typical(after, check, passed=not got_worse),
            before_count=Count(passed=old.passes[row], total=old.samples[row]),
            after_count=Count(passed=new.passes[row], total=new.samples[row]),
            confirmed=bool(changes.confirmed[index]),
            checks=list(checks) or None,
            failed_before=bool(check) or None,
        )

    falls = np.zeros(len(cases))
    for index, scores in enumerate(evidence.screen.scores):
        if not scores.is_preference:
            before, after = map(row_means, evidence.values(index))
            falls += np.nan_to_num(before - after)

    def listed(mask: Mask) -> list[CaseChange]:
        indexes = sorted(
            np.flatnonzero(mask).tolist(), key=lambda i: (not cases[i].must_pass, -falls[i])
        )
        return [describe(index) for index in indexes]

    lost = changes.broken | np.isin(np.arange(len(cases)), list(broken_checks))
    fragile = lost & _excused_cases(outcome, changes.broken, broken_checks)
    masks = lost & ~fragile, changes.fixed & ~lost, changes.flaky & ~lost, fragile
    return ChangedCases(*map(listed, masks))


def _excused_cases(
    outcome: Outcome, broken: Mask, broken_checks: Mapping[int, Mapping[str, int]]
) -> Mask:
    """The cases on which other wordings of the base lose everything that the change lost."""
    evidence = outcome.decision.evidence
    shared, own = ([np.zeros(len(view.old), bool) for view in evidence.views] for _ in range(2))
    for answer in outcome.decision.answers:
        question, weighed = answer.question, answer.weighed
        if weighed and not isinstance(question, Mean):
            (own if weighed.is_unusual else shared)[question.by_check][weighed.shared] = True
            own[question.by_check][weighed.own] = True
    excused: Mask = shared[0] & broken
    for case, rows in broken_checks.items():
        excused[case] |= shared[1][list(rows.values())].all()
    for view, own_rows in zip(evidence.views, own, strict=True):
        excused &= view.most_by_case(own_rows) == 0
    return excused & ~evidence.screen.must_pass


def score_shifts(outcome: Outcome) -> list[ScoreShift]:
    """Lists each graded check's change in mean, with the worst alarm first."""
    evidence = outcome.decision.evidence
    cause = "change" if evidence.screen.asks_old else "provider"
    answers = {
        answer.question.name: answer
        for answer in outcome.decision.answers
        if isinstance(answer.question, Mean) and answer.question.cause == cause
    }
    shifts = []
    for index, scores in enumerate(evidence.screen.scores):
        if not (both := ~np.isnan(scores.old - scores.new)).any():
            continue
        answer = answers.get(scores.name)
        fall = answer.drop if answer else mean_gap((scores.old - scores.new)[:, None])[0]
        on_screen = np.column_stack([scores.new, scores.old])
        is_notable = answer and (answer.level or answer.too_close or answer.is_excused)
        # A judge's preference has no other list, so its losses are kept even when the run passes.
        fell = _list_fallen(outcome, index) if is_notable or scores.is_preference else []
        shift = ScoreShift(
            name=scores.name,
            is_preference=scores.is_preference,
            before=scores.old[both].mean(),
            after=scores.new[both].mean(),
            delta=float(-fall),
            p_value=answer.p_value if answer else shuffled_p_value(on_screen),
            fell=fell,
            fallen=len(fell) or None,
        )
        shifts.append((answer.level if answer else Level.PASS, shift))
    return [shift for _, shift in sorted(shifts, key=lambda pair: -pair[0])]


def _list_fallen(outcome: Outcome, index: int) -> list[CaseChange]:
    """Lists every case whose score fell, worst first."""
    evidence = outcome.decision.evidence
    scores, samples = evidence.screen.scores[index], _all_samples(outcome)
    before, after = map(row_means, evidence.values(index))
    old, new = evidence.pooled()
    worst_first = np.argsort(after - before, kind="stable").tolist()

    def describe(row: int) -> CaseChange:
        then, now = samples[row]
        return CaseChange(
            id=outcome.pairing.new[row].id,
            before=then[0] if scores.is_preference else _nearest(then, scores.name, before[row]),
            after=now[0] if scores.is_preference else _nearest(now, scores.name, after[row]),
            before_count=Count(passed=old.passes[row], total=old.samples[row]),
            after_count=Count(passed=new.passes[row], total=new.samples[row]),
            confirmed=bool(evidence.new.samples[row]),
            means=(before[row], after[row]),
        )

    # A pairwise verdict is shown with the two answers that it was about: the screen's.
    shows_loss = scores.new < 0 if scores.is_preference else after < before
    rows = [row for row in worst_first if after[row] < before[row] and shows_loss[row]]
    return list(map(describe, rows))


def _all_samples(outcome: Outcome) -> list[tuple[list[Sample], list[Sample]]]:
    fresh = {again.case_id: again for again in outcome.fresh}
    return [
        (old + again.before, case.samples + again.after)
        if (again := fresh.get(case.id))
        else (old, case.samples)
        for old, case in zip(outcome.pairing.old, outcome.pairing.new, strict=True)
    ]


def _typical(samples: Sequence[Sample], check: str | None, *, passed: bool) -> Sample:
    """Picks a sample that has this result, on the one check or as a whole."""

    def rank(sample: Sample) -> tuple[bool, bool, bool]:
        result = sample.passes(check) if check else sample.passed
        return result is not passed, not sample.scored, sample.output is None

    return min(samples, key=rank)


def _nearest(samples: Sequence[Sample], check: str, mean: float) -> Sample:
    def distance(sample: Sample) -> tuple[float, bool]:
        value = mean_score([sample], check)
        return np.inf if value is None else abs(value - mean), sample.output is None

    return min(samples, key=distance)
