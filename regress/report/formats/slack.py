"""The Slack alert. It has no image: Slack cannot fetch one from a private repository."""

from html import escape
from typing import Any
from urllib.parse import quote

from regress.records.items import item_of
from regress.records.verdict import Blame
from regress.records.words import plural
from regress.report import culprits, labels, shown_cases
from regress.report.listings import Listing
from regress.report.overview import ALARMS, Overview
from regress.report.shown_cases import ShownCase
from regress.report.text import style
from regress.report.text.diff import Diff
from regress.report.view import Report

# Slow drift has a finding for each of up to ten commits.
MAX_SECTION, MAX_CASES, MAX_FINDINGS = 3000, 5, 10
# A case that fell takes five lines, and an alert should fit a screen.
MAX_LISTINGS, MAX_FALLEN_CASES, MAX_LABELS = 3, 3, 3
MAX_DIFF_LINES, MAX_DIFF_CHARACTERS = 3, 160
# Of many suites, this many are listed and this many shown whole. Slack takes 50 blocks.
MAX_LISTED_SUITES, MAX_WHOLE_SUITES = 10, 2


def render(report: Report) -> tuple[str, list[dict[str, Any]]]:
    """Returns the notification's text, and the message's blocks."""
    verdict, run = report.verdict, report.run
    headline = _escape(verdict.headline, 500)
    where = [f"Suite {_code(report.suite, 100)}"]
    if run and run.origin.repository_url:
        where.append(_code(run.origin.repository_url.split("/", 3)[-1], 100))
    if run and (run.origin.pr or run.origin.branch):
        where.append(
            f"PR {run.origin.pr}" if run.origin.pr else _code(run.origin.branch or "", 100)
        )
    sections = [
        [
            f"{style.STATUS_ICONS[verdict.status]} *{headline}*",
            *(_escape(text, 500) for text in report.opening[1:]),
            " · ".join(where),
        ],
        [f"• {_escape(finding.text, 400)}" for finding in report.open_findings[:MAX_FINDINGS]]
        + _count_rest(len(report.open_findings) - MAX_FINDINGS, "more note"),
        _write_guilty_edits(report.blame) if report.blame else [],
        [f"*{report.edit_heading}*", *_write_diff(report.edit)] if report.leads_with_edit else [],
    ]
    for listing in report.losses[:MAX_LISTINGS]:
        sections.append(_write_losses(report, listing))
    sections.append(_count_rest(len(report.losses) - MAX_LISTINGS, "more list"))
    worse = [found for found in report.breakdowns if found.worse]
    sections += map(_write_worst_labels, worse[:MAX_LISTINGS])
    sections.append(_count_rest(len(worse) - MAX_LISTINGS, "more column"))
    for listing in report.other_changes:
        if listing.kind == "fragile":
            ids = [_write_id(report, change.id) for change in listing.changes[:MAX_CASES]]
            rest = _count_rest(len(listing.changes) - MAX_CASES, "more case")
            why = f"{listing.note} {_escape(listing.checks_in_words, 400)}".rstrip()
            sections.append([" ".join([f"*{listing.heading}*: {', '.join(ids)}", *rest]), why])
    # Slack cannot fold, so of the notes on method it has only what other wordings showed.
    sections.append([_escape(f.text, 600) for f in report.findings if f.is_reason])
    sections.append(_write_links(report.all_links))
    return f"{_escape(report.suite, 100)}: {headline}".replace("@", "@\u200b"), _to_blocks(sections)


def render_overview(overview: Overview) -> tuple[str, list[dict[str, Any]]]:
    """Lists the suites that raised an alarm, worst first, and then shows the worst of them."""
    if overview.only:
        return render(overview.only)
    alarms = [entry for entry in overview.changed if entry.status in ALARMS]
    rows = [
        f"{entry.report.icon} {_code(entry.name, 60)} {_escape(entry.report.verdict.headline, 200)}"
        for entry in alarms[:MAX_LISTED_SUITES]
    ]
    blocks = _to_blocks(
        [
            [f"{style.STATUS_ICONS[overview.status]} *{overview.headline}*"]
            + [_escape(text, 500) for text in overview.opening[1:]],
            rows,
            _count_rest(len(alarms) - len(rows), "more suite"),
            [f"• {_escape(finding.text, 400)}" for finding in overview.findings[:MAX_FINDINGS]]
            + _count_rest(len(overview.findings) - MAX_FINDINGS, "more note"),
            _write_links(overview.links),
        ]
    )
    for entry in [entry for entry in alarms if entry.report.run][:MAX_WHOLE_SUITES]:
        blocks += render(entry.report)[1]
    return overview.headline, blocks


