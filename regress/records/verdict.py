"""The answer to "did it get worse?". It is computed once and stored; views only render it."""

from typing import Literal

from pydantic import Field

from regress.records.base import Record
from regress.records.case import Sample

Status = Literal["pass", "warn", "fail", "error", "skipped", "not_evaluated"]
Severity = Literal["note", "warn", "fail"]
# A later release may add causes and methods, so the records that hold one take any string.
Cause = Literal["change", "provider", "test", "drift"]
# confirmed: on fresh samples. screened: too little differed to ask again.
# stored: the old side could not be asked again. plain: thresholds alone.
# cut_short: the budget ran out while confirming.
Method = Literal["confirmed", "screened", "stored", "plain", "cut_short"]


class Culprit(Record):
    # Such as "a few-shot example".
    what: str
    # From the repository's root. None for an edit that is in no file, such as a `model` input.
    file: str | None = None
    # The first and the last, counted from 1 in the changed file.
    lines: tuple[int, int] | None = None
    # Those lines, and the ones that undo the edit.
    now: list[str] = Field(default_factory=list)
    was: list[str] = Field(default_factory=list)
    # If harmless edits share those lines, no version had `was`. These are the two real versions.
    whole_now: list[str] | None = None
    whole_was: list[str] | None = None
    # If it only removed lines: the first and the last, counted from 1 in the old file.
    removed_lines: tuple[int, int] | None = None
    cases: list[str]
    # The items of a checklist that those cases lost through it.
    items: list[str] | None = None


class Blame(Record):
    culprits: list[Culprit] = Field(default_factory=list)
    # What was found, and what came of trying the change without it.
    text: str
    # Undoes every culprit, and keeps the other edits.
    patch: str | None = None
    calls: int = 0


def quoted(text: str, most: int = 120) -> str:
    """Marks a user's words inside one of our sentences, so that views can set them as code."""
    return "`" + " ".join(text.replace("`", "'").split())[:most] + "`"


class Loss(Record):
    """What a finding reports that the comparison does not, so that a label covers just that."""

    # The ids of the cases that it is about, and of those that have to pass.
    cases: list[str] | None = None
    must_pass: list[str] | None = None
    # What got worse, such as the cost; by how much; and how far that may differ between runs.
    measure: str | None = None
    size: float | None = None
    margin: float | None = None


class Finding(Record):
    """One reason for the verdict, as a sentence."""

    level: Severity
    text: str
    cause: Cause | str | None = None
    # Whether the headline states it. Set on a note beforehand, it asks to be the headline.
    is_headline: bool = False
    # The graded check whose mean it is about.
    check: str | None = None
    # Whether it says what other wordings of the old prompt showed.
    is_reason: bool | None = None
    # Whether it says what to do about a gap in the test. No view folds such a note away.
    is_advice: bool | None = None
    # Set on a finding that views fold. It says how the verdict was reached, or why fewer other
    # wordings of the old prompt were tried than usual.
    folded_as: Literal["method", "wordings"] | str | None = None
    loss: Loss | None = None
    # Only release 1.1 set it, on its note that the flips might be a rewording's.
    excuses_change: bool | None = None


def note(text: str, cause: Cause | None = None) -> Finding:
    return Finding(level="note", text=text, cause=cause)


def method_note(text: str) -> Finding:
    """Makes a note on how the verdict was reached. It never reports something left untested."""
    return Finding(level="note", text=text, folded_as="method")


def rise_of(measure: str, rise: float) -> Loss:
    """Describes a rise in cost or time, which may differ by a fifth between runs."""
    return Loss(measure=measure, size=rise, margin=(1 + rise) / 5)


class Count(Record):
    passed: int
    total: int

    @property
    def rate(self) -> float | None:
        return self.passed / self.total if self.total else None

    def __str__(self) -> str:
        return f"{self.passed}/{self.total}"


class Shift(Record):
    """A check's or a slice's screened samples on both sides."""

    name: str
    column: str | None = None
    before: Count
    after: Count
    # The ids of the cases on which the check broke. Earlier releases did not store them.
    broken: list[str] | None = None

    @property
    def delta(self) -> float:
        before, after = self.before.rate, self.after.rate
        return 0 if before is None or after is None else after - before


