"""The verdict in a few plain lines."""

from regress.records.verdict import Shift
from regress.report import style
from regress.report.differences import differences
from regress.report.figures import most_moved, usage_rows
from regress.report.view import Report, broken_heading

MAX_CASES, MAX_SLICES, MAX_IDS = 5, 8, 8


def render(report: Report) -> list[str]:
    """The first line is the headline."""
    comparison = report.verdict.comparison
    lines = [report.verdict.headline, *(f"  {f.text}" for f in report.findings)]
    lines += [f"  {fact}" for fact in report.facts()]
    if comparison is None:
        worst = report.run.unscored[:1] if report.run else []
        detail = worst[0].samples[0].detail if worst and worst[0].samples else None
        return lines + (["", f"{worst[0].id}:", detail] if detail else [])

    shifts = [*comparison.checks, *most_moved(comparison.slices, MAX_SLICES)]
    rows = [(_name(s), str(s.before), str(s.after), style.signed(s.delta)) for s in shifts]
    rows += [(*row, "") for row in usage_rows(comparison) if set(row[1:]) != {style.UNKNOWN}]
    width = max((len(row[0]) for row in rows), default=0)
    table = [("", "before", "now", "points"), *rows] if rows else []
    lines += ["", *(f"  {n:<{width}} {a:>10} {b:>10} {d:>7}".rstrip() for n, a, b, d in table)]

    if comparison.broken:
        lines += ["", f"{broken_heading(comparison)}:"]
    for change in comparison.broken[:MAX_CASES]:
        given = style.clipped(report.input_of(change.id), 76)
        lines.append(f"  {style.clipped(change.id, 40)}  {given}".rstrip())
        for found in differences(change.before, change.after, report.run):
            named = (
                ("scored", found.grades),
                ("expected", found.expected),
                ("before", found.before),
                ("now", found.after),
            )
            said = ", ".join(f"{name} {style.clipped(text, 50)}" for name, text in named if text)
            lines.append(f"    {style.clipped(found.check, 60)}: {said}")
            if found.reason and change.after.crashed:
                lines += [f"      {line}" for line in found.reason.splitlines()[:20]]
            elif found.reason:
                who = "judge" if found.grades else "why"
                lines.append(f"      {who}: {style.clipped(found.reason, 100)}")
    for name, changes in (
        ("Also broken", comparison.broken[MAX_CASES:]),
        ("Fixed", comparison.fixed),
        ("Flaky", comparison.flaky),
    ):
        if changes:
            ids = ", ".join(style.clipped(change.id, 40) for change in changes[:MAX_IDS])
            lines.append(f"{name} ({len(changes):,}): {ids}{', …' * (len(changes) > MAX_IDS)}")
    return lines


def _name(shift: Shift) -> str:
    return style.clipped(f"{shift.column}: {shift.name}" if shift.column else shift.name, 40)
