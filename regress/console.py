"""All output goes through here, so that a model's text cannot act as a terminal or runner command.

Secrets in progress and errors are hidden here too. A report's secrets are hidden before it is
rendered, while an id or a name can still be told from a reply.
"""

import io
import json
import os
import re
import sys
import traceback
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from time import monotonic
from typing import Literal, TextIO

from regress.masking import masked
from regress.records.errors import CannotEvaluateError, RegressError
from regress.records.words import plural
from regress.report.view import Report
from regress.secrets import Secrets

# How often a log, which has no moving bar, is told how far a stage has come.
PROGRESS_EVERY_SECONDS = 30
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class BaseConsole(ABC):
    """Receives the messages and progress of one command or call, and knows its secrets."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.secrets = Secrets()
        self.secrets.add_from(env)
        # Whether a stage is shown as a moving bar.
        self.is_animated = False

    @abstractmethod
    def say(self, message: str) -> None:
        """Passes on a warning or an error, with its secrets hidden."""

    @abstractmethod
    def stage(
        self, title: str, total: int, unit: str = "answer"
    ) -> AbstractContextManager[Callable[[], None]]:
        """Yields a function to call as each of `total` steps ends."""

    def without_secrets(self, report: Report) -> Report:
        """Hides every secret in a report, also in its cases and in runs stored earlier."""
        records = report.verdict, report.run, report.baseline
        verdict, run, baseline = masked(records, self.secrets, cases=True)
        return replace(report, verdict=verdict, run=run, baseline=baseline)

    def as_our_error(self, fault: Exception) -> RegressError:
        """Turns any exception into one that exits 2 or 3, so that none reads as a regression."""
        if isinstance(fault, RegressError):
            return fault
        if isinstance(fault, OSError):
            return CannotEvaluateError(str(fault))
        self.say("".join(traceback.format_exception(fault)))
        return CannotEvaluateError(
            f"This is a bug in regress, and not a regression. Please report it: {fault!r}"
        )


class SilentConsole(BaseConsole):
    """Prints nothing. It keeps the messages, and drops the progress."""

    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env)
        self.messages: list[str] = []

    def say(self, message: str) -> None:
        self.messages.append(self.secrets.hide(message).removeprefix("warning: "))

    def stage(
        self, title: str, total: int, unit: str = "answer"
    ) -> AbstractContextManager[Callable[[], None]]:
        return nullcontext(lambda: None)


class Console(BaseConsole):
    """Prints results on stdout, and messages and progress on stderr."""

    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(env)
        for stream in (sys.stdout, sys.stderr):
            # A log that is not UTF-8, as on Windows, must not turn a verdict into a crash.
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        self.is_animated = sys.stderr.isatty() and not env.get("CI")
        # A retest takes several rounds of one stage, or of two in turn, and is announced once.
        self._announced: deque[str] = deque(maxlen=2)
        self._progress_said_at = monotonic()

    def say(self, message: str) -> None:
        _write(sys.stderr, self._without_commands(self.secrets.hide(message)))

    def show(self, lines: Sequence[str], colour: str | None = None) -> None:
        """Prints lines of a result. On a terminal, the first is bold and has `colour`."""
        if colour and sys.stdout.isatty():
            from rich.console import Console as Rich
            from rich.text import Text

            Rich(soft_wrap=True).print(
                Text(self._without_commands(lines[0]), style=f"bold {colour}")
            )
            lines = lines[1:]
        if lines:
            _write(sys.stdout, self._without_commands("\n".join(lines)))

    def show_json(self, value: object) -> None:
        _write(sys.stdout, json.dumps(value).replace("##[", "#\\u0023["))

    def annotate(
        self,
        level: Literal["notice", "warning", "error"],
        message: str,
        file: str | None = None,
        lines: tuple[int, int] | None = None,
    ) -> None:
        """Prints an annotation for GitHub's runner, on some lines of a file if one is given."""

        def escaped(text: str, symbols: str) -> str:
            return "".join(
                f"%{ord(c):02X}" if c in symbols else c for c in self._without_commands(text)
            )

        span = "line={},endLine={}".format(*lines) if lines else "line=1"
        place = f" file={escaped(file, '%:,' + chr(10))},{span}" if file else ""
        _write(sys.stdout, f"::{level}{place}::{escaped(message[:4000], '%' + chr(10))}")

    @contextmanager
    def stage(self, title: str, total: int, unit: str = "answer") -> Iterator[Callable[[], None]]:
        if not self.is_animated:
            yield self._log_stage(title, total, unit)
            return
        from rich.console import Console as Rich
        from rich.progress import (
            BarColumn,
            MofNCompleteColumn,
            Progress,
            TextColumn,
            TimeElapsedColumn,
        )

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
        )
        with Progress(*columns, console=Rich(stderr=True)) as progress:
            task = progress.add_task(self._without_commands(title), total=total)
            yield lambda: progress.advance(task)

    def _log_stage(self, title: str, total: int, unit: str) -> Callable[[], None]:
        """Announces a stage, and returns a function that counts its steps and seldom prints."""
        done = 0

        def say(progress: str) -> None:
            self._progress_said_at = monotonic()
            self.say(f"{title}: {progress}")

        def advance() -> None:
            nonlocal done
            done += 1
            if monotonic() - self._progress_said_at >= PROGRESS_EVERY_SECONDS:
                say(f"{done:,} of {plural(total, unit)} done")

        if title not in self._announced:
            self._announced.append(title)
            say(plural(total, unit))
        return advance

    def _without_commands(self, text: str) -> str:
        """Replaces control characters, and breaks up anything that GitHub's runner would obey.

        The runner obeys `::name::` at the start of a line, and `##[name]` anywhere in one.
        """
        text = _CONTROLS.sub("\ufffd", text).replace("##[", "## [")
        return re.sub(r"^(\s*):(?=:)", r"\1: ", text, flags=re.MULTILINE)


def _write(stream: TextIO, line: str) -> None:
    try:
        print(line, file=stream, flush=True)
    except BrokenPipeError:
        # A reader that has seen enough, such as `head`, must not change the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
