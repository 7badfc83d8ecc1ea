"""Targets other than a prompt. Each owns its settings, under `target` in the suite file."""

import re
import shlex
import sys
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import decode_source
from pathlib import Path
from string import Template
from symtable import symtable
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from regress.answers.json_text import read_json
from regress.answers.output import encodable, field_at
from regress.files.access import Files
from regress.prompt.templates import TemplateError, columns_in, fill
from regress.providers.connection import Connection, checked_url
from regress.providers.endpoint import FailingError, RefusedError
from regress.records.base import Settings, as_text
from regress.records.case import Case, Sample
from regress.records.errors import CrashError, MissingKeyError, SampleError, UsageError
from regress.records.target import Target
from regress.secrets import Secrets, plain_address
from regress.targets.checkout import Checkout
from regress.targets.outages import NO_ANSWER, is_outage
from regress.targets.processes import find_installed_tool, start_process, tail
from regress.targets.session import Session, Slot

if TYPE_CHECKING:
    from regress.targets.observe.observer import Recording


def _check_function(reference: str) -> str:
    location, _, name = reference.rpartition(":")
    if not (location and name.isidentifier()):
        raise ValueError("write it as `file.py:function` or `package.module:function`")
    return reference


Function = Annotated[str, AfterValidator(_check_function)]


def source_of(function: str) -> list[str]:
    location = function.rpartition(":")[0]
    return [location] if location.endswith(".py") else []


def files_of(function: str) -> list[str]:
    """Returns the function's file, or a glob for its module."""
    return source_of(function) or [f"**/{function.rpartition(':')[0].replace('.', '/')}.py"]


def require_function(function: str, files: Files) -> None:
    """Refuses a function that its file plainly does not define. The file is read, and never run."""
    name = function.rpartition(":")[2]
    for path in source_of(function):
        code = files.read(path)
        try:
            names = symtable(decode_source(code), path, "exec").get_identifiers()
        except (SyntaxError, ValueError):
            return  # The function's own Python may be newer than this one.
        may_make_names = re.search(rb"import\s*\*|__getattr__|globals\(|setattr\(|exec\(", code)
        if name not in names and not may_make_names:
            raise UsageError(
                f"{files.show(path)} has no `{name}` at its top level. "
                "Name the function that answers a case."
            )


class LiveTarget(Settings):
    depends_on: list[str] = Field(default_factory=list)
    """Every file that its answers depend on, as paths or globs. With none, it is never skipped."""

    def sources(self) -> list[str]:
        return self.depends_on

    def columns(self) -> list[str]:
        """Lists the columns that the settings name.

        With none, it gets `input` or the whole case.
        """
        return []

    def add_secrets(self, secrets: Secrets, env: Mapping[str, str]) -> None:
        """Registers the secrets that the target's settings hold or name."""

    def recorded_settings(self) -> dict[str, Any]:
        return self.model_dump(exclude={"type", "depends_on"}, exclude_defaults=True)

    async def ask(
        self,
        session: Session,
        connection: Connection,
        folder: Path,
        target: Target,
        case: Case,
        slot: Slot,
    ) -> Sample:
        typed = session.images.as_typed(case)
        given = typed.get(target.input) if target.input else typed.values

        is_observed = isinstance(self, CodeTarget) and self.observe

        async def call() -> Sample:
            if is_observed:
                async with session.observer(connection, target).recording(slot) as recording:
                    result, latency_ms = await self.call(session, folder, typed, given, recording)
                sample = recording.summary()
            else:
                session.meter.start_call()
                # What it spends on models of its own cannot be seen from here.
                session.meter.charge(None)
                result, latency_ms = await self.call(session, folder, typed, given, None)
                sample = Sample()
            sample.output, sample.latency_ms = encodable(result), latency_ms
            return sample

        request = [target.fingerprint, given, case.fingerprint_of(self.columns())]
        # An image's path stays the same when its file is edited, so the cache key also holds the
        # references, which change.
        if typed is not case:
            request.append(case.values)
        if is_observed:
            request.append(connection.address)
        return await session.cached_or_ask(request, None if target.opaque else slot, call)

    @abstractmethod
    async def call(
        self, session: Session, folder: Path, case: Case, given: Any, recording: "Recording | None"
    ) -> tuple[Any, float]:
        """Asks the target once, and returns its output and the milliseconds that it took."""


class CodeTarget(LiveTarget):
    observe: bool = False
    """Send its own model calls through a loopback proxy, to see their cost and tool calls."""
    main_model: str | None = Field(default=None, min_length=1)
    """The model in its code that `--model` replaces. By default, all that write answers."""

    @model_validator(mode="after")
    def _is_observed_if_it_must_be(self) -> Self:
        if self.main_model and not self.observe:
            raise ValueError("`main_model` needs `observe: true`")
        return self


