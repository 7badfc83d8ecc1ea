"""A screened run gets its verdict, its id and its place in the line of baselines."""

from regress.engine.judgement import Judgement
from regress.engine.past import Past
from regress.engine.sampler import Sampler
from regress.engine.sides import side_of
from regress.providers.apis.base import MODES
from regress.records.case import Sample
from regress.records.run import Run
from regress.records.verdict import Finding, Verdict, note, quoted
from regress.store.names import new_run_id


async def finish(run: Run, past: Past, sampler: Sampler, *, may_be_baseline: bool) -> Run | None:
    """Returns the base commit's own run, if that had to be evaluated too."""
    notes = _record_output_mode(run, sampler)
    judgement = Judgement(run, past, side_of(sampler.suite, sampler.session), sampler, notes)
    run.verdict = await judgement.verdict()
    usable = run.verdict.status != "error"
    run.accepted = judgement.accepted and usable
    run.may_be_baseline = may_be_baseline and usable
    run.run_id = new_run_id(run.created_at, run.origin, accepted=run.accepted)
    run.anchor_run_id = past.line.nearest.anchor_run_id if past.line.nearest else None
    moves = run.accepted or judgement.moves_anchor or not run.anchor_run_id
    if run.may_be_baseline and moves and run.verdict.status != "fail":
        run.anchor_run_id = run.run_id

    comparison = run.verdict.comparison
    if past.baseline is None or past.baseline.run_id or comparison is None:
        return None
    base = _base_run(past.baseline, run, judgement.before)
    comparison.baseline_run_id = base.run_id
    return base


def _record_output_mode(run: Run, sampler: Sampler) -> list[Finding]:
    chat = sampler.session.models.get((sampler.suite.connection, run.target.model or ""))
    if chat is None or not chat.has_answered or not run.target.output_schema:
        return []
    run.output_mode = chat.mode
    text = f"The endpoint refused a strict schema, so JSON was asked for by {quoted(chat.mode)}."
    return [] if chat.mode == MODES[0] else [note(text)]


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
