"""The HTML about runs that several pages share: links, notes and a table of runs."""

from collections.abc import Callable, Mapping, Sequence

from dashboard import history, run_words
from dashboard.archive import Archive
from dashboard.markup import (
    Html,
    dotted,
    join,
    muted,
    note,
    outside_link,
    pill,
    prose,
    table,
    tag,
    tone_of_change,
)
from dashboard.navigation import here
from regress.records.summary import MAX_LISTED_CASES, Summary
from regress.records.words import plural
from regress.report.listings import FRAGILE
from regress.report.measures import PASS_RATE, Measure, has_pass_rate, score_measures
from regress.report.text import names, style

NOTHING = tag("span.muted.nothing", "\N{EN DASH}")


def link_comparison(text: str, run: Summary) -> Html:
    return here().of_comparison(run).link(text)


def link_origin(run: Summary) -> Html:
    origin, source = run.origin, history.describe_source(run)
    repository = origin.repository_url or ""
    if origin.demo:
        return pill(source)
    return dotted(
        outside_link(source, f"{repository}/pull/{origin.pr}") if origin.pr else source,
        origin.commit and outside_link(origin.commit[:7], f"{repository}/commit/{origin.commit}"),
    )


def draw_change(delta: float | None, measure: Measure = PASS_RATE) -> Html:
    if delta is None:
        return NOTHING
    return tag(f"span.delta.{tone_of_change(delta)}", measure.change(delta))


def draw_outage(run: Summary) -> Html:
    lead = tag("b", "The latest run could not be evaluated")
    about = dotted(lead, link_comparison(f"{history.format_time(run)} UTC", run), link_origin(run))
    return note(about, tag("p", prose(run.headline)), tone="wary")


def golden_set_caveat(step: history.Step) -> str:
    text = (
        f"The golden set {step.golden_set_change} recently, so this pass rate cannot be compared "
        "with earlier ones. Each run's verdict still compares old and new on the same cases."
    )
    return text if step.golden_set_change else ""


def draw_runs(archive: Archive, runs: Sequence[Summary], among: Sequence[Summary] = ()) -> Html:
    """Draws a table of runs, each named by what sets it apart from the rest and from `among`."""
    with_suite = len(archive.suites) > 1
    header = ["When (UTC)", *(["Suite"] if with_suite else []), "Run", "Source", "Verdict"]
    figures = choose_figure_columns(
        {run.run_id: history.find_own_change(archive, run) for run in runs}, runs
    )
    header += ["Cause", *figures, "Spent"]
    named: dict[str, str] = {}
    for suite in {run.suite for run in runs}:
        named |= names.of_runs([run for run in (*runs, *among) if run.suite == suite])
    rows = [
        [
            tag("span.whole", link_comparison(history.format_time(run), run)),
            *([run.suite] if with_suite else []),
            named[run.run_id],
            link_origin(run),
            join([draw_status(run), _draw_fragile(run)]),
            ", ".join(style.cause_name(cause) for cause in run.causes) or NOTHING,
            *(cell(run) for cell in figures.values()),
            _draw_spend(run),
        ]
        for run in runs
    ]
    return table(header, rows, range(header.index("Cause") + 1, len(header)), kind="wide")


def choose_figure_columns(
    deltas: Mapping[str, float | None], runs: Sequence[Summary]
) -> dict[str, Callable[[Summary], Html]]:
    """Returns the columns that any of the runs has a figure for. `deltas` are by run id."""

    def draw_points(run: Summary) -> Html:
        return draw_change(deltas[run.run_id] if has_pass_rate(run) else None)

    columns: dict[str, Callable[[Summary], Html]] = {}
    if any(run.scores for run in runs):
        columns["Scores"] = _draw_scores
    if any(map(has_pass_rate, runs)):
        columns |= {"Pass rate": _draw_rate, "Change in points": draw_points}
    return columns


def draw_status(run: Summary) -> Html:
    return pill(*run_words.abridge_verdict(run))


def _draw_fragile(run: Summary) -> Html | None:
    more = " or more" if len(run.fragile) == MAX_LISTED_CASES else ""
    said = f" {plural(len(run.fragile), 'excused case')}{more}"
    return tag("span.muted", said, title=FRAGILE) if run.fragile else None


def _draw_scores(run: Summary) -> Html:
    lines = (
        tag("div", muted(f"{style.title(style.clip(m.check, 20))} "), m.show(m.of(run)))
        for m in score_measures(run)
    )
    return join(lines) or NOTHING


def _draw_rate(run: Summary) -> Html:
    errors = muted(f"{run.errors:,} not scored · ") if run.errors else None
    return join(
        [
            errors,
            style.percent(run.screened.rate)
            if run.screened.total and has_pass_rate(run)
            else NOTHING,
        ]
    )


def _draw_spend(run: Summary) -> str:
    if run.asked_nothing and run.spend.cached and not run.spend.calls:
        return muted("cached")
    if run.spend.cost_usd is None:
        return muted(plural(run.spend.calls, "call")) if run.spend.calls else NOTHING
    return style.money(run.spend.cost_usd)
