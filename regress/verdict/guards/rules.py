"""A change is held to its base's limits, must-pass marks and slices as well as to its own."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from regress.records.case import CaseResult
from regress.records.gate import CEILINGS, FLOORS, Gate, MeanLimits
from regress.records.means import limits_of, list_graded, scale_of
from regress.records.rules import checks_with_todays_defaults
from regress.records.run import Run
from regress.records.target import CheckRecord
from regress.records.verdict import Finding, quoted
from regress.records.words import listed
from regress.verdict.guards.suite_edits import is_same_case

L = TypeVar("L", Gate, MeanLimits)


class Rules(NamedTuple):
    gate: Gate
    checks: Sequence[CheckRecord]
    cases: Sequence[CaseResult]


def strictest_rules(base: Run, run: Run) -> tuple[Rules, list[Finding]]:
    """Returns the stricter of the two runs' rules, and a warning for each that is loosened."""
    marked = {case.id for case in run.cases if case.must_pass}
    unmarked = [case.id for case in base.cases if case.must_pass and case.id not in marked]
    # A harness's marks are found after its rules have been fingerprinted.
    is_alike = base.fingerprints.rules == run.fingerprints.rules
    if not base.fingerprints.rules or (is_alike and not (unmarked and base.target.is_harness)):
        return Rules(run.gate, run.checks, run.cases), []
    was, now = (r.gate.model_copy(update={"cost_rise": r.gate.cost_limit}) for r in (base, run))
    gate, loosened = _strictest(was, now, sorted(CEILINGS + FLOORS), "gate")
    if gate.cost_rise is None:
        gate.cost_rise = False
    # More wordings can excuse more.
    gate.versions = min(gate.versions, base.gate.versions)
    gate.controls = min(gate.controls, base.gate.controls)
    before, checks = {(c.name, c.type): c for c in checks_with_todays_defaults(base)}, []
    for check in run.checks:
        kept, looser = _strictest_mean(
            before.get((check.name, check.type), check), check, base, run
        )
        checks.append(kept)
        loosened += looser
    earlier = {case.id: case for case in base.cases}
    cases = []
    for case in run.cases:
        then = earlier.get(case.id, case)
        is_same = is_same_case(then, base.columns, case, run.columns)
        slices = case.slices | then.slices if is_same else case.slices
        must_pass = case.must_pass or then.must_pass
        cases.append(case.model_copy(update={"must_pass": must_pass, "slices": slices}))

    unsliced = sorted(_slice_columns(base) - _slice_columns(run))
    texts = [
        f"This change {what}, but the base's {kept}."
        for names, what, kept in (
            (loosened, f"loosens {', '.join(loosened)}", "limits were applied"),
            (unmarked, f"removes or unmarks must-pass {listed(unmarked)}", "marks were applied"),
            (unsliced, f"stops grouping cases by {listed(unsliced)}", "groups were still compared"),
        )
        if names
    ]
    findings = [Finding(level="warn", cause="test", text=text) for text in texts]
    return Rules(gate, checks, cases), findings


def _strictest_mean(
    was: CheckRecord, check: CheckRecord, base: Run, run: Run
) -> tuple[CheckRecord, list[str]]:
    """Returns the check with the base's limits on its mean too, and those that it loosens."""
    if (was.mean, was.relative_mean) == (check.mean, check.relative_mean):
        return check, []
    old, new = ([case.samples for case in side.cases] for side in (base, run))
    place = "mean" if check.is_harness else f"{check.name}.mean"
    loosened: list[str] = []
    for graded in list_graded([was], [*old, *new]):
        # A base commit that is still to be evaluated has no scores, so the run's stand in for them.
        scale = scale_of(old, graded.name) or scale_of(new, graded.name)
        if limits := limits_of(was, scale):
            loosened = loosened or _strictest_limits(limits, limits_of(check, scale), place)[1]
    mean = _strictest_limits(was.mean, check.mean, place)[0] if was.mean else check.mean
    relative = was.relative_mean or check.relative_mean
    return check.model_copy(update={"mean": mean, "relative_mean": relative}), loosened


def _strictest_limits(
    was: MeanLimits, mean: MeanLimits | None, place: str
) -> tuple[MeanLimits, list[str]]:
    proposed = mean or MeanLimits.model_construct()
    if was.warn and not proposed.warn and proposed.fail and proposed.fail <= was.warn:
        # It fails wherever the base warned.
        proposed = proposed.model_copy(update={"warn": proposed.fail})
    return _strictest(was, proposed, ("warn", "fail"), place)


def _strictest(base: L, proposed: L, keys: Sequence[str], place: str) -> tuple[L, list[str]]:
    kept: dict[str, float] = {}
    loosened = []
    for key in keys:
        old, new = getattr(base, key), getattr(proposed, key)
        if old is not None and (new is None or (new < old if key in FLOORS else new > old)):
            kept[key] = old
            now = "none" if new is None else f"{new:g}"
            loosened.append(f"{quoted(f'{place}.{key}')} from {old:g} to {now}")
    return proposed.model_copy(update=kept), loosened


def _slice_columns(run: Run) -> set[str]:
    return {column for case in run.cases for column in case.slices}
