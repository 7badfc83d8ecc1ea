"""Cases and checks that a change adds must not hide what it loses on the original ones."""

from regress.engine.contrast import Contrast
from regress.engine.stages.setup import Setup
from regress.gate import questions
from regress.gate.outcome import Outcome
from regress.gate.questions.base import Level
from regress.records.verdict import Finding, note


async def worse_without_additions(setup: Setup, whole: Outcome) -> tuple[Outcome, list[Finding]]:
    """The outcome to report: `whole`, unless the original cases and checks fare worse."""
    edits, level = setup.edits, whole.decision.level("change")
    on = setup.on.without(
        cases=set(edits.added_cases), checks={*edits.added_checks, *edits.changed_checks}
    )
    has_originals = on.cases and on.checks and setup.base.fingerprints.checks
    has_additions = (len(on.cases), len(on.checks)) != (len(setup.on.cases), len(setup.on.checks))
    if not (setup.is_changed and has_originals and has_additions) or level is Level.FAIL:
        return whole, []
    versions = setup.versions_beside(setup.base)
    originals = await setup.contrast(
        Contrast("baseline", setup.old, setup.new, on, questions.for_additions, versions=versions)
    )
    if originals.decision.level("change") <= level:
        return whole, []
    text = "What this change adds to the test would hide its drop, so the figures leave it out."
    return originals, [note(text)]
