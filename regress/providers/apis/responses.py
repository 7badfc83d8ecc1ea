"""OpenAI's Responses."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from regress.providers.apis import endings
from regress.providers.apis.base import (
    SYSTEM_ROLES,
    Api,
    Message,
    Request,
    ToolResult,
    Usage,
    as_object,
    count,
    given_params,
    joined,
    nest,
    objects_in,
    service_tier,
    tool_call,
)
from regress.providers.apis.chat import CHAT
from regress.records.base import as_text
from regress.records.case import ToolCall

_CAP = "max_output_tokens"


class Responses(Api):
    name = "responses"
    path = "/responses"
    reserved = (*CHAT.reserved, "input", "store", "background")
    renamed: ClassVar[Mapping[str, str]] = {"reasoning_effort": "reasoning.effort"}
    # The assistant's text is of a type that takes no marker.
    marked_roles = (*SYSTEM_ROLES, "user")
    turns_key = "input"
    text_part = "input_text"

    def cap_names(self, address: str) -> list[str]:
        return [_CAP]

    def body(self, model: str, request: Request, mode: str, cap_name: str) -> dict[str, Any]:
        items = self.translate(request.messages_for(mode))
        # Unless it is told not to, the provider keeps each request and its reply.
        body = {"model": model, "input": items, **given_params(request, cap_name), "store": False}
        nest(body, "reasoning", effort=body.pop("reasoning_effort", None))
        nest(body, "text", verbosity=body.pop("verbosity", None))
        if function := as_object(body.get("tool_choice")).get("function"):
            body["tool_choice"] = {"type": "function", **as_object(function)}
        if request.tools:
            body["tools"] = [_tool(as_object(tool.get("function"))) for tool in request.tools]
        if request.schema is not None and mode != "instructions":
            strict = {"name": "answer", "strict": True, "schema": request.schema}
            nest(body, "text", format={"type": mode} | (strict if "schema" in mode else {}))
        return body

    def is_answer(self, reply: dict[str, Any]) -> bool:
        if reply.get("status") == "incomplete":
            return not endings.is_server_fault(_reason(reply))
        return reply.get("status") in ("completed", None) and bool(objects_in(reply.get("output")))

    def text(self, reply: dict[str, Any]) -> object:
        parts = _answer_parts(reply)
        return joined(parts, "refusal", "refusal") or joined(parts, "output_text")

    def tool_calls(self, reply: dict[str, Any]) -> list[ToolCall]:
        calls = _output(reply, "function_call")
        return [tool_call(call.get("name"), call.get("arguments")) for call in calls]

    def translate(self, messages: list[Message]) -> list[Message]:
        return [item for message in messages for item in _items(message)]

    def continue_from(self, reply: dict[str, Any], results: Sequence[ToolResult]) -> list[Message]:
        outputs = [
            {"type": "function_call_output", "call_id": call.get("call_id"), "output": result.text}
            for call, result in zip(_output(reply, "function_call"), results, strict=True)
        ]
        return [*objects_in(reply.get("output")), *outputs]

    def usage(self, reply: dict[str, Any]) -> Usage:
        usage = as_object(reply.get("usage"))
        details = usage.get("input_tokens_details")
        return Usage(
            count(usage, "input_tokens") or None,
            count(usage, "output_tokens"),
            count(details, "cached_tokens") or 0,
            count(details, "cache_write_tokens") or 0,
            service_tier=service_tier(reply),
        )

    def failure(self, reply: dict[str, Any], sent: Mapping[str, Any]) -> str | None:
        if any(part.get("type") == "refusal" for part in _answer_parts(reply)):
            return endings.REFUSED
        if reply.get("status") == "incomplete":
            return endings.failure_of(_reason(reply)) or endings.UNFINISHED
        if any(item.get("status") == "incomplete" for item in _output(reply, "message")):
            return endings.UNFINISHED
        # llama.cpp and Ollama call a reply completed even when they cut it off.
        cap = count(sent, _CAP)
        return endings.CUT_OFF if cap and (self.usage(reply).output or 0) >= cap else None


def _items(message: Message) -> Iterator[dict[str, Any]]:
    role, content = message.get("role"), message.get("content")
    calls = objects_in(message.get("tool_calls"))
    if isinstance(content, list):
        content = joined(content, "text") if role == "assistant" else list(map(_part, content))
    else:
        content = as_text(content)
    if role == "tool":
        call_id = message.get("tool_call_id")
        yield {"type": "function_call_output", "call_id": call_id, "output": content}
    elif content or not calls:
        yield {"type": "message", "role": role, "content": content, **_kept(message, "phase")}
    for call in calls:
        function = as_object(call.get("function"))
        yield {
            "type": "function_call",
            "call_id": call.get("id"),
            "name": function.get("name"),
            "arguments": as_text(function.get("arguments")) or "{}",
        }


def _kept(given: object, key: str) -> dict[str, Any]:
    return {key: value} if (value := as_object(given).get(key)) else {}


def _part(part: object) -> object:
    marker = _kept(part, "prompt_cache_breakpoint")
    match part:
        case {"type": "text", "text": text}:
            return {"type": "input_text", "text": text, **marker}
        case {"type": "image_url", "image_url": {"url": url} | str(url) as image}:
            detail = as_object(image).get("detail", "auto")
            return {"type": "input_image", "image_url": url, "detail": detail, **marker}
        case {"type": "file", "file": dict(file)}:
            return {"type": "input_file", **file, **marker}
    return part


def _tool(function: dict[str, Any]) -> dict[str, Any]:
    if function.get("type", "function") != "function":
        # One of the provider's own, such as a search.
        return function
    # Left out, `strict` is on here, and would make every optional argument required.
    return {"type": "function", "strict": False, "parameters": None, **function}


def _output(reply: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    return [item for item in objects_in(reply.get("output")) if item.get("type") == kind]


def _answer_parts(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the parts of the answer, without the commentary that comes on the way to it."""
    messages = (item for item in _output(reply, "message") if item.get("phase") != "commentary")
    return [part for message in messages for part in objects_in(message.get("content"))]


def _reason(reply: dict[str, Any]) -> object:
    return as_object(reply.get("incomplete_details")).get("reason")


RESPONSES = Responses()
