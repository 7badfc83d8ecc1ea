"""Where the runs are: a folder, or a repository's data branch."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from regress.store.base import Store
from regress.store.branch import DEFAULT_BRANCH, BranchStore
from regress.store.folder import FolderStore
from regress.store.git import Remote
from regress.store.names import RUNS_FOLDER


class _Folder(FolderStore):
    def read(self, paths: Sequence[str]) -> dict[str, bytes]:
        """One file that may not be opened must not hide the others."""
        contents: dict[str, bytes] = {}
        for path in paths:
            with suppress(OSError):
                contents |= super().read([path])
        return contents


class _Branch(BranchStore):
    def __init__(self, remote: Remote, branch: str) -> None:
        # Removed when the store is, or when the server stops.
        self._scratch = TemporaryDirectory(prefix="regress-")
        super().__init__(Path(self._scratch.name), remote, branch)


@dataclass(frozen=True)
class Source:
    folder: Path
    remote: Remote | None = None
    branch: str = DEFAULT_BRANCH

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Source":
        beside_the_app = Path(__file__).resolve().parents[1] / RUNS_FOLDER
        usual = RUNS_FOLDER if Path(RUNS_FOLDER).is_dir() else beside_the_app
        folder = Path(env.get("REGRESS_RUNS_DIR") or usual).absolute()
        if not (url := env.get("REGRESS_REPO")):
            return cls(folder)
        if Path(url).is_dir():
            url = str(Path(url).absolute())
        # The token is GitHub's, so no other host is shown it.
        github = (env.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")
        token = env.get("GITHUB_TOKEN") if urlsplit(url)[:2] == urlsplit(github)[:2] else None
        return cls(folder, Remote(url, token), env.get("REGRESS_DATA_BRANCH") or DEFAULT_BRANCH)

    def __str__(self) -> str:
        if self.remote:
            return f"the branch {self.branch} of {self.remote.address}"
        return str(self.folder)

    def open(self) -> Store:
        return _Branch(self.remote, self.branch) if self.remote else _Folder(self.folder)
