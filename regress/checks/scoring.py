"""Scoring one output with every check of the suite."""

from collections.abc import Sequence
from typing import Any

from regress.answers.json_text import read_json
from regress.checks.base import EMPTY, Check, Context
from regress.checks.patterns import violation
from regress.checks.structure import has_shape_of_schema
from regress.checks.trigger import Trigger
from regress.records.case import Sample, Score
from regress.records.errors import SampleError
from regress.records.target import Target
from regress.skills.triggers import is_query

_NOT_JSON, _MISFIT = "the reply is not valid JSON", "the reply does not fit the schema"


async def score(checks: Sequence[Check], schema: dict[str, Any] | None, context: Context) -> Sample:
    """Returns the sample with its scores. It passes if every check does.

    If a check cannot tell, the sample is returned with an error and no scores.
    """
    sample = _without_earlier_failure(context.sample, context.target)
    if is_query(context.target, context.case):
        # The reply is only a choice among skills, which no check of an answer fits.
        checks, schema = [check for check in checks if isinstance(check, Trigger)], None

    def result(**fields: object) -> Sample:
        return sample.model_copy(update={"passed": None, "scores": {}, **fields})

    def failed(**why: str) -> Sample:
        scores: dict[str, Score] = {}
        for check in checks:
            if found := check.score_failed_reply(context):
                scores |= check.name_scores(found, context)
        return result(passed=False, scores=scores, **why)

    if sample.failure:
        return failed()
    if context.target.is_harness and sample.scored:
        # The tool has scored it with its own checks, and its own rule says whether it passes.
        return sample
    if schema is not None and not sample.calls_in_its_answer:
        try:
            value = read_json(context.answer(sample), has_shape_of_schema(schema))
            problem = await violation(context.session, schema, value)
        except ValueError:
            return failed(failure=_NOT_JSON)
        except SampleError as error:
            return result(error=f"the output's schema: {error}", detail=error.detail or None)
        if problem:
            return failed(failure=_MISFIT, detail=problem[:500])
    scores: dict[str, Score] = {}
    for check in checks:
        try:
            if found := await _apply(check, checks, context):
                scores |= check.name_scores(found, context)
        except SampleError as error:
            return result(error=f"{check.name}: {error}", detail=error.detail or None)
    return result(passed=all(found.passed for found in scores.values()), scores=scores)


async def _apply(check: Check, checks: Sequence[Check], context: Context) -> Score | None:
    """Applies a check. It takes an empty answer if any check of the same part allows one."""
    found = await check.apply(context)
    if found and found.reason == EMPTY:
        alike = (c for c in checks if (c.field, c.extract) == (check.field, check.extract))
        if any(other.allows_empty(context) for other in alike):
            return await check.model_copy(update={"allow_empty": True}).apply(context)
    return found


def _without_earlier_failure(sample: Sample, target: Target) -> Sample:
    """Clears a failure that an earlier scoring found, since this one may read the reply better."""
    # A provider that refuses its own model's JSON uses the same words, but gives no timed reply.
    is_the_providers = target.is_prompt and sample.latency_ms is None
    if sample.failure not in (_NOT_JSON, _MISFIT) or sample.output is None or is_the_providers:
        return sample
    return sample.model_copy(update={"failure": None, "detail": None})
