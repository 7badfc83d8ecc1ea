"""One evaluation, from a loaded suite to finished runs."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import NamedTuple, TypeVar

from regress.pipeline.past import Past
from regress.pipeline.progress import Progress
from regress.pipeline.sampler import Sampler
from regress.pipeline.shards import OtherJudgeError, joined
from regress.pipeline.sides import side_of
from regress.records.case import Sample
from regress.records.errors import UnknownModelError, UsageError
from regress.records.run import Origin, Run, Shard, Spend
from regress.records.verdict import Finding, Verdict, quoted
from regress.store.names import new_run_id
from regress.suite.suite import Suite
from regress.targets.chat import MODES
from regress.targets.endpoint import Limits
from regress.targets.meter import Meter
from regress.targets.session import Connect, Session
from regress.targets.wire import OpenAIWire

T = TypeVar("T")


@dataclass(frozen=True)
class World:
    """The pipeline's ways out."""

    env: Mapping[str, str]
    progress: Progress
    cache_folder: Path | None = None
    connect: Connect = OpenAIWire


class Evaluated(NamedTuple):
    run: Run
    # The base commit's own run, if it had to be evaluated too.
    base: Run | None


def with_session(suite: Suite, world: World, work: Callable[[Session], Awaitable[T]]) -> T:
    config = suite.config
    meter = Meter(config.prices, config.max_calls, config.max_cost_usd)
    for connection, model in suite.models():
        connection.key(world.env)
        if config.max_cost_usd and meter.price(model, connection.address, 1, 1) is None:
            raise UsageError(f"`max_cost_usd` needs a price for {model!r}. Add it under `prices`.")
    if config.max_cost_usd and suite.target.kind not in ("model", "recorded"):
        raise UsageError("`max_cost_usd` cannot see what your own target spends. Use `max_calls`.")

    async def run() -> T:
        limits = Limits(config.concurrency, config.timeout, config.rate_limit)
        session = Session(
            world.env, limits, meter, world.cache_folder, world.progress.say, world.connect
        )
        try:
            return await work(session)
        finally:
            await session.close()

    return asyncio.run(run())


def evaluate(
    suite: Suite,
    past: Past,
    origin: Origin,
    world: World,
    *,
    may_be_baseline: bool,
    shards: Sequence[Shard] = (),
) -> Evaluated:
    started = monotonic()

    async def attempt(judged: Suite, session: Session) -> Evaluated:
        run = judged.blank_run(origin)
        sampler = Sampler(judged, session, world.progress, judged.checks)
        if shards:
            samples = joined(shards, run)
        else:
            title = f"Asking {judged.target.model or judged.target.label}"
            samples = await sampler.screen(title, side_of(judged, session), run.cases)
        for case in run.cases:
            case.samples = samples[case.id]
        base = await _judge(run, past, sampler, may_be_baseline=may_be_baseline)
        run.spend = _spend(session, started)
        return Evaluated(run, base)

    async def work(session: Session) -> Evaluated:
        for shard in shards:
            session.meter.charge(shard.spend.cost_usd, shard.spend.calls)
        return await _with_a_living_judge(suite, past, lambda judged: attempt(judged, session))

    return with_session(suite.with_judges(past.baseline), world, work)


def screen_shard(suite: Suite, past: Past, world: World, number: int, of: int) -> Shard:
    started = monotonic()

    async def attempt(judged: Suite, session: Session) -> Shard:
        run = judged.blank_run(Origin())
        sampler = Sampler(judged, session, world.progress, judged.checks)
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

    return with_session(suite.with_judges(past.baseline), world, work)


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


async def _judge(run: Run, past: Past, sampler: Sampler, *, may_be_baseline: bool) -> Run | None:
    # The gate needs numpy, which is left unloaded until the calls are done.
    from regress.pipeline.judgement import Judgement

    suite, session = sampler.suite, sampler.session
    judgement = Judgement(run, past, side_of(suite, session), sampler)
    run.accepted = past.accept
    if (
        past.accept
        and past.accepted_rate is not None
        and (run.screened.rate or 0) < past.accepted_rate
    ):
        run.accepted = False
        text = (
            "The label accepted an earlier, better version. Remove it and add it again "
            "to accept this one."
        )
        judgement.found.append(Finding(level="note", text=text))
    if (
        chat := session.chats.get((suite.connection, suite.target.model or ""))
    ) and run.target.output_schema:
        run.output_mode = chat.mode
        if chat.mode != MODES[0]:
            text = (
                "The endpoint refused a strict schema, so JSON was asked for by "
                f"{quoted(chat.mode)}."
            )
            judgement.found.append(Finding(level="note", text=text))

    run.verdict = await judgement.verdict()
    usable = run.verdict.status != "error"
    run.accepted &= usable
    run.may_be_baseline = may_be_baseline and usable
    run.run_id = new_run_id(run.created_at, run.origin, accepted=run.accepted)
    run.anchor_run_id = past.line.nearest.anchor_run_id if past.line.nearest else None
    moves = run.accepted or judgement.moves_anchor or not run.anchor_run_id
    if run.may_be_baseline and moves and run.verdict.status != "fail":
        run.anchor_run_id = run.run_id
    # The base's limits and marks ruled this verdict. Once it lands, the change's own rule the next.
    run.gate = suite.config.gate
    for result, case in zip(run.cases, suite.cases, strict=True):
        result.must_pass = case.must_pass

    comparison = run.verdict.comparison
    if past.baseline is None or past.baseline.run_id or comparison is None:
        return None
    base = _base_run(past.baseline, run, judgement.before)
    comparison.baseline_run_id = base.run_id
    return base


def _base_run(base: Run, run: Run, samples: dict[str, list[Sample]]) -> Run:
    """The base commit's target, on the run's cases and checks."""
    evaluated = base.model_copy(
        update={
            "run_id": new_run_id(base.created_at, base.origin, accepted=False),
            "suite": run.suite,
            "fingerprints": run.fingerprints.model_copy(
                update={"target": base.fingerprints.target}
            ),
            "checks": run.checks,
            "columns": run.columns,
            "cases": [
                case.model_copy(update={"samples": samples.get(case.id, [])}) for case in run.cases
            ],
        }
    )
    headline = f"The base commit, evaluated for comparison: {evaluated.screened} pass."
    evaluated.verdict = Verdict(status="pass", headline=headline)
    return evaluated


def _spend(session: Session, started: float) -> Spend:
    meter, seconds = session.meter, round(monotonic() - started, 2)
    return Spend(
        calls=meter.calls, cached=session.cache.hits, cost_usd=meter.cost_usd, seconds=seconds
    )
