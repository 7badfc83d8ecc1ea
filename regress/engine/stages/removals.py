"""A change that edits or removes cases or checks is also gated on the test as the base had it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from regress.engine.align import UnscoredError
from regress.engine.arm import Arm
from regress.engine.contrast import Contrast
from regress.engine.eval_set import EvalSet
from regress.engine.stages import harness_edits
from regress.engine.stages.setup import Setup
from regress.gate import questions
from regress.gate.evidence import Screen
from regress.gate.outcome import Outcome
from regress.gate.questions.base import Answer, Level, Question
from regress.gate.questions.mean import Mean
from regress.gate.questions.must_pass import MustPass
from regress.gate.questions.rate import Overall
from regress.records.case import CaseResult
from regress.records.errors import BudgetSpentError, UnavailableError, UnknownModelError, UsageError
from regress.records.gate import Gate, exactly
from regress.records.items import item_of
from regress.records.run import Run
from regress.records.verdict import Finding, Loss, note
from regress.records.words import joined, plural
from regress.suite.suite import Suite
from regress.targets.tools import allow_functions
from regress.verdict.changed_cases import case_changes
from regress.verdict.findings import describe_drop
from regress.verdict.guards.acceptance import PASS_RATE
from regress.verdict.guards.suite_edits import (
    as_failures,
    cases_named_in,
    hidden_break_findings,
    unverified_findings,
)
from regress.verdict.sentences import no_longer_meets

MAX_NAMED_ITEMS = 5
_CANNOT_RUN = (UnavailableError, UnknownModelError, UsageError, BudgetSpentError, UnscoredError)


async def hidden_breaks(setup: Setup, reported: Outcome) -> list[Finding]:
    """Reports what the change loses on the base's test, beyond what `reported` shows."""
    if setup.run.target.is_harness or setup.base.target.is_harness:
        return _fail_if_too_many(await harness_edits.hidden_breaks(setup), setup, reported)
    edits = setup.edits
    is_edited = edits.rewritten_cases or edits.changed_checks
    if not (setup.is_changed and setup.base.fingerprints.checks and is_edited):
        return []
    disputed = _find_disputed(setup, reported)
    outcome = await _try_base_test(setup, setup.sampler.suite, reported, disputed)
    if _find_unverified(setup, disputed, outcome) and (then := _check_out_base(setup)):
        outcome = await _try_base_test(setup, then, reported, disputed) or outcome
    unverified = unverified_findings(_find_unverified(setup, disputed, outcome))
    # A working copy's earlier files are gone, so its author could do nothing about a failure.
    if setup.run.origin.event != "local" or setup.baseline.ref:
        unverified = _fail_if_too_many(unverified, setup, reported)
    return [*(_describe(outcome, setup, reported) if outcome else []), *unverified]


def _find_disputed(setup: Setup, reported: Outcome) -> set[str]:
    """Finds the base's cases on which an edit could hide a break."""
    edits, old, new = setup.edits, setup.old.stored, setup.new.stored
    in_view = {
        id_ for id_ in old.keys() & new.keys() if old[id_].pass_rate and not new[id_].pass_rate
    }
    in_view |= {case.id for case in case_changes(reported).lost}
    touched = (
        {case.id for case in setup.base.cases} if edits.changed_checks else edits.rewritten_cases
    )
    return touched - in_view


def _find_unverified(setup: Setup, disputed: set[str], outcome: Outcome | None) -> list[CaseResult]:
    compared = {case.id for case in outcome.pairing.new} if outcome else set()
    # A judge that is retired, or left behind with its provider, is not the change's doing.
    if _without_models(setup.base) == _without_models(setup.run):
        disputed = disputed & setup.edits.rewritten_cases
    missing = disputed - compared
    return [case for case in setup.base.cases if case.id in missing and case.pass_rate != 0]


def _check_out_base(setup: Setup) -> Suite | None:
    """Gets what a stored run lacks: code, and any text under `store_text: false`."""
    then = setup.baseline.revisions.check_out(setup.base)
    return then and replace(then, connection=setup.sampler.suite.connection)


async def _try_base_test(
    setup: Setup, suite: Suite, reported: Outcome, disputed: set[str]
) -> Outcome | None:
    """Compares both sides on the base's cases and checks, as far as `suite` can provide them."""
    edits, base = setup.edits, setup.base
    # What other wordings lose too has been excused, and they are not asked here.
    excused = {case.id for case in case_changes(reported).fragile}
    cases = [
        # Each disputed case that slips gets a question of its own, as a must-pass case does.
        case.model_copy(update={"must_pass": case.id in disputed})
        for case in _with_text(setup, suite)
        if case.id not in excused
    ]
    alarms = (a.question for a in reported.decision.answers if a.level or a.is_excused)
    names = (
        {check.name for check in base.checks}
        if edits.rewritten_cases
        else set(edits.changed_checks)
    )
    means = names - {question.name for question in alarms if type(question) is Mean}

    def choose_questions(screen: Screen, gate: Gate) -> list[Question]:
        slipped = questions.for_removals(screen, gate)
        # The limits are shares of the whole suite, and say nothing about a few chosen cases.
        # A case that is seen to lose one item may have lost others, which were then taken out.
        has_items = screen.by_check and any(map(item_of, screen.by_check.checks))
        asks_rates = bool(slipped or has_items) and not setup.run.partial
        asked = questions.for_base_test(screen, gate)
        return [
            *(q for q in asked if (q.name in means if type(q) is Mean else asks_rates)),
            *slipped,
        ]

    allow_functions(setup.sampler.session, suite.tool_functions, suite.folder)
    with suppress(*_CANNOT_RUN):
        eval_set = replace(EvalSet.of(base, suite), cases=cases, gate=setup.eval_set.gate)
        eval_set = eval_set.without(checks={check.name for check in eval_set.pairwise} - means)
        contrast = Contrast("base_test", _base_arm(setup), setup.new, eval_set, choose_questions)
        # A check's code is run in the folder of the sampler's suite.
        sampler = replace(setup.sampler, suite=replace(setup.sampler.suite, files=suite.files))
        return await replace(setup, sampler=sampler).contrast(contrast)
    return None


