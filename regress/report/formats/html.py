"""`report.html`: one file, with no script and nothing fetched. Each case is a row that opens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup

from regress.records.case import CaseResult, mean_score
from regress.records.drafted import list_marks
from regress.records.run import Run
from regress.records.words import plural
from regress.report import culprits, figures, labels, measures, shown_cases
from regress.report.differences import Difference
from regress.report.formats import html_labels
from regress.report.formats.html_labels import OPEN_ROWS, Linked, fold_long_list
from regress.report.listings import Listing
from regress.report.shown_cases import ShownCase
from regress.report.text import style, tags
from regress.report.text.answer import of_value
from regress.report.text.tags import join, prose, tag
from regress.report.view import Report

if TYPE_CHECKING:
    from jinja2 import Template
# With more than these, the page is slow to open. Every case that changed has at least its row.
MAX_WITH_ANSWERS, MAX_UNCHANGED_FAILURES, MAX_LINKS = 1000, 1000, 300
# Nearly every case of a passing run is one of these, so drawing them all would slow every run.
MAX_UNCHANGED_PASSES = 50
ALL_CHARACTERS = 3_000_000
OPEN_CASES = 3
MAX_MATRIX_LABELS = 12
# A harness may have hundreds of checks. Then only those that pass least get a tile.
MAX_CHECK_TILES = 12


def render(report: Report, run: Run) -> bytes:
    checks = run.check_counts
    if len(checks) > MAX_CHECK_TILES:
        checks = dict(sorted(checks.items(), key=lambda pair: pair[1].rate or 0)[:MAX_CHECK_TILES])
    lists = Lists(report, run)
    page = template().render(
        report=report,
        run=run,
        comparison=report.verdict.comparison,
        checks=checks,
        changes=lists.draw_changes(),
        rest=lists.draw_other_cases(),
        breakdowns=list(map(lists.draw_breakdown, report.breakdowns)),
        no_text="" if run.has_text else shown_cases.NO_TEXT,
        stylesheet=tags.stylesheet(),
        style=style,
        measures=measures,
        figures=figures,
        culprits=culprits,
        draw_checks=html_labels.draw_checks,
    )
    return page.encode(errors="replace")


@cache
def template() -> "Template":
    # Jinja is slow to import, and a command that writes no page does not need it.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("regress.report.formats", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["prose"] = tags.prose
    return environment.get_template("report.html.jinja")


@dataclass
class Lists:
    """Draws the page's lists, and remembers where each case is so that labels can link to it."""

    report: Report
    run: Run
    # The place of each case on the page, for links to it.
    anchors: dict[str, str] = field(default_factory=dict)
    _gists: dict[str, str] = field(default_factory=dict)

    def draw_changes(self) -> Markup:
        """Draws the cases that changed. Call it before `draw_breakdown`, which links to them."""
        listings = [*self.report.losses, *self.report.other_changes]
        total = sum(len(listing.changes) for listing in listings)
        most = ALL_CHARACTERS // min(total or 1, MAX_WITH_ANSWERS)
        return join(self._draw_listing(listing, most) for listing in listings)

    def draw_other_cases(self) -> Markup:
        """Draws the cases that no earlier list has, worst first."""
        graded = [check.name for check in self.run.checks if check.mean]

        def quality(case: CaseResult) -> list[float]:
            scores = (mean_score(case.samples, name) or 0 for name in graded)
            return [-1 if case.pass_rate is None else case.pass_rate, *scores]

        cases = sorted((c for c in self.run.cases if c.id not in self.anchors), key=quality)
        unscored = [case for case in cases if case.pass_rate is None]
        failing = [case for case in cases if case.pass_rate not in (None, 1)]
        passing = [case for case in cases if case.pass_rate == 1]
        other = "other case" if self.anchors else "case"
        passed = " that passed" if self.report.has_pass_rate else ""
        return join(
            [
                self._draw_unchanged(
                    unscored, f"{plural(len(unscored), 'case')} not scored", "same"
                ),
                self._draw_unchanged(
                    failing, f"{plural(len(failing), other)} not passing", "worse"
                ),
                self._draw_unchanged(passing, plural(len(passing), other) + passed, "better"),
            ]
        )

    def draw_breakdown(self, found: labels.Breakdown) -> Markup:
        parts = [
            tag("h2", tag("code", found.title), ": ", found.in_words()),
            tag("p.muted", found.note),
            html_labels.draw_labels(found, found.labels, self._add_links),
            html_labels.draw_matrix(found, MAX_MATRIX_LABELS),
        ]
        for heading, mistakes in found.mistakes_by_age().items():
            parts += [tag("h3", heading), html_labels.draw_mistakes(mistakes, self._add_links)]
        return tag("section.card", *parts)

    def _draw_listing(self, listing: Listing, most: int) -> Markup:
        cases, is_loss = shown_cases.of_listing(self.report, listing), listing.is_loss
        groups = [shown_cases.Group("", cases)]
        # A group's heading names the check, which a closed row does not.
        names_checks = any(change.failed_before for change in listing.changes)
        if listing.kind in ("broken", "fragile") and (names_checks or len(cases) > OPEN_CASES):
            groups = shown_cases.group_by_failure(cases)
        # Only so many cases can have their answers, so those that a reader sees first get them.
        first = shown_cases.sort_for_variety(cases) if groups[0].how else cases
        in_full = {s.case.id for s in first[: max(MAX_WITH_ANSWERS - len(self.anchors), OPEN_ROWS)]}
        opened = {s.case.id for s in first[: OPEN_CASES * is_loss]}
        parts = [tag("p.muted", listing.note)]
        if len(in_full) < len(cases):
            said = f"All are listed, and {len(in_full):,} open to show their answers."
            parts.append(tag("p.muted", f"{said} The stored run has every answer."))
        for how, members in groups:
            rows = [
                self._draw_row(
                    s, most if s.case.id in in_full else None, is_open=s.case.id in opened
                )
                for s in members
            ]
            heading = how and tag(
                "h3", prose(how), " ", tag("span.muted.n", plural(len(members), "case"))
            )
            parts.append(tag("div.card", heading, fold_long_list(rows, "case")))
        tone = "worse" if is_loss else "better" if listing.kind == "fixed" else "same"
        return _draw_section(prose(listing.heading), parts, tone, is_open=is_loss)

    def _draw_unchanged(self, cases: Sequence[CaseResult], heading: str, tone: str) -> Markup:
        if not cases:
            return Markup()
        kept = cases[: MAX_UNCHANGED_PASSES if tone == "better" else MAX_UNCHANGED_FAILURES]
        most = ALL_CHARACTERS // 2 // len(kept)
        rows = [self._draw_row(shown, most) for shown in shown_cases.of_run(self.run, kept)]
        parts = [tag("div.card", fold_long_list(rows, "case"))]
        if left_out := len(cases) - len(kept):
            said = f"The first {len(kept):,} are shown, and {left_out:,} left out."
            parts.insert(0, tag("p.muted", f"{said} The stored run has them all."))
        return _draw_section(heading, parts, tone, is_open=self.report.verdict.comparison is None)

    def _draw_row(self, shown: ShownCase, most: int | None, *, is_open: bool = False) -> Markup:
        """Draws a case with up to `most` characters of each text, or with None only its row."""
        case, name = shown.case, self.report.short_ids[shown.case.id]
        scores = measures.describe_scores(case, self.run)
        gist = "; ".join(scores) if scores and not shown.reasons else shown.gist(60)
        anchor = {} if case.id in self.anchors else {"id": f"case-{len(self.anchors)}"}
        if anchor:
            self.anchors[case.id], self._gists[case.id] = anchor["id"], gist
        cells = (
            tag("span", tag("code", name), *(tag("b", f" {mark}") for mark in list_marks(case))),
            tag("span", shown.input.line(100) if shown.input else ""),
            tag("span.gist", gist),
        )
        if most is None:
            return tag("div.case", tag("div.cells", *cells, **anchor))
        # A case that is listed for its score already has that in its record.
        scores = scores if all(reason.fails is not None for reason in shown.reasons) else []
        whole_id = case.id if name != case.id else ""
        about = Markup(" · ").join(filter(None, [whole_id, prose(shown.record), *scores]))
        body = tag("div.body", tag("p.muted", about), _draw_evidence(shown, most), **anchor)
        state = {"open": ""} if is_open else {}
        return tag("details.case", tag("summary.cells", *cells), body, **state)

    def _add_links(self, name: Markup, row: labels.Label | labels.Mistake) -> Linked:
        """Makes the row open to a list of links to its cases on this page."""
        if isinstance(row, labels.Label):
            ids, noun = row.broken, "broken case"
        else:
            ids, noun = row.cases, "case"
        if not ids:
            return Linked(name)
        placed = [case_id for case_id in ids if case_id in self.anchors]
        links = [
            tag(
                "li",
                tag("a", self.report.short_ids[case_id], href=f"#{self.anchors[case_id]}"),
                f" {self._gists[case_id]}",
            )
            for case_id in placed[:MAX_LINKS]
        ]
        rest = len(ids) - len(links)
        links += [tag("li.muted", f"…and {rest:,} more in the stored run")] if rest else []
        body = tag("div.body", tag("p.muted", plural(len(ids), noun)), tag("ul", *links))
        return Linked(name, body)


