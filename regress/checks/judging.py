"""What the checks that ask a judge share: its settings, its request and its retries."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import Field
from pydantic_core import to_json

from regress.checks.base import Context, ModelCheck, is_empty, shown
from regress.providers.apis.base import Request
from regress.records.case import Sample
from regress.records.errors import SampleError
from regress.targets.templates import columns_in

T = TypeVar("T")
ATTEMPTS = 3


class Judging(ModelCheck):
    templated = ("rubric", "reference", "context")

    rubric: str
    reference: Any = None
    """A right answer, shown to the judge."""
    context: Any = None
    """The material that the answer should rest on."""
    model: str | None = None
    """By default, the baseline's judge, else the suite's model."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Sent to the judge only if given."""

    def skips(self, values: dict[str, Any]) -> bool:
        return any(
            is_empty(value) and columns_in(getattr(self, name)) for name, value in values.items()
        )

    def messages(
        self, instructions: str, case_input: Any, arguments: dict[str, Any], **answers: Any
    ) -> list[dict[str, Any]]:
        """Case text travels as JSON strings, which no text can break out of."""
        data = {"input": case_input, **{k: arguments[k] for k in ("context", "reference")}}
        data = {key: value for key, value in data.items() if value is not None} | answers
        return [
            {"role": "system", "content": instructions},
            {"role": "user", "content": to_json(data, indent=1).decode()},
        ]

    async def verdict(self, request: Request, read: Callable[[Sample], T], context: Context) -> T:
        """`read` raises ValueError for a reply that holds no verdict."""
        judge = context.session.model(self.connection(context.connection), self.model or "")

        async def ask() -> Sample:
            for _ in range(ATTEMPTS):
                reply = await judge.ask(request)
                try:
                    read(reply)
                except ValueError:
                    continue
                return reply
            why = f", as {reply.failure}" if reply.failure else ""
            raise SampleError(f"the judge gave no readable verdict{why}", shown(reply.output))

        # One slot for every screening sample, so that an answer given twice is judged once.
        slot = None if context.slot is None else 0
        return read(await context.session.remembered(judge.cache_key(request), slot, ask))


def or_tool_calls(answer: Any, sample: Sample) -> Any:
    return (
        [c.model_dump() for c in sample.tool_calls]
        if answer == "" and sample.tool_calls
        else answer
    )


def reasoned(reasoning: str, **verdict: dict[str, Any]) -> dict[str, Any]:
    """The schema of a reply. The reason comes first, so that the verdict can follow from it."""
    return {
        "type": "object",
        "properties": {"reason": {"type": "string", "description": reasoning}, **verdict},
        "required": ["reason", *verdict],
        "additionalProperties": False,
    }
