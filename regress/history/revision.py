"""A suite as an earlier commit had it."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from regress.files.access import CommitFiles, Files, FolderFiles, NoSuchFileError
from regress.records.errors import RegressError
from regress.records.run import Overrides, Run
from regress.store.git import Git
from regress.suite.load import load_suite
from regress.suite.readers import read_suite_data
from regress.suite.suite import Suite


@dataclass(frozen=True)
class Revisions:
    # Gives a repository in which that commit's files can be read.
    repository_with: Callable[[str], Git]
    suite_path: str
    scratch: Path
    # Each is loaded once, before its code has run or been given the working copy's data.
    _loaded: dict[tuple[str, str], Suite] = field(default_factory=dict)

    def has_suite(self, commit: str) -> bool:
        return self.suite_path in self.repository_with(commit).listing(commit).files

    def suite_keys(self, commit: str, working_copy: Files) -> set[str]:
        """Returns the keys that have a value in that commit's suite file."""
        data, _ = read_suite_data(
            self._files(commit, working_copy), posixpath.basename(self.suite_path)
        )
        return {key for key in data if data[key]} if isinstance(data, dict) else set()

    def suite_at(self, commit: str, overrides: Overrides, working_copy: Files) -> Suite:
        """Reads the suite from git, with no checkout. To run its code, use `check_out`."""
        files = self._files(commit, working_copy)
        try:
            return load_suite(files, self.suite_path, overrides, may_be_empty=True)
        except NoSuchFileError:
            # The workflow may name a prompt that this commit does not have.
            return load_suite(files, self.suite_path, overrides.model_copy(update={"prompt": None}))

    def check_out(self, run: Run) -> Suite | None:
        """The suite that the run tested, with its files on disk; None if that cannot be had."""
        commit = run.origin.commit or ""
        if run.origin.dirty or not re.fullmatch("[0-9a-f]{40,64}", commit):
            return None
        root, key = self.scratch / commit, (commit, run.overrides.model_dump_json())
        try:
            if not root.exists():
                self.repository_with(commit).check_out(commit, root)
            files = FolderFiles((root / self.suite_path).parent, root)
            suite = self._loaded.get(key) or load_suite(files, self.suite_path, run.overrides)
        except RegressError:
            return None
        self._loaded[key] = suite
        return suite if suite.target.fingerprint == run.target.fingerprint else None

    def _files(self, commit: str, working_copy: Files) -> CommitFiles:
        folder = posixpath.dirname(self.suite_path) or "."
        return CommitFiles(self.repository_with(commit), commit, folder, working_copy)