def _write_links(links: dict[str, str]) -> list[str]:
    each = (f"<{escape(quote(url, safe=':/?=&%#'))}|{name}>" for name, url in links.items())
    return [" · ".join(each)]


def _to_blocks(sections: list[list[str]]) -> list[dict[str, Any]]:
    return [
        {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}
        for lines in sections
        if (text := _fit_section(lines))
    ]


def _write_guilty_edits(blame: Blame) -> list[str]:
    lines = []
    for edit in culprits.list_edits(blame):
        lines += [_escape(edit.caption, 400), *_write_diff(edit.diff)]
    return [f"*{culprits.heading(blame)}*", *lines]


def _write_diff(diff: Diff | None) -> list[str]:
    brief = diff.brief(MAX_DIFF_LINES, MAX_DIFF_CHARACTERS) if diff else []
    # Slack has no longer fence, so a backtick inside would end this one.
    text = escape("\n".join(map(str, brief)).replace("`", "'"), quote=False)
    return [f"```\n{text}\n```"] if text else []


def _write_losses(report: Report, listing: Listing) -> list[str]:
    cases = shown_cases.of_listing(report, listing)
    if listing.score:
        lines = [_write_fallen(report, shown) for shown in cases[:MAX_FALLEN_CASES]]
    else:
        lines = [
            _write_broken(report, shown)
            for shown in shown_cases.sort_for_variety(cases)[:MAX_CASES]
        ]
    heading = f"*{_escape(listing.heading, 200)}* {listing.note}".strip()
    return [heading, *lines, *_count_rest(len(cases) - len(lines), "more case")]


def _write_broken(report: Report, shown: ShownCase) -> str:
    line = f"• {_write_id(report, shown.case.id)}"
    for reason in shown.reasons[:1]:
        expected, now = shown.values(reason).get("expected"), shown.now(80)
        is_item = bool(item_of(reason.check))
        named = (
            ("expected", expected.line(80) if expected else None),
            ("got", now),
            ("why", None if expected and now and not is_item else reason.reason),
        )
        line += f": {_code(reason.check, 150 if is_item else 50)} {reason.outcome}".rstrip()
        line += "".join(f", {name} {_code(text, 80)}" for name, text in named if text)
    return " ".join([line, *_count_rest(len(shown.reasons) - 1, "more check")])


def _write_fallen(report: Report, shown: ShownCase) -> str:
    [found] = shown.reasons
    named = (
        ("input", shown.input.line(120) if shown.input else None),
        *(shown.read_by(found) or shown.answers).lines(120).items(),
        ("judge" if found.by_judge else "why", found.reason),
    )
    details = (f"    {name.lower()}: {_code(text, 120)}" for name, text in named if text)
    return "\n".join([f"• {_write_id(report, shown.case.id)} {shown.record}", *details])


def _write_worst_labels(found: labels.Breakdown) -> list[str]:
    worst = [f"{_code(x.name, 60)} {style.signed(x.delta)}" for x in found.worse[:MAX_LABELS]]
    rest = _count_rest(len(found.worse) - MAX_LABELS, f"more {found.noun}")
    return [f"{_code(found.title, 60)}: *{found.in_words()}*", " ".join([", ".join(worst), *rest])]


def _count_rest(count: int, noun: str) -> list[str]:
    return [f"…and {plural(count, noun)} in the report"] if count > 0 else []


def _write_id(report: Report, case_id: str) -> str:
    return _code(report.short_ids[case_id], 100) + report.mark(case_id)


def _fit_section(lines: list[str]) -> str:
    """Joins as many lines as fit in a section. It drops whole lines, so no escape is cut in two."""
    kept, text = len(lines), "\n".join(lines)
    while len(text) > MAX_SECTION:
        kept -= 1
        text = "\n".join([*lines[:kept], "…the rest does not fit"])
    return text


def _escape(text: str, most: int) -> str:
    return escape(style.clip(text, most), quote=False)


def _code(text: str, most: int) -> str:
    return "`" + _escape(text.replace("`", "'"), most) + "`"
