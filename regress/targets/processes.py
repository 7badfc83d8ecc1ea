"""A team's code runs in processes of its own, so that a crash or a hang touches only its case."""

import asyncio
import json
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from regress.records.errors import CrashError, UsageError

MAX_REPLY_BYTES = 64_000_000
IMPORT_SECONDS = 300
MAX_TRACEBACK_CHARACTERS = 4000


async def start(
    command: Sequence[str], folder: Path, env: Mapping[str, str], stderr: int = PIPE
) -> Process:
    # The Action's inputs hold the GitHub token and the Slack webhook, which are ours alone.
    theirs = {name: value for name, value in env.items() if not name.startswith("INPUT_")}
    try:
        return await asyncio.create_subprocess_exec(
            *command,
            cwd=folder,
            env=theirs | {"PYTHONDONTWRITEBYTECODE": "1"},
            stdin=PIPE,
            stdout=PIPE,
            stderr=stderr,
            limit=MAX_REPLY_BYTES,
            start_new_session=True,
        )
    except OSError as error:
        raise UsageError(
            f"Could not start {command[0]!r}: {error.strerror}. Install it, or fix the suite file."
        ) from error


async def stop(process: Process) -> None:
    """Ends its children too, which would otherwise outlive it and hold its pipes open."""
    with suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    await process.communicate()


def tail(text: str) -> str:
    return text[-MAX_TRACEBACK_CHARACTERS:].encode(errors="replace").decode().strip()


class Workers:
    """Processes that have imported one function. Each serves one call at a time."""

    def __init__(
        self, function: str, folder: Path, python: str, env: Mapping[str, str], timeout: float
    ) -> None:
        self._function, self._folder, self._env, self._timeout = function, folder, env, timeout
        self._command = [python, "-P", str(Path(__file__).with_name("worker.py")), function]
        self._idle: list[Process] = []

    async def call(self, *arguments: object) -> tuple[Any, float]:
        """The function's result, and the milliseconds that it took."""
        worker = self._idle.pop() if self._idle else await self._start()
        started = monotonic()
        reply = await self._exchange(worker, json.dumps(arguments) + "\n", self._timeout)
        self._idle.append(worker)
        if "error" in reply:
            raise CrashError(f"{self._function} raised an exception", tail(reply["error"]))
        return reply["result"], round((monotonic() - started) * 1000, 1)

    async def close(self) -> None:
        while self._idle:
            await stop(self._idle.pop())

    async def _start(self) -> Process:
        worker = await start(self._command, self._folder, self._env, stderr=DEVNULL)
        if problem := (await self._exchange(worker, "", IMPORT_SECONDS)).get("error"):
            await stop(worker)
            raise UsageError(
                f"Could not import {self._function}. Check its name, and that what it needs is "
                f"installed for {self._command[0]}.\n{tail(problem)}"
            )
        return worker

    async def _exchange(self, worker: Process, request: str, timeout: float) -> dict[str, Any]:
        assert worker.stdin
        assert worker.stdout
        try:
            async with asyncio.timeout(timeout):
                worker.stdin.write(request.encode())
                reply: dict[str, Any] = json.loads(await worker.stdout.readline())
        except BaseException as error:
            await stop(worker)
            if isinstance(error, TimeoutError):
                raise CrashError(f"no answer within {timeout:g} s") from None
            if isinstance(error, ValueError):
                raise CrashError(f"{self._function} ended its process") from None
            raise
        return reply
