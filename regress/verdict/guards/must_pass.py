"""Must-pass cases that fail although the change did not break them."""

from collections.abc import Collection, Mapping, Sequence

from regress.records.case import CaseResult, Sample
from regress.records.run import Run, count
from regress.records.verdict import Count, Finding, Loss, Severity, note
from regress.records.words import listed, plural
from regress.verdict.guards.suite_edits import SuiteEdits

# The fresh samples of a new must-pass case, and the fewest of them that can show that it fails.
FRESH_SAMPLES, FEWEST_SCORED = 5, 3
MAX_NAMED = 10


def find_failing(run: Run) -> list[CaseResult]:
    return [case for case in run.cases if case.must_pass and case.pass_rate == 0]


def find_new(base: Run, run: Run, edits: SuiteEdits) -> set[str]:
    """Finds the ids of the must-pass cases that the change adds, marks or edits."""
    # An imported run does not say which cases were marked.
    marked = {case.id for case in base.cases if case.must_pass or not base.fingerprints.rules}
    kept = marked - set(edits.edited_cases)
    return {case.id for case in run.cases if case.must_pass} - kept


def new_case_findings(fresh: Mapping[str, Sequence[Sample]]) -> list[Finding]:
    """Judges new must-pass cases that failed at first, by their fresh samples."""
    groups: dict[tuple[Severity, str], list[str]] = {}
    for id_, samples in fresh.items():
        groups.setdefault(_judge(count(samples)), []).append(id_)
    return [_describe_new(ids, level, what) for (level, what), ids in groups.items()]


def unconfirmed_findings(ids: Sequence[str]) -> list[Finding]:
    """Fails new must-pass cases on their first samples, for `gate.confirm: false`."""
    return [_describe_new(ids, "fail", "failed")] if ids else []


def note_failing(
    run: Run, old: Mapping[str, Sequence[Sample]] | None = None, new: Collection[str] = ()
) -> list[Finding]:
    """Names the must-pass cases that fail with no pass among the `old` samples to have lost.

    The `new` ones are left out, since they have findings of their own.
    """
    ids = [
        case.id
        for case in find_failing(run)
        if case.id not in new and not count((old or {}).get(case.id, ())).passed
    ]
    if not ids:
        return []
    text = f"{plural(len(ids), 'must-pass case')} {'fails' if len(ids) == 1 else 'fail'}"
    if old and all(id_ in old for id_ in ids):
        text += ", here and on the base"
    return [note(f"{text}: {listed(ids, MAX_NAMED)}.")]


def _judge(fresh: Count) -> tuple[Severity, str]:
    if 2 * fresh.passed > fresh.total:
        return "note", "failed at first, but passed a retest"
    if fresh.passed:
        return "warn", "failed more often than not"
    if fresh.total < FEWEST_SCORED:
        return "warn", "failed, and could not be retested often enough"
    return "fail", "kept failing when asked again"


def _describe_new(ids: Sequence[str], level: Severity, what: str) -> Finding:
    cases = plural(len(ids), "must-pass case")
    text = f"{cases} that this change adds, marks or edits {what}: {listed(ids, MAX_NAMED)}."
    return Finding(level=level, cause="test", text=text, loss=Loss(must_pass=list(ids)))
