"""What the suites that run at the same time share: endpoints, the machine, and false alarms."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from regress.providers.endpoint import Limits, Traffic
from regress.providers.wire import Wire
from regress.targets.working_copy import WorkingCopy, find_root

# This many small suites keep an endpoint busy. More would only hold memory, files and processes.
MAX_SUITES_AT_ONCE = 16


class Shared:
    def __init__(self) -> None:
        # How many suites are compared with a base, and so share one budget of false alarms.
        self.compared = 0
        self.running = 0
        self._reset()

    def _reset(self) -> None:
        self._wires: dict[Hashable, Wire] = {}
        self._traffic: dict[Hashable, Traffic] = {}
        self._working_copies: dict[Path, WorkingCopy] = {}
        self._places, self._code = asyncio.Semaphore(MAX_SUITES_AT_ONCE), asyncio.Lock()

    def wire(self, key: Hashable, connect: Callable[[], Wire]) -> Wire:
        if key not in self._wires:
            self._wires[key] = connect()
        return self._wires[key]

    def traffic(self, key: Hashable, limits: Limits, say: Callable[[str], None]) -> Traffic:
        """Returns an endpoint's traffic, which keeps to the strictest limits of any suite."""
        if key not in self._traffic:
            self._traffic[key] = Traffic(limits, say)
        self._traffic[key].pacer.restrict(limits.concurrency, limits.rate_limit)
        return self._traffic[key]

    def working_copy(self, home: Path, *, is_a_commit: bool) -> WorkingCopy:
        """It is surveyed before any code runs, so it has nothing that a change's run writes."""
        if (root := find_root(home)) not in self._working_copies:
            self._working_copies[root] = WorkingCopy.survey(home, is_a_commit=is_a_commit)
        return replace(self._working_copies[root], home=home.resolve())

    @asynccontextmanager
    async def turn(self, *, runs_code: bool) -> AsyncIterator[None]:
        """Waits until a suite may run.

        Suites that run a team's code go one at a time. It may hold a port or write to the working
        copy, and its own calls to a model are not paced.
        """
        async with self._code if runs_code else nullcontext(), self._places:
            self.running += 1
            try:
                yield
            finally:
                self.running -= 1

    async def close(self) -> None:
        """Closes the connections, and forgets all that belongs to this event loop."""
        wires = self._wires
        self._reset()
        for wire in wires.values():
            await wire.close()
