"""Getting a reply from an endpoint. Transient faults are retried, and the rest stop the run."""

import asyncio
import random
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from time import monotonic
from typing import Any, NamedTuple

from pydantic_core import to_json

from regress.providers.apis import API_AT_PATH
from regress.providers.apis.base import GREETING, MODES, Request
from regress.providers.apis.chat import CHAT
from regress.providers.faults import FILTERED, Fault, IsAnswer, Kind, read_reply
from regress.providers.gateways import is_cache_hit
from regress.providers.network import CA_VARIABLE
from regress.providers.pacing import LONGEST_WAIT_SECONDS, Pacer, RateLimit
from regress.providers.timeouts import HungError, Timeouts, Wait
from regress.providers.wire import Reply, Wire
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
# OpenAI's own examples allow the flex tier this long, both to answer and to find room.
FLEX_SECONDS, LONGEST_FLEX_BACKOFF_SECONDS = 900, 60
# This many refusals with no success is about the suite, not about the cases.
MAX_OPENING_REFUSALS = 30
# One suite's own prompt may hang a model. When this many give up on it, the others do too.
MAX_SUITES_GIVING_UP = 3
SAY_EVERY_SECONDS = 10
# A silence is worth a line once it has lasted this many times as long as the slowest answer.
UNUSUAL_SILENCE = 2
CHARACTERS_PER_TOKEN = 4
# An image is billed by its size in pixels, and not by the length of its encoding.
TOKENS_PER_IMAGE = 1000
_SHORTEST_IMAGE = 4000
_ENCODED_IMAGE = re.compile(rb'(?:;base64,|"data":")[\w+/=]{%d,}' % _SHORTEST_IMAGE)

Send = Callable[[], Awaitable[Reply]]


@dataclass(frozen=True)
class Limits:
    concurrency: int
    timeout: float
    rate_limit: RateLimit
    # In place of `timeout`, for a model's endpoint.
    model_timeout: float | None = None
    # A skill that is tested by itself has no file in which to change these.
    is_skill_alone: bool = False


class Answered(NamedTuple):
    data: Any
    latency_ms: float
    # Whether its headers say that a gateway answered from its cache.
    is_cache_hit: bool


class _Success(NamedTuple):
    path: str
    body: Any
    elapsed: float
    at: float


