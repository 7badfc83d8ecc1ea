"""The user's checkout. It is read, and gains a report folder; nothing else in it changes."""

import os
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache
from pathlib import Path, PurePosixPath

from regress.ci.github.event import Event
from regress.files.access import FolderFiles
from regress.records.errors import UsageError
from regress.store.git import Git, Remote
from regress.suite.config import is_suite_text

REPORT_FOLDER = "regress-report"
_PROMPT_SUFFIXES = (".yaml", ".yml", ".txt", ".md", ".json", ".j2", ".jinja", ".prompt", ".prompty")


class Workspace:
    def __init__(self, event: Event, config: str) -> None:
        self._event, self.root = event, event.workspace
        # With `path:`, actions/checkout puts the repository below the workspace.
        folders = (
            event.workspace / folder for folder in reversed(Path(self.relative(config)).parents)
        )
        self.root = next((folder for folder in folders if (folder / ".git").exists()), self.root)
        self.suite_path = self.relative(config)
        self.files = FolderFiles((self.root / self.suite_path).parent, self.root)
        # In the container we are root, and git distrusts a folder that another user owns.
        self._git = Git(self.root, {"safe.directory": str(self.root)})
        self._ask_once = cache(self._git.ask)

    def of_suite(self, config: str) -> "Workspace":
        """Returns the same checkout as another of its suites sees it."""
        other = copy(self)
        other.suite_path = self.relative(config)
        other.files = FolderFiles((self.root / other.suite_path).parent, self.root)
        return other

    def remote(self, token: str | None) -> Remote:
        url = self._git.ask("config", "--get", "remote.origin.url") or ""
        object_format = self._git.object_format()
        if url.startswith(("http://", "https://", "file://")):
            return Remote(url, token, object_format)
        if url and (self.root / url).is_dir():
            return Remote(str(self.root / url), None, object_format)
        # No origin, or one over SSH, whose key this container does not have.
        return Remote(f"{self._event.repository_url}.git", token, object_format)

    @property
    def _head(self) -> list[list[str]]:
        # At depth 1 git hides the parents from everything but the raw commit.
        header = (self._ask_once("cat-file", "-p", "HEAD") or "").partition("\n\n")[0]
        return [line.split(" ", 1) for line in header.split("\n")]

    @property
    def commit(self) -> str | None:
        return self._ask_once("rev-parse", "HEAD")

    @property
    def parents(self) -> list[str]:
        return [field[1] for field in self._head if field[0] == "parent"]

    @property
    def tree(self) -> str | None:
        return next((field[1] for field in self._head if field[0] == "tree"), None)

    @property
    def tracked(self) -> dict[str, str]:
        """Git's object name for each file of the checked-out commit, by path."""
        return self._git.listing(self.tree).files if self.tree else {}

    def changed_since(self, earlier: Mapping[str, str]) -> list[str]:
        """Lists the files that were added, edited or removed."""
        return sorted({path for path, _ in self.tracked.items() ^ earlier.items()})

    def unused_prompts(self, changed: list[str], in_use: Sequence[str]) -> list[str]:
        """Returns the changed files that look like prompts, and that no suite or workflow names."""
        kinds = {(p.parent, p.suffix) for p in map(PurePosixPath, in_use) if p.parent.name}

        def looks_like_one(path: PurePosixPath) -> bool:
            beside = (path.parent, path.suffix) in kinds
            named = "prompt" in str(path).lower() and path.suffix in _PROMPT_SUFFIXES
            return (
                (beside or named)
                and path.parts[0] not in (".github", "docs")
                and path.stem != "README"
            )

        def is_used(path: PurePosixPath) -> bool:
            found = (
                self._git.ask("grep", "-h", "-F", "-e", path.name, "--", "*.yaml", "*.yml") or ""
            )
            return any(
                not line.lstrip().startswith("#") for line in found.splitlines()
            ) or self._is_suite(path)

        candidates = [
            p for p in map(PurePosixPath, changed) if str(p) in self.tracked and looks_like_one(p)
        ]
        return [str(path) for path in candidates[:50] if not is_used(path)]

    def relative(self, path: str) -> str:
        """Turns a path from the workspace into one from the repository's root."""
        relative = Path(os.path.relpath(self._event.workspace / path, self.root)).as_posix()
        if relative.split("/")[0] == "..":
            raise UsageError(f"{path} leads outside the workspace. Keep it in the repository.")
        return relative

    def write_report(self, suite: str, files: Mapping[str, bytes]) -> str:
        """Writes a suite's report folder, and returns its path from the workspace."""
        top = self._event.workspace / REPORT_FOLDER
        paths: dict[Path, bytes | None] = {top: None, top / ".gitignore": b"*\n", top / suite: None}
        paths |= {top / suite / name: content for name, content in files.items()}
        for path, content in paths.items():
            if path.is_symlink():
                raise OSError(f"{path.name} is a symbolic link, which regress does not write to")
            if content is None:
                path.mkdir(exist_ok=True)
            else:
                path.write_bytes(content)
        self.give_to_owner(top)
        return f"{REPORT_FOLDER}/{suite}"

    def remove_from_report(self, suite: str, name: str) -> None:
        folder = self._event.workspace / REPORT_FOLDER / suite
        # Nothing is removed through a link.
        if folder.resolve() == folder:
            (folder / name).unlink(missing_ok=True)

    def give_to_owner(self, folder: Path | None) -> None:
        """Gives a folder that we wrote to the workspace's owner, since later steps are not root."""
        owner = self._event.workspace.stat()
        if folder and folder.is_dir() and folder.resolve().is_relative_to(self._event.workspace):
            for path in (folder, *folder.rglob("*")):
                if path.lstat().st_uid != owner.st_uid:
                    os.lchown(path, owner.st_uid, owner.st_gid)

    def _is_suite(self, path: PurePosixPath) -> bool:
        return is_suite_text(self._git.ask("cat-file", "blob", f"HEAD:{path}") or "")
