"""Many suites in one comment, and on a terminal. One suite is shown as its own report."""

from collections.abc import Sequence
from html import escape

from regress.records.words import plural
from regress.report.formats import markdown, terminal
from regress.report.overview import Entry, Overview
from regress.report.text import style
from regress.report.text.spans import code, fold, prose

# With less room than this, a suite's evidence would hold no case.
LEAST_BYTES = 4000
# Kept for the footer, and for the sentences that say what was left out.
RESERVED_BYTES = 2000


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
    if rows := _take(list(map(_write_row, changed)), most_bytes // 2):
        parts.append("\n".join(["| | Suite | Verdict |", "|---|:--|:--|", *rows]))
    if left_out := len(changed) - len(rows):
        parts.append(f"The table leaves out {plural(left_out, 'more suite')}, to be found {rest}.")
    findings = [*_count_unchanged(overview), *(finding.text for finding in overview.findings)]
    notes = _take([f"- {prose(text)}" for text in findings], most_bytes // 5)
    parts.append("\n".join(notes))
    if left_out := len(findings) - len(notes):
        parts.append(f"…and {plural(left_out, 'more note')} {rest}.")

    # The row of an error that is one sentence has said it all.
    detailed = [entry for entry in changed if entry.report.run or entry.report.findings]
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
    lines = [overview.headline]
    lines += [f"  {entry.name:<{width}}  {entry.report.verdict.headline}" for entry in changed]
    lines += [f"  {finding.text}" for finding in overview.findings]
    for entry in changed:
        report = entry.report
        headline, *details = terminal.render(report)
        if entry.status == "pass":
            details = [f"  {finding.text}" for finding in report.findings]
        if details:
            lines += ["", f"== {entry.name} ({entry.config})", headline, *details]
    return lines


def _count_unchanged(overview: Overview) -> list[str]:
    count = sum(entry.status == "skipped" and entry.has_tests for entry in overview.entries)
    return [f"Skipped, with no model call: {plural(count, 'unchanged suite')}."] if count else []


def _write_row(entry: Entry) -> str:
    report = entry.report
    # Even within code, a bar would end the cell.
    name, headline = (text.replace("|", "¦") for text in (entry.name, report.verdict.headline))
    return f"| {report.icon} | {code(name)} | {prose(headline)} |"


def _write_evidence(entries: Sequence[Entry], room: int) -> list[str]:
    """Shares the room among the suites that did not pass, and gives what is left to the others."""
    written: list[str] = []
    for index, entry in enumerate(entries):
        if room < LEAST_BYTES:
            break
        waiting = entries[index:]
        peers = sum(other.status != "pass" for other in waiting) or len(waiting)
        share = min(max(room // peers, LEAST_BYTES), markdown.MAX_BYTES)
        text = markdown.render(entry.report, share, names_the_suite=True).rstrip()
        if entry.status == "pass" and not entry.report.is_doubtful:
            text = fold(f"<code>{escape(style.clip(entry.name, 120))}</code> passed", text)
        written.append(text)
        room -= _size(text)
    return written


def _take(lines: list[str], room: int) -> list[str]:
    """Returns as many of the first lines as fit in `room` bytes."""
    for index, line in enumerate(lines):
        if (room := room - _size(line)) < 0:
            return lines[:index]
    return lines


def _size(text: str) -> int:
    return len(text.encode()) + 2
