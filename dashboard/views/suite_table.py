"""The overview's table of suites, for a repository that has many."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dashboard import history
from dashboard.address import Address
from dashboard.archive import Archive
from dashboard.markup import Html, dotted, pill, prose, table, tag
from dashboard.run_panels import NOTHING, link_comparison
from dashboard.run_words import BriefVerdict, abridge_verdict
from regress.records.summary import Summary
from regress.records.words import plural
from regress.report.measures import lead_measure

_NOT_EVALUATED = BriefVerdict("Not evaluated", "plain")
_OUTAGE = BriefVerdict("Could not be evaluated", "wary")
_WORST_FIRST = ("bad", "wary", "plain", "good")


class SuiteState(NamedTuple):
    suite: str
    verdict: BriefVerdict
    # The run that the verdict is about, if there is one.
    run: Summary | None


def list_worst_first(archive: Archive) -> list[SuiteState]:
    archive.read_ahead()
    states = [_find_state(archive, suite) for suite in archive.suites]
    return sorted(states, key=lambda s: (_WORST_FIRST.index(s.verdict.tone), s.suite.casefold()))


def _find_state(archive: Archive, suite: str) -> SuiteState:
    state = history.state(archive, suite, 1)
    verdict = abridge_verdict(state.known) if state.known else _NOT_EVALUATED
    # An outage hides a pass, which may no longer hold, but never a failure.
    if state.outage and verdict.tone != "bad":
        return SuiteState(suite, _OUTAGE, state.outage)
    return SuiteState(suite, verdict, state.known)


def draw_tally(states: Sequence[SuiteState]) -> Html:
    counts = Counter(state.verdict for state in states)
    pills = (pill(f"{verdict.name}: {count}", verdict.tone) for verdict, count in counts.items())
    return tag("div.row", tag("b", plural(len(states), "suite")), *pills)


def draw(states: Sequence[SuiteState]) -> Html:
    header = ["Suite", "State", "Result", "Latest run (UTC)", "What it found"]
    return table(header, map(_draw_row, states), leading=(0, 4), kind="wide")


def _draw_row(state: SuiteState) -> list[str]:
    name = Address("trends").changed(suite=state.suite).link(state.suite)
    if (run := state.run) is None:
        found = "This suite has no result on the default branch yet."
        return [name, pill(*state.verdict), NOTHING, NOTHING, found]
    measure = lead_measure(run)
    value = measure.of(run) if run.is_evaluated else None
    result = NOTHING if value is None else dotted(measure.show(value), plural(run.cases, "case"))
    return [
        name,
        tag("span.whole", pill(*state.verdict)),
        tag("span.whole", result),
        tag("span.whole", link_comparison(history.format_time(run), run)),
        prose(run.headline),
    ]
