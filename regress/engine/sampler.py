"""Drawing and scoring samples, many at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TypeVar

from regress.checks.base import Check, Context
from regress.checks.scoring import score
from regress.engine.progress import Progress
from regress.engine.sides import Side, folder_of
from regress.records.case import Case, Sample
from regress.records.errors import BudgetSpentError, CrashError, SampleError
from regress.records.target import Target
from regress.suite.suite import Suite
from regress.targets.session import Session, Slot

T = TypeVar("T")


@dataclass(frozen=True)
class Sampler:
    suite: Suite
    session: Session
    progress: Progress
    checks: Sequence[Check]
    # Output fields that the two sides name differently, each name to its other.
    renamed: Mapping[str, str] = field(default_factory=dict)

    async def sample(self, side: Side, case: Case, slot: Slot) -> Sample:
        try:
            answer = await side.ask(case, slot)
        except SampleError as error:
            crashed = isinstance(error, CrashError) or None
            errored = Sample(error=str(error), detail=error.detail or None, crashed=crashed)
            return self.session.without_secrets(errored)
        return await self.score(answer, side.target, case, slot)

    async def score(self, answer: Sample, target: Target, case: Case, slot: Slot) -> Sample:
        shown = {name: case.get(name) for name in self.suite.input_columns}
        given = next(iter(shown.values())) if len(shown) == 1 else shown
        answer = answer.model_copy(update={"error": None})
        context = Context(
            self.session, self.suite.connection, folder_of(self.suite), case, given, answer, slot
        )
        checks = [
            check.model_copy(update={"field": self.renamed[check.field]})
            if check.field and check.field in self.renamed and target.lacks(check.field)
            else check
            for check in self.checks
        ]
        return self.session.without_secrets(await score(checks, target.output_schema, context))

    async def screen(
        self, title: str, side: Side, cases: Sequence[Case]
    ) -> dict[str, list[Sample]]:
        repeats = range(self.suite.config.repeats)
        drawn: dict[tuple[str, int], Sample] = {}

        async def draw(job: tuple[Case, int]) -> None:
            case, slot = job
            drawn[case.id, slot] = await self.sample(side, case, slot)

        await self.each(title, list(product(cases, repeats)), draw)
        return {case.id: [drawn[case.id, slot] for slot in repeats] for case in cases}

    async def each(
        self, title: str, jobs: Sequence[T], work: Callable[[T], Awaitable[None]]
    ) -> None:
        """The first fault stops everything, but a spent budget lets paid calls finish."""
        if not jobs:
            return
        remaining = iter(jobs)
        spent: list[BudgetSpentError] = []

        async def worker(advance: Callable[[], None]) -> None:
            try:
                for job in remaining:
                    await work(job)
                    advance()
            except BudgetSpentError as error:
                spent.append(error)

        with self.progress.stage(title, len(jobs)) as advance:
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(min(self.session.limits.concurrency, len(jobs))):
                        group.create_task(worker(advance))
            except ExceptionGroup as faults:
                raise faults.exceptions[0] from None
        if spent:
            raise spent[0]


def blame_crashes(samples: list[Sample], other_side: Sequence[Sample]) -> None:
    """A crash that the other side is spared is a failure. Shared, it stays an error."""
    if any(sample.scored for sample in other_side):
        for index, sample in enumerate(samples):
            if sample.crashed and not sample.scored:
                blamed = {"passed": False, "failure": sample.error, "error": None}
                samples[index] = sample.model_copy(update=blamed)
