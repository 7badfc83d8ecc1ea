"""The pull-request comment and the job summary.

Text from users and models appears only as code, where GitHub neither pings, links nor loads.
"""

from bisect import bisect
from collections.abc import Iterable, Sequence
from html import escape
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import quote

from regress.records.drafted import list_marks
from regress.records.verdict import Blame, Comparison, Culprit
from regress.records.words import plural
from regress.report import culprits, labels, shown_cases
from regress.report.check_rows import NOT_APPLIED, CheckRow, list_check_rows
from regress.report.differences import Difference
from regress.report.figures import ScoreRow, score_rows, usage_rows
from regress.report.listings import Listing
from regress.report.measures import measure_of
from regress.report.shown_cases import NO_TEXT, ShownCase
from regress.report.text import style
from regress.report.text.spans import block, code, fold, prose, without_markers
from regress.report.view import METHOD_HEADING, Report

# GitHub refuses 65,536 characters. Counting bytes keeps us under that however it counts.
MAX_BYTES = 60_000
# A longer edit is folded.
OPEN_EDIT_LINES = 12
OPEN_CASES, MAX_REASONS, MAX_GROUPS = 5, 4, 8
ELSEWHERE = "in `report.html`"
_TOO_LONG = f"The rest is too long for a comment, and is {ELSEWHERE}.\n"


class Room(NamedTuple):
    """How much the comment may show. Smaller ones are tried in turn until the comment fits."""

    # The cases that are shown with their answers.
    cases: int
    # The characters of one text.
    characters: int
    # The rows or ids of one list.
    rows: int


_ROOMS = (
    Room(30, 400, 250),
    Room(15, 400, 160),
    Room(10, 200, 100),
    Room(5, 120, 40),
    Room(3, 60, 10),
    Room(0, 40, 2),
)


def render(report: Report, most_bytes: int = MAX_BYTES, *, is_one_of_many: bool = False) -> str:
    """Of many suites, a table has each one's headline, so its name stands in that place."""
    headline, *rest = map(prose, report.opening)
    title = code(report.suite) if is_one_of_many else headline
    heading = f"### {report.icon} {title}\n\n{' '.join(rest)}".rstrip()
    for room in _ROOMS:
        sections = [f"{part}\n" for part in (heading, *_write_sections(report, room)) if part]
        sizes = list(accumulate(len(section.encode()) + 1 for section in sections))
        if sizes[-1] <= most_bytes:
            return "\n".join(sections)
    return "\n".join([*sections[: bisect(sizes, most_bytes)], _TOO_LONG])


def suggestion(undone: Sequence[Culprit], old_text: Sequence[str]) -> str:
    """Writes a review comment that restores `old_text`, unchanged since GitHub commits it."""
    cases = list(dict.fromkeys(case for culprit in undone for case in culprit.cases))
    subject = "This edit" if len(undone) == 1 else "These edits"
    harm = f"harmed {culprits.describe_harmed(cases)}" if cases else "helped cause the drop"
    said = prose(f"{subject} {harm}. This suggestion restores the old text:")
    return f"{said}\n\n{block('suggestion', old_text)}\n"


def _write_sections(report: Report, room: Room) -> Iterable[str]:
    comparison = report.verdict.comparison
    icons = {"fail": "❌ ", "warn": "⚠️ ", "note": ""}
    findings = [f"- {icons[f.level]}{prose(f.text)}" for f in report.open_findings]
    yield "\n".join(findings[: room.cases + 5]) + count_rest(
        len(findings) - room.cases - 5, "more note"
    )
    if report.blame:
        yield from _write_guilty_edits(report.blame, room)
    yield _write_edit(report, room)
    if report.chart_url:
        yield f"![{_describe_chart(report)}]({quote_url(report.chart_url)})"
    for listing in report.losses:
        yield from write_losses(report, listing, room)
    for listing in report.other_changes:
        yield write_other_changes(report, listing, room)
    if comparison is None:
        yield write_not_passing(report, room)
    for found in report.breakdowns[: room.rows]:
        yield write_breakdown(report, found, room)
    yield count_rest(len(report.breakdowns) - room.rows, "more column").strip()
    if comparison:
        yield _write_figures(report, comparison, room)
    if notes := report.method_notes:
        yield fold(METHOD_HEADING, "\n".join(f"- {prose(text)}" for text in notes))
    yield _write_footer(report)
    if report.command:
        yield "To reproduce it:"
        yield without_markers(block("sh", [report.command]))


