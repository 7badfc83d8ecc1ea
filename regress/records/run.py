"""A run: everything that was asked, what came back, and the verdict."""

from collections.abc import Iterable
from datetime import datetime
from statistics import fmean
from typing import Literal

from pydantic import Field

from regress.records.base import Record
from regress.records.case import CaseResult, Sample, mean_score
from regress.records.gate import Gate
from regress.records.items import item_of
from regress.records.means import list_graded
from regress.records.target import CheckRecord, Prompt, Target
from regress.records.trigger import Trigger, trigger_of
from regress.records.verdict import Count, Verdict

FORMAT_VERSION = 1
# What fresh samples were compared with: the baseline, the drift anchor, or the baseline under the
# cases and checks that a change edits or removes.
Purpose = Literal["baseline", "anchor", "base_test"]


class Origin(Record):
    # A GitHub event, `local`, `imported`, or `base` for a base commit evaluated on a PR's behalf.
    event: str = "local"
    commit: str | None = None
    tree: str | None = None
    dirty: bool = False
    branch: str | None = None
    on_default_branch: bool = False
    pr: int | None = None
    repository_url: str | None = None
    job_url: str | None = None
    demo: bool = False
    # It is an experiment: it tried other inputs than the branch's own, and so says nothing about
    # the branch. This has nothing to do with `regress trial`.
    trial: bool | None = None
    # Commits that had already followed this one on its branch, as when an old job is run again.
    later_commits: list[str] | None = None
    # One of those already had a run, so this one does not say how the branch stands.
    superseded: bool | None = None
    # GitHub did not say which labels its pull request had, and none was counted.
    labels_unread: bool | None = None
    # Only a maintainer's manual run of a pull request has it: a hash of the base's fingerprints.
    base_fingerprint: str | None = None

    @property
    def trigger(self) -> Trigger:
        return trigger_of(self.event)

    @property
    def job_id(self) -> int:
        """GitHub's workflow run id, or 0. These ids rise, and a re-run keeps its own."""
        number = (self.job_url or "").rpartition("/")[2]
        return int(number) if number.isdecimal() else 0


class Overrides(Record):
    """What flags, Action inputs and the environment put over the suite file."""

    prompt: str | None = None
    model: str | None = None
    judge_model: str | None = None
    base_url: str | None = None


class Fingerprints(Record):
    target: str = ""
    cases: str = ""
    checks: str = ""
    # The gate's limits, the must-pass marks and the slices.
    rules: str = ""


class Spend(Record):
    calls: int = 0
    cached: int = 0
    cost_usd: float | None = None
    # The input that providers read from their prompt caches, and what those saved in all.
    cached_tokens: int | None = None
    saved_usd: float | None = None
    seconds: float = 0


class Confirmation(Record):
    """Fresh samples of one case, drawn to settle a doubt."""

    against: Purpose | str
    # A fingerprint of the old target and the checks, by which a later run can reuse the samples.
    contrast: str | None = None
    case_id: str
    before: list[Sample] = Field(default_factory=list)
    after: list[Sample] = Field(default_factory=list)


class Control(Record):
    """Another wording of an earlier prompt, with the answers that it has given."""

    # The fingerprint of the target that it rewords, and its place among that target's controls.
    of: str
    number: int
    prompt: Prompt
    # The `gate.control_model` of the run that made it.
    written_by: str | None = None
    # The fingerprint of the checks that scored its answers, and when it was first asked.
    checks: str
    asked_at: datetime
    # Without their columns, which are the run's.
    cases: list[CaseResult] = Field(default_factory=list)


