"""Drawing and scoring samples, many at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

from regress.checks.base import Check, Context
from regress.checks.scoring import score
from regress.engine.arm import Arm
from regress.engine.progress import Progress
from regress.records.case import Case, Sample
from regress.records.errors import BudgetSpentError, CrashError, SampleError
from regress.suite.suite import Suite
from regress.targets.session import Session, Slot

T = TypeVar("T")


@dataclass(frozen=True)
class Sampler:
    suite: Suite
    session: Session
    progress: Progress

    async def sample(self, arm: Arm, case: Case, checks: Iterable[Check], slot: Slot) -> Sample:
        try:
            answer = await arm.ask(case, slot)
        except SampleError as error:
            crashed = isinstance(error, CrashError) or None
            return Sample(error=str(error), detail=error.detail or None, crashed=crashed)
        return await self.score(answer, arm, case, checks, slot)

    async def score(
        self, answer: Sample, arm: Arm, case: Case, checks: Iterable[Check], slot: Slot
    ) -> Sample:
        suite, target = self.suite, arm.target
        shown = {name: case.get(name) for name in suite.input_columns}
        given = next(iter(shown.values())) if len(shown) == 1 else shown
        answer = answer.model_copy(update={"error": None})
        context = Context(self.session, suite.connection, suite.folder, case, given, answer, slot)
        checks = [
            check.model_copy(update={"field": arm.renamed[check.field]})
            if check.field and check.field in arm.renamed and target.lacks(check.field)
            else check
            for check in checks
        ]
        return await score(checks, target.output_schema, context)

    async def screen(
        self, title: str, arm: Arm, cases: Sequence[Case], checks: Iterable[Check]
    ) -> dict[str, list[Sample]]:
        repeats = range(self.suite.config.repeats)
        drawn: dict[tuple[str, int], Sample] = {}

        async def draw(job: tuple[Case, int]) -> None:
            case, slot = job
            drawn[case.id, slot] = await self.sample(arm, case, checks, slot)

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


def with_crashes_failed(samples: Sequence[Sample], other_arm: Sequence[Sample]) -> list[Sample]:
    """A crash is a failure if the other arm answered that case. If not, it stays an error."""
    is_own_fault = any(sample.scored for sample in other_arm)
    return [
        sample.model_copy(update={"passed": False, "failure": sample.error, "error": None})
        if is_own_fault and sample.crashed and not sample.scored
        else sample
        for sample in samples
    ]
