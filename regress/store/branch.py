"""Runs on a git branch, reached through a scratch repository."""

import random
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Self

from regress.records.errors import UsageError
from regress.store.base import Store
from regress.store.builds import SKIP_MARK, opt_outs
from regress.store.git import RETRY_WITHIN_SECONDS, Git, GitError, Remote, StalledError
from regress.store.names import RUNS_FOLDER

DEFAULT_BRANCH = "regress-data"
MAX_PUSH_ATTEMPTS = 30
COMMITTER = "github-actions[bot] <41898282+github-actions[bot]@users.noreply.github.com>"
_TIP, _DRAFT = "refs/remotes/origin/data", "refs/heads/draft"
# This command writes a pack, which the push sends as it is. So a large run is compressed only once.
_FAST_IMPORT = (
    *("-c", "fastimport.unpackLimit=0", "-c", "pack.compression=3"),
    *("fast-import", "--quiet", "--force", "--depth=0"),
)
_SIGNS_OF_A_BRANCH_RULE = ("GH006", "GH013", "hook declined", "protected branch")
_SIGNS_OF_NO_ACCESS = (
    "error: 403",
    "error: 401",
    "Permission",
    "denied",
    "Authentication",
    "Username",
)

# Content by path; None removes a file or a folder.
Files = Mapping[str, bytes | None]


class BranchStore(Store):
    """Lists the branch from its trees alone, and downloads a file only when it is read."""

    def __init__(
        self, scratch: Path, remote: Remote, branch: str, suite: str | None = None
    ) -> None:
        super().__init__()
        self.branch = branch
        self._folders: tuple[str, ...] = (
            f"{RUNS_FOLDER}/{suite}/" if suite else f"{RUNS_FOLDER}/",
        )
        self._git = Git.scratch(scratch, remote)
        if self._git.ask("check-ref-format", f"refs/heads/{branch}") is None:
            raise UsageError(f"{branch!r} is not a valid branch name. Choose another data branch.")
        self._downloaded: set[str] = set()
        self.tip: str | None = None
        self.files: dict[str, str] = {}
        self.refresh()

    def __str__(self) -> str:
        return f"the branch {self.branch}"

    def refresh(self) -> None:
        super().refresh()
        try:
            self._git.fetch(f"+refs/heads/{self.branch}:{_TIP}", leave_out="blob:none", depth=1)
        except GitError as error:
            if "couldn't find remote ref" not in str(error):
                message = f"Could not read {self} ({error})."
                if any(sign in str(error) for sign in _SIGNS_OF_NO_ACCESS):
                    message += (
                        " Give the job its `github_token` and the permission `contents: write`."
                    )
                raise GitError(message) from error
            self.tip, self.files = None, {}
        else:
            self._move_to(self._git.text("rev-parse", _TIP))

    def paths(self) -> Iterable[str]:
        return (path for path in self.files if path.startswith(self._folders))

    def list_other_suites(self) -> list[str]:
        paths = (
            p
            for p in self.files
            if p.startswith(f"{RUNS_FOLDER}/") and not p.startswith(self._folders)
        )
        return sorted({path.removeprefix(f"{RUNS_FOLDER}/").partition("/")[0] for path in paths})

    def find_suites_of(self, run_ids: Collection[str | None]) -> list[str]:
        """Names the suites under which any of those runs is stored."""
        paths = (
            path.split("/") for path in self.files if run_ids and path.startswith(f"{RUNS_FOLDER}/")
        )
        return sorted({parts[2] for parts in paths if parts[-2] in run_ids})

    def of_suites(self, suites: Iterable[str]) -> Self:
        """Returns a view of those suites' runs, as of now, which shares this store's downloads."""
        view = copy(self)
        view._folders = tuple(f"{RUNS_FOLDER}/{suite}/" for suite in suites)
        view.problems = {}
        Store.refresh(view)
        return view

    def prefetch(self, paths: Sequence[str]) -> None:
        missing = {self.files[path] for path in paths} - self._downloaded
        self._git.download(missing)
        self._downloaded |= missing

    def read(self, paths: Sequence[str]) -> dict[str, bytes]:
        names = {path: self.files[path] for path in paths if path in self.files}
        if not names:
            return {}
        self.prefetch(list(names))
        blobs = self._git.blobs(list(names.values()))
        return {path: blob for path, blob in zip(names, blobs, strict=True) if blob is not None}

    def commit(self, message: str, files: Callable[[], Files]) -> str:
        """Commits and pushes what `files` returns, and returns the new commit.

        It never forces. If another job pushed first, it calls `files` again and builds on that
        job's commit.
        """
        started, target = time.monotonic(), f"{_DRAFT}:refs/heads/{self.branch}"
        for attempt in range(1, MAX_PUSH_ATTEMPTS + 1):
            wanted = {**opt_outs(self.files), **files()}
            self._git.run(*_FAST_IMPORT, feed=self._import_commands(message, wanted))
            try:
                self._git.transfer("push", "--progress", "--no-thin", "origin", target)
            except StalledError:
                raise
            except GitError as error:
                if attempt == MAX_PUSH_ATTEMPTS or self._advice_for(error):
                    raise GitError(f"{self._advice_for(error)} ({error})".strip()) from error
                tip_before = self.tip
                time.sleep(random.uniform(0, min(0.15 * attempt, 2)))
                self.refresh()
                is_late = time.monotonic() - started > RETRY_WITHIN_SECONDS
                if self.tip == tip_before and (attempt >= 3 or is_late):
                    raise
            else:
                break
        pushed = self._git.text("rev-parse", _DRAFT)
        self._git.run("update-ref", _TIP, pushed)
        super().refresh()
        self._move_to(pushed)
        return pushed

    def _move_to(self, tip: str) -> None:
        if tip != self.tip:
            self.tip, self.files = tip, self._git.tree(tip)

    def _import_commands(self, message: str, files: Files) -> bytes:
        def data(content: bytes) -> bytes:
            return b"data %d\n%s\n" % (len(content), content)

        parts = [
            f"reset {_DRAFT}\ncommit {_DRAFT}\n".encode(),
            f"committer {COMMITTER} {int(time.time())} +0000\n".encode(),
            data(f"{SKIP_MARK} {message}".encode()),
            f"from {self.tip}\n".encode() if self.tip else b"",
        ]
        for path, content in files.items():
            if content is None:
                parts.append(f"D {path}\n".encode())
            else:
                parts.append(f"M 100644 inline {path}\n".encode() + data(content))
        return b"".join(parts)

    def _advice_for(self, error: GitError) -> str:
        if any(sign in str(error) for sign in _SIGNS_OF_A_BRANCH_RULE):
            return f"A branch rule refuses pushes to {self.branch}. Exclude that branch from it."
        if any(sign in str(error) for sign in _SIGNS_OF_NO_ACCESS):
            return "The token may not push. Give the job the permission `contents: write`."
        return ""
