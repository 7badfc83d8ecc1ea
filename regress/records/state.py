"""The default branch's state: that of its newest evaluated commit, on its own inputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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
    """From one suite's runs of any kind, which are read no further back than is needed."""
    runs = sorted(_recent(newest_first, most), key=lambda run: run.created_at.timestamp())
    line: list[Summary] = []
    for run in _without_trials(runs):
        # A later commit's outage leaves this run as the last thing known.
        rivals = (other for other in line if _is_evaluated(other) or not _is_evaluated(run))
        if not any(_is_behind(run, other) for other in rivals):
            line.append(run)
    return state_of(line, most)


def state_of(line: Sequence[Summary], most: int) -> State:
    """Of runs that are known to be one history, oldest first."""
    runs: list[Summary] = []
    outage = None
    for run in line:
        if not _is_evaluated(run):
            outage = run
            continue
        runs.append(run)
        if outage and not _is_behind(run, outage):
            outage = None
    return State(runs[-most:], outage)


def was_trial(run: Summary) -> bool:
    if run.origin.trial is not None:
        return run.origin.trial
    # Release 1.0 marked a trial only by keeping it from being a baseline.
    is_kept_out = not (run.may_be_baseline or run.unsettled)
    return run.origin.trigger.may_be_trial and is_kept_out and _is_evaluated(run)


def _is_evaluated(run: Summary) -> bool:
    """An outage says nothing about quality, even if some of its cases were scored."""
    return run.status != "error" and run.screened.total > 0


def _recent(newest_first: Iterable[Summary], most: int) -> list[Summary]:
    runs, evaluated, has_tip = [], 0, False
    for run in newest_first:
        if not run.origin.on_default_branch or run.origin.event == "base":
            continue
        runs.append(run)
        if _is_evaluated(run) and not was_trial(run):
            evaluated += 1
            # No run stored before that of the branch's tip can be of a later commit.
            has_tip = has_tip or not run.origin.later_commits
        if has_tip and evaluated >= most + LOOK_BACK:
            break
    return runs


def _without_trials(oldest_first: Sequence[Summary]) -> list[Summary]:
    trials = set()
    for run in oldest_first:
        # Release 1.0 took a trial that was pinned to another trial for the branch's own run.
        is_unmarked = run.origin.trial is None and run.origin.trigger.may_be_trial
        if was_trial(run) or (is_unmarked and run.baseline_run_id in trials and not run.accepted):
            trials.add(run.run_id)
    return [run for run in oldest_first if run.run_id not in trials]


def _is_behind(run: Summary, other: Summary) -> bool:
    """Whether `other` is of a commit that had already followed that of `run`."""
    if run.origin.later_commits is not None:
        return other.origin.commit in run.origin.later_commits
    # Release 1.0 did not look. GitHub's workflow run ids rise, and a re-run keeps its id.
    return run.origin.commit != other.origin.commit and 0 < _job_id(run) < _job_id(other)


def _job_id(run: Summary) -> int:
    number = (run.origin.job_url or "").rpartition("/")[2]
    return int(number) if number.isdecimal() else 0
