"""What the suites of one step have in common. Git and GitHub are asked for each thing once."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from regress.ci.base_commit import BaseCommit
from regress.ci.earlier_suite import WORKFLOWS, is_suite_file
from regress.ci.github.event import Event
from regress.ci.github.inputs import Inputs
from regress.ci.github.label import Label, read_label
from regress.ci.github.workflows import list_configs
from regress.ci.landed import PullRequests
from regress.ci.workspace import Workspace
from regress.history.lineage import FIRST_BATCH
from regress.history.moves import Moves, find_moves
from regress.history.revision import Revisions
from regress.records.errors import UsageError
from regress.records.verdict import Finding, note
from regress.records.words import listed, plural
from regress.skills.skill_file import is_skill_file
from regress.store.branch import BranchStore
from regress.store.commits import Commits
from regress.store.git import GitError, Remote
from regress.store.names import hints
from regress.suite.discover import SuiteFiles, select_matching
from regress.suite.suite import Suite

LABEL = "regression-accepted"


@dataclass(frozen=True)
class Step:
    event: Event
    inputs: Inputs
    workspace: Workspace
    files: SuiteFiles
    # Those that load, by their paths from the repository's root.
    suites: Mapping[str, Suite]
    scratch: Path
    _moves: dict[str, Moves] = field(default_factory=dict)

    @cached_property
    def store(self) -> BranchStore:
        event, branch = self.event, self.inputs.data_branch
        if branch in (event.default_branch, event.base_branch, event.branch):
            raise UsageError(f"`data_branch` is {branch}, which holds code. Name a new branch.")
        return BranchStore(self.scratch / "data", self._remote, branch)

    def fetch_runs(self) -> None:
        """Fetches the data branch, and in one request the summaries that many suites will read."""
        store, wanted = self.store, []
        for suite in self.suites.values() if self.files.is_many else ():
            ids = [id_ for id_ in store.of_suites([suite.name]).results if hints(id_).commit]
            wanted += ids[-FIRST_BATCH:]
        store.summaries(wanted)

    @cached_property
    def commits(self) -> Commits:
        return Commits(self.scratch, self._remote)

    @cached_property
    def base(self) -> BaseCommit | None:
        has_one = self.event.trigger.has_base_commit
        return BaseCommit(self.event, self.workspace, self.commits) if has_one else None

    @cached_property
    def label(self) -> Label:
        if not self.event.trigger.reads_label or self.inputs.accept:
            return Label()
        return read_label(self.event, self.inputs.github_token, LABEL)

    @cached_property
    def pull_requests(self) -> PullRequests:
        return PullRequests(self.event, self.inputs.github_token, LABEL)

    @cached_property
    def commit_before(self) -> str | None:
        """The base of a proposed change, or the commit before a push, if it can be read."""
        commit = self.base.sha if self.base else self.event.base_commit
        try:
            return commit if commit and self.commits.at(commit) else None
        except GitError:
            return None  # A force push can leave the earlier commit out of reach.

    @cached_property
    def changed_paths(self) -> list[str]:
        if (commit := self.commit_before) is None:
            return []
        return self.workspace.changed_since(self.commits.at(commit).listing(commit).files)

    def changes_folder_of(self, config: str) -> bool:
        """Whether any file was added, edited or removed beside a suite's file, or below it."""
        path = self.workspace.relative(config)
        folder = path.removesuffix(posixpath.basename(path))
        return any(changed.startswith(folder) for changed in self.changed_paths)

    def moves_since(self, commit: str) -> Moves:
        if commit not in self._moves:
            globs = [self.workspace.relative(given) for given in self.files.given]
            revisions = Revisions(self.commits.at, "", self.scratch)
            self._moves[commit] = find_moves(
                self.suites,
                globs,
                self.workspace.root,
                commit,
                revisions,
                self._list_dropped(commit, globs),
            )
        return self._moves[commit]

    def _list_dropped(self, commit: str, globs: Sequence[str]) -> list[str]:
        """Lists the suites that the commit's workflows ran, and that no step runs now."""
        git, now = self.commits.at(commit), self.workspace.tracked
        then = git.listing(commit).files
        if all(now.get(path) == then[path] for path in then if path.startswith(WORKFLOWS)):
            return []

        def read(paths: Sequence[str]) -> list[str]:
            names = [then[path] for path in paths]
            git.download(names)
            return [(blob or b"").decode(errors="replace") for blob in git.blobs(names)]

        def select_run_by(workflows: Iterable[str], *, at_most: bool) -> set[str]:
            given = []
            for line in list_configs(workflows, at_most=at_most):
                with suppress(UsageError):  # It is of another checkout.
                    given.append(self.workspace.relative(line))
            return set(select_matching(given, then))

        files = (self.workspace.root / path for path in now if path.startswith(WORKFLOWS))
        texts = (file.read_text("utf-8", "replace") for file in files if file.is_file())
        before = read([path for path in then if path.startswith(WORKFLOWS)])
        kept = select_run_by(texts, at_most=True).union(select_matching(globs, then))
        dropped = sorted(select_run_by(before, at_most=False) - kept)
        # Other actions have a `config` input too.
        pairs = zip(dropped, read(dropped), strict=True)
        return [
            path
            for path, text in pairs
            if is_skill_file(posixpath.basename(path)) or is_suite_file(path, text)
        ]

    def note_unused_prompts(self) -> list[Finding]:
        suites = self.suites.values()
        if any(suite.harness and suite.target.opaque for suite in suites):
            return []
        used = [
            [suite.files.show(path) for path in suite.prompt_file.paths]
            for suite in suites
            if suite.prompt_file
        ]
        known = {path for paths in used for path in paths}
        changed = [path for path in self.changed_paths if path not in known]
        unused = self.workspace.unused_prompts(changed, [paths[0] for paths in used if paths])
        text = (
            f"{plural(len(unused), 'changed prompt file')} that no suite uses went "
            f"untested: {listed(unused, 10)}."
        )
        return [note(text)] if unused else []

    @cached_property
    def _remote(self) -> Remote:
        return self.workspace.remote(self.inputs.github_token)
