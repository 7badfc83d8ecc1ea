"""The comment's chart: the trend with this run's point, and beside it what moved."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from math import ceil
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.style import context as style_context
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from regress.records.run import Run
from regress.records.verdict import ScoreShift, Shift
from regress.records.words import plural
from regress.report.figures import trend_points
from regress.report.measures import PREFERENCE_NAMES, count_preferences, measure_of
from regress.report.text import names, style
from regress.report.view import Report

MAX_ROWS = 9
NOTHING_COMPARED = "No answers have been compared yet. The next change is judged against these."
INK, MUTED, GRID = "#1F2328", "#59636E", "#E4E8EC"
# An opaque card reads the same on a light page and a dark one.
_STYLE = {
    "figure.facecolor": "white",
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlepad": 10,
    "axes.axisbelow": True,
    "grid.color": GRID,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left", "bottom")},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}


class Move(NamedTuple):
    """One row of the right-hand panel."""

    name: str
    before: float
    after: float
    label: str
    group: str | None = None


def render(report: Report) -> bytes:
    # A second row is for a score that fell, when the headline is about something else.
    lead = report.lead_score
    rows = [lead, *[score for score in report.scores if score.fell and score is not lead][:1]]
    has_figures = lead or report.has_pass_rate
    image = BytesIO()
    # "default" undoes a matplotlibrc in the user's repository.
    # A label in a script that the font lacks is drawn as boxes; the tables have it as text.
    with style_context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        figure = Figure(
            figsize=(9.6, 3.1 * len(rows) if has_figures else 0.6), layout="constrained"
        )
        figure.get_layout_engine().set(w_pad=0.16, h_pad=0.14)  # type: ignore[union-attr, call-arg]
        if has_figures:
            grid = figure.add_gridspec(len(rows), 2)
            for row, score in enumerate(rows):
                draw_detail = _choose_detail(report, score)
                _draw_trend(
                    figure.add_subplot(grid[row, 0] if draw_detail else grid[row, :]), report, score
                )
                if draw_detail:
                    draw_detail(figure.add_subplot(grid[row, 1]))
        else:
            figure.text(0.02, 0.5, NOTHING_COMPARED, va="center", color=MUTED, size=11)
        figure.savefig(image, format="png", dpi=150, pil_kwargs={"compress_level": 0})
    return _reduce_colours(image)


def _reduce_colours(image: BytesIO) -> bytes:
    """Cuts a PNG to a third of its size, since every clone downloads every run's chart."""
    small = BytesIO()
    Image.open(image).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(small, "png")
    return small.getvalue()


def _choose_detail(report: Report, score: ScoreShift | None) -> Callable[[Axes], None] | None:
    """Returns a function that draws the right-hand panel, or None if it would be empty."""
    if score is None:
        title, shifts = _pick_worst_shifts(report)
        return partial(_draw_shifts, title, shifts) if shifts else None
    if score.is_preference and report.run:
        return partial(_draw_preferences, report.run, score)
    return partial(_draw_fallen, score) if score.fell else None


def _pick_worst_shifts(report: Report) -> tuple[str, list[Shift]]:
    """Picks the worst labels and slices, or else checks, and a title that counts any left out."""
    comparison = report.verdict.comparison
    shifts = [
        Shift(column=found.title, name=label.name, before=label.before, after=label.after)
        for found in report.breakdowns
        for label in found.labels
        if label.before
    ]
    noun = "label" if all(found.check for found in report.breakdowns) else "group"
    if not shifts:
        noun, shifts = "check", comparison.checks if comparison else []
    columns = list(dict.fromkeys(shift.column for shift in shifts))
    worst = sorted(shifts, key=lambda shift: shift.delta)[:MAX_ROWS]
    title = (
        f"By {noun}"
        if len(worst) == len(shifts)
        else f"Worst {MAX_ROWS} of {len(shifts):,} {noun}s"
    )
    return title, sorted(worst, key=lambda shift: columns.index(shift.column))


