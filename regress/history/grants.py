"""Finding the permission for a drop among the stored runs."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Protocol

from regress.history.baseline import Baseline
from regress.records.base import as_text
from regress.records.migrate import has_earlier_job
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.target import Target
from regress.store.base import Store
from regress.store.names import hints
from regress.verdict.guards.acceptance import Grant

# Accepted pull requests that were never merged pile up, so only the newest are looked at.
MAX_WAITING = 20
# How many of the newest pull requests are searched for the same edit, or for a later label.
MAX_RECENT = 50


class Landed(Protocol):
    """What has reached the branch since its baseline."""

    @property
    def commits(self) -> Collection[str]: ...

    @property
    def pull_requests(self) -> Collection[int]:
        """The numbers that the commits' subjects, or a queue's branch, give."""

    def has_unnamed_commits(self) -> bool:
        """Whether any of it came with no number, as after a rebase or a direct push."""

    def has_copy_of(self, head: str) -> bool:
        """Whether it holds that commit, or the same one rebased."""

    def has_files_of(self, head: str) -> bool:
        """Whether the files that a pull request's head changed are now as it left them."""

    def was_merged(self, pr: int) -> bool | None:
        """Whether GitHub merged or closed it. None if it is open, or GitHub does not say."""

    def labelled_at(self, pr: int) -> datetime | None:
        """When the label was put on, if it is on now and GitHub says."""


def by_label(
    baseline: Baseline,
    now: Run,
    labelled_at: datetime | None,
    *,
    may_be_pushed_since: bool,
    of_other_suites: Callable[[], Sequence[Summary]],
    same_comment: Collection[str] = (),
) -> Grant:
    """Builds a label's grant: what had been reported when it was put on, else the first result.

    `same_comment` names the other suites that are reported in one comment with this one.
    """
    store = baseline.lineage.store
    runs = _runs_of_pr(store, now.origin.pr)
    # GitHub may not say when. The first run to see the label then stands for that moment.
    labelled_at = labelled_at or (runs[-1].labelled_at if runs else None) or datetime.now(UTC)
    before = [run for run in runs if _was_reported_by(run, labelled_at)]
    covered = before[-1] if before else next((run for run in runs if run.accepted), None)
    if covered is None:
        is_pushed_since = may_be_pushed_since or any(
            run.origin.commit != now.origin.commit or run.labelled_at for run in runs
        )
        # A label that answers another suite's report was not given for this one.
        is_first_result = not is_pushed_since and not any(
            _was_reported_by(run, labelled_at) for run in of_other_suites() if run.status != "error"
        )
        return Grant(None if is_first_result else [], labelled_at)
    # If the comment had moved on to a commit that skipped this suite, it no longer showed the drop.
    if same_comment and any(
        has_earlier_job(covered, run) and _was_reported_by(run, labelled_at)
        for run in of_other_suites()
        if run.suite in same_comment
    ):
        return Grant([], labelled_at)
    if _is_same_drop(covered, baseline, now):
        return Grant(None, labelled_at)
    return Grant([run.verdict for run in store.load_readable([covered.run_id])], labelled_at)


def inherited(baseline: Baseline, now: Run, landed: Landed) -> Grant | None:
    """Builds a grant from the accepted pull requests that this commit brings."""
    lineage, store = baseline.lineage, baseline.lineage.store
    accepted = store.summaries(id_ for id_ in store.results if hints(id_).accepted)
    behind = {run.run_id for run in lineage.runs}
    users = [
        r for r in accepted if r.is_good and (r.run_id in behind or r.origin.on_default_branch)
    ]
    # A pull request is merged once, however often its jobs are run again.
    used = {hints(id_).pr for run in users for id_ in run.accepted_from or ()}
    waiting = _find_acceptances(store, accepted, users, used)
    waiting += [r for r in _find_labelled_since(store, now, landed) if r.origin.pr not in used]
    if not waiting:
        return None
    queued = {
        hints(id_).pr
        for run in accepted
        if run.origin.commit in landed.commits
        for id_ in run.accepted_from or ()
    }
    brought = [
        run
        for run in waiting
        if run.origin.pr in {*landed.pull_requests, *queued}
        or (_has_its_change(run, baseline, now, landed) and _is_its_source(store, run, landed))
    ]
    ids = [run.run_id for run in brought]
    # On a branch that is already red, the pull request did not show all that has been lost.
    is_green = lineage.first_red is None or now.origin.trigger.has_base_commit
    if is_green and any(_is_same_drop(run, baseline, now) for run in brought):
        return Grant(landed=ids)
    verdicts = [run.verdict for run in store.load_readable(ids)]
    return Grant(verdicts, landed=ids, allows_small_losses=is_green) if brought else None


def _has_its_change(proposed: Summary, baseline: Baseline, now: Run, landed: Landed) -> bool:
    """Whether what landed holds the pull request's change, whoever brought it."""
    store, head = baseline.lineage.store, proposed.origin.commit or ""
    if head in landed.commits or _is_same_change(proposed, now):
        return True
    if not (baseline.run and (run := store.load_if_readable(proposed.run_id))):
        return False
    return _has_its_edits(store, run, baseline.run.target, now.target) or (
        not run.target.is_prompt and landed.has_files_of(head)
    )


