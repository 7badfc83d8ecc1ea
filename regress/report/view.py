"""What the views show, worked out once for all of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from regress.records.case import CaseResult, Sample
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.target import PASS_SCORE
from regress.records.verdict import CaseChange, Comparison, Finding, Shift, Verdict, note, quoted
from regress.records.words import plural, points
from regress.report import style

MAX_LABELS = 100
TREND_POINTS = 20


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
            f"{style.METHOD_NAMES[comparison.method]}."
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


class Difference(NamedTuple):
    """One reason that a case's two samples were scored differently."""

    check: str
    expected: str | None
    before: str | None
    after: str | None
    grades: str | None
    reason: str | None


def differences(before: Sample | None, after: Sample, run: Run | None = None) -> list[Difference]:
    """With no `before`, the reasons that `after` failed."""
    sides = [before or Sample(), after]
    if problem := next((s for s in reversed(sides) if s.failure or s.error), None):
        expected = next(
            (s.expected for side in sides for s in side.scores.values() if s.expected), None
        )
        what = problem.failure or problem.error or ""
        # A traceback ends with its point, and views cut long text from the end.
        *trace, last = (problem.detail or "").splitlines() or [""]
        detail = "\n".join([last, *trace]) if problem.crashed else problem.detail
        return [Difference(what, expected, sides[0].output, after.output, None, detail or None)]
    checks = run.checks if run else []
    judges = {check.name: check.settings for check in checks if check.type == "judge"}
    found = []
    for name, new in after.scores.items():
        old = sides[0].scores.get(name)
        if new.passed != (old.passed if old else True):
            values = [f"{s.value:.2g}" for s in (old, new) if s and s.value is not None]
            found.append(
                Difference(
                    check=name,
                    expected=new.expected or (_pass_mark(judges[name]) if name in judges else None),
                    before=(old and old.actual) or sides[0].output,
                    after=new.actual or after.output,
                    grades=" → ".join(values) if name in judges else None,
                    reason=new.reason,
                )
            )
    return found


def _pass_mark(judge: dict[str, Any]) -> str:
    mark = judge.get("pass_score", PASS_SCORE)
    return f"a score under {mark}" if judge.get("negate") else f"a score of {mark} or more"


def record_of(change: CaseChange) -> str:
    return f"passed {change.before_count} before, {change.after_count} now"


def broken_heading(comparison: Comparison) -> str:
    heading = plural(len(comparison.broken), "broken case")
    return (
        heading if any(case.confirmed for case in comparison.broken) else f"{heading}, unconfirmed"
    )


def usage_rows(comparison: Comparison) -> list[tuple[str, str, str]]:
    rows = (
        ("Median latency", "latency_p50_ms", style.duration),
        ("95th-percentile latency", "latency_p95_ms", style.duration),
        ("Input tokens per answer", "input_tokens", style.amount),
        ("Output tokens per answer", "output_tokens", style.amount),
        ("Cost per answer", "cost_usd", style.money),
    )
    sides = comparison.usage_before, comparison.usage_after
    return [
        (name, show(getattr(sides[0], key)), show(getattr(sides[1], key)))
        for name, key, show in rows
    ]


def most_moved(shifts: Sequence[Shift], most: int) -> list[Shift]:
    """Grouped by column, worst first; if they do not all fit, those that moved most."""
    columns = list(dict.fromkeys(shift.column for shift in shifts))
    kept = sorted(shifts, key=lambda s: -abs(s.delta) * s.after.total)[:most]
    return sorted(kept, key=lambda s: (columns.index(s.column), s.delta, s.name))


def confusion(run: Run) -> dict[str, Counter[tuple[str, str]]]:
    """For each `equals` check on labels, how often each expected label got each answer."""
    matrices = {}
    for check in run.checks:
        if check.type != "equals" or check.settings.get("negate"):
            continue
        scores = [s for case in run.cases for x in case.samples if (s := x.scores.get(check.name))]
        labels = {
            score.expected.strip().casefold(): score.expected.strip()
            for score in scores
            if score.expected
        }
        # Labels repeat; free text does not.
        if not 2 <= len(labels) <= min(MAX_LABELS, len(scores) // 2):
            continue
        matrices[check.name] = Counter(
            (
                label,
                label if s.passed else labels.get((s.actual or "").strip().casefold(), "(other)"),
            )
            for s in scores
            if s.expected and (label := labels[s.expected.strip().casefold()])
        )
    return matrices


def dashboard_link(dashboard_url: str, run: Run) -> str:
    comparison = run.verdict.comparison
    query = {"suite": run.suite, "run": run.run_id}
    query |= {"baseline": comparison.baseline_run_id} if comparison else {}
    return f"{dashboard_url.rstrip('/')}/compare?{urlencode(query)}"


class Point(NamedTuple):
    label: str
    rate: float


def trend_points(report: Report) -> list[Point]:
    """The earlier runs, then the base if it is not the last of them, then this run."""
    run, comparison = report.run, report.verdict.comparison
    earlier = list(report.trend)
    if run and run.origin.event == "local":
        # Local attempts that failed were never built on.
        earlier = [step for step in earlier if step.is_good]
    found = [
        Point(
            step.label if step.origin.event == "local" else (step.origin.commit or "")[:7],
            step.screened.rate or 0,
        )
        for step in earlier[-TREND_POINTS:]
    ]
    if comparison and comparison.baseline_run_id not in (step.run_id for step in earlier):
        found.append(Point("base", comparison.before.rate or 0))
    if run:
        found.append(Point("this PR" if run.origin.pr else "this run", run.screened.rate or 0))
    return found
