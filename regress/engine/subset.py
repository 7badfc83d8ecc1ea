"""A run of only some cases, each compared with the base on its own."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from regress.engine.finish import Evaluated, Result, finish
from regress.engine.runtime import Runtime
from regress.engine.sampler import Sampler
from regress.engine.screen import has_answers, screen, with_sampler
from regress.history.baseline import Baseline
from regress.history.lineage import Lineage
from regress.records.run import Origin, Run
from regress.suite.suite import Suite
from regress.verdict.guards.unscored import unscored_verdict
from regress.verdict.subset import as_partial, partial_findings


@dataclass(frozen=True)
class Subset:
    ids: frozenset[str]
    # The cases that the latest whole run found broken. They must pass, whatever the base does.
    # Where one never passed as a whole, only the checks that are listed for it must.
    broken: Mapping[str, Collection[str]]


async def evaluate_subset(
    suite: Suite, subset: Subset, baseline: Baseline, origin: Origin, runtime: Runtime
) -> Evaluated:
    """Leaves out the provider check, drift and blame, which are about the whole suite."""
    # The base's other cases would look removed, and its trend is of all cases.
    base = baseline.run
    if base:
        base = base.model_copy(update={"cases": [c for c in base.cases if c.id in subset.ids]})
    baseline = replace(baseline, run=base, lineage=Lineage(baseline.lineage.store))
    chosen = replace(
        suite,
        cases=[case for case in suite.cases if case.id in subset.ids],
        found=[case for case in suite.found if case.id in subset.ids],
    )

    async def work(sampler: Sampler) -> Evaluated:
        run, sampler = await screen(sampler, origin, ())
        run.partial = True
        result = await _compare_each_case(run, subset, baseline, sampler)
        done = finish(run, result, baseline, None, sampler, may_be_baseline=False)
        done.run.verdict = as_partial(done.run, len(suite.cases or suite.found))
        return done

    return await with_sampler(chosen, baseline, runtime, work)


async def _compare_each_case(
    run: Run, subset: Subset, baseline: Baseline, sampler: Sampler
) -> Result:
    # These need numpy, which must not hold up the first call.
    from regress.engine.contrast import Contrast
    from regress.engine.stages import new_must_pass, removals
    from regress.engine.stages.setup import prepare
    from regress.gate.subset import classify_each, investigate_each
    from regress.verdict.comparison import compare
    from regress.verdict.findings import describe_drop

    if baseline.run is None or not has_answers(run):
        return Result(error=unscored_verdict(run), findings=partial_findings(run, (), None))
    setup = await prepare(run, baseline.run, baseline, sampler)
    if error := unscored_verdict(setup.run, setup.old.samples()):
        return Result(setup, error)

    eval_set, procedure = setup.eval_set, partial(investigate_each, known=subset.broken)
    outcome = await setup.contrast(
        Contrast("baseline", setup.old, setup.new, eval_set, lambda *_: [], procedure=procedure)
    )
    compared, comparison = {case.id for case in outcome.pairing.new}, None
    if compared:
        comparison = compare(setup.base, setup.run.target, eval_set.gate, outcome, classify_each)
        comparison.p_value = comparison.detectable_drop = None
    means = [(describe_drop(a), a.level.severity) for a in outcome.decision.answers if a.level]
    hidden = await removals.hidden_breaks(setup, outcome)
    hidden += await new_must_pass.check(setup, outcome)
    findings = [*partial_findings(setup.run, compared, comparison, means), *hidden]
    return Result(setup, findings=findings, comparison=comparison)