def _draw_section(heading: str, parts: Iterable[Markup], tone: str, *, is_open: bool) -> Markup:
    state = {"open": ""} if is_open else {}
    return tag(f"details.list.{tone}", tag("summary", heading), *parts, **state)


def _draw_evidence(shown: ShownCase, most: int) -> Markup:
    given = _draw_field("Input", shown.input.html(most)) if shown.input else None
    reasons = (_draw_reason(shown, reason, most) for reason in shown.reasons)
    # Two answers are shown with the better one first, unless the case was fixed.
    is_fixed = [bool(sample.passed) for sample in shown.samples.values()] == [False, True]
    tones = ("worse", "better") if is_fixed else ("better", "worse")
    sides = [
        tag(f"div.{tone}", tag("div.muted", name), side)
        for tone, (name, side) in zip(tones, shown.draw_answers(most).items(), strict=False)
    ]
    return join([given, tag("div.sides", *sides), *reasons])


def _draw_reason(shown: ShownCase, reason: Difference, most: int) -> Markup:
    values, parts = shown.values(reason, is_brief=False), shown.parts(reason).html(most)
    rows = [_draw_field("Check", tag("div", tag("b", reason.check), f" {reason.outcome}"))]
    rows += [_draw_field(style.title(name), value.html(most)) for name, value in values.items()]
    tones = ("worse", "better") if reason.fails is False else ("better", "worse")
    rows += [
        _draw_field(name, tag(f"div.{tone}", side))
        for tone, (name, side) in zip(tones, parts.items(), strict=False)
    ]
    rows += [_draw_field("Reason", of_value(reason.reason).html(most))] if reason.reason else []
    return tag("div.reason", *rows)


def _draw_field(name: str, content: Markup) -> Markup:
    return tag("div.named", tag("span.muted", name), content)
