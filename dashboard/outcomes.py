"""What a run says of each case, small enough to keep for dozens of runs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from regress.records.case import CaseResult, Sample
from regress.records.run import Run
from regress.records.summary import Summary, is_reused
from regress.report import measures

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


class Answers(NamedTuple):
    passed: int
    total: int


class Reply(NamedTuple):
    """One scored answer, with enough to recognise it when a later run reuses it."""

    passed: bool
    is_reused: bool
    # Hashes of its text with its target, and of its text with its call, if that is known.
    marks: tuple[int, ...]


class Outcome(NamedTuple):
    fingerprint: str
    result: Result
    # Every scored sample, those drawn to confirm included.
    replies: tuple[Reply, ...]
    # What each graded or pairwise check made of it, in words.
    scores: tuple[str, ...]
    # `moved`: it broke or was fixed, and not by chance.
    gate_saw: Literal["flaky", "moved"] | None

    @property
    def answers(self) -> Answers:
        return Answers(sum(reply.passed for reply in self.replies), len(self.replies))

    @property
    def ever_passed(self) -> bool:
        return self.answers.passed > 0

    @property
    def ever_failed(self) -> bool:
        return self.answers.passed < self.answers.total


class Setup(NamedTuple):
    """What a run asked, and how it scored the answers."""

    target: str
    checks: str
    # The version of whatever the target's fingerprint may miss. None where that is not known.
    code: str | None
    # How many times the provider's model had changed by then.
    provider: int = 0


@dataclass(frozen=True)
class Outcomes:
    setup: Setup
    # Those that its cases' fingerprints cover.
    columns: list[str]
    cases: dict[str, Outcome]


def outcomes_of(run: Run) -> Outcomes:
    samples, seen, has_pass_rate = (
        collect_samples(run),
        _find_gate_results(run),
        measures.has_pass_rate(run),
    )
    cases = {}
    for case in run.cases:
        cases[case.id] = Outcome(
            fingerprint=case.fingerprint,
            result=result_of(case) if has_pass_rate else preference_of(case, run),
            replies=tuple(_reply_of(sample, run) for sample in samples[case.id] if sample.scored),
            scores=tuple(measures.describe_scores(case, run)),
            gate_saw=seen.get(case.id),
        )
    return Outcomes(_setup_of(run), run.columns, cases)


def _reply_of(sample: Sample, run: Run) -> Reply:
    call = sample.reply_id, sample.latency_ms
    sources = (run.fingerprints.target, call) if any(call) else (run.fingerprints.target,)
    marks = tuple(hash((source, sample.output)) for source in sources)
    return Reply(bool(sample.passed), is_reused(sample, run), marks)


def count_each_reply_once(past: Sequence[Outcome | None]) -> list[Outcome | None]:
    """Takes out of a case's outcomes, oldest first, the replies that an earlier one already has.

    An outcome with no new reply becomes None. If new checks scored the same replies differently,
    it takes the place of the earlier one instead.
    """
    counted: list[Outcome | None] = []
    first_seen: dict[int, int] = {}
    for outcome in past:
        replies = outcome.replies if outcome else ()
        sources = [
            next((first_seen[m] for m in reply.marks if reply.is_reused and m in first_seen), None)
            for reply in replies
        ]
        new = tuple(reply for reply, at in zip(replies, sources, strict=True) if at is None)
        if outcome and replies and not new:
            at = sources[0] or 0
            if (earlier := counted[at]) and _were_scored_differently(earlier.replies, replies):
                counted[at], new = None, replies
        first_seen |= {mark: len(counted) for reply in new for mark in reply.marks}
        counted.append(outcome._replace(replies=new) if outcome and (new or not replies) else None)
    return counted


def _were_scored_differently(old: Sequence[Reply], new: Sequence[Reply]) -> bool:
    results = {(reply.marks[-1], reply.passed) for reply in old}
    return any(
        (reply.marks[-1], not reply.passed) in results
        and (reply.marks[-1], reply.passed) not in results
        for reply in new
    )


def collect_samples(run: Run) -> dict[str, list[Sample]]:
    """Collects each case's answers from the run's own target: first samples, then fresh ones."""
    samples = defaultdict(list, {case.id: list(case.samples) for case in run.cases})
    for again in run.confirmations:
        if again.against != "base_test":
            samples[again.case_id] += again.after
    return samples


def _find_gate_results(run: Run) -> dict[str, Literal["flaky", "moved"]]:
    if (comparison := run.verdict.comparison) is None:
        return {}
    is_blamed = "change" in run.verdict.causes
    changes = (*comparison.broken, *comparison.fragile, *comparison.fixed)
    seen: dict[str, Literal["flaky", "moved"]] = {
        change.id: "moved" for change in changes if change.confirmed or is_blamed
    }
    return seen | {change.id: "flaky" for change in comparison.flaky}


def _setup_of(run: Run) -> Setup:
    prints, origin = run.fingerprints, run.origin
    if not prints.target:
        # An imported run does not say what it asked, so it may have been anything.
        return Setup(f"{run.target.label} {run.target.model}", run.run_id, None)
    commit = None if origin.dirty else origin.tree or origin.commit
    return Setup(prints.target, prints.checks, commit if run.target.opaque else "")


def result_of(case: CaseResult) -> Result:
    rate = case.pass_rate
    return "unscored" if rate is None else "pass" if rate == 1 else "mixed" if rate else "fail"


def preference_of(case: CaseResult, run: Run) -> Result:
    """Returns the worst result that any pairwise judge gave the case."""
    found = {measures.preference(case, check.name) for check in run.checks if check.is_preference}
    return next(
        (name for name in reversed(measures.PREFERENCE_NAMES) if name in found), "uncompared"
    )


def result_names(run: Run | Summary) -> dict[Result, str]:
    """Names the results that this run's cases can have."""
    return _PASS_NAMES if measures.has_pass_rate(run) else _PREFERENCE_NAMES


def pick_sample(case: CaseResult) -> Sample:
    """Picks the sample to show: a failure if there is one, else a pass, else an error."""
    return min(case.samples, key=lambda s: (not s.scored, bool(s.passed)), default=Sample())
