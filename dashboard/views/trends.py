"""Quality, latency and cost along a suite's history."""

import streamlit as st

from dashboard import charts, controls, history, picking, shell
from dashboard.archive import Archive
from dashboard.markup import heading, note
from dashboard.run_panels import changes_table, outage_note, trend_tiles
from regress.records.summary import Summary
from regress.records.words import plural
from regress.report import style

WINDOWS = {str(runs): f"Last {runs:,} runs" for runs in (50, 200, 1000)}
ROWS = 10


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
    controls.show(
        trend_tiles(steps), heading("Pass rate", f"{_span(steps)}, with the 95% interval")
    )
    controls.chart(charts.pass_rate(steps), "Pass rate by run")
    changed = [step for step in reversed(steps) if step.changes]
    if changed:
        controls.chart(charts.changes(steps), "What changed in each run")

    panels = {
        "Checks": charts.series(steps, _checks, ".0%", from_zero=False),
        "Latency in seconds": charts.series(steps, _latency, ",.3~r"),
    }
    if cost := charts.series(steps, _cost, "$,.3~r"):
        panels["Cost of a run"] = cost
    else:
        panels["Calls in a run"] = charts.series(steps, _calls, ",d")
    for column, (title, spec) in zip(st.columns(3, gap="medium"), panels.items(), strict=True):
        with column:
            controls.show(heading(title), None if spec else note("These runs did not record it."))
            if spec:
                controls.chart(spec, f"{title} by run")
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
