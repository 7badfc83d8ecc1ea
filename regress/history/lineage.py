"""The stored runs behind a commit."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile

from regress.gate.outlines import Outline, as_repeat, as_version
from regress.records.formats import UnreadableRunError
from regress.records.run import Origin, Run
from regress.records.summary import Summary
from regress.store.base import Store
from regress.store.commits import DEPTHS
from regress.store.names import COMMIT_CHARACTERS, hints
from regress.verdict.target_changes import is_rewording

TREND_RUNS = 30
POOLED_RUNS = 4
FIRST_BATCH = 40


@dataclass(frozen=True)
class Lineage:
    """The runs that may serve as a baseline here, oldest first."""

    store: Store
    runs: list[Summary] = field(default_factory=list)
    # Every run that was considered, readable or not, nearest first.
    candidates: Sequence[str] = ()
    # The branch's last good run, if a force push has removed its commit. It is among `runs`.
    replaced: Summary | None = None

    @property
    def nearest(self) -> Summary | None:
        return self.runs[-1] if self.runs else None

    @property
    def nearest_good(self) -> Summary | None:
        """The nearest run that did not fail, so a failure stays red until fixed or accepted."""
        return next((run for run in reversed(self.runs) if run.is_good), None)

    @property
    def red_runs(self) -> list[Summary]:
        """The latest runs, if commits made them fail, oldest first."""
        red = takewhile(lambda run: run.status == "fail", reversed(self.runs))
        return [run for run in red if not run.failed_on_the_provider][::-1]

    @property
    def first_red(self) -> Summary | None:
        return next(iter(self.red_runs), None)

    @property
    def since_the_anchor(self) -> list[Summary]:
        anchor = self.nearest.anchor_run_id if self.nearest else None
        return list(takewhile(lambda run: run.run_id != anchor, reversed(self.runs)))[::-1]

    def load_nearest(self, *, good: bool) -> Run | None:
        usable = (run for run in reversed(self.runs) if run.is_good or not good)
        return next(filter(None, (self.store.load_if_readable(r.run_id) for r in usable)), None)

    def unreadable_since(self, baseline: Run | None) -> dict[str, UnreadableRunError]:
        """The runs that might have been the baseline in its place."""
        nearer = takewhile(lambda id_: not baseline or id_ != baseline.run_id, self.candidates)
        return {id_: self.store.problems[id_] for id_ in nearer if id_ in self.store.problems}

    def repeats_of(self, baseline: Run) -> list[Outline]:
        """The runs just before it that asked the same thing, to tell steady cases from flaky."""
        repeats: list[str] = []
        later: Run | Summary = baseline
        for run in reversed([r for r in self.runs if r.created_at < baseline.created_at]):
            causes = later.verdict.causes if isinstance(later, Run) else later.causes
            ours, theirs = baseline.fingerprints, run.fingerprints
            alike = (ours.target, ours.checks) == (theirs.target, theirs.checks)
            # Samples from before a provider change are of another model.
            if not alike or "provider" in causes or later.accepted or len(repeats) == POOLED_RUNS:
                break
            if run.is_good:
                repeats.append(run.run_id)
            later = run
        if baseline.target.opaque:
            return []
        return list(map(as_repeat, self.store.load_in_turn(repeats)))

    def versions(self, old: Run, new: Run, most: int) -> list[Outline]:
        """Finds other wordings that passed on their own merits since the anchor, newest first."""
        seen, found = {old.fingerprints.target, new.fingerprints.target}, []
        for run in self.runs[::-1][: len(self.since_the_anchor) + 1]:
            if (run.model, run.fingerprints.checks) != (new.target.model, new.fingerprints.checks):
                break
            found.append(run)
        # A later run of a version passes, even if the one that brought it lost cases.
        seen |= {run.fingerprints.target for run in found if not _passed_on_merit(run)}
        latest = {run.fingerprints.target: run.run_id for run in reversed(found)}
        ids = [run.run_id for run in found if run.fingerprints.target not in seen]
        ids = [run_id for run_id in ids if run_id in latest.values()][:most]
        runs = self.store.load_in_turn(ids)
        return [as_version(run) for run in runs if is_rewording(run.target, new.target)]


def _passed_on_merit(run: Summary) -> bool:
    """Whether it lost nothing that raised an alarm or was excused. An anchor starts afresh."""
    has_lost = run.excused or run.fragile or (run.status != "pass" and "change" in run.causes)
    return run.is_good and (run.anchor_run_id == run.run_id or not has_lost)


def local_lineage(
    store: Store, suite: str, *, demo: bool = False, for_experiment: bool = False
) -> Lineage:
    """Lists a folder's runs. Experiments count only for another one, or if nothing else ran."""

    def eligible(run: Summary) -> bool:
        return run.suite == suite and run.origin.demo == demo and not run.origin.pr

    ids = list(reversed(store.results))
    if not for_experiment:
        own = _lineage(store, ids, lambda run: eligible(run) and not run.origin.trial)
        if own.runs:
            return own
    return _lineage(store, ids, eligible)


