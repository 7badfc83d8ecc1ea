"""The verdict in a few plain lines."""

from collections.abc import Sequence

from regress.records.verdict import Comparison
from regress.records.words import plural
from regress.report import culprits, labels, shown_cases
from regress.report.check_rows import NOT_APPLIED, CheckRow, list_check_rows
from regress.report.figures import score_rows, usage_rows
from regress.report.listings import Listing
from regress.report.text import names, style
from regress.report.view import METHOD_HEADING, Report

MAX_CASES, MAX_IDS, MAX_MISTAKES, MAX_CHECKS = 5, 8, 5, 30
# Every label that got worse is shown, up to MAX_LABELS. Others fill the table up to MIN_LABELS.
MIN_LABELS, MAX_LABELS = 8, 100
# Past the first few, a case whose score fell takes one line.
MAX_FALLEN_CASES = 50
ELSEWHERE = "in report.html"
Row = tuple[str, str, str, str]


def render(report: Report) -> list[str]:
    """Writes the verdict as lines, of which the first is the headline."""
    comparison, (headline, *rest) = report.verdict.comparison, report.opening
    lines = [headline, *(f"  {text}" for text in (*rest, *(f.text for f in report.open_findings)))]
    notes = [f"  {text}" for text in report.method_notes]
    if comparison is None:
        lines += notes
        worst = report.run.unscored[:1] if report.run else []
        detail = worst[0].samples[0].detail if worst and worst[0].samples else None
        failing = [case.id for case in report.cases.values() if case.pass_rate not in (None, 1)]
        lines += _write_ids(report, "Not passing", failing)
        unscored = [case.id for case in report.cases.values() if case.pass_rate is None]
        lines += _write_ids(report, "Not scored", unscored)
        return lines + (["", f"{worst[0].id}:", detail] if detail else [])

    lines += [*_write_guilty_edits(report), *_write_edit(report)]
    lines += [*_write_scores(report), *_write_checks_and_usage(report, comparison)]
    for found in report.breakdowns:
        lines += _write_breakdown(found)
    for listing in report.losses:
        lines += ["", f"{listing.heading}:", *_write_cases(report, listing)]
    for listing in report.other_changes:
        name = "Excused" if listing.kind == "fragile" else style.title(listing.kind)
        lines += _write_ids(report, name, [c.id for c in listing.changes])
        lines += [f"  {listing.note} {listing.checks_in_words}".rstrip()] if listing.note else []
    return lines + (["", f"{METHOD_HEADING}:", *notes] if notes else [])


def render_blame(report: Report) -> list[str]:
    """Writes only the headline, and what the search for the guilty edit found."""
    blame = report.verdict.blame
    return [report.verdict.headline, "", blame.text if blame else "", *_write_guilty_edits(report)]


def _write_guilty_edits(report: Report) -> list[str]:
    if (blame := report.blame) is None:
        return []
    lines = ["", f"{culprits.heading(blame)}:"]
    lines += [f"  {line}" for line in culprits.write_lines(blame)]
    if report.fix_path:
        lines.append(f"  Fix, for `git apply` at the repository's root: {report.fix_path}")
    return lines


def _write_edit(report: Report) -> list[str]:
    if not (report.edit and report.leads_with_edit):
        return []
    brief = report.edit.brief(culprits.MAX_LINES, culprits.MAX_CHARACTERS)
    return ["", f"{report.edit_heading}:", *(f"  {line}" for line in brief)]


def _write_scores(report: Report) -> list[str]:
    rows = [(row.measure.title, row.before, row.after, row.change) for row in score_rows(report)]
    return _write_table(("", "before", "now", "change"), rows) if rows else []


def _write_checks_and_usage(report: Report, comparison: Comparison) -> list[str]:
    checks = list_check_rows(comparison.checks, MAX_CHECKS) if report.has_pass_rate else []
    rows = list(map(_write_check, checks))
    if checks and (rest := len(comparison.checks) - len(checks)):
        rows.append((f"…and {plural(rest, 'more check')} {ELSEWHERE}", "", "", ""))
    rows += [(*row, "") for row in usage_rows(comparison)]
    return _write_table(("", "before", "now", "points" if checks else ""), rows) if rows else [""]


