"""Anthropic's Messages."""

import json
import re
from collections.abc import Mapping, Sequence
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
from regress.records.base import as_text, fingerprint
from regress.records.case import ToolCall
from regress.records.errors import SampleError

# Later versions refuse `temperature`, `top_p` and `top_k` for every model.
VERSION = "2023-06-01"
# The format requires a cap, and thinking counts against it.
DEFAULT_CAP = 8192
_NOT_IN_AN_ID = re.compile(r"[^a-zA-Z0-9_-]")
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
)


class Messages(Api):
    name = "messages"
    path = "/messages"
    reserved = (*CHAT.reserved, "system")
    modes = ("json_schema", "instructions")
    renamed: ClassVar[Mapping[str, str]] = {
        "stop": "stop_sequences",
        "reasoning_effort": "effort",
        "parallel_tool_calls": "disable_parallel_tool_use",
    }
    limits_count_the_cap = False
    cache_marker: ClassVar[dict[str, Any]] = {"cache_control": {"type": "ephemeral"}}
    only_marked_is_cached: ClassVar[dict[str, Any]] = {}

    def takes_cache_markers(self, model: str) -> bool:
        return True

    def turns(self, body: dict[str, Any]) -> list[Message]:
        return [{"role": "system", "content": body.get("system")}, *body["messages"]]

    def with_turns(self, body: dict[str, Any], turns: list[Message]) -> dict[str, Any]:
        system = {"system": turns[0]["content"]} if "system" in body else {}
        return body | system | {"messages": turns[1:]}

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": VERSION, "x-api-key": key}

    def cap_names(self, address: str) -> list[str]:
        return ["max_tokens"]

    def body(self, model: str, request: Request, mode: str, cap_name: str) -> dict[str, Any]:
        # Other servers of this format fail on a system message within the conversation.
        opening, rest = _split_off_system(request.messages_for(mode), "claude" in model.lower())
        body: dict[str, Any] = {"model": model, cap_name: DEFAULT_CAP}
        if system := _system(opening):
            body["system"] = system
        body["messages"] = _turns(rest)
        body |= given_params(request, cap_name)
        if stop := body.pop("stop", None):
            body["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        # The least effort here is `low`, and thinking is turned off by another key.
        if (effort := body.pop("reasoning_effort", None)) == "none":
            body.setdefault("thinking", {"type": "disabled"})
        else:
            nest(body, "output_config", effort="low" if effort == "minimal" else effort)
        if "tool_choice" in body:
            body["tool_choice"] = _tool_choice(body["tool_choice"])
        choice = as_object(body.get("tool_choice", {"type": "auto"}))
        if body.pop("parallel_tool_calls", True) is False and choice.get("type") != "none":
            body["tool_choice"] = choice | {"disable_parallel_tool_use": True}
        if request.tools:
            body["tools"] = [_tool(as_object(tool.get("function"))) for tool in request.tools]
        if request.schema is not None and mode == "json_schema":
            nest(
                body,
                "output_config",
                format={"type": mode, "schema": _without_bounds(request.schema)},
            )
        return body

    def is_answer(self, reply: dict[str, Any]) -> bool:
        """Counts a turn that ends with nothing said as an empty answer."""
        content, ending = reply.get("content"), reply.get("stop_reason")
        if endings.failure_of(ending):
            return True
        is_whole = isinstance(content, list) and not endings.is_server_fault(ending)
        return is_whole and bool(content or ending)

    def text(self, reply: dict[str, Any]) -> object:
        explanation = as_object(reply.get("stop_details")).get("explanation")
        return joined(reply.get("content"), "text") or explanation

    def tool_calls(self, reply: dict[str, Any]) -> list[ToolCall]:
        return [tool_call(call.get("name"), call.get("input")) for call in _calls(reply)]

    def translate(self, messages: list[Message]) -> list[Message]:
        return _turns(messages)

    def continue_from(self, reply: dict[str, Any], results: Sequence[ToolResult]) -> list[Message]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.get("id"), "content": result.text}
            | ({"is_error": True} if result.is_error else {})
            for call, result in zip(_calls(reply), results, strict=True)
        ]
        turns = (("assistant", reply.get("content")), ("user", blocks))
        # A turn with no content is refused, even if the model gave it.
        return [{"role": role, "content": content} for role, content in turns if content]

    def is_paused(self, reply: dict[str, Any]) -> bool:
        return reply.get("stop_reason") == "pause_turn"

    def usage(self, reply: dict[str, Any]) -> Usage:
        usage = reply.get("usage")
        read = count(usage, "cache_read_input_tokens") or 0
        write = count(usage, "cache_creation_input_tokens") or 0
        # `input_tokens` leaves both out.
        given = (count(usage, "input_tokens") or 0) + read + write
        for_an_hour = count(as_object(usage).get("cache_creation"), "ephemeral_1h_input_tokens")
        written, tier = count(usage, "output_tokens"), service_tier(usage)
        return Usage(given or None, written, read, write, for_an_hour or 0, tier)

    def failure(self, reply: dict[str, Any], sent: Mapping[str, Any]) -> str | None:
        return endings.failure_of(reply.get("stop_reason"))


