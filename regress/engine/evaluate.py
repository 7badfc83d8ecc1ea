"""One run, from a loaded suite to its verdict, as a list of stages."""

from collections.abc import Sequence

from regress.engine.finish import Evaluated, Result, finish
from regress.engine.runtime import Runtime
from regress.engine.sampler import Sampler
from regress.engine.screen import has_answers, screen, with_sampler
from regress.gate.acceptance import Grant, is_accepted
from regress.gate.unscored import unscored_verdict
from regress.history.baseline import Baseline
from regress.records.run import Origin, Run, Shard
from regress.suite.suite import Suite


def evaluate(
    suite: Suite,
    baseline: Baseline,
    grant: Grant | None,
    origin: Origin,
    runtime: Runtime,
    *,
    may_be_baseline: bool,
    shards: Sequence[Shard] = (),
) -> Evaluated:
    async def work(sampler: Sampler) -> Evaluated:
        run = await screen(sampler, origin, shards)
        result = await _gate(run, baseline, grant, sampler)
        return finish(run, result, baseline, sampler, may_be_baseline=may_be_baseline)

    return with_sampler(suite, baseline, runtime, work, shards)


async def _gate(run: Run, baseline: Baseline, grant: Grant | None, sampler: Sampler) -> Result:
    # These need numpy, which must not hold up the first call.
    from regress.engine.stages import additions, change, drift, provider, removals
    from regress.engine.stages.setup import prepare
    from regress.gate.comparison import compare
    from regress.gate.findings import change_findings, provider_findings

    if baseline.run is None or not has_answers(run):
        return Result(error=unscored_verdict(run), accepted=grant is not None)

    # 1. Bring the base onto today's cases and checks.
    setup = await prepare(run, baseline.run, baseline, sampler)
    if error := unscored_verdict(setup.run, setup.old.samples()):
        return Result(setup, error)

    # 2. Did the change make things worse?
    whole = await change.against_the_base(setup)
    if not whole.pairing.new:
        return Result(setup, accepted=grant is not None)

    # 3. Does what it adds to the test, or what it edits or removes, hide a loss?
    reported, left_out = await additions.worse_without_additions(setup, whole)
    hidden = await removals.hidden_breaks(setup)
    comparison = compare(setup.base, run.target, setup.on.gate, reported)

    # 4. Has the provider's model changed?
    worst = provider.worst_level(setup, whole)
    findings = [*change_findings(reported, comparison), *provider_findings(whole, worst)]

    # 5. Has the team accepted the drop?
    accepted, refusal = is_accepted(grant, comparison, setup.on.gate)

    # 6. Have small losses added up?
    drifted = drift.Drifted()
    if not accepted:
        drifted = await drift.over_time(setup, reported, comparison, worst)

    return Result(
        setup,
        findings=[*findings, *drifted.findings, *left_out, *hidden, *refusal],
        comparison=comparison,
        drift=drifted.record(setup),
        gained=reported.decision.gained,
        accepted=accepted,
        moves_anchor=drifted.moves_anchor,
    )
