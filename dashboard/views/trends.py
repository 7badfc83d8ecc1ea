"""Quality, latency and cost along a suite's history."""

import streamlit as st

from dashboard import charts, controls, history, picking, shell
from dashboard.archive import Archive
from dashboard.markup import heading, note
from dashboard.run_panels import changes_table, outage_note, trend_tiles
from regress.records.summary import Summary
from regress.records.words import plural
from regress.report import style
from regress.report.measures import PASS_RATE, has_pass_rate, lead_measure, score_measures

WINDOWS = {str(runs): f"Last {runs:,} runs" for runs in (50, 200, 1000)}
ROWS = 10
_ASIDES = {
    "pass rate": ", with the 95% interval",
    "mean score": "",
    "net wins": ", each against its own baseline",
}


def draw(archive: Archive) -> None:
    left, right, _ = st.columns([1, 1, 2])
    with left:
        suite = picking.choose_suite(archive)
    with right:
        most = int(controls.choose("Period", "runs", WINDOWS))
    steps = history.trend(archive, suite, most)
    if outage := history.state(archive, suite, most).outage:
        controls.show(outage_note(outage))
    if not steps:
        controls.show(note("A trend starts with the first scored run on the default branch."))
        return
    if len(steps) == 1:
        controls.show(note("There is one run so far. The next will start the lines."))
    controls.show(trend_tiles(steps))
    latest = steps[-1].run
    measures = ([PASS_RATE] if has_pass_rate(latest) else []) + score_measures(latest)
    for measure in sorted(measures, key=lambda measure: measure != lead_measure(latest)):
        controls.show(heading(measure.title, _span(steps) + _ASIDES[measure.kind]))
        spec = charts.pass_rate(steps) if measure == PASS_RATE else charts.score(steps, measure)
        controls.chart(spec, f"{style.title(measure.kind)} by run")
    changed = [step for step in reversed(steps) if step.changes]
    if changed:
        controls.chart(charts.changes(steps), "What changed in each run")

    panels = {}
    if has_pass_rate(latest):
        panels["Checks"] = charts.series(steps, _checks, ".0%", from_zero=False)
    panels["Latency in seconds"] = charts.series(steps, _latency, ",.3~r")
    if cost := charts.series(steps, _cost, "$,.3~r"):
        panels["Cost of a run"] = cost
    else:
        panels["Calls in a run"] = charts.series(steps, _calls, ",d")
    columns = st.columns(len(panels), gap="medium")
    for column, (title, panel) in zip(columns, panels.items(), strict=True):
        with column:
            controls.show(heading(title), None if panel else note("These runs did not record it."))
            if panel:
                controls.chart(panel, f"{title} by run")
    if changed:
        controls.show(heading("What changed"))
        controls.paged(changed, ROWS, changes_table)


def _span(steps: list[history.Step]) -> str:
    first, last = steps[0].run, steps[-1].run
    if last.origin.on_default_branch and not last.origin.demo:
        runs = f"{plural(len(steps), 'run')} on {last.origin.branch or 'the default branch'}"
    else:
        runs = plural(len(steps), f"{history.source_of(last).lower()} run")
    days = dict.fromkeys(history.when(run)[:10] for run in (first, last))
    return f"{runs}, {' to '.join(days)}"


def _checks(run: Summary) -> dict[str, float | None]:
    return {style.title(name): count.rate for name, count in run.checks.items()}


def _latency(run: Summary) -> dict[str, float | None]:
    both = {"Median": run.usage.latency_p50_ms, "95th percentile": run.usage.latency_p95_ms}
    return {name: milliseconds and milliseconds / 1000 for name, milliseconds in both.items()}


def _cost(run: Summary) -> dict[str, float | None]:
    return {"All calls, judge and confirmation included": run.spend.cost_usd}


def _calls(run: Summary) -> dict[str, float | None]:
    return {"Calls, as the model has no known price": run.spend.calls or None}


draw(shell.archive())
