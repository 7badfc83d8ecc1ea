"""Git, run as a program. Credentials travel in its environment, never in its arguments."""

import base64
import os
import re
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from regress.records.errors import CannotEvaluateError

TIMEOUT_SECONDS = 300
RETRY_SECONDS = (0.5, 2)
_TRANSIENT = re.compile(r"(error:|HTTP) (5\d\d|429)|early EOF|hung up|reset by peer|timed out")


class GitError(CannotEvaluateError):
    pass


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(default=None, repr=False)

    @property
    def address(self) -> str:
        """The URL without any credentials in it."""
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https"):
            return self.url
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    def config(self) -> dict[str, str]:
        parts = urlsplit(self.url)
        login = f"x-access-token:{self.token}" if self.token else parts.netloc.rpartition("@")[0]
        if not login or parts.scheme not in ("http", "https"):
            return {}
        header = f"Authorization: Basic {base64.b64encode(login.encode()).decode()}"
        return {f"http.{self.address}.extraheader": header}


class Git:
    def __init__(self, folder: Path, config: dict[str, str] | None = None) -> None:
        self.folder = folder
        settings = {"gc.auto": "0", "maintenance.auto": "false", **(config or {})}
        placing = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
        self._env = {k: v for k, v in os.environ.items() if k not in placing} | {
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_OPTIONAL_LOCKS": "0",
            "LC_ALL": "C",
        }
        first = int(self._env.get("GIT_CONFIG_COUNT") or 0)
        for index, (key, value) in enumerate(settings.items(), first):
            self._env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        self._env["GIT_CONFIG_COUNT"] = str(first + len(settings))

    @classmethod
    def scratch(cls, folder: Path, remote: Remote) -> "Git":
        """A new bare repository that downloads objects only as they are needed."""
        folder.mkdir(parents=True, exist_ok=True)
        git = cls(folder, remote.config())
        git.run("init", "--quiet", "--bare", "--template=")
        git.run("remote", "add", "--", "origin", remote.address)
        return git

    def run(self, *arguments: str, feed: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.folder,
                env=self._env | (env or {}),
                input=feed,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitError(f"git could not run: {error}") from error
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise GitError(f"git failed: {said}")
        return done.stdout

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").strip()

    def ask(self, *arguments: str) -> str | None:
        """For questions that have no answer outside a repository."""
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def fetch(self, *what: str, leave_out: str, depth: int) -> None:
        self._fetch(f"--depth={depth}", f"--filter={leave_out}", "origin", *what)

    def download(self, objects: Iterable[str]) -> None:
        """In one request: left to itself, git would make one for each."""
        if wanted := "\n".join(objects):
            self._fetch("--filter=blob:none", "--stdin", "origin", feed=wanted.encode())

    def _fetch(self, *arguments: str, feed: bytes = b"") -> None:
        # Nothing is negotiated: what a scratch repository has of a commit may be only part of it.
        command = (
            "-c",
            "fetch.negotiationAlgorithm=noop",
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
        )
        for pause in (*RETRY_SECONDS, None):
            try:
                self.run(*command, *arguments, feed=feed)
                return
            except GitError as error:
                if pause is None or not _TRANSIENT.search(str(error)):
                    raise
                time.sleep(pause)

    def check_out(self, commit: str, folder: Path) -> None:
        """Writes the commit's files through an index of its own, leaving the repository alone."""
        folder.mkdir(parents=True)
        elsewhere = {"GIT_INDEX_FILE": f"{folder}.index", "GIT_WORK_TREE": str(folder)}
        self.run("read-tree", "--reset", "-u", "--no-sparse-checkout", commit, env=elsewhere)

    def tree(self, commit: str, *folders: str) -> dict[str, str]:
        """Each file's object name, by path."""
        entries = self.run("ls-tree", "-r", "-z", commit, "--", *folders).split(b"\0")
        pairs = (entry.decode(errors="replace").split("\t", 1) for entry in entries if entry)
        return {path: details.rpartition(" ")[2] for details, path in pairs}

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """None for one that is missing, is a folder, or is a link that leaves the repository."""
        feed = "".join(f"{name}\n" for name in names).encode()
        output = self.run("cat-file", "--batch", "--follow-symlinks", feed=feed)
        contents: list[bytes | None] = []
        position = 0
        for _ in names:
            end = output.index(b"\n", position)
            *kind, size = output[position:end].split()
            position = end + 1
            if size.isdigit():
                blob = output[position : position + int(size)]
                position += int(size) + 1
            contents.append(blob if size.isdigit() and kind[-1] == b"blob" else None)
        return contents
