"""What the checks that ask a judge share: its settings, its request and its retries."""

import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import Field
from pydantic_core import to_json

from regress.answers.json_text import json_or_none, pieces_of_json
from regress.answers.reasoning import without_reasoning
from regress.checks.base import Context, ModelCheck, shown
from regress.checks.cells import lists_nothing, without_empty_cells
from regress.checks.steps import list_steps
from regress.prompt.images import content_parts
from regress.prompt.templates import columns_in
from regress.providers.apis.base import Request
from regress.providers.prompt_cache import MIN_SHARED_BYTES
from regress.records.base import as_text
from regress.records.case import Case, Sample
from regress.records.errors import SampleError
from regress.targets.json_reply import UnreadableReplyError, ask_for_json

# A grade, and the reason for it.
Verdict = tuple[int, str]
V = TypeVar("V", bound=tuple[Hashable, object])
ATTEMPTS = 3


class Judging(ModelCheck):
    """A check that asks a judge. Its first templated setting says what the judge looks for."""

    templated = ("rubric", "reference", "context")

    reference: Any = None
    """A right answer, shown to the judge."""
    context: Any = None
    """The material that the answer should be supported by."""
    model: str | None = None
    """By default, the baseline's judge, else the suite's model."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Temperature and the like, for the judge. Sent only if given."""

    def skips(self, values: dict[str, Any]) -> bool:
        return any(
            lists_nothing(value) and columns_in(getattr(self, name))
            for name, value in self.prepare(values).items()
        )

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: without_empty_cells(getattr(self, name), v) for name, v in values.items()}

    def _case(self, context: Context) -> Case:
        """Returns the case with its images still as references, to be attached to the request."""
        return context.case

    def messages(
        self, instructions: str, case_input: Any, arguments: dict[str, Any], **answers: Any
    ) -> list[dict[str, Any]]:
        """Builds the judge's messages. Case text goes as JSON strings, which it cannot escape."""
        data = {"input": case_input, **{k: arguments[k] for k in ("context", "reference")}}
        data = {key: value for key, value in data.items() if value is not None}
        text = to_json(data | answers, indent=1).decode()
        # Only the case's images are attached. An answer must not be able to name a file to send.
        _, *images = content_parts(data)
        content = [{"type": "text", "text": text}, *images] if images else text
        return [{"role": "system", "content": instructions}, {"role": "user", "content": content}]

    async def verdict(
        self, request: Request, read: Callable[[dict[str, Any]], V], context: Context
    ) -> V:
        """Asks the judge until it gives a readable verdict, or takes that from the cache.

        `read` must raise ValueError for a JSON object that is no verdict.
        """
        judge = context.session.model(self.connection(context.connection), self.model or "")

        def verdict_in(reply: Sample) -> V:
            verdict = own_verdict(reply, read, request.messages[-1])
            if reply.gateway_hit and context.slot is None:
                # A copied verdict would confirm the judge's noise, however fresh the answer is.
                context.sample.gateway_hit = True
            return verdict

        # One slot for every screening sample, so that an answer given twice is judged once.
        slot = None if context.slot is None else 0
        siblings = self._shared_instructions(request) if context.session.prompt_cache else []
        try:
            return await ask_for_json(
                context.session,
                judge,
                request,
                verdict_in,
                slot=slot,
                attempts=ATTEMPTS,
                siblings=siblings,
            )
        except UnreadableReplyError as error:
            reply = error.reply
        why = f", as {reply.failure}" if reply.failure else ""
        raise SampleError(f"the judge gave no readable verdict{why}", shown(reply.output))

    def _shared_instructions(self, request: Request) -> list[Request]:
        """Returns a request with only the instructions, if they are worth a provider's caching."""
        # The rubric may be in the schema as well as in the instructions.
        rubric = getattr(self, self.templated[0])
        is_long = len(as_text(rubric).encode()) > MIN_SHARED_BYTES / 4
        is_shared = is_long and not columns_in(rubric)
        return [replace(request, messages=request.messages[:1])] if is_shared else []


def own_verdict(reply: Sample, read: Callable[[dict[str, Any]], V], judged: object) -> V:
    """Finds the judge's verdict in its reply, ignoring any that it quotes from `judged`.

    Raises ValueError if there is none, or if there are two that differ.
    """
    text = "" if reply.failure else without_reasoning(reply.output or "")
    if isinstance(whole := json_or_none(text), dict):
        return read(whole)
    quotable, verdicts = _without_layout(as_text(judged)), []
    for piece in pieces_of_json(text):
        value = json_or_none(piece.text)
        if value is None and piece.stands_alone and _without_layout(piece.text) not in quotable:
            raise ValueError("its verdict may be the JSON that is broken")
        if not isinstance(value, dict):
            continue
        entries = (_without_layout(as_text({key: item}))[1:-1] for key, item in value.items())
        if not all(entry in quotable for entry in entries):
            with suppress(ValueError):
                verdicts.append((read(value), "reason" in value))
    # One with a reason has the form that was asked for.
    chosen = [found for found, has_reason in verdicts if has_reason] or [v for v, _ in verdicts]
    if len({grade for grade, _ in chosen}) != 1:
        raise ValueError("there is no one verdict")
    return chosen[-1]


def _without_layout(json_text: str) -> str:
    """Drops spaces, quotes and escapes, so that JSON compares equal however it was quoted."""
    return re.sub(r"\\+[nrt]|[\s\\\"']", "", json_text)


def with_tool_calls(answer: Any, sample: Sample) -> Any:
    """Returns the answer as every judge is shown it: with its calls, and all that led up to it."""
    if calls := [{"name": c.name, "arguments": c.arguments} for c in sample.calls_in_its_answer]:
        answer = calls if answer == "" else {"text": answer, "tool_calls": calls}
    if not sample.is_conversation:
        return answer
    return {"conversation": list_steps(sample)[:-1], "last_reply": answer}


def verdict_schema(reasoning: str, **verdict: dict[str, Any]) -> dict[str, Any]:
    """Builds a reply's schema. The reason comes first, so that the verdict can follow from it."""
    return {
        "type": "object",
        "properties": {"reason": {"type": "string", "description": reasoning}, **verdict},
        "required": ["reason", *verdict],
        "additionalProperties": False,
    }
