"""One evaluation, from a loaded suite to finished runs."""

from collections.abc import Awaitable, Callable, Sequence
from time import monotonic
from typing import NamedTuple, TypeVar

from regress.engine.past import Past
from regress.engine.runtime import Runtime, with_session
from regress.engine.sampler import Sampler
from regress.engine.shards import OtherJudgeError, joined
from regress.engine.sides import side_of
from regress.records.errors import UnknownModelError
from regress.records.run import Origin, Run, Shard, Spend
from regress.suite.suite import Suite
from regress.targets.session import Session

T = TypeVar("T")


class Evaluated(NamedTuple):
    run: Run
    # The base commit's own run, if it had to be evaluated too.
    base: Run | None


def evaluate(
    suite: Suite,
    past: Past,
    origin: Origin,
    runtime: Runtime,
    *,
    may_be_baseline: bool,
    shards: Sequence[Shard] = (),
) -> Evaluated:
    started = monotonic()

    async def attempt(judged: Suite, session: Session) -> Evaluated:
        run = judged.blank_run(origin)
        sampler = Sampler(judged, session, runtime.progress, judged.checks)
        if shards:
            samples = joined(shards, run)
        else:
            title = f"Asking {judged.target.model or judged.target.label}"
            samples = await sampler.screen(title, side_of(judged, session), run.cases)
        for case in run.cases:
            case.samples = samples[case.id]
        # The gate needs numpy, which must not hold up the first call.
        from regress.engine.finish import finish

        base = await finish(run, past, sampler, may_be_baseline=may_be_baseline)
        run.spend = _spend(session, started)
        return Evaluated(run, base)

    async def work(session: Session) -> Evaluated:
        for shard in shards:
            session.meter.charge(shard.spend.cost_usd, shard.spend.calls)
        return await _with_a_living_judge(suite, past, lambda judged: attempt(judged, session))

    return with_session(suite.with_judges(past.baseline), runtime, work)


def screen_shard(suite: Suite, past: Past, runtime: Runtime, number: int, of: int) -> Shard:
    started = monotonic()

    async def attempt(judged: Suite, session: Session) -> Shard:
        run = judged.blank_run(Origin())
        sampler = Sampler(judged, session, runtime.progress, judged.checks)
        cases = sorted(run.cases, key=lambda case: case.id)[number - 1 :: of]
        samples = await sampler.screen(
            f"Asking shard {number}/{of}", side_of(judged, session), cases
        )
        if not suite.config.store_text:
            samples = {id_: [s.without_text() for s in drawn] for id_, drawn in samples.items()}
        spend = _spend(session, started)
        return Shard(
            created_at=run.created_at,
            number=number,
            of=of,
            fingerprints=run.fingerprints,
            spend=spend,
            samples=samples,
        )

    async def work(session: Session) -> Shard:
        return await _with_a_living_judge(suite, past, lambda judged: attempt(judged, session))

    return with_session(suite.with_judges(past.baseline), runtime, work)


async def _with_a_living_judge(
    suite: Suite, past: Past, attempt: Callable[[Suite], Awaitable[T]]
) -> T:
    """The baseline's judge may have been retired along with the baseline's model."""
    inheriting = suite.with_judges(past.baseline)
    try:
        return await attempt(inheriting)
    except (UnknownModelError, OtherJudgeError) as error:
        own = suite.with_judges(None) if suite.model else inheriting
        if own.check_records == inheriting.check_records or (
            isinstance(error, UnknownModelError) and error.model in (m for _, m in own.models())
        ):
            raise
        return await attempt(own)


def _spend(session: Session, started: float) -> Spend:
    meter, seconds = session.meter, round(monotonic() - started, 2)
    return Spend(
        calls=meter.calls, cached=session.cache.hits, cost_usd=meter.cost_usd, seconds=seconds
    )
