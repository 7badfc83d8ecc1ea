"""The project's own history, fetched piecemeal so that a depth-1 checkout is enough."""

from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from regress.store.git import Git, Remote

# Ancestry is fetched to the first depth, and further only when no run is found within it.
DEPTHS = (200, 5_000, 200_000)
_TIP = "refs/remotes/origin/tip"
_LOG_FORMAT = "--format=%H%x00%ae %at%x00%s"


class Logged(NamedTuple):
    """What a rebase keeps of a commit."""

    # Who wrote it, and when.
    written: str
    subject: str


class Commits:
    def __init__(self, scratch: Path, remote: Remote) -> None:
        self._scratch, self._remote = scratch, remote
        self._fetched: set[str] = set()
        # Each of these takes a fetch, and many suites ask the same.
        self.first_parents, self.on_branch = cache(self._first_parents), cache(self._on_branch)
        self.log_since, self.merge_base = cache(self._log_since), cache(self._merge_base)

    # Ancestry and files are kept in two repositories, because git will not add trees to a commit
    # that it fetched without them.
    @cached_property
    def _graph(self) -> Git:
        return Git.scratch(self._scratch / "graph", self._remote)

    @cached_property
    def _trees(self) -> Git:
        return Git.scratch(self._scratch / "trees", self._remote)

    def _first_parents(self, commit: str, depth: int) -> list[str]:
        """Lists `commit` and then its first parents, nearest first."""
        self._graph.fetch(commit, leave_out="tree:0", depth=depth)
        return self._list_first_parents(commit, depth)

    def _on_branch(self, branch: str, depth: int) -> list[str]:
        """Lists the branch's present tip and then its first parents, nearest first."""
        self._graph.fetch(f"+refs/heads/{branch}:{_TIP}", leave_out="tree:0", depth=depth)
        return self._list_first_parents(_TIP, depth)

    def _log_since(self, earlier: str, tip: str) -> dict[str, Logged]:
        """Describes each commit that `tip` adds, by its name."""
        self._graph.fetch(tip, leave_out="tree:0", depth=DEPTHS[0])
        log = self._graph.ask("log", _LOG_FORMAT, "--end-of-options", f"{earlier}..{tip}")
        return _parse_log(log or "")

    def log_of(self, commit: str) -> Logged:
        return _parse_log(self.at(commit).text("log", "-1", _LOG_FORMAT, commit))[commit]

    def _merge_base(self, one: str, other: str) -> str | None:
        for depth in DEPTHS:
            self._graph.fetch(one, other, leave_out="tree:0", depth=depth)
            if base := self._graph.ask("merge-base", one, other):
                return base
        return None

    def at(self, commit: str) -> Git:
        """Returns a repository in which the commit's files can be read."""
        if commit not in self._fetched:
            self._trees.fetch(commit, leave_out="blob:none", depth=1)
            self._fetched.add(commit)
        return self._trees

    def _list_first_parents(self, tip: str, depth: int) -> list[str]:
        return self._graph.text("rev-list", "--first-parent", f"--max-count={depth}", tip).split()


def _parse_log(log: str) -> dict[str, Logged]:
    rows = (line.split("\0", 2) for line in log.split("\n") if line)
    return {commit: Logged(written, subject) for commit, written, subject in rows}
