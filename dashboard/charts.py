"""Vega-Lite specifications. Stored text enters them as data, never as an expression."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from math import ceil, floor
from textwrap import wrap
from typing import Any, NamedTuple

from dashboard import history
from dashboard.history import Step
from dashboard.navigation import here
from dashboard.run_words import ACCEPTED, describe_changes, is_accepted_drop
from regress.records.summary import Summary
from regress.report.measures import Measure
from regress.report.text import names, style

Spec = dict[str, Any]


class Key(NamedTuple):
    name: str
    colour: str
    symbol: str


class Chart(NamedTuple):
    spec: Spec
    legend: Sequence[Key] = ()
    # It is too wide for a phone, and scrolls sideways there.
    scrolls: bool = False


# Beyond this many runs, only those that did not pass get a point.
MAX_POINTS = 100
AVERAGE, ANCHOR = "Average of the runs before", "Long-term baseline"
# A click on a mark opens the address in this field of its row.
LINK = {"field": "link"}
# A fixed width, so that the strip of changes lines up with the chart above it.
_GUTTER = {"minExtent": 92, "maxExtent": 92, "labelFlush": False}
_VERDICTS = {
    Key(style.STATUS_NAMES["pass"], style.BLUE, "●"): "circle",
    Key(style.STATUS_NAMES["warn"], style.AMBER, "◆"): "diamond",
    Key(ACCEPTED, style.AMBER, "■"): "square",
    Key(style.STATUS_NAMES["fail"], style.VERMILION, "▼"): "triangle-down",
}
_LINES = {
    Key("Pass rate", style.BLUE, "━━"): [1, 0],
    Key(AVERAGE, style.GREY, "╍╍"): [6, 4],
    Key(ANCHOR, style.AMBER, "┈┈"): [2, 3],
}
# Okabe and Ito's colours, less the one that means a regression.
_SERIES_COLOURS = (style.BLUE, style.AMBER, "#009E73", "#CC79A7", "#56B4E9", style.GREY)


def plot_pass_rate(steps: Sequence[Step]) -> Chart:
    rows: list[Spec] = [
        about
        | {
            "Pass rate": step.rate,
            "low": step.interval[0],
            "high": step.interval[1],
            AVERAGE: step.average and step.average.rate,
            ANCHOR: step.anchor and step.anchor.screened.rate,
        }
        for about, step in _describe_steps(steps)
    ]
    rates = [row[k] for row in rows for k in ("low", "high", AVERAGE, ANCHOR) if row[k] is not None]
    lowest, highest = min(rates), max(rates)
    y = {
        "type": "quantitative",
        "title": None,
        "scale": {"domain": [floor(lowest * 20) / 20, ceil(highest * 20) / 20], "nice": False},
        "axis": {"format": ".0%", "tickCount": 6, **_GUTTER},
    }
    lines = [key.name for key in _LINES]
    strokes = {
        "stroke": encode_by_key("key", {key.name: key.colour for key in _LINES}),
        "strokeDash": encode_by_key("key", {key.name: dashes for key, dashes in _LINES.items()}),
        "y": y | {"field": "value"},
    }
    tooltip = [{"field": name} for name in ("Run", "Verdict", "Changed")]
    tooltip += [{"field": name, "type": "quantitative", "format": ".1%"} for name in lines]
    crowded = len(steps) > MAX_POINTS
    band = {"type": "area" if len(steps) > 1 else "rule", "color": style.BLUE, "opacity": 0.16}
    layers = [
        {"mark": band, "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}}},
        {
            "transform": [{"fold": [ANCHOR]}],
            "mark": {"type": "line", "interpolate": "step-after"},
            "encoding": strokes,
        },
        {
            "transform": [{"fold": [AVERAGE, "Pass rate"]}],
            "mark": {"type": "line", "strokeWidth": 1.2 if crowded else 2},
            "encoding": strokes,
        },
        _verdict_points(y | {"field": "Pass rate"}, crowded=crowded),
        _wide_targets(tooltip),
    ]
    spec = _start_chart(steps, rows, height=320) | {"layer": layers}
    drawn = (key for key in _LINES if any(row[key.name] is not None for row in rows))
    return Chart(spec, [*drawn, *_verdict_keys(rows)])


def plot_score(steps: Sequence[Step], measure: Measure) -> Chart:
    rows: list[Spec] = [
        about | {"Score": measure.of(step.run)}
        for about, step in _describe_steps(steps)
        if measure.check in step.run.scores
    ]
    number_format = "+.0%" if measure.kind == "net wins" else ".2f"
    value = {"field": "Score", "type": "quantitative"}
    y = value | {
        "title": None,
        "scale": {"domain": list(measure.scale([row["Score"] for row in rows])), "nice": False},
        "axis": {"format": number_format, "tickCount": 5, **_GUTTER},
    }
    tooltip = [{"field": name} for name in ("Run", "Verdict", "Changed")]
    points = _verdict_points(y, crowded=len(rows) > MAX_POINTS)
    targets = _wide_targets([*tooltip, value | {"format": number_format}])
    line = {"mark": {"type": "line", "color": style.BLUE}, "encoding": {"y": y}}
    spec = _start_chart(steps, rows, height=260) | {"layer": [line, points, targets]}
    return Chart(spec, _verdict_keys(rows))


def _wide_targets(tooltip: Sequence[Spec]) -> Spec:
    """A point is hard to hit, so a wide, invisible rule carries its tooltip and its link."""
    return {
        "mark": {"type": "rule", "strokeWidth": 16, "opacity": 0},
        "encoding": {"tooltip": tooltip, "href": LINK},
    }


def _marked_verdicts(*, crowded: bool) -> list[Key]:
    """Returns the verdicts that get a point. On a crowded chart, a pass gets none."""
    return [key for key in _VERDICTS if not (crowded and key.name == style.STATUS_NAMES["pass"])]


def _verdict_keys(rows: Sequence[Spec]) -> list[Key]:
    marked = _marked_verdicts(crowded=len(rows) > MAX_POINTS)
    return [key for key in marked if any(row["Verdict"] == key.name for row in rows)]


def _verdict_points(y: Spec, *, crowded: bool) -> Spec:
    marked = [key.name for key in _marked_verdicts(crowded=crowded)]
    return {
        "transform": [{"filter": {"field": "Verdict", "oneOf": marked}}],
        "mark": {"type": "point", "filled": True, "opacity": 1, "size": 50 if crowded else 130},
        "encoding": {
            "y": y,
            "fill": encode_by_key("Verdict", {key.name: key.colour for key in _VERDICTS}),
            "shape": encode_by_key(
                "Verdict", {key.name: shape for key, shape in _VERDICTS.items()}
            ),
        },
    }


def plot_changes(steps: Sequence[Step]) -> Chart:
    """Charts what changed in each run, as a strip that lines up beneath the pass rate."""
    rows = [
        about | {"kind": c.kind} for about, step in _describe_steps(steps) for c in step.changes
    ]
    kinds = list(dict.fromkeys(row["kind"] for row in rows))
    spec = _start_chart(steps, rows, height=24 * len(kinds) + 12)
    spec["encoding"]["x"]["axis"] = None
    spec["encoding"] |= {
        "y": {
            "field": "kind",
            "type": "nominal",
            "title": None,
            "sort": kinds,
            "axis": {"grid": True, "labelPadding": 6, **_GUTTER},
        },
        "tooltip": [{"field": "Run"}, {"field": "Changed"}],
        "href": LINK,
    }
    mark = {"type": "point", "shape": "triangle-up", "filled": True, "size": 80, "opacity": 1}
    return Chart(
        spec | {"mark": mark | {"color": style.GREY}}, [Key("What changed", style.GREY, "▲")]
    )


def plot_series(
    steps: Sequence[Step],
    values_of: Callable[[Summary], Mapping[str, float | None]],
    number_format: str,
    *,
    from_zero: bool = True,
) -> Chart | None:
    """Charts a line for each name, or returns None if no run measured any."""
    rows: list[Spec] = [
        about | {"Measure": name, "Value": value}
        for about, step in _describe_steps(steps)
        for name, value in values_of(step.run).items()
        if value is not None
    ]
    if not rows:
        return None
    colours = dict(zip(dict.fromkeys(row["Measure"] for row in rows), cycle(_SERIES_COLOURS)))
    spec = _start_chart(steps, rows, height=230)
    value = {"field": "Value", "type": "quantitative"}
    spec["encoding"] |= {
        "y": value
        | {
            "title": None,
            "scale": {"zero": from_zero},
            "axis": {"format": number_format, "tickCount": 5, "labelFlush": False},
        },
        "color": encode_by_key("Measure", colours),
        "tooltip": [{"field": "Run"}, {"field": "Measure"}, value | {"format": number_format}],
    }
    points = {"type": "circle", "size": 40, "opacity": int(len(steps) <= MAX_POINTS // 2)}
    spec["layer"] = [{"mark": "line"}, {"mark": points, "encoding": {"href": LINK}}]
    return Chart(spec, [Key(name, colour, "━━") for name, colour in colours.items()])


def _describe_steps(steps: Sequence[Step]) -> list[tuple[Spec, Step]]:
    """Gives each step its place on the axis and the words of its tooltip."""
    named, at = history.name_in_full([step.run for step in steps]), here()

    def about(index: int, step: Step) -> Spec:
        run = step.run
        return {
            "index": index,
            "Run": named[run.run_id],
            "Verdict": ACCEPTED if is_accepted_drop(run) else style.STATUS_NAMES[run.status],
            "Changed": describe_changes(step.changes).replace("`", ""),
            "link": at.of_comparison(run).url,
        }

    return [(about(index, step), step) for index, step in enumerate(steps)]


def encode_by_key(field: str, looks: Mapping[str, object]) -> Spec:
    scale = {"domain": list(looks), "range": list(looks.values())}
    return {"field": field, "type": "nominal", "scale": scale, "legend": None}


def _start_chart(steps: Sequence[Step], rows: list[Spec], height: int) -> Spec:
    """Starts a chart with runs along it. They are evenly spaced, or a busy day would be a smear."""
    last = len(steps) - 1
    days = [history.format_time(step.run)[:10] for step in steps]
    named = names.of_runs([step.run for step in steps])

    def lines(run: Summary, day: str) -> list[str]:
        name = named[run.run_id]
        parts = (wrap(part, 16, max_lines=2, placeholder="…") for part in name.split(" · "))
        needs_day = days[0] != days[-1] and history.format_time(run)[-5:] not in name
        wrapped = [line for part in parts for line in part]
        return [*wrapped, day] if needs_day else wrapped

    labels = [lines(step.run, day) for step, day in zip(steps, days, strict=True)]
    # Room for the outer labels, which would otherwise narrow the chart.
    margin = max(0.5, 0.04 * last)
    x = {
        "field": "index",
        "type": "quantitative",
        "title": None,
        "scale": {"domain": [-margin, last + margin], "nice": False, "zero": False},
        "axis": {
            "values": list(range(last, -1, -ceil(len(steps) / 12)))[::-1],
            "labelExpr": "runs[datum.value]",
            "labelOverlap": "parity",
            "labelSeparation": 8,
            "labelFlush": False,
            "grid": False,
        },
    }
    return {
        "data": {"values": rows},
        "params": [{"name": "runs", "value": labels}],
        "height": height,
        "padding": {"top": 4, "right": 8, "bottom": 2},
        "encoding": {"x": x},
    }
