"""The suite as earlier commits had it: where its file was, and which workflows ran it."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path

from regress.ci.github.inputs import Inputs
from regress.ci.workspace import Workspace
from regress.history.moves import Moves
from regress.history.revision import Revisions
from regress.records.errors import UsageError
from regress.records.run import Overrides
from regress.records.verdict import Finding
from regress.records.words import listed
from regress.store.commits import Commits
from regress.suite.config import is_suite_text
from regress.suite.suite import Suite

WORKFLOWS = ".github/workflows/"
MAX_FILES_READ = 50
# A workflow that has none of these cannot have run the suite, or given it a model or a prompt.
_SIGN_OF_A_JOB = re.compile(r"regress|(model|prompt)\s*:", re.IGNORECASE)
_STEP = re.compile(r"^[^#\n]*(?:uses:.*regress|regress ci\b)", re.MULTILINE)
_CONFIG_INPUT = re.compile(
    r"""^[^#\n]*\b(?:INPUT_CONFIG|config): *["']?([^\s"',}]+)""", re.MULTILINE
)
_PROMPTFOO_CONFIG = "promptfooconfig."


@dataclass(frozen=True)
class EarlierSuite:
    workspace: Workspace
    commits: Commits
    suite: Suite
    scratch: Path
    # Among many suites, a new file need not replace one that has gone. This says whether it does.
    find_moves: Callable[[str], Moves] | None = None

    def revisions(self, commit: str | None = None) -> Revisions:
        """Reads the suite from where that commit had it, or by default from where it is now."""
        path = (commit and self.find_path(commit)) or self.workspace.suite_path
        return Revisions(self.commits.at, path, self.scratch / "checkouts")

    def load(self, commit: str, overrides: Overrides) -> Suite | None:
        with suppress(UsageError):
            return self.revisions(commit).suite_at(commit, overrides, self.suite.files)
        return None

    def find_path(self, commit: str) -> str | None:
        """Finds the suite's file in that commit: at today's path, or else one that it replaces."""
        path, then, now = self.workspace.suite_path, self._tree(commit), self.workspace.tracked
        if path in then:
            return path
        if self.find_moves:
            return self.find_moves(commit).origins.get(path)
        retired = (then.keys() - now.keys()) | (self._list_no_longer_run(commit) & then.keys())
        gone = self._read(commit, _list_configs(retired, like=path))
        gone = {name: text for name, text in gone.items() if is_suite_file(name, text)}
        if not gone:
            return None
        others = _list_configs(now.keys() - then.keys(), like=path)
        added = {p: self._read_now(p) for p in (path, *others)}
        added = {p: text for p, text in added.items() if p == path or is_suite_file(p, text)}
        # Several suites may move at once, so the pairs that are most alike are settled first.
        pairs = sorted(
            (
                (_likeness(gone[old], added[new]), _likeness(old, new), old, new)
                for old in gone
                for new in added
            ),
            reverse=True,
        )
        taken: set[str] = set()
        for *_, old, new in pairs:
            if not taken & {old, new}:
                if new == path:
                    return old
                taken |= {old, new}
        return None

    def has_same_workflows(self, commit: str) -> bool:
        return _workflows(self._tree(commit)) == _workflows(self.workspace.tracked)

    def unknown_input_findings(self, commit: str) -> list[Finding]:
        """Reports a model or a prompt that the workflows have been edited to give since `commit`.

        With no stored run the base is given today's inputs, so that edit goes untested.
        """
        workflows, overrides = _workflows(self._tree(commit)), self.suite.overrides
        is_edited = not workflows.items() <= self.workspace.tracked.items()
        names = [posixpath.basename(name) for name in (overrides.model, overrides.prompt) if name]
        if not (is_edited and names):
            return []
        then = "\n".join(self._read(commit, list(workflows)).values())
        new = [n for n in names if not re.search(rf"(?<![\w.-]){re.escape(n)}(?![\w.-])", then)]
        if not new:
            return []
        text = (
            f"The workflow now gives {listed(new)}, and no stored run says what it gave before, "
            "so that change went untested. Let the Action run on the base branch first, or "
            "accept this change."
        )
        return [
            Finding(
                level="fail" if _SIGN_OF_A_JOB.search(then) else "warn", cause="test", text=text
            )
        ]

    def _list_no_longer_run(self, commit: str) -> set[str]:
        """Lists the suite files that the commit's workflows ran, and today's plainly do not."""
        if self.has_same_workflows(commit):
            return set()
        now = _list_suites_run(map(self._read_now, _workflows(self.workspace.tracked)))
        # A matrix, a glob or a list of files may still stand for any of them.
        if self.workspace.suite_path not in now or any(re.search(r"[$*?|>]", p) for p in now):
            return set()
        then = self._read(commit, list(_workflows(self._tree(commit))))
        return _list_suites_run(then.values()) - now

    def _tree(self, commit: str) -> dict[str, str]:
        return self.commits.at(commit).listing(commit).files

    def _read(self, commit: str, paths: Sequence[str]) -> dict[str, str]:
        git, paths = self.commits.at(commit), paths[:MAX_FILES_READ]
        names = [self._tree(commit)[path] for path in paths]
        git.download(names)
        texts = ((content or b"").decode(errors="replace") for content in git.blobs(names))
        return dict(zip(paths, texts, strict=True))

    def _read_now(self, path: str) -> str:
        file = self.workspace.root / path
        return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""


def _workflows(tree: dict[str, str]) -> dict[str, str]:
    return {path: content for path, content in tree.items() if path.startswith(WORKFLOWS)}


def _list_suites_run(workflows: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for text in workflows:
        named = _CONFIG_INPUT.findall(text)
        found.update(map(posixpath.normpath, named))
        if len(_STEP.findall(text)) > len(named):
            found.add(Inputs().config)
    return found


def is_suite_file(path: str, text: str) -> bool:
    return posixpath.basename(path).startswith(_PROMPTFOO_CONFIG) or is_suite_text(text)


def _list_configs(paths: set[str], like: str) -> list[str]:
    """Lists the files that may be suites, starting with those whose paths are most alike."""
    suffixes = {".yaml", ".yml", posixpath.splitext(like)[1]}
    found = sorted(
        p for p in paths if posixpath.splitext(p)[1] in suffixes or _PROMPTFOO_CONFIG in p
    )
    return sorted(found, key=partial(_likeness, like), reverse=True)[:MAX_FILES_READ]


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, re.findall(r"\w+", one), re.findall(r"\w+", other)).ratio()
