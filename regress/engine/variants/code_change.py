"""A change to the files behind a function or a command. Each mix runs in a copy of the base."""

import filecmp
import os
import shutil
from collections.abc import Collection, Iterable
from dataclasses import replace
from glob import escape
from itertools import compress
from pathlib import Path
from tempfile import mkdtemp

from regress.edits.deletions import deleted_rules_in
from regress.edits.patch import FileFix
from regress.edits.split import Mix
from regress.engine.arm import Arm, ask_suite
from regress.engine.variants.change import SplitChange
from regress.files.access import FolderFiles
from regress.history.revision import Revisions
from regress.records.errors import RegressError, UnavailableError
from regress.records.run import Run
from regress.store.git import Git
from regress.suite.harness import find_harness_sources
from regress.suite.suite import Suite
from regress.targets.custom import LiveTarget
from regress.targets.session import Session

PROSE = (".txt", ".md")
# Bytes that are not UTF-8 come back as they were.
_ERRORS = "surrogateescape"


class CodeChange(SplitChange):
    def __init__(
        self,
        base: Suite,
        suite: Suite,
        suite_path: str,
        session: Session,
        tracked: Iterable[str] = (),
    ) -> None:
        """Splits the files behind the target into edits.

        If `tracked` lists the base commit's paths, any file of the repository may be an edit.
        """
        super().__init__(suite, suite_path, session)
        self._base_root = base.folder.joinpath(*[".."] * suite_path.count("/")).resolve()
        old, self._now = (
            _read_differing_files(base, suite, tracked)
            if tracked
            else (_read_sources(base), _read_sources(suite))
        )
        # Every mix runs with today's cases and settings, so the suite file and the golden set hold
        # no edits.
        is_searched = tracked and not suite.harness
        datasets = (Path(path).as_posix() for path in suite.config.datasets)
        own = {Path(suite_path).name, *datasets} if is_searched else ()
        self._old = old
        self._files = {
            path: self._split_file(path, old.get(path), self._now.get(path))
            for path in sorted((old.keys() | self._now.keys()) - set(own))
            if old.get(path) != self._now.get(path)
        }
        # A code target has a model only if it is observed and `--model` is given.
        self._model = self._splitter.whole("the model", base.target.model, suite.target.model)
        # If more has changed than these files, even every edit together may do no harm.
        self.may_miss_edits = (
            suite.target.opaque
            or base.target.settings != suite.target.settings
            or any(mix(()) != old.get(path) for path, mix in self._files.items())
        )

    def arm(self, applied: frozenset[int]) -> Arm:
        mixed = self.build_mixed_suite(applied)
        return Arm("mix", mixed.target, ask_suite(mixed, self._session))

    def build_mixed_suite(self, applied: frozenset[int]) -> Suite:
        """Copies the base's files, applies these edits, and returns the suite that runs there."""
        root = Path(mkdtemp(dir=self._base_root.parent))
        # Stale bytecode could stand in for a mixed file.
        bytecode = shutil.ignore_patterns("__pycache__")
        shutil.copytree(self._base_root, root, True, bytecode, os.link, dirs_exist_ok=True)
        folder = (root / self._suite_path).parent
        for path, mix in self._files.items():
            file = folder / path
            if not file.resolve().is_relative_to(root):
                continue
            # The file is a hard link to the base's own, so writing to it would change the base.
            file.unlink(missing_ok=True)
            if (text := mix(applied)) is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode(errors=_ERRORS))
                if path in self._now:
                    shutil.copymode(self._suite.folder / path, file)
        target = self._suite.target.model_copy(update={"model": self._model(applied)})
        return replace(self._suite, files=FolderFiles(folder, root), target=target)

    def build_undo_fixes(self, edits: Collection[int]) -> list[FileFix] | None:
        kept, everything = self._all_but(edits), self._all_but(())
        if self._model(kept) != self._model(everything):
            return None
        fixes = [
            FileFix(self._from_root(path), self._now.get(path), mix(kept))
            for path, mix in self._files.items()
            if mix(kept) != mix(everything)
        ]
        return fixes if all(_is_text(fix.now) and _is_text(fix.fixed) for fix in fixes) else None

    def deleted_rules(self) -> list[str]:
        """Returns the lines and sentences of the old files that the new ones have no form of."""
        return [
            rule
            for path in self._files
            for rule in deleted_rules_in(self._old.get(path, ""), self._now.get(path, ""))
        ]

    def _split_file(self, path: str, old: str | None, new: str | None) -> Mix:
        split, name = self._splitter, f"the file {self._from_root(path)}"
        if old is None or new is None or not (_is_text(old) and _is_text(new)):
            return split.whole(name, old, new)
        return (split.prose if path.lower().endswith(PROSE) else split.hunks)(name, old, new)


def list_changed_files(base: Run, suite: Suite, revisions: Revisions) -> list[str]:
    """Names the files of a harness that differ from the base's, if its commit still shows them."""
    if not (suite.harness and base.origin.commit) or base.target.sources == suite.target.sources:
        return []
    try:
        then = revisions.suite_at(base.origin.commit, base.overrides, suite.files)
        old, now = _read_sources(then), _read_sources(suite)
    except RegressError:
        return []
    if then.target.sources != base.target.sources:
        return []
    return sorted(path for path in old.keys() | now.keys() if old.get(path) != now.get(path))


def _read_sources(suite: Suite) -> dict[str, str]:
    target, prompt = suite.config.target, suite.target.prompt_path
    patterns = [
        *(target.sources() if isinstance(target, LiveTarget) else ()),
        *(find_harness_sources(suite.harness, suite.files).paths if suite.harness else ()),
        *filter(None, [prompt]),
    ]
    return {
        path: suite.files.read(path).decode(errors=_ERRORS)
        for path in suite.files.matching(patterns)
        # A checkout has links to the working copy's packages and larger data.
        if suite.files.is_inside(path)
    }


def _read_differing_files(
    base: Suite, suite: Suite, tracked: Iterable[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Reads the old and the new text of each tracked file that differs, by path from the suite."""
    roots = [
        side.folder.resolve().joinpath(*[".."] * suite.depth).resolve() for side in (base, suite)
    ]
    listed = Git(roots[1], {"safe.directory": str(roots[1])}).ask("ls-files", "-z") or ""
    old, new = dict[str, str](), dict[str, str]()
    for path in {*tracked, *filter(None, listed.split("\0"))}:
        files = [root / path for root in roots]
        present = [file.is_file() and not file.is_symlink() for file in files]
        if not (all(present) and filecmp.cmp(files[0], files[1], shallow=False)):
            name = Path(os.path.relpath(files[1], suite.folder.resolve())).as_posix()
            for texts, file in compress(zip((old, new), files, strict=True), present):
                texts[name] = file.read_bytes().decode(errors=_ERRORS)
    return old, new


def split_code_change(
    base: Run, suite: Suite, revisions: Revisions, session: Session
) -> CodeChange:
    if (then := revisions.check_out(base)) is None:
        raise UnavailableError("the base's code is not in a commit that could be checked out")
    folder = Path(revisions.suite_path).parent
    if then.depth != suite.depth or (
        folder.parts and not suite.folder.resolve().match(escape(str(folder)))
    ):
        raise UnavailableError("the suite has moved to another folder")
    commit, is_opaque = base.origin.commit or "", base.target.opaque or suite.target.opaque
    tracked = revisions.repository_with(commit).tree(commit) if is_opaque else ()
    return CodeChange(then, suite, revisions.suite_path, session, tracked)


def _is_text(text: str | None) -> bool:
    return not any(c == "\0" or "\udc80" <= c <= "\udcff" for c in text or "")
