"""A real model's replies, one for each distinct request, played back in place of the network."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from pydantic_core import to_json

from regress.providers.wire import Reply
from regress.records.base import Record, fingerprint
from regress.records.errors import CannotEvaluateError


class Recorded(Record):
    """One line of a recording."""

    # The fingerprint of the request's body.
    request: str
    recorded_on: date
    latency_ms: float
    reply: dict[str, Any]


def read_recording(content: bytes) -> dict[str, Recorded]:
    return {line.request: line for line in map(Recorded.model_validate_json, content.splitlines())}


class ReplayWire:
    def __init__(self, recording: Mapping[str, Recorded]) -> None:
        self._recording = recording

    async def post(self, path: str, body: Any) -> Reply:
        if (recorded := self._recording.get(fingerprint(body))) is None:
            raise CannotEvaluateError(
                "The recording has no reply to this request, so the example's prompts or cases "
                "have changed. Restore them, or add what is missing with `make record`."
            )
        return Reply(200, {}, to_json(recorded.reply), recorded.latency_ms)

    async def close(self) -> None:
        """There is no connection to close."""
