"""`regress prune`."""

from argparse import Namespace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from regress.console import Console
from regress.records.errors import UsageError
from regress.records.words import plural
from regress.store.branch import DEFAULT_BRANCH, BranchStore
from regress.store.folder import FolderStore
from regress.store.git import Git, Remote
from regress.store.prune import prunable, stale_shards


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    if not 0 <= arguments.older_than < 100_000:
        raise UsageError("--older-than takes a number of days, such as 30.")
    before = datetime.now(UTC) - timedelta(days=arguments.older_than)
    if arguments.runs_dir:
        folder = FolderStore(arguments.runs_dir)
        runs = prunable(folder, before)
        if not arguments.dry_run:
            folder.remove(runs)
    else:
        git = Git(Path.cwd())
        url = git.ask("remote", "get-url", "origin")
        if not url:
            raise UsageError(
                "There is no git remote named origin here. Run this in a clone, or give --runs-dir."
            )
        address = str(Path(url).absolute()) if Path(url).is_dir() else url
        remote = Remote(address, env.get("GITHUB_TOKEN"), git.object_format())
        with TemporaryDirectory(prefix="regress-") as scratch:
            branch = BranchStore(Path(scratch), remote, arguments.data_branch or DEFAULT_BRANCH)
            runs = prunable(branch, before)
            gone = runs + stale_shards(branch, before)
            if gone and not arguments.dry_run:
                branch.commit(f"Prune {plural(len(runs), 'run')}", lambda: dict.fromkeys(gone))
    verb = "Would drop" if arguments.dry_run else "Dropped"
    console.show(
        [
            f"{verb} {plural(len(runs), 'pull-request run')} older than "
            f"{arguments.older_than:g} days."
        ]
    )
    return 0
