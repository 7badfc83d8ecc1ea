"""Each suite's present state, and the latest runs."""

from functools import partial

from dashboard import controls, history, shell
from dashboard.archive import Archive
from dashboard.markup import Html, heading
from dashboard.run_panels import runs_table, suite_card

SPARKLINE_RUNS, ROWS, PAGES_AHEAD = 30, 15, 4


def draw(archive: Archive) -> None:
    suites = list(archive.suites)
    controls.show(
        heading("Suites"),
        *(_card(archive, suite) for suite in suites),
        heading("Recent runs", "Open one to see what changed"),
    )
    most = ROWS * (controls.page_number() + PAGES_AHEAD)
    runs = history.recent(archive, suites, most)
    table = partial(runs_table, among=runs, with_suite=len(suites) > 1)
    controls.paged(runs, ROWS, table, may_be_more=len(runs) == most)


def _card(archive: Archive, suite: str) -> Html:
    state = history.state(archive, suite, SPARKLINE_RUNS)
    return suite_card(suite, state, history.step_of(archive, state.runs) if state.runs else None)


draw(shell.archive())
