"""A pull request's files, read from git's objects and never written to disk."""

import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO

from regress.ci.workspace import Workspace
from regress.files.access import CommitFiles, Files, FolderFiles
from regress.records.errors import UsageError
from regress.store.commits import Commits
from regress.store.git import Git, GitError

# Git makes no commit without these. The commits that need them are never pushed.
_IDENTITY = ("-c", "user.name=regress", "-c", "user.email=regress@localhost")


class MergedFiles(Files):
    """The files as they would be once `head` is merged onto `base`.

    No path or link can reach a file of the runner, or an untracked one in the workspace.
    """

    def __init__(self, commits: Commits, workspace: Workspace, base: str, head: str) -> None:
        self._git, self._workspace = commits.at(head), workspace
        self._merge = _merge(commits, base, head)
        self._folder = posixpath.dirname(workspace.suite_path) or "."
        self._merged, *self._sides = (
            CommitFiles(self._git, commit, self._folder, workspace.files)
            for commit in (self._merge, base, head)
        )

    @cached_property
    def tree(self) -> dict[str, str]:
        """Git's object name for each file, by its path from the repository's root."""
        return self._git.tree(self._merge)

    def show(self, path: str) -> str:
        return self._workspace.files.show(path)

    def read(self, path: str) -> bytes:
        return self._merged.read(path)

    def read_folder(self, folder: str, max_bytes: int) -> dict[str, bytes | None]:
        return self._merged.read_folder(folder, max_bytes)

    def under(self, folder: str) -> list[str]:
        # Listing a commit downloads its files, and the remote does not have the merged ones.
        paths = {path for side in self._sides for path in side.under(folder)}
        return [p for p in paths if posixpath.normpath(f"{self._folder}/{p}") in self.tree]


class DataFiles(FolderFiles):
    """Files that are read from a pull request, while `folder`, where code runs, is the base's."""

    def __init__(self, workspace: Workspace, data: Files) -> None:
        super().__init__(workspace.files.folder, workspace.root)
        self._data = data

    def read(self, path: str) -> bytes:
        return self._data.read(path)

    def open(self, path: str) -> BinaryIO:
        return self._data.open(path)

    def read_folder(self, folder: str, max_bytes: int) -> dict[str, bytes | None]:
        return self._data.read_folder(folder, max_bytes)

    def under(self, folder: str) -> Iterator[str]:
        return iter(self._data.under(folder))


def _merge(commits: Commits, base: str, head: str) -> str:
    """Returns a commit with the files of GitHub's test merge.

    GitHub's own merge cannot be used, since its ref follows any later push.
    """
    start = commits.merge_base(base, head)
    if start == base:
        return head
    if start is None:
        raise UsageError(f"The commit {head} shares no history with the base branch.")
    git = commits.at(base)
    # The commits were fetched without their parents, so each side is put straight on the start.
    root = _commit_files_of(commits.at(start), start)
    sides = [_commit_files_of(git, side, "-p", root) for side in (base, head)]
    try:
        tree = git.text("merge-tree", "--write-tree", *sides)
    except GitError as error:
        # For a conflict, git writes nothing to its standard error.
        said = str(error).removeprefix("git failed:").strip() or "they conflict"
        raise UsageError(
            f"The commit {head} could not be merged with the base branch: {said}. "
            "Ask its author to update the branch."
        ) from None
    return _commit_files_of(git, tree)


def _commit_files_of(git: Git, source: str, *options: str) -> str:
    return git.text(*_IDENTITY, "commit-tree", "-m", source, *options, f"{source}^{{tree}}")
