"""What a wire format must provide. Retries, pacing, the cache and budgets are shared."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from regress.answers.output import encodable
from regress.answers.reasoning import without_thinking
from regress.records.base import fingerprint
from regress.records.case import Sample, ToolCall

Message = dict[str, Any]
# For a request that asks about the endpoint, and not about a case.
GREETING: Message = {"role": "user", "content": "Hello"}
# Ways to ask for JSON, the strictest first.
MODES = ("json_schema", "json_object", "instructions")
# Names under which a suite's `params` may give the token cap.
CAP_NAMES = ("max_tokens", "max_completion_tokens")
SYSTEM_ROLES = ("system", "developer")
# From gpt-5.6 on, OpenAI caches what is marked. Earlier models cache by themselves, at no charge.
_TAKES_BREAKPOINTS = re.compile(r"gpt-(5\.([6-9]|\d\d)|[6-9]|[1-2]\d)(?![\db])", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    """A request in the shape of chat completions, whichever format it is sent in."""

    messages: list[Message]
    params: dict[str, Any] = field(default_factory=dict)
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None

    def messages_for(self, mode: str) -> list[Message]:
        """Returns the messages. If the mode enforces no schema, the system message asks for it."""
        if self.schema is None or mode == MODES[0]:
            return self.messages
        instruction = f"Reply with JSON only, matching this JSON Schema:\n{json.dumps(self.schema)}"
        first, *rest = self.messages
        if first.get("role") == "system" and isinstance(first.get("content"), str):
            return [first | {"content": f"{first['content']}\n\n{instruction}"}, *rest]
        return [{"role": "system", "content": instruction}, *self.messages]


class Usage(NamedTuple):
    """Tokens as they are billed: `input` includes the cache's, and `output` includes reasoning."""

    input: int | None = None
    output: int | None = None
    cache_read: int = 0
    cache_write: int = 0
    # Those of `cache_write` that are kept for an hour, which costs more.
    cache_write_1h: int = 0
    # The tier that served the request, which need not be the one that it asked for.
    service_tier: str | None = None


class ToolResult(NamedTuple):
    text: str
    is_error: bool = False
    # What is stored in place of the text.
    summary: str | None = None


class Api(ABC):
    """A wire format. Methods that read a reply take its JSON, in which any part may be absent."""

    name: ClassVar[str]
    path: ClassVar[str]
    # The body's keys that are ours to set, and so may not be among a suite's `params`.
    reserved: ClassVar[tuple[str, ...]]
    modes: ClassVar[tuple[str, ...]] = MODES
    # Chat's parameters that this format has under another name.
    renamed: ClassVar[Mapping[str, str]] = {}
    # Whether a rate limit counts the token cap, used or not.
    limits_count_the_cap: ClassVar[bool] = True
    # Whether to step down at a server that accepts a schema and does not apply it.
    checks_enforcement: ClassVar[bool] = True
    # What a part of text gains to end the prompt's cached start, and the roles that take it.
    cache_marker: ClassVar[dict[str, Any]] = {"prompt_cache_breakpoint": {"mode": "explicit"}}
    marked_roles: ClassVar[tuple[str, ...]] = (*SYSTEM_ROLES, "user", "assistant")
    # What a body gains so that each case's own text is not written to the cache, at a higher price.
    only_marked_is_cached: ClassVar[dict[str, Any]] = {"prompt_cache_options": {"mode": "explicit"}}
    # The body's key for its messages, and the type of a part of text in them.
    turns_key: ClassVar[str] = "messages"
    text_part: ClassVar[str] = "text"

    def takes_cache_markers(self, model: str) -> bool:
        return bool(_TAKES_BREAKPOINTS.search(model))

    def turns(self, body: dict[str, Any]) -> list[Message]:
        """Returns a body's messages, in the order in which the model reads them."""
        return list(body[self.turns_key])

    def with_turns(self, body: dict[str, Any], turns: list[Message]) -> dict[str, Any]:
        return body | {self.turns_key: turns}

    def headers(self, key: str) -> dict[str, str]:
        """Returns the headers that the format needs besides `Authorization`."""
        return {}

    @abstractmethod
    def cap_names(self, address: str) -> list[str]:
        """Returns the names for the token cap, in the order to try them."""

    @abstractmethod
    def body(self, model: str, request: Request, mode: str, cap_name: str) -> dict[str, Any]: ...

    @abstractmethod
    def is_answer(self, reply: dict[str, Any]) -> bool:
        """Whether a reply with the status 200 really holds an answer."""

    @abstractmethod
    def text(self, reply: dict[str, Any]) -> object: ...

    @abstractmethod
    def tool_calls(self, reply: dict[str, Any]) -> list[ToolCall]: ...

    @abstractmethod
    def usage(self, reply: dict[str, Any]) -> Usage: ...

    @abstractmethod
    def failure(self, reply: dict[str, Any], sent: Mapping[str, Any]) -> str | None:
        """Returns why the reply to the body `sent` is not a whole answer, or None if it is one."""

    @abstractmethod
    def translate(self, messages: list[Message]) -> list[Message]:
        """Turns messages in the shape of chat completions into this format's."""

    @abstractmethod
    def continue_from(self, reply: dict[str, Any], results: Sequence[ToolResult]) -> list[Message]:
        """Returns the reply's turn exactly as it came, and then the result of each of its calls.

        Providers refuse a turn whose ids, reasoning or signatures were changed or left out.
        """

    def is_paused(self, reply: dict[str, Any]) -> bool:
        """Whether the model goes on with its turn once the reply is sent back."""
        return False

    def read(self, reply: dict[str, Any], sent: Mapping[str, Any]) -> Sample:
        usage, text = self.usage(reply), encodable(self.text(reply))
        output = without_thinking(text)
        return Sample(
            output=output,
            had_reasoning=output != text or None,
            tool_calls=self.tool_calls(reply) or None,
            failure=self.failure(reply, sent),
            input_tokens=usage.input,
            output_tokens=usage.output,
            served_model=encodable(reply.get("model")) or None,
            reply_id=fingerprint(reply["id"])[:8] if reply.get("id") else None,
        )


def given_params(request: Request, cap_name: str) -> dict[str, Any]:
    return {
        cap_name if k in CAP_NAMES else k: v for k, v in request.params.items() if v is not None
    }


def nest(body: dict[str, Any], key: str, **values: Any) -> None:
    """Adds the values that are set to the object under `key`, which `params` may have begun."""
    if given := {name: value for name, value in values.items() if value is not None}:
        body[key] = as_object(body.get(key)) | given


def tool_call(name: object, arguments: object) -> ToolCall:
    return ToolCall(name=encodable(name), arguments=encodable(arguments))


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def joined(parts: object, kind: str, key: str = "text") -> str:
    """Joins the text of the parts of one type. A part that names no type is text."""
    if not isinstance(parts, list):
        return ""
    return "".join(
        encodable(part.get(key)) for part in objects_in(parts) if part.get("type", "text") == kind
    )


def service_tier(holder: object) -> str | None:
    tier = as_object(holder).get("service_tier")
    return tier if isinstance(tier, str) else None


def count(counts: object, key: str) -> int | None:
    value = as_object(counts).get(key)
    return int(value) if isinstance(value, (int, float)) and 0 <= value < 1e12 else None
