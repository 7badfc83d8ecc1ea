"""What a run needs from outside, and the session that it holds open."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Protocol, TypeVar

from regress.checks.judging import Judging
from regress.masking import masked
from regress.providers.endpoint import FLEX_SECONDS, Limits, asks_for_flex
from regress.providers.meter import Meter
from regress.providers.wire import OpenAIWire
from regress.report.formats import html
from regress.secrets import Secrets
from regress.skills.skill_file import is_skill_file
from regress.suite.suite import Suite
from regress.targets.session import Connect, Session
from regress.targets.shared import Shared

T = TypeVar("T")
# Long enough for the first requests to be on their way.
PRELOAD_AFTER_SECONDS = 0.03


class Progress(Protocol):
    def say(self, message: str) -> None: ...

    def stage(
        self, title: str, total: int, unit: str = "answer"
    ) -> AbstractContextManager[Callable[[], None]]:
        """Yields a function to call as each of `total` steps ends."""


@dataclass(frozen=True)
class Runtime:
    env: Mapping[str, str]
    progress: Progress
    cache_folder: Path | None = None
    connect: Connect = OpenAIWire
    # Shared with the console, so that it too hides the secrets that the suite adds.
    secrets: Secrets = field(default_factory=Secrets)
    # The suites that run at the same time are all given the same one.
    shared: Shared = field(default_factory=Shared)


def find_shared_cache(env: Mapping[str, str]) -> Path | None:
    """Returns a folder of our own in `REGRESS_CACHE_DIR`, so that git can ignore all of it."""
    given = env.get("REGRESS_CACHE_DIR")
    return Path(given, "regress-replies") if given else None


def with_session(suite: Suite, runtime: Runtime, work: Callable[[Session], Awaitable[T]]) -> T:
    """Runs `in_session` for a suite that runs alone, and waits for the result."""
    return run_in_loop(in_session(suite, runtime, work), runtime.shared)


async def in_session(suite: Suite, runtime: Runtime, work: Callable[[Session], Awaitable[T]]) -> T:
    """Opens a session, runs `work` in it, and returns the result with its secrets masked.

    Within `work`, replies are as they came, so that they are scored unmasked.
    """
    config, secrets = suite.config, runtime.secrets
    secrets.add_from(runtime.env)
    suite.add_secrets(secrets, runtime.env)
    meter = Meter(config.prices, config.max_calls, config.max_cost_usd)
    for connection, _ in suite.models():
        connection.key(runtime.env)
    suite.require_known_prices()
    session = Session(
        # With this, code in an earlier checkout can tell which paths are the working copy's.
        {**runtime.env, "REGRESS_HOME": str(suite.folder.absolute())},
        Limits(
            concurrency=config.concurrency,
            timeout=config.timeout,
            rate_limit=config.rate_limit,
            model_timeout=_flex_timeout(suite),
            is_skill_alone=is_skill_file(suite.place),
        ),
        meter,
        runtime.cache_folder,
        runtime.progress.say,
        secrets,
        config.store_text,
        suite.images,
        runtime.connect,
        shared=runtime.shared,
        cases=suite.cases,
        other_skills=list(suite.other_skills.values()),
        prompt_cache=config.prompt_cache,
    )
    # A suite's limits on its endpoints hold from the start, even while it waits for its turn.
    for connection, _ in suite.models():
        session.endpoint(connection)
    async with runtime.shared.turn(runs_code=suite.target.runs_from_a_checkout):
        session.start_clock()
        try:
            result = await work(session)
        finally:
            await session.close()
    return masked(result, secrets)


def run_in_loop(work: Awaitable[T], shared: Shared) -> T:
    """Runs `work` in an event loop of its own, and then closes what its sessions shared."""
    # Kept out of the task's result, which asyncio formats whole when it resets its SIGINT handler.
    results: list[T] = []

    async def run() -> None:
        asyncio.get_running_loop().call_later(PRELOAD_AFTER_SECONDS, Thread(target=_preload).start)
        try:
            results.append(await work)
        finally:
            await shared.close()

    if _has_event_loop():
        # A notebook or an async program has called us, and a thread can have only one loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, run()).result()
    else:
        asyncio.run(run())
    return results[0]


def _flex_timeout(suite: Suite) -> float | None:
    """Returns a longer timeout for models, if the suite uses the slow tier and sets none itself."""
    params = [suite.target.params, *(c.params for c in suite.checks if isinstance(c, Judging))]
    is_given = "timeout" in suite.config.model_fields_set
    return FLEX_SECONDS if any(map(asks_for_flex, params)) and not is_given else None


def _has_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def _preload() -> None:
    """Loads what the replies will need while we wait for them."""
    for module in ("genai_prices.data", "jsonschema", "regress.engine.stages.setup"):
        import_module(module)
    html.template()
