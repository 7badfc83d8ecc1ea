"""Whether the provider's model has changed, and how much that counts for on this run."""

from dataclasses import replace
from typing import NamedTuple

from regress.engine.contrast import Contrast
from regress.engine.eval_set import EvalSet
from regress.engine.stages.setup import Setup
from regress.gate import questions
from regress.gate.outcome import Outcome
from regress.gate.questions.base import Level
from regress.gate.questions.mean import any_fell_enough_to_fail, only_stored_answers_win
from regress.records.case import CaseResult
from regress.records.errors import UnavailableError, UnknownModelError, UsageError
from regress.records.verdict import Finding, note
from regress.stats.tally import drop
from regress.verdict.findings import provider_findings

_UNSEEN = "a change in the provider's model would go unseen"


class Checked(NamedTuple):
    findings: list[Finding]
    # The most that a provider change may count for.
    worst: Level
    # Whether an earlier drop may still be there, though this run could not prove it.
    lingers: bool = False


async def check(setup: Setup, first: Outcome) -> Checked:
    """Looks for a provider change in the `first` outcome, or in a new contrast where it must."""
    outcome, notes = first, []
    if replaced := _replaced_cases(setup):
        try:
            outcome = await _against_stored(setup, replaced)
        except (UnavailableError, UnknownModelError, UsageError):
            notes = [note(f"The base's checks no longer run, so {_UNSEEN}.")]
        if setup.eval_set.pairwise and not setup.is_changed:
            notes = [note(f"No answer is stored for a pairwise check to read, so {_UNSEEN}.")]
    elif setup.is_changed and setup.base.run_id:
        outcome = await _against_stored_answers(setup, first)
    trigger, nearest = setup.run.origin.trigger, setup.baseline.lineage.nearest
    screen, answers = outcome.decision.evidence.screen, outcome.decision.answers
    was_down = bool(nearest and not nearest.is_good and "provider" in nearest.causes)
    is_red = was_down and nearest and nearest.status == "fail"
    still_down = not screen.asks_old or drop(screen.old, screen.new) >= setup.eval_set.gate.fail
    still_down = still_down or any_fell_enough_to_fail(screen)
    # It fails a scheduled run, and then the branch stays red until the loss is made good.
    stays_red = is_red and still_down and not trigger.is_proposal
    worst = Level.FAIL if trigger.provider_fails or stays_red else Level.WARN
    lingers = was_down and any(a.too_close for a in answers if a.question.cause == "provider")
    return Checked([*provider_findings(outcome, worst), *notes], worst, lingers)


async def _against_stored_answers(setup: Setup, first: Outcome) -> Outcome:
    """Has the pairwise judge compare the base's stored and fresh answers, if they may differ."""
    old, eval_set, decision = setup.old, setup.eval_set, first.decision
    is_suspect = only_stored_answers_win(decision.evidence.screen, decision.answers)
    if not (is_suspect and decision.method == "confirmed") or decision.level("provider"):
        return first
    samples = await setup.sampler.screen(
        "Asking the base again", old, eval_set.cases, eval_set.checks.values(), reads_cache=False
    )
    now, asked = old.with_samples(samples, eval_set), questions.for_provider_beside_change
    return await setup.contrast(Contrast("baseline", old, now, eval_set, asked))


def _replaced_cases(setup: Setup) -> list[CaseResult]:
    """The base's cases, if most had no answer stored to score again and so were asked anew."""
    live, edited = setup.old.stored, set(setup.edits.edited_cases)
    replaced = [
        case.model_copy(update={"values": live[case.id].values})
        for case in setup.base.cases
        if case.id in setup.old.asked_now
        and case.id in live
        and case.id not in edited
        and case.pass_rate is not None
    ]
    return replaced if setup.eval_set.gate.confirm and 2 * len(replaced) > len(live) else []


async def _against_stored(setup: Setup, cases: list[CaseResult]) -> Outcome:
    """The base as it answers now against its stored scores, on its own checks."""
    base = setup.base
    eval_set = replace(EvalSet.of(base, setup.sampler.suite), cases=cases, gate=setup.eval_set.gate)
    eval_set = eval_set.without(checks=[check.name for check in eval_set.pairwise])
    asked = questions.for_provider_beside_change if setup.is_changed else questions.for_provider
    stored = setup.arm_of("base", base)
    return await setup.contrast(Contrast("baseline", stored, setup.old, eval_set, asked))
