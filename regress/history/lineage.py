"""Which stored runs a new run is held against."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from regress.records.run import Run
from regress.records.summary import Summary
from regress.store.base import Store
from regress.store.commits import DEPTHS
from regress.store.names import COMMIT_CHARACTERS, hints

TREND_RUNS = 30
POOLED_RUNS = 4
_BATCH = 40


@dataclass(frozen=True)
class Line:
    """The runs that may serve as a baseline here, oldest first."""

    store: Store
    runs: list[Summary] = field(default_factory=list)

    @property
    def nearest(self) -> Summary | None:
        return self.runs[-1] if self.runs else None

    @property
    def nearest_good(self) -> Summary | None:
        """So that a failure stays red until it is fixed or accepted."""
        return next((run for run in reversed(self.runs) if run.is_good), None)

    def load_nearest(self, *, good: bool) -> Run | None:
        usable = (run for run in reversed(self.runs) if run.is_good or not good)
        return next(filter(None, (self.store.load_if_readable(r.run_id) for r in usable)), None)

    def twins_of(self, baseline: Run) -> list[Run]:
        """The runs just before it that asked the same thing, to tell steady cases from flaky."""
        twins: list[Run | None] = []
        later: Run | Summary = baseline
        for run in reversed([r for r in self.runs if r.created_at < baseline.created_at]):
            causes = later.verdict.causes if isinstance(later, Run) else later.causes
            ours, theirs = baseline.fingerprints, run.fingerprints
            alike = (ours.target, ours.checks) == (theirs.target, theirs.checks)
            # Samples from before a provider change are of another model.
            if not alike or "provider" in causes or later.accepted or len(twins) == POOLED_RUNS:
                break
            if run.is_good:
                twins.append(self.store.load_if_readable(run.run_id))
            later = run
        return [] if baseline.target.opaque else [twin for twin in twins if twin]


def local_line(store: Store, suite: str, *, demo: bool = False) -> Line:
    def eligible(run: Summary) -> bool:
        return run.suite == suite and run.origin.demo == demo and not run.origin.pr

    return _line(store, list(reversed(store.results)), eligible)


def ancestral_line(
    store: Store, branch: str | None, first_parents: Callable[[int], list[str]]
) -> Line:
    """By first-parent distance. Any branch sees the default one's runs, never the reverse."""

    def eligible(run: Summary) -> bool:
        return run.origin.on_default_branch or (branch is not None and run.origin.branch == branch)

    by_commit = defaultdict(list)
    for run_id in reversed(store.results):
        if commit := hints(run_id).commit:
            by_commit[commit].append(run_id)
    line = Line(store)
    for depth in DEPTHS if by_commit else ():
        ancestors = first_parents(depth)
        ids = [id_ for commit in ancestors for id_ in by_commit.get(commit[:COMMIT_CHARACTERS], ())]
        line = _line(store, ids, eligible)
        if line.nearest_good or len(ancestors) < depth:
            break
    return line


def was_accepted(line: Line, target: str, tree: str | None) -> bool:
    """Whether a pull request accepted this very target, and no run has used that up since."""
    store = line.store
    accepted = store.summaries(id_ for id_ in store.results if hints(id_).accepted)
    ours = [run for run in accepted if run.is_of(target, tree)]
    proposals = [run for run in ours if run.origin.event == "pull_request"]
    if not proposals:
        return False
    granted = proposals[-1]
    landed = {run.run_id for run in line.runs} | {
        r.run_id for r in ours if r.origin.on_default_branch
    }
    if any(run.run_id in landed and run.created_at > granted.created_at for run in ours):
        return False
    # Taking the label off and running again withdraws it.
    alike = [r for r in runs_of_pr(store, granted.origin.pr) if r.is_of(target, tree)]
    return [run for run in alike if run.status != "error"][-1].accepted


def runs_of_pr(store: Store, pr: int | None) -> list[Summary]:
    return store.summaries(id_ for id_ in store.results if hints(id_).pr == pr)


def _line(store: Store, nearest_first: Sequence[str], eligible: Callable[[Summary], bool]) -> Line:
    runs: list[Summary] = []
    for batch in _batches(nearest_first):
        runs += [run for run in store.summaries(batch) if run.may_be_baseline and eligible(run)]
        if len(runs) >= TREND_RUNS and any(run.is_good for run in runs):
            break
    return Line(store, runs[::-1])


def _batches(ids: Sequence[str]) -> Iterator[list[str]]:
    remaining, size = iter(ids), _BATCH
    while batch := list(islice(remaining, size)):
        yield batch
        size *= 2
