"""Chat completions, in whichever dialect the endpoint speaks."""

import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from regress.records.base import as_text
from regress.records.case import Sample, ToolCall
from regress.records.errors import CannotEvaluateError, CrashError, UsageError
from regress.targets.endpoint import Answered, Endpoint, RefusedError
from regress.targets.faults import Fault
from regress.targets.messages import Message
from regress.targets.meter import Meter
from regress.targets.output import without_thinking

MODES = ("json_schema", "json_object", "instructions")
CAP_NAMES = ("max_tokens", "max_completion_tokens")
# These refuse or have deprecated `max_tokens`. Elsewhere it is the name that is never ignored.
_NEW_CAP_HOSTS = ("api.openai.com", ".azure.com", "api.groq.com")
_FORMAT = (
    r"response.?format|json.?schema|json.?object|json mode|structured.output|response.?schema"
    r"|response.?mime|invalid schema|guided|grammar"
)
_OVERFLOW = (
    r"context.(length|window|size)|prompt is too long|too many tokens|maximum number of tokens"
)
_FAILED_GENERATIONS = {
    "json_validate_failed": "the reply is not valid JSON",
    "tool_use_failed": "the tool call is malformed",
}
_CUT_OFF = {
    "length": "the reply was cut off at the token cap",
    "content_filter": "the reply was filtered",
}


@dataclass(frozen=True)
class ChatRequest:
    messages: list[Message]
    params: dict[str, Any] = field(default_factory=dict)
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None


class Chat:
    """One model at one endpoint. What it learns from a refusal holds for the rest of the run."""

    def __init__(self, endpoint: Endpoint, model: str, meter: Meter) -> None:
        self.endpoint, self.model, self._meter = endpoint, model, meter
        self.mode, self.has_answered = MODES[0], False
        self._cap_names = cap_names(endpoint.address)

    def cache_key(self, request: ChatRequest) -> list[object]:
        return [self.endpoint.address, self.model, vars(request)]

    async def ask(self, request: ChatRequest) -> Sample:
        self._meter.start_call()
        while True:
            mode, cap_name = self.mode, self._cap_names[0]
            body = request_body(self.model, request, mode, cap_name)
            try:
                return self._read(await self.endpoint.post("/chat/completions", body, "choices"))
            except RefusedError as refusal:
                if failed := _model_failure(refusal.fault):
                    return failed
                if not self._adapt(refusal.fault, body, mode, cap_name):
                    self._raise_if_about_a_param(refusal.fault, request, cap_name)
                    raise

    def _adapt(self, fault: Fault, body: dict[str, Any], mode: str, cap_name: str) -> bool:
        if "response_format" in body and fault.mentions(_FORMAT):
            self.mode = max(self.mode, MODES[MODES.index(mode) + 1], key=MODES.index)
            return True
        unwanted = r"unsupported|not supported|unknown|unrecognized|not permitted|instead"
        if cap_name in body and fault.mentions(cap_name) and fault.mentions(unwanted):
            self._cap_names = [name for name in self._cap_names if name != cap_name] or [cap_name]
            return self._cap_names[0] != cap_name
        return False

    def _raise_if_about_a_param(self, fault: Fault, request: ChatRequest, cap_name: str) -> None:
        for name in [*request.params, *(["tools"] if request.tools else [])]:
            sent_as = cap_name if name in CAP_NAMES else name
            if fault.mentions(rf"\b{re.escape(sent_as)}\b"):
                raise UsageError(
                    f"The model {self.model!r} refuses `{name}` ({fault.message}). "
                    "Change it or take it out of the suite file."
                )

    def _read(self, answered: Answered) -> Sample:
        self.has_answered = True
        choice = answered.data["choices"][0]
        message, usage = choice["message"], answered.data.get("usage") or {}
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part.get("text") or "" for part in content if isinstance(part, dict))
        # No request has no tokens, so a zero means that they were not counted.
        tokens_in, tokens_out = usage.get("prompt_tokens") or None, usage.get("completion_tokens")
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        cost = self._meter.price(
            self.model, self.endpoint.address, tokens_in, tokens_out or 0, cached
        )
        self._meter.charge(cost)
        functions = [call.get("function") or {} for call in message.get("tool_calls") or ()]
        refusal = message.get("refusal")
        return Sample(
            output=without_thinking(_clean(refusal or content)),
            tool_calls=[
                ToolCall(name=_clean(f.get("name")), arguments=_clean(f.get("arguments")))
                for f in functions
            ]
            or None,
            failure="the model refused" if refusal else _CUT_OFF.get(choice.get("finish_reason")),
            latency_ms=answered.latency_ms,
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            cost_usd=cost,
            served_model=_clean(answered.data.get("model")) or None,
        )


def cap_names(address: str) -> list[str]:
    """The names for the token cap, in the order to try them."""
    host = urlsplit(address).hostname or ""
    return list(CAP_NAMES[::-1] if host.endswith(_NEW_CAP_HOSTS) else CAP_NAMES)


def request_body(model: str, request: ChatRequest, mode: str, cap_name: str) -> dict[str, Any]:
    body: dict[str, Any] = {"model": model, "messages": request.messages}
    body |= {
        cap_name if k in CAP_NAMES else k: v for k, v in request.params.items() if v is not None
    }
    if request.tools:
        body["tools"] = request.tools
    if request.schema is None:
        return body
    if mode == "json_schema":
        strict = {"name": "answer", "strict": True, "schema": request.schema}
        return body | {"response_format": {"type": "json_schema", "json_schema": strict}}
    instruction = f"Reply with JSON only, matching this JSON Schema:\n{json.dumps(request.schema)}"
    first, *rest = request.messages
    if first.get("role") == "system" and isinstance(first.get("content"), str):
        body["messages"] = [first | {"content": f"{first['content']}\n\n{instruction}"}, *rest]
    else:
        body["messages"] = [{"role": "system", "content": instruction}, *request.messages]
    return body | ({"response_format": {"type": "json_object"}} if mode == "json_object" else {})


def _model_failure(fault: Fault) -> Sample | None:
    """Some refusals are really about what the model did with this case."""
    for code, failure in _FAILED_GENERATIONS.items():
        if fault.mentions(code):
            return Sample(output=_clean(fault.body.get("failed_generation")), failure=failure)
    if fault.mentions("content_filter|moderation"):
        return Sample(output="", failure="the provider's content filter refused the request")
    if fault.mentions("rate_limit_exceeded"):
        raise CannotEvaluateError(
            f"One request is larger than the endpoint's limit for a minute ({fault.message}). "
            "Lower `max_tokens`, shorten the prompt, or raise the limit."
        )
    if fault.mentions(_OVERFLOW):
        raise CrashError("the prompt does not fit the model's context", fault.message)
    return None


def _clean(value: object) -> str:
    """JSON can carry half of a surrogate pair, which nothing downstream could encode."""
    return as_text(value).encode(errors="replace").decode()
