"""Finding a job's baseline, even after a force push, a rename or a killed job."""

import posixpath
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from regress.ci.base_commit import BaseCommit
from regress.ci.earlier_suite import EarlierSuite
from regress.ci.github.event import Event
from regress.ci.github.inputs import Inputs
from regress.history.baseline import Baseline, at_commit, choose_baseline
from regress.history.lineage import Lineage, branch_lineage, with_replaced_run
from regress.records.run import Origin, Overrides
from regress.records.summary import Summary
from regress.records.verdict import method_note, note, quoted
from regress.store.branch import BranchStore
from regress.store.commits import DEPTHS, Commits
from regress.store.git import GitError
from regress.store.names import hints, is_base_run
from regress.suite.suite import Suite

# How many commits in a row may have lost their jobs. Each takes a fetch to look at.
MAX_COMMITS_WITHOUT_RUNS = 20


@dataclass(frozen=True)
class BaselineSearch:
    event: Event
    inputs: Inputs
    suite: Suite
    store: BranchStore
    commits: Commits
    earlier: EarlierSuite
    # The commit that a proposed change is merged onto.
    base: BaseCommit | None
    # The names of the step's suites, none of which can be another one's former name.
    names_in_use: Collection[str]

    def find(self) -> Baseline:
        base, pinned, lineage = self.base, self.inputs.baseline_run, self.lineage
        revisions = self.earlier.revisions(base.sha if base else None)
        suite = self._suite_as_seen_from(revisions.suite_path)
        baseline = choose_baseline(suite, lineage, revisions, pinned, base.origin if base else None)
        if not (base or baseline.run):
            baseline = self._start_from_a_commit(baseline)
        elif not base:
            baseline = self._with_its_files(baseline)
        commit = baseline.run and baseline.run.origin.commit
        if commit and not (lineage.nearest or pinned):
            baseline = baseline.noting(self.earlier.unknown_input_findings(commit))
        if (path := baseline.revisions.suite_path) != self.earlier.workspace.suite_path:
            text = f"The base has this suite at {quoted(path)}, and was read from there."
            baseline = baseline.noting([method_note(text)])
        return baseline

    @cached_property
    def lineage(self) -> Lineage:
        lineage, names = self._lineage_with([]), []
        if lineage.nearest is None and (names := self._find_former_name()):
            lineage = self._lineage_with(names)
        if nearest := lineage.nearest:
            # The first runs under a new name were compared with runs under the old one.
            ids = {nearest.anchor_run_id, nearest.baseline_run_id} - {None, *lineage.store.results}
            if more := self.store.find_suites_of(ids):
                lineage = self._lineage_with([*names, *more])
        if self.base or self.event.branch is None:
            return lineage
        return with_replaced_run(lineage, self.event.origin(), self._is_replaced)

    def _lineage_with(self, former_names: Sequence[str]) -> Lineage:
        if not former_names:
            return branch_lineage(self.store, self._branch, self._first_parents)
        store = self.store.of_suites([self.suite.name, *former_names])
        # Another job may go on using a former name, and its later runs are not this suite's.
        if first := next((id_ for id_ in self.store.results if hints(id_).commit), None):
            older = takewhile(lambda id_: id_ != first, store.results)
            store.results = {id_: store.results[id_] for id_ in (*older, *self.store.results)}
        return branch_lineage(store, self._branch, self._first_parents)

    def _find_former_name(self) -> list[str]:
        """Finds the name, if any, under which this suite's earlier runs are stored."""
        lineages = (
            branch_lineage(self.store.of_suites([name]), self._branch, self._first_parents)
            for name in self.store.list_other_suites()
            if name not in self.names_in_use
        )
        latest = [lineage.nearest for lineage in lineages if lineage.nearest]
        latest.sort(key=lambda run: run.created_at, reverse=True)
        return next(([run.suite] for run in latest if self._is_of_this_suite(run)), [])

    def _is_of_this_suite(self, summary: Summary) -> bool:
        commit, store = summary.origin.commit or "", self.store.of_suites([summary.suite])
        run = store.load_if_readable(summary.run_id) if self.earlier.find_path(commit) else None
        if not (run and (then := self.earlier.load(commit, run.overrides))):
            return False
        is_its_name = then.name == summary.suite
        if is_its_name and not self.inputs.name:
            return True
        # A matrix runs one file under several names, each with inputs of its own.
        now = self.suite.blank_run(Origin())
        is_its_file = then.with_judges(run).blank_run(Origin()).fingerprints == run.fingerprints
        return (is_its_name or is_its_file) and _inputs_of(run.overrides) == _inputs_of(
            now.overrides
        )

    def _start_from_a_commit(self, baseline: Baseline) -> Baseline:
        """With no good run behind it, compares a commit with an earlier one that has the suite."""
        lineage = baseline.lineage
        # While the branch is red, it stays with the base that made it so.
        ids = [run.baseline_run_id or "" for run in reversed(lineage.runs)]
        stored = next(lineage.store.load_in_turn(list(filter(is_base_run, ids))[:1]), None)
        found = [stored.origin.commit or ""] if stored else self._list_commits_with_suite(lineage)
        overrides = stored.overrides if stored else self.suite.overrides
        commit = next((c for c in reversed(found) if self._loads(c, overrides)), None)
        if commit is None:
            text = "Earlier commits have this suite, but it does not load there."
            return baseline.noting([note(text)] if found else [])
        event, revisions = self.event, self.earlier.revisions(commit)
        origin = Origin(
            event="base", commit=commit, branch=event.branch, repository_url=event.repository_url
        )
        baseline = replace(baseline, run=stored, revisions=revisions)
        text = f"No earlier commit has a run that passed, so the base is {quoted(commit[:7])}."
        suite = self._suite_as_seen_from(revisions.suite_path)
        return at_commit(baseline, suite, origin).noting([note(text)])

    def _list_commits_with_suite(self, lineage: Lineage) -> list[str]:
        """Lists the earlier commits whose jobs should have left a baseline, nearest first."""
        event, most, earlier = self.event, MAX_COMMITS_WITHOUT_RUNS, self.earlier
        start = lineage.runs[0].origin.commit if lineage.runs else event.base_commit
        if start is None and event.trigger.may_skip:
            # The push creates the branch, so none of its commits has had a job.
            most = 1
        if not (start or earlier.workspace.parents):
            return []
        line = self._first_parents(DEPTHS[0])
        if start:
            # A force push can leave the earlier tip out of reach.
            with suppress(GitError):
                line = (
                    line[line.index(start) :]
                    if start in line
                    else self.commits.first_parents(start, DEPTHS[0])
                )
        found: list[str] = []
        for commit in [commit for commit in line if commit != event.commit][:most]:
            is_same_job = earlier.has_same_workflows(commit)
            # Before the workflow was added, nothing could record how a service answered.
            must_be_same = found or self.suite.target.is_service
            if not earlier.find_path(commit) or (must_be_same and not is_same_job):
                break
            found.append(commit)
            if not is_same_job:
                break
        return found

    def _loads(self, commit: str, overrides: Overrides) -> bool:
        try:
            return self.earlier.load(commit, overrides) is not None
        except GitError:
            return False

    def _with_its_files(self, baseline: Baseline) -> Baseline:
        """Follows a moved suite file, where the stored run alone may not be enough to ask again."""
        run = baseline.run
        if (
            run
            and run.origin.commit
            and (
                run.target.runs_from_a_checkout or run.suite != self.suite.name or not run.has_text
            )
        ):
            with suppress(GitError):
                return replace(baseline, revisions=self.earlier.revisions(run.origin.commit))
        return baseline

    def _suite_as_seen_from(self, path: str) -> Suite:
        """The `prompt` input is kept as a path from the suite's folder, which may have moved."""
        overrides = self.suite.overrides
        if not overrides.prompt:
            return self.suite
        prompt = posixpath.join(
            posixpath.dirname(self.earlier.workspace.suite_path), overrides.prompt
        )
        prompt = posixpath.relpath(prompt, posixpath.dirname(path) or ".")
        return replace(self.suite, overrides=overrides.model_copy(update={"prompt": prompt}))

    def _is_replaced(self, commit: str) -> bool:
        """Whether the branch has lost that commit, and still has the job's own."""
        commits = self.commits.on_branch(self.event.branch or "", DEPTHS[1])
        return self.event.commit in commits and commit not in commits

    @property
    def _branch(self) -> str | None:
        return self.event.base_branch if self.base else self.event.branch

    def _first_parents(self, depth: int) -> list[str]:
        tip = self.base.sha if self.base else self.event.commit
        return self.commits.first_parents(tip, depth)


def _inputs_of(overrides: Overrides) -> Overrides:
    return overrides.model_copy(update={"prompt": posixpath.basename(overrides.prompt or "")})
