"""What a run says of each case, small enough to keep for dozens of runs."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, NamedTuple

from regress.records.case import CaseResult, Sample
from regress.records.run import Run
from regress.records.summary import Summary
from regress.report import measures, style
from regress.report.differences import answer_of, differences

MAX_CHARACTERS = 600

Result = Literal["pass", "mixed", "fail", "unscored", "won", "tied", "lost", "uncompared"]
_PASS_NAMES: dict[Result, str] = {
    "pass": "Passed",
    "mixed": "Mixed",
    "fail": "Failed",
    "unscored": "Not scored",
}
# For a suite with only pairwise checks, which pass every answer.
_PREFERENCE_NAMES: dict[Result, str] = {
    **dict(measures.PREFERENCE_NAMES.items()),
    "uncompared": "Not compared",
}
RESULT_NAMES = _PASS_NAMES | _PREFERENCE_NAMES


class Outcome(NamedTuple):
    fingerprint: str
    result: Result
    # Of every sample, those drawn to confirm included.
    ever_passed: bool
    ever_failed: bool
    answer: str
    why: str
    # What each graded or pairwise check made of it, in words.
    scores: tuple[str, ...]


@dataclass(frozen=True)
class Outcomes:
    # Equal for runs that asked the same thing and scored it the same way.
    asked: str
    cases: dict[str, Outcome]
    # Those that the gate itself found flaky.
    flaky: frozenset[str]


def outcomes_of(run: Run) -> Outcomes:
    fresh: dict[str, list[Sample]] = defaultdict(list)
    for again in run.confirmations:
        if again.against != "base_test":
            fresh[again.case_id] += again.after
    cases, has_pass_rate = {}, measures.has_pass_rate(run)
    for case in run.cases:
        seen = {sample.passed for sample in (*case.samples, *fresh[case.id])}
        sample = telling_sample(case)
        cases[case.id] = Outcome(
            fingerprint=case.fingerprint,
            result=result_of(case) if has_pass_rate else _preference_of(case, run),
            ever_passed=True in seen,
            ever_failed=False in seen,
            answer=style.clipped(answer_of(sample), MAX_CHARACTERS),
            why=style.clipped(why_it_failed(sample, run), MAX_CHARACTERS),
            scores=tuple(measures.case_scores(case, run)),
        )
    prints, comparison = run.fingerprints, run.verdict.comparison
    known = prints.target and not run.target.opaque
    return Outcomes(
        asked=f"{prints.target}/{prints.checks}" if known else run.run_id,
        cases=cases,
        flaky=frozenset(change.id for change in comparison.flaky) if comparison else frozenset(),
    )


def result_of(case: CaseResult) -> Result:
    rate = case.pass_rate
    return "unscored" if rate is None else "pass" if rate == 1 else "mixed" if rate else "fail"


def _preference_of(case: CaseResult, run: Run) -> Result:
    """The worst that any judge said."""
    found = {measures.preference(case, check.name) for check in run.checks}
    return next(
        (name for name in reversed(measures.PREFERENCE_NAMES) if name in found), "uncompared"
    )


def result_names(run: Run | Summary) -> dict[Result, str]:
    """Those that this run's cases can have."""
    return _PASS_NAMES if measures.has_pass_rate(run) else _PREFERENCE_NAMES


def telling_sample(case: CaseResult) -> Sample:
    """A failure if there is one, else a pass, else an error."""
    return min(case.samples, key=lambda s: (not s.scored, bool(s.passed)), default=Sample())


def why_it_failed(sample: Sample, run: Run) -> str:
    reasons = []
    for found in differences(None, sample, run):
        check, answer = style.title(found.check), style.clipped(found.after or "", 60)
        if found.grades:
            said = f" (judge: {found.reason})" if found.reason else ""
            reasons.append(f"{check}: scored {found.grades} for “{answer}”{said}")
            continue
        wanted = found.expected and f"expected {style.clipped(found.expected, 200)}"
        detail = ", ".join(
            filter(None, [wanted, wanted and answer and f"got {answer}", found.reason])
        )
        reasons.append(f"{check}: {detail}" if detail else check)
    return "; ".join(reasons)
