"""The golden set case by case, and one case across history."""

from functools import partial

import streamlit as st

from dashboard import controls, picking, shell
from dashboard.archive import Archive
from dashboard.markup import heading, note, prose
from dashboard.navigation import here
from dashboard.outcomes import result_names
from dashboard.views import cases_panels
from dashboard.views.casebook import (
    FINDING_NAMES,
    HABIT_NAMES,
    Casebook,
    Entry,
    Filter,
    open_casebook,
    write_csv,
)
from dashboard.views.compare_panels import pair_runs
from regress.records.errors import UsageError
from regress.records.run import Run
from regress.records.verdict import quoted
from regress.records.words import plural
from regress.report.measures import PREFERENCE_NAMES, has_pass_rate
from regress.report.text import names, style

ROWS, RUNS, MAX_MAPPED_CASES = 20, 8, 70


def draw(archive: Archive) -> None:
    left, middle, beside, right = st.columns([1, 2, 2, 1.5])
    with left:
        suite = picking.choose_suite(archive)
    with beside:
        summary = picking.choose_run(archive, suite, resets=["baseline"])
    if summary is None or (run := picking.open_run(archive, summary)) is None:
        return
    with middle:
        baseline_id = picking.choose_baseline(archive, summary)
    if baseline_id and baseline_id != summary.baseline_run_id:
        run = _compare_with(archive, run, baseline_id)
    book = open_casebook(archive, run, summary)
    entries = {entry.case.id: entry for entry in book.entries}
    with right:
        short = names.short_ids((case.id for case in run.cases), 48)
        options = {"": "All cases"} | {c.id: style.clip(short[c.id], 300) for c in run.cases}
        chosen = controls.choose("Case", "case", options)
    if chosen:
        _draw_one(archive, book, entries[chosen])
        return
    if asked := here().get("case"):
        controls.show(note(prose(f"This run has no case {quoted(asked)}."), tone="wary"))
    _draw_all(book)


def _compare_with(archive: Archive, run: Run, baseline_id: str) -> Run:
    """Returns the run with the verdict that Compare gives it against another baseline."""
    instead = "Cases are marked broken or fixed against the run's own baseline instead."
    if (baseline := archive.run(baseline_id)) is None:
        picking.show_missing(baseline_id, instead)
        return run
    try:
        verdict = pair_runs(run, baseline, []).report.verdict
    except UsageError as error:
        controls.show(note(f"{error} {instead}", tone="wary"))
        return run
    text = (
        "Cases are marked broken or fixed against the baseline chosen above. No case was retested "
        "for this pair of runs, so some of the difference may be chance. "
    )
    controls.show(note(text, here().on("compare").link("Open the comparison")))
    return run.model_copy(update={"verdict": verdict})


def _draw_one(archive: Archive, book: Casebook, entry: Entry) -> None:
    controls.show(
        cases_panels.draw_case(book, entry, here()),
        heading("Its answers", "Newest first, with what differs from the run before marked"),
    )
    newest_first = range(len(book.runs))[::-1]
    controls.show_paged(
        newest_first, RUNS, partial(cases_panels.draw_case_history, archive, book, entry), "older"
    )


def _draw_all(book: Casebook) -> None:
    controls.show(cases_panels.draw_habits(book, here()))
    wanted = _choose_filter(book)
    entries = [entry for entry in book.entries if wanted.admits(book.run, entry)]
    if not entries:
        controls.show(note("No case matches. Clear a filter to see more."))
        return
    mapped = entries[:MAX_MAPPED_CASES]
    which = plural(len(entries), "case")
    which = which if len(mapped) == len(entries) else f"The worst {len(mapped)} of {which}"
    title = heading("Cases by run", f"{which} in {plural(len(book.runs), 'run')}, oldest first")
    controls.show_chart(
        title,
        cases_panels.plot_heat_map(book.runs, mapped, here()),
        "Each case's result in each run",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        controls.show(
            heading("In this run", f"{len(entries):,} of {plural(len(book.entries), 'case')}")
        )
        st.download_button(
            "Download CSV",
            partial(write_csv, book.run, entries),
            file_name=f"cases-{book.run.suite}-{book.run.created_at:%Y%m%d-%H%M%S}.csv",
            mime="text/csv",
            on_click="ignore",
            icon=":material/download:",
        )
    controls.show_paged(entries, ROWS, partial(cases_panels.draw_cases, book, here()))


def _choose_filter(book: Casebook) -> Filter:
    run = book.run
    pairs = sorted({pair for case in run.cases for pair in case.slices.items()})
    slices = {f"{column}:{value}": (column, value) for column, value in pairs}
    titles = {key: f"{style.title(column)}: {value}" for key, (column, value) in slices.items()}
    checks = {"": "Any or none"} | {name: style.title(name) for name in run.check_counts}
    outcomes: dict[str, str] = dict([("", "Any"), *result_names(run).items(), *HABIT_NAMES.items()])
    if run.verdict.comparison and has_pass_rate(run):
        outcomes |= FINDING_NAMES
    if any(check.is_preference for check in run.checks):
        outcomes.update(PREFERENCE_NAMES.items())
    columns, chosen = st.columns([3, 4, 2.5, 2.5] if slices else [7, 2.5, 2.5]), []
    with columns[0]:
        words = controls.search("Search", "q", "Id, input, answer or message")
    if slices:
        with columns[1]:
            chosen = controls.choose_several("Groups", "slice", titles)
    with columns[-2]:
        check = controls.choose("Failed check", "check", checks)
    with columns[-1]:
        outcome = controls.choose("Outcome", "outcome", outcomes)
    return Filter(words, [slices[key] for key in chosen], check, outcome)


if __name__ == "__main__":
    draw(shell.archive())