def branch_lineage(
    store: Store, branch: str | None, first_parents: Callable[[int], list[str]]
) -> Lineage:
    """Orders runs by first-parent distance. Every branch also sees the default one's."""

    def eligible(run: Summary) -> bool:
        return run.origin.on_default_branch or (branch is not None and run.origin.branch == branch)

    by_commit = defaultdict(list)
    for run_id in reversed(store.results):
        if commit := hints(run_id).commit:
            by_commit[commit].append(run_id)
    lineage = Lineage(store)
    for depth in DEPTHS if by_commit else ():
        ancestors = first_parents(depth)
        ids = [id_ for commit in ancestors for id_ in by_commit.get(commit[:COMMIT_CHARACTERS], ())]
        lineage = _lineage(store, ids, eligible)
        if lineage.nearest_good or len(ancestors) < depth:
            break
    return lineage


def with_replaced_run(lineage: Lineage, now: Origin, is_replaced: Callable[[str], bool]) -> Lineage:
    """Adds the branch's last good run if a force push removed it, so that what it passed counts."""
    good = lineage.nearest_good
    # A branch that is rebased onto the default one takes on that one's accepted drops.
    if good and good.origin.branch != now.branch and not now.on_default_branch:
        return lineage
    found = _find_last_good_run_elsewhere(lineage, now.branch)
    if found is None or not is_replaced(found.origin.commit or ""):
        return lineage
    since = takewhile(
        lambda r: not r.is_good and r.created_at > found.created_at, reversed(lineage.runs)
    )
    place = len(lineage.runs) - len(list(since))
    runs = [*lineage.runs[:place], found, *lineage.runs[place:]]
    return replace(lineage, runs=runs, replaced=found)


def _find_last_good_run_elsewhere(lineage: Lineage, branch: str | None) -> Summary | None:
    """Finds the branch's last good run, unless that is behind this commit."""
    store, behind = lineage.store, set(lineage.candidates)
    # Nothing older than a good run of what was then the branch's tip can be the last.
    settled = {run.run_id for run in lineage.runs if run.is_good and not run.origin.later_commits}
    newer = takewhile(lambda id_: id_ not in settled, reversed(store.results))
    runs = store.summaries_as_needed([id_ for id_ in newer if hints(id_).commit])
    good = (r for r in runs if r.may_be_baseline and r.is_good and r.origin.branch == branch)
    last = next(good, None)
    for run in (*good, *lineage.runs):
        # A job that ran again after its commit was followed by another does not speak for the tip.
        if last and run.is_good and run.origin.commit in (last.origin.later_commits or ()):
            last = run
    return last if last and last.run_id not in behind else None


def _lineage(
    store: Store, nearest_first: Sequence[str], eligible: Callable[[Summary], bool]
) -> Lineage:
    runs: list[Summary] = []
    for batch in _batches(nearest_first):
        runs += [run for run in store.summaries(batch) if run.may_be_baseline and eligible(run)]
        if len(runs) >= TREND_RUNS and any(run.is_good for run in runs):
            break
    return Lineage(store, runs[::-1], nearest_first)


def _batches(ids: Sequence[str]) -> Iterator[list[str]]:
    remaining, size = iter(ids), FIRST_BATCH
    while batch := list(islice(remaining, size)):
        yield batch
        size *= 2
