"""Labels, checks and mistakes as HTML, for both `report.html` and the dashboard.

The two lead to a row's cases in different ways, so each passes its own function for links.
A page that shows these adds `tags.stylesheet()`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from markupsafe import Markup

from regress.records.verdict import Count, Shift, quoted
from regress.records.words import plural
from regress.report.check_rows import NOT_APPLIED, CheckRow, list_check_rows
from regress.report.labels import Breakdown, Label, Mistake
from regress.report.text import style
from regress.report.text.tags import breakable, fold, join, prose, tag

OPEN_ROWS = 10
# An answer that is longer than this is no label, and would not fit above a column.
MAX_HEADING = 60


class Linked(NamedTuple):
    name: Markup
    # If there is a body, the row opens to show it.
    body: Markup | None = None


# Takes a row's name as HTML and what the row is about, and adds the links to its cases.
AddLinks = Callable[[Markup, Label | Mistake], Linked]


def draw_labels(found: Breakdown, labels: Sequence[Label], add_links: AddLinks) -> Markup:
    """Draws a row for each of `labels`, which may be only some of those in `found`."""
    rows = [
        _draw_shift(add_links(breakable(label.name), label), label.before, label.after)
        for label in labels
    ]
    worse = sum(label.delta < 0 for label in labels[OPEN_ROWS:])
    aside = f", {worse:,} of them worse" if worse else ""
    header = _draw_header(is_compared=found.is_compared)
    return tag("div.rows", header, fold_long_list(rows, found.noun, aside))


def draw_checks(shifts: Sequence[Shift]) -> Markup:
    def draw(row: CheckRow) -> Markup:
        name, kind = Linked(breakable(row.name)), "shift.item" if row.is_item else "shift"
        if not row.is_applied:
            return _draw_row(kind, name, tag("span.track"), tag("span.n.muted", NOT_APPLIED))
        return _draw_shift(name, row.shift.before, row.shift.after, kind)

    rows = map(draw, list_check_rows(shifts))
    return tag("div.rows", _draw_header(is_compared=True), *rows)


def draw_mistakes(mistakes: Sequence[Mistake], add_links: AddLinks) -> Markup:
    def draw_row(mistake: Mistake) -> Markup:
        right, wrong = (tag("code", breakable(x)) for x in (mistake.expected, mistake.answered))
        linked = add_links(join([right, " taken for ", wrong]), mistake)
        return _draw_row("mistake", linked, tag("span.n", mistake.times))

    new = sum(mistake.is_new for mistake in mistakes[OPEN_ROWS:])
    aside = f", {new:,} of them new" if new else ""
    return tag("div.rows", fold_long_list(list(map(draw_row, mistakes)), "mistake", aside))


def draw_matrix(found: Breakdown, most_labels: int) -> Markup | None:
    """Draws a check's confusion matrix. Returns None for slices, or if it would not fit."""
    if found.check is None or len(found.labels) > most_labels:
        return None
    counts = found.matrix()
    labels = sorted({expected for expected, _ in counts})
    answers = list(dict.fromkeys([*labels, *(answered for _, answered in counts)]))
    if len(answers) > most_labels + 2 or max(map(len, answers), default=0) > MAX_HEADING:
        return None
    largest = max((now for _, now in counts.values()), default=0)
    has_baseline = any(mistake.before is not None for mistake in found.mistakes)

    def draw_cell(expected: str, answered: str) -> Markup:
        before, now = counts.get((expected, answered), (None, 0))
        has_changed = has_baseline and before not in (None, now)
        return tag(
            "td.better" if expected == answered else "td.worse",
            f"{now:,}" if now or before else "·",
            tag("small", f" ({before:,})") if has_changed else None,
            style=f"--share:{0.12 + 0.4 * now / largest if now else 0:.0%}",
        )

    caption = f"Confusion matrix of {quoted(found.check)} alone"
    if has_baseline:
        caption += ", with the baseline in brackets"
    header = (tag("th", breakable(name)) for name in ("Expected ↓ Answered →", *answers))
    rows = (
        tag("tr", tag("th", breakable(label)), *(draw_cell(label, answer) for answer in answers))
        for label in labels
    )
    return tag("table.matrix", tag("caption", prose(caption)), tag("tr", *header), *rows)


def fold_long_list(rows: Sequence[Markup], noun: str, aside: str = "") -> Markup:
    """Shows the first rows, and folds the rest under a line that counts them."""
    if len(rows) <= OPEN_ROWS + 2:
        return join(rows)
    rest = plural(len(rows) - OPEN_ROWS, f"more {noun}")
    return join([*rows[:OPEN_ROWS], fold(rest + aside, *rows[OPEN_ROWS:])])


def _draw_header(*, is_compared: bool) -> Markup:
    names = ("○ before ◆ now", "Before → now", "Points") if is_compared else ("", "Passing", "Rate")
    cells = tag("span.track", names[0]), *(tag("span.n", name) for name in names[1:])
    return _draw_row("shift.muted", Linked(Markup()), *cells)


def _draw_shift(linked: Linked, before: Count | None, after: Count, kind: str = "shift") -> Markup:
    """Draws one pass rate on a track, with the baseline's beside it if there is one."""
    now = after.rate
    then = before.rate if before else None
    marks = [] if now is None else [tag("u", style=f"left:{now:.1%}")]
    tone, figure = "same", "" if now is None else style.percent(now)
    if now is not None and then is not None:
        bar = tag("i", style=f"left:{min(then, now):.1%};width:{abs(now - then):.1%}")
        marks = [bar, tag("b", style=f"left:{then:.1%}"), *marks]
        tone = "worse" if now < then else "better" if now > then else "same"
        figure = style.signed(now - then)
    return _draw_row(
        f"{kind}.{tone}",
        linked,
        tag("span.track", tag("span", *marks)),
        tag("span.n", f"{before} → {after}" if before else str(after)),
        tag("span.n.delta", figure),
    )


def _draw_row(kind: str, linked: Linked, *figures: Markup) -> Markup:
    cells = tag("span", linked.name), *figures
    if linked.body is None:
        return tag(f"div.{kind}", tag("div.cells", *cells))
    return tag(f"details.{kind}", tag("summary.cells", *cells), linked.body)