def _write_check(row: CheckRow) -> Row:
    name = f"  {style.clip(row.name, 68)}" if row.is_item else style.clip(row.name, 40)
    if not row.is_applied:
        return f"{name} ({NOT_APPLIED})", "", "", ""
    return name, str(row.shift.before), str(row.shift.after), row.change


def _write_table(header: Row, rows: Sequence[Row]) -> list[str]:
    name = max(len(row[0]) for row in (header, *rows))
    now = max(10, *(len(row[2]) for row in rows))
    return [
        "",
        *(f"  {n:<{name}} {a:>10} {b:>{now}} {d:>7}".rstrip() for n, a, b, d in (header, *rows)),
    ]


def _write_breakdown(found: labels.Breakdown) -> list[str]:
    shown = found.labels[: min(max(len(found.worse), MIN_LABELS), MAX_LABELS)]
    short = names.short_ids((label.name for label in found.labels), 48)
    rows = [
        (
            style.clip(short[x.name], 100),
            str(x.before or ""),
            str(x.after),
            style.signed(x.delta) if x.before else "",
        )
        for x in shown
    ]
    lines = ["", f"{style.clip(found.title, 40)}: {found.in_words()}. {found.note}".strip()]
    lines += _write_table(("", "before", "now", "points"), rows)[1:]
    if rest := len(found.labels) - len(shown):
        worse = max(len(found.worse) - len(shown), 0) or "none"
        more = plural(rest, f"more {found.noun}")
        lines.append(f"  …and {more} {ELSEWHERE}, of which {worse} got worse.")
    new = [mistake for mistake in found.mistakes if mistake.is_new]
    lines += [
        "  " + style.clip(f"New: {m.expected} taken for {m.answered}, {m.times}", 240)
        for m in new[:MAX_MISTAKES]
    ]
    rest = len(new) - MAX_MISTAKES
    return lines + ([f"  …and {plural(rest, 'more new mistake')} {ELSEWHERE}."] if rest > 0 else [])


def _write_cases(report: Report, listing: Listing) -> list[str]:
    no_text = shown_cases.NO_TEXT if report.run and not report.run.has_text else ""
    lines = [f"  {note}" for note in (listing.note, no_text) if note]
    cases = shown_cases.of_listing(report, listing)
    if not listing.score and len(cases) > MAX_CASES:
        groups, cases = shown_cases.group_by_failure(cases), shown_cases.sort_for_variety(cases)
        ways = [f"  {group.how}: {plural(len(group.cases), 'case')}" for group in groups]
        rest = len(ways) - MAX_IDS
        ways[MAX_IDS:] = [f"  …and {plural(rest, 'more way')} {ELSEWHERE}."] if rest > 0 else []
        lines += [*ways, ""] if len(ways) > 1 else []
    by_check = {change.id for change in listing.changes if change.failed_before}
    for shown in cases[:MAX_CASES]:
        given = shown.input.line(76) if shown.input else ""
        lines.append(f"  {_write_id(report, shown.case.id)}  {given}".rstrip())
        lines += [f"    {shown.record}"] if listing.score or shown.case.id in by_check else []
        lines += [f"    {line}" for line in shown.in_lines(100)]
    most = MAX_FALLEN_CASES if listing.score else MAX_CASES
    for shown in cases[MAX_CASES:most]:
        why = style.clip(shown.reasons[0].reason or "", 100)
        lines.append(f"  {_write_id(report, shown.case.id)}  {shown.record}  {why}".rstrip())
    seen = {shown.case.id for shown in cases[:most]}
    others = [change.id for change in listing.changes if change.id not in seen]
    return lines + _write_ids(report, f"Also {listing.kind}", others)


def _write_ids(report: Report, name: str, ids: Sequence[str]) -> list[str]:
    first = ", ".join(_write_id(report, case_id) for case_id in ids[:MAX_IDS])
    more = f" and {len(ids) - MAX_IDS:,} more {ELSEWHERE}" if len(ids) > MAX_IDS else ""
    return [f"{name} ({len(ids):,}): {first}{more}"] if ids else []


def _write_id(report: Report, case_id: str) -> str:
    return style.clip(report.short_ids[case_id], 200) + report.mark(case_id)
