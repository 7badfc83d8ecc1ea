"""The default branch's state: that of its newest evaluated commit, on its own inputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from regress.records.migrate import has_earlier_job, was_experiment, without_experiments
from regress.records.run import Run
from regress.records.summary import Summary

# Evaluated runs read beyond those asked for, among which a later commit's run is looked for.
LOOK_BACK = 30


@dataclass(frozen=True)
class State:
    # The evaluated runs that were each the state in turn, oldest first.
    runs: list[Summary]
    # The latest run, if it could not be evaluated.
    outage: Summary | None = None

    @property
    def known(self) -> Summary | None:
        return self.runs[-1] if self.runs else None


def main_state(newest_first: Iterable[Summary], most: int = 1) -> State:
    """Works out the state from one suite's runs, reading no further back than is needed."""
    runs = sorted(_read_recent_runs(newest_first, most), key=lambda run: run.created_at.timestamp())
    line: list[Summary] = []
    for run in without_experiments(runs):
        # A later commit's outage leaves this run as the last thing known.
        rivals = (other for other in line if other.is_evaluated or not run.is_evaluated)
        if not any(_is_behind(run, other) for other in rivals):
            line.append(run)
    return state_of(line, most)


def state_of(line: Sequence[Summary], most: int) -> State:
    """Works out the state from runs that are known to be one history, oldest first."""
    runs: list[Summary] = []
    outage = None
    for run in line:
        if not run.is_evaluated:
            outage = run
            continue
        runs.append(run)
        if outage and not _is_behind(run, outage):
            outage = None
    return State(runs[-most:], outage)


def is_superseded(run: Summary | Run, others: Iterable[Summary]) -> bool:
    """Whether a later commit of the default branch had been tested before this run began."""
    return run.origin.on_default_branch and any(
        other.suite == run.suite
        and other.origin.on_default_branch
        and other.is_evaluated
        and not was_experiment(other)
        and other.created_at < run.created_at
        and _is_behind(run, other)
        for other in others
    )


def mark_superseded(runs: Sequence[Summary]) -> list[Summary]:
    """Marks the re-runs of older commits among `runs`, which earlier releases did not do."""

    def marked(run: Summary) -> Summary:
        if run.origin.later_commits == [] or not is_superseded(run, runs):
            return run
        return run.model_copy(update={"origin": run.origin.model_copy(update={"superseded": True})})

    return list(map(marked, runs))


def is_aside(run: Summary) -> bool:
    """Whether it is an experiment or a re-run of an older commit, and so is never the state."""
    return bool(run.origin.superseded) or was_experiment(run)


def _read_recent_runs(newest_first: Iterable[Summary], most: int) -> list[Summary]:
    runs, evaluated, has_tip = [], 0, False
    for run in newest_first:
        if not run.origin.on_default_branch or run.origin.event == "base":
            continue
        runs.append(run)
        if run.is_evaluated and not was_experiment(run):
            evaluated += 1
            # No run stored before that of the branch's tip can be of a later commit.
            has_tip = has_tip or not run.origin.later_commits
        if has_tip and evaluated >= most + LOOK_BACK:
            break
    return runs


def _is_behind(run: Summary | Run, other: Summary) -> bool:
    """Whether `other` is of a commit that had already followed that of `run`."""
    if run.origin.later_commits is not None:
        return other.origin.commit in run.origin.later_commits
    return has_earlier_job(run, other)
