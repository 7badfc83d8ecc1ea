"""The change against its base: on today's cases and checks, and without those that it adds."""

from dataclasses import replace

from regress.engine.contrast import Contrast
from regress.engine.stages.setup import Setup
from regress.gate import questions
from regress.gate.outcome import Outcome
from regress.gate.outlines import Outline
from regress.gate.questions.base import Level
from regress.gate.questions.stale import is_stale
from regress.records.verdict import Finding, note
from regress.skills.parts import split_parts

STALE = (
    "The base now does better than its stored run, as when a provider recovers. "
    "That could hide a break, so the base was evaluated again."
)


async def compare_with_base(setup: Setup) -> Outcome:
    edits, asked = setup.edits, questions.for_change
    if setup.eval_set.gate.confirm and not setup.is_changed:
        asked = questions.for_provider
    elif setup.base.run_id:
        asked = questions.for_change_from_stored
    same_checks = not (edits.added_checks or edits.changed_checks)
    repeats = setup.baseline.lineage.repeats_of(setup.base) if same_checks else []
    return await _contrast(setup, asked, repeats)


async def rerun_base_if_stale(setup: Setup, first: Outcome) -> tuple[Setup, Outcome]:
    """Evaluates the base again, and repeats the contrast, if its stored run is out of date."""
    decision, eval_set = first.decision, setup.eval_set
    may_be_stale = setup.base.run_id and setup.is_changed and decision.level("change") < Level.FAIL
    if not (may_be_stale and is_stale(decision.evidence)):
        return setup, first
    samples = await setup.sampler.screen(
        "Asking the base again",
        setup.old,
        eval_set.cases,
        eval_set.checks.values(),
        reads_cache=False,
    )
    setup = await setup.aligned(setup.old.with_samples(samples, eval_set))
    second = await _contrast(setup, questions.for_change, [])
    setup.outcomes[-1] = replace(second, shortfalls=[STALE, *second.shortfalls])
    return setup, second


async def _contrast(setup: Setup, asked: questions.Questions, repeats: list[Outline]) -> Outcome:
    old, new, eval_set = setup.old, setup.new, setup.eval_set
    wordings = setup.wordings_of(setup.base)
    return await setup.contrast(
        Contrast("baseline", old, new, eval_set, asked, repeats, wordings, lists_cases=True)
    )


async def compare_each_part(setup: Setup, whole: Outcome) -> tuple[Outcome, list[Finding]]:
    """Returns `whole`, or the outcome on a skill's evals or queries alone if that is worse."""
    worst, cases = whole, setup.eval_set.cases
    parts = split_parts(setup.run.target, cases) if setup.is_changed else []
    for part in parts if len(parts) > 1 else ():
        if (level := worst.decision.level("change")) is Level.FAIL:
            break
        eval_set = setup.eval_set.without(cases={case.id for case in cases} - part)
        asked, wordings = questions.for_additions, setup.wordings_of(setup.base)
        outcome = await setup.contrast(
            Contrast(
                "baseline", setup.old, setup.new, eval_set, asked, (), wordings, lists_cases=True
            )
        )
        worst = outcome if outcome.decision.level("change") > level else worst
    text = "The skill's evals and its trigger queries were also compared separately."
    return worst, [] if worst is whole else [note(f"{text} The figures are of the part that fell.")]


async def compare_without_additions(setup: Setup, whole: Outcome) -> tuple[Outcome, list[Finding]]:
    """Returns `whole`, or the outcome without the added cases and checks if that is worse."""
    edits, level = setup.edits, whole.decision.level("change")
    eval_set = setup.eval_set.without(
        cases=set(edits.added_cases), checks={*edits.added_checks, *edits.changed_checks}
    )
    has_originals = eval_set.cases and eval_set.checks and setup.base.fingerprints.checks
    has_additions = (len(eval_set.cases), len(eval_set.checks)) != (
        len(setup.eval_set.cases),
        len(setup.eval_set.checks),
    )
    if not (setup.is_changed and has_originals and has_additions) or level is Level.FAIL:
        return whole, []
    wordings = setup.wordings_of(setup.base)
    originals = await setup.contrast(
        Contrast(
            "baseline", setup.old, setup.new, eval_set, questions.for_additions, wordings=wordings
        )
    )
    if originals.decision.level("change") <= level:
        return whole, []
    text = "The figures leave out the new cases and checks, which would hide the drop."
    return originals, [note(text)]
