"""One output, through every check."""

from collections.abc import Sequence
from typing import Any

from regress.checks.base import Check, Context
from regress.checks.patterns import violation
from regress.providers.output import read_json
from regress.records.case import Sample
from regress.records.errors import SampleError


async def score(checks: Sequence[Check], schema: dict[str, Any] | None, context: Context) -> Sample:
    """A sample passes when every check does. If one cannot tell, the sample is errored."""
    sample = context.sample

    def result(**fields: object) -> Sample:
        return sample.model_copy(update={"passed": None, "scores": {}, **fields})

    if sample.failure:
        return result(passed=False)
    if schema is not None and not sample.tool_calls:
        try:
            problem = await violation(context.session, schema, read_json(sample.output or ""))
        except ValueError:
            return result(passed=False, failure="the reply is not valid JSON")
        except SampleError as error:
            return result(error=f"the output's schema: {error}", detail=error.detail or None)
        if problem:
            return result(
                passed=False, failure="the reply does not fit the schema", detail=problem[:500]
            )
    scores = {}
    for check in checks:
        try:
            scores[check.name] = await check.apply(context)
        except SampleError as error:
            return result(error=f"{check.name}: {error}", detail=error.detail or None)
    applied = {name: found for name, found in scores.items() if found}
    return result(passed=all(found.passed for found in applied.values()), scores=applied)
