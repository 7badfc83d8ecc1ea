"""Any two runs. The PR comment and Slack link here."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from dashboard import controls, pair, pair_panels, picking, shell
from dashboard.archive import Archive
from dashboard.markup import Html, heading, join, note, prose, table
from dashboard.navigation import here
from dashboard.run_panels import comparison_link, origin_links
from regress.records.errors import UsageError
from regress.records.run import Run
from regress.records.verdict import CaseChange
from regress.report import figures, style, view
from regress.report.listings import Listing

CASES_PER_PAGE, MAX_SLICES = 10, 40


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
        picking.missing(baseline_id, "This is the verdict that was stored with the run.")
    try:
        verdict, by_the_gate = pair.judge(run, baseline)
    except UsageError as error:
        controls.show(note(str(error), tone="wary"))
        return

    report, comparison = view.Report(suite, verdict, run), verdict.comparison
    links = [origin_links(summary)]
    if not by_the_gate and summary.baseline_run_id:
        links.append(comparison_link("Show the pair that the gate judged", summary))
    card = pair_panels.verdict_card(report, links, by_the_gate=by_the_gate)
    if not run.cases:
        # A run that an outage stopped holds only its error.
        controls.show(card)
        return
    controls.show(
        card,
        pair_panels.guilty_edits(report.blame) if report.blame else None,
        pair_panels.figures(report, run),
        _prompt_diff(baseline, run, is_inherited=report.is_inherited) if baseline else None,
    )
    _draw_breakdown(report, run, baseline)
    if comparison:
        _draw_cases(report, run)
    else:
        controls.show(note("Choose a baseline to see which cases differ."))


def _prompt_diff(baseline: Run, run: Run, *, is_inherited: bool) -> Html:
    old, new = baseline.target, run.target
    since = ", with every edit since the last good run" if is_inherited else ""
    title = heading("Prompt", " → ".join(dict.fromkeys([old.label, new.label])) + since)
    if "imported" in (baseline.origin.event, run.origin.event):
        return join([title, note("There is no diff, as an imported run does not hold its prompt.")])
    lines = pair.target_diff(old, new)
    same = note("The prompt, the model and the settings are the same.")
    return join([title, pair_panels.prompt_diff(lines) if lines else same])


def _draw_breakdown(report: view.Report, run: Run, baseline: Run | None) -> None:
    comparison = report.verdict.comparison
    left, right = st.columns([6, 5], gap="medium") if comparison else (None, st.container())
    earlier = figures.confusion(baseline) if baseline else {}
    with right:
        for name, matrix in figures.confusion(run).items():
            aside = style.title(name) + (", with the baseline in brackets" * (name in earlier))
            controls.show(
                heading("Confusion matrix", aside),
                pair_panels.confusion_matrix(matrix, earlier.get(name)),
            )
        if comparison:
            rows = [
                row for row in figures.usage_rows(comparison) if set(row[1:]) != {style.UNKNOWN}
            ]
            if rows:
                usage = table(["", "Before", "Now"], rows, numbers=[1, 2])
                controls.show(heading("Latency, tokens and cost"), usage)
    if left and report.scores:
        with left:
            controls.show(heading("Scores"), pair_panels.scores_table(figures.score_rows(report)))
    if left and comparison and report.has_pass_rate:
        slices = figures.most_moved(comparison.slices, MAX_SLICES)
        cut = len(slices) < len(comparison.slices)
        with left:
            controls.show(
                heading("Checks and slices", f"The {MAX_SLICES} that moved most" if cut else None),
                pair_panels.shifts_table([*comparison.checks, *slices]),
            )


def _draw_cases(report: view.Report, run: Run) -> None:
    def cards(listing: Listing, changes: Sequence[CaseChange]) -> Html:
        return join(
            pair_panels.case_card(report, run, listing, change, here()) for change in changes
        )

    listings = [*report.losses, *report.other_changes]
    for listing in listings:
        controls.show(heading(prose(listing.heading), listing.note or None))
        if listing.score:
            # The gate keeps no more of these than fit one page.
            controls.show(cards(listing, listing.changes))
        else:
            controls.paged(listing.changes, CASES_PER_PAGE, partial(cards, listing), listing.kind)
    if not listings and report.has_pass_rate:
        controls.show(note("No case broke, and none was fixed."))


draw(shell.archive())
