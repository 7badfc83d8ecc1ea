"""When a change edits the test as well as the target, the base's test is run on it too."""

from dataclasses import replace

from regress.checks.base import Check, ModelCheck
from regress.engine.align import align
from regress.engine.confirm import Confirmer
from regress.engine.sampler import Sampler
from regress.engine.sides import CannotAskError, Side
from regress.gate import guard
from regress.gate.comparison import Pairing
from regress.gate.inquiry import into_cases
from regress.records.case import CaseResult
from regress.records.errors import BudgetSpentError, UnknownModelError, UsageError
from regress.records.run import Run
from regress.records.target import CheckRecord
from regress.records.verdict import Finding
from regress.suite.load import build_check
from regress.suite.suite import Suite


async def find_hidden_breaks(
    base: Run, run: Run, edits: guard.Edits, old: Side, new: Side, sampler: Sampler
) -> list[Finding]:
    """Adds its fresh samples to `run`."""
    now = {case.id: case for case in run.cases}
    rewritten = {*edits.removed_cases, *edits.edited_cases}
    disputed = [
        case
        for case in base.cases
        if (case.id in rewritten or edits.changed_checks)
        and case.pass_rate != 0
        # A case that fails today's test too is in plain view.
        and (case.id not in now or now[case.id].pass_rate)
    ]
    disputed = [
        case
        if case.id in rewritten
        else case.model_copy(update={"values": now[case.id].values | case.values})
        for case in disputed
    ]
    unverified = [case.id for case in disputed if not case.values]
    readable = [case for case in disputed if case.values]
    broken: list[CaseResult] = []
    try:
        if readable:
            checks = [_rebuilt(record, sampler.suite) for record in base.checks]
            broken = await _broken(base, run, readable, old, new, replace(sampler, checks=checks))
    except (CannotAskError, UnknownModelError, UsageError, BudgetSpentError):
        # A judge that is retired, or left behind with its provider, is not the change's doing.
        only_judge_moved = _without_models(base) == _without_models(run)
        unverified += [case.id for case in readable if case.id in rewritten or not only_judge_moved]
    return guard.about_hidden_breaks(broken, edits) + guard.about_unverified(unverified)


async def _broken(
    base: Run, run: Run, cases: list[CaseResult], old: Side, new: Side, sampler: Sampler
) -> list[CaseResult]:
    # `align` brings one side onto another's test. Here the test is the base's, for both sides.
    test = base.model_copy(update={"cases": [c.model_copy(update={"samples": []}) for c in cases]})
    changed = await align(
        run, test.model_copy(update={"target": base.target}), new, sampler, "change"
    )
    suspects = [
        case.model_copy(update={"samples": changed[case.id], "must_pass": True})
        for case in cases
        if any(sample.passed is False for sample in changed.get(case.id, ()))
    ]
    before = await align(
        base,
        test.model_copy(update={"cases": suspects, "target": run.target}),
        old,
        sampler,
        "base",
    )
    pairing = Pairing.of(suspects, before)
    confirmer = Confirmer(sampler, "base_test", pairing.new, old, new)
    unconfirmed = pairing.screen.losses > 0
    lost = {case.id for case, fell in zip(pairing.new, unconfirmed, strict=True) if fell}
    try:
        if run.gate.confirm:
            outcome = await confirmer.answer(into_cases(pairing.screen))
            if not confirmer.cut_short:
                lost = {pairing.new[a.question.cases[0]].id for a in outcome.answers if a.level}
    except CannotAskError:
        pass  # The screen's word stands.
    run.confirmations += confirmer.confirmations
    return [case for case in cases if case.id in lost]


def _rebuilt(record: CheckRecord, suite: Suite) -> Check:
    """A stored run may name neither code to run nor a place to send a key."""
    for current, kept in zip(suite.checks, suite.check_records, strict=True):
        if kept.fingerprint == record.fingerprint:
            return current
    check = build_check({**record.settings, "name": record.name, "type": record.type}, record.name)
    if check.sources():
        raise CannotAskError
    if isinstance(check, ModelCheck):
        known = {c.address: c for c in (suite.connection, *(c for c, _ in suite.models()))}
        if (connection := known.get(check.base_url or "")) is None:
            raise CannotAskError
        check.base_url, check.api_key_env = connection.base_url, connection.key_env
    return check


def _without_models(run: Run) -> list[object]:
    moved = {"model": None, "base_url": None}
    return [(c.name, c.settings | moved) if "model" in c.settings else c for c in run.checks]
