"""Bringing two arms onto one eval set, so that like is compared with like."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from regress.checks.checklist import Checklist, find_item_columns
from regress.checks.tool_calls import ToolCalled
from regress.engine.arm import Arm, recorded_sample
from regress.engine.eval_set import EvalSet
from regress.engine.sampler import Sampler, with_crashes_failed
from regress.harnesses.results.rows import CHECK
from regress.records.case import CaseResult, Sample
from regress.records.errors import BudgetSpentError, CannotEvaluateError, UnavailableError
from regress.records.gate import MAX_UNSCORED
from regress.records.items import check_of
from regress.records.target import CheckRecord
from regress.records.words import plural
from regress.suite.suite import Suite
from regress.suite.target import input_columns
from regress.verdict.guards.suite_edits import is_same_case

Obstacle = UnavailableError | BudgetSpentError


class UnscoredError(CannotEvaluateError):
    """Answers that had a score lost it when they were held to other checks or another arm."""


class Aligned(NamedTuple):
    old: Arm
    new: Arm
    # Why an arm lacks some cases, if one does.
    obstacle: Obstacle | None


class ArmSamples(NamedTuple):
    by_case: dict[str, list[Sample]]
    # The ids of the cases whose samples are not from the arm's stored answers.
    asked: set[str]
    obstacle: Obstacle | None


async def align_both(old: Arm, new: Arm, eval_set: EvalSet, sampler: Sampler) -> Aligned:
    """Gives both arms samples of the eval set, and has pairwise checks compare them."""
    after, _, new_obstacle = await align(new, eval_set, sampler)
    # One target on both sides is not asked twice.
    known = after if old.is_same_as(new) else {}
    before, asked, old_obstacle = await align(
        _without_folded_failures(old, after), eval_set, sampler, known
    )
    old = replace(old, asked_now=old.asked_now | asked)
    for id_ in before.keys() & after.keys():
        after[id_] = with_crashes_failed(after[id_], before[id_])
        before[id_] = with_crashes_failed(before[id_], after[id_])

    async def judge(job: tuple[CaseResult, int]) -> None:
        case, index = job
        rivals = before[case.id]
        pair = rivals[index % len(rivals)], after[case.id][index]
        judged[case.id][index] = await sampler.compare(pair, (old, new), case, eval_set.pairwise, 0)

    obstacle = new_obstacle or old_obstacle
    if eval_set.pairwise:
        judged = {id_: list(samples) for id_, samples in after.items()}
        paired = [case for case in eval_set.cases if case.id in before and case.id in after]
        jobs = [(case, index) for case in paired for index in range(len(after[case.id]))]
        try:
            await sampler.each(f"Comparing with the {old.name}'s answers", jobs, judge)
        except BudgetSpentError as spent:
            # Some still hold their verdict against another arm.
            return Aligned(old.with_samples({}, eval_set), new.with_samples(after, eval_set), spent)
        after = judged
    return Aligned(old.with_samples(before, eval_set), new.with_samples(after, eval_set), obstacle)


def _without_folded_failures(old: Arm, new: Mapping[str, list[Sample]]) -> Arm:
    """Drops the failures that release 1.1 stored as one score for all of a harness's checks.

    They would hide a loss on any one check, so those cases are asked again.
    """

    def is_folded(case: CaseResult) -> bool:
        names = {name for sample in new.get(case.id, ()) for name in sample.scores}
        failures = [sample for sample in case.samples if sample.passed is False]
        return len(names) > 1 and any(
            s.scores.keys() == {CHECK} - names for s in failures if s.scores
        )

    if not old.target.is_harness:
        return old
    return replace(old, stored={id_: c for id_, c in old.stored.items() if not is_folded(c)})


async def align(
    arm: Arm, eval_set: EvalSet, sampler: Sampler, known: Mapping[str, list[Sample]] | None = None
) -> ArmSamples:
    """Gets the arm's samples of the eval set: stored ones, else scored again, else asked for."""
    # An imported run does not say which checks scored it, and is taken at its word.
    is_scored = not arm.scored_by or arm.scored_by >= eval_set.checks.keys()
    has_others = bool(arm.scored_by - eval_set.checks.keys())
    checks, records = eval_set.checks.values(), eval_set.records
    compares_answers = bool(eval_set.pairwise)
    needs_observing = not arm.target.is_prompt and any(isinstance(c, ToolCalled) for c in checks)
    checklists = [check for check in checks if isinstance(check, Checklist)]
    aligned: dict[str, list[Sample]] = {}
    to_score: list[tuple[CaseResult, Sample]] = []
    to_ask: list[CaseResult] = []
    for case in eval_set.cases:
        then = arm.stored.get(case.id)
        is_same = then and is_same_case(then, arm.columns, case, eval_set.columns)
        is_answered = is_same or has_only_other_items(arm, case, eval_set, sampler.suite)
        samples = then.samples if then and is_answered else []
        if compares_answers and any(s.scored and not s.has_its_answer for s in samples):
            samples = []
        if needs_observing and any(s.output is not None and s.calls is None for s in samples):
            samples = []
        answers = [s for s in samples if s.output is not None or s.failure]
        # An item's name depends on what may be stored, which may have changed since.
        items = {c.name_of(item, sampler.session) for c in checklists for item in c.items_of(case)}
        has_scores = (
            is_scored and is_same and all(items <= s.scores.keys() for s in samples if s.scores)
        )
        if has_scores and samples and (arm.is_current or any(s.scored for s in samples)):
            aligned[case.id] = (
                [keep_only_checks(records, s) for s in samples] if has_others else samples
            )
        elif answers and not any(answer.masked for answer in answers):
            to_score += [(case, answer) for answer in answers]
        elif known and case.id in known:
            aligned[case.id] = known[case.id]
        elif then and then.values and "column" in arm.target.settings:
            to_score.append((case, recorded_sample(arm.target, then)))
        else:
            to_ask.append(case)

    asked = {case.id for case in to_ask}
    asked |= {id_ for id_, samples in (known or {}).items() if aligned.get(id_) is samples}

    async def score_again(job: tuple[CaseResult, Sample]) -> None:
        case, answer = job
        scored = await sampler.score(answer, arm, case, checks, slot=0)
        aligned.setdefault(case.id, []).append(scored)

    try:
        await sampler.each(f"Scoring the {arm.name}'s answers again", to_score, score_again)
        aligned |= await sampler.screen(f"Asking the {arm.name}", arm, to_ask, checks)
    except (UnavailableError, BudgetSpentError) as obstacle:
        return ArmSamples(aligned, asked, obstacle)
    return ArmSamples(aligned, asked, None)


