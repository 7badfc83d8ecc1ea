"""A change is held to its base's limits, must-pass marks and slices as well as to its own."""

from typing import NamedTuple

from regress.gate.suite_edits import is_same_case
from regress.records.case import CaseResult
from regress.records.gate import CEILINGS, FLOORS, Gate
from regress.records.run import Run
from regress.records.verdict import Finding, quoted
from regress.records.words import listed


class Rules(NamedTuple):
    gate: Gate
    cases: list[CaseResult]
    # A warning for each thing that the change tried to loosen.
    findings: list[Finding]


def strictest_rules(base: Run, run: Run) -> Rules:
    if base.fingerprints.rules in ("", run.fingerprints.rules):
        return Rules(run.gate, run.cases, [])
    gate, loosened = _strictest_limits(base.gate, run.gate)
    earlier = {case.id: case for case in base.cases}
    cases = []
    for case in run.cases:
        then = earlier.get(case.id, case)
        is_same = is_same_case(then, base.columns, case, run.columns)
        slices = case.slices | then.slices if is_same else case.slices
        must_pass = case.must_pass or then.must_pass
        cases.append(case.model_copy(update={"must_pass": must_pass, "slices": slices}))

    marked = {case.id for case in run.cases if case.must_pass}
    unmarked = [case.id for case in base.cases if case.must_pass and case.id not in marked]
    unsliced = sorted(_slice_columns(base) - _slice_columns(run))
    texts = [
        f"This change {what}; the base's {kept} were applied."
        for names, what, kept in (
            (loosened, f"loosens {', '.join(loosened)}", "limits"),
            (unmarked, f"removes or unmarks must-pass {listed(unmarked)}", "marks"),
            (unsliced, f"stops slicing by {listed(unsliced)}", "slices"),
        )
        if names
    ]
    return Rules(gate, cases, [Finding(level="warn", cause="test", text=text) for text in texts])


def _strictest_limits(base: Gate, proposed: Gate) -> tuple[Gate, list[str]]:
    kept: dict[str, float] = {}
    loosened = []
    for key in sorted(CEILINGS + FLOORS):
        old, new = getattr(base, key), getattr(proposed, key)
        if old is not None and (new is None or (new < old if key in FLOORS else new > old)):
            kept[key] = old
            now = "none" if new is None else f"{new:g}"
            loosened.append(f"{quoted(f'gate.{key}')} from {old:g} to {now}")
    return proposed.model_copy(update=kept), loosened


def _slice_columns(run: Run) -> set[str]:
    return {column for case in run.cases for column in case.slices}