def _is_its_source(store: Store, proposed: Summary, landed: Landed) -> bool:
    """Whether a change that landed came from this pull request, and not from one that is alike."""
    if (was_merged := landed.was_merged(proposed.origin.pr or 0)) is not None:
        return was_merged
    head, rivals = proposed.origin.commit or "", _find_rivals(store, proposed)
    named = [rival for rival in rivals if rival.origin.pr in landed.pull_requests]
    if head in landed.commits:
        return all(rival.origin.commit != head for rival in named)
    if named or not landed.has_unnamed_commits():
        return False
    unaccepted = [rival.origin.commit or "" for rival in rivals if not rival.accepted]
    return not unaccepted or (
        landed.has_copy_of(head) and not any(map(landed.has_copy_of, unaccepted))
    )


def _find_rivals(store: Store, proposed: Summary) -> list[Summary]:
    """Finds the latest run of each other recent pull request, if it has the same drop."""
    return [
        run
        for run in _list_latest_runs(store)
        if run.origin.pr != proposed.origin.pr
        if run.status != "pass" and set(proposed.broken) <= set(run.broken)
        if proposed.broken or run.fingerprints.target == proposed.fingerprints.target
    ]


def _list_latest_runs(store: Store) -> list[Summary]:
    """Lists the latest run of each recent pull request."""
    by_number: dict[int, list[str]] = {}
    for id_ in reversed(store.results):
        if number := hints(id_).pr:
            by_number.setdefault(number, []).insert(0, id_)
    recent = list(by_number.values())[:MAX_RECENT]
    # This reads them all in one request.
    store.summaries(id_ for ids in recent for id_ in ids)
    return [run for ids in recent for run in _without_outdated(store.summaries(ids))[-1:]]


def _find_labelled_since(store: Store, now: Run, landed: Landed) -> list[Summary]:
    """Finds the alarms of pull requests that were then labelled, and merged with no further job."""
    return [
        run
        for run in _list_latest_runs(store)
        if run.status != "pass" and not run.accepted
        if _is_same_change(run, now) or run.origin.pr in landed.pull_requests
        if (since := landed.labelled_at(run.origin.pr or 0)) and _was_reported_by(run, since)
        if _find_latest_of_pr(store, run.origin.pr) == run
    ]


def _find_acceptances(
    store: Store, accepted: list[Summary], users: list[Summary], used: set[int | None]
) -> list[Summary]:
    """Finds each pull request's latest run, if it is accepted and no baseline has taken it in."""
    numbers = [
        run.origin.pr
        for run in reversed(accepted)
        if run.origin.trigger.reads_label
        and run.origin.pr not in used
        # Format 1 did not always say which acceptance a run used.
        and not any(
            user.created_at > run.created_at and user.is_of(run.fingerprints.target, None)
            for user in users
            if user.accepted_from is None
        )
    ]
    newest = list(dict.fromkeys(numbers))[:MAX_WAITING]
    latest = (_find_latest_of_pr(store, number) for number in reversed(newest))
    # Taking the label off and running again withdraws it.
    return [run for run in latest if run and run.accepted]


def _find_latest_of_pr(store: Store, pr: int | None) -> Summary | None:
    """A job that could not read the labels does not outweigh one of the same head that could."""
    runs = _runs_of_pr(store, pr)
    of_head = [run for run in runs if run.origin.commit == runs[-1].origin.commit]
    return next((run for run in reversed(of_head) if not run.origin.labels_unread), None)


def _was_reported_by(run: Summary, labelled_at: datetime) -> bool:
    finished = run.created_at + timedelta(seconds=run.spend.seconds)
    # GitHub's times are whole seconds, so a run that saw this label is known by that instead.
    return run.labelled_at != labelled_at and finished.replace(microsecond=0) <= labelled_at


def _is_same_drop(run: Summary, baseline: Baseline, now: Run) -> bool:
    """Whether it raised an alarm on this very comparison, so that only noise can differ now."""
    store, base = baseline.lineage.store, baseline.run
    then = store.summaries([run.baseline_run_id]) if run.baseline_run_id in store.results else []
    is_same_base = any(base and was.is_of(base.fingerprints.target, None) for was in then)
    is_same_rules = run.fingerprints.rules == now.fingerprints.rules
    return run.status != "pass" and is_same_base and is_same_rules and _is_same_change(run, now)


def _is_same_change(run: Summary, now: Run) -> bool:
    same_test = (run.fingerprints.cases, run.fingerprints.checks) == (
        now.fingerprints.cases,
        now.fingerprints.checks,
    )
    tree = now.origin.tree if now.target.opaque else None
    return same_test and run.is_of(now.fingerprints.target, tree)


def _has_its_edits(store: Store, proposed: Run, before: Target, after: Target) -> bool:
    """Whether the step from `before` to `after` holds the words that a pull request changed.

    After a squash or a rebase, those words are all that is left to know it by.
    """
    comparison = proposed.verdict.comparison
    base = store.load_if_readable(comparison.baseline_run_id) if comparison else None
    if base is None:
        return False
    old, new, then, now = map(_words, (base.target, proposed.target, before, after))
    return old != new and new - old <= now - then and old - new <= then - now


def _words(target: Target) -> Counter[str]:
    text = as_text(target.model_dump(exclude={"prompt": {"version_id", "description"}}))
    return Counter(re.findall(r"\w+", text.replace("\\n", " ")))


def _runs_of_pr(store: Store, pr: int | None) -> list[Summary]:
    return _without_outdated(store.summaries(id_ for id_ in store.results if hints(id_).pr == pr))


def _without_outdated(of_one_pr: Sequence[Summary]) -> list[Summary]:
    """Leaves out errors, and the runs of a replaced head whose job was run again."""
    runs: list[Summary] = []
    for run in of_one_pr:
        newest = max(runs, key=lambda other: other.origin.job_id, default=run)
        if run.status != "error" and not has_earlier_job(run, newest):
            runs.append(run)
    return runs
