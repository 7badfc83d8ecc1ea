"""The commit that a proposed change was merged onto, and its suite as a baseline."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

from regress.ci.event import Event
from regress.ci.workspace import Workspace
from regress.records.errors import UsageError
from regress.records.run import Origin, Overrides, Run
from regress.records.verdict import Finding, note
from regress.records.words import listed
from regress.store.commits import Commits
from regress.suite.files import CommitFiles, NoSuchFileError
from regress.suite.load import load_suite
from regress.suite.suite import Suite

WORKFLOWS = ".github/workflows/"
MAX_FILES_READ = 50


@dataclass(frozen=True)
class BaseCommit:
    event: Event
    workspace: Workspace
    commits: Commits

    @cached_property
    def sha(self) -> str:
        """The event's own can lag behind the commit that was really merged onto."""
        event, parents = self.event, self.workspace.parents
        stated = event.base_commit or ""
        if event.name != "pull_request":
            return stated
        if parents[1:] == [event.commit]:
            return parents[0]
        return self.commits.merge_base(stated, event.commit) or stated

    def baseline(self, now: Suite, stored: Run | None) -> tuple[Run | None, list[Finding]]:
        """`stored` is the nearest run, which supplies the answers if it is of this target."""
        try:
            suite = self._suite(stored.overrides if stored else now.overrides)
        except UsageError as error:
            return stored, [self._about_its_absence(error, stored)]
        origin = Origin(
            event="base",
            commit=self.sha,
            branch=self.event.base_branch,
            repository_url=self.event.repository_url,
        )
        base = suite.with_judges(stored).blank_run(origin)
        if stored is None:
            return base, self._about_unknown_inputs(now.overrides)
        if stored.target.same_as(base.target) or (
            stored.target.opaque and stored.origin.commit == self.sha
        ):
            return _with_samples_of(stored, base), []
        is_elsewhere = base.target.endpoint not in (None, now.connection.address)
        return stored if is_elsewhere or base.target.kind == "http" else base, []

    def _suite(self, overrides: Overrides) -> Suite:
        path = self.workspace.suite_path
        files = CommitFiles(self.commits.at(self.sha), self.sha, posixpath.dirname(path) or ".")
        try:
            return load_suite(files, path, overrides)
        except NoSuchFileError:
            # The workflow may name a prompt that the base does not have.
            return load_suite(files, path, overrides.model_copy(update={"prompt": None}))

    def _about_its_absence(self, error: UsageError, stored: Run | None) -> Finding:
        is_new = isinstance(error, NoSuchFileError) and self.workspace.suite_path not in self._tree
        what = "This pull request adds the suite" if is_new else "The base's suite does not load"
        if stored:
            return note(f"{what}. The nearest stored run stands in for it.")
        gone = [
            p
            for p in self._tree
            if p.endswith((".yaml", ".yml")) and p not in self.workspace.tracked
        ]
        suites = [
            path
            for path, content in self._read(gone).items()
            if re.search(rb"^checks:", content, re.MULTILINE)
        ]
        if not suites:
            return note(f"{what}. Its first run on the base branch will be the baseline.")
        text = (
            f"{what} and removes {listed(suites)}, so nothing was compared. "
            "Move a suite in a pull request that changes nothing else."
        )
        return Finding(level="warn", cause="test", text=text)

    def _about_unknown_inputs(self, overrides: Overrides) -> list[Finding]:
        """With no stored run the base is given today's inputs, which may be the very change."""
        workflows = [path for path in self._tree if path.startswith(WORKFLOWS)]
        edited = [
            path for path in workflows if self.workspace.tracked.get(path) != self._tree[path]
        ]
        names = [posixpath.basename(name) for name in (overrides.model, overrides.prompt) if name]
        if not (edited and names):
            return []
        then = b"\n".join(self._read(workflows).values()).decode(errors="replace")
        new = [n for n in names if not re.search(rf"(?<![\w.-]){re.escape(n)}(?![\w.-])", then)]
        text = (
            f"The workflow now gives {listed(new)}, and no stored run says what it gave before, "
            "so that change went untested. Let the Action run on the base branch first."
        )
        return [Finding(level="warn", cause="change", text=text)] if new else []

    @cached_property
    def _tree(self) -> dict[str, str]:
        return self.commits.at(self.sha).tree(self.sha)

    def _read(self, paths: list[str]) -> dict[str, bytes]:
        git, paths = self.commits.at(self.sha), paths[:MAX_FILES_READ]
        git.download(self._tree[path] for path in paths)
        contents = git.blobs([self._tree[path] for path in paths])
        return {path: content or b"" for path, content in zip(paths, contents, strict=True)}


def _with_samples_of(stored: Run, base: Run) -> Run:
    """The base commit has the last word on cases, checks and limits; the run supplies answers."""
    samples = {(case.id, case.fingerprint): case.samples for case in stored.cases}
    for case in base.cases:
        case.samples = samples.get((case.id, case.fingerprint), [])
        if stored.fingerprints.checks != base.fingerprints.checks:
            case.samples = [sample.model_copy(update={"passed": None}) for sample in case.samples]
    taken = ("run_id", "created_at", "verdict", "accepted")
    return base.model_copy(update={name: getattr(stored, name) for name in taken})
