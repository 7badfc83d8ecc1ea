"""Vega-Lite specifications. Stored text enters them as data, never as an expression."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil, floor
from typing import Any

from dashboard import history
from dashboard.casebook import Entry
from dashboard.history import CHANGES, Step
from dashboard.outcomes import RESULT_NAMES, Result, result_names
from regress.gate.drift import TRAILING_RUNS
from regress.records.summary import Summary
from regress.report import style
from regress.report.measures import Measure

Spec = dict[str, Any]

# Beyond this many runs, only those that did not pass get a point.
MAX_POINTS = 100
AVERAGE = f"{TRAILING_RUNS}-run average"
_LEGEND = {"orient": "top", "title": None, "labelLimit": 260, "offset": 10, "padding": 0}
# A fixed width, so that the strip of changes lines up with the chart above it.
_GUTTER = {"minExtent": 92, "maxExtent": 92, "labelFlush": False}
_VERDICTS = {
    style.STATUS_NAMES["pass"]: (style.BLUE, "circle"),
    style.STATUS_NAMES["warn"]: (style.AMBER, "diamond"),
    style.STATUS_NAMES["fail"]: (style.VERMILION, "triangle-down"),
}
# Passes and ties are pale, so that failures stand out by lightness as well as by hue.
_RESULT_COLOURS: dict[Result, str] = {
    "pass": f"{style.BLUE}55",
    "mixed": style.AMBER,
    "fail": style.VERMILION,
    "unscored": style.GREY,
    "won": style.BLUE,
    "tied": f"{style.BLUE}33",
    "lost": style.VERMILION,
    "uncompared": f"{style.GREY}55",
}


def pass_rate(steps: Sequence[Step]) -> Spec:
    rows = [
        {
            **_about(index, step.run),
            "Verdict": style.STATUS_NAMES[step.run.status],
            "Pass rate": step.rate,
            "low": step.interval[0],
            "high": step.interval[1],
            AVERAGE: step.average,
            "Anchor": step.anchor_rate,
            "Changed": ", ".join(step.changes) or "Nothing",
        }
        for index, step in enumerate(steps)
    ]
    lowest = min(min(s.interval[0], s.average, s.anchor_rate or 1) for s in steps)
    highest = max(max(s.interval[1], s.average, s.anchor_rate or 0) for s in steps)
    y = {
        "type": "quantitative",
        "title": None,
        "scale": {"domain": [floor(lowest * 20) / 20, ceil(highest * 20) / 20], "nice": False},
        "axis": {"format": ".0%", "tickCount": 6, **_GUTTER},
    }
    lines = {"Pass rate": style.BLUE, AVERAGE: style.GREY, "Anchor": style.AMBER}
    strokes = {
        "stroke": _keyed(
            "key",
            list(lines),
            list(lines.values()),
            symbolType="stroke",
            symbolSize=500,
            symbolStrokeWidth=2,
        ),
        "strokeDash": _keyed("key", list(lines), [[1, 0], [6, 4], [2, 3]]),
        "y": y | {"field": "value"},
    }
    tooltip = [{"field": name} for name in ("Run", "Verdict", "Changed")]
    tooltip += [{"field": name, "type": "quantitative", "format": ".1%"} for name in lines]
    crowded = len(steps) > MAX_POINTS
    band = {"type": "area" if len(steps) > 1 else "rule", "color": style.BLUE, "opacity": 0.16}
    layers = [
        {"mark": band, "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}}},
        {
            "transform": [{"fold": ["Anchor"]}],
            "mark": {"type": "line", "interpolate": "step-after"},
            "encoding": strokes,
        },
        {
            "transform": [{"fold": [AVERAGE, "Pass rate"]}],
            "mark": {"type": "line", "strokeWidth": 1.2 if crowded else 2},
            "encoding": strokes,
        },
        _verdict_points(y | {"field": "Pass rate"}, crowded=crowded),
        # Unseen and wide, so that a run is easy to point at.
        {
            "mark": {"type": "rule", "strokeWidth": 16, "opacity": 0},
            "encoding": {"tooltip": tooltip},
        },
    ]
    return _over_runs(steps, rows, height=350) | {"layer": layers}


def score(steps: Sequence[Step], measure: Measure) -> Spec:
    rows = [
        {
            **_about(index, step.run),
            "Verdict": style.STATUS_NAMES[step.run.status],
            "Score": measure.of(step.run),
            "Changed": ", ".join(step.changes) or "Nothing",
        }
        for index, step in enumerate(steps)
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
    points = _verdict_points(y, crowded=len(steps) > MAX_POINTS)
    points["encoding"]["tooltip"] = [*tooltip, value | {"format": number_format}]
    line = {"mark": {"type": "line", "color": style.BLUE}, "encoding": {"y": y}}
    return _over_runs(steps, rows, height=280) | {"layer": [line, points]}


def _verdict_points(y: Spec, *, crowded: bool) -> Spec:
    colours, shapes = zip(*_VERDICTS.values(), strict=True)
    return {
        "transform": [{"filter": {"field": "Verdict", "oneOf": list(_VERDICTS)[crowded:]}}],
        "mark": {"type": "point", "filled": True, "opacity": 1, "size": 50 if crowded else 150},
        "encoding": {
            "y": y,
            "fill": _keyed("Verdict", list(_VERDICTS), colours, padding=5),
            "shape": _keyed("Verdict", list(_VERDICTS), shapes, padding=5),
        },
    }


def changes(steps: Sequence[Step]) -> Spec:
    """A strip that lines up beneath the pass rate."""
    rows = [
        {**_about(index, step.run), "Changed": name}
        for index, step in enumerate(steps)
        for name in step.changes
    ]
    kinds = [name for name in CHANGES if any(row["Changed"] == name for row in rows)]
    spec = _over_runs(steps, rows, height=24 * len(kinds) + 12)
    spec["encoding"]["x"]["axis"] = None
    spec["encoding"] |= {
        "y": {
            "field": "Changed",
            "type": "nominal",
            "title": None,
            "sort": kinds,
            "axis": {
                "grid": True,
                "labelPadding": 6,
                "labelExpr": "'New ' + lower(datum.value)",
                **_GUTTER,
            },
        },
        "tooltip": [{"field": "Run"}, {"field": "Changed"}],
    }
    mark = {"type": "point", "shape": "triangle-up", "filled": True, "size": 80, "opacity": 1}
    return spec | {"mark": mark | {"color": style.GREY}}


def series(
    steps: Sequence[Step],
    values_of: Callable[[Summary], Mapping[str, float | None]],
    number_format: str,
    *,
    from_zero: bool = True,
) -> Spec | None:
    """A line for each name, or None if no run measured any."""
    rows = [
        {**_about(index, step.run), "Measure": name, "Value": value}
        for index, step in enumerate(steps)
        for name, value in values_of(step.run).items()
        if value is not None
    ]
    if not rows:
        return None
    spec = _over_runs(steps, rows, height=270)
    value = {"field": "Value", "type": "quantitative"}
    spec["encoding"] |= {
        "y": value
        | {
            "title": None,
            "scale": {"zero": from_zero},
            "axis": {"format": number_format, "tickCount": 5, "labelFlush": False},
        },
        "color": {
            "field": "Measure",
            "type": "nominal",
            "sort": None,
            "legend": _LEGEND | {"columns": 2, "symbolSize": 70},
        },
        "tooltip": [{"field": "Run"}, {"field": "Measure"}, value | {"format": number_format}],
    }
    return spec | {"mark": {"type": "line", "point": len(steps) <= MAX_POINTS // 2}}


def heat_map(runs: Sequence[Summary], entries: Sequence[Entry]) -> Spec:
    rows = [
        {
            **_about(index, run),
            "column": column,
            "Case": style.clipped(entry.case.id, 80),
            "Result": RESULT_NAMES[outcome.result],
        }
        for column, entry in enumerate(entries)
        for index, (run, outcome) in enumerate(zip(runs, entry.past, strict=True))
        if outcome
    ]
    names = {result: name for run in runs for result, name in result_names(run).items()}
    axis = {"labelOverlap": False, "labelLimit": 200, "ticks": False, "domain": False}
    place = {"type": "ordinal", "title": None, "scale": {"paddingInner": 0.12}}
    return {
        "data": {"values": rows},
        "params": [
            {"name": "runs", "value": [history.short_name(run) for run in runs]},
            {"name": "cases", "value": [style.clipped(entry.case.id, 20) for entry in entries]},
        ],
        "height": 20 * len(runs) + 150,
        "padding": {"top": 2},
        "mark": {"type": "rect", "cornerRadius": 2},
        "encoding": {
            "x": place
            | {
                "field": "column",
                "axis": axis | {"labelExpr": "cases[datum.value]", "labelFontSize": 11},
            },
            "y": place | {"field": "index", "axis": axis | {"labelExpr": "runs[datum.value]"}},
            "color": _keyed("Result", list(names.values()), [_RESULT_COLOURS[r] for r in names]),
            "tooltip": [{"field": name} for name in ("Case", "Run", "Result")],
        },
    }


def _about(index: int, run: Summary) -> Spec:
    return {"index": index, "Run": history.long_name(run)}


def _keyed(field: str, names: Sequence[str], looks: Sequence[object], **legend: object) -> Spec:
    scale = {"domain": list(names), "range": list(looks)}
    return {"field": field, "type": "nominal", "scale": scale, "legend": _LEGEND | legend}


def _over_runs(steps: Sequence[Step], rows: list[Spec], height: int) -> Spec:
    """Runs are evenly spaced: a busy afternoon would otherwise be a smear."""
    last = len(steps) - 1
    days = [history.when(step.run)[:10] for step in steps]
    labels = [
        style.axis_lines(history.short_name(step.run)) + [day] * (days[0] != days[-1])
        for step, day in zip(steps, days, strict=True)
    ]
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
