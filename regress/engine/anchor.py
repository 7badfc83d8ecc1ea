"""A run against the longer past, where losses too small to stop one by one add up."""

from dataclasses import dataclass, field

from regress.engine.align import align
from regress.engine.confirm import Confirmer, Inquiry
from regress.engine.past import Past
from regress.engine.sides import CannotAskError, old_side
from regress.gate import drift, inquiry, rules
from regress.gate.comparison import Pairing
from regress.gate.rules import Level
from regress.records.errors import BudgetSpentError
from regress.records.run import Run
from regress.records.verdict import Comparison, Finding, note
from regress.stats.tally import drop


@dataclass(frozen=True)
class Standing:
    findings: list[Finding] = field(default_factory=list)
    moves_anchor: bool = False
    # The change in pass rate since the anchor, if that was measured.
    delta: float | None = None


async def against_the_anchor(latest: Inquiry, own: Comparison, base: Run, past: Past) -> Standing:
    run, line = latest.run, past.line
    anchor_id = line.nearest.anchor_run_id if line.nearest else None
    if anchor_id is None:
        return Standing()
    anchor = base if anchor_id == base.run_id else line.store.load_if_readable(anchor_id)
    if anchor is None:
        return Standing(moves_anchor=True)
    if anchor is base or anchor.target.same_as(base.target):
        return Standing(moves_anchor=latest.outcome.gained)
    if anchor.target.same_as(run.target):
        return Standing()

    try:
        since, confirmer = await _pair_with(anchor, latest, past)
    except BudgetSpentError:
        return Standing([note("Slow drift was not checked: the budget ran out.")])
    if not since.new:
        return Standing(moves_anchor=True)
    try:
        outcome = await confirmer.answer(inquiry.into_drift(since.screen, run.gate))
    except CannotAskError:
        question = rules.overall_question(since.screen, run.gate, rules.DRIFT)
        outcome = inquiry.without_asking(since.screen, [question], test=True)
    run.confirmations += confirmer.confirmations
    findings = drift.about_drift(run, anchor, since, outcome, line.runs, own)
    return Standing(findings, outcome.gained, float(-drop(*outcome.best())))


async def against_its_earliest_run(
    latest: Inquiry, base: Run, past: Past, worst: Level
) -> Standing:
    """With the target unchanged, only the provider can leak, and only stored samples show it."""
    run = latest.run
    first = drift.earliest_alike(run, past.line.runs)
    if first is None or first.run_id == base.run_id:
        return Standing()
    if (earliest := past.line.store.load_if_readable(first.run_id)) is None:
        return Standing()
    try:
        since, confirmer = await _pair_with(earliest, latest, past)
        outcome = await confirmer.answer(inquiry.into_provider_drift(since.screen, run.gate))
    except (BudgetSpentError, CannotAskError):
        return Standing()
    run.confirmations += confirmer.confirmations
    return Standing(drift.about_provider_drift(earliest, outcome, worst))


async def _pair_with(earlier: Run, latest: Inquiry, past: Past) -> tuple[Pairing, Confirmer]:
    sampler = latest.confirmer.sampler
    old = old_side(earlier, sampler.suite, sampler.session, past.checkout)
    since = Pairing.of(latest.run.cases, await align(earlier, latest.run, old, sampler, "anchor"))
    return since, Confirmer(sampler, "anchor", since.new, old, latest.confirmer.new)
