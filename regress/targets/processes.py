"""A team's code runs in processes of its own, so that a crash or a hang touches only its case."""

import asyncio
import json
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, cast

from regress.providers.reply_size import MAX_REPLY_BYTES, TooLargeError
from regress.records.errors import CrashError, UsageError

if TYPE_CHECKING:
    from regress.targets.observe.observer import Recording, Tap

# How long a process's output may stay open after it exits, as when a child of it holds the pipe.
LINGER_SECONDS = 0.25
EXIT_SECONDS = 5
SHORTEST_WAIT_SECONDS = 0.05
IMPORT_SECONDS = 300
MAX_TRACEBACK_CHARACTERS = 4000


class NoAnswerInTimeError(CrashError):
    def __init__(self, timeout: float, detail: str = "") -> None:
        super().__init__(f"no answer within {timeout:g} s", detail)


class Process(asyncio.SubprocessProtocol):
    """A running child process and its output.

    The class in asyncio waits for the pipes to close, which a grandchild that is left behind can
    put off for ever.
    """

    def __init__(self, tap: "Tap | None") -> None:
        self.tap = tap
        self.exited_at: float | None = None
        self._stdout, self._stderr = bytearray(), b""
        self._open = {1, 2}
        self._changed = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self.stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        self._open = {fd for fd in self._open if self._transport.get_pipe_transport(fd)}

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr = (self._stderr + data)[-4 * MAX_TRACEBACK_CHARACTERS :]
        elif len(self._stdout) <= MAX_REPLY_BYTES:
            self._stdout += data
            self._changed.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open.discard(fd)
        self._changed.set()

    def process_exited(self) -> None:
        self.exited_at = monotonic()
        self._changed.set()

    @property
    def status(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def stderr_tail(self) -> str:
        return tail(self._stderr.decode(errors="replace"))

    def seconds_since(self, started: float) -> float:
        """Returns the seconds that the process took, less any wait for our pacing and retries."""
        delay = self.tap.recording.delay() if self.tap else 0
        return max((self.exited_at or monotonic()) - started - delay, 0)

    async def read(self, timeout: float, *, one_line: bool = False) -> bytes:
        """Returns what the process prints until it exits or, with `one_line`, until a line ends."""

        def has_enough() -> bool:
            is_whole = one_line and self._stdout.endswith(b"\n")
            return is_whole or len(self._stdout) > MAX_REPLY_BYTES

        started, left = monotonic(), timeout
        while not await self._wait_until(lambda: has_enough() or self.exited_at is not None, left):
            if (left := timeout - self.seconds_since(started)) <= 0:
                raise NoAnswerInTimeError(timeout, self.stderr_tail)
            left = max(left, SHORTEST_WAIT_SECONDS)
        await self._wait_until(lambda: has_enough() or not self._open, LINGER_SECONDS)
        if len(self._stdout) > MAX_REPLY_BYTES:
            raise TooLargeError
        printed, self._stdout = bytes(self._stdout), bytearray()
        return printed

    async def stop(self) -> None:
        """Kills the process, and every child that is still in its process group."""
        if self.tap:
            self.tap.close()
        with suppress(ProcessLookupError, PermissionError):
            if hasattr(os, "killpg"):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)
            else:
                self._transport.kill()
        try:
            await self._wait_until(lambda: self.exited_at is not None, EXIT_SECONDS)
        finally:
            if self.stdin.get_write_buffer_size():
                self.stdin.abort()
            self._transport.close()
            self._stdout.clear()

    async def _wait_until(self, condition: Callable[[], bool], timeout: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()
        return condition()


def find_installed_tool(path: str, folder: Path, home: Path) -> str:
    """Finds a tool such as an interpreter in the checkout, or else in the working copy.

    A checkout lacks what git ignores. Never use this for the code under test, or both sides would
    run the working copy's build of it.
    """
    is_elsewhere = os.path.dirname(path) and not (folder / path).exists()
    return str(home / path) if is_elsewhere else path


async def start_process(
    command: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    stderr: int = PIPE,
    output: int | None = None,
    recording: "Recording | None" = None,
) -> Process:
    """Starts a command without the Action's inputs in its environment.

    With `output`, all that it prints goes to that file. With `recording`, its model calls are
    observed.
    """
    if tap := recording.tap() if recording else None:
        env = tap.environment(env)
    # The Action's inputs hold the GitHub token and the Slack webhook, which are ours alone.
    theirs = {name: value for name, value in env.items() if not name.startswith("INPUT_")}
    try:
        _, process = await asyncio.get_running_loop().subprocess_exec(
            lambda: Process(tap),
            *command,
            cwd=folder,
            env=theirs | {"PYTHONDONTWRITEBYTECODE": "1"},
            stdout=output or PIPE,
            stderr=output or stderr,
            start_new_session=True,
        )
    except OSError as error:
        raise UsageError(
            f"Could not start {command[0]!r}: {error.strerror}. Install it, or fix the suite file."
        ) from error
    return process


def tail(text: str) -> str:
    cut = "…" if len(text) > MAX_TRACEBACK_CHARACTERS else ""
    return cut + text[-MAX_TRACEBACK_CHARACTERS:].encode(errors="replace").decode().strip()


class Workers:
    """Processes that have imported one function. Each serves one call at a time."""

    def __init__(
        self, function: str, folder: Path, python: str, env: Mapping[str, str], timeout: float
    ) -> None:
        self._function, self._folder, self._env, self._timeout = function, folder, env, timeout
        script = str(Path(__file__).with_name("worker.py"))
        self._command = [python, "-P", script, function, str(MAX_REPLY_BYTES)]
        self._lock = asyncio.Lock()
        self._idle: list[Process] = []

    async def call(
        self,
        *arguments: object,
        offered: Mapping[str, object] | None = None,
        recording: "Recording | None" = None,
    ) -> tuple[Any, float]:
        """Calls the function, and returns its result and the milliseconds that it took.

        It is also given each of `offered` for which it has a parameter of that name.
        """
        worker = self._idle.pop() if self._idle else await self._start(recording)
        if worker.tap and recording:
            worker.tap.recording = recording
        started = monotonic()
        reply = await self._exchange(worker, json.dumps([arguments, offered]) + "\n", self._timeout)
        self._idle.append(worker)
        if "error" in reply:
            raise CrashError(f"{self._function} raised an exception", tail(reply["error"]))
        return reply["result"], round(worker.seconds_since(started) * 1000, 1)

    async def call_in_turn(self, *arguments: object) -> Any:
        """Calls the function one call at a time, for one too quick to be worth a second process."""
        async with self._lock:
            return (await self.call(*arguments))[0]

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().stop()

    async def _start(self, recording: "Recording | None") -> Process:
        # Calls made on import count against the budget, and for no case.
        on_import = recording and recording.observer.recording()
        worker = await start_process(
            self._command, self._folder, self._env, DEVNULL, recording=on_import
        )
        try:
            async with on_import or nullcontext():
                if problem := (await self._exchange(worker, "", IMPORT_SECONDS)).get("error"):
                    raise UsageError(
                        f"Could not import {self._function}. Check its name, and that what it "
                        f"needs is installed for {self._command[0]}.\n{tail(problem)}"
                    )
        except BaseException:
            await worker.stop()
            raise
        return worker

    async def _exchange(self, worker: Process, request: str, timeout: float) -> dict[str, Any]:
        try:
            worker.stdin.write(request.encode())
            reply: dict[str, Any] = json.loads(await worker.read(timeout, one_line=True))
        except BaseException as error:
            await worker.stop()
            if isinstance(error, ValueError):
                raise CrashError(f"{self._function} ended its process") from None
            raise
        return reply
