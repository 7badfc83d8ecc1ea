"""The comment's chart: the trend with this run's point, and the slices before and after."""

import warnings
from collections.abc import Sequence
from io import BytesIO
from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.style import context as style_context
from matplotlib.ticker import MaxNLocator, PercentFormatter

from regress.records.verdict import Shift
from regress.report import style
from regress.report.figures import most_moved, trend_points
from regress.report.view import Report

MAX_ROWS = 9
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


def render(report: Report) -> bytes:
    comparison = report.verdict.comparison
    shifts = most_moved(comparison.slices or comparison.checks, MAX_ROWS) if comparison else []
    image = BytesIO()
    # "default" undoes a matplotlibrc in the user's repository.
    # A label in a script that the font lacks is drawn as boxes; the tables have it as text.
    with style_context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(9.6, 3.1), layout="constrained")
        figure.get_layout_engine().set(w_pad=0.16, h_pad=0.14)  # type: ignore[union-attr, call-arg]
        _draw_trend(figure.add_subplot(1, 2 if shifts else 1, 1), report)
        if shifts:
            _draw_shifts(figure.add_subplot(1, 2, 2), shifts)
        figure.savefig(image, format="png", dpi=150, metadata={"Software": None})
    return image.getvalue()


def _draw_trend(axes: Axes, report: Report) -> None:
    *past, now = trend_points(report)
    rates, here = [point.rate for point in past], len(past)
    colour = style.STATUS_COLOURS[report.verdict.status]
    axes.plot(rates, color=style.GREY, linewidth=1.8, marker="o", markersize=4.5)
    if past:
        axes.plot(
            [here - 1, here],
            [rates[-1], now.rate],
            color=colour,
            linewidth=1.8,
            linestyle=(0, (3, 2)),
        )
        side = 8 if now.rate <= rates[-1] else -15
        axes.annotate(
            f"{rates[-1]:.0%}",
            (here - 1, rates[-1]),
            (0, side),
            textcoords="offset points",
            ha="center",
            color=MUTED,
        )
    axes.plot(here, now.rate, color=colour, marker="D", markersize=8.5, clip_on=False)
    axes.annotate(
        f"{now.rate:.0%}",
        (here, now.rate),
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
    low, high = min([*rates, now.rate]), max([*rates, now.rate])
    axes.set_ylim(max(low - 0.1, -0.03), min(high + 0.1, 1.06))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_yticks(
        [
            tick
            for tick in axes.get_yticks()
            if max(low - 0.1, 0) <= tick <= min(high + 0.1, 1) + 1e-9
        ]
    )
    axes.grid(axis="y")
    origin = report.trend[-1].origin if report.trend else None
    branch = origin.branch if origin and origin.event != "local" else None
    axes.set_title(f"Pass rate on {style.clipped(branch, 24)}" if branch else "Pass rate")


def _draw_shifts(axes: Axes, shifts: Sequence[Shift]) -> None:
    for row, shift in enumerate(shifts):
        before, after = shift.before.rate or 0, shift.after.rate or 0
        colour = style.VERMILION if after < before else style.BLUE if after > before else style.GREY
        axes.plot([before, after], [row, row], color=colour, linewidth=3, alpha=0.45)
        axes.plot(before, row, marker="o", markersize=7, color="white", markeredgecolor=MUTED)
        axes.plot(after, row, marker="D", markersize=6.5, color=colour)
        axes.annotate(
            f"{shift.before.passed} → {shift.after}"
            if shift.before.total == shift.after.total
            else f"{shift.before} → {shift.after}",
            (1.06, row),
            va="center",
            annotation_clip=False,
            color=INK if after != before else MUTED,
            weight="bold" if after < before else "normal",
        )
        if row and shift.column != shifts[row - 1].column:
            axes.axhline(row - 0.5, color=GRID, linewidth=1)
    names = [shift.name if shift.column else style.title(shift.name) for shift in shifts]
    axes.set_yticks(range(len(shifts)), [style.clipped(name, 22) for name in names], color=INK)
    axes.set_ylim(len(shifts) - 0.4, -0.6)
    axes.set_xlim(-0.04, 1.04)
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    axes.grid(axis="x")
    axes.set_title("By slice" if shifts[0].column else "By check")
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
