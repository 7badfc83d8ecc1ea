"""Taking many suites through the same steps, so that one suite's fault stops no other."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import TypeVar

from regress.console import BaseConsole
from regress.engine.runtime import Progress, run_in_loop
from regress.records.errors import NothingToTestError, RegressError, UsageError
from regress.records.verdict import Verdict
from regress.report.view import Report, build_error_report
from regress.suite.discover import SuiteFiles
from regress.targets.shared import Shared

A = TypeVar("A")
B = TypeVar("B")


class Batch:
    """Everything here is keyed by the suite's file. A suite ends with a report or with an error."""

    def __init__(self, files: SuiteFiles, console: BaseConsole) -> None:
        self.files, self.is_many, self._console = files, files.is_many, console
        self.shared = Shared()
        self.names: dict[str, str] = {}
        self.reports: dict[str, Report] = {}
        self.errors: dict[str, RegressError] = {
            pattern: UsageError(f"No file matches {pattern}. Fix that pattern, or take it out.")
            for pattern in files.unmatched
        }
        self.without_tests: set[str] = set()

    def each(self, items: Mapping[str, A], step: Callable[[str, A], B | Report]) -> dict[str, B]:
        """Takes each suite one step on. Returns the results of those that have not ended."""
        results: dict[str, B] = {}
        for config, item in items.items():
            with self._catching(config):
                self._keep(config, step(config, item), results)
        return results

    def together(
        self, items: Mapping[str, A], work: Callable[[A], Awaitable[B | Report]]
    ) -> dict[str, B]:
        """As `each`, but the suites run at the same time."""
        results: dict[str, B] = {}

        async def run_one(config: str, advance: Callable[[], None]) -> None:
            with self._catching(config):
                self._keep(config, await work(items[config]), results)
            advance()

        async def run_all(advance: Callable[[], None]) -> None:
            async with asyncio.TaskGroup() as group:
                for config in items:
                    group.create_task(run_one(config, advance))

        if items:
            stage = self._console.stage("Evaluating", len(items), "suite")
            with stage if self.is_many else nullcontext(lambda: None) as advance:
                run_in_loop(run_all(advance), self.shared)
        return {config: results[config] for config in items if config in results}

    def without_shared_names(self, items: Mapping[str, A]) -> dict[str, A]:
        """Ends the suites that have another's name, since they would share one history."""
        by_name = defaultdict(list)
        for config in items:
            by_name[self.names[config]].append(config)
        for name, configs in by_name.items():
            for config in configs if len(configs) > 1 else ():
                other = next(other for other in configs if other != config)
                fix = "Give each a `name` of its own."
                if config.endswith("SKILL.md"):
                    fix = (
                        "Rename one's folder, or test it by a suite file with `prompt` and `name`."
                    )
                self.errors[config] = UsageError(
                    f"{config} and {other} are both called {name}, so they would share one "
                    f"history. {fix}"
                )
        return {config: item for config, item in items.items() if config not in self.errors}

    def judge_untested(self, judge: Callable[[str], Verdict | None]) -> None:
        """Gives each skill that has no evals another verdict than skipped, if `judge` has one."""
        for config in sorted(self.without_tests):
            with self._catching(config):
                if verdict := judge(config):
                    self.reports[config] = replace(self.reports[config], verdict=verdict)

    def progress_of(self, config: str) -> Progress:
        return _NamedProgress(self._console, self.names[config]) if self.is_many else self._console

    def list_reports(self) -> dict[str, Report]:
        """Returns every suite's report in the order given, with its secrets hidden."""
        reports = {}
        for config in (*self.files.paths, *self.files.unmatched):
            if error := self.errors.get(config):
                message = self._console.secrets.hide(str(error))
                reports[config] = build_error_report(self.names.get(config, ""), message)
            else:
                reports[config] = self._console.without_secrets(self.reports[config])
        return reports

    def _keep(self, config: str, result: B | Report, results: dict[str, B]) -> None:
        if isinstance(result, Report):
            self.reports[config] = result
        else:
            results[config] = result

    @contextmanager
    def _catching(self, config: str) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            if self.is_many and isinstance(fault, NothingToTestError):
                verdict = Verdict(status="skipped", headline=f"Not tested: {fault}")
                self.reports[config] = Report(self.names.get(config, ""), verdict)
                self.without_tests.add(config)
            else:
                self.errors[config] = self._console.as_our_error(fault)


@dataclass(frozen=True)
class _NamedProgress:
    """One suite's progress among many. On a terminal, the one bar counts whole suites instead."""

    console: BaseConsole
    name: str

    def say(self, message: str) -> None:
        self.console.say(f"{self.name}: {message}")

    def stage(
        self, title: str, total: int, unit: str = "answer"
    ) -> AbstractContextManager[Callable[[], None]]:
        if self.console.is_animated:
            return nullcontext(lambda: None)
        return self.console.stage(f"{self.name}: {title}", total, unit)
