"""The change against its base, on today's cases and checks."""

from dataclasses import replace

from regress.engine.align import holding
from regress.engine.contrast import Contrast
from regress.engine.stages.setup import Setup
from regress.gate import questions
from regress.gate.outcome import Outcome
from regress.gate.outlines import Outline
from regress.gate.questions.base import Level
from regress.gate.questions.stale import is_stale

STALE = (
    "The base now does better than its stored run, as when a provider recovers. "
    "That could hide a break, so the base was evaluated again."
)


async def against_the_base(setup: Setup) -> Outcome:
    edits, asked = setup.edits, questions.for_change
    if setup.on.gate.confirm and not setup.is_changed:
        asked = questions.for_provider
    elif setup.base.run_id:
        asked = questions.for_change_from_stored
    same_checks = not (edits.added_checks or edits.changed_checks)
    repeats = setup.baseline.lineage.repeats_of(setup.base) if same_checks else []
    return await _contrast(setup, asked, repeats)


async def again_if_stale(setup: Setup, first: Outcome) -> tuple[Setup, Outcome]:
    decision, on = first.decision, setup.on
    may_be_stale = setup.base.run_id and setup.is_changed and decision.level("change") < Level.FAIL
    if not (may_be_stale and is_stale(decision.evidence)):
        return setup, first
    samples = await setup.sampler.screen(
        "Asking the base again", setup.old, on.cases, on.checks.values(), reads_cache=False
    )
    setup = await setup.aligned(holding(setup.old, samples, on))
    second = await _contrast(setup, questions.for_change, [])
    setup.outcomes[-1] = replace(second, shortfalls=[STALE, *second.shortfalls])
    return setup, second


async def _contrast(setup: Setup, asked: questions.Questions, repeats: list[Outline]) -> Outcome:
    old, new, on = setup.old, setup.new, setup.on
    versions = setup.versions_beside(setup.base)
    return await setup.contrast(
        Contrast("baseline", old, new, on, asked, repeats, versions, lists_cases=True)
    )