class CaseChange(Record):
    id: str
    before: Sample
    after: Sample
    before_count: Count
    after_count: Count
    confirmed: bool
    # The checks that broke on it, if it has several.
    checks: list[str] | None = None
    # It did not pass on the old side either, so the samples and counts are of its first check here.
    failed_before: bool | None = None
    # Its mean score on each side, where it is listed for a graded check.
    means: tuple[float, float] | None = None
    # Which change broke it, such as "commit `1a2b3c4`", where the comparison spans several.
    broken_by: str | None = None
    # That change's commit, unless it was tested with uncommitted edits.
    broken_in: str | None = None


class ScoreShift(Record):
    """A graded check's mean on both sides. A pairwise one goes from 0 to its net share of wins."""

    name: str
    is_preference: bool = False
    # Of the screen.
    before: float
    after: float
    # The best estimate of the change, which may rest on fresh samples.
    delta: float
    p_value: float
    # The cases that fell, worst first, if it is a preference or the mean fell enough to be tested.
    fell: list[CaseChange] = Field(default_factory=list)
    # How many fell in all, if any are listed. Earlier releases listed only ten of them.
    fallen: int | None = None

    @property
    def size(self) -> str:
        return score_size(self.delta, self.name, is_preference=self.is_preference)


def score_size(change: float, check: str, *, is_preference: bool) -> str:
    size = f"{abs(change):.0%} in wins minus losses" if is_preference else f"{abs(change):.2f}"
    return f"{size} on {quoted(check)}"


class Usage(Record):
    """The target's screened samples; the judge is left out."""

    latency_p50_ms: float | None = None
    latency_p95_ms: float | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None
    cost_usd: float | None = None


class Comparison(Record):
    baseline_run_id: str
    baseline_label: str
    method: Method | str
    changes: list[str] = Field(default_factory=list)
    # How many of the cases compared are new to the golden set. The base was asked them too.
    added: int | None = None
    before: Count
    after: Count
    delta: float
    interval: tuple[float, float]
    p_value: float | None = None
    detectable_drop: float | None = None
    broken: list[CaseChange] = Field(default_factory=list)
    fixed: list[CaseChange] = Field(default_factory=list)
    flaky: list[CaseChange] = Field(default_factory=list)
    # Cases that were lost for good, and that another wording of the base loses too.
    fragile: list[CaseChange] = Field(default_factory=list)
    # Whether such wordings lowered an alarm.
    excused: bool | None = None
    scores: list[ScoreShift] = Field(default_factory=list)
    checks: list[Shift] = Field(default_factory=list)
    slices: list[Shift] = Field(default_factory=list)
    usage_before: Usage
    usage_after: Usage

    @property
    def lost(self) -> list[str]:
        """The ids of the cases that now fail for good, excused or not."""
        return [case.id for case in (*self.broken, *self.fragile)]

    def case_changes(self) -> list[CaseChange]:
        fell = [change for shift in self.scores for change in shift.fell]
        return [*self.broken, *self.fixed, *self.flaky, *self.fragile, *fell]


class Drift(Record):
    """How the run compares with the recent runs and with the anchor."""

    trailing_runs: int
    trailing_average: float
    anchor_run_id: str | None = None
    anchor_delta: float | None = None
    # The comparison with the anchor, if it raised an alarm. A summary leaves it out.
    comparison: Comparison | None = None


class Verdict(Record):
    status: Status
    headline: str
    causes: list[Cause | str] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
    comparison: Comparison | None = None
    drift: Drift | None = None
    blame: Blame | None = None
    # The earlier commit that caused the failure, if this one added nothing to it.
    red_since: str | None = None

    @property
    def is_about_drift(self) -> bool:
        return any(f.is_headline and f.cause == "drift" for f in self.findings)

    @property
    def drifted(self) -> Comparison | None:
        """The comparison with the anchor, if the headline is about it and it was stored."""
        return self.drift.comparison if self.drift and self.is_about_drift else None
