"""Everything that one run's targets and checks share: connections, cache, budget and workers."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from regress.prompt.images import Images
from regress.providers.apis import APIS
from regress.providers.apis.base import Request
from regress.providers.cache import Cache
from regress.providers.connection import Connection
from regress.providers.endpoint import Endpoint, Limits
from regress.providers.meter import Meter
from regress.providers.model import Model
from regress.providers.seeds import Seeds
from regress.providers.wire import OpenAIWire, PlainWire, Wire
from regress.records.case import Case, Sample
from regress.records.errors import WITHHELD
from regress.records.run import Spend
from regress.records.target import Skill, Target
from regress.secrets import Secrets
from regress.targets.checkout import Checkout
from regress.targets.processes import Workers
from regress.targets.shared import Shared
from regress.targets.working_copy import WorkingCopy

if TYPE_CHECKING:
    from regress.targets.observe.observer import Observer

Connect = Callable[[Connection, str | None], Wire]
# Which of a case's screening samples this is. None asks afresh, past the cache.
Slot = int | None


class Session:
    def __init__(
        self,
        env: Mapping[str, str],
        limits: Limits,
        meter: Meter,
        cache_folder: Path | None,
        say: Callable[[str], None],
        secrets: Secrets,
        store_text: bool,
        images: Images,
        connect: Connect = OpenAIWire,
        *,
        shared: Shared,
        cases: Sequence[Case] = (),
        other_skills: Sequence[Skill] = (),
        prompt_cache: bool = True,
    ) -> None:
        self.env, self.limits, self.meter, self.say = env, limits, meter, say
        self.secrets, self.store_text = secrets, store_text
        self.images, self.shared = images, shared
        self.cache = Cache(cache_folder, say, secrets)
        self.seeds = Seeds()
        self.cases, self.prompt_cache = cases, prompt_cache
        self.other_skills = other_skills
        # By a target's identity: that target, and its requests for a few of the cases.
        self.siblings: dict[int, tuple[Target, list[Request]]] = {}
        # By the fingerprint of a tool's code: its function, its folder and its interpreter.
        self.tool_functions: dict[str, tuple[str, Path, str]] = {}
        self.models: dict[tuple[Connection, str], Model] = {}
        # Held while a harness runs.
        self.launching = asyncio.Lock()
        self._connect, self._started = connect, monotonic()
        self._endpoints: dict[object, Endpoint] = {}
        self._workers: dict[object, Workers] = {}
        self._checkouts: dict[Path, Checkout] = {}
        self._observers: dict[object, Observer] = {}

    def endpoint(self, connection: Connection) -> Endpoint:
        # The formats at one address share its connections and its limits.
        connection = connection.through(None)
        if connection not in self._endpoints:
            key = connection.key(self.env)
            wire = self.shared.wire((connection, key), lambda: self._connect(connection, key))
            # A provider counts its limits and its quota by key.
            traffic = self.shared.traffic((connection.address, key), self.limits, self.say)
            key_name = connection.key_env or "`api_key_env`"
            address = self.secrets.hide_in_address(connection.address)
            limits = replace(self.limits, timeout=self.limits.model_timeout or self.limits.timeout)
            self._endpoints[connection] = Endpoint(
                address, wire, limits, self.say, key_name, bool(key), self.quote, traffic
            )
        return self._endpoints[connection]

    def service(self, url: str, headers: Mapping[str, str]) -> Endpoint:
        if url not in self._endpoints:
            address = self.secrets.hide_in_address(Connection(url).address)
            key = (url, *sorted(headers.items()))
            wire = self.shared.wire(key, lambda: PlainWire(url, headers))
            traffic = self.shared.traffic(key, self.limits, self.say)
            self._endpoints[url] = Endpoint(
                address,
                wire,
                self.limits,
                self.say,
                "`headers`",
                bool(headers),
                self.quote,
                traffic,
            )
        return self._endpoints[url]

    def model(self, connection: Connection, name: str) -> Model:
        if (connection, name) not in self.models:
            endpoint, api = self.endpoint(connection), APIS[connection.api]
            self.models[connection, name] = Model(endpoint, api, name, self.meter)
        return self.models[connection, name]

    def observer(self, connection: Connection, target: Target) -> "Observer":
        # These bring in an HTTP server, which other suites must not wait for.
        from regress.targets.observe.observer import Observer
        from regress.targets.observe.relay import Relay

        if (key := (connection, target.fingerprint)) not in self._observers:
            endpoint = self.endpoint(connection)
            secret = connection.key(self.env)
            relay = Relay(connection, secret, endpoint, self.meter, self.seeds, target)
            self._observers[key] = Observer(relay, connection, holds_the_key=target.is_observed)
        return self._observers[key]

    @property
    def home(self) -> Path:
        """The suite's folder in the working copy."""
        return Path(self.env["REGRESS_HOME"])

    @cached_property
    def working_copy(self) -> WorkingCopy:
        return self.shared.working_copy(self.home, is_a_commit="GITHUB_WORKSPACE" in self.env)

    def checkout(self, folder: Path, depth: int | None = None) -> Checkout:
        """Returns the checkout that has this suite folder, ready for its code to run."""
        if folder not in self._checkouts:
            self._checkouts[folder] = Checkout(folder, self.working_copy, depth)
        return self._checkouts[folder]

    def workers(
        self,
        function: str,
        folder: Path,
        python: str,
        observer: "Observer | None" = None,
        checkout: Checkout | None = None,
    ) -> Workers:
        # Code may remember a model's answers, so no process serves two models.
        if (key := (function, folder, python, observer)) not in self._workers:
            env = checkout.environment(self.env) if checkout else self.env
            self._workers[key] = Workers(function, folder, python, env, self.limits.timeout)
        return self._workers[key]

    async def cached_or_ask(
        self, request: object, slot: Slot, ask: Callable[[], Awaitable[Sample]]
    ) -> Sample:
        """Returns the cached reply for this request and slot, or asks. With no slot, it asks."""
        return await (ask() if slot is None else self.cache.get_or_ask([request, slot], ask))

    def as_sent(self, request: Request, slot: Slot) -> Request:
        """Returns the request with its images, and with the seed of this sample."""
        params = self.seeds.vary(request.params, slot)
        varied = request if params is request.params else replace(request, params=params)
        return self.images.attach(varied)

    def start_clock(self) -> None:
        self._started = monotonic()

    def spend(self) -> Spend:
        meter, seconds = self.meter, round(monotonic() - self._started, 2)
        is_blind = any(not observer.has_seen_a_call for observer in self._observers.values())
        cost = None if is_blind else meter.cost_usd
        return Spend(
            calls=meter.calls,
            cached=self.cache.hits,
            cost_usd=cost,
            cached_tokens=meter.cached_tokens or None,
            saved_usd=meter.saved_usd or None,
            seconds=seconds,
        )

    def quote(self, words: str) -> str:
        """Makes a provider's words safe for an error, which may become an unmasked finding."""
        return self.secrets.hide(words) if self.store_text else WITHHELD

    async def end_workers(self) -> None:
        """Ends the worker processes. Any that are needed again will be started anew."""
        for workers in self._workers.values():
            await workers.close()

    async def close(self) -> None:
        await self.end_workers()
        for observer in self._observers.values():
            await observer.close()
        self.cache.close()
