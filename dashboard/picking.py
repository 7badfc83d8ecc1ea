"""Which suite and which run a page shows."""

from collections.abc import Sequence

import streamlit as st

from dashboard import history
from dashboard.archive import Archive
from dashboard.controls import choose, show
from dashboard.markup import note, prose
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import quoted

MAX_LISTED_RUNS = 300


def choose_suite(runs: Archive) -> str:
    """A run in the URL settles it. Otherwise the choice follows the visitor from page to page."""
    named = runs.summary(st.query_params.get("run"))
    asked = named.suite if named else st.query_params.get("suite")
    if asked and asked not in runs.suites:
        show(note(prose(f"There is no suite {quoted(asked)} here."), tone="wary"))
    elif not asked and len(runs.suites) > 1 and "suite" in st.session_state:
        asked = st.query_params["suite"] = st.session_state["suite"]
    options = {suite: suite for suite in runs.suites}
    resets = ("run", "baseline", "case", "slice", "check", "page")
    suite = st.session_state["suite"] = choose("Suite", "suite", options, asked or "", resets)
    return suite


def run_options(runs: Sequence[Summary | None]) -> dict[str, str]:
    return {run.run_id: history.long_name(run) for run in runs if run}


def choose_run(
    runs: Archive, listed: Sequence[Summary], usual: Summary, resets: Sequence[str]
) -> Summary:
    """Any run's id can be typed in, so the list need not hold thousands."""
    run = runs.summary(st.query_params.get("run")) or usual
    choose("Run", "run", run_options([*listed, run]), run.run_id, resets, takes_any=True)
    return run


def missing(run_id: str, instead: str) -> None:
    why = "It may have been pruned, or be too new to have arrived: reload in a minute."
    show(note(prose(f"The run {quoted(run_id)} cannot be opened. {why} {instead}"), tone="wary"))


def open_run(runs: Archive, summary: Summary) -> Run | None:
    if (asked := st.query_params.get("run")) and asked != summary.run_id:
        missing(asked, "This is the latest run instead.")
    run = runs.run(summary.run_id)
    if run is None:
        show(note(prose(f"Choose another run. This one's summary says: {summary.headline}")))
    elif not run.has_text:
        show(note(prose("This run holds no inputs or answers, as `store_text` is off.")))
    return run
