"""Any two runs. The PR comment and Slack link here."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from dashboard import controls, pair, pair_panels, picking, shell
from dashboard.archive import Archive
from dashboard.markup import Html, heading, join, link, note, prose, table
from dashboard.run_panels import origin_links
from regress.records.errors import UsageError
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import CaseChange
from regress.report import figures, style, view
from regress.report.listings import Listing

CASES_PER_PAGE, MAX_SLICES = 10, 40
_PAGERS = ("broken", "fragile", "fixed", "flaky")


def draw(archive: Archive) -> None:
    left, middle, right = st.columns([1, 2, 2])
    with left:
        suite = picking.choose_suite(archive)
    listed = archive.newest(suite, picking.MAX_LISTED_RUNS)
    if not listed:
        return
    with right:
        latest = next((run for run in listed if run.origin.event != "base"), listed[0])
        summary = picking.choose_run(archive, listed, latest, ("baseline", *_PAGERS))
    with middle:
        baseline_id = _choose_baseline(archive, listed, summary)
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
    query = {"suite": suite, "run": run.run_id, "baseline": baseline_id}
    links = [origin_links(summary), link("Permanent link", "compare", **query)]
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


def _choose_baseline(archive: Archive, listed: list[Summary], run: Summary) -> str | None:
    asked = st.query_params.get("baseline")
    # The URL's baseline goes with the URL's run, not with one shown in its place.
    if asked == run.run_id or st.query_params.get("run", run.run_id) != run.run_id:
        asked = None
    usual = pair.usual_baseline(run, listed)
    chosen = asked or usual
    others = [*listed, *archive.newest("imported", 20), *map(archive.summary, (usual, chosen))]
    options = ({} if usual else {"": "None"}) | picking.run_options(others)
    options.pop(run.run_id, None)
    for run_id in filter(None, (usual, chosen)):
        options.setdefault(run_id, style.clipped(run_id, 80))
    value = chosen or ""
    return controls.choose("Baseline", "baseline", options, value, _PAGERS, takes_any=True) or None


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
        return join(pair_panels.case_card(report, run, listing, change) for change in changes)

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