def _calls(reply: dict[str, Any]) -> list[dict[str, Any]]:
    return [block for block in objects_in(reply.get("content")) if block.get("type") == "tool_use"]


def _split_off_system(
    messages: list[Message], takes_later_ones: bool
) -> tuple[list[Message], list[Message]]:
    """Separates the system messages that go at the start from the conversation.

    A later one can stay only where it follows the user's turn and no other turn of theirs follows.
    """
    opening: list[Message] = []
    rest: list[Message] = []
    for index, message in enumerate(messages):
        if message.get("role") not in SYSTEM_ROLES:
            rest.append(message)
            continue
        later = (m.get("role") for m in messages[index:] if m.get("role") not in SYSTEM_ROLES)
        follows_the_user = bool(rest) and rest[-1].get("role") != "assistant"
        if takes_later_ones and follows_the_user and next(later, "assistant") == "assistant":
            rest.append(message | {"role": "system"})
        else:
            opening.append(message)
    return opening, rest


def _system(messages: list[Message]) -> object:
    contents = [message.get("content") for message in messages]
    if any(isinstance(content, list) for content in contents):
        return [block for content in contents for block in _blocks(content)]
    return "\n\n".join(map(as_text, contents))


def _turns(messages: list[Message]) -> list[Message]:
    """Joins neighbouring messages of one role, since a turn's tool results must come together."""
    turns: list[Message] = []
    for turn in map(_turn, messages):
        if turns and turns[-1]["role"] == turn["role"]:
            turns[-1]["content"] = _blocks(turns[-1]["content"]) + _blocks(turn["content"])
        else:
            turns.append(turn)
    return turns


def _turn(message: Message) -> Message:
    role, content = message.get("role"), message.get("content")
    content = _blocks(content) if isinstance(content, list) else as_text(content)
    if role == "tool":
        result = {"type": "tool_result", "tool_use_id": _call_id(message.get("tool_call_id"))}
        return {"role": "user", "content": [result | {"content": content}]}
    if calls := objects_in(message.get("tool_calls")):
        content = [*_blocks(content), *map(_tool_use, calls)]
    return {"role": role, "content": content}


def _blocks(content: object) -> list[object]:
    if isinstance(content, list):
        return list(map(_block, content))
    # An empty block is refused.
    return [{"type": "text", "text": as_text(content)}] if content else []


def _block(part: object) -> object:
    match part:
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            if not url.startswith("data:"):
                return {"type": "image", "source": {"type": "url", "url": url}}
            header, _, data = url.removeprefix("data:").partition(",")
            source = {"type": "base64", "media_type": header.partition(";")[0], "data": data}
            return {"type": "image", "source": source}
    return part


def _tool_use(call: dict[str, Any]) -> dict[str, Any]:
    function = as_object(call.get("function"))
    try:
        given = json.loads(as_text(function.get("arguments")) or "{}")
    except ValueError as error:
        problem = "a tool call in the conversation has arguments that are not JSON"
        raise SampleError(problem, str(error)) from None
    id_ = _call_id(call.get("id"))
    return {"type": "tool_use", "id": id_, "name": function.get("name"), "input": given}


def _call_id(given: object) -> str:
    """Replaces the characters that other providers' ids have, and keeps different ids apart."""
    text = as_text(given)
    accepted = _NOT_IN_AN_ID.sub("_", text)
    return text if accepted == text else f"{accepted}_{fingerprint(text)[:8]}"


def _tool(function: dict[str, Any]) -> dict[str, Any]:
    if function.get("type", "function") != "function":
        # One of the provider's own, such as a search.
        return function
    rest = {key: value for key, value in function.items() if key not in ("type", "parameters")}
    return {"input_schema": function.get("parameters") or {"type": "object"}, **rest}


def _tool_choice(choice: object) -> object:
    match choice:
        case str():
            return {"type": "any" if choice == "required" else choice}
        case {"function": {"name": name}}:
            return {"type": "tool", "name": name}
    return choice


def _without_bounds(schema: Any) -> Any:
    """Moves a schema's bounds, which the format refuses, into its descriptions.

    `oneOf` is refused too, and becomes `anyOf`. The reply is held to the whole schema when it is
    scored.
    """
    if isinstance(schema, list):
        return list(map(_without_bounds, schema))
    if not isinstance(schema, dict):
        return schema
    accepted = {key: value for key, value in schema.items() if key not in _BOUNDS}
    if bounds := {key: value for key, value in schema.items() if key in _BOUNDS}:
        accepted["description"] = f"{schema.get('description', '')} {json.dumps(bounds)}".strip()
    for key in schema.keys() & {"properties", "$defs", "definitions"}:
        accepted[key] = {name: _without_bounds(part) for name, part in schema[key].items()}
    for key in schema.keys() & {"items", "prefixItems", "anyOf", "allOf", "oneOf"}:
        accepted[key] = _without_bounds(schema[key])
    if "oneOf" in accepted and "anyOf" not in accepted:
        accepted["anyOf"] = accepted.pop("oneOf")
    if "properties" in schema:
        accepted.setdefault("additionalProperties", False)
    return accepted


MESSAGES = Messages()
