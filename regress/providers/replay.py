"""A real model's replies, recorded once and played back in place of the network."""

import json
from collections import Counter
from datetime import date
from typing import Any

from pydantic import Field

from regress.providers.wire import Reply
from regress.records.base import Record, fingerprint
from regress.records.errors import CannotEvaluateError


class Recorded(Record):
    content: str | None
    finish_reason: str | None
    prompt_tokens: int
    completion_tokens: int
    latency_ms: float


class Recording(Record):
    model: str
    recorded_on: date
    # In the order that they were run, relative to the suite file.
    prompts: list[str]
    # Each request's replies in the order they came, by the request's fingerprint.
    replies: dict[str, list[Recorded]] = Field(default_factory=dict)


class ReplayWire:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._played: Counter[str] = Counter()

    async def post(self, path: str, body: Any) -> Reply:
        key = fingerprint(body)
        replies = self._recording.replies.get(key, [])
        if self._played[key] >= len(replies):
            raise CannotEvaluateError(
                "The recording has no reply to this request, so the example's prompts or cases "
                "have changed. Restore them, or record again with `make record`."
            )
        reply = replies[self._played[key]]
        self._played[key] += 1
        completion = {
            "model": self._recording.model,
            "choices": [
                {"message": {"content": reply.content}, "finish_reason": reply.finish_reason}
            ],
            "usage": reply.model_dump(include={"prompt_tokens", "completion_tokens"}),
        }
        return Reply(200, {}, json.dumps(completion).encode(), reply.latency_ms)

    async def close(self) -> None:
        """The place in the recording is kept from one run to the next."""
