"""Which runs make a suite's history, and what changed along it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dashboard import run_words
from dashboard.archive import Archive, in_utc
from regress.records.migrate import was_experiment
from regress.records.state import LOOK_BACK, State, is_aside, mark_superseded, state_of
from regress.records.summary import Summary
from regress.records.verdict import quoted
from regress.records.words import plural
from regress.report import average
from regress.report.measures import PASS_RATE, Measure, lead_measure
from regress.report.text import names, style
from regress.stats.intervals import wilson_interval

REPEAT = "The latest run asked nothing new: it reused an earlier run's answers."


def _is_whole_and_local(run: Summary) -> bool:
    return run.origin.event == "local" and not (run.origin.demo or run.partial)


# With no run on the default branch, the first of these kinds that a suite has is its history.
_OTHER_KINDS: tuple[Callable[[Summary], bool], ...] = (
    lambda run: _is_whole_and_local(run) and not run.origin.trial,
    _is_whole_and_local,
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
    # How far this run alone moved the pass rate.
    delta: float | None
    # All of its answers are an earlier run's.
    is_repeat: bool


def state(archive: Archive, suite: str, most: int) -> State:
    found = archive.main_state(suite, most)
    if not (found.known or found.outage):
        lines = (archive.newest(suite, most, kind) for kind in _OTHER_KINDS)
        found = state_of(next(filter(None, lines), [])[::-1], most)
    return _fill_in_average(archive, found)


def trend(archive: Archive, suite: str, most: int) -> list[Step]:
    # The extra runs give the first point its average and its changes.
    runs = state(archive, suite, most + LOOK_BACK).runs
    return [build_step(archive, runs[:end]) for end in range(1, len(runs) + 1)[-most:]]


def list_earlier(archive: Archive, run: Summary) -> list[Summary]:
    """Lists the runs from which the average of this run's verdict is taken, oldest first."""

    def is_of_its_line(other: Summary) -> bool:
        both_or_neither = (other.origin.event == "local") == (run.origin.event == "local")
        return other.may_be_baseline and both_or_neither

    most = LOOK_BACK if run.drift else 0
    return archive.newest(run.suite, most, is_of_its_line, before=run.run_id)[::-1]


def build_step(archive: Archive, runs: Sequence[Summary]) -> Step:
    """Builds the trend's point for the last of `runs`."""
    run, earlier = runs[-1], runs[-1 - LOOK_BACK : -1]
    found = average.of(run, earlier)
    averaged = average.list_averaged(run, earlier)[-found.runs :] if found else []
    return Step(
        run=run,
        rate=run.screened.rate or 0,
        interval=wilson_interval(run.screened.passed, run.screened.total),
        average=found,
        golden_set_change=average.describe_golden_set_change(run, averaged),
        anchor=archive.summary(run.anchor_run_id),
        changes=run_words.find_changes(earlier[-1], run) if earlier else [],
        delta=measure_own_change(run, earlier[-1] if earlier else None),
        is_repeat=average.is_repeat(run, earlier),
    )


def measure_own_change(run: Summary, before: Summary | None) -> float | None:
    """Measures how far the pass rate moved since the run `before`, or else since the baseline.

    After a failure the baseline stays put, so the change against it includes earlier runs' losses.
    """
    if before is None:
        return run.delta
    is_same_test = before.fingerprints.checks == run.fingerprints.checks and not (
        run.errors or before.errors or average.describe_golden_set_change(run, [before])
    )
    if is_same_test:
        return (run.screened.rate or 0) - (before.screened.rate or 0)
    # The two rates are of different cases, but each verdict compared like with like.
    if run.delta is not None and before.baseline_run_id == run.baseline_run_id:
        return run.delta - (before.delta or 0)
    return run.delta


def find_own_change(archive: Archive, run: Summary) -> float | None:
    """Measures what a run itself did to the pass rate, whatever kind of run it is."""

    def place(one: Summary) -> tuple[bool, bool, str | None] | None:
        is_apart = one.origin.trigger.has_base_commit or one.origin.event in ("base", "imported")
        if is_apart or one.partial or is_aside(one) or not one.is_evaluated:
            return None
        is_local = one.origin.event == "local"
        if is_local and not one.may_be_baseline:
            # It was compared with a git ref.
            return None
        return is_local, one.origin.demo, None if is_local else one.origin.branch

    if (own := place(run)) is None:
        return run.delta
    earlier = mark_superseded(archive.newest(run.suite, LOOK_BACK, before=run.run_id))
    return measure_own_change(run, next((one for one in earlier if place(one) == own), None))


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
    sentence += f"; {now.errors:,} could not be scored." if now.errors else "."
    return f"{sentence} {REPEAT}" if step.is_repeat else sentence


def _describe_score(measure: Measure, now: Summary, before: Summary | None, cases: str) -> str:
    name = quoted(measure.check)
    if (value := measure.of(now)) is None:
        return f"Answered {cases}, with no old answers to compare with"
    if measure.kind == "net wins":
        if not round(value, 2):
            return f"On {name}, the old and the new answers won equally often in {cases}"
        won, lost = ("new", "old") if value > 0 else ("old", "new")
        if abs(value) == 1:
            return f"On {name}, the {won} answer won every one of {cases}"
        lead = f"by {abs(value):.0%} of {cases}"
        return f"On {name}, the {won} answer won more often than the {lost} one, {lead}"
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
    if origin.trial or (origin.on_default_branch and was_experiment(run)):
        return "Local experiment" if origin.event == "local" else "Experiment"
    if origin.superseded:
        return "Re-run of an older commit"
    sources = {
        "local": "Local",
        "imported": "Imported",
        "schedule": "Scheduled",
        "merge_group": "Merge queue",
    }
    return sources.get(origin.event) or origin.branch or style.title(origin.event)


def name_in_full(runs: Sequence[Summary]) -> dict[str, str]:
    """Names runs for a list to choose from, each with its verdict, source, commit and time."""
    runs = mark_superseded(runs)
    named = names.of_runs(runs)

    def long_name(run: Summary) -> str:
        name, commit = named[run.run_id], "" if run.origin.demo else (run.origin.commit or "")[:7]
        unsaid = [part for part in (describe_source(run), commit) if part not in name]
        if format_time(run)[-5:] not in name:
            unsaid.append(format_time(run))
        return " · ".join([name, run_words.abridge_verdict(run).name, *unsaid])

    return {run.run_id: style.clip(long_name(run), 200) for run in runs}
