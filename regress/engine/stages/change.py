"""The change against its base, on today's cases and checks."""

from regress.engine.contrast import Contrast
from regress.engine.stages.setup import Setup
from regress.gate import questions
from regress.gate.outcome import Outcome


async def against_the_base(setup: Setup) -> Outcome:
    edits, asked = setup.edits, questions.for_change
    if setup.on.gate.confirm and not setup.is_changed:
        asked = questions.for_provider
    elif setup.base.run_id:
        asked = questions.for_change_and_provider
    same_checks = not (edits.added_checks or edits.changed_checks)
    repeats = setup.baseline.lineage.repeats_of(setup.base) if same_checks else []
    return await setup.contrast(
        Contrast("baseline", setup.old, setup.new, setup.on, asked, repeats, lists_cases=True)
    )
