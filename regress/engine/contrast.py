"""The one procedure that every stage uses: pair two arms on some cases, ask again, and decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from regress.engine.align import align_both, require_still_scored
from regress.engine.arm import Arm
from regress.engine.controls.samples import ControlSamples
from regress.engine.controls.wordings import Wordings
from regress.engine.eval_set import EvalSet
from regress.engine.fresh import QUALIFIERS, FreshSamples
from regress.engine.sampler import Sampler
from regress.gate.decision import Decision, decide_on_screen, investigate, investigate_new_side
from regress.gate.evidence import Asking, ControlDraw, Screen
from regress.gate.outcome import Outcome
from regress.gate.outlines import Outline
from regress.gate.pairing import Pairing
from regress.gate.questions import Questions
from regress.gate.questions.provider import Provider
from regress.providers.seeds import has_fixed_seed
from regress.records.case import Sample
from regress.records.errors import BudgetSpentError, CannotEvaluateError, UnavailableError
from regress.records.gate import MAX_UNSCORED
from regress.records.run import Confirmation, Purpose
from regress.records.words import listed, plural
from regress.targets.session import Session


@dataclass(frozen=True)
class Contrast:
    purpose: Purpose
    old: Arm
    new: Arm
    eval_set: EvalSet
    questions: Questions
    # Earlier runs of the old target, which tell steady cases from flaky ones.
    repeats: Sequence[Outline] = ()
    # Other wordings of the old target, against which an alarm is weighed.
    wordings: Wordings | None = None
    # Whether broken cases are confirmed, to be listed, even where there is no alarm.
    lists_cases: bool = False
    # What to ask again, in place of what the questions would.
    procedure: Callable[[Screen, Pairing], Asking[Decision]] | None = None


async def run_contrast(contrast: Contrast, sampler: Sampler) -> Outcome:
    """Aligns the two arms, draws the fresh samples that the gate asks for, and has it decide.

    Where an arm cannot be asked or the budget ends, the gate decides on the samples in hand, and
    the outcome's `shortfalls` say so.
    """
    eval_set, where = contrast.eval_set, QUALIFIERS[contrast.purpose]
    old, new, obstacle = await align_both(contrast.old, contrast.new, eval_set, sampler)
    require_still_scored(contrast.new, new, old)
    shortfalls = []
    if lacking := len(eval_set.cases) - len(old.stored.keys() & new.stored.keys()):
        why = "the budget ran out" if isinstance(obstacle, BudgetSpentError) else obstacle
        why = why or "a harness runs only its own version of a test"
        text = f"The comparison{where} leaves out {plural(lacking, 'case')}"
        shortfalls.append(f"{text} on which the {old.name} could not be asked, as {why}.")

    cases = list(new.stored.values())
    # Earlier runs with the same seed gave the same answers, and so are no further evidence.
    repeats = () if has_fixed_seed(old.target.params) else contrast.repeats
    pairing = Pairing.of(cases, old.samples(), eval_set.records, repeats)
    screen = pairing.screen(
        asks_old=not old.is_same_as(new), asked_now=old.asked_now, guards=eval_set.guards
    )
    questions = contrast.questions(screen, eval_set.gate) if pairing.new else []
    suites = max(sampler.session.shared.compared, 1)
    questions = [question.shared_among(suites) for question in questions]
    if not (eval_set.gate.confirm and pairing.new and (questions or contrast.procedure)):
        decision = decide_on_screen(screen, questions, test=False)
        if isinstance(obstacle, BudgetSpentError):
            decision = replace(decision, method="cut_short")
        return Outcome(pairing, decision, (), shortfalls, guards=eval_set.guards)
    fresh = FreshSamples(sampler, contrast.purpose, (old, new), eval_set, pairing, screen)
    controls = ControlSamples(contrast.wordings, old, eval_set, pairing, screen)

    async def supply(asking: Asking[Decision]) -> Decision:
        try:
            draw = next(asking)
            while True:
                reply = controls.fill(draw) if isinstance(draw, ControlDraw) else fresh.fill(draw)
                draw = asking.send(await reply)
        except StopIteration as done:
            decision: Decision = done.value
            return decision

    try:
        decision = await supply(
            contrast.procedure(screen, pairing)
            if contrast.procedure
            else investigate(screen, questions, eval_set.gate, lists_cases=contrast.lists_cases)
        )
        _require_no_shared_crash(old, decision, fresh.confirmations, eval_set)
        _require_a_working_checkout(old, decision, fresh.confirmations, sampler.session)
    except UnavailableError as reason:
        if contrast.procedure or new.target.is_recorded:
            decision = decide_on_screen(screen, questions, test=True)
        else:
            decision = await supply(investigate_new_side(screen, questions))
        text = f"The {old.name} could not be asked again, as {reason}"
        shortfalls.append(f"{text}, so the comparison{where} uses its stored answers.")
    shortfalls += filter(None, [controls.trouble])
    if fresh.ran_out:
        text = f"The retest{where} was cut short, so this is the best verdict so far."
        shortfalls.append(f"{text} {fresh.ran_out}")
    if pairing.copies.found or fresh.met_a_cache:
        shortfalls.append(
            "A gateway sent replies again from its cache, and each was counted once. "
            "Turn off the gateway's cache for these requests, so that a drop can be confirmed."
        )
    ran_out = fresh.ran_out is not None
    return Outcome(
        pairing=pairing,
        decision=decision,
        fresh=fresh.confirmations,
        shortfalls=shortfalls,
        wording_notes=controls.notes,
        ran_out=ran_out,
        met_a_cache=fresh.met_a_cache,
        suites=suites,
        guards=eval_set.guards,
    )


def _require_no_shared_crash(
    old: Arm, decision: Decision, fresh: Sequence[Confirmation], eval_set: EvalSet
) -> None:
    """Raises if code that used to answer now crashes as the change does, as in an outage."""

    def crashes(samples: Sequence[Sample]) -> set[str | None]:
        """The last line of each crash, with None for a sample that is no crash."""
        return {(s.detail or "").rpartition("\n")[2] if s.crashed else None for s in samples}

    if not old.target.runs_from_a_checkout:
        return
    answered = {id_ for id_, case in old.stored.items() if case.pass_rate}
    shared = set()
    for case in fresh:
        after = crashes(case.after)
        before = crashes(case.before) if decision.evidence.screen.asks_old else after
        # Errors of one kind may differ in what follows the name, such as a request's id.
        kinds = [{(line or "").partition(":")[0] for line in side} for side in (before, after)]
        if case.case_id in answered and None not in before | after and kinds[0] & kinds[1]:
            shared.add(case.case_id)
    vital = any(case.must_pass and case.id in shared for case in eval_set.cases)
    if vital or len(shared) > MAX_UNSCORED * len(old.stored):
        raise CannotEvaluateError(
            f"The {old.name} used to answer {plural(len(shared), 'case')} on which both sides now "
            "crash in the same way. Something that they share, such as the provider, is down. "
            "Run again when it is back."
        )


def _require_a_working_checkout(
    old: Arm, decision: Decision, fresh: Sequence[Confirmation], session: Session
) -> None:
    """Raises if the old side's checkout is broken, since any change would then look harmless.

    Code can need files that git does not hold.
    """
    screen, lost = decision.evidence.screen, decision.answer(Provider)
    is_checked_out = old.target.runs_from_a_checkout and screen.asks_old
    answered = {id_ for id_, case in old.stored.items() if case.pass_rate}
    again = [sample for case in fresh if case.case_id in answered for sample in case.before]
    only_crashes = bool(again) and all(sample.crashed for sample in again)
    if not is_checked_out:
        return
    # The checkout lacks these, or has a version that may have been built from the change.
    untracked = session.working_copy.data + session.working_copy.withheld
    if untracked and lost and lost.level:
        raise UnavailableError(
            "its checkout does worse than its stored run, and git does not hold its version "
            f"of {listed(untracked, 3)}"
        )
    # A provider seldom takes away half of what passed.
    if only_crashes or (lost and lost.drop > screen.stored.rates.mean() / 2):
        raise UnavailableError(
            "a checkout of its code, which lacks built and untracked code, no longer works"
        )
