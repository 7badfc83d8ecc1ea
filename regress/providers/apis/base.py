"""What a wire format must provide. Retries, pacing, the cache and budgets are shared."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from regress.records.case import Sample

Message = dict[str, Any]
# Ways to ask for JSON, the strictest first.
MODES = ("json_schema", "json_object", "instructions")
# Names under which a suite's `params` may give the token cap.
CAP_NAMES = ("max_tokens", "max_completion_tokens")


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    params: dict[str, Any] = field(default_factory=dict)
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None

    def messages_for(self, mode: str) -> list[Message]:
        """Where the endpoint will not enforce the schema, the system message asks for it."""
        if self.schema is None or mode == MODES[0]:
            return self.messages
        instruction = f"Reply with JSON only, matching this JSON Schema:\n{json.dumps(self.schema)}"
        first, *rest = self.messages
        if first.get("role") == "system" and isinstance(first.get("content"), str):
            return [first | {"content": f"{first['content']}\n\n{instruction}"}, *rest]
        return [{"role": "system", "content": instruction}, *self.messages]


class Completion(NamedTuple):
    sample: Sample
    cached_input_tokens: int = 0


class Api(ABC):
    path: ClassVar[str]
    # The body's keys that are ours to set, and so may not be among a suite's `params`.
    reserved: ClassVar[tuple[str, ...]]

    @abstractmethod
    def cap_names(self, address: str) -> list[str]:
        """The names for the token cap, in the order to try them."""

    @abstractmethod
    def body(self, model: str, request: Request, mode: str, cap_name: str) -> dict[str, Any]: ...

    @abstractmethod
    def is_answer(self, reply: dict[str, Any]) -> bool:
        """Whether a reply with the status 200 really holds an answer."""

    @abstractmethod
    def read(self, reply: dict[str, Any]) -> Completion: ...
