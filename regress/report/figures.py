"""The numbers that go into tables and charts."""

from typing import NamedTuple

from regress.records.run import Run
from regress.records.summary import summarize
from regress.records.verdict import Comparison, ScoreShift
from regress.records.words import plural
from regress.report.average import list_own
from regress.report.measures import Measure, describe_preferences, measure_of, score_measure
from regress.report.text import names, style
from regress.report.view import Report
from regress.verdict.attribution import THIS_CHANGE

TREND_POINTS, MAX_CHECK_TILES = 20, 2


def usage_rows(comparison: Comparison) -> list[tuple[str, str, str]]:
    """Lists each figure of latency, tokens and cost that is known for either run."""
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
        if any(getattr(side, key) is not None for side in sides)
    ]


class ScoreRow(NamedTuple):
    measure: Measure
    before: str
    after: str
    delta: float

    @property
    def change(self) -> str:
        return self.measure.change(self.delta)


def score_rows(report: Report) -> list[ScoreRow]:
    """Lists each graded check's mean before and now, from the first samples only."""
    rows = []
    for shift in report.scores:
        measure = measure_of(shift)
        before, after = measure.show(shift.before), measure.show(shift.after)
        if shift.is_preference and report.run:
            before, after = "", describe_preferences(report.run, shift.name)
        rows.append(ScoreRow(measure, before, after, shift.after - shift.before))
    return rows


def score_tiles(report: Report, run: Run) -> list[tuple[str, str, str]]:
    """Gives a title, a figure and a detail for each score, with the leading score first."""
    before, tiles = {shift.name: shift.before for shift in report.scores}, []
    means, lead = run.mean_scores, measure_of(report.lead_score)
    for check in sorted(run.checks, key=lambda check: check.name != lead.check):
        measure = score_measure(check.name, is_preference=check.is_preference)
        if check.is_preference and check.name in before:
            mean, detail = means.get(check.name), describe_preferences(run, check.name)
        elif check.is_preference:
            mean, detail = None, "no answers were compared"
        elif check.name in means:
            was = f"was {measure.show(before[check.name])}" if check.name in before else ""
            mean, detail = means[check.name], was
        else:
            continue
        tiles.append((measure.title, measure.show(mean), detail))
    return tiles


def pass_rate_tile(report: Report, run: Run) -> tuple[str, str, str]:
    """Gives the pass rate's title, figure and detail.

    The baseline's count is only ever set beside a count of the same cases.
    """
    comparison, detail = report.verdict.comparison, str(run.screened)
    if comparison and comparison.after != run.screened:
        detail += f"; on the cases compared, {comparison.after}, was {comparison.before}"
    elif comparison:
        detail += f", was {comparison.before}"
        if comparison.added:
            detail += " on the same cases"
    if run.unscored:
        detail += f"; {plural(len(run.unscored), 'more case')} could not be scored"
    return "Pass rate", style.percent(run.screened.rate), detail


def check_tiles(report: Report) -> list[tuple[str, str, str]]:
    """Gives a title, a figure and a detail for the checks whose losses the pass rate hides."""
    if (comparison := report.verdict.comparison) is None:
        return []
    hidden = {name for c in comparison.broken if c.failed_before for name in c.checks or ()}
    shifts = sorted((s for s in comparison.checks if s.name in hidden), key=lambda s: s.delta)
    return [
        (f"Check {s.name}", style.percent(s.after.rate), f"{s.after}, was {s.before}")
        for s in shifts[:MAX_CHECK_TILES]
    ]


class ChangeTile(NamedTuple):
    measure: Measure
    delta: float
    detail: str


def change_tile(report: Report) -> ChangeTile | None:
    """Gives the gate's best estimate of the change in whatever the headline is about."""
    comparison = report.verdict.drifted or report.verdict.comparison
    if comparison is None or not (report.lead_score or report.has_pass_rate):
        return None
    score = report.lead_score_in(comparison)
    measure = measure_of(score)
    label = comparison.baseline_label
    if report.summary and report.baseline:
        label = names.of_runs([summarize(report.baseline), report.summary])[report.baseline.run_id]
    label = style.clip(label, 60)
    against = "the last good run" if report.is_inherited else label
    if report.verdict.drifted:
        against = "the long-term baseline"
    unit = f"in {measure.name}" if score else "points"
    if not score and any(case.failed_before for case in comparison.broken):
        unit = "points of pass rate"
    return ChangeTile(measure, (score or comparison).delta, f"{unit}, against {against}")


def broken_tile(report: Report, own: Comparison) -> tuple[str, str, str]:
    """Counts the broken cases, and where several changes broke them, those of this one."""
    comparison = report.verdict.drifted or own
    details = [describe_other_counts(comparison)]
    if any(case.broken_by for case in comparison.broken):
        by_this = sum(case.broken_by == THIS_CHANGE for case in comparison.broken)
        details.insert(0, f"{by_this:,} by this change")
    is_only_the_latest = report.verdict.is_about_drift and not report.verdict.drifted
    title = "Broken by the latest change" if is_only_the_latest else "Broken cases"
    return title, f"{len(comparison.broken):,}", "; ".join(details)


def describe_other_counts(comparison: Comparison) -> str:
    fragile = f", {len(comparison.fragile):,} excused" if comparison.fragile else ""
    return f"{len(comparison.fixed):,} fixed, {len(comparison.flaky):,} flaky{fragile}"


class Point(NamedTuple):
    label: str
    value: float


def trend_points(report: Report, score: ScoreShift | None = None) -> list[Point]:
    """Lists the earlier runs, then the base if it is not among them, then this run.

    The values are those of `score`, or with no score the pass rates.
    """
    run, comparison = report.run, report.verdict.comparison
    measure = measure_of(score)
    # An experiment that this run was compared with is drawn after the others, as its base.
    earlier = [step for step in list_own(report.trend) if not score or score.name in step.scores]
    if run and run.origin.event == "local":
        # Nothing was built on a local run that failed, so it is no part of the trend.
        earlier = [step for step in earlier if step.is_good]
    named = names.of_runs([*earlier[-TREND_POINTS:], *filter(None, [report.summary])])
    found = [
        Point(
            named[step.run_id] if step.origin.event == "local" else (step.origin.commit or "")[:7],
            measure.of(step) or 0,
        )
        for step in earlier[-TREND_POINTS:]
    ]
    is_drawn = comparison and comparison.baseline_run_id in (step.run_id for step in earlier)
    # After cases were added, the step from the base's own figure would not be the change.
    if comparison and (comparison.added or not is_drawn):
        label = "base, on these cases" if comparison.added else "base"
        found.append(Point(label, score.before if score else comparison.before.rate or 0))
    if run:
        now = score.after if score else run.screened.rate or 0
        found.append(Point("this PR" if run.origin.pr else "this run", now))
    return found
