"""Each suite's present state, and the latest runs."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial

from dashboard import controls, history, run_words, shell
from dashboard.address import Address
from dashboard.archive import Archive
from dashboard.markup import (
    Html,
    dotted,
    heading,
    muted,
    prose,
    tag,
)
from dashboard.run_panels import (
    draw_outage,
    draw_runs,
    draw_status,
    golden_set_caveat,
    link_comparison,
    link_origin,
)
from dashboard.views import suite_table
from regress.records.state import State
from regress.records.summary import Summary
from regress.report.measures import lead_measure
from regress.report.text import style

SPARKLINE_RUNS, ROWS, PAGES_AHEAD = 30, 15, 4
# More suites than this would push the recent runs off the screen, so they become rows of a table.
MAX_CARDS = 3


def draw(archive: Archive) -> None:
    if len(archive.suites) <= MAX_CARDS:
        controls.show(heading("Suites"), *(draw_card(archive, suite) for suite in archive.suites))
    else:
        states = suite_table.list_worst_first(archive)
        controls.show(heading("Suites", "Worst first"), suite_table.draw_tally(states))
        controls.show_paged(states, ROWS, suite_table.draw, "suites_page")
    controls.show(heading("Recent runs", "Click a time to see what that run changed"))
    most = ROWS * (controls.page_number() + PAGES_AHEAD)
    runs = archive.recent(most)
    table = partial(draw_runs, archive, among=runs)
    controls.show_paged(runs, ROWS, table, may_be_more=len(runs) == most)


def draw_card(archive: Archive, suite: str) -> Html:
    state = history.state(archive, suite, SPARKLINE_RUNS)
    return draw_suite(suite, state, history.build_step(archive, state.runs) if state.runs else None)


def draw_suite(suite: str, state: State, latest: history.Step | None) -> Html:
    outage = draw_outage(state.outage) if state.outage else None
    if latest is None:
        sentence = tag("p.lead", "This suite has no result on the default branch yet.")
        return tag("div.card.verdict.plain", tag("h3", suite), sentence, outage)
    now, before = latest.run, state.runs[-2] if len(state.runs) > 1 else None
    which = "Last run with a result" if outage else "Latest run"
    words = tag(
        "div",
        tag("div.row", tag("h3", suite), draw_status(now), link_origin(now)),
        tag("p.lead", prose(history.describe_step(latest, before))),
        tag("p", golden_set_caveat(latest)),
        tag("p", muted(f"{which}, {history.format_time(now)} UTC: "), prose(now.headline)),
        tag(
            "p.muted",
            dotted(
                now.label,
                now.model,
                link_comparison("What changed", now),
                Address("trends").changed(suite=suite).link("Trends"),
                Address("cases").changed(suite=suite, run=now.run_id).link("Cases"),
            ),
        ),
        outage,
    )
    return tag(
        f"div.card.verdict.split.{run_words.abridge_verdict(now).tone}",
        words,
        _draw_sparkline(state.runs),
    )


def _draw_sparkline(runs: Sequence[Summary]) -> Html | None:
    measure = lead_measure(runs[-1])
    runs = [run for run in runs if measure.of(run) is not None]
    if len(runs) < 2:
        return None
    values = [measure.of(run) or 0 for run in runs]
    # At least a tenth of the scale tall, so that noise does not look like a cliff.
    (bottom, top), low, high = measure.scale(values), min(values), max(values)
    middle, span = (high + low) / 2, max(high - low, (top - bottom) / 10)
    spots = [
        (f"{6 + 288 * i / (len(values) - 1):.1f}", f"{42 - 70 * (value - middle) / span:.1f}")
        for i, value in enumerate(values)
    ]
    dots = "".join(
        f'<circle cx="{x}" cy="{y}" r="4" fill="{style.STATUS_COLOURS[run.status]}"/>'
        for (x, y), run in zip(spots, runs, strict=True)
    )
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 300 84">'
        f'<polyline points="{" ".join(map(",".join, spots))}" fill="none" '
        f'stroke="{style.GREY}" stroke-width="1.5"/>{dots}</svg>'
    )
    caption = f"Last {len(runs)} runs: lowest {measure.brief(low)}, highest {measure.brief(high)}"
    # Streamlit strips SVG from HTML, but leaves an image alone.
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    image = tag("img", src=source, alt=f"{measure.title} by run")
    trends = Address("trends").changed(suite=runs[-1].suite)
    return tag("div.spark", trends.link(image), muted(caption))


if __name__ == "__main__":
    draw(shell.archive())
