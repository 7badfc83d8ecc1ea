"""Which runs make a suite's history, and what changed along it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dashboard import run_words
from dashboard.archive import Archive, in_utc
from regress.records.migrate import was_experiment
from regress.records.state import State, state_of
from regress.records.summary import Summary
from regress.records.verdict import quoted
from regress.records.words import plural
from regress.report import average
from regress.report.average import TRAILING_RUNS
from regress.report.measures import PASS_RATE, Measure, lead_measure
from regress.report.text import names, style
from regress.stats.intervals import wilson_interval

# With no run on the default branch, the first of these kinds that a suite has is its history.
_OTHER_KINDS: tuple[Callable[[Summary], bool], ...] = (
    lambda run: run.origin.event == "local" and not (run.origin.demo or run.partial),
    lambda run: run.origin.demo and run.origin.event != "base",
    lambda run: run.origin.event == "imported",
)


@dataclass(frozen=True)
class Step:
    run: Summary
    rate: float
    interval: tuple[float, float]
    average: average.Average | None
    # What the golden set did within the runs of that average, which then says little of this run.
    golden_set_change: str
    anchor: Summary | None
    changes: list[run_words.RunChange]


def state(archive: Archive, suite: str, most: int) -> State:
    found = archive.main_state(suite, most)
    if not (found.known or found.outage):
        lines = (archive.newest(suite, most, kind) for kind in _OTHER_KINDS)
        found = state_of(next(filter(None, lines), [])[::-1], most)
    return _fill_in_average(archive, found)


def trend(archive: Archive, suite: str, most: int) -> list[Step]:
    # The extra runs give the first point its average and its changes.
    runs = state(archive, suite, most + TRAILING_RUNS).runs
    return [build_step(archive, runs[:end]) for end in range(1, len(runs) + 1)[-most:]]


def list_averaged(archive: Archive, run: Summary) -> list[Summary]:
    """Lists the runs in the average of this run's verdict, oldest first."""

    def is_of_its_line(other: Summary) -> bool:
        both_or_neither = (other.origin.event == "local") == (run.origin.event == "local")
        return other.may_be_baseline and both_or_neither

    most = run.drift.trailing_runs if run.drift else 0
    return archive.newest(run.suite, most, is_of_its_line, before=run.run_id)[::-1]


def build_step(archive: Archive, runs: Sequence[Summary]) -> Step:
    """Builds the trend's point for the last of `runs`."""
    run, earlier = runs[-1], runs[-1 - TRAILING_RUNS : -1]
    found = average.of(run, earlier)
    averaged = earlier[-found.runs :] if found else []
    return Step(
        run=run,
        rate=run.screened.rate or 0,
        interval=wilson_interval(run.screened.passed, run.screened.total),
        average=found,
        golden_set_change=average.describe_golden_set_change(run, averaged),
        anchor=archive.summary(run.anchor_run_id),
        changes=run_words.find_changes(earlier[-1], run) if earlier else [],
    )


def _fill_in_average(archive: Archive, found: State) -> State:
    """Fills in the latest run's average from its results, if its summary is too old to have it.

    Compare reads the average from the results, so without this two pages would disagree.
    """
    latest = found.known
    # Only a summary written by release 1.0 has no `params`, and those have no `drift` either.
    if latest and latest.params is None and (run := archive.run(latest.run_id)):
        filled = latest.model_copy(update={"drift": run.verdict.drift})
        return replace(found, runs=[*found.runs[:-1], filled])
    return found


def describe_step(step: Step, before: Summary | None) -> str:
    """States the run's leading figure, with stored words between backticks."""
    now = step.run
    branch = now.origin.on_default_branch and now.origin.branch
    where = f" on {quoted(branch)}" if branch else ""
    scored = plural(now.cases - now.errors, "scored case" if now.errors else "case")
    if (measure := lead_measure(now)) != PASS_RATE:
        sentence = _describe_score(measure, now, before, f"{scored}{where}")
    else:
        if now.screened.total != now.cases - now.errors:
            scored = f"{plural(now.screened.total, 'answer')} to {scored}"
        sentence = f"{style.percent(now.screened.rate)} of {scored} pass{where}"
        if step.average and not step.golden_set_change:
            sentence += f", {step.average.in_words()}"
    return f"{sentence}; {now.errors:,} could not be scored." if now.errors else f"{sentence}."


def _describe_score(measure: Measure, now: Summary, before: Summary | None, cases: str) -> str:
    name = quoted(measure.check)
    if (value := measure.of(now)) is None:
        return f"Answered {cases}, with no old answers to compare with"
    if measure.kind == "net wins":
        return f"{name} has {measure.show(value)} net wins over its baseline in {cases}"
    was = (
        measure.of(before)
        if before and not average.describe_golden_set_change(now, [before])
        else None
    )
    against = "" if was is None else f", against {measure.show(was)} in the run before"
    return f"{name} averages {measure.show(value)} in {cases}{against}"


def format_time(run: Summary) -> str:
    return f"{in_utc(run.created_at):%Y-%m-%d %H:%M}"


def describe_source(run: Summary) -> str:
    origin = run.origin
    if origin.demo:
        return "Demo"
    if origin.event == "base":
        return "Base of a PR"
    if run.partial:
        return "Partial"
    if origin.pr:
        return f"PR #{origin.pr}"
    if origin.on_default_branch and was_experiment(run):
        return "Experiment"
    sources = {
        "local": "Local",
        "imported": "Imported",
        "schedule": "Scheduled",
        "merge_group": "Merge queue",
    }
    return sources.get(origin.event) or origin.branch or style.title(origin.event)


def name_in_full(runs: Sequence[Summary]) -> dict[str, str]:
    """Names runs for a list to choose from, each with its verdict, source, commit and time."""
    named = names.of_runs(runs)

    def long_name(run: Summary) -> str:
        name, commit = named[run.run_id], "" if run.origin.demo else (run.origin.commit or "")[:7]
        unsaid = [part for part in (describe_source(run), commit) if part not in name]
        if format_time(run)[-5:] not in name:
            unsaid.append(format_time(run))
        return " · ".join([name, run_words.abridge_verdict(run).name, *unsaid])

    return {run.run_id: style.clip(long_name(run), 200) for run in runs}
