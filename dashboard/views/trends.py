"""Quality, latency and cost along a suite's history."""

from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from dashboard import charts, controls, history, picking, run_words, shell
from dashboard.archive import Archive
from dashboard.markup import (
    Html,
    heading,
    muted,
    note,
    prose,
    table,
    tag,
    tile,
)
from dashboard.run_panels import (
    NOTHING,
    choose_figure_columns,
    draw_outage,
    draw_status,
    golden_set_caveat,
    link_comparison,
    link_origin,
)
from regress.records.summary import Summary
from regress.records.words import plural, points
from regress.report import average
from regress.report.measures import PASS_RATE, has_pass_rate, lead_measure, score_measures
from regress.report.text import names, style

WINDOWS = {str(runs): f"Last {runs:,} runs" for runs in (50, 200, 1000)}
ROWS = 10
_LONG_TERM = (
    "The long-term baseline is an older run. Each change is also compared with it, so that many "
    "small losses cannot add up unseen."
)
_HINT = "Click a point to open its run."
_ASIDES = {
    "pass rate": ". The shading shows how far chance alone could move the rate (95% interval).",
    "mean score": ".",
    "net wins": ". Above zero, a run's new answers won more cases than the old ones.",
}


def draw(archive: Archive) -> None:
    left, right, _ = st.columns([1, 1, 2])
    with left:
        suite = picking.choose_suite(archive)
    with right:
        most = int(controls.choose("Period", "runs", WINDOWS))
    steps = history.trend(archive, suite, most)
    if outage := history.state(archive, suite, most).outage:
        controls.show(draw_outage(outage))
    if not steps:
        controls.show(note("There is no trend yet, as no run on the default branch has a result."))
        return
    if len(steps) == 1:
        controls.show(
            note("There is one run so far. The charts will show a trend after the next one.")
        )
    caveat = history.REPEAT if steps[-1].is_repeat else golden_set_caveat(steps[-1])
    controls.show(draw_tiles(steps[-1]), note(caveat) if caveat else None)
    latest = steps[-1].run
    measures = ([PASS_RATE] if has_pass_rate(latest) else []) + score_measures(latest)
    for measure in sorted(measures, key=lambda measure: measure != lead_measure(latest)):
        chart = (
            charts.plot_pass_rate(steps)
            if measure == PASS_RATE
            else charts.plot_score(steps, measure)
        )
        title = heading(measure.title, f"{_describe_span(steps)}{_ASIDES[measure.kind]} {_HINT}")
        controls.show_chart(title, chart, f"{style.title(measure.kind)} by run")
        if measure == PASS_RATE and steps[-1].anchor:
            controls.show(muted(_LONG_TERM))
    if any(step.changes for step in steps):
        controls.show_chart(None, charts.plot_changes(steps), "What changed in each run")
    _draw_series(steps)
    # A run whose rate moved is listed even with no edit, so that the column adds up.
    if changed := [step for step in reversed(steps) if step.changes or step.delta]:
        named = names.of_runs([step.run for step in steps])
        controls.show(heading("What changed", "Each run is compared with the one before it"))
        controls.show_paged(changed, ROWS, partial(draw_changes, named))


def _draw_series(steps: list[history.Step]) -> None:
    panels = {}
    if has_pass_rate(steps[-1].run):
        panels["Pass rate of each check"] = charts.plot_series(
            steps, _read_checks, ".0%", from_zero=False
        )
    panels["Latency in seconds"] = charts.plot_series(steps, _read_latency, ",.3~r")
    panels["Cost of an answer"] = charts.plot_series(steps, _read_cost, "$,.3~r")
    if spent := charts.plot_series(steps, _read_spend, "$,.3~r"):
        panels["Spent on a run"] = spent
    else:
        panels["Calls in a run"] = charts.plot_series(steps, _read_calls, ",d")
    drawn = [(title, panel) for title, panel in panels.items() if panel]
    for (title, panel), column in zip(drawn, controls.halves(), strict=False):
        with column:
            controls.show_chart(heading(title), panel, f"{title} by run")
    if absent := [title.lower() for title, panel in panels.items() if not panel]:
        controls.show(muted(f"These runs did not record: {', '.join(absent)}."))


def _describe_span(steps: list[history.Step]) -> str:
    first, last = steps[0].run, steps[-1].run
    if last.origin.on_default_branch and not last.origin.demo:
        runs = f"{plural(len(steps), 'run')} on {last.origin.branch or 'the default branch'}"
    else:
        runs = plural(len(steps), f"{history.describe_source(last).lower()} run")
    days = dict.fromkeys(history.format_time(run)[:10] for run in (first, last))
    return f"{runs}, {' to '.join(days)}"


