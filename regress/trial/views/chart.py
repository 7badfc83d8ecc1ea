"""Each candidate's change in quality, with its interval, against its cost and its latency.

It is drawn with positioned HTML, so that its text keeps its size on any screen.
"""

from collections.abc import Callable, Iterator, Sequence
from html import escape
from math import ceil, floor, log10
from typing import NamedTuple

from regress.records.trial import Candidate, Entry, MeasureChange, Trial
from regress.report.measures import PASS_RATE, Measure
from regress.report.text import style
from regress.trial.views.text import (
    cost_of_1000,
    describe_change,
    find_change,
    measures_of,
    name_of,
)

# The axis ends this many limits below the base, so that a hopeless candidate squashes no other.
DEEPEST = 3
# In percent of a narrow plot.
MARKER_WIDTH, MARKER_HEIGHT = 6, 8
# From this ratio between the largest value and the smallest, an axis is logarithmic.
WIDE_RANGE = 20


class Axis(NamedTuple):
    low: float
    high: float
    ticks: Sequence[float]
    is_logarithmic: bool = False

    def percent(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        if self.is_logarithmic:
            return 100 * log10(value / self.low) / log10(self.high / self.low)
        return 100 * (value - self.low) / (self.high - self.low)


class Point(NamedTuple):
    # Its row of the table. The base's is 0.
    number: int
    entry: Entry
    change: MeasureChange | None

    @property
    def delta(self) -> float:
        return self.change.delta if self.change else 0


def tone_of(entry: Entry) -> str:
    if not isinstance(entry, Candidate):
        return "base"
    if entry.qualifies:
        return "within"
    return {"warn": "warned", "fail": "worse"}.get(entry.verdict, "open")


def draw_marker(number: int, entry: Entry) -> str:
    return f'<b class="marker {tone_of(entry)}">{number or "B"}</b>'


def render(trial: Trial) -> str:
    """Draws the chart as HTML, or returns an empty string if no candidate was measured."""
    measure = measures_of(trial)[0]
    found = [Point(n, c, find_change(measure, c)) for n, c in enumerate(trial.candidates, 1)]
    if not (changes := [point.change for point in found if point.change]):
        return ""
    points = [Point(0, trial.base, None), *(point for point in found if point.change)]
    limit = changes[0].limit
    quality = _quality_axis(changes, limit)

    def panel(title: str, of: Callable[[Entry], float | None], show: Callable[[float], str]) -> str:
        placed = [(point, value) for point in points if (value := of(point.entry)) is not None]
        missing = " ".join(draw_marker(p.number, p.entry) for p in points if of(p.entry) is None)
        axis = _usage_axis([value for _, value in placed])
        parts = [*_draw_grid(quality, measure, limit)]
        for tick in axis.ticks if placed else ():
            parts.append(
                f'<span class="x" style="left:{axis.percent(tick):.1f}%">{show(tick)}</span>'
            )
        bottoms = [quality.percent(point.delta) for point, _ in placed]
        lefts = _spread_points([axis.percent(value) for _, value in placed], bottoms)
        for (point, value), left in zip(placed, lefts, strict=True):
            about = f"{name_of(point.entry, trial)}: {show(value)}"
            parts.append(_draw_point(point, left, quality, about))
        if axis.is_logarithmic:
            title += ", on a log scale"
        if missing:
            title += f". Unknown for {missing}"
        plot = f'<div class="plot">{"".join(parts)}</div>'
        return f"<figure>{plot}<figcaption>{title}</figcaption></figure>"

    cost = panel("Cost of 1,000 answers", lambda e: e.cost_usd, cost_of_1000)
    latency = panel("Median latency", lambda e: e.latency_ms, style.duration)
    unit = ", in points" if measure == PASS_RATE else ""
    rule = "A candidate is within the limit when its whole bar is above the dashed line."
    return (
        f"<h2>{escape(measure.title)} against the base{unit}</h2>"
        f'<p class="muted">{rule if limit is not None else ""}</p>'
        f'<div class="panels">{cost}{latency}</div>'
    )


def _draw_grid(quality: Axis, measure: Measure, limit: float | None) -> Iterator[str]:
    for tick in quality.ticks:
        kind, at = "rule" if tick else "rule zero", quality.percent(tick)
        label = measure.change(tick).removesuffix(".0")
        yield f'<div class="{kind}" style="bottom:{at:.1f}%"><span>{label}</span></div>'
    if limit is not None:
        at = quality.percent(-limit)
        yield f'<div class="limit" style="height:{at:.1f}%"><span>limit</span></div>'


def _draw_point(point: Point, left: float, quality: Axis, about: str) -> str:
    change, delta, parts = point.change, point.delta, []
    if change:
        low, high = map(quality.percent, change.interval)
        parts.append(f'<i style="bottom:{low:.1f}%;height:{high - low:.1f}%"></i>')
        about += f", {describe_change(change)}"
    below = "<small>\N{DOWNWARDS ARROW}</small>" if delta < quality.low else ""
    at, shown = f"bottom:{quality.percent(delta):.1f}%", draw_marker(point.number, point.entry)
    parts.append(f'<span style="{at}" title="{escape(about)}">{shown}{below}</span>')
    tone = tone_of(point.entry)
    return f'<div class="point {tone}" style="left:{left:.1f}%">{"".join(parts)}</div>'


def _quality_axis(changes: Sequence[MeasureChange], limit: float | None) -> Axis:
    ends = [end for change in changes for end in change.interval]
    low = max(min(ends), -DEEPEST * limit) if limit else min(ends)
    low, high = min(low, -1.5 * (limit or 0.01)), max(*ends, (limit or 0.01) / 4)
    step = _round_step((high - low) / 6)
    ticks = [step * count for count in range(floor(low / step), ceil(high / step) + 1)]
    # Room below the last rule, for a marker that is off the scale.
    return Axis(ticks[0] - step / 4, ticks[-1], ticks)


def _usage_axis(values: Sequence[float]) -> Axis:
    least, most = min(values, default=0), max(values, default=0) or 1
    if least and most / least >= WIDE_RANGE:
        ticks = [10.0**power for power in range(floor(log10(least)), ceil(log10(most)) + 1)]
        return Axis(ticks[0], ticks[-1], ticks, is_logarithmic=True)
    step = _round_step(most / 4)
    ticks = [step * count for count in range(ceil(most / step) + 1)]
    return Axis(0, ticks[-1], ticks)


def _round_step(least: float) -> float:
    power: float = 10.0 ** floor(log10(least))
    return next(power * size for size in (1, 2, 5, 10) if power * size >= least)


def _spread_points(lefts: Sequence[float], bottoms: Sequence[float]) -> list[float]:
    """Moves points sideways just enough that none hides another, and keeps their order."""
    order, placed = sorted(range(len(lefts)), key=lefts.__getitem__), list(lefts)

    def gap(one: int, other: int) -> float:
        is_level = abs(bottoms[one] - bottoms[other]) < MARKER_HEIGHT
        return min(MARKER_WIDTH if is_level else MARKER_WIDTH / 4, 100 / len(lefts))

    for rank, index in enumerate(order):
        placed[index] = max([placed[index], *(placed[i] + gap(i, index) for i in order[:rank])])
    for rank, index in reversed(list(enumerate(order))):
        later = (placed[i] - gap(i, index) for i in order[rank + 1 :])
        placed[index] = min([placed[index], 100, *later])
    return placed