class RefusedError(SampleError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(f"the endpoint refused the request ({fault.summary})", fault.message)
        self.fault = fault


class FailingError(SampleError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(f"the endpoint kept failing ({fault.summary})", fault.message)
        self.fault = fault


class Traffic:
    """All the requests to one endpoint, whichever suite sends them."""

    def __init__(self, limits: Limits, say: Callable[[str], None]) -> None:
        self.pacer = Pacer(limits.concurrency, limits.rate_limit, self.say_seldom)
        self.timeouts, self.one_at_a_time = Timeouts(), asyncio.Lock()
        # By model.
        self.failing_since: dict[str, float] = {}
        # By model: why each suite has given up since the model last answered.
        self.given_up: defaultdict[str, dict[Endpoint, str]] = defaultdict(dict)
        self.throttled_in_a_row = 0
        self.slowest_seconds = 0.0
        self._say, self._said_at = say, -float("inf")

    def raise_if_given_up(self, model: str, timeout: float) -> None:
        """Stops a suite that would wait no longer than those that have already given up."""
        reasons = [why for other, why in self.given_up[model].items() if other.timeout >= timeout]
        if len(reasons) >= MAX_SUITES_GIVING_UP:
            raise CannotEvaluateError(reasons[-1])

    def say_seldom(self, message: str) -> None:
        if monotonic() - self._said_at >= SAY_EVERY_SECONDS:
            self._said_at = monotonic()
            self._say(message)


class Endpoint:
    """One suite's use of an endpoint, with that suite's timeout."""

    def __init__(
        self,
        address: str,
        wire: Wire,
        limits: Limits,
        say: Callable[[str], None],
        key_name: str,
        has_key: bool,
        quote: Callable[[str], str],
        traffic: Traffic,
    ) -> None:
        self.address, self._wire, self.timeout, self._say = address, wire, limits.timeout, say
        self._key_name, self._has_key, self.quote = key_name, has_key, quote
        self._traffic, self.pacer, self._say_seldom = traffic, traffic.pacer, traffic.say_seldom
        self._is_skill_alone = limits.is_skill_alone
        self._succeeded_at = 0.0
        self._last_good: dict[str, _Success] = {}
        self._probe: asyncio.Future[bool] | None = None
        self._key_probes: dict[str, asyncio.Future[bool]] = {}
        self._has_replied = False
        self._refusals = 0

    async def post(
        self, path: str, body: Any, is_answer: IsAnswer | None, send: Send | None = None
    ) -> Answered:
        """Sends a request, and retries it until it is answered or the fault is final.

        To relay an application's own request, pass `send`, which is called in place of the wire.
        """
        model = _model_of(body, is_answer)
        attempts = dict.fromkeys(Kind, 0)
        hangs, was_queued = 0, False
        while True:
            # Requests that hung together go again singly, so that none is blamed for another.
            async with self._traffic.one_at_a_time if was_queued else nullcontext():
                try:
                    result = await self._attempt(path, body, is_answer, send)
                except HungError as hung:
                    await self._check_alive(hung.wait, model)
                    if (hangs := hangs + 1) == MAX_HANGS:
                        raise CrashError(f"no answer within {self.timeout:g} s") from None
                    was_queued = not hung.wait.overtaken
                    continue
            if isinstance(result, Answered):
                self._traffic.failing_since.pop(model, None)
                self._traffic.given_up.pop(model, None)
                return result
            if result.status == 403 and not await self._refuses_the_key(path, body, is_answer):
                refusal = RefusedError(result)
                if result.mentions(FILTERED):
                    raise refusal
                raise CrashError(str(refusal), refusal.detail)
            is_flex = bool(is_answer) and asks_for_flex(body)
            self._raise_if_final(result, path, model, is_flex)
            attempts[result.kind] += 1
            if attempts[result.kind] == MAX_ATTEMPTS[result.kind]:
                raise FailingError(result)
            await self._back_off(result, attempts[result.kind], is_flex)

    async def _attempt(
        self, path: str, body: Any, is_answer: IsAnswer | None, send: Send | None = None
    ) -> Answered | Fault:
        async with self.pacer.turn(_input_tokens(body) + _reserved_tokens(path, body)):
            self._traffic.raise_if_given_up(_model_of(body, is_answer), self.timeout)
            sent_at = monotonic()
            unusual = max(SAY_EVERY_SECONDS, UNUSUAL_SILENCE * self._traffic.slowest_seconds)
            try:
                async with self._traffic.timeouts.limit(self.timeout, unusual, self._say_if_silent):
                    reply = await (send() if send else self._wire.post(path, body))
            except ConnectionError as error:
                return Fault(Kind.TRANSIENT, "no connection", str(error))
            elapsed = monotonic() - sent_at
        self._has_replied = True
        self.pacer.observe(reply.headers)
        result = read_reply(reply, is_answer)
        if isinstance(result, Fault):
            if result.kind is Kind.THROTTLED:
                self.pacer.narrow(sent_at)
            return result
        self.pacer.widen()
        self._succeeded_at = now = monotonic()
        self._last_good[_model_of(body, is_answer)] = _Success(path, body, elapsed, now)
        self._traffic.slowest_seconds = max(self._traffic.slowest_seconds, elapsed)
        self._traffic.timeouts.answered(sent_at, now)
        self._traffic.throttled_in_a_row = 0
        if elapsed > self.timeout:
            self._shorten_the_queue(sent_at, elapsed)
        latency_ms = round(reply.latency_ms or elapsed * 1000, 1)
        return Answered(result, latency_ms, is_cache_hit(reply.headers))

    def _shorten_the_queue(self, sent_at: float, elapsed: float) -> None:
        """Lowers the concurrency until an answer should take half of the timeout."""
        if concurrency := self.pacer.lower_ceiling(self.timeout / 2 / elapsed, sent_at):
            self._say(
                f"{self.address} queues requests, and one took {elapsed:.1f} s. "
                f"Lowering concurrency to {concurrency}."
            )

    async def _refuses_the_key(self, path: str, body: Any, is_answer: IsAnswer | None) -> bool:
        """Whether a 403 was about the key, and not about one request's content.

        A filter's 403 can be worded like a refused key's, so this sends a harmless request.
        """
        model = _model_of(body, is_answer)
        if model not in self._key_probes or self._key_probes[model].done():
            good = self._last_good.get(model)
            path, body = (
                (good.path, good.body) if good else (path, _harmless_body(path, body, model))
            )
            probe = self._is_forbidden(path, body, is_answer)
            self._key_probes[model] = asyncio.ensure_future(probe)
        return await self._key_probes[model]

    async def _is_forbidden(self, path: str, body: Any, is_answer: IsAnswer | None) -> bool:
        try:
            result = await self._attempt(path, body, is_answer)
        except HungError:
            return False
        return isinstance(result, Fault) and result.status in (401, 403)

    def _raise_if_final(self, fault: Fault, path: str, model: str, is_flex: bool) -> None:
        # With no status there was no reply, and the words are the HTTP client's.
        said = f"({fault.summary}: {self.quote(fault.message) if fault.status else fault.message})"
        if fault.kind is Kind.REFUSED:
            if not (self._succeeded_at or fault.is_about_the_answer):
                self._refusals += 1
            if (
                self._refusals > MAX_OPENING_REFUSALS + 3 * self.pacer.width
                and not self._succeeded_at
            ):
                raise CannotEvaluateError(f"{self.address} refuses every request {said}.")
            raise RefusedError(fault)
        if error := self._final_error(fault, path, model, said):
            if fault.kind is Kind.KEY and self._has_key:
                self._traffic.given_up[model][self] = str(error)
            raise error
        # Timed by model, since a judge can be down while the target beside it answers.
        failing = monotonic() - self._traffic.failing_since.setdefault(model, monotonic())
        patience = OUTAGE_SECONDS if self._has_replied else UNREACHABLE_SECONDS
        if fault.kind is Kind.THROTTLED:
            patience = FLEX_SECONDS if is_flex else LONGEST_WAIT_SECONDS
        if failing > patience:
            state = "is down" if self._has_replied else "cannot be reached"
            stop = self.pacer.stop if fault.kind is Kind.THROTTLED else CannotEvaluateError
            advice = "Check the address and the provider's status, then run again."
            if is_flex and fault.kind is Kind.THROTTLED:
                state = "has no room in its flex tier"
                advice = "Run again later, or take `service_tier` out of `params`."
            if fault.mentions("CERTIFICATE_VERIFY_FAILED"):
                advice = f"If a private CA signed it, name that CA's file in {CA_VARIABLE}."
            raise stop(
                f"{self.address} {state}: nothing succeeded for {failing:.0f} s {said}. {advice}"
            )

    def _final_error(self, fault: Fault, path: str, model: str, said: str) -> RegressError | None:
        """Returns the error that stops the run, or None if the request is worth another try."""
        match fault.kind:
            case Kind.KEY if not self._has_key:
                return MissingKeyError(f"{self.address} needs a key. Set {self._key_name}.")
            case Kind.KEY:
                return CannotEvaluateError(
                    f"{self.address} refused the key in {self._key_name} {said}."
                )
            case Kind.QUOTA:
                return self.pacer.stop(
                    f"The quota or credit at {self.address} is spent {said}. "
                    "Add credit, then run again."
                )
            case Kind.MODEL:
                advice = "Check its name, or move to a current model."
                problem = f"The model {model!r} is unknown or retired at {self.address} {said}."
                return UnknownModelError(f"{problem} {advice}", model)
            case Kind.ADDRESS:
                advice = "Check the address: a base URL usually ends in /v1."
                if (api := API_AT_PATH.get(path, CHAT)) is not CHAT:
                    advice += f" If it does not serve `api: {api.name}`, set `api: chat`."
                return CannotEvaluateError(f"Nothing answers at {self.address} {said}. {advice}")
        if fault.wait and fault.wait > LONGEST_WAIT_SECONDS:
            return self.pacer.stop(
                f"{self.address} is rate limited and asks for a wait of {fault.wait / 3600:.1f} "
                f"hours {said}. Run again then."
            )
        return None

    async def _back_off(self, fault: Fault, attempt: int, is_flex: bool) -> None:
        longest = LONGEST_FLEX_BACKOFF_SECONDS if is_flex else LONGEST_BACKOFF_SECONDS
        backoff = min(FIRST_BACKOFF_SECONDS * 2 ** (attempt - 1), longest)
        wait = backoff * random.uniform(0.5, 1) if fault.wait is None else fault.wait
        if fault.kind is Kind.THROTTLED:
            # A stray 429 holds up its own request. Several in a row are a limit, and hold up all.
            self._traffic.throttled_in_a_row += 1
            if self._traffic.throttled_in_a_row >= 3:
                self.pacer.pause(wait)
        if wait >= 1 or attempt > 1:
            why = "is rate limiting" if fault.kind is Kind.THROTTLED else "is failing"
            self._say_seldom(
                f"{self.address} {why} ({fault.summary}); waiting {wait:.1f} s to retry."
            )
        await self.pacer.sleep(wait)

    async def _check_alive(self, wait: Wait, model: str) -> None:
        """Stops the run after a timeout, unless the endpoint still answers other requests."""
        self.pacer.narrow(wait.sent_at)
        if self._succeeded_at > wait.counted_from:
            return
        if self._last_good and (self._probe is None or self._probe.done()):
            self._say_seldom(f"Still waiting for {self.address}; checking that it is up.")
            latest = max(self._last_good.values(), key=lambda good: good.at)
            self._probe = asyncio.ensure_future(self._answers_again(latest))
        if not (self._probe and await self._probe):
            why = (
                f"{self.address} gave no answer within {self.timeout:g} s. Check that it is up. "
                "For a slow model, raise `timeout` or lower `concurrency` in the suite file."
            )
            if self._is_skill_alone:
                why += " To give this skill a suite file, write one with its SKILL.md as `prompt`."
            if not wait.overtaken:
                self._traffic.given_up[model][self] = why
            raise CannotEvaluateError(why)

    async def _answers_again(self, good: _Success) -> bool:
        try:
            # It may have to wait behind the requests that were given up on.
            async with asyncio.timeout(min(3 * good.elapsed + 1, 2 * self.timeout)):
                await self._wire.post(good.path, good.body)
        except (TimeoutError, ConnectionError):
            return False
        self._succeeded_at = monotonic()
        return True

    def _say_if_silent(self, sent_at: float) -> None:
        if self._succeeded_at < sent_at:
            self._say_seldom(
                f"Still waiting for {self.address}, which has sent no answer in the last "
                f"{monotonic() - sent_at:.0f} s. The timeout is {self.timeout:g} s."
            )


def asks_for_flex(params: Mapping[str, Any]) -> bool:
    return params.get("service_tier") == "flex"


def _model_of(body: Any, is_answer: IsAnswer | None) -> str:
    """Returns the model that a request names. A request to a team's own service names none."""
    return str(body.get("model", "")) if is_answer else ""


def _harmless_body(path: str, body: Any, model: str) -> dict[str, Any]:
    """Builds a request of the same kind, with nothing in it for a filter to object to."""
    if not model:
        return dict.fromkeys(body, "Hello")
    if api := API_AT_PATH.get(path):
        return api.body(model, Request([GREETING]), MODES[0], api.cap_names("")[0])
    return {"model": model, "input": ["Hello"]}


def _input_tokens(body: Any) -> int:
    """Estimates a request's input tokens from its length."""
    text, images = to_json(body), 0
    if len(text) > _SHORTEST_IMAGE:
        text, images = _ENCODED_IMAGE.subn(b"", text)
    return len(text) // CHARACTERS_PER_TOKEN + images * TOKENS_PER_IMAGE


def _reserved_tokens(path: str, body: Any) -> int:
    """Returns the request's token cap, if the endpoint's rate limit counts it in advance."""
    if not API_AT_PATH.get(path, CHAT).limits_count_the_cap:
        return 0
    caps = (v for k, v in body.items() if k.startswith("max_") and k.endswith("tokens"))
    return sum(cap for cap in caps if isinstance(cap, int))
