"""What a push or a queue entry brings to its branch, as far as git and GitHub tell."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, cached_property

from regress.ci.github.event import Event
from regress.ci.github.label import read_label
from regress.ci.workspace import Workspace
from regress.store.commits import DEPTHS, Commits, Logged
from regress.store.git import GitError

# GitHub writes the number in a squash's subject, a merge's subject and a queue's branch name.
_NUMBER = re.compile(r"\(#(\d+)\)$|^Merge pull request #(\d+)|^gh-readonly-queue/.+/pr-(\d+)")
_COMMIT = re.compile("[0-9a-f]{40,64}")


class PullRequests:
    """Asks GitHub about other pull requests than the job's own, and about each only once."""

    def __init__(self, event: Event, token: str | None, label: str) -> None:
        self._event, self._token, self._label = event, token, label
        self.was_merged, self.labelled_at = cache(self._was_merged), cache(self._labelled_at)

    def _was_merged(self, pr: int) -> bool | None:
        # This imports PyGithub, which most pushes do not need.
        from regress.ci.github.pull_request import GitHubError, PullRequest

        with suppress(GitHubError):
            state = PullRequest(replace(self._event, pr=pr), self._token).read_state()
            return None if state.is_open else state.is_merged
        return None

    def _labelled_at(self, pr: int) -> datetime | None:
        return read_label(replace(self._event, pr=pr), self._token, self._label).since


@dataclass(frozen=True)
class LandedSince:
    """It fetches nothing until it is asked. `history.grants.Landed` describes each answer."""

    base: str | None
    event: Event
    workspace: Workspace
    history: Commits
    github: PullRequests

    @cached_property
    def commits(self) -> dict[str, Logged]:
        return self.history.log_since(self.base, self.event.commit) if self.base else {}

    @cached_property
    def pull_requests(self) -> set[int]:
        names = [*(commit.subject for commit in self.commits.values()), self.event.branch or ""]
        return {int(match[match.lastindex or 0]) for match in map(_NUMBER.search, names) if match}

    def has_unnamed_commits(self) -> bool:
        line = self.history.first_parents(self.event.commit, DEPTHS[0])
        is_tip_named = bool(_NUMBER.search(self.event.branch or ""))
        subjects = [self.commits[c].subject for c in line[is_tip_named:] if c in self.commits]
        return not (self.commits and all(map(_NUMBER.search, subjects)))

    def has_copy_of(self, head: str) -> bool:
        # A deleted branch can leave its head out of reach.
        with suppress(GitError):
            return (
                bool(_COMMIT.fullmatch(head)) and self.history.log_of(head) in self.commits.values()
            )
        return False

    def has_files_of(self, head: str) -> bool:
        try:
            fork = _COMMIT.fullmatch(head) and self.history.merge_base(head, self.event.commit)
            old, new = (self.history.at(c).tree(c) for c in (fork, head)) if fork else ({}, {})
        except GitError:
            return False
        changed = [path for path in old.keys() | new.keys() if old.get(path) != new.get(path)]
        return bool(changed) and all(self.workspace.tracked.get(p) == new.get(p) for p in changed)

    def was_merged(self, pr: int) -> bool | None:
        return self.github.was_merged(pr)

    def labelled_at(self, pr: int) -> datetime | None:
        return self.github.labelled_at(pr)
