"""Getting a reply from an endpoint. Transient faults are retried, and the rest stop the run."""

import asyncio
import random
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any, NamedTuple

from pydantic_core import to_json

from regress.providers.faults import Fault, IsAnswer, Kind, read_reply
from regress.providers.pacing import LONGEST_WAIT_SECONDS, Pacer, RateLimit
from regress.providers.wire import Wire
from regress.records.errors import (
    CannotEvaluateError,
    CrashError,
    MissingKeyError,
    RegressError,
    SampleError,
    UnknownModelError,
)

MAX_ATTEMPTS = {Kind.TRANSIENT: 7, Kind.THROTTLED: 30}
MAX_HANGS = 2
FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS = 0.25, 8
# How long nothing may succeed before the run stops. An address that never answered gets less.
OUTAGE_SECONDS, UNREACHABLE_SECONDS = 30, 5
# This many refusals with no success is about the suite, not about the cases.
MAX_OPENING_REFUSALS = 30
SAY_EVERY_SECONDS = 10
CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Limits:
    concurrency: int
    timeout: float
    rate_limit: RateLimit


class Answered(NamedTuple):
    data: Any
    latency_ms: float


class RefusedError(SampleError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(f"the endpoint refused the request ({fault.summary})", fault.message)
        self.fault = fault


class FailingError(SampleError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(f"the endpoint kept failing ({fault.summary})", fault.message)
        self.fault = fault


class Endpoint:
    def __init__(
        self,
        address: str,
        wire: Wire,
        limits: Limits,
        say: Callable[[str], None],
        key_name: str,
        has_key: bool,
    ) -> None:
        self.address, self._wire, self._timeout, self._say = address, wire, limits.timeout, say
        self._key_name, self._has_key = key_name, has_key
        self.pacer = Pacer(limits.concurrency, limits.rate_limit, self._say_seldom)
        self._succeeded_at = 0.0
        self._last_good: tuple[str, Any, float] | None = None
        self._failing_since: dict[str, float] = {}
        self._probe: asyncio.Future[bool] | None = None
        self._has_replied = False
        self._throttled_in_a_row = self._refusals = 0
        self._said_at = -float("inf")

    async def post(self, path: str, body: Any, is_answer: IsAnswer | None) -> Answered:
        model = str(body.get("model", "")) if is_answer else ""
        attempts = dict.fromkeys(Kind, 0)
        hangs = 0
        while True:
            try:
                result = await self._attempt(path, body, is_answer)
            except _HungError as hung:
                await self._check_alive(hung.sent_at)
                if (hangs := hangs + 1) == MAX_HANGS:
                    raise CrashError(f"no answer within {self._timeout:g} s") from None
                continue
            if isinstance(result, Answered):
                self._failing_since.pop(model, None)
                return result
            self._raise_if_final(result, model)
            attempts[result.kind] += 1
            if attempts[result.kind] == MAX_ATTEMPTS[result.kind]:
                raise FailingError(result)
            await self._back_off(result, attempts[result.kind])

    async def close(self) -> None:
        await self._wire.close()

    async def _attempt(self, path: str, body: Any, is_answer: IsAnswer | None) -> Answered | Fault:
        async with self.pacer.turn(_tokens(body)):
            sent_at = monotonic()
            notice = asyncio.get_running_loop().call_later(SAY_EVERY_SECONDS, self._silent, sent_at)
            try:
                async with asyncio.timeout(self._timeout):
                    reply = await self._wire.post(path, body)
            except TimeoutError:
                raise _HungError(sent_at) from None
            except ConnectionError as error:
                return Fault(Kind.TRANSIENT, "no connection", str(error))
            finally:
                notice.cancel()
            elapsed = monotonic() - sent_at
        self._has_replied = True
        self.pacer.observe(reply.headers)
        result = read_reply(reply, is_answer)
        if isinstance(result, Fault):
            if result.kind is Kind.THROTTLED:
                self.pacer.narrow(sent_at)
            return result
        self.pacer.widen()
        self._succeeded_at, self._last_good = monotonic(), (path, body, elapsed)
        self._throttled_in_a_row = 0
        return Answered(result, round(reply.latency_ms or elapsed * 1000, 1))

    def _raise_if_final(self, fault: Fault, model: str) -> None:
        said = f"({fault.summary}: {fault.message})"
        if fault.kind is Kind.REFUSED:
            self._refusals += not (self._succeeded_at or fault.body.get("failed_generation"))
            if (
                self._refusals > MAX_OPENING_REFUSALS + 3 * self.pacer.width
                and not self._succeeded_at
            ):
                raise CannotEvaluateError(f"{self.address} refuses every request {said}.")
            raise RefusedError(fault)
        if error := self._explain(fault, model, said):
            raise error
        # Timed by model, since a judge can be down while the target beside it answers.
        failing = monotonic() - self._failing_since.setdefault(model, monotonic())
        patience = OUTAGE_SECONDS if self._has_replied else UNREACHABLE_SECONDS
        if failing > (LONGEST_WAIT_SECONDS if fault.kind is Kind.THROTTLED else patience):
            state = "is down" if self._has_replied else "cannot be reached"
            raise CannotEvaluateError(
                f"{self.address} {state}: nothing succeeded for {failing:.0f} s {said}. "
                "Check the address and the provider's status, then run again."
            )

    def _explain(self, fault: Fault, model: str, said: str) -> RegressError | None:
        match fault.kind:
            case Kind.KEY if not self._has_key:
                return MissingKeyError(f"{self.address} needs a key. Set {self._key_name}.")
            case Kind.KEY:
                return CannotEvaluateError(
                    f"{self.address} refused the key in {self._key_name} {said}."
                )
            case Kind.QUOTA:
                return CannotEvaluateError(
                    f"The quota or credit at {self.address} is spent {said}."
                )
            case Kind.MODEL:
                advice = "Check its name, or move to a current model."
                problem = f"The model {model!r} is unknown or retired at {self.address} {said}."
                return UnknownModelError(f"{problem} {advice}", model)
            case Kind.ADDRESS:
                advice = "Check the address: a base URL usually ends in /v1."
                return CannotEvaluateError(f"Nothing answers at {self.address} {said}. {advice}")
        if fault.wait and fault.wait > LONGEST_WAIT_SECONDS:
            return CannotEvaluateError(
                f"{self.address} is rate limited and asks for a wait of {fault.wait / 3600:.1f} "
                f"hours {said}. Run again then."
            )
        return None

    async def _back_off(self, fault: Fault, attempt: int) -> None:
        backoff = min(FIRST_BACKOFF_SECONDS * 2 ** (attempt - 1), LONGEST_BACKOFF_SECONDS)
        wait = backoff * random.uniform(0.5, 1) if fault.wait is None else fault.wait
        if fault.kind is Kind.THROTTLED:
            # A stray 429 holds up its own request. Several in a row are a limit, and hold up all.
            self._throttled_in_a_row += 1
            if self._throttled_in_a_row >= 3:
                self.pacer.pause(wait)
        if wait >= 1 or attempt > 1:
            why = "is rate limiting" if fault.kind is Kind.THROTTLED else "is failing"
            self._say_seldom(
                f"{self.address} {why} ({fault.summary}); waiting {wait:.1f} s to retry."
            )
        await asyncio.sleep(wait)

    async def _check_alive(self, sent_at: float) -> None:
        """A hang is the request's own only if the endpoint still answers something else."""
        self.pacer.narrow(sent_at)
        if self._succeeded_at <= sent_at and self._last_good:
            (path, body, elapsed), self._last_good = self._last_good, None
            self._probe = asyncio.ensure_future(self._answers(path, body, 3 * elapsed + 1))
        if self._succeeded_at <= sent_at and not (self._probe and await self._probe):
            raise CannotEvaluateError(
                f"{self.address} gave no answer within {self._timeout:g} s. Check that it is up; "
                "for a slow model, raise `timeout` or lower `concurrency` in the suite."
            )

    async def _answers(self, path: str, body: Any, within: float) -> bool:
        try:
            async with asyncio.timeout(min(within, self._timeout)):
                await self._wire.post(path, body)
        except (TimeoutError, ConnectionError):
            return False
        self._succeeded_at, self._last_good = monotonic(), (path, body, within / 3)
        return True

    def _silent(self, sent_at: float) -> None:
        if self._succeeded_at < sent_at:
            self._say_seldom(
                f"No answer yet from {self.address}; the timeout is {self._timeout:g} s."
            )

    def _say_seldom(self, message: str) -> None:
        if monotonic() - self._said_at >= SAY_EVERY_SECONDS:
            self._said_at = monotonic()
            self._say(message)


class _HungError(Exception):
    def __init__(self, sent_at: float) -> None:
        self.sent_at = sent_at


def _tokens(body: Any) -> int:
    """An estimate. Providers count the output cap against the limit, used or not."""
    caps = (v for k, v in body.items() if k.startswith("max_") and k.endswith("tokens"))
    return len(to_json(body)) // CHARACTERS_PER_TOKEN + sum(c for c in caps if isinstance(c, int))
