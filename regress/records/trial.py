"""A trial: other models or prompts, each against the suite as it stands. It is never a baseline."""

from datetime import datetime

from pydantic import Field

from regress.records.base import Record
from regress.records.case import Case, Sample
from regress.records.run import FORMAT_VERSION, Origin, Spend
from regress.records.verdict import Finding, Status

# No release takes a folder for a run unless it holds `results.json`.
TRIALS_FOLDER, TRIAL = "trials", "trial.json"
# Smaller differences come from the length of the answers and from the network, and are no reason
# to change models. The first two are shares of the base's figure.
LEAST_COST_CHANGE, LEAST_SPEEDUP, LEAST_SPEEDUP_MS = 0.05, 0.2, 100


class MeasureChange(Record):
    """How the pass rate, or one graded check's mean, differs from the base's."""

    # None is the pass rate.
    check: str | None = None
    is_preference: bool = False
    delta: float
    interval: tuple[float, float]
    # The loss that has to be ruled out. A mean that only warns has none.
    limit: float | None = None


class Entry(Record):
    """The base, or a candidate."""

    model: str | None = None
    prompt: str | None = None
    # How many cases its figures were measured on.
    cases: int = 0
    pass_rate: float | None = None
    scores: dict[str, float] = Field(default_factory=dict)
    # Of one answer, without the judge. The latency is the median.
    cost_usd: float | None = None
    latency_ms: float | None = None

    def is_cheaper_than(self, other: "Entry") -> bool:
        if self.cost_usd is None or other.cost_usd is None:
            return False
        return self.cost_usd < other.cost_usd * (1 - LEAST_COST_CHANGE)

    def is_faster_than(self, other: "Entry") -> bool:
        if self.latency_ms is None or other.latency_ms is None:
            return False
        least = max(other.latency_ms * LEAST_SPEEDUP, LEAST_SPEEDUP_MS)
        return other.latency_ms - self.latency_ms >= least


class LostCase(Record):
    """A case on which a candidate did worse than the base, with an answer from each."""

    # It has only the columns that were sent, and none if `store_text` is false.
    case: Case
    before: Sample
    after: Sample
    # The graded checks whose score fell.
    lower_scores: list[str] = Field(default_factory=list)


class Candidate(Entry):
    # Whether it raised an alarm. `pass` alone does not show that it is no worse.
    verdict: Status | str
    # Whether it is shown to lose less than every limit.
    shown: bool = False
    dropped_early: bool = False
    cases_needed: int | None = None
    # The pass rate comes first.
    changes: list[MeasureChange] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
    # Must-pass cases come first. Earlier releases did not store these.
    lost: list[LostCase] | None = None

    @property
    def proven_gain(self) -> MeasureChange | None:
        """A measure on which it is shown to beat the base, unless another is shown to be worse."""
        if any(change.interval[1] < 0 for change in self.changes):
            return None
        return next((change for change in self.changes if change.interval[0] > 0), None)

    def improves_on(self, base: Entry) -> bool:
        """Whether it is cheaper, shown to be better, or faster and not known to cost more."""
        is_quicker = self.is_faster_than(base) and not base.is_cheaper_than(self)
        return self.is_cheaper_than(base) or self.proven_gain is not None or is_quicker

    @property
    def qualifies(self) -> bool:
        return self.shown and self.verdict == "pass"

    @property
    def is_undecided(self) -> bool:
        return not self.shown and self.verdict == "pass"


class Trial(Record):
    format_version: int = FORMAT_VERSION
    tool_version: str | None = None
    trial_id: str
    suite: str
    created_at: datetime
    origin: Origin = Field(default_factory=Origin)
    # The suite's `gate.fail`, and the chance of a wrong recommendation that the candidates share.
    limit: float
    risk: float
    # False if every check only compares answers.
    has_pass_rate: bool = True
    judges: list[str] = Field(default_factory=list)
    base: Entry
    # Its model no longer answers, so keeping it is not a choice.
    is_base_retired: bool = False
    candidates: list[Candidate]
    # A place in `candidates`.
    recommended: int | None = None
    findings: list[Finding] = Field(default_factory=list)
    spend: Spend = Field(default_factory=Spend)

    @property
    def choice(self) -> Candidate | None:
        return None if self.recommended is None else self.candidates[self.recommended]
