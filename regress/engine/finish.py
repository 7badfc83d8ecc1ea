"""The stages' findings become a verdict, and the run gets its id and its place in history."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from regress.engine.sampler import Sampler
from regress.history.baseline import Baseline
from regress.providers.apis.base import MODES
from regress.records.run import Run
from regress.records.verdict import Comparison, Drift, Finding, Verdict, method_note, note, quoted
from regress.store.names import new_run_id
from regress.suite.lint.unused_settings import note_unobserved_clients
from regress.verdict.conclusion import conclude, unfinished
from regress.verdict.guards import must_pass
from regress.verdict.guards.acceptance import Grant
from regress.verdict.guards.caches import cache_findings, is_all_cached
from regress.verdict.guards.leaks import leak_findings
from regress.verdict.guards.limits import fail_if_nothing_passes, limit_findings
from regress.verdict.guards.observed import observed_findings
from regress.verdict.guards.unscored import error_findings

if TYPE_CHECKING:
    from regress.engine.stages.setup import Setup
    from regress.gate.outcome import Outcome

SEED_VARIED = (
    "A fixed `seed` would only repeat one answer, so each later answer to a case used another seed."
)


@dataclass(frozen=True)
class Result:
    # None when there was no baseline to compare with.
    setup: "Setup | None" = None
    # The verdict, if too much went unscored to say anything.
    error: Verdict | None = None
    findings: list[Finding] = field(default_factory=list)
    comparison: Comparison | None = None
    drift: Drift | None = None
    gained: bool = False
    accepted: bool = False
    moves_anchor: bool = False
    # The earlier commit that the failure is due to.
    red_since: str | None = None
    provider_is_down: bool = False


class Evaluated(NamedTuple):
    run: Run
    # The base commit's own run, if it had to be evaluated too.
    base: Run | None


def finish(
    run: Run,
    result: Result,
    baseline: Baseline,
    grant: Grant | None,
    sampler: Sampler,
    *,
    may_be_baseline: bool,
) -> Evaluated:
    """Gives the run its verdict and id, and decides whether it is a baseline or the anchor."""
    setup, nearest = result.setup, baseline.lineage.nearest
    run, outcomes = (setup.run, setup.outcomes) if setup else (run, [])
    run.output_mode = _output_mode(run, sampler)
    run.confirmations = [fresh for outcome in outcomes for fresh in outcome.fresh]
    wordings = setup.wordings.values() if setup else ()
    run.controls = [control for each in wordings for control in each.to_store()] or None
    run.spend = sampler.session.spend()
    run.verdict = result.error or _build_verdict(run, result, baseline, sampler)
    if not run.partial:
        old = setup.old.samples() if setup else {}
        run.verdict = fail_if_nothing_passes(run.verdict, run, old, sampler.session.quote)
    run.accepted = result.accepted and run.verdict.status != "error"
    unproven = [] if run.accepted else [o for o in outcomes if o.decision.unproven]
    may_pass = run.verdict.status in ("pass", "warn") and not run.accepted
    if may_pass and (remedy := _remedy_if_unfinished(run, outcomes)):
        run.verdict = unfinished(run.verdict, remedy)
    run.resumable = any(outcome.ran_out for outcome in unproven) or None
    is_excused = run.accepted and grant and grant.covers_the_provider
    run.unsettled = bool(unproven or (result.provider_is_down and not is_excused)) or None
    if grant:
        run.labelled_at = grant.labelled_at
        run.accepted_from = list(grant.landed) if run.accepted and grant.landed else None
    run.may_be_baseline = may_be_baseline and run.verdict.status != "error"
    run.run_id = new_run_id(run.created_at, run.origin, accepted=run.accepted)
    run.anchor_run_id = nearest.anchor_run_id if nearest else None
    moves = run.accepted or result.moves_anchor or not run.anchor_run_id
    if run.may_be_baseline and moves and run.verdict.status != "fail" and not run.unsettled:
        run.anchor_run_id = run.run_id
    if setup is None or setup.base.run_id or result.comparison is None:
        return Evaluated(run, None)
    base = _build_base_run(setup)
    result.comparison.baseline_run_id = base.run_id
    return Evaluated(run, base)


def _remedy_if_unfinished(run: Run, outcomes: Sequence["Outcome"]) -> str | None:
    """Says what to do if a drop that would fail the run could not be confirmed."""
    failing = {"change", "provider"} if run.origin.trigger.provider_fails else {"change"}
    if any(failing & outcome.causes_hidden_by_a_cache() for outcome in outcomes):
        return "A gateway's cache kept it from being confirmed. Turn that off, and run again."
    if any(outcome.ran_out and outcome.decision.might_have_failed for outcome in outcomes):
        return "Run it again to go on from the answers so far."
    return None


def _build_verdict(run: Run, result: Result, baseline: Baseline, sampler: Sampler) -> Verdict:
    setup = result.setup
    findings = [*_failing_must_pass(run, setup), *result.findings, *baseline.findings]
    findings += [*sampler.suite.notices, *leak_findings(run, baseline.run)]
    findings += [
        *observed_findings(run),
        *note_unobserved_clients(sampler.suite, sampler.session.env),
    ]
    if setup:
        findings += [*setup.loosened, *setup.edits.findings(), *setup.shortfalls()]
    if reused := sampler.reused.run:
        text = f"The answers of run {quoted(reused.run_id)} were reused, as it ran the same test."
        findings.append(method_note(text))
    else:
        findings += cache_findings(run, sampler.session.cache.oldest_seconds)
    changes = (text for model in sampler.session.models.values() for text in model.notes)
    findings += map(note, dict.fromkeys(changes))
    if sampler.session.seeds.were_varied:
        findings.append(method_note(SEED_VARIED))
    if run.output_mode not in (None, MODES[0]):
        how = quoted(run.output_mode or "")
        findings.append(
            method_note(
                f"The endpoint refused or ignored a strict schema, so JSON was asked for by {how}."
            )
        )
    gate = setup.eval_set.gate if setup else run.gate
    findings += [] if run.partial else limit_findings(gate, run, result.comparison)
    findings += error_findings(run)
    return conclude(
        run,
        findings,
        result.comparison,
        result.drift,
        gained=result.gained,
        accepted=result.accepted,
        red_since=result.red_since,
        is_from_the_cache=not reused and is_all_cached(run),
    )


def _failing_must_pass(run: Run, setup: "Setup | None") -> list[Finding]:
    if setup is None:
        return must_pass.note_failing(run)
    # The new ones have a stage of their own.
    new = must_pass.find_new(setup.base, run, setup.edits)
    return must_pass.note_failing(run, setup.old.samples(), new)


def _output_mode(run: Run, sampler: Sampler) -> str | None:
    model = sampler.session.models.get((sampler.suite.connection, run.target.model or ""))
    return model.mode if model and model.has_answered and run.target.output_schema else None


def _build_base_run(setup: "Setup") -> Run:
    """The base commit's target, on the run's cases and checks."""
    base, run, samples = setup.base, setup.run, setup.old.samples()
    cases = [case.with_samples(samples.get(case.id, [])) for case in run.cases]
    evaluated = base.model_copy(
        update={
            "run_id": new_run_id(base.created_at, base.origin, accepted=False),
            "suite": run.suite,
            "partial": run.partial,
            "fingerprints": run.fingerprints.model_copy(
                update={"target": base.fingerprints.target}
            ),
            "checks": run.checks,
            "columns": run.columns,
            "input_columns": run.input_columns,
            "cases": base.cases if base.target.is_harness else cases,
        }
    )
    headline = "The base commit, evaluated for comparison"
    if not all(check.is_preference for check in run.checks):
        headline += f": {evaluated.screened} pass"
    evaluated.verdict = Verdict(status="pass", headline=f"{headline}.")
    return evaluated
