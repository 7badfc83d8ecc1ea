"""One run, from a loaded suite to its verdict, as a list of stages."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from regress.engine.finish import Evaluated, Result, finish
from regress.engine.new_items import with_answers_of
from regress.engine.runtime import Runtime
from regress.engine.sampler import Sampler
from regress.engine.screen import has_answers, screen, with_sampler
from regress.engine.skill_scope import SkillScope
from regress.engine.subset import Subset, evaluate_subset
from regress.history.baseline import Baseline
from regress.history.reuse import find_reusable_run
from regress.records.errors import CannotEvaluateError, LaunchError
from regress.records.run import Origin, Run, Shard
from regress.records.verdict import Comparison, Finding, Loss
from regress.suite.suite import Suite
from regress.verdict.guards.acceptance import Grant, is_accepted
from regress.verdict.guards.leaks import leak_findings
from regress.verdict.guards.limits import limit_findings
from regress.verdict.guards.unscored import unscored_verdict

if TYPE_CHECKING:
    from regress.engine.stages.setup import Setup

WITHOUT_A_BASE = (
    "Run the Action on the base branch first. If this change mends the base, accept it: with the "
    "label `regression-accepted` on a pull request, or else by a manual run with `accept`."
)
# It has no cause, since nothing shows that anything got worse.
NOTHING_COMPARED = Finding(
    level="fail",
    loss=Loss(measure="share of cases not compared", size=1, margin=1),
    text="No case could be compared with the base, so a drop would go unseen. "
    "Let the Action run on the base branch first, or accept this change.",
)
ONLY_OLD_CASES = Finding(
    level="warn",
    cause="test",
    text="No case could be compared with the base in its present form, so a drop may go unseen.",
)


async def evaluate(
    suite: Suite,
    baseline: Baseline,
    grant: Grant | None,
    origin: Origin,
    runtime: Runtime,
    *,
    may_be_baseline: bool,
    then: Callable[[Run, Baseline, Sampler], Awaitable[None]],
    shards: Sequence[Shard] = (),
    subset: Subset | None = None,
) -> Evaluated:
    """`then` is given the finished run of a whole suite while the endpoints are still open."""
    if subset:
        return await evaluate_subset(suite, subset, baseline, origin, runtime)
    if baseline.problem and grant is None:
        raise CannotEvaluateError(f"{baseline.problem}\n{WITHOUT_A_BASE}")

    blank = suite.with_judges(baseline.run).blank_run(origin)
    # Shards have already asked every case.
    scope = SkillScope.of(suite, baseline, blank, may_be_baseline, asks_all=bool(shards))
    suite, baseline = scope.suite, scope.baseline

    async def work(sampler: Sampler) -> Evaluated:
        # A run that is told to use no cache, or that watches the provider, asks the target anyway.
        may_reuse = origin.trigger.may_skip or runtime.cache_folder is not None
        if baseline.run and may_reuse and not (shards or reused):
            sampler = await with_answers_of(baseline.run, sampler)
        run, sampler = await screen(sampler, origin, shards)
        scope.mark(run)
        result = await _run_stages(run, baseline, grant, sampler)
        done = finish(run, result, baseline, grant, sampler, may_be_baseline=may_be_baseline)
        await then(done.run, baseline, sampler)
        done.run.cases = [*done.run.cases, *scope.carried]
        return done

    reused = (
        None if shards else find_reusable_run(baseline.lineage.store, blank, suite.config.repeats)
    )
    return await with_sampler(suite, baseline, runtime, work, shards, reused)


async def _run_stages(
    run: Run, baseline: Baseline, grant: Grant | None, sampler: Sampler
) -> Result:
    # These need numpy, which must not hold up the first call.
    from regress.engine.stages import (
        base_checkout,
        change,
        changed_rules,
        cost,
        drift,
        earlier_commits,
        new_must_pass,
        provider,
        removals,
    )
    from regress.engine.stages.setup import prepare
    from regress.engine.variants.code_change import list_changed_files
    from regress.verdict.comparison import compare
    from regress.verdict.findings import change_findings
    from regress.verdict.target_changes import target_changes

    if baseline.run is None or not has_answers(run):
        return Result(error=unscored_verdict(run), accepted=grant is not None)

    # 1. Bring the base onto today's cases and checks.
    try:
        setup = await prepare(run, baseline.run, baseline, sampler)
    except LaunchError as failure:
        if grant is None:
            raise LaunchError(f"On the base: {failure}\n{WITHOUT_A_BASE}") from None
        return Result(findings=[NOTHING_COMPARED], accepted=True)
    if error := unscored_verdict(setup.run, setup.old.samples()):
        return Result(setup, error)
    if fault := await base_checkout.find_fault(setup):
        if grant is None:
            raise CannotEvaluateError(f"{fault}\n{WITHOUT_A_BASE}")
        setup.loosened.append(Finding(level="warn", cause="test", text=fault))
    setup.loosened.extend(base_checkout.note_lent_data(setup))

    # 2. Did the change make things worse?
    first = await change.compare_with_base(setup)
    if not first.pairing.new:
        hidden = await removals.hidden_breaks(setup, first)
        hidden += await new_must_pass.check(setup, first)
        # The change may still have been compared on the cases that it replaces.
        # Between two harnesses, `hidden` already fails it if too many of those could not be.
        is_compared = any(outcome.pairing.new for outcome in setup.outcomes) or (
            run.target.is_harness and setup.base.target.is_harness
        )
        hidden.append(ONLY_OLD_CASES if is_compared else NOTHING_COMPARED)
        accepted, refusal = _is_accepted(grant, setup, None, hidden)
        return Result(setup, findings=[*hidden, *refusal], accepted=accepted)

    # 3. Has the provider's model got worse, or got better and so hidden a loss?
    served = await provider.check(setup, first)
    setup, whole = await change.rerun_base_if_stale(setup, first)

    # 4. Does what the change adds to the test, or edits or removes, hide a loss?
    worst, apart = await change.compare_each_part(setup, whole)
    reported, left_out = await change.compare_without_additions(setup, worst)
    left_out = left_out or apart
    hidden = await removals.hidden_breaks(setup, reported)
    comparison = compare(setup.base, run.target, setup.eval_set.gate, reported)
    if files := list_changed_files(setup.base, sampler.suite, baseline.revisions):
        comparison.changes = target_changes(setup.base.target, run.target, files)
    findings = [*change_findings(reported, comparison), *served.findings, *left_out, *hidden]
    findings += await new_must_pass.check(setup, reported)
    if not (hidden or left_out):
        findings += changed_rules.note_untested(
            setup.base, setup.run, reported, sampler.suite, sampler.session.secrets
        )

    # 5. Has the team accepted the drop?
    dearer = await cost.check(setup, reported.pairing)
    accepted, refusal = _is_accepted(grant, setup, comparison, [*findings, *dearer])

    # 6. Have small losses added up?
    drifted = drift.Drifted()
    if not accepted:
        drifted = await drift.check(setup, reported, comparison, served.worst)
        findings += drift.add_up_hidden_breaks(setup, hidden)

    # 7. Was it this commit that lost the cases, or an earlier one?
    findings += [*drifted.findings, *refusal]
    traced = earlier_commits.trace(setup, findings, comparison)

    return Result(
        setup,
        findings=[*traced.findings, *dearer],
        comparison=comparison,
        drift=drifted.record(setup),
        gained=reported.decision.gained,
        accepted=accepted,
        moves_anchor=drifted.moves_anchor,
        red_since=None if accepted else traced.red_since,
        provider_is_down=served.lingers or any(f.cause == "provider" for f in findings),
    )


def _is_accepted(
    grant: Grant | None, setup: "Setup", comparison: Comparison | None, findings: list[Finding]
) -> tuple[bool, list[Finding]]:
    """An accepted run passes the step whatever it reports, so the grant has to cover all of it."""
    if grant is None:
        return False, []
    run, baseline, eval_set = setup.run, setup.baseline, setup.eval_set
    others = [*setup.loosened, *baseline.findings, *leak_findings(run, baseline.run)]
    others += limit_findings(eval_set.gate, run, comparison)
    return is_accepted(grant, comparison, [*findings, *others], eval_set.rules)
