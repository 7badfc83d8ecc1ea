"""The first samples of every case, whole or as one shard."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from regress.engine.arm import Arm, ask_suite
from regress.engine.harness import screen_harness
from regress.engine.reused import ReusedSamples
from regress.engine.runtime import Runtime, in_session
from regress.engine.sampler import Sampler
from regress.engine.shards import OtherJudgeError, joined
from regress.harnesses.results.rows import input_columns
from regress.history.baseline import Baseline
from regress.records.case import CaseResult, Sample
from regress.records.errors import UnknownModelError, UsageError
from regress.records.run import Origin, Run, Shard
from regress.records.verdict import Finding, note, quoted
from regress.records.words import listed
from regress.suite.suite import Suite
from regress.targets.session import Session

T = TypeVar("T")


async def screen(sampler: Sampler, origin: Origin, shards: Sequence[Shard]) -> tuple[Run, Sampler]:
    """Samples every case. Also returns the sampler to go on with, which knows a harness's cases."""
    run = sampler.suite.blank_run(origin)
    title = f"Asking {run.target.model or f'your {run.target.label} target'}"
    if sampler.suite.harness:
        return await _screen_with_harness(sampler, run, title)
    samples = joined(shards, run) if shards else sampler.reused.screen()
    samples |= await _ask(sampler, title, [case for case in run.cases if case.id not in samples])
    for case in run.cases:
        case.samples = samples[case.id]
    return run, sampler


async def _screen_with_harness(sampler: Sampler, run: Run, title: str) -> tuple[Run, Sampler]:
    suite, reused, samples = sampler.suite, sampler.reused.run, sampler.reused.screen()
    if reused and reused.has_text and len(samples) == len(reused.cases):
        suite = replace(suite, found=[case.with_samples(samples[case.id]) for case in reused.cases])
    else:
        suite = await screen_harness(suite, sampler.session, sampler.progress, title, suite.found)
        sampler = replace(sampler, reused=ReusedSamples())
    run.cases = list(suite.found)
    run.input_columns = input_columns(run.cases)
    return run, replace(sampler, suite=suite)


def has_answers(run: Run) -> bool:
    # A service that answers no case at all is down or misaddressed, not worse.
    can_crash = not run.target.is_service
    return any(s.scored or (s.crashed and can_crash) for case in run.cases for s in case.samples)


async def screen_shard(
    suite: Suite, baseline: Baseline, runtime: Runtime, number: int, of: int
) -> Shard:
    if suite.harness:
        raise UsageError(
            "A suite with a `harness` cannot be split into shards, as only that tool knows the "
            "cases. Run it as one job."
        )

    async def work(sampler: Sampler) -> Shard:
        run = sampler.suite.blank_run(Origin())
        cases = sorted(run.cases, key=lambda case: case.id)[number - 1 :: of]
        samples = await _ask(sampler, f"Asking shard {number}/{of}", cases)
        if not suite.config.store_text:
            samples = {id_: [s.without_text() for s in drawn] for id_, drawn in samples.items()}
        return Shard(
            created_at=run.created_at,
            number=number,
            of=of,
            fingerprints=run.fingerprints,
            spend=sampler.session.spend(),
            samples=samples,
        )

    return await with_sampler(suite, baseline, runtime, work)


async def with_sampler(
    suite: Suite,
    baseline: Baseline,
    runtime: Runtime,
    work: Callable[[Sampler], Awaitable[T]],
    shards: Sequence[Shard] = (),
    reused: Run | None = None,
) -> T:
    """Runs `work` with the baseline's judge, or the suite's own model if that judge is retired."""
    inheriting = suite.with_judges(baseline.run)

    async def attempt(session: Session) -> T:
        for shard in shards:
            session.meter.add(shard.spend)
        try:
            return await work(Sampler(inheriting, session, runtime.progress, ReusedSamples(reused)))
        except (UnknownModelError, OtherJudgeError) as error:
            own = suite.with_judges(None) if suite.model else inheriting
            if own.check_records == inheriting.check_records or (
                isinstance(error, UnknownModelError) and error.model in (m for _, m in own.models())
            ):
                raise
            replaced = _judge_replaced(inheriting, own)
            own = replace(own, notices=[*own.notices, replaced])
            return await work(Sampler(own, session, runtime.progress))

    return await in_session(inheriting, runtime, attempt)


def _judge_replaced(inheriting: Suite, own: Suite) -> Finding:
    gone = [model for _, model in inheriting.models() if model not in (m for _, m in own.models())]
    return note(
        f"The baseline's judge, {listed(list(dict.fromkeys(gone)))}, could not be used, so "
        f"{quoted(own.model or '')} judges both sides, its own answers too. "
        "Give the check a `model` to choose another."
    )


async def _ask(
    sampler: Sampler, title: str, cases: Sequence[CaseResult]
) -> dict[str, list[Sample]]:
    suite = sampler.suite
    arm = Arm("change", suite.target, ask_suite(suite, sampler.session))
    return await sampler.screen(title, arm, cases, suite.checks)