@contextmanager
def _as_own_code(checkout: Checkout) -> Iterator[None]:
    """Keeps an outage, or another side's files, from counting for or against this code."""
    try:
        yield
    except CrashError as crash:
        if is_outage(crash.detail):
            raise SampleError(NO_ANSWER, crash.detail) from None
        checkout.require_own_files()
        raise
    checkout.require_own_files()


class PythonTarget(CodeTarget):
    type: Literal["python"]
    function: Function
    """`file.py:function` or `package.module:function`, sync or async."""
    python: str | None = None
    """The interpreter that has the function's dependencies. By default, the one running regress."""

    def sources(self) -> list[str]:
        return [*source_of(self.function), *self.depends_on]

    async def call(
        self, session: Session, folder: Path, case: Case, given: Any, recording: "Recording | None"
    ) -> tuple[Any, float]:
        observer = recording.observer if recording else None
        python = find_installed_tool(self.python or sys.executable, folder, session.home)
        checkout = session.checkout(folder)
        workers = session.workers(self.function, folder, python, observer, checkout)
        with _as_own_code(checkout):
            return await workers.call(given, recording=recording)


def _split_command(command: str | list[str]) -> list[str]:
    words = shlex.split(command) if isinstance(command, str) else command
    if not words:
        raise ValueError("the command is empty")
    return words


Words = Annotated[str | list[str], AfterValidator(_split_command)]


class CommandTarget(CodeTarget):
    type: Literal["command"]
    command: Words
    """Run with no shell. It reads the case on stdin and prints its answer."""

    async def call(
        self, session: Session, folder: Path, case: Case, given: Any, recording: "Recording | None"
    ) -> tuple[str, float]:
        checkout = session.checkout(folder)
        command, env = (
            checkout.command(self.command, session.env),
            checkout.environment(session.env),
        )
        started = monotonic()
        process = await start_process(command, folder, env, recording=recording)
        try:
            process.stdin.write(as_text(given).encode())
            process.stdin.write_eof()
            printed = await process.read(session.limits.timeout)
        finally:
            await process.stop()
        with _as_own_code(checkout):
            if process.status:
                raise CrashError(
                    f"the command exited with status {process.status}", process.stderr_tail
                )
        elapsed = process.seconds_since(started)
        return printed.decode(errors="replace").rstrip("\r\n"), round(elapsed * 1000, 1)


class HttpTarget(LiveTarget):
    type: Literal["http"]
    url: Annotated[str, AfterValidator(checked_url)]
    """Where each case is sent, as a POST of JSON."""
    headers: dict[str, str] = Field(default_factory=dict)
    """`${NAME}` is filled from the environment. Headers are never stored."""
    body: dict[str, Any] | None = None
    """The JSON to send, with templates. By default, the `input` column or the whole case."""
    field: str | None = None
    """The dotted path of the answer in the reply. By default, the whole reply."""

    def columns(self) -> list[str]:
        return columns_in(self.body)

    def add_secrets(self, secrets: Secrets, env: Mapping[str, str]) -> None:
        secrets.add_url(self.url)
        for name, value in self.headers.items():
            secrets.add_header(name, Template(value).safe_substitute(env))
            for variable in Template(value).get_identifiers():
                secrets.add(env.get(variable, ""))

    def recorded_settings(self) -> dict[str, Any]:
        return {"url": plain_address(self.url), "body": self.body, "field": self.field}

    async def call(
        self, session: Session, folder: Path, case: Case, given: Any, recording: "Recording | None"
    ) -> tuple[Any, float]:
        headers = {}
        for name, value in self.headers.items():
            for variable in Template(value).get_identifiers():
                if not session.env.get(variable):
                    raise MissingKeyError(f"The target's header {name} needs {variable}. Set it.")
            headers[name] = Template(value).safe_substitute(session.env).strip()
        try:
            body = fill(self.body, case) if self.body else given
        except TemplateError as error:
            raise UsageError(
                f"The target's `body` does not fit case {case.id!r}: {session.quote(str(error))}."
            ) from None
        body = body if isinstance(body, dict) else {"input": body}
        try:
            text, latency_ms, _ = await session.service(self.url, headers).post("", body, None)
        except (RefusedError, FailingError) as error:
            # Any other 5xx is a gateway's, and says nothing about the code behind it.
            if isinstance(error, RefusedError) or error.fault.summary == "HTTP 500":
                raise CrashError(str(error), error.detail) from None
            raise
        try:
            return field_at(read_json(text), self.field) if self.field else text, latency_ms
        except (ValueError, LookupError):
            raise CrashError(f"the service's reply has no {self.field}", tail(text)) from None


class RecordedTarget(Settings):
    type: Literal["recorded"]
    column: str
    """The column that holds each case's output."""


AnyTarget = Annotated[
    PythonTarget | CommandTarget | HttpTarget | RecordedTarget, Field(discriminator="type")
]