def _draw_trend(axes: Axes, report: Report, score: ScoreShift | None) -> None:
    measure = measure_of(score)
    *past, now = trend_points(report, score)
    values, here = [point.value for point in past], len(past)
    colour = style.STATUS_COLOURS[report.verdict.status]
    axes.plot(values, color=style.GREY, linewidth=1.8, marker="o", markersize=4.5)
    if past:
        axes.plot(
            [here - 1, here],
            [values[-1], now.value],
            color=colour,
            linewidth=1.8,
            linestyle=(0, (3, 2)),
        )
        side = 8 if now.value <= values[-1] else -15
        axes.annotate(
            measure.brief(values[-1]),
            (here - 1, values[-1]),
            (0, side),
            textcoords="offset points",
            ha="center",
            color=MUTED,
        )
    axes.plot(here, now.value, color=colour, marker="D", markersize=8.5, clip_on=False)
    axes.annotate(
        measure.brief(now.value),
        (here, now.value),
        (10, 0),
        textcoords="offset points",
        va="center",
        weight="bold",
        size=11,
    )

    step = max(ceil(here / 3), 1)
    ticks = range(here % step, here + 1, step)
    labels = ["\n".join(style.axis_lines(point.label)) for point in (*past, now)]
    axes.set_xticks(ticks, [labels[index] for index in ticks])
    axes.get_xticklabels()[-1].set(color=INK, fontweight="bold")
    span = max(here, 2)
    axes.set_xlim(-0.08 * span - 0.2, here + 0.14 * span + 0.2)
    if score:
        low, high = measure.scale([*values, now.value])
        axes.set_ylim(low - 0.06 * (high - low), high + 0.12 * (high - low))
        levels = [low + (high - low) * quarter / 4 for quarter in range(5)]
        axes.set_yticks(levels, map(measure.brief if score.is_preference else style.score, levels))
    else:
        _scale_to_rates(axes, min([*values, now.value]), max([*values, now.value]))
    axes.grid(axis="y")
    origin = report.trend[-1].origin if report.trend else None
    branch = origin.branch if origin and origin.event != "local" else None
    where = f" on {style.clip(branch, 24)}" if branch else ""
    if score and score.is_preference:
        where = " over each run's baseline"
    axes.set_title(measure.title + where)


def _scale_to_rates(axes: Axes, low: float, high: float) -> None:
    axes.set_ylim(max(low - 0.1, -0.03), min(high + 0.1, 1.1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_yticks(
        [
            tick
            for tick in axes.get_yticks()
            if max(low - 0.1, 0) <= tick <= min(high + 0.1, 1) + 1e-9
        ]
    )


def _draw_shifts(title: str, shifts: Sequence[Shift], axes: Axes) -> None:
    moves = [
        Move(
            s.name if s.column else style.title(s.name),
            s.before.rate or 0,
            s.after.rate or 0,
            f"{s.before.passed} → {s.after.passed} of {s.after.total}"
            if s.before.total == s.after.total
            else f"{s.before} → {s.after}",
            s.column,
        )
        for s in shifts
    ]
    _draw_moves(axes, moves, 0, 1)
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.set_title(title)


def _draw_fallen(score: ScoreShift, axes: Axes) -> None:
    moves = [
        Move(change.id, *change.means, " → ".join(map(style.score, change.means)))
        for change in score.fell
        if change.means
    ]
    low, high = measure_of(score).scale([v for move in moves for v in (move.before, move.after)])
    _draw_moves(axes, moves, low, high)
    levels = [low, (low + high) / 2, high]
    axes.set_xticks(levels, map(style.score, levels))
    axes.set_title("Cases that fell most")


def _draw_preferences(run: Run, score: ScoreShift, axes: Axes) -> None:
    counts = list(count_preferences(run, score.name).values())
    colours = [style.BLUE, style.GREY, style.VERMILION]
    bars = axes.barh(list(PREFERENCE_NAMES.values()), counts, height=0.55, color=colours)
    axes.bar_label(bars, [f"{count:,}" for count in counts], padding=5, weight="bold")
    axes.set(xticks=[], xlim=(0, 1.12 * max(*counts, 1)), ylim=(2.6, -0.6))
    axes.tick_params(axis="y", labelcolor=INK)
    axes.set_title(f"The judge's choice in {plural(sum(counts), 'case')}")


def _draw_moves(axes: Axes, moves: Sequence[Move], low: float, high: float) -> None:
    for row, (_, before, after, label, group) in enumerate(moves):
        colour = style.VERMILION if after < before else style.BLUE if after > before else style.GREY
        axes.plot([before, after], [row, row], color=colour, linewidth=3, alpha=0.45)
        axes.plot(before, row, marker="o", markersize=7, color="white", markeredgecolor=MUTED)
        axes.plot(after, row, marker="D", markersize=6.5, color=colour)
        axes.annotate(
            label,
            (high + 0.06 * (high - low), row),
            va="center",
            annotation_clip=False,
            color=INK if after != before else MUTED,
            weight="bold" if after < before else "normal",
        )
        if row and group != moves[row - 1].group:
            axes.axhline(row - 0.5, color=GRID, linewidth=1)
    short = names.short_ids((move.name for move in moves), 24)
    axes.set_yticks(range(len(moves)), [style.clip(short[m.name], 32) for m in moves], color=INK)
    axes.set_ylim(len(moves) - 0.4, -0.6)
    axes.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))
    axes.grid(axis="x")
    keys = [
        Line2D(
            [], [], linestyle="", marker="o", color="white", markeredgecolor=MUTED, label="before"
        ),
        Line2D([], [], linestyle="", marker="D", markersize=5.5, color=MUTED, label="now"),
    ]
    axes.legend(
        handles=keys,
        loc="lower right",
        bbox_to_anchor=(1.04, 1),
        ncols=2,
        frameon=False,
        handletextpad=0,
        columnspacing=0.8,
        borderaxespad=0.2,
    )
