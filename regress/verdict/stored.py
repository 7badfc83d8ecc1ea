"""Two finished runs, gated on their stored samples with no model."""

from collections.abc import Sequence

from regress.gate import questions
from regress.gate.decision import decide_on_screen
from regress.gate.outcome import Outcome
from regress.gate.pairing import Pairing
from regress.records.errors import UsageError
from regress.records.run import Run
from regress.records.verdict import Finding, Verdict, note
from regress.records.words import listed, plural
from regress.verdict.comparison import compare
from regress.verdict.conclusion import conclude
from regress.verdict.findings import change_findings
from regress.verdict.guards.suite_edits import is_same_case


def compare_stored(baseline: Run, run: Run, known: Sequence[Finding] = ()) -> Verdict:
    """Compares two runs. `known` is what was found while they were read."""
    current = {case.id: case for case in run.cases}
    old = {
        case.id: case.samples
        for case in baseline.cases
        if case.id in current
        and is_same_case(case, baseline.columns, current[case.id], run.columns)
    }
    # A pairwise score is against the run's own baseline, which need not be this one.
    own = run.verdict.comparison
    was_judged = own is not None and own.baseline_run_id == baseline.run_id
    checks = [check for check in run.checks if was_judged or not check.is_preference]
    pairing = Pairing.of(run.cases, old, checks)
    if not pairing.new:
        raise UsageError(
            f"{baseline.run_id} and {run.run_id} have no scored case in common. "
            "Cases are matched by `id`: check that both come from the same golden set."
        )
    screen, gate = pairing.screen(), run.gate
    decision = decide_on_screen(screen, questions.for_change(screen, gate), test=gate.confirm)
    outcome = Outcome(pairing, decision)
    comparison = compare(baseline, run.target, gate, outcome)
    found = change_findings(outcome, comparison)
    if left_out := len({case.id for case in baseline.cases} | current.keys()) - len(pairing.new):
        found.append(
            note(f"This leaves out {plural(left_out, 'case')} that the runs did not score alike.")
        )
    lost = [case.id for case in baseline.cases if case.pass_rate and case.id not in old]
    # A tool that stopped early, or skipped what it would fail, writes a file of passes too.
    if lost and run.origin.event == "imported":
        text = f"The later file skips, edits or lacks {plural(len(lost), 'case')} that passed"
        found.append(Finding(level="warn", text=f"{text}, which may hide a break: {listed(lost)}."))
    if len({baseline.fingerprints.checks, run.fingerprints.checks} - {""}) > 1:
        found.append(note("The two runs were scored by different checks."))
    if len(run.check_counts) > 1 and not comparison.checks:
        text = "The two runs have no check of the same name, so whole cases are compared."
        found.append(note(text))
    if pairwise := [check.name for check in run.checks if check not in checks]:
        text = "No judge has compared these two runs' answers, so this leaves out"
        found.append(Finding(level="warn", text=f"{text} {listed(pairwise)}."))
    return conclude(run, [*found, *known], comparison, gained=decision.gained)
