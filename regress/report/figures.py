"""The numbers that go into tables and charts."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from regress.records.run import Run
from regress.records.verdict import Comparison, Shift
from regress.report import style
from regress.report.view import Report

MAX_LABELS = 100
TREND_POINTS = 20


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
