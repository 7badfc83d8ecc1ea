"""An application's own model calls, recorded for the case that made them.

Each process gets an address of its own at the proxy, and works on one case at a time. So the
address tells the case, even for a client that was made once, on import.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from time import monotonic
from typing import Any, Self

from regress.providers.connection import Connection
from regress.providers.wire import Reply
from regress.records.base import sum_if_known
from regress.records.case import Sample, Step, ToolCall
from regress.records.errors import CrashError, SampleError
from regress.targets.observe.proxy import Incoming, Proxy, error_reply
from regress.targets.observe.redirect import redirect_clients, replace_key
from regress.targets.observe.relay import Relay

# Failed Dependency. No client tries it again, and our own retries are already spent.
_GIVEN_UP = 424
# A shorter wait is not what made a client give up.
LONG_WAIT_SECONDS = 0.25
_NO_CALL = (
    "regress saw no model call from it. If its code gives a client a base URL, take that out: "
    "under `observe`, the suite's key works only through the proxy."
)


class Observer:
    """The proxy and the relay for one target.

    A target that was not set up to be observed keeps the real key.
    """

    def __init__(self, relay: Relay, connection: Connection, *, holds_the_key: bool) -> None:
        self.relay, self.proxy = relay, Proxy()
        self._connection, self._holds_the_key = connection, holds_the_key
        self.has_seen_a_call = False

    def recording(self, slot: int | None = 0) -> "Recording":
        """`slot` is which of a case's screening samples it records, or None for a fresh one."""
        return Recording(self, slot)

    def environment(self, env: Mapping[str, str], address: str) -> dict[str, str]:
        env = redirect_clients(env, self._connection, address)
        return replace_key(env, self._connection) if self._holds_the_key else env

    async def close(self) -> None:
        await self.proxy.close()
        await self.relay.close()


@dataclass
class _Call:
    task: asyncio.Task[Any]
    arrived: float
    ended: float | None = None
    made: Sample | None = None


class Recording:
    """Records the model calls of one case, as a context manager.

    On exit it raises any fault that the calls met, even one that the team's code caught.
    """

    def __init__(self, observer: Observer, slot: int | None) -> None:
        self.observer, self._slot = observer, slot
        self._calls: list[_Call] = []
        self._fault: BaseException | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        pending = [call.task for call in self._calls if call.ended is None]
        if error and not isinstance(error, SampleError):
            for task in pending:
                task.cancel()
        elif pending:
            # The code did not wait for them, but they are paid for.
            await asyncio.wait(pending)
        if self._fault and (error is None or isinstance(error, Exception)):
            raise self._fault from None
        if isinstance(error, CrashError) and not self.observer.has_seen_a_call:
            error.detail = f"{error.detail}\n{_NO_CALL}".strip()

    def tap(self) -> "Tap":
        return Tap(self)

    async def answer(self, request: Incoming) -> Reply:
        self.observer.has_seen_a_call = True
        if self._fault is None:
            task = asyncio.create_task(self.observer.relay.forward(request, self._slot))
            self._calls.append(call := _Call(task, monotonic()))
            task.add_done_callback(lambda _: self._record_outcome(call, request))
            await asyncio.wait([task])
            if call.made:
                reply: Reply = task.result().reply
                return reply
        return error_reply(_GIVEN_UP, "regress gave up on this case's calls, and will say why.")

    def delay(self) -> float:
        """Returns the seconds so far in which calls only waited, for their turn or for a retry."""
        now, open_, answering = monotonic(), [], []
        for call in self._calls:
            open_.append((call.arrived, end := call.ended or now))
            if call.made:
                answering.append((end - (call.made.latency_ms or 0) / 1000, end))
        return max(_measure_spans(open_) - _measure_spans(answering), 0)

    def summary(self) -> Sample:
        """Sums up the calls as a sample, once the recording has ended.

        The caller adds the output and the latency.
        """
        calls = [call.made for call in self._calls if call.made]
        answered = [call for call in calls if call.latency_ms is not None]
        written = [call for call in answered if call.asked_for]
        served = sorted({call.served_model for call in written if call.served_model})
        return Sample(
            calls=len(calls),
            asked_for=sorted({name for call in calls for name in call.asked_for or ()}) or None,
            tool_calls=[made for call in calls for made in call.tool_calls or ()] or None,
            steps=self._list_steps() or None,
            input_tokens=sum_if_known(call.input_tokens for call in answered),
            output_tokens=sum_if_known(call.output_tokens for call in written),
            cost_usd=sum_if_known(call.cost_usd for call in answered),
            served_model=", ".join(served) or None,
            reply_id=written[-1].reply_id if written else None,
            gateway_hit=any(call.gateway_hit for call in written) or None,
        )

    def _list_steps(self) -> list[Step]:
        """Groups the tool calls. Requests that overlap are one step, as none follows another."""
        groups: list[list[ToolCall]] = []
        ended = 0.0
        for call in self._calls:
            if call.made and call.made.tool_calls:
                if call.arrived >= ended:
                    groups.append([])
                groups[-1] += call.made.tool_calls
                ended = max(ended, call.ended or 0)
        return [Step.of(None, group) for group in groups]

    def _record_outcome(self, call: _Call, request: Incoming) -> None:
        call.ended = monotonic()
        if call.task.cancelled():
            return
        if (fault := call.task.exception()) is None:
            call.made = made = call.task.result().call
            if request.has_left():
                # The code never saw these. If it asks again, they must not be counted twice.
                made.tool_calls = None
            waited = call.ended - call.arrived - (made.latency_ms or 0) / 1000
            if made.latency_ms is not None and waited > LONG_WAIT_SECONDS and request.has_left():
                fault = SampleError(
                    "the target gave up on a call that was waiting for the endpoint",
                    "Raise its client's timeout, or lower the suite's `concurrency`.",
                )
        # A fault that stops the run outranks one that costs a sample.
        if fault and (self._fault is None or isinstance(self._fault, SampleError)):
            self._fault = fault


class Tap:
    """One process's address at the proxy. Its calls go to whichever `recording` it has now."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self._observer = recording, recording.observer
        self._address = self._observer.proxy.admit(lambda request: self.recording.answer(request))

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return self._observer.environment(env, self._address)

    def close(self) -> None:
        self._observer.proxy.dismiss(self._address)


def _measure_spans(spans: list[tuple[float, float]]) -> float:
    """Returns the time that the spans cover, counting overlaps once."""
    total, reached = 0.0, -float("inf")
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
