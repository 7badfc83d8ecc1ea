"""Someone's own clone, which is only ever read."""

from collections.abc import Iterable

from regress.records.errors import UsageError
from regress.store.git import Git


class Clone(Git):
    """Its folder is the repository's root."""

    def download(self, objects: Iterable[str]) -> None:
        """A fetch of ours would turn a full clone into a partial one, which fetches for itself."""

    def commit_of(self, ref: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def resolve(self, ref: str) -> tuple[str, str]:
        """Its name here, and its commit. A fresh clone has most branches only under `origin/`."""
        for name in (ref, f"origin/{ref}"):
            if commit := self.commit_of(name):
                return name, commit
        raise UsageError(
            f"This clone has no branch, tag or commit {ref!r}. Check the name, or fetch a branch "
            f"with `{fetch_command(ref.removeprefix('origin/'))}`."
        )

    def first_parents(self, commit: str, depth: int) -> list[str]:
        return self.text("rev-list", "--first-parent", f"--max-count={depth}", commit, "--").split()

    def head_lacks(self, commit: str) -> bool:
        """False too where a shallow clone cannot tell."""
        return self.ask("merge-base", "HEAD", commit) not in (None, commit)


def fetch_command(branch: str) -> str:
    """With a destination, since a shallow clone follows only its own branch."""
    return f"git fetch origin {branch}:refs/remotes/origin/{branch}"
