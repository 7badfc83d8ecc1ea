"""The search for the edit that did the harm."""

from regress.engine.sampler import Sampler
from regress.history.baseline import Baseline
from regress.records.items import item_of
from regress.records.run import Run
from regress.records.verdict import Verdict


async def add_blame(run: Run, baseline: Baseline, sampler: Sampler) -> None:
    """Adds the guilty edits to the verdict of a change that fails, or that loses an item."""
    verdict = run.verdict
    if run.gate.blame and not run.accepted and _is_worth_blaming(verdict) and baseline.run:
        # Most runs pass, and should not pay for loading the search.
        from regress.blame.find import find_blame

        verdict.blame = await find_blame(run, baseline.run, baseline.revisions, sampler)
        run.spend = sampler.session.spend()


def _is_worth_blaming(verdict: Verdict) -> bool:
    levels = {finding.level for finding in verdict.findings if finding.cause == "change"}
    if "fail" in levels:
        return verdict.status == "fail"
    broken = verdict.comparison.broken if verdict.comparison else []
    lost = (name for case in broken if case.confirmed for name in case.checks or ())
    return "warn" in levels and any(map(item_of, lost))
