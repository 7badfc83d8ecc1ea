"""From a failed run to its guilty edits: search for them, and check the fix."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from regress.blame.culprits import Guilty, Locator, list_items
from regress.blame.mixes import MixRunner
from regress.blame.search import MAX_CALLS, search
from regress.blame.sentences import FixOutcome, describe_culprits, describe_no_culprit
from regress.edits.patch import format_patch
from regress.engine.eval_set import EvalSet
from regress.engine.sampler import Sampler
from regress.engine.variants.change import SplitChange
from regress.engine.variants.code_change import split_code_change
from regress.engine.variants.model_change import ModelChange
from regress.history.revision import Revisions
from regress.records.errors import RegressError, UnavailableError
from regress.records.run import Run
from regress.records.verdict import Blame, CaseChange, Comparison, ScoreShift, quoted
from regress.verdict.guards.suite_edits import renamed_fields

T = TypeVar("T")
# Past this many edits, neighbours are tried as one.
MAX_EDITS = 24
MAX_SEARCHED_CASES = 8
# A small fall in a score may be noise, so only this many of the largest steer the search.
MAX_FALLS_SEARCHED = 10


class FoundCause(NamedTuple):
    edits: frozenset[int]
    # Whether two edits do harm only together.
    together: bool


async def find_blame(run: Run, base: Run, revisions: Revisions, sampler: Sampler) -> Blame:
    """Finds the edits that made a run fail.

    An error in the search is reported in the result and never raised, since the verdict already
    stands.
    """
    meter = sampler.session.meter
    calls_before = meter.calls
    try:
        blame = await _search_change(run, base, revisions, sampler)
    except UnavailableError as reason:
        blame = Blame(text=f"The guilty edit was not looked for, as {reason}.")
    except Exception as error:
        is_ours = isinstance(error, RegressError)
        why = sampler.session.quote(str(error)) if is_ours else type(error).__name__
        blame = Blame(text=f"The search for the guilty edit stopped: {quoted(why, 300)}")
    return blame.model_copy(update={"calls": meter.calls - calls_before})


async def _search_change(run: Run, base: Run, revisions: Revisions, sampler: Sampler) -> Blame:
    comparison = run.verdict.comparison
    shift, harmed = choose_harm(run, comparison) if comparison else (None, [])
    if not (comparison and harmed):
        if comparison and comparison.fragile:
            raise UnavailableError("other wordings of the old prompt lose the same cases")
        raise UnavailableError("no single case broke for good")
    case_count, harmed = len(harmed), [loss for case in harmed for loss in _split_by_item(case)]
    change = _split_change(run, base, revisions, sampler)
    runner = MixRunner(
        change=change,
        eval_set=EvalSet.of(run, sampler.suite),
        sampler=sampler,
        shift=shift,
        renamed=renamed_fields(base, run),
    )
    everything = frozenset(range(len(change.names)))

    if len(everything) == 1 and not change.may_miss_edits:
        # Undoing the only edit gives the base, whose answers are known, so no call is needed.
        guilty = [Guilty(everything, harmed)]
        return _build_blame(
            change,
            guilty,
            FixOutcome(len(harmed), len(harmed), is_score=bool(shift), is_only_edit=True),
        )
    clues = harmed[:MAX_FALLS_SEARCHED] if shift else harmed
    if not everything or (
        change.may_miss_edits and not await _reproduces_harm(runner, everything, clues)
    ):
        return Blame(text=describe_no_culprit(len(everything)))

    guilty, outcomes = await _search_and_check(runner, everything, harmed, clues)
    if not guilty:
        return Blame(text=describe_no_culprit(len(everything)))
    kept = everything.difference(*(g.edits for g in guilty))
    fixed = [] if shift else comparison.fixed
    still_fixed = (await runner.run(kept, fixed)).count(True) if fixed else 0
    checked = FixOutcome(
        mended=outcomes.count(True),
        harmed=len(harmed),
        still_fixed=still_fixed,
        fixed=len(fixed),
        is_score=bool(shift),
        checks=list(dict.fromkeys(check for case in harmed for check in case.checks or ()))
        if any(case.failed_before for case in harmed)
        else (),
        counts_items=len(harmed) > case_count,
    )
    return _build_blame(change, guilty, checked)


def _split_by_item(case: CaseChange) -> list[CaseChange]:
    """Lists a case once for each item that it lost, since each may have a cause of its own."""
    if not list_items(case):
        return [case]
    return [case.model_copy(update={"checks": [name]}) for name in case.checks or ()]


def choose_harm(run: Run, comparison: Comparison) -> tuple[ScoreShift | None, list[CaseChange]]:
    """Returns the score to search on, if the alarm is about one, and the cases that show the harm.

    Fragile cases are left out, since any edit may lose them.
    """
    # A preference lists its losses even where they raised no alarm.
    named = {finding.check for finding in run.verdict.findings}
    fallen = (s for s in comparison.scores if s.fell and (s.name in named or not s.is_preference))
    shift = next(fallen, None)
    alarms = [f for f in run.verdict.findings if f.cause == "change" and f.level != "note"]
    worst = [f for f in alarms if f.level == "fail"] or alarms
    is_about_cases = comparison.delta <= -run.gate.fail or any(f.check is None for f in worst)
    if shift is None or (comparison.broken and is_about_cases):
        return None, comparison.broken
    fragile = {case.id for case in comparison.fragile}
    return shift, [case for case in shift.fell if case.id not in fragile] or shift.fell


async def _search_and_check(
    runner: MixRunner, everything: frozenset[int], harmed: list[CaseChange], clues: list[CaseChange]
) -> tuple[list[Guilty], list[bool | None]]:
    """Finds the guilty edits from `clues`, and asks every harmed case again without them.

    Clues that stay broken are searched again. Returns the guilty edits, and each harmed case's
    outcome once they are undone.
    """
    guilty: list[Guilty] = []
    outcomes: list[bool | None] = []
    kept, left, unexplained, calls = everything, clues, harmed, MAX_CALLS
    is_by_item = False
    while (
        kept and calls > 0 and len(left) > (1 if guilty and not any(map(list_items, left)) else 0)
    ):
        searched = [case for case in left if not is_by_item or case.checks == left[0].checks]
        causes, calls = await _find_causes(
            runner, kept, _pick_evenly(searched, MAX_SEARCHED_CASES), calls
        )
        if not (causes or is_by_item) and len({i for case in left for i in list_items(case)}) > 1:
            # One search can name only two edits, and each of several items may have its own.
            is_by_item, calls = True, MAX_CALLS
            continue
        if not causes:
            break
        without = kept.difference(*(cause.edits for cause in causes))
        tried = await runner.run(without, harmed)
        still_harmed = _without(unexplained, compress(harmed, tried))
        mended = _without(unexplained, still_harmed)
        still_left = _without(left, mended)
        # If only a few of the cases pass again, that may be noise, so no edit is named.
        if len(left) - len(still_left) < max(len(searched) / 4, 1):
            break
        left, unexplained = still_left, still_harmed
        for edits, together in causes[:-1]:
            own = list(compress(mended, await runner.run(kept - edits, mended)))
            guilty.append(Guilty(edits, own, together))
            mended = _without(mended, own)
        guilty.append(Guilty(causes[-1].edits, mended, causes[-1].together))
        kept, outcomes = without, tried
    return guilty, outcomes


async def _find_causes(
    runner: MixRunner, edits: frozenset[int], cases: list[CaseChange], calls: int
) -> tuple[list[FoundCause], int]:
    """Runs the search on these edits, and returns its causes and the calls that are left."""
    if len(edits) == 1:
        return [FoundCause(edits, together=False)], calls
    groups = [g.tolist() for g in np.array_split(sorted(edits), min(len(edits), MAX_EDITS))]
    searching = search(len(groups), len(cases), calls)
    try:
        probe = next(searching)
        while True:
            applied = frozenset(edit for group in probe.applied for edit in groups[group])
            calls -= len(probe.cases)
            probe = searching.send(await runner.run(applied, [cases[at] for at in probe.cases]))
    except StopIteration as done:
        return [
            FoundCause(
                edits=frozenset(e for group in c.edits for e in groups[group]),
                together=c.needs_all and len(c.edits) > 1,
            )
            for c in done.value
        ], calls


async def _reproduces_harm(
    runner: MixRunner, everything: frozenset[int], harmed: list[CaseChange]
) -> bool:
    """Whether all the edits together break most of a few harmed cases."""
    outcomes = await runner.run(everything, _pick_evenly(harmed, 3))
    return 2 * outcomes.count(False) > len(outcomes)


def _split_change(run: Run, base: Run, revisions: Revisions, sampler: Sampler) -> SplitChange:
    old, new, suite, session = base.target, run.target, sampler.suite, sampler.session
    if old.is_prompt and new.is_prompt:
        if not old.endpoint == new.endpoint == suite.connection.address:
            raise UnavailableError("the base ran at another endpoint")
        return ModelChange(old, new, suite, suite.path, session)
    if not ((old.is_code and new.is_code) or (old.is_harness and new.is_harness)):
        raise UnavailableError("old and new cannot be mixed for this kind of target")
    if new.fingerprint != suite.target.fingerprint:
        raise UnavailableError("the code has changed since that run")
    return split_code_change(base, suite, revisions, session)


def _build_blame(change: SplitChange, guilty: list[Guilty], checked: FixOutcome) -> Blame:
    culprits = Locator(change).list_culprits(guilty)
    edits = {edit for g in guilty for edit in g.edits}
    fixes = change.build_undo_fixes(edits)
    text = describe_culprits(
        culprits, len(edits), len(change.names), checked, together=any(g.together for g in guilty)
    )
    return Blame(
        culprits=culprits, text=text, patch="".join(map(format_patch, fixes)) if fixes else None
    )


def _without(cases: list[CaseChange], others: Iterable[CaseChange]) -> list[CaseChange]:
    # A case is listed once for each item that it lost, so its own id does not identify it.
    gone = set(map(id, others))
    return [case for case in cases if id(case) not in gone]


def _pick_evenly(items: Sequence[T], most: int) -> list[T]:
    """Picks up to `most` items from all along a list, since neighbours often share a cause."""
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]
