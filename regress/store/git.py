"""Git, run as a program. Credentials travel in its environment, never in its arguments."""

import base64
import hashlib
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread
from typing import NamedTuple
from urllib.parse import urlsplit

from regress.records.errors import CannotEvaluateError

TIMEOUT_SECONDS = 300
# Git's own limit on an HTTP connection that moves no bytes.
LOW_SPEED_SECONDS = 30
# Our own limit, for every kind of connection. It is longer than git's, since git reports no
# progress while the last bytes of a push are being sent.
STALL_SECONDS = 55
TRANSFER_SECONDS = 1800
RETRY_SECONDS = (0.5, 2)
# No retry starts after this long, so that a job ends soon even if each attempt fails slowly.
RETRY_WITHIN_SECONDS = 20
_LINK, _SUBMODULE = "120000", "160000"
_PROGRESS_LINE = re.compile(r"(remote: )?([A-Z][a-z ]+: +\d+(%|,|\s*$)|Total \d|Delta compression)")
_TEMPORARY_FAULT = re.compile(
    r"(error:|HTTP) (5\d\d|429)|early EOF|hung up|reset by peer|timed out"
)


class GitError(CannotEvaluateError):
    pass


class StalledError(GitError):
    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"the git remote did not answer for {seconds:g} s. Check its address, its status "
            "and any proxy, then run again"
        )


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(default=None, repr=False)
    # How the repository names its objects. Git's own default depends on its version and settings.
    object_format: str = "sha1"

    @property
    def address(self) -> str:
        """The URL without any credentials in it."""
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https"):
            return self.url
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    def config(self) -> dict[str, str]:
        """Returns the git settings that send the token, or the URL's own login, to this remote."""
        parts = urlsplit(self.url)
        login = f"x-access-token:{self.token}" if self.token else parts.netloc.rpartition("@")[0]
        if not login or parts.scheme not in ("http", "https"):
            return {}
        header = f"Authorization: Basic {base64.b64encode(login.encode()).decode()}"
        return {f"http.{self.address}.extraheader": header}


class Listing(NamedTuple):
    """Everything in a commit. Each part gives git's object names by path."""

    files: dict[str, str]
    # These are among `files` too. A submodule's object is the commit that it is pinned to.
    links: dict[str, str]
    submodules: dict[str, str]


def hash_blob(content: bytes, like: str = "") -> str:
    """Computes git's name for a file, in the same object format as the name `like`."""
    algorithm = "sha256" if len(like) == 64 else "sha1"
    blob = b"blob %d\0%s" % (len(content), content)
    return hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest()


