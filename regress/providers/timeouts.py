"""Timeouts that leave out the time that a request spends in the server's own queue."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import monotonic

# Requests sent within this share of the timeout may reach the server in any order.
SAME_MOMENT = 0.1


@dataclass(eq=False)
class Wait:
    sent_at: float
    # When the last request that may have been ahead of it was answered.
    counted_from: float
    # A later request was answered first, so this one is not waiting in a queue.
    overtaken: bool = False


class HungError(Exception):
    def __init__(self, wait: Wait) -> None:
        self.wait = wait


class Timeouts:
    """Giving up on a queued request only lengthens the queue: the server may still work on it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._waits: set[Wait] = set()

    @asynccontextmanager
    async def limit(self) -> AsyncIterator[Wait]:
        loop, now = asyncio.get_running_loop(), monotonic()
        wait = Wait(now, now)
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            if (left := wait.counted_from + self._seconds - monotonic()) > 0:
                timer = loop.call_later(left, check)
            else:
                timeout.reschedule(loop.time())

        timer = loop.call_later(self._seconds, check)
        self._waits.add(wait)
        try:
            async with asyncio.timeout(None) as timeout:
                yield wait
        except TimeoutError:
            raise HungError(wait) from None
        finally:
            timer.cancel()
            self._waits.remove(wait)

    def answered(self, sent_at: float, now: float) -> None:
        ahead_of = sent_at - SAME_MOMENT * self._seconds
        for wait in self._waits:
            wait.overtaken |= wait.sent_at < sent_at
            if wait.sent_at > ahead_of:
                wait.counted_from = now
