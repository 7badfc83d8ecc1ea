"""Each suite's present state, and the latest runs."""

from dashboard import controls, history, shell
from dashboard.archive import Archive
from dashboard.markup import heading
from dashboard.run_panels import runs_table, suite_card

SPARKLINE_RUNS, ROWS, PAGES_AHEAD = 30, 15, 4


def draw(archive: Archive) -> None:
    suites = list(archive.suites)
    controls.show(
        heading("Suites"),
        *(suite_card(suite, history.state(archive, suite, SPARKLINE_RUNS)) for suite in suites),
        heading("Recent runs", "Open one to see what changed"),
    )
    runs = history.recent(archive, suites, ROWS * (controls.page_number() + PAGES_AHEAD))
    controls.paged(runs, ROWS, lambda shown: runs_table(shown, with_suite=len(suites) > 1))


draw(shell.archive())