def has_only_other_items(arm: Arm, case: CaseResult, eval_set: EvalSet, suite: Suite) -> bool:
    """Whether the arm's stored case differs only in a checklist's items, so its answers hold."""
    then = arm.stored.get(case.id)
    if not (then and then.values and case.values) or then.fingerprint == case.fingerprint:
        return False
    checks = [*eval_set.checks.values(), *suite.checks]
    items = find_item_columns(checks, input_columns(suite.config, arm.target))
    rest = {*arm.columns, *eval_set.columns} - items
    return bool(items) and then.fingerprint_of(rest) == case.fingerprint_of(rest)


def require_still_scored(before: Arm, after: Arm, against: Arm) -> None:
    """Raises if many cases lost their score, as a comparison without them could pass wrongly."""
    lost = [
        case
        for id_, case in after.stored.items()
        if case.pass_rate is None and id_ in before.stored
        if before.stored[id_].pass_rate is not None
    ]
    if len(lost) > MAX_UNSCORED * len(after.stored):
        raise UnscoredError(
            f"{plural(len(lost), 'case')} could not be scored against the {against.name} "
            f"({lost[0].samples[0].error})."
        )


def keep_only_checks(checks: Sequence[CheckRecord], sample: Sample) -> Sample:
    if not sample.scores or any(check.is_harness for check in checks):
        return sample
    names = {check.name for check in checks}
    scores = {
        name: score for name, score in sample.scores.items() if {name, check_of(name)} & names
    }
    passed = not sample.failure and all(score.passed for score in scores.values())
    return sample.model_copy(update={"scores": scores, "passed": passed})