class Run(Record):
    format_version: int = FORMAT_VERSION
    tool_version: str | None = None
    run_id: str
    suite: str
    created_at: datetime
    origin: Origin = Field(default_factory=Origin)
    may_be_baseline: bool = False
    accepted: bool = False
    # The pull-request runs whose acceptance it used up, and when the label that it saw was put on.
    accepted_from: list[str] | None = None
    labelled_at: datetime | None = None
    # It left a drop open, unproven or the provider's, so later runs are not compared with it.
    unsettled: bool | None = None
    # A budget or a limit ended its sampling, and a later run may go on from its samples.
    resumable: bool | None = None
    # It has only the cases that someone chose, and so says nothing about the suite.
    partial: bool | None = None
    # The run that later runs are held against, to catch slow drift. It may be this one.
    anchor_run_id: str | None = None
    verdict: Verdict
    spend: Spend = Field(default_factory=Spend)
    fingerprints: Fingerprints = Field(default_factory=Fingerprints)
    overrides: Overrides = Field(default_factory=Overrides)
    target: Target
    # How JSON was asked for in the end: json_schema, json_object or instructions.
    output_mode: str | None = None
    checks: list[CheckRecord] = Field(default_factory=list)
    gate: Gate = Field(default_factory=Gate)
    # The columns that the target and the checks read, which case fingerprints cover.
    columns: list[str] = Field(default_factory=list)
    input_columns: list[str] = Field(default_factory=list)
    has_text: bool = True
    cases: list[CaseResult]
    confirmations: list[Confirmation] = Field(default_factory=list)
    # Those that it used, for later runs against the same base to use again.
    controls: list[Control] | None = None

    @property
    def screened(self) -> Count:
        return count(sample for case in self.cases for sample in case.samples)

    @property
    def unscored(self) -> list[CaseResult]:
        return [case for case in self.cases if case.pass_rate is None]

    @property
    def check_counts(self) -> dict[str, Count]:
        """Each check's passes. Another tool's checks are counted on the cases that have them."""
        if all(check.is_harness for check in self.checks) and (reported := self._count_scores()):
            return reported
        every = [sample for case in self.cases for sample in case.samples]
        return {c.name: count_check(every, c.name) for c in self.checks if not c.is_preference}

    @property
    def item_counts(self) -> dict[str, Count]:
        """The passes of each item of a checklist, on the cases that have it."""
        if not any(check.type == "checklist" for check in self.checks):
            return {}
        return {name: passes for name, passes in self._count_scores().items() if item_of(name)}

    def _count_scores(self) -> dict[str, Count]:
        samples: dict[str, list[Sample]] = {}
        for case in self.cases:
            for name in dict.fromkeys(name for s in case.samples for name in s.scores):
                samples.setdefault(name, []).extend(case.samples)
        return {name: count_check(found, name) for name, found in samples.items()}

    @property
    def mean_scores(self) -> dict[str, float]:
        """The mean of each check that limits its mean. Every case weighs the same."""
        means = {}
        for name in (c.name for c in list_graded(self.checks, [c.samples for c in self.cases])):
            by_case = (mean_score(case.samples, name) for case in self.cases)
            if known := [value for value in by_case if value is not None]:
                means[name] = fmean(known)
        return means

    def without_text(self) -> "Run":
        """The same run with no case text and no output, for `store_text: false`."""
        run = self.model_copy(deep=True)
        run.has_text = False
        for case in (*run.cases, *(c for control in run.controls or () for c in control.cases)):
            case.values = {}
            case.samples = [sample.without_text() for sample in case.samples]
        for fresh in run.confirmations:
            fresh.before = [sample.without_text() for sample in fresh.before]
            fresh.after = [sample.without_text() for sample in fresh.after]
        drift = run.verdict.drift
        for comparison in filter(
            None, [run.verdict.comparison, drift.comparison if drift else None]
        ):
            for change in comparison.case_changes():
                change.before = change.before.without_text()
                change.after = change.after.without_text()
        return run


class Shard(Record):
    """One job's part of a screen, waiting to be merged."""

    format_version: int = FORMAT_VERSION
    created_at: datetime
    number: int
    of: int
    fingerprints: Fingerprints
    spend: Spend
    samples: dict[str, list[Sample]]


def count(samples: Iterable[Sample]) -> Count:
    outcomes = [sample.passed for sample in samples if sample.passed is not None]
    return Count(passed=sum(outcomes), total=len(outcomes))


def count_check(samples: Iterable[Sample], name: str) -> Count:
    """Counts one check's passes. An output that no check could read fails every check."""
    outcomes = [passed for sample in samples if (passed := sample.passes(name)) is not None]
    return Count(passed=sum(outcomes), total=len(outcomes))
