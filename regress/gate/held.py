"""A change is held to its base's rules. Its own apply once it has landed."""

from regress.gate.guard import is_same_case
from regress.records.gate import Gate
from regress.records.run import Run
from regress.records.verdict import Finding, quoted
from regress.records.words import listed


def under_the_bases_rules(base: Run, run: Run) -> tuple[Run, list[Finding]]:
    """A copy with the base's limits, marks and slices. It shares its samples with `run`."""
    if base.fingerprints.rules in ("", run.fingerprints.rules):
        return run, []
    gate, loosened = _strictest(base.gate, run.gate)
    earlier = {case.id: case for case in base.cases}
    cases = []
    for case in run.cases:
        then = earlier.get(case.id, case)
        slices = case.slices | then.slices if is_same_case(then, case, base, run) else case.slices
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
    findings = [Finding(level="warn", cause="test", text=text) for text in texts]
    return run.model_copy(update={"gate": gate, "cases": cases}), findings


def _strictest(base: Gate, proposed: Gate) -> tuple[Gate, list[str]]:
    kept: dict[str, float] = {}
    loosened = []
    for key in sorted(Gate.model_fields.keys() - {"confirm"}):
        old, new = getattr(base, key), getattr(proposed, key)
        if old is not None and (
            new is None or (new < old if key == "min_pass_rate" else new > old)
        ):
            kept[key] = old
            loosened.append(
                f"{quoted(f'gate.{key}')} from {old:g} to {'none' if new is None else f'{new:g}'}"
            )
    return proposed.model_copy(update=kept), loosened


def _slice_columns(run: Run) -> set[str]:
    return {column for case in run.cases for column in case.slices}
