"""The pull-request comment and the job summary.

Text from users and models appears only as code, where GitHub neither pings, links nor loads.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from regress.records.blame import Blame, Culprit
from regress.records.verdict import Comparison, Shift
from regress.records.words import plural
from regress.report import culprits, style
from regress.report.differences import Difference, differences
from regress.report.figures import most_moved, score_rows, usage_rows
from regress.report.listings import Listing
from regress.report.measures import measure_of
from regress.report.spans import block, cell, code, prose, without_markers
from regress.report.view import Report

# GitHub refuses 65,536 characters. Counting bytes keeps us under that however it counts.
MAX_BYTES = 60_000
OPEN_CASES = 5


class Room(NamedTuple):
    cases: int
    characters: int


_ROOMS = (Room(30, 400), Room(20, 200), Room(10, 120), Room(3, 60), Room(0, 40))


def render(report: Report) -> str:
    bodies = ("\n\n".join(filter(None, _sections(report, room))) + "\n" for room in _ROOMS)
    return next(body for body in bodies if len(body.encode()) <= MAX_BYTES)


def suggestion(blame: Blame, undone: Sequence[Culprit], old_text: Sequence[str]) -> str:
    """A review comment. The old text is exact, since GitHub commits it."""
    cases = list(dict.fromkeys(case for culprit in undone for case in culprit.cases))
    subject = "This edit" if len(undone) == 1 else "These edits"
    harm = f"{subject} harmed {culprits.harmed(cases)}. " if cases else ""
    said = f"{prose(harm + blame.text)} This restores the old text:"
    return f"{said.lstrip()}\n\n{block('suggestion', old_text)}\n"


def _sections(report: Report, room: Room) -> Iterable[str]:
    verdict, comparison = report.verdict, report.verdict.comparison
    yield f"### {report.icon} {prose(verdict.headline)}"
    icons = {"fail": "❌ ", "warn": "⚠️ ", "note": ""}
    yield "\n".join(f"- {icons[f.level]}{prose(f.text)}" for f in report.findings[: room.cases + 5])
    if report.blame:
        yield from _guilty_edits(report.blame, room)
    if report.chart_url:
        yield f"![{_chart_description(report)}]({_url(report.chart_url)})"
    if comparison:
        for listing in report.losses:
            yield from _in_full(report, listing, room)
        for listing in report.other_changes:
            yield _folded(listing.heading, _brief(report, listing, room))
        yield _figures(report, comparison, room)
    elif failing := [case for case in report.cases.values() if case.pass_rate != 1]:
        worst = [
            (c.id, min(c.samples, key=lambda s: bool(s.passed))) for c in failing[: room.cases]
        ]
        cases = [
            _case(report, case_id, "", _reasons(differences(None, sample, report.run), room), room)
            for case_id, sample in worst
        ]
        yield _folded(
            f"{plural(len(failing), 'case')} not passing",
            "\n\n".join(cases) + _more(len(failing), room),
        )
    if verdict.status == "fail" and report.run and report.run.origin.trigger.reads_label:
        yield (
            "If this drop is intended, add the label `regression-accepted` and run the check again."
        )
    yield _footer(report)
    if report.command:
        yield "To reproduce it:"
        yield without_markers(block("sh", [report.command]))


def _guilty_edits(blame: Blame, room: Room) -> Iterable[str]:
    yield f"#### {culprits.heading(blame)}"
    for edit in culprits.edits(blame, room.cases // 2 + 1, room.characters):
        yield prose(edit.caption)
        if edit.diff:
            yield without_markers(block("diff", list(map(str, edit.diff))))
    yield prose(blame.text)


def _in_full(report: Report, listing: Listing, room: Room) -> Iterable[str]:
    describe = _both_answers if listing.score else _reasons
    cases = []
    for change in listing.changes[: room.cases]:
        details = describe(listing.differences(change, report.run), room)
        cases.append(_case(report, change.id, listing.record_of(change), details, room))
    yield f"#### {prose(listing.heading)}"
    yield from cases[:OPEN_CASES]
    if rest := len(listing.changes) - len(cases[:OPEN_CASES]):
        more = "\n\n".join(cases[OPEN_CASES:]) + _more(len(listing.changes), room)
        yield _folded(plural(rest, "more case" if listing.score else "more broken case"), more)


def _case(report: Report, case_id: str, record: str, details: Sequence[str], room: Room) -> str:
    case = report.cases[case_id]
    heading = [f"**{code(case_id, 60)}**", "**must pass**" * case.must_pass, record]
    lines = [" · ".join(filter(None, heading))]
    if given := report.input_of(case_id):
        lines.append(f"- Input: {code(given, room.characters)}")
    return "\n".join([*lines, *details])


def _both_answers(reasons: Sequence[Difference], room: Room) -> list[str]:
    [found] = reasons
    named = (
        ("Expected", found.expected),
        ("Before", found.before),
        ("**Now**", found.after),
        ("Judge's reason" if found.by_judge else "Why", found.reason),
    )
    return [f"- {name}: {code(text, room.characters)}" for name, text in named if text]


def _reasons(reasons: Sequence[Difference], room: Room) -> list[str]:
    lines = []
    for found in reasons[:4]:
        named = (("expected", found.expected), ("before", found.before), ("**now**", found.after))
        parts = [
            f"{name} {code(text, room.characters)}" for name, text in named if text is not None
        ]
        label = code(found.check) + (f" scored {found.grades}" if found.grades else "")
        is_long = sum(map(len, parts)) > 110
        if found.reason:
            who = "judge's reason" if found.by_judge else "why"
            parts.append(f"{who}: {code(found.reason, room.characters)}")
        if is_long or found.reason:
            lines += [f"- {label}", *(f"  - {part}" for part in parts)]
        else:
            lines.append(f"- {label}: {' · '.join(parts) or 'failed'}")
    return lines


def _brief(report: Report, listing: Listing, room: Room) -> str:
    lines = [listing.note, ""] if listing.note else []
    lines += [
        f"- {code(change.id, 60)} {listing.record_of(change)}"
        + (
            f": {code(given, room.characters // 3)}"
            if (given := report.input_of(change.id))
            else ""
        )
        for change in listing.changes[: room.cases]
    ]
    return "\n".join(lines) + _more(len(listing.changes), room)


def _figures(report: Report, comparison: Comparison, room: Room) -> str:
    subjects, tables = [], []
    if scores := score_rows(report)[: room.cases]:
        rows = [
            [f"{cell(row.measure.check)} {row.measure.kind}", row.before, row.after, row.change]
            for row in scores
        ]
        subjects.append("scores")
        tables.append(_table(["Score", "Before", "Now", "Change"], rows))
    if report.has_pass_rate:
        subjects += ["checks", "slices"]
        tables.append(_passing_table(comparison, room))
    tables.append(_table(["Usage", "Before", "Now"], usage_rows(comparison)))
    return _folded(style.title(", ".join([*subjects, "latency and cost"])), "\n\n".join(tables))


def _passing_table(comparison: Comparison, room: Room) -> str:
    def row(label: str, shift: Shift) -> list[str]:
        return [label, str(shift.before), str(shift.after), style.signed(shift.delta)]

    overall = Shift(name="", before=comparison.before, after=comparison.after)
    rows = [row("**All cases**", overall)]
    rows += [row(f"Check {cell(s.name)}", s) for s in comparison.checks[: room.cases]]
    rows += [
        row(f"{cell(s.column or '')} = {cell(s.name)}", s)
        for s in most_moved(comparison.slices, room.cases)
    ]
    return _table(["Passing", "Before", "Now", "Points"], rows)


def _footer(report: Report) -> str:
    run = report.run
    about = [f"Suite {code(report.suite)}"] if report.suite else []
    if run:
        about += [code(run.target.model)] if run.target.model else []
        about += [f"commit {code(run.origin.commit[:7])}"] if run.origin.commit else []
        about.append(prose(report.spend()))
    about += [f"[{name}]({_url(url)})" for name, url in report.links.items()]
    lines = [" ".join(map(prose, report.facts())), " · ".join(about)]
    return f"<sub>{'<br>'.join(filter(None, lines))}</sub>"


def _chart_description(report: Report) -> str:
    if score := report.lead_score:
        # The check's name is left out, as an image's description cannot hold a code span.
        measure = measure_of(score)
        before = "" if score.is_preference else f"{measure.show(score.before)} before, "
        return f"Chart of the {measure.kind}: {before}{measure.show(score.after)} now"
    if not report.has_pass_rate:
        return "No answers have been compared yet"
    comparison = report.verdict.comparison
    before = f"{style.percent(comparison.before.rate)} before, " if comparison else ""
    return (
        "Chart of the pass rate: "
        f"{before}{style.percent(report.run.screened.rate if report.run else None)} now"
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = [":--", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _more(total: int, room: Room) -> str:
    return f"\n\n…and {total - room.cases:,} more in the stored run." if total > room.cases else ""


def _url(url: str) -> str:
    return quote(url, safe=":/?=&%#")
