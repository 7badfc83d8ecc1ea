"""Many suites in one comment, and on a terminal. One suite is shown as its own report."""

from collections.abc import Sequence
from html import escape

from regress.records.verdict import quoted
from regress.records.words import plural
from regress.report.formats import markdown, terminal
from regress.report.overview import MAX_NAMED, Entry, Overview
from regress.report.text import style
from regress.report.text.spans import code, fold, prose
from regress.report.view import Report

# With less room than this, a suite's evidence would hold no case.
LEAST_BYTES = 4000
# Kept for the footer, and for the sentences that say what was left out.
RESERVED_BYTES = 2000
# The evidence for one suite fills a screen.
MAX_UNFOLDED = 3


def render_markdown(overview: Overview, most_bytes: int = markdown.MAX_BYTES) -> str:
    """Writes the table of changed suites, and then as much of their evidence as fits."""
    if overview.only:
        return markdown.render(overview.only)
    changed = overview.changed
    log = overview.links.get("Job log")
    rest = f"in [the job's summary]({markdown.quote_url(log)})" if log else "in each suite's report"
    if most_bytes > markdown.MAX_BYTES:
        rest = "in the job's log, and in each suite's `report.html`"
    parts = [f"## {overview.worst_first[0].report.icon} {prose(overview.headline)}"]
    parts.append(prose(" ".join(overview.opening[1:])))
    groups = _group_same_errors(changed)
    if rows := _take(list(map(_write_row, groups)), most_bytes // 2):
        parts.append("\n".join(["| | Suite | Verdict |", "|---|:--|:--|", *rows]))
    if left_out := sum(map(len, groups[len(rows) :])):
        parts.append(f"The table leaves out {plural(left_out, 'more suite')}, to be found {rest}.")
    findings = [*_count_unchanged(overview), *(finding.text for finding in overview.findings)]
    findings += [
        f"{quoted(entry.name)}: {finding.text}"
        for entry in changed
        for finding in entry.report.findings
        if finding.is_advice
    ]
    notes = _take([f"- {prose(text)}" for text in findings], most_bytes // 5)
    parts.append("\n".join(notes))
    if left_out := len(findings) - len(notes):
        parts.append(f"…and {plural(left_out, 'more note')} {rest}.")

    # The row of an error that is one sentence has said it all.
    others = overview.with_reports(Report.without_advice).changed
    detailed = [entry for entry in others if entry.report.run or entry.report.findings]
    evidence = _write_evidence(detailed, most_bytes - RESERVED_BYTES - sum(map(_size, parts)))
    parts += evidence
    if left_out := len(detailed) - len(evidence):
        suites = plural(left_out, "more suite")
        parts.append(f"The evidence for {suites} does not fit here, and is {rest}.")
    links = (f"[{name}]({markdown.quote_url(url)})" for name, url in overview.links.items())
    parts.append(f"<sub>{' · '.join([f'In all: {prose(overview.spend())}', *links])}</sub>")
    return "\n\n".join(filter(None, parts)) + "\n"


def render_lines(overview: Overview) -> list[str]:
    """Writes the verdict as lines, of which the first is the headline."""
    if overview.only:
        return terminal.render(overview.only)
    changed = overview.changed
    width = max((len(entry.name) for entry in changed), default=0)
    lines = [overview.headline, *(f"  {text}" for text in overview.opening[1:])]
    lines += [f"  {entry.name:<{width}}  {entry.report.verdict.headline}" for entry in changed]
    lines += [f"  {finding.text}" for finding in overview.findings]
    for entry in changed:
        report = entry.report
        details = terminal.render(report)[1:]
        if entry.status == "pass":
            details = [f"  {finding.text}" for finding in report.open_findings]
        if details:
            lines += ["", f"== {entry.name} ({entry.config})", *details]
    return lines


def _count_unchanged(overview: Overview) -> list[str]:
    count = sum(entry.status == "skipped" and entry.has_tests for entry in overview.entries)
    return [f"Skipped, with no model call: {plural(count, 'unchanged suite')}."] if count else []


def _group_same_errors(entries: Sequence[Entry]) -> list[list[Entry]]:
    """One outage takes one row, so that it does not push a regression out of sight."""
    groups: dict[str, list[Entry]] = {}
    for index, entry in enumerate(entries):
        key = entry.report.verdict.headline if entry.status == "error" else str(index)
        groups.setdefault(key, []).append(entry)
    return list(groups.values())


def _write_row(entries: Sequence[Entry]) -> str:
    report, names = entries[0].report, ", ".join(code(entry.name) for entry in entries[:MAX_NAMED])
    if (rest := len(entries) - MAX_NAMED) > 0:
        names += f" and {rest:,} more"
    # Even within code, a bar would end the cell.
    names, headline = (text.replace("|", "¦") for text in (names, report.verdict.headline))
    return f"| {report.icon} | {names} | {prose(headline)} |"


def _write_evidence(entries: Sequence[Entry], room: int) -> list[str]:
    """Shares the room among the suites that did not pass, and gives what is left to the others."""
    written: list[str] = []
    for index, entry in enumerate(entries):
        if room < LEAST_BYTES:
            break
        waiting = entries[index:]
        peers = sum(other.status != "pass" for other in waiting) or len(waiting)
        share = min(max(room // peers, LEAST_BYTES), markdown.MAX_BYTES)
        text = markdown.render(entry.report, share, is_one_of_many=True).rstrip()
        if index < MAX_UNFOLDED and (entry.status != "pass" or entry.report.is_doubtful):
            text = f"---\n\n{text}\n\n---" if index == 0 else f"{text}\n\n---"
        else:
            text = fold(_write_summary(entry), text)
        written.append(text)
        room -= _size(text)
    return written


def _write_summary(entry: Entry) -> str:
    """A note may say that part of a change was not tested, so a fold says that it has some."""
    report = entry.report
    count = len(report.open_findings)
    notes = f", with {plural(count, 'note')}" if count else ""
    return (
        f"{report.icon} The evidence for <code>{escape(style.clip(entry.name, 120))}</code>{notes}"
    )


def _take(lines: list[str], room: int) -> list[str]:
    """Returns as many of the first lines as fit in `room` bytes."""
    for index, line in enumerate(lines):
        if (room := room - _size(line)) < 0:
            return lines[:index]
    return lines


def _size(text: str) -> int:
    return len(text.encode()) + 2