class Git:
    def __init__(self, folder: Path, config: dict[str, str] | None = None) -> None:
        self.folder = folder
        self._listings: dict[str, Listing] = {}
        settings = {"gc.auto": "0", "maintenance.auto": "false", **(config or {})}
        # These would point git at another repository than the one in `folder`.
        locations = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
        self._env = {k: v for k, v in os.environ.items() if k not in locations} | {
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
        """Makes a bare repository that downloads objects only as they are needed."""
        folder.mkdir(parents=True, exist_ok=True)
        # Git's own limit also covers the fetches that it starts itself, but only over HTTP.
        limit = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": str(LOW_SPEED_SECONDS)}
        # The repository is deleted when the process ends, so writes need not wait for the disk.
        settings = {"remote.origin.url": remote.address, "core.fsync": "none"}
        git = cls(folder, remote.config() | limit | settings)
        # With `safe.bareRepository=explicit`, git does not find a bare repository by its folder.
        git._env |= {"GIT_DIR": str(folder.absolute()), "GIT_DEFAULT_HASH": remote.object_format}
        git.run("init", "--quiet", "--bare", "--template=")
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
            raise _error_from(done.stderr)
        return done.stdout

    def transfer(self, *arguments: str, feed: bytes = b"") -> None:
        """Runs a fetch or a push, which must have `--progress`, and ends it if it stalls."""
        with TemporaryFile() as given, TemporaryFile() as log:
            given.write(feed)
            given.seek(0)
            try:
                process = subprocess.Popen(
                    ["git", *arguments],
                    cwd=self.folder,
                    env=self._env,
                    stdin=given,
                    stdout=log,
                    stderr=log,
                )
            except OSError as error:
                raise GitError(f"git could not run: {error}") from error
            with process:
                try:
                    _wait_unless_stalled(
                        process, lambda: os.fstat(log.fileno()).st_size + self._bytes_received()
                    )
                finally:
                    process.kill()
            if process.returncode:
                log.seek(0)
                raise _error_from(log.read())

    def _bytes_received(self) -> int:
        """The size of the packs being downloaded. Git reports nothing during their first object."""
        with suppress(FileNotFoundError):
            return sum(part.stat().st_size for part in self.folder.glob("objects/pack/tmp_*"))
        return 0

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").strip()

    def ask(self, *arguments: str) -> str | None:
        """Returns the command's output, or None if it fails, as it does outside a repository."""
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def fetch(self, *what: str, leave_out: str, depth: int) -> None:
        self._fetch(f"--depth={depth}", f"--filter={leave_out}", "origin", *what)

    def download(self, objects: Iterable[str]) -> None:
        """Downloads the objects in one request. Left to itself, git would make one for each."""
        if wanted := "\n".join(objects):
            self._fetch("--filter=blob:none", "--stdin", "origin", feed=wanted.encode())

    def _fetch(self, *arguments: str, feed: bytes = b"") -> None:
        # A scratch repository may hold a commit without its files. If git told the remote that
        # it has that commit, the remote would leave those files out.
        command = (
            "-c",
            "fetch.negotiationAlgorithm=noop",
            "fetch",
            "--progress",
            "--no-tags",
            "--no-write-fetch-head",
        )
        started = time.monotonic()
        for pause in (*RETRY_SECONDS, None):
            try:
                self.transfer(*command, *arguments, feed=feed)
                return
            except GitError as error:
                is_late = time.monotonic() - started > RETRY_WITHIN_SECONDS
                if pause is None or is_late or not _TEMPORARY_FAULT.search(str(error)):
                    raise
                time.sleep(pause)

    def object_format(self) -> str:
        return "sha256" if self.ask("rev-parse", "--show-object-format") == "sha256" else "sha1"

    def check_out(self, commit: str, folder: Path) -> None:
        """Writes the commit's files through an index of its own, leaving the repository alone."""
        folder.mkdir(parents=True)
        elsewhere = {"GIT_INDEX_FILE": f"{folder}.index", "GIT_WORK_TREE": str(folder)}
        self.run("read-tree", "--reset", "-u", "--no-sparse-checkout", commit, env=elsewhere)

    def tree(self, commit: str, *folders: str) -> dict[str, str]:
        """Returns the object name of each of the commit's files, by path."""
        return {path: name for path, _, name in self._list_entries(commit, *folders)}

    def listing(self, commit: str) -> Listing:
        """Lists a commit once, however many suites are read from it. `commit` must be a SHA."""
        if commit not in self._listings:
            found = Listing({}, {}, {})
            for path, mode, name in self._list_entries(commit):
                found.files[path] = name
                if mode == _LINK:
                    found.links[path] = name
                elif mode == _SUBMODULE:
                    found.submodules[path] = name
            self._listings[commit] = found
        return self._listings[commit]

    def _list_entries(self, commit: str, *folders: str) -> Iterator[tuple[str, str, str]]:
        """Yields the path, the mode and the object name of everything in a commit."""
        entries = self.run("ls-tree", "-r", "-z", commit, "--", *folders).split(b"\0")
        for entry in filter(None, entries):
            details, path = entry.decode(errors="replace").split("\t", 1)
            mode, _, name = details.split()
            yield path, mode, name

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """Returns the content of each named file.

        It is None for one that is missing, is a folder, or is a link that leaves the repository.
        """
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


def _wait_unless_stalled(process: subprocess.Popen[bytes], progress: Callable[[], int]) -> None:
    # A thread does the waiting, since `wait` with a timeout polls and so delays every transfer.
    waiter = Thread(target=process.wait, daemon=True)
    waiter.start()
    size, started = 0, time.monotonic()
    moved_at = started
    while waiter.is_alive():
        if (latest := progress()) != size:
            size, moved_at = latest, time.monotonic()
        if time.monotonic() - moved_at > STALL_SECONDS:
            raise StalledError(STALL_SECONDS)
        if time.monotonic() - started > TRANSFER_SECONDS:
            raise GitError(f"git took over {TRANSFER_SECONDS // 60} minutes. Check the connection")
        waiter.join(STALL_SECONDS / 30)


def _error_from(stderr: bytes) -> GitError:
    lines = stderr.decode(errors="replace").splitlines()
    said = " ".join(
        word for line in lines if not _PROGRESS_LINE.match(line) for word in line.split()
    )
    if "Operation too slow" in said:
        return StalledError(LOW_SPEED_SECONDS)
    return GitError(f"git failed: {said}")
