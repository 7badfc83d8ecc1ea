"""The verdict in a few plain lines."""

from collections.abc import Sequence

from regress.records.verdict import CaseChange, Comparison, Shift
from regress.report import culprits, style
from regress.report.differences import Difference
from regress.report.figures import most_moved, score_rows, usage_rows
from regress.report.listings import Listing
from regress.report.view import Report

MAX_CASES, MAX_SLICES, MAX_IDS = 5, 8, 8
Row = tuple[str, str, str, str]


def render(report: Report) -> list[str]:
    """The first line is the headline."""
    comparison = report.verdict.comparison
    lines = [report.verdict.headline, *(f"  {f.text}" for f in report.findings)]
    lines += [f"  {fact}" for fact in report.facts()]
    if comparison is None:
        worst = report.run.unscored[:1] if report.run else []
        detail = worst[0].samples[0].detail if worst and worst[0].samples else None
        return lines + (["", f"{worst[0].id}:", detail] if detail else [])

    lines += [*guilty_edits(report), *_scores_table(report), *_passing_table(report, comparison)]
    for listing in report.losses:
        lines += ["", f"{listing.heading}:", *_cases(report, listing)]
    for listing in report.other_changes:
        lines += _ids(style.title(listing.kind), listing.changes)
        lines += [f"  {listing.note}"] if listing.note else []
    return lines


def render_blame(report: Report) -> list[str]:
    """Only the headline, and what the search for the guilty edit found."""
    blame = report.verdict.blame
    return [report.verdict.headline, *(guilty_edits(report) or ["", blame.text if blame else ""])]


def guilty_edits(report: Report) -> list[str]:
    if (blame := report.blame) is None:
        return []
    lines = ["", f"{culprits.heading(blame)}:"]
    for edit in culprits.edits(blame):
        lines += [f"  {edit.caption}", *(f"    {line}" for line in edit.diff)]
    lines.append(f"  {blame.text}")
    if report.fix_path:
        lines.append(f"  Fix, for `git apply` at the repository's root: {report.fix_path}")
    return lines


def _scores_table(report: Report) -> list[str]:
    rows = [(row.measure.title, row.before, row.after, row.change) for row in score_rows(report)]
    return _table(("", "before", "now", "change"), rows) if rows else []


def _passing_table(report: Report, comparison: Comparison) -> list[str]:
    shifts = [*comparison.checks, *most_moved(comparison.slices, MAX_SLICES)]
    shifts = shifts if report.has_pass_rate else []
    rows = [(_name(s), str(s.before), str(s.after), style.signed(s.delta)) for s in shifts]
    rows += [(*row, "") for row in usage_rows(comparison) if set(row[1:]) != {style.UNKNOWN}]
    return _table(("", "before", "now", "points" if shifts else ""), rows) if rows else [""]


def _table(header: Row, rows: Sequence[Row]) -> list[str]:
    name, now = max(len(row[0]) for row in rows), max(10, *(len(row[2]) for row in rows))
    return [
        "",
        *(f"  {n:<{name}} {a:>10} {b:>{now}} {d:>7}".rstrip() for n, a, b, d in (header, *rows)),
    ]


def _cases(report: Report, listing: Listing) -> list[str]:
    lines = []
    for change in listing.changes[:MAX_CASES]:
        given = style.clipped(report.input_of(change.id), 76)
        lines.append(f"  {style.clipped(change.id, 40)}  {given}".rstrip())
        for found in listing.differences(change, report.run):
            if listing.score:
                lines += [f"    {listing.record_of(change)}", *_both_answers(found)]
            else:
                lines.append(_in_one_line(found))
            if found.reason and change.after.crashed:
                lines += [f"      {line}" for line in found.reason.splitlines()[:20]]
            elif found.reason:
                who = "judge" if found.by_judge else "why"
                lines.append(f"      {who}: {style.clipped(found.reason, 100)}")
    return lines + _ids(f"Also {listing.kind}", listing.changes[MAX_CASES:])


def _both_answers(found: Difference) -> list[str]:
    named = ("before", found.before), ("now", found.after)
    return [f"      {name}: {style.clipped(text, 100)}" for name, text in named if text]


def _in_one_line(found: Difference) -> str:
    named = (
        ("scored", found.grades),
        ("expected", found.expected),
        ("before", found.before),
        ("now", found.after),
    )
    said = ", ".join(f"{name} {style.clipped(text, 50)}" for name, text in named if text)
    return f"    {style.clipped(found.check, 60)}: {said}"


def _ids(name: str, changes: Sequence[CaseChange]) -> list[str]:
    ids = ", ".join(style.clipped(change.id, 40) for change in changes[:MAX_IDS])
    more = ", …" if len(changes) > MAX_IDS else ""
    return [f"{name} ({len(changes):,}): {ids}{more}"] if changes else []


def _name(shift: Shift) -> str:
    return style.clipped(f"{shift.column}: {shift.name}" if shift.column else shift.name, 40)
