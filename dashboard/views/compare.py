"""Any two runs. The PR comment and Slack link here."""

from collections.abc import Collection
from functools import partial

import streamlit as st

from dashboard import controls, history, picking, shell
from dashboard.archive import Archive
from dashboard.markup import heading, muted, note, prose, table, tag
from dashboard.navigation import here
from dashboard.run_panels import link_comparison, link_origin
from dashboard.views import compare_panels
from dashboard.views.compare_panels import RunPair, pair_runs
from regress.records.errors import UsageError
from regress.records.verdict import CaseChange, quoted
from regress.records.words import plural
from regress.report import figures, shown_cases
from regress.report.formats import html_labels
from regress.report.labels import Breakdown, Label
from regress.report.listings import Listing
from regress.report.text import style

CASES_PER_PAGE, LABELS_PER_PAGE = 10, 300
# The matrix has half the page's width.
MAX_MATRIX_LABELS = 8


def draw(archive: Archive) -> None:
    left, middle, right = st.columns([1, 2, 2])
    with left:
        suite = picking.choose_suite(archive)
    with right:
        summary = picking.choose_run(archive, suite)
    if summary is None:
        return
    with middle:
        baseline_id = picking.choose_baseline(archive, summary)
    if (run := picking.open_run(archive, summary)) is None:
        return
    baseline = archive.run(baseline_id) if baseline_id else None
    if baseline_id and baseline is None:
        picking.show_missing(baseline_id, "This is the verdict that was stored with the run.")
    links = [link_origin(summary)]
    if baseline and summary.baseline_run_id not in (None, baseline_id):
        links.append(link_comparison("Show the run against its own baseline", summary))
    try:
        pair = pair_runs(run, baseline, history.list_earlier(archive, summary))
    except UsageError as error:
        controls.show(note(str(error), tone="wary"), *links[1:])
        return
    if _draw_label(pair):
        return
    controls.show(compare_panels.draw_verdict(pair, links))
    # A run that an outage stopped holds only its error.
    if run.cases:
        _draw_evidence(pair)


def _draw_evidence(pair: RunPair) -> None:
    report = pair.report
    controls.show(
        compare_panels.draw_guilty_edits(pair, report.blame, here()) if report.blame else None,
        compare_panels.draw_figures(pair),
        compare_panels.draw_edit(pair.baseline, pair.run, report) if pair.baseline else None,
    )
    _draw_totals(pair)
    _draw_breakdowns(pair)
    if report.verdict.comparison is None:
        controls.show(note("Choose a baseline to see which cases differ."))
    elif not _draw_listings(pair, report.cases) and report.has_pass_rate:
        controls.show(note("No case broke, and none was fixed."))


def _draw_totals(pair: RunPair) -> None:
    report = pair.report
    if (comparison := report.verdict.comparison) is None:
        return
    left, right = st.columns(2, gap="medium")
    with left:
        if report.scores:
            controls.show(heading("Scores"), compare_panels.draw_scores(figures.score_rows(report)))
        if report.has_pass_rate and comparison.checks:
            checks = html_labels.draw_checks(comparison.checks)
            controls.show(heading("Checks"), tag("div.card", checks))
    if rows := [row for row in figures.usage_rows(comparison) if set(row[1:]) != {style.UNKNOWN}]:
        with right:
            usage = table(["", "Before", "Now"], rows, numbers=[1, 2])
            controls.show(heading("Latency, tokens and cost"), usage)


