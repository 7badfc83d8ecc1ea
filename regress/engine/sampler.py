"""Drawing and scoring samples, many at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TypeVar

from regress.checks.base import Check, Context
from regress.checks.pairwise import Pairwise
from regress.checks.scoring import score
from regress.engine.arm import Arm
from regress.engine.reused import ReusedSamples
from regress.engine.runtime import Progress
from regress.records.base import fingerprint
from regress.records.case import Case, CaseResult, Sample
from regress.records.errors import BudgetSpentError, CrashError, SampleError
from regress.suite.suite import Suite
from regress.targets.session import Session, Slot

T = TypeVar("T")


@dataclass(frozen=True)
class Sampler:
    suite: Suite
    session: Session
    progress: Progress
    reused: ReusedSamples = field(default_factory=ReusedSamples)

    async def sample(self, arm: Arm, case: Case, checks: Iterable[Check], slot: Slot) -> Sample:
        """Asks the arm about a case, and scores the answer."""
        try:
            answer = await arm.ask(case, slot)
        except SampleError as error:
            crashed = isinstance(error, CrashError) or None
            return Sample(error=str(error), detail=error.detail or None, crashed=crashed)
        return await self.score(answer, arm, case, checks, slot)

    async def score(
        self, answer: Sample, arm: Arm, case: Case, checks: Iterable[Check], slot: Slot
    ) -> Sample:
        if answer.error is not None:
            answer = answer.model_copy(update={"error": None})
        context = self._context(answer, case, slot)
        return await score(list(map(arm.reading, checks)), arm.target.output_schema, context)

    async def compare(
        self,
        pair: tuple[Sample, Sample],
        arms: tuple[Arm, Arm],
        case: Case,
        checks: Sequence[Pairwise],
        slot: Slot,
    ) -> Sample:
        """Returns the new sample, with the pairwise checks' verdicts on it against the old one."""
        old, new = pair
        context, scores = self._context(new, case, slot), dict(new.scores)
        shown = {"tool_calls", "steps"} if old.is_conversation else {"tool_calls"}
        rival = fingerprint([old.output, old.failure, old.model_dump(include=shown)])
        for check in checks:
            if check.name in scores and scores[check.name].against == rival:
                continue
            scores.pop(check.name, None)
            if not (old.scored and new.scored):
                continue
            try:
                before, after = [
                    await arm.reading(check).answer_in(sample, context)
                    for arm, sample in zip(arms, pair, strict=True)
                ]
                verdict = await check.compare(before, after, context)
            except SampleError as error:
                why = {"error": f"{check.name}: {error}", "detail": error.detail or None}
                return new.model_copy(update={"passed": None, "scores": {}, **why})
            if verdict:
                scores[check.name] = verdict.model_copy(update={"against": rival})
        return new.model_copy(update={"scores": scores})

    def _context(self, answer: Sample, case: Case, slot: Slot) -> Context:
        suite = self.suite
        shown = {name: case.get(name) for name in suite.input_columns}
        given = next(iter(shown.values())) if len(shown) == 1 else shown
        return Context(
            self.session, suite.connection, suite.folder, suite.target, case, given, answer, slot
        )

    async def screen(
        self,
        title: str,
        arm: Arm,
        cases: Sequence[CaseResult],
        checks: Iterable[Check],
        *,
        reads_cache: bool = True,
    ) -> dict[str, list[Sample]]:
        """Samples each case as often as the suite's `repeats`. Returns the samples by case id."""
        repeats, cases = range(self.suite.config.repeats), list(filter(arm.can_be_asked, cases))
        drawn: dict[tuple[str, int], Sample] = {}

        async def draw(job: tuple[Case, int]) -> None:
            case, slot = job
            drawn[case.id, slot] = await self.sample(
                arm, case, checks, slot if reads_cache else None
            )

        await self.each(title, list(product(cases, repeats)), draw)
        return {case.id: [drawn[case.id, slot] for slot in repeats] for case in cases}

    async def each(
        self,
        title: str,
        jobs: Sequence[T],
        work: Callable[[T], Awaitable[None]],
        unit: str = "answer",
    ) -> None:
        """Runs `work` on every job, as many at a time as the suite allows.

        The first error cancels the other jobs, but a spent budget lets calls in flight finish.
        """
        if not jobs:
            return
        remaining = iter(jobs)
        # A harness is launched once for all that is asked together.
        at_once = len(jobs) if self.suite.harness else self.session.limits.concurrency
        spent: list[BudgetSpentError] = []

        async def worker(advance: Callable[[], None]) -> None:
            try:
                for job in remaining:
                    await work(job)
                    advance()
            except BudgetSpentError as error:
                spent.append(error)

        with self.progress.stage(title, len(jobs), unit) as advance:
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(min(at_once, len(jobs))):
                        group.create_task(worker(advance))
            except ExceptionGroup as faults:
                raise faults.exceptions[0] from None
        if spent:
            raise spent[0]


def with_crashes_failed(samples: Sequence[Sample], other_arm: Sequence[Sample]) -> list[Sample]:
    """Turns crashes from errors into failures, if the other arm answered the same case."""
    is_own_fault = any(sample.scored for sample in other_arm)
    return [
        sample.model_copy(update={"passed": False, "failure": sample.error, "error": None})
        if is_own_fault and sample.crashed and not sample.scored
        else sample
        for sample in samples
    ]
