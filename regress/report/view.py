"""A verdict with its run, and what every view says of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from regress.records.case import CaseResult
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import CaseChange, Comparison, Finding, Verdict, note, quoted
from regress.records.words import plural, points
from regress.report import style


@dataclass(frozen=True)
class Report:
    suite: str
    verdict: Verdict
    # None when nothing was evaluated.
    run: Run | None = None
    # The runs that led up to it, oldest first.
    trend: Sequence[Summary] = ()
    links: dict[str, str] = field(default_factory=dict)
    chart_url: str | None = None

    @property
    def findings(self) -> list[Finding]:
        """Those that the headline does not already state."""
        return [f for f in self.verdict.findings if not f.is_headline]

    @property
    def icon(self) -> str:
        """A pass that is too close to call gets no tick."""
        is_doubtful = any(f.is_headline and f.level == "note" for f in self.verdict.findings)
        return "❔" if is_doubtful else style.STATUS_ICONS[self.verdict.status]

    @cached_property
    def cases(self) -> dict[str, CaseResult]:
        return {case.id: case for case in self.run.cases} if self.run else {}

    def input_of(self, case_id: str) -> str:
        return self.run.input_of(self.cases[case_id]) if self.run else ""

    def facts(self) -> list[str]:
        """The figures behind the headline. User text is marked as in a finding."""
        comparison, drift = self.verdict.comparison, self.verdict.drift
        if self.run is None or self.verdict.status == "error":
            return []
        if comparison is None:
            count = self.run.screened
            is_said = not any(finding.is_headline for finding in self.verdict.findings)
            return [] if is_said else [f"{count} pass ({style.percent(count.rate)})."]
        low, high = map(style.signed, comparison.interval)
        test = (
            f", {style.chance(comparison.p_value)}"
            if comparison.p_value and comparison.delta < 0
            else ""
        )
        facts = [
            f"Change: {style.signed(comparison.delta)} points (95% interval {low} to "
            f"{high}{test}); "
            f"{style.method_name(comparison.method)}."
        ]
        if comparison.changes:
            facts.append(f"What changed: {', '.join(comparison.changes)}.")
        if comparison.detectable_drop:
            facts.append(
                "This suite can detect a drop of about "
                f"{points(comparison.detectable_drop)} or more."
            )
        elif comparison.method != "plain":
            facts.append("This suite is too small to prove a drop from these samples.")
        if drift and drift.trailing_runs > 1:
            gap = style.signed((self.run.screened.rate or 0) - drift.trailing_average)
            anchor = (
                ""
                if drift.anchor_delta is None
                else f"; against the drift anchor: {style.signed(drift.anchor_delta)}"
            )
            average = (
                f"{drift.trailing_runs}-run average of {style.percent(drift.trailing_average)}"
            )
            facts.append(f"Against the {average}: {gap} points{anchor}.")
        return facts

    def spend(self) -> str:
        if self.run is None:
            return ""
        spend = self.run.spend
        cached = f", {spend.cached:,} from the cache" if spend.cached else ""
        return (
            f"{plural(spend.calls, 'call')}{cached}, cost {style.money(spend.cost_usd)}, "
            f"{spend.seconds:.1f} s"
        )

    def result(self) -> dict[str, Any]:
        """What `--json` prints."""
        run, comparison = self.run, self.verdict.comparison
        return {
            "verdict": self.verdict.status,
            "causes": self.verdict.causes,
            "headline": self.verdict.headline,
            "run_id": run and run.run_id,
            "baseline_run_id": comparison and comparison.baseline_run_id,
            "cases": len(run.cases) if run else 0,
            "errors": len(run.unscored) if run else 0,
            "pass_rate": run and run.screened.rate,
            "baseline_pass_rate": comparison and comparison.before.rate,
            "delta": comparison and comparison.delta,
            "p_value": comparison and comparison.p_value,
            **{
                kind: [case.id for case in getattr(comparison, kind, ())]
                for kind in ("broken", "fixed", "flaky")
            },
            "calls": run.spend.calls if run else 0,
            "cost_usd": run.spend.cost_usd if run else 0,
            "findings": [f.model_dump(exclude={"is_headline"}) for f in self.verdict.findings],
        }


def error_report(suite: str, message: str) -> Report:
    """The message may quote a file or a provider, so all of it is marked as theirs."""
    first, *rest = message.splitlines() or [""]
    findings = [note(quoted(line, 600)) for line in rest[:20]]
    headline = f"Could not evaluate: {quoted(first, 600)}"
    return Report(suite, Verdict(status="error", headline=headline, findings=findings))


def record_of(change: CaseChange) -> str:
    return f"passed {change.before_count} before, {change.after_count} now"


def broken_heading(comparison: Comparison) -> str:
    heading = plural(len(comparison.broken), "broken case")
    return (
        heading if any(case.confirmed for case in comparison.broken) else f"{heading}, unconfirmed"
    )


def dashboard_link(dashboard_url: str, run: Run) -> str:
    comparison = run.verdict.comparison
    query = {"suite": run.suite, "run": run.run_id}
    query |= {"baseline": comparison.baseline_run_id} if comparison else {}
    return f"{dashboard_url.rstrip('/')}/compare?{urlencode(query)}"
