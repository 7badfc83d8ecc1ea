"""Sending no faster than the endpoint allows."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from time import monotonic, time

from pydantic import Field

from regress.providers.faults import seconds
from regress.records.base import Settings
from regress.records.errors import LimitReachedError

LONGEST_WAIT_SECONDS = 300
# The headers of each limit, where the gap is `limit`, `remaining` or `reset`.
_HEADERS = {
    "x-ratelimit-{}-requests": "requests",
    "x-ratelimit-{}-tokens": "tokens",
    "anthropic-ratelimit-requests-{}": "requests",
    "anthropic-ratelimit-input-tokens-{}": "tokens",
    "anthropic-ratelimit-output-tokens-{}": "output tokens",
}
_REMAINING_HEADERS = {name.format("remaining"): name for name in _HEADERS}


class RateLimit(Settings):
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)


@dataclass
class _Allowance:
    """One of the limits in the endpoint's headers, less what we have sent since."""

    limit: float = 0
    remaining: float = float("inf")
    resets_at: float = 0
    in_flight: int = 0


class Pacer:
    """Decides when each request may go. `width` is how many may be in flight at present."""

    def __init__(self, concurrency: int, rate_limit: RateLimit, say: Callable[[str], None]) -> None:
        self._ceiling, self._say = concurrency, say
        self._per_minute: dict[str, float] = {}
        self.width = float(concurrency)
        self.restrict(concurrency, rate_limit)
        self._allowances = {unit: _Allowance() for unit in _HEADERS.values()}
        self._narrowed_at = self._lowered_at = self._paused_until = self._next_turn = 0.0
        self._queue, self._changed = asyncio.Lock(), asyncio.Event()
        self._stopped, self._why_stopped = asyncio.Event(), ""

    def restrict(self, concurrency: int, rate_limit: RateLimit) -> None:
        """Keeps to these limits too, wherever they are stricter than the present ones."""
        self._ceiling = min(self._ceiling, concurrency)
        self.width = min(self.width, self._ceiling)
        given = {"requests": rate_limit.requests_per_minute, "tokens": rate_limit.tokens_per_minute}
        for unit, per_minute in given.items():
            if per_minute:
                self._per_minute[unit] = min(self._per_minute.get(unit, per_minute), per_minute)

    @asynccontextmanager
    async def turn(self, tokens: int) -> AsyncIterator[None]:
        """Waits until a request of this size may go, and counts it as in flight in the block."""
        # An answer's length is not known, so it waits only once that limit is used up.
        needs = {"requests": 1, "tokens": tokens, "output tokens": 1}
        async with self._queue:
            while (delay := self._delay(needs)) != 0:
                self._changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(delay):
                        await self._changed.wait()
            self._take(needs)
        try:
            yield
        finally:
            for unit, amount in needs.items():
                self._allowances[unit].in_flight -= amount
            self._changed.set()

    def observe(self, headers: Mapping[str, str]) -> None:
        """Takes note of the limits that a reply's headers state."""
        for header, name in _REMAINING_HEADERS.items():
            remaining, unit = headers.get(header, ""), _HEADERS[name]
            if remaining.isdigit() and (
                reset := _seconds_until(headers.get(name.format("reset"), ""))
            ):
                allowance, limit = self._allowances[unit], headers.get(name.format("limit"), "")
                allowance.limit = int(limit) if limit.isdigit() else 0
                allowance.remaining = int(remaining) - allowance.in_flight
                allowance.resets_at = monotonic() + reset

    def widen(self) -> None:
        self.width = min(self.width + 0.5, self._ceiling)

    def narrow(self, sent_at: float) -> None:
        # Requests that were already on their way when we narrowed tell us nothing new.
        if sent_at > self._narrowed_at:
            self.width, self._narrowed_at = max(self.width * 0.7, 1), monotonic()

    def pause(self, duration: float) -> None:
        self._paused_until = max(self._paused_until, monotonic() + duration)

    def lower_ceiling(self, share: float, sent_at: float) -> int | None:
        """Lowers the concurrency for the rest of the run. Returns the new one, if it changed."""
        if sent_at <= self._lowered_at or self._ceiling == 1:
            return None
        self._ceiling, self._lowered_at = max(int(self._ceiling * share), 1), monotonic()
        self.width = min(self.width, self._ceiling)
        return self._ceiling

    def stop(self, why: str) -> LimitReachedError:
        """Returns an error, and makes every waiting or later request raise the same one."""
        self._why_stopped = why
        self._stopped.set()
        self._changed.set()
        return LimitReachedError(why)

    async def sleep(self, duration: float) -> None:
        """Waits for `duration` seconds, or until the pacer is stopped."""
        with suppress(TimeoutError):
            async with asyncio.timeout(duration):
                await self._stopped.wait()

    def _delay(self, needs: dict[str, int]) -> float | None:
        """Returns the seconds until a request may go, or None if another must end first."""
        if self._stopped.is_set():
            raise LimitReachedError(self._why_stopped)
        now = monotonic()
        waits = {"the endpoint's Retry-After": self._paused_until - now}
        waits["the suite's rate_limit"] = self._next_turn - now
        for unit, allowance in self._allowances.items():
            if now >= allowance.resets_at:
                allowance.remaining = allowance.limit or float("inf")
                # Until a reply says otherwise, take a known limit to be one a minute.
                allowance.resets_at = now + 60
            if allowance.remaining < min(needs[unit], allowance.limit or needs[unit]):
                waits[f"the endpoint's limit on {unit}"] = allowance.resets_at - now
        reason, wait = max(waits.items(), key=lambda item: item[1])
        busy = self._allowances["requests"].in_flight
        if wait <= 0:
            return None if busy >= int(self.width) else 0
        if wait > LONGEST_WAIT_SECONDS and not busy:
            raise self.stop(
                f"Stopped by {reason}, which lasts another {wait / 60:,.0f} minutes. Run "
                "again then."
            )
        if wait >= 1 and not busy:
            self._say(f"Waiting {wait:.0f} s for {reason}.")
        return wait

    def _take(self, needs: dict[str, int]) -> None:
        for unit, amount in needs.items():
            self._allowances[unit].remaining -= amount
            self._allowances[unit].in_flight += amount
            if per_minute := self._per_minute.get(unit):
                self._next_turn = max(self._next_turn, monotonic() + 60 * amount / per_minute)


def _seconds_until(reset: str) -> float | None:
    """Returns the seconds until a reset, which is given as a duration or a timestamp."""
    if "T" not in reset:
        return seconds(reset)
    try:
        return max(datetime.fromisoformat(reset).timestamp() - time(), 0)
    except ValueError:
        return None
