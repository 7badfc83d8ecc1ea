"""`regress.run` and `regress.compare`: the commands' work, returned as data and never printed."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import Lock

from regress.api.options import CompareOptions, RunOptions
from regress.api.result import Result, exit_code_for
from regress.api.running import run_suites
from regress.console import SilentConsole
from regress.providers.network import trusting_private_ca
from regress.records.errors import CannotEvaluateError, UsageError
from regress.report.overview import Entry, Overview
from regress.store.names import RUNS_FOLDER

StrPath = str | os.PathLike[str]


def run(
    config: StrPath | Sequence[StrPath] = "regress.yaml",
    *,
    prompt: StrPath | None = None,
    prompt_version: str | None = None,
    model: str | None = None,
    judge_model: str | None = None,
    baseline_run: str | None = None,
    against: str | None = None,
    only: str | None = None,
    shard: str | None = None,
    data_branch: str | None = None,
    runs_dir: StrPath | None = None,
    repeats: int | None = None,
    concurrency: int | None = None,
    no_cache: bool = False,
    accept: bool = False,
    slack: bool = False,
    junit: StrPath | None = None,
    markdown: StrPath | None = None,
) -> Result:
    """Evaluates a suite, compares it with its baseline, and stores the run.

    Each argument is the flag of `regress run` that has its name. A regression is returned, with
    the verdict `fail`. Bad configuration or input raises `UsageError`. An outage, a refused key
    or a spent budget raises `CannotEvaluateError`.

    `config` also takes a glob or a list. An error is then raised only once every suite has run.
    """
    arguments = dict(locals())

    def work(console: SilentConsole) -> Overview:
        options = RunOptions.from_arguments(arguments)
        with _PRIVATE_CA.trusted(console.say):
            return run_suites(options, dict(os.environ), console).overview

    return _call_silently(work)


def compare(
    before: StrPath,
    after: StrPath,
    *,
    slice: str | Sequence[str] = (),
    runs_dir: StrPath = RUNS_FOLDER,
) -> Result:
    """Gives a verdict on two stored runs or result files, with no model call.

    Each side is a run's id, its folder, or a file of results. `slice` names the columns whose
    values are also gated one by one. It returns and raises as `run` does.
    """

    def work(console: SilentConsole) -> Overview:
        # This loads numpy, which `run` must not wait for before its first call.
        from regress.api.comparing import compare_results

        arguments = {
            "before": os.fspath(before) if isinstance(before, os.PathLike) else before,
            "after": os.fspath(after) if isinstance(after, os.PathLike) else after,
            "slice": [slice] if isinstance(slice, str) else slice,
            "runs_dir": runs_dir,
        }
        report = compare_results(CompareOptions.from_arguments(arguments), console)
        return Overview([Entry("", report, exit_code_for(report.verdict.status))])

    return _call_silently(work)


def _call_silently(work: Callable[[SilentConsole], Overview]) -> Result:
    """Returns the result of `work`, or raises the error for the command's exit code 2 or 3."""
    console = SilentConsole(os.environ)
    try:
        overview = work(console)
    except Exception as fault:
        ours = console.as_our_error(fault)
        kind = UsageError if isinstance(ours, UsageError) else CannotEvaluateError
        message = str(ours)
    else:
        exit_code = overview.exit_code
        if overview.status != "error":
            return Result(**overview.result(), exit_code=exit_code, warnings=console.messages)
        kind = UsageError if exit_code == UsageError.exit_code else CannotEvaluateError
        message = "\n".join(_describe_errors(overview))

    # The first error may quote a secret. Raised outside the handler, this one keeps no link to it.
    error = kind(console.secrets.hide(message))
    for warning in console.messages:
        error.add_note(warning)
    raise error


def _describe_errors(overview: Overview) -> Iterator[str]:
    if overview.is_many:
        yield overview.headline
    for entry in overview.changed:
        headline = entry.report.verdict.headline
        yield f"{entry.name}: {headline}" if overview.is_many else headline
        if entry.status == "error":
            yield from (finding.text for finding in entry.report.findings)


class _SharedPrivateCa:
    """Keeps SSL_CERT_FILE trusted from the first of several overlapping calls to the last.

    Trust is set up for the whole process, so a call that ends must not take it from another thread.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._calls = 0
        self._cleanup = ExitStack()
        self._problems: list[str] = []

    @contextmanager
    def trusted(self, say: Callable[[str], None]) -> Iterator[None]:
        with self._lock:
            if not self._calls:
                self._problems = []
                self._cleanup.enter_context(trusting_private_ca(self._problems.append))
            self._calls += 1
        try:
            for problem in self._problems:
                say(problem)
            yield
        finally:
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    self._cleanup.close()


_PRIVATE_CA = _SharedPrivateCa()
