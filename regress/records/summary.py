"""A run without its samples, small enough to list thousands."""

from collections.abc import Sequence
from datetime import datetime
from statistics import fmean
from typing import Any

from pydantic import Field

from regress.records.base import Record, fingerprint
from regress.records.case import Sample
from regress.records.run import FORMAT_VERSION, Fingerprints, Origin, Run, Spend
from regress.records.verdict import Cause, Count, Drift, Status, Usage

MAX_LISTED_CASES = 30
TARGET_PARTS = (
    *("endpoint", "api", "input", "output_schema", "tools", "settings", "sources"),
    *("turns", "answers_tools", "max_steps"),
)


class Summary(Record):
    format_version: int = FORMAT_VERSION
    run_id: str
    suite: str
    created_at: datetime
    origin: Origin
    may_be_baseline: bool
    accepted: bool
    accepted_from: list[str] | None = None
    labelled_at: datetime | None = None
    unsettled: bool | None = None
    resumable: bool | None = None
    partial: bool | None = None
    anchor_run_id: str | None = None
    baseline_run_id: str | None = None
    status: Status
    causes: list[Cause | str]
    headline: str
    # The graded check whose mean the headline is about.
    headline_check: str | None = None
    red_since: str | None = None
    screened: Count
    cases: int
    errors: int
    # Whether every answer came from a cache, a file or another run. Earlier releases lack it.
    all_reused: bool | None = None
    delta: float | None = None
    drift: Drift | None = None
    broken: list[str] = Field(default_factory=list)
    fragile: list[str] = Field(default_factory=list)
    # Whether other wordings of its base excused a drop.
    excused: bool | None = None
    # The fingerprints of the targets whose controls it holds.
    controls_of: list[str] | None = None
    checks: dict[str, Count]
    # Each graded check's mean. A pairwise check's is its net share of wins over the baseline.
    scores: dict[str, float] = Field(default_factory=dict)
    usage: Usage
    spend: Spend
    label: str
    model: str | None = None
    prompt_fingerprint: str | None = None
    # These two are None in the summaries of earlier releases.
    params: dict[str, Any] | None = None
    # A fingerprint of each other part that the target has, by the name of its field.
    target_parts: dict[str, str] | None = None
    fingerprints: Fingerprints
    # A harness holds its own cases, so `fingerprints.cases` does not tell when they change.
    harness_cases: str | None = None

    @property
    def is_evaluated(self) -> bool:
        """An outage says nothing about quality, even if some of its cases were scored."""
        return self.status != "error" and self.screened.total > 0

    @property
    def asked_nothing(self) -> bool:
        if self.all_reused is None:
            return bool(self.spend.cached and not self.spend.calls)
        return self.all_reused

    @property
    def is_good(self) -> bool:
        """Whether later runs may be compared with it."""
        return self.status in ("pass", "warn") and not self.unsettled

    @property
    def failed_on_the_provider(self) -> bool:
        """Whether the provider alone made it fail, so that no commit caused its losses."""
        is_anyones = self.red_since or {"change", "drift"} & set(self.causes)
        return self.status == "fail" and "provider" in self.causes and not is_anyones

    def is_of(self, target: str, tree: str | None) -> bool:
        """Whether it tested that target. Give `tree` if the fingerprint may miss a change."""
        return self.fingerprints.target == target and tree in (None, self.origin.tree)


def summarize(run: Run) -> Summary:
    samples = [sample for case in run.cases for sample in case.samples]
    verdict, comparison = run.verdict, run.verdict.comparison
    return Summary(
        run_id=run.run_id,
        suite=run.suite,
        created_at=run.created_at,
        origin=run.origin,
        may_be_baseline=run.may_be_baseline,
        accepted=run.accepted,
        accepted_from=run.accepted_from,
        labelled_at=run.labelled_at,
        unsettled=run.unsettled,
        resumable=run.resumable,
        partial=run.partial,
        anchor_run_id=run.anchor_run_id,
        baseline_run_id=comparison.baseline_run_id if comparison else None,
        status=verdict.status,
        causes=verdict.causes,
        headline=verdict.headline,
        headline_check=next((f.check for f in verdict.findings if f.is_headline), None),
        red_since=verdict.red_since,
        screened=run.screened,
        cases=len(run.cases),
        errors=len(run.unscored),
        all_reused=all(is_reused(sample, run) for sample in samples if sample.scored),
        delta=comparison.delta if comparison else None,
        drift=verdict.drift.model_copy(update={"comparison": None}) if verdict.drift else None,
        broken=[case.id for case in comparison.broken[:MAX_LISTED_CASES]] if comparison else [],
        fragile=[case.id for case in comparison.fragile[:MAX_LISTED_CASES]] if comparison else [],
        checks=run.check_counts,
        excused=comparison.excused if comparison else None,
        controls_of=sorted({control.of for control in run.controls or ()}) or None,
        scores=run.mean_scores,
        usage=usage_of(samples),
        spend=run.spend,
        label=run.target.label,
        model=run.target.model,
        prompt_fingerprint=run.target.prompt.fingerprint if run.target.prompt else None,
        params=run.target.params,
        target_parts={
            name: fingerprint(part) for name in TARGET_PARTS if (part := getattr(run.target, name))
        },
        fingerprints=run.fingerprints,
        harness_cases=fingerprint({case.id: case.fingerprint for case in run.cases})
        if run.target.is_harness
        else None,
    )


def is_reused(sample: Sample, run: Run) -> bool:
    """Whether the run took this answer from a cache, a file or another run, without asking."""
    return bool(sample.cached or sample.gateway_hit or run.target.is_recorded)


def usage_of(samples: Sequence[Sample]) -> Usage:
    """Latency percentiles, and the mean tokens and cost of one answer."""
    latencies = sorted(s.latency_ms for s in samples if s.latency_ms is not None)

    def percentile(fraction: float) -> float | None:
        return latencies[round(fraction * (len(latencies) - 1))] if latencies else None

    def mean(field: str) -> float | None:
        known = [value for s in samples if (value := getattr(s, field)) is not None]
        # A case that made no call counts as nothing, but only beside cases with real figures.
        if any(s.calls == 0 for s in samples) and not any(known):
            return None
        return fmean(known) if known else None

    return Usage(
        latency_p50_ms=percentile(0.5),
        latency_p95_ms=percentile(0.95),
        input_tokens=mean("input_tokens"),
        output_tokens=mean("output_tokens"),
        cost_usd=mean("cost_usd"),
    )
