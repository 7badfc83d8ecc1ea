"""Chat completions."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from regress.providers.apis import endings
from regress.providers.apis.base import (
    CAP_NAMES,
    Api,
    Message,
    Request,
    ToolResult,
    Usage,
    as_object,
    count,
    given_params,
    joined,
    objects_in,
    service_tier,
    tool_call,
)
from regress.records.case import ToolCall

# These refuse or have deprecated `max_tokens`. Elsewhere it is the name that is never ignored.
_NEW_CAP_HOSTS = ("api.openai.com", ".azure.com", "api.groq.com")


class ChatCompletions(Api):
    name = "chat"
    path = "/chat/completions"
    reserved = ("model", "messages", "response_format", "tools", "stream", "n")
    # Stored chat baselines were asked without this check, and must stay comparable.
    checks_enforcement = False

    def cap_names(self, address: str) -> list[str]:
        host = urlsplit(address).hostname or ""
        return list(CAP_NAMES[::-1] if host.endswith(_NEW_CAP_HOSTS) else CAP_NAMES)

    def body(self, model: str, request: Request, mode: str, cap_name: str) -> dict[str, Any]:
        body: dict[str, Any] = {"model": model, "messages": request.messages_for(mode)}
        body |= given_params(request, cap_name)
        if request.tools:
            body["tools"] = request.tools
        if request.schema is not None and mode != "instructions":
            strict = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": mode} | ({mode: strict} if "schema" in mode else {})
        return body

    def is_answer(self, reply: dict[str, Any]) -> bool:
        """Counts empty text as an answer, and no text if the model was stopped or only reasoned."""
        if _why_stopped(reply):
            return True
        message, ending = _message(reply), _choice(reply).get("finish_reason")
        if endings.is_server_fault(ending):
            return False
        others = (value for key, value in message.items() if key != "role")
        return message.get("content") is not None or any(others)

    def text(self, reply: dict[str, Any]) -> object:
        message = _message(reply)
        content = message.get("content")
        if isinstance(content, list):
            content = joined(content, "text") or joined(content, "output_text")
        return _refusal(message) or content

    def tool_calls(self, reply: dict[str, Any]) -> list[ToolCall]:
        functions = map(_function, _calls(_message(reply)))
        return [tool_call(f.get("name"), f.get("arguments", f.get("input"))) for f in functions]

    def translate(self, messages: list[Message]) -> list[Message]:
        return messages

    def continue_from(self, reply: dict[str, Any], results: Sequence[ToolResult]) -> list[Message]:
        message = _message(reply)
        turns = [{"role": "assistant"} | message]
        for call, result in zip(_calls(message), results, strict=True):
            if call is message.get("function_call"):
                turns.append({"role": "function", "name": call.get("name"), "content": result.text})
            else:
                id_ = call.get("id", "")
                turns.append({"role": "tool", "tool_call_id": id_, "content": result.text})
        return turns

    def usage(self, reply: dict[str, Any]) -> Usage:
        usage = as_object(reply.get("usage"))
        # No request has no tokens, so a zero means that they were not counted.
        given, written = count(usage, "prompt_tokens") or None, count(usage, "completion_tokens")
        if given and (total := count(usage, "total_tokens")):
            # Gemini bills thinking as output, and shows it only in the total.
            written = max(written or 0, total - given)
        details = usage.get("prompt_tokens_details")
        read, write = count(details, "cached_tokens"), count(details, "cache_write_tokens")
        return Usage(given, written, read or 0, write or 0, service_tier=service_tier(reply))

    def failure(self, reply: dict[str, Any], sent: Mapping[str, Any]) -> str | None:
        return endings.REFUSED if _refusal(_message(reply)) else _why_stopped(reply)


def _choice(reply: dict[str, Any]) -> dict[str, Any]:
    choices = reply.get("choices")
    for choice in choices if isinstance(choices, list) else ():
        if isinstance(choice, dict):
            return choice
    return {}


def _message(reply: dict[str, Any]) -> dict[str, Any]:
    return as_object(_choice(reply).get("message"))


def _calls(message: dict[str, Any]) -> list[dict[str, Any]]:
    """Also finds the older `function_call`, and the forms that gateways pass on."""
    calls = objects_in(message.get("tool_calls")) or objects_in([message.get("function_call")])
    parts = [p for p in objects_in(message.get("content")) if p.get("type") == "tool_use"]
    return [call for call in calls or parts if any(_function(call).values())]


def _function(call: dict[str, Any]) -> dict[str, Any]:
    return as_object(call.get("function") or call.get("custom") or call)


def _refusal(message: dict[str, Any]) -> object:
    return message.get("refusal") or joined(message.get("content"), "refusal", "refusal")


def _why_stopped(reply: dict[str, Any]) -> str | None:
    """Returns why the reply ended early, or None if it is whole.

    A router that has no word for the provider's reason says `stop`, and keeps the original.
    """
    choice = _choice(reply)
    if as_object(reply.get("promptFeedback")).get("blockReason"):
        return endings.FILTERED
    return endings.failure_of(choice.get("finish_reason"), choice.get("native_finish_reason"))


CHAT = ChatCompletions()
