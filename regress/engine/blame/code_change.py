"""A change to the files behind a function or a command. Each mix runs in a copy of the base."""

import os
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from regress.blame.patch import FileFix
from regress.blame.split import Mix
from regress.engine.arm import Arm, ask_suite
from regress.engine.blame.change import Change
from regress.suite.files import FolderFiles
from regress.suite.suite import Suite
from regress.targets.custom import LiveTarget
from regress.targets.session import Session

PROSE = (".txt", ".md")
# Bytes that are not UTF-8 come back as they were.
_ERRORS = "surrogateescape"


class CodeChange(Change):
    def __init__(self, base: Suite, suite: Suite, suite_path: str, session: Session) -> None:
        super().__init__(suite, suite_path, session)
        self._base_root = base.folder.joinpath(*[".."] * suite_path.count("/")).resolve()
        old, self._now = _sources(base), _sources(suite)
        self._files = {
            path: self._split(path, old.get(path), self._now.get(path))
            for path in sorted(old.keys() | self._now.keys())
            if old.get(path) != self._now.get(path)
        }
        # If more has changed than these files, even every edit together may do no harm.
        self.may_miss_edits = (
            suite.target.opaque
            or base.target.settings != suite.target.settings
            or any(mix(()) != old.get(path) for path, mix in self._files.items())
        )

    def arm(self, applied: frozenset[int]) -> Arm:
        root = Path(mkdtemp(dir=self._base_root.parent))
        # Stale bytecode could stand in for a mixed file.
        litter = shutil.ignore_patterns("__pycache__")
        shutil.copytree(self._base_root, root, True, litter, os.link, dirs_exist_ok=True)
        folder = (root / self._suite_path).parent
        for path, mix in self._files.items():
            file = folder / path
            if not file.resolve().is_relative_to(root):
                continue
            # It is a link to the base's own file, which must stay as it is.
            file.unlink(missing_ok=True)
            if (text := mix(applied)) is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode(errors=_ERRORS))
                if path in self._now:
                    shutil.copymode(self._suite.folder / path, file)
        mixed = replace(self._suite, files=FolderFiles(folder, root))
        return Arm("mix", mixed.target, ask_suite(mixed, self._session))

    def undoing(self, edits: Collection[int]) -> list[FileFix] | None:
        kept, everything = self._all_but(edits), self._all_but(())
        fixes = [
            FileFix(self._from_root(path), self._now.get(path), mix(kept))
            for path, mix in self._files.items()
            if mix(kept) != mix(everything)
        ]
        return fixes if all(_is_text(fix.now) and _is_text(fix.fixed) for fix in fixes) else None

    def _split(self, path: str, old: str | None, new: str | None) -> Mix:
        split, name = self._splitter, f"the file {self._from_root(path)}"
        if old is None or new is None or not (_is_text(old) and _is_text(new)):
            return split.whole(name, old, new)
        return (split.prose if path.lower().endswith(PROSE) else split.hunks)(name, old, new)


def _sources(suite: Suite) -> dict[str, str]:
    target, prompt = suite.config.target, suite.target.prompt_path
    patterns = [
        *(target.sources() if isinstance(target, LiveTarget) else ()),
        *filter(None, [prompt]),
    ]
    return {
        path: suite.files.read(path).decode(errors=_ERRORS)
        for path in suite.files.matching(patterns)
    }


def _is_text(text: str | None) -> bool:
    return not any(c == "\0" or "\udc80" <= c <= "\udcff" for c in text or "")
