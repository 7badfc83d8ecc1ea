"""One model at one endpoint, and what it learns from refusals."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from regress.answers.json_text import json_or_none
from regress.answers.output import violation
from regress.providers import refusals
from regress.providers.apis import endings
from regress.providers.apis.base import GREETING, MODES, Api, Message, Request
from regress.providers.apis.chat import CHAT
from regress.providers.apis.messages import MESSAGES
from regress.providers.endpoint import Endpoint, FailingError, RefusedError
from regress.providers.faults import Fault
from regress.providers.meter import Meter
from regress.providers.prompt_cache import Body, CacheWrites, Marked, mark_shared_start
from regress.providers.repairs import SIGNATURES, SYSTEM_FIRST, Repair
from regress.providers.truncation import require_whole_prompt
from regress.records.case import Sample
from regress.records.errors import SampleError, UsageError

# The share of the timeout for which requests wait while another writes their start to the cache.
WAIT_FOR_THE_CACHE = 0.25
NO_MARKERS = "The endpoint refused the markers for its prompt cache, so they were left out."


class Reply(NamedTuple):
    sample: Sample
    # As it came. It is empty if the endpoint refused the request.
    body: dict[str, Any]


class Model:
    """Asks one model. If it refuses a JSON mode or a name for the token cap, the next is used.

    What is learnt from a refusal holds for the rest of the run.
    """

    def __init__(self, endpoint: Endpoint, api: Api, name: str, meter: Meter) -> None:
        self.endpoint, self.name, self.api, self._meter = endpoint, name, api, meter
        self.mode, self.has_answered = MODES[0], False
        self._cap_names = api.cap_names(endpoint.address)
        self._ignores_schemas: bool | None = None if api.checks_enforcement else False
        self._probe_lock = asyncio.Lock()
        self._repairs: list[Repair] = []
        self._takes_markers = api.takes_cache_markers(name)
        self._has_taken_markers = self._refused_markers = False
        self._cache_writes = CacheWrites(endpoint.timeout * WAIT_FOR_THE_CACHE)

    @property
    def notes(self) -> list[str]:
        """Sentences on how its requests had to be changed."""
        return [r.note for r in self._repairs] + ([NO_MARKERS] if self._refused_markers else [])

    def cache_key(self, request: Request) -> list[object]:
        key: list[object] = [self.endpoint.address, self.name, vars(request)]
        return key if self.api is CHAT else [*key, self.api.name]

    async def ask(
        self, request: Request, siblings: Sequence[Request] = (), *, is_repeated: bool = False
    ) -> Sample:
        """Asks the model, and has the provider cache the start that all `siblings` share with it.

        `is_repeated` says that the same request is likely to be sent again soon.
        """
        return (await self.take_turn(request, siblings, is_repeated=is_repeated)).sample

    async def take_turn(
        self,
        request: Request,
        siblings: Sequence[Request] = (),
        later: Sequence[Message] = (),
        *,
        is_repeated: bool = False,
    ) -> Reply:
        """Asks as `ask` does. `later` is in the wire format, and follows the request's messages."""
        self._meter.start_call()
        while True:
            mode, cap_name = self.mode, self._cap_names[0]
            request = self._repaired(request)
            body, marked = self.api.body(self.name, request, mode, cap_name), None
            if later:
                body[self.api.turns_key] = [*body[self.api.turns_key], *later]
            if siblings and self._takes_markers:
                others = self._bodies_of(siblings, mode, cap_name)
                marked = mark_shared_start(self.api, body, others, is_repeated)
            try:
                reply = await (self._send_marked(marked, body) if marked else self._send(body))
            except RefusedError as refusal:
                fault, modes = refusal.fault, self.api.modes
                if failed := refusals.failed_sample(fault, self.endpoint.quote):
                    return Reply(failed, {})
                if self._learn_a_repair(fault, request):
                    continue
                can_step_down = request.schema is not None and mode != modes[-1]
                if can_step_down and refusals.refuses_the_format(fault):
                    self.mode = max(self.mode, modes[modes.index(mode) + 1], key=modes.index)
                elif not (cap_name in body and self._switch_cap_name(fault, cap_name)):
                    self._raise_if_about_the_suite(fault, request, cap_name)
                    raise
                continue
            if mode != MODES[0] or not await self._schema_was_ignored(request, reply.sample):
                return reply
            self.mode = MODES[-1]
            self._meter.start_call()

    def _repaired(self, request: Request) -> Request:
        for repair in self._repairs:
            request = replace(request, messages=repair.apply(request.messages))
        return request

    def _learn_a_repair(self, fault: Fault, request: Request) -> bool:
        """Returns whether the refusal calls for a repair that would change this request."""
        # Only Messages has its system messages moved, since that format is ours to translate to.
        repair = SYSTEM_FIRST if self.api is MESSAGES else SIGNATURES
        if not fault.mentions(repair.refusal) or repair.apply(request.messages) == request.messages:
            return False
        if repair not in self._repairs:
            self._repairs.append(repair)
        return True

    def _bodies_of(self, siblings: Sequence[Request], mode: str, cap_name: str) -> list[Body]:
        bodies = []
        for sibling in siblings:
            # One that cannot be translated is reported when its own case is asked.
            with suppress(SampleError):
                bodies.append(self.api.body(self.name, self._repaired(sibling), mode, cap_name))
        return bodies

    async def _send_marked(self, marked: Marked, plain: Body) -> Reply:
        """Sends the marked body, or the plain one if the endpoint turns out not to take markers."""
        async with self._cache_writes.turn(marked.start):
            if not self._takes_markers:
                return await self._send(plain)
            try:
                reply = await self._send(marked.body)
            except (RefusedError, FailingError) as error:
                # A server need not name the marker. It may only object to content in parts.
                is_suspect = not self._has_taken_markers or error.fault.mentions("cache")
                if marked.body is plain or not is_suspect:
                    raise
                reply = await self._send(plain)
                self._takes_markers, self._refused_markers = False, True
            else:
                self._has_taken_markers = True
            return reply

    async def _send(self, body: dict[str, Any]) -> Reply:
        api = self.api
        reply, latency_ms, is_hit = await self.endpoint.post(api.path, body, api.is_answer)
        self.has_answered = True
        sample, usage = api.read(reply, body), api.usage(reply)
        sample.latency_ms = latency_ms
        address = self.endpoint.address
        self._meter.charge_reply(sample, self.name, address, usage, is_cache_hit=is_hit)
        require_whole_prompt(body, usage)
        return Reply(sample, reply)

    async def _schema_was_ignored(self, request: Request, sample: Sample) -> bool:
        """Whether the reply misses the schema because the endpoint does not apply schemas.

        A bad reply alone earns no second try. The endpoint must also answer a greeting in prose.
        """
        if self._ignores_schemas is False or request.schema is None or not _is_free_text(sample):
            return False
        if not violation(request.schema, json_or_none(sample.output or "")):
            return False
        async with self._probe_lock:
            if self._ignores_schemas is None:
                self._ignores_schemas = await self._answers_in_prose(request)
        return self._ignores_schemas

    async def _answers_in_prose(self, request: Request) -> bool:
        greeting = replace(request, messages=[GREETING])
        self._meter.start_call()
        with suppress(SampleError):
            reply, _ = await self._send(
                self.api.body(self.name, greeting, MODES[0], self._cap_names[0])
            )
            text = (reply.output or "").lstrip()
            is_json = text.startswith(("{", "[", '"')) or json_or_none(text) is not None
            return _is_free_text(reply) and not is_json
        return False

    def _switch_cap_name(self, fault: Fault, refused: str) -> bool:
        """Drops a name for the token cap if it was refused. Returns whether another is left."""
        if not refusals.refuses_the_name(fault, refused):
            return False
        self._cap_names = [name for name in self._cap_names if name != refused] or [refused]
        return self._cap_names[0] != refused

    def _raise_if_about_the_suite(self, fault: Fault, request: Request, cap_name: str) -> None:
        api, said = self.api, self.endpoint.quote(fault.message)
        param = refusals.refused_param(fault, request, api, cap_name)
        refuses = f"The model {self.name!r} refuses {f'`{param}`' if param else 'this request'}"
        if better := refusals.better_api(fault, request, api, self.endpoint.address, param):
            raise UsageError(
                f"{refuses} through `api: {api.name}` ({said}). "
                f"Set `api: {better.name}` on the suite, or on the judge that uses this model."
            )
        # That refusal names `tools`, but is about one case's conversation.
        if param and not fault.mentions(SIGNATURES.refusal):
            raise UsageError(f"{refuses} ({said}). Change it or take it out of the suite file.")


def _is_free_text(sample: Sample) -> bool:
    """Whether a schema would have shaped this reply. It does not shape refusals or tool calls."""
    return (
        bool(sample.output) and not sample.tool_calls and sample.failure in (None, endings.CUT_OFF)
    )
