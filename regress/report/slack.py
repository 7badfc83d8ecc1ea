"""The Slack alert. It has no image: Slack cannot fetch one from a private repository."""

from html import escape
from typing import Any
from urllib.parse import quote

from regress.records.blame import Blame
from regress.records.verdict import CaseChange
from regress.report import culprits, style
from regress.report.listings import Listing
from regress.report.view import Report

MAX_SECTION, MAX_CASES, MAX_FINDINGS = 3000, 5, 4
# A case that fell takes five lines, and an alert should fit a screen.
MAX_LISTINGS, MAX_FALLEN_CASES = 3, 3
MAX_DIFF_LINES, MAX_DIFF_CHARACTERS = 3, 160


def render(report: Report) -> tuple[str, list[dict[str, Any]]]:
    """The notification's text, and the message's blocks."""
    verdict, run = report.verdict, report.run
    headline = _text(verdict.headline, 500)
    where = [f"Suite {_code(report.suite, 100)}"]
    if run and run.origin.repository_url:
        where.append(_code(run.origin.repository_url.split("/", 3)[-1], 100))
    if run and (run.origin.pr or run.origin.branch):
        where.append(
            f"PR {run.origin.pr}" if run.origin.pr else _code(run.origin.branch or "", 100)
        )
    sections = [
        [f"{style.STATUS_ICONS[verdict.status]} *{headline}*", " · ".join(where)],
        [f"• {_text(finding.text, 400)}" for finding in report.findings[:MAX_FINDINGS]],
        *(_guilty_edits(report.blame) if report.blame else ()),
    ]
    for listing in report.losses[:MAX_LISTINGS]:
        describe, most = (_fallen, MAX_FALLEN_CASES) if listing.score else (_broken, MAX_CASES)
        cases = [describe(report, listing, change) for change in listing.changes[:most]]
        sections.append([f"*{_text(listing.heading, 200)}*", *cases])
    for listing in report.other_changes:
        if listing.kind == "fragile":
            ids = [_code(change.id, 40) for change in listing.changes[:MAX_CASES]]
            more = ", …" if len(listing.changes) > MAX_CASES else ""
            sections.append([f"*{listing.heading}*: {', '.join(ids)}{more}", listing.note])
    links = (f"<{escape(quote(url, safe=':/?=&%#'))}|{name}>" for name, url in report.links.items())
    sections.append([" · ".join(links)])
    blocks = [
        {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}
        for lines in sections
        if (text := _fitted(lines))
    ]
    return f"{_text(report.suite, 100)}: {headline}".replace("@", "@\u200b"), blocks


def _guilty_edits(blame: Blame) -> list[list[str]]:
    lines = []
    for edit in culprits.edits(blame, MAX_DIFF_LINES, MAX_DIFF_CHARACTERS):
        # Slack has no longer fence, so a backtick inside would end this one.
        diff = escape("\n".join(map(str, edit.diff)).replace("`", "'"), quote=False)
        lines += [_text(edit.caption, 400), *([f"```\n{diff}\n```"] if diff else [])]
    return [[f"*{culprits.heading(blame)}*", *lines], [_text(blame.text, 500)]]


def _broken(report: Report, listing: Listing, change: CaseChange) -> str:
    line = f"• {_code(change.id, 40)}"
    for found in listing.differences(change, report.run)[:1]:
        named = (("expected", found.expected), ("now", found.after))
        line += f" {_code(found.check, 50)}"
        line += "".join(f", {name} {_code(text, 80)}" for name, text in named if text)
    return line


def _fallen(report: Report, listing: Listing, change: CaseChange) -> str:
    [found] = listing.differences(change, report.run)
    named = (
        ("input", report.input_of(change.id)),
        ("before", found.before),
        ("now", found.after),
        ("judge" if found.by_judge else "why", found.reason),
    )
    details = (f"    {name}: {_code(text, 120)}" for name, text in named if text)
    return "\n".join([f"• {_code(change.id, 40)} {listing.record_of(change)}", *details])


def _fitted(lines: list[str]) -> str:
    """Whole lines only, so that no escape is cut in two."""
    while len("\n".join(lines)) > MAX_SECTION:
        lines = lines[:-1]
    return "\n".join(lines)


def _text(text: str, most: int) -> str:
    return escape(style.clipped(text, most), quote=False)


def _code(text: str, most: int) -> str:
    return "`" + _text(text.replace("`", "'"), most) + "`"
