"""A run that only edits a checklist scores the base's answers again, and does not ask for more."""

from dataclasses import replace

from regress.checks.checklist import Checklist
from regress.engine.align import align, has_only_other_items
from regress.engine.arm import Arm, ask_suite
from regress.engine.eval_set import EvalSet
from regress.engine.reused import ReusedSamples
from regress.engine.sampler import Sampler
from regress.records.run import Origin, Run
from regress.records.verdict import note, quoted


async def with_answers_of(base: Run, sampler: Sampler) -> Sampler:
    """Gives the sampler the base's answers as its screen, if they only lack marks on new items."""
    suite = sampler.suite
    has_answers = base.run_id and base.has_text and base.target.same_as(suite.target)
    if not (has_answers and any(isinstance(check, Checklist) for check in suite.checks)):
        return sampler
    arm = Arm.of("base", base, ask_suite(suite, sampler.session))
    eval_set = EvalSet.of(suite.blank_run(Origin()), suite)
    is_edited = any(
        isinstance(check, Checklist) and key not in arm.scored_by
        for key, check in eval_set.checks.items()
    ) or any(has_only_other_items(arm, case, eval_set, suite) for case in eval_set.cases)
    if not is_edited:
        return sampler
    samples, asked, obstacle = await align(arm, eval_set, sampler)
    if obstacle:
        raise obstacle
    screen = {
        id_: found if id_ in asked else [s.model_copy(update={"cached": True}) for s in found]
        for id_, found in samples.items()
        if len(found) == suite.config.repeats
    }
    text = (
        f"Only a checklist changed, so the answers of run {quoted(base.run_id)} were scored again."
    )
    suite = replace(suite, notices=[*suite.notices, note(text)])
    return replace(sampler, suite=suite, reused=ReusedSamples(scored=screen))