def _base_arm(setup: Setup) -> Arm:
    """A base with no stored run has just answered today's cases, and is not asked them again."""
    return setup.arm_of("base", setup.base) if setup.base.run_id else setup.old


def _with_text(setup: Setup, suite: Suite) -> list[CaseResult]:
    """Returns the base's version of each case that both sides can be asked."""
    is_todays = suite is setup.sampler.suite
    now = {case.id: case.values for case in setup.run.cases}
    then = {} if is_todays else {case.id: case.values for case in suite.cases}
    new_inputs = set(setup.run.input_columns) - set(setup.base.input_columns)
    cases = []
    for case in setup.base.cases:
        own = then.get(case.id) or case.values
        # The change may read a column that it adds or renames.
        values = now.get(case.id, {}) | own
        has_inputs = case.id in now or new_inputs <= values.keys()
        if has_inputs and (own or case.id not in setup.edits.rewritten_cases):
            cases.append(case.model_copy(update={"values": values}))
    return cases


def _describe(outcome: Outcome, setup: Setup, reported: Outcome) -> list[Finding]:
    alarms = [answer for answer in outcome.decision.answers if answer.level]
    singles = [a for a in alarms if type(a.question) is MustPass]
    means = [a for a in alarms if type(a.question) is Mean]
    rates = [a for a in alarms if type(a.question) not in (MustPass, Mean)]
    lost = {outcome.pairing.new[case].id for answer in singles for case in outcome.cases_in(answer)}
    broken = hidden_break_findings([c for c in setup.base.cases if c.id in lost], setup.edits)
    # The first of the worst is the pass rate, if that is among them.
    worst = max(rates, key=lambda answer: answer.level, default=None)
    if worst and worst.level is Level.FAIL:
        broken = as_failures(broken)
    shown = Level.WARN if broken else reported.decision.level("change")
    # Beside the named cases, only the size of the whole drop says anything more.
    is_news = worst and worst.level > shown and (type(worst.question) is Overall or not broken)
    falls = map(_describe_fall, [worst, *means] if worst and is_news else means)
    return [*broken, *falls, *_name_lost_items(outcome, reported)]


def _name_lost_items(outcome: Outcome, reported: Outcome) -> list[Finding]:
    """Names the items that broke on the base's test, and that today's test does not show."""
    shown = {(c.id, name) for c in case_changes(reported).lost for name in c.checks or ()}
    lost: dict[str, list[str]] = {}
    for case in case_changes(outcome).broken:
        for name in case.checks or () if case.confirmed else ():
            if item_of(name) and (case.id, name) not in shown:
                lost.setdefault(name, []).append(case.id)
    said = [no_longer_meets(ids, name) for name, ids in lost.items()]
    if (rest := len(said) - MAX_NAMED_ITEMS) > 0:
        said[MAX_NAMED_ITEMS:] = [f"{plural(rest, 'more item')} broke"]
    text = f"On the checklist as the base had it, {joined(said)}."
    return [note(text, "test")] if said else []


def _describe_fall(answer: Answer) -> Finding:
    question, fall = answer.question, describe_drop(answer)
    measure = PASS_RATE if type(question) is Overall else question.name or "one case"
    # Noise must not outgrow a label, so a pass rate has the room of its larger limit.
    margin = question.warn_at if type(question) is Mean else min(question.fail_at, Fraction(1))
    return Finding(
        level=answer.level.severity,
        cause="test",
        text=f"On the base's test, which it also edits, this change loses {fall}.",
        check=question.name if type(question) is Mean else None,
        loss=Loss(measure=measure, size=float(answer.drop), margin=float(margin)),
    )


def _fail_if_too_many(
    findings: Sequence[Finding], setup: Setup, reported: Outcome
) -> list[Finding]:
    """Fails the cases that the findings name, if losing them beside the open ones would fail."""
    named = cases_named_in(findings)
    if not named or setup.run.partial:
        return list(findings)
    changes, cases = case_changes(reported), setup.base.cases
    kept = {case.id for case in cases} - setup.edits.rewritten_cases - named
    broke, fixed = (
        sum(case.id in kept for case in group) for group in (changes.broken, changes.fixed)
    )
    is_many = len(named) + broke - fixed >= exactly(setup.eval_set.gate.fail) * len(cases)
    is_vital = any(case.must_pass for case in cases if case.id in named)
    return as_failures(findings) if is_many or is_vital else list(findings)


def _without_models(run: Run) -> list[object]:
    moved = {"model": None, "base_url": None, "api": None}
    return [
        (c.name, c.settings | moved if "model" in c.settings else c.fingerprint) for c in run.checks
    ]
