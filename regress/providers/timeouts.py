"""Timeouts that leave out the time that a request spends in the server's own queue."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from math import inf
from time import monotonic

# Requests sent within this share of the timeout may reach the server in any order.
SAME_MOMENT = 0.1


@dataclass(eq=False)
class Wait:
    sent_at: float
    seconds: float
    # When the last request that may have been ahead of it was answered.
    counted_from: float
    # A later request was answered first, so this one is not waiting in a queue.
    overtaken: bool = False


class HungError(Exception):
    def __init__(self, wait: Wait) -> None:
        self.wait = wait


class Timeouts:
    """Times the requests to one endpoint. A request's clock restarts while the queue moves.

    Giving up on a queued request would only lengthen the queue, since the server may still work on
    it.
    """

    def __init__(self) -> None:
        self._waits: set[Wait] = set()

    @asynccontextmanager
    async def limit(
        self, seconds: float, slow_seconds: float, when_slow: Callable[[float], None]
    ) -> AsyncIterator[None]:
        """Raises HungError if the request in the block takes more than `seconds`.

        If it is still waiting after `slow_seconds`, `when_slow` is given the time it was sent.
        """
        loop, now = asyncio.get_running_loop(), monotonic()
        wait = Wait(now, seconds, now)
        timer: asyncio.TimerHandle
        slow_at = now + slow_seconds

        def check() -> None:
            nonlocal timer, slow_at
            if monotonic() >= slow_at:
                slow_at = inf
                when_slow(wait.sent_at)
            if (deadline := wait.counted_from + seconds) > monotonic():
                timer = loop.call_later(min(deadline, slow_at) - monotonic(), check)
            else:
                timeout.reschedule(loop.time())

        timer = loop.call_later(min(seconds, slow_seconds), check)
        self._waits.add(wait)
        try:
            async with asyncio.timeout(None) as timeout:
                yield
        except TimeoutError:
            raise HungError(wait) from None
        finally:
            timer.cancel()
            self._waits.remove(wait)

    def answered(self, sent_at: float, now: float) -> None:
        """Restarts the clock of each request that may have been queued behind this answer."""
        for wait in self._waits:
            if wait.sent_at < sent_at:
                wait.overtaken = True
            if wait.sent_at > sent_at - SAME_MOMENT * wait.seconds:
                wait.counted_from = now