def _draw_breakdowns(pair: RunPair) -> None:
    """Shows the breakdowns two to a row, with each check's mistakes beside its labels."""
    numbered = sorted(enumerate(pair.report.breakdowns, 1), key=lambda x: not x[1].mistakes)
    columns = controls.halves()
    for number, found in numbered:
        with next(columns):
            title = heading(f"By {found.title}", f"{style.title(found.in_words())}; worst first")
            controls.show(title, muted(found.note) if found.note else None)
            labels = partial(compare_panels.draw_labels, pair, found, here())
            controls.show_paged(found.labels, LABELS_PER_PAGE, labels, f"labels{number}")
        if found.mistakes:
            with next(columns):
                controls.show(
                    heading("Mistakes", compare_panels.describe_mistakes(found.mistakes)),
                    html_labels.draw_matrix(found, MAX_MATRIX_LABELS),
                )
                mistakes = partial(compare_panels.draw_mistakes, pair, found, here())
                controls.show_paged(found.mistakes, LABELS_PER_PAGE, mistakes, f"mistakes{number}")


def _draw_label(pair: RunPair) -> bool:
    """Shows the label that the address names, and returns whether there was one."""
    if not (asked := here().get("label")):
        return False
    for found in pair.report.breakdowns:
        for label in found.labels:
            if compare_panels.label_key(found, label.name) == asked:
                _draw_cases_of(pair, found, label)
                return True
    controls.show(note(prose(f"This run has no label {quoted(asked)}."), tone="wary"))
    return False


def _draw_cases_of(pair: RunPair, found: Breakdown, label: Label) -> None:
    at, mistakes = here(), [m for m in found.mistakes if m.expected == label.name]
    back = at.changed(label=None, how=None, failing=None).link("Back to the whole comparison")
    controls.show(
        tag("div.heading", tag("h2", f"{style.title(found.title)}: {label.name}"), back),
        compare_panels.draw_labels(pair, found, at, [label]),
        compare_panels.draw_mistakes(pair, found, at, mistakes) if mistakes else None,
    )
    listed = _draw_listings(pair, set(label.cases))
    others = (pair.report.cases[case_id] for case_id in label.cases if case_id not in listed)
    if failing := [case for case in others if case.pass_rate not in (None, 1)]:
        noun = "other failing case" if listed else "failing case"
        controls.show(heading(plural(len(failing), noun)))
        controls.show_paged(
            failing, CASES_PER_PAGE, partial(compare_panels.draw_failing_cases, pair, at), "failing"
        )
    elif not listed:
        controls.show(note("None of its cases failed."))


def _draw_listings(pair: RunPair, among: Collection[str]) -> set[str]:
    """Shows the changed cases that are `among` the given ids, and returns the ids it listed."""
    at, listed = here(), set()
    for listing in (*pair.report.losses, *pair.report.other_changes):
        changes = [change for change in listing.changes if change.id in among]
        if not changes:
            continue
        listed |= {change.id for change in changes}
        title = listing.heading
        if len(changes) < len(listing.changes):
            title = f"{len(changes):,} of the {title[0].lower()}{title[1:]}"
        controls.show(heading(prose(title), listing.note or None, id=listing.kind))
        if listing.kind == "broken":
            changes = _narrow_listing(pair, listing._replace(changes=changes))
        cards = partial(compare_panels.draw_changed_cases, pair, at, listing)
        # Each score's list has a page number of its own.
        key = f"{listing.kind}-{listing.score.name}" if listing.score else listing.kind
        controls.show_paged(changes, CASES_PER_PAGE, cards, key)
        if listing.score:
            outcome = "lost" if listing.score.is_preference else None
            every = at.on("cases", outcome=outcome, q=None, slice=None, check=None)
            controls.show(every.link("Every case, with its scores"))
    return listed


def _narrow_listing(pair: RunPair, listing: Listing) -> list[CaseChange]:
    """Shows the ways of failing, and keeps the cases that failed in the way the address names."""
    groups = shown_cases.group_by_failure(shown_cases.of_listing(pair.report, listing))
    if len(groups) > 1:
        controls.show(compare_panels.draw_ways_of_failing(groups, here()))
    alike = {s.case.id for group in groups if group.how == here().get("how") for s in group.cases}
    return [change for change in listing.changes if change.id in alike] or listing.changes


if __name__ == "__main__":
    draw(shell.archive())