def _write_guilty_edits(blame: Blame, room: Room) -> Iterable[str]:
    yield f"#### {culprits.heading(blame)}"
    for edit in culprits.list_edits(blame):
        yield prose(edit.caption)
        yield edit.diff.markdown(room.cases // 2 + 1, room.characters) if edit.diff else ""


def _write_edit(report: Report, room: Room) -> str:
    if (edit := report.further_edit) is None:
        return ""
    body = edit.markdown(room.cases + 1, room.characters)
    if not report.leads_with_edit or edit.size > OPEN_EDIT_LINES:
        return fold(f"{report.edit_heading}: {plural(edit.size, 'line')} removed or added", body)
    return f"#### {report.edit_heading}\n\n{body}"


def _write_figures(report: Report, comparison: Comparison, room: Room) -> str:
    """Writes the folded scores, checks and usage.

    In a table a long name would push its figures off a phone's screen, so names stand in lists.
    """
    parts = {}
    if scores := score_rows(report):
        rows = "\n".join(map(_write_score, scores[: room.rows]))
        parts["scores"] = rows + count_rest(len(scores) - room.rows, "more score")
    if report.has_pass_rate and comparison.checks:
        rows = "\n".join(map(_write_check, list_check_rows(comparison.checks, room.rows)))
        rest = count_rest(len(comparison.checks) - room.rows, "more check")
        parts["checks"] = f"Each check, in points of pass rate:\n\n{rows}{rest}"
    if usage := usage_rows(comparison):
        table = (["Usage", "Before", "Now"], [":--", "--:", "--:"], *usage)
        parts["usage"] = "\n".join(f"| {' | '.join(cells)} |" for cells in table)
    title = " and ".join(", ".join(parts).rsplit(", ", 1))
    return fold(style.title(title), "\n\n".join(parts.values())) if parts else ""


def _write_check(row: CheckRow) -> str:
    name, shift = f"{'  -' if row.is_item else '-'} {code(row.name)}", row.shift
    if not row.is_applied:
        return f"{name} {NOT_APPLIED}"
    change = f" **{row.change}**" if row.change else ""
    broke = f" · broke on {plural(len(shift.broken), 'case')}" if shift.broken else ""
    return f"{name}{change} · {shift.before} → {shift.after}{broke}"


def _write_score(row: ScoreRow) -> str:
    figures = " → ".join(filter(None, [row.before, row.after]))
    return f"- {code(row.measure.check)} {row.measure.name} **{row.change}** · {figures}"


def _write_footer(report: Report) -> str:
    run = report.run
    about = [f"Suite {code(report.suite)}"] if report.suite else []
    if run:
        about.append(code(run.target.model or run.target.label))
        about += [f"commit {code(run.origin.commit[:7])}"] if run.origin.commit else []
        about.append(prose(report.spend()))
    about += [f"[{name}]({quote_url(url)})" for name, url in report.all_links.items()]
    lines = [NO_TEXT if run and not (run.has_text or report.losses) else "", " · ".join(about)]
    return f"<sub>{'<br>'.join(filter(None, lines))}</sub>"


def _describe_chart(report: Report) -> str:
    if score := report.lead_score:
        # The check's name is left out, as an image's description cannot hold a code span.
        measure = measure_of(score)
        before = "" if score.is_preference else f"{measure.show(score.before)} before, "
        return f"Chart of the {measure.name}: {before}{measure.show(score.after)} now"
    if not report.has_pass_rate:
        return "No answers have been compared yet"
    comparison = report.verdict.comparison
    before = f"{style.percent(comparison.before.rate)} before, " if comparison else ""
    return (
        "Chart of the pass rate: "
        f"{before}{style.percent(report.run.screened.rate if report.run else None)} now"
    )


def quote_url(url: str) -> str:
    return quote(url, safe=":/?=&%#")


def write_losses(report: Report, listing: Listing, room: Room) -> Iterable[str]:
    cases = shown_cases.of_listing(report, listing)
    yield f"#### {prose(listing.heading)}"
    yield listing.note
    groups = (
        shown_cases.group_by_failure(cases) if len(cases) > OPEN_CASES and not listing.score else []
    )
    if len(groups) > 1:
        rows = [f"- {prose(g.how)}: {plural(len(g.cases), 'case')}" for g in groups]
        yield "\n".join(rows[:MAX_GROUPS]) + count_rest(len(rows) - MAX_GROUPS, "more way")
    first = (shown_cases.sort_for_variety(cases) if groups else cases)[: room.cases]
    if report.run and not report.run.has_text:
        yield shown_cases.NO_TEXT
    yield _write_cases(report, first[:OPEN_CASES], room)
    if rest := first[OPEN_CASES:]:
        which = f"The next {len(rest):,} of {len(cases):,}"
        is_all = len(first) == len(cases)
        yield fold(
            plural(len(rest), "more case") if is_all else which, _write_cases(report, rest, room)
        )
    if len(first) < len(cases):
        body = _write_groups(report, groups or shown_cases.group_by_failure(cases), room)
        yield fold("The cases' ids, by how they failed", body)


def write_other_changes(report: Report, listing: Listing, room: Room) -> str:
    cases = shown_cases.of_listing(report, listing)
    return fold(
        listing.heading, f"{listing.note}\n\n{_write_first_few(report, cases, room)}".strip()
    )


def write_not_passing(report: Report, room: Room) -> str:
    """Folds the cases that fail, and apart from them those that could not be scored."""
    if (run := report.run) is None:
        return ""
    failing = [case for case in run.cases if case.pass_rate not in (None, 1)]
    return "\n\n".join(
        fold(
            f"{plural(len(cases), 'case')} {words}",
            _write_first_few(report, shown_cases.of_run(run, cases), room),
        )
        for words, cases in (("not passing", failing), ("not scored", run.unscored))
        if cases
    )


def write_breakdown(report: Report, found: labels.Breakdown, room: Room) -> str:
    """Writes the labels as a list. In a table, a long one would push its figures off a phone."""

    def row(label: labels.Label) -> str:
        figures = f"· {label.after}"
        if label.before:
            figures = f"**{style.signed(label.delta)}** · {label.before} → {label.after}"
        broken = (
            f" · broke {_write_ids(report, label.broken, room.cases // 5)}" if label.broken else ""
        )
        return f"- {code(label.name, 100)} {figures}{broken if room.cases >= 5 else ''}"

    def mistake(made: labels.Mistake) -> str:
        return f"- {code(made.expected, 100)} taken for {code(made.answered, 100)}: {made.times}"

    unit = "In points of pass rate, worst first." if found.is_compared else "Worst first."
    shown, left = found.labels[: room.rows], found.labels[room.rows :]
    worse = sum(label.delta < 0 for label in left)
    aside = f", of which {worse:,} got worse," if worse else ""
    rest = count_rest(len(left), f"more {found.noun}", aside)
    parts = [f"{unit} {found.note}".strip(), "\n".join(map(row, shown)) + rest]
    for heading, mistakes in found.mistakes_by_age().items():
        rows = "\n".join(map(mistake, mistakes[: room.rows // 2]))
        parts += [
            f"**{heading}**",
            rows + count_rest(len(mistakes) - room.rows // 2, "more mistake"),
        ]
    title = escape(style.clip(found.title, 60))
    return fold(f"<code>{title}</code>: {found.in_words()}", "\n\n".join(parts))


def count_rest(count: int, noun: str, aside: str = "") -> str:
    return f"\n\n…and {plural(count, noun)}{aside} {ELSEWHERE}." if count > 0 else ""


def _write_first_few(report: Report, cases: Sequence[ShownCase], room: Room) -> str:
    most = room.cases // 3
    written = [_write_cases(report, cases[:most], room)] if most else []
    if rest := [shown.case.id for shown in cases[most:]]:
        ids = _write_ids(report, rest, room.rows)
        written.append(f"Also {ids}, {ELSEWHERE}." if most else f"{ids}, {ELSEWHERE}.")
    return "\n\n".join(written)


def _write_groups(report: Report, groups: Sequence[shown_cases.Group], room: Room) -> str:
    rows, left = [], 3 * room.rows
    for group in groups[: room.rows]:
        ids = [shown.case.id for shown in group.cases]
        rows.append(f"- {prose(group.how)}: {_write_ids(report, ids, max(left, 1))}")
        left -= len(ids)
    cut = f"\n\nEvery one is {ELSEWHERE}, with its answers."
    return "\n".join(rows) + (count_rest(len(groups) - room.rows, "more way") or cut)


def _write_ids(report: Report, ids: Sequence[str], most: int) -> str:
    rest = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    named = (code(report.short_ids[id_], 200) + report.mark(id_) for id_ in ids[:most])
    return ", ".join(named) + rest


def _write_cases(report: Report, cases: Sequence[ShownCase], room: Room) -> str:
    """Writes each case with its answers, or on one line if the run stores no text."""
    if report.run and not report.run.has_text:
        return "\n".join(
            f"- {_write_heading(report, shown)}: {_write_checks(shown)}." for shown in cases
        )
    return "\n\n".join(_write_case(report, shown, room) for shown in cases)


def _write_heading(report: Report, shown: ShownCase) -> str:
    name = code(report.short_ids[shown.case.id], 200)
    marks = (f"**{mark}**" for mark in list_marks(shown.case))
    parts = [f"**{name}**", *marks, prose(shown.record)]
    return " · ".join(filter(None, parts))


def _write_checks(shown: ShownCase) -> str:
    said = [_write_outcome(reason) for reason in shown.reasons[:MAX_REASONS]]
    if (rest := len(shown.reasons) - MAX_REASONS) > 0:
        said.append(f"and {plural(rest, 'more check')}")
    return ", ".join(said) or "failed"


def _write_outcome(reason: Difference) -> str:
    return f"{code(reason.check)} {reason.outcome}".strip()


def _write_case(report: Report, shown: ShownCase, room: Room) -> str:
    lines = [_write_heading(report, shown)]
    if shown.input:
        lines.append(f"- Input: {shown.input.markdown(room.characters)}")
    answers = shown.answers.markdown(room.characters)
    lines += [f"- {name}: {text}" for name, text in answers.items()]
    if parting := shown.find_parting():
        number, sides = parting
        lines.append(f"- The conversations first differ at step {number}:")
        brief = sides.markdown(room.characters // 2)
        lines += [f"  - {name.lower()}: {text}" for name, text in brief.items()]
    for reason in shown.reasons[:MAX_REASONS]:
        lines += _write_reason(shown, reason, room.characters)
    if (rest := len(shown.reasons) - MAX_REASONS) > 0:
        lines.append(f"- …and {plural(rest, 'more check')}")
    return "\n".join(lines)


def _write_reason(shown: ShownCase, reason: Difference, most: int) -> list[str]:
    said = ", ".join(f"{name} {x.markdown(most)}" for name, x in shown.values(reason).items())
    below = [f"{name.lower()}: {text}" for name, text in shown.parts(reason).markdown(most).items()]
    why = reason.reason and f"{reason.source}: {code(reason.reason, most)}"
    line = f"- {_write_outcome(reason)}: {said}" if said else f"- {_write_outcome(reason)}"
    if why and not (said or below):
        return [f"{line} · {why}"]
    below += [why] if why else []
    return [line, *(f"  - {part}" for part in below)]
