"""Cases and checks that a change edits or removes are run on it as the base had them."""

from dataclasses import replace

from regress.engine.align import align, holding
from regress.engine.contrast import Contrast
from regress.engine.eval_set import EvalSet
from regress.engine.stages.setup import Setup
from regress.gate import questions
from regress.gate.suite_edits import hidden_break_findings, unverified_findings
from regress.records.case import CaseResult
from regress.records.errors import BudgetSpentError, UnavailableError, UnknownModelError, UsageError
from regress.records.run import Run
from regress.records.verdict import Finding


async def hidden_breaks(setup: Setup) -> list[Finding]:
    if not (setup.is_changed and setup.base.fingerprints.checks):
        return []
    edits = setup.edits
    rewritten = {*edits.removed_cases, *edits.edited_cases}
    disputed = _disputed(setup, rewritten)
    unverified = [case.id for case in disputed if not case.values]
    readable = [case for case in disputed if case.values]
    broken: list[CaseResult] = []
    try:
        broken = await _broken(setup, readable) if readable else []
    except (UnavailableError, UnknownModelError, UsageError, BudgetSpentError):
        # A judge that is retired, or left behind with its provider, is not the change's doing.
        only_judge_moved = _without_models(setup.base) == _without_models(setup.run)
        unverified += [case.id for case in readable if case.id in rewritten or not only_judge_moved]
    return hidden_break_findings(broken, edits) + unverified_findings(unverified)


def _disputed(setup: Setup, rewritten: set[str]) -> list[CaseResult]:
    """The base's version of each case on which an edit could hide a break."""
    now = setup.new.stored
    return [
        case
        if case.id in rewritten
        else case.model_copy(update={"values": now[case.id].values | case.values})
        for case in setup.base.cases
        if (case.id in rewritten or setup.edits.changed_checks)
        and case.pass_rate != 0
        # A case that fails today's test too is in plain view.
        and (case.id not in now or now[case.id].pass_rate)
    ]


async def _broken(setup: Setup, cases: list[CaseResult]) -> list[CaseResult]:
    on = replace(EvalSet.of(setup.base, setup.sampler.suite), cases=cases, gate=setup.on.gate)
    samples, obstacle = await align(setup.new, on, setup.sampler)
    if obstacle:
        raise obstacle
    # Each failing case gets a question of its own, as a must-pass case does.
    suspects = [
        case.model_copy(update={"must_pass": True})
        for case in cases
        if any(sample.passed is False for sample in samples[case.id])
    ]
    on = replace(on, cases=suspects)
    old, new = setup.arm_of("base", setup.base), holding(setup.new, samples, on)
    outcome = await setup.contrast(Contrast("base_test", old, new, on, questions.for_removals))
    answers, paired = outcome.decision.answers, outcome.pairing.new
    lost = {paired[answer.question.cases[0]].id for answer in answers if answer.level}
    return [case for case in cases if case.id in lost]


def _without_models(run: Run) -> list[object]:
    moved = {"model": None, "base_url": None}
    return [(c.name, c.settings | moved) if "model" in c.settings else c for c in run.checks]