def _read_checks(run: Summary) -> dict[str, float | None]:
    return {style.title(name): count.rate for name, count in run.checks.items()}


def _read_latency(run: Summary) -> dict[str, float | None]:
    both = {"Median": run.usage.latency_p50_ms, "95th percentile": run.usage.latency_p95_ms}
    return {name: milliseconds and milliseconds / 1000 for name, milliseconds in both.items()}


def _read_cost(run: Summary) -> dict[str, float | None]:
    return {"Average for one answer, not counting the judge": run.usage.cost_usd}


def _read_spend(run: Summary) -> dict[str, float | None]:
    return {"All calls, including the judge and retests": run.spend.cost_usd}


def _read_calls(run: Summary) -> dict[str, float | None]:
    return {"Calls are shown, because the model's price is not known": run.spend.calls or None}


def draw_tiles(now: history.Step) -> Html:
    (low, high), usage = now.interval, now.run.usage
    unscored = f"; {plural(now.run.errors, 'case')} not scored" if now.run.errors else ""
    interval = f"likely between {low:.0%} and {high:.0%}{unscored}"
    rates = [
        tile("Pass rate", style.percent(now.rate), interval),
        _draw_average(now),
        _draw_anchor(now),
    ]
    # Beside a score that leads, the average and the anchor would be taken for that score's.
    score_leads = lead_measure(now.run) != PASS_RATE
    rates = [] if not has_pass_rate(now.run) else rates[:1] if score_leads else rates
    scores = [
        tile(m.title, m.show(m.of(now.run)), "in the latest run") for m in score_measures(now.run)
    ]
    tiles = scores + rates if score_leads else rates + scores
    if usage.latency_p50_ms is not None:
        slowest = f"95% of answers take at most {style.duration(usage.latency_p95_ms)}"
        tiles.append(tile("Median latency", style.duration(usage.latency_p50_ms), slowest))
    if usage.cost_usd is not None:
        spent = f"the latest run spent {style.money(now.run.spend.cost_usd)}"
        tiles.append(tile("Cost of an answer", style.money(usage.cost_usd), spent))
    return tag("div.tiles", *tiles)


def _draw_average(now: history.Step) -> Html:
    if (found := now.average) is None:
        return tile("Average", NOTHING, "no earlier answers to compare with")
    name = "The run before" if found.runs == 1 else f"Average of the {found.runs} runs before"
    gap = (
        "measured on a different golden set" if now.golden_set_change else _describe_gap(found.gap)
    )
    return tile(name, style.percent(found.rate), gap)


def _draw_anchor(now: history.Step) -> Html:
    if now.anchor is None or (rate := now.anchor.screened.rate) is None:
        return tile(charts.ANCHOR, NOTHING, "there is none yet")
    drift = now.run.drift
    if drift and drift.anchor_delta is not None and drift.anchor_run_id == now.anchor.run_id:
        gap = _describe_gap(drift.anchor_delta)
        if round(drift.anchor_delta - (now.rate - rate), 3):
            gap += ", on the same cases and with retests"
    elif average.describe_golden_set_change(now.run, [now.anchor]):
        gap = "measured on a different golden set"
    else:
        gap = _describe_gap(now.rate - rate)
    return tile(charts.ANCHOR, style.percent(rate), gap)


def _describe_gap(gap: float) -> str:
    side = f"{points(gap)} {'above' if gap > 0 else 'below'} it" if round(gap, 3) else "the same"
    return f"the latest run is {side}"


def draw_changes(named: Mapping[str, str], steps: Sequence[history.Step]) -> Html:
    figures = choose_figure_columns({s.run.run_id: s.delta for s in steps}, [s.run for s in steps])
    figures.pop("Pass rate", None)
    rows = [
        [
            tag("span.whole", link_comparison(history.format_time(step.run), step.run)),
            prose(run_words.describe_changes(step.changes)),
            named[step.run.run_id],
            link_origin(step.run),
            draw_status(step.run),
            *(cell(step.run) for cell in figures.values()),
        ]
        for step in steps
    ]
    header = ["When (UTC)", "What changed", "Run", "Source", "Verdict", *figures]
    return table(header, rows, numbers=[5, 6], leading=[0, 1], kind="wide")


if __name__ == "__main__":
    draw(shell.archive())
