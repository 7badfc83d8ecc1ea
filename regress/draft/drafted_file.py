"""A suite's `drafted.yaml`: adding cases to it, and making the suite file read it."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from regress.checks.base import Check
from regress.checks.checklist import Checklist
from regress.checks.judging import Judging
from regress.draft.yaml_text import add_to_lists, append_records, format_inline, with_items
from regress.files.access import EditedFiles, Files
from regress.records.base import fingerprint
from regress.records.case import Case, column_key
from regress.records.drafted import DRAFTED_FILE, EXPECT, MODEL_DRAFTED, PREFIX, RULE, SOURCE
from regress.records.errors import UsageError
from regress.skills.evals import ASSERTIONS, DRAFTED_EVALS
from regress.skills.skill_file import is_skill_file
from regress.suite.config import SuiteFile, is_suite_text
from regress.suite.github_suite import is_github_suite
from regress.suite.load import build_check, load_suite
from regress.suite.suite import Suite

_HEADER = """\
# Cases from `regress draft`. Review them: edit what is wrong, and delete what you do not want.
# It only ever adds to this file, and does not bring back a case that an "Added" line names.
"""
_JUDGE_KEYS = {"model", "base_url", "api_key_env", "api", "params"}


@dataclass(frozen=True)
class DraftedFile:
    """The file that takes the new cases of the suite at `path_in_repository`.

    Raises UsageError for a kind of suite that cannot have one.
    """

    suite: Suite
    path_in_repository: str
    # The text of a suite file that is not on disk yet, by its name. The first `add` writes it.
    planned: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        place, name = self.suite.files.show(self._suite_file), self._suite_file
        if self.suite.harness:
            raise UsageError(
                f"{place} takes its cases from another tool, so regress cannot add any. Add them "
                "there, or make a suite for the prompt with `regress init --prompt F --draft`."
            )
        if not is_skill_file(name) and is_github_suite(self._files, name):
            raise UsageError(
                f"{place} has no place for a checklist, which new cases need. Make a suite file "
                f"for it with `regress init --prompt {place}`, and use that."
            )

    @cached_property
    def name(self) -> str:
        """Its path from the suite's folder."""
        if is_skill_file(self._suite_file):
            return DRAFTED_EVALS
        own = f"{PurePosixPath(self._suite_file).stem}-{DRAFTED_FILE}"
        listed = set(map(posixpath.normpath, self.suite.config.datasets))
        if DRAFTED_FILE in listed:
            return DRAFTED_FILE
        return own if own in listed or is_another_suites(self.suite.folder) else DRAFTED_FILE

    @property
    def place(self) -> str:
        """Its path as messages give it."""
        return self.suite.files.show(self.name)

    @cached_property
    def checklist_name(self) -> str:
        """The name of the check that grades a new case's sentences."""
        checks = self.with_checklist().checks
        return next(check.name for check in checks if _lists_only(check, self._items_column))

    def with_checklist(self) -> Suite:
        """Returns the suite with the checks that it has once a case is added."""
        if (settings := self._new_check) is None:
            return self.suite
        return replace(self.suite, checks=[*self.suite.checks, build_check(settings, self.place)])

    def make_record(
        self, inputs: Mapping[str, Any], expect: Sequence[str], rule: str | None = None
    ) -> dict[str, Any]:
        """Lays out a case for `add`. With a `rule`, it is marked as drafted by a model."""
        name = f"{'drafted' if rule else 'case'}-{fingerprint(dict(inputs))[:8]}"
        record = {"id": name, **inputs, self._items_column: list(expect)}
        if rule:
            record |= {self._name_column(SOURCE): MODEL_DRAFTED, self._name_column(RULE): rule}
        return record

    def has_had(self, record: Mapping[str, Any]) -> bool:
        """Whether the file names this case, even if the case itself was edited or deleted."""
        return str(record["id"]) in self._read(self.name)

    def preview(self, record: Mapping[str, Any]) -> Case:
        """Returns the case as a run would load it, and writes nothing.

        Raises UsageError if the suite would not be valid with it.
        """
        texts = {self.name: self._append([record])}
        if additions := self._find_additions():
            data = with_items(self._files.data(self._suite_file), additions)
            texts[self._suite_file] = json.dumps(data, ensure_ascii=False)
        return next(case for case in self._load(texts).cases if case.id == str(record["id"]))

    def add(self, records: Sequence[Mapping[str, Any]]) -> str | None:
        """Appends cases to the file, and makes the suite file read and check them.

        If the suite file cannot be edited safely, the cases are still written, and the result says
        what to add by hand. If the suite would not load, it raises UsageError and writes nothing.
        """
        texts = {self.name: self._append(records), **self.planned}
        additions, by_hand = self._find_additions(), None
        if additions:
            edited = add_to_lists(self._read(self._suite_file), additions)
            if edited and os.access(self.suite.folder / self._suite_file, os.W_OK):
                texts[self._suite_file] = edited
            else:
                by_hand = self._explain(additions)
        try:
            self._load(texts)
        except UsageError as error:
            raise UsageError(
                f"Nothing was added to {self.place}, as the suite would not be valid.\n{error}"
            ) from None
        # The cases come first, so that the suite file never names a file that is missing.
        for name, text in texts.items():
            write_atomically(self.suite.folder / name, text)
        return by_hand

    @property
    def _suite_file(self) -> str:
        return posixpath.basename(self.path_in_repository)

    @property
    def _files(self) -> Files:
        return EditedFiles(self.suite.files, self.planned)

    def _load(self, texts: Mapping[str, str]) -> Suite:
        files = EditedFiles(self._files, texts)
        return load_suite(files, self.path_in_repository, self.suite.overrides)

    def _append(self, records: Sequence[Mapping[str, Any]]) -> str:
        comment = f"\n# Added: {', '.join(str(record['id']) for record in records)}"
        # A golden set's `encoding` may apply to this file too.
        is_ascii = bool(self.suite.config.encoding)
        return append_records(self._read(self.name) or _HEADER, comment, records, is_ascii=is_ascii)

    @cached_property
    def _items_column(self) -> str:
        """The column of a new case's sentences. Checking it must change nothing for other cases."""
        if is_skill_file(self._suite_file):
            return ASSERTIONS
        column = self._name_column(EXPECT)
        is_checked = any(_lists_only(check, column) for check in self.suite.checks)
        is_in_use = any(case.get(column) for case in self.suite.cases)
        return PREFIX + EXPECT if is_in_use and not is_checked else column

    def _name_column(self, usual: str) -> str:
        others = [c for c in self.suite.checks if usual != EXPECT or not _lists_only(c, usual)]
        read = [*self.suite.input_columns, *(name for check in others for name in check.columns())]
        return PREFIX + usual if usual in map(column_key, read) else usual

    @cached_property
    def _new_check(self) -> dict[str, Any] | None:
        """The checklist that the suite lacks, if it does. It takes the suite's own judge."""
        checks, column = self.suite.checks, self._items_column
        if any(_lists_only(check, column) for check in checks):
            return None
        name = column
        while any(check.name == name for check in checks):
            name = PREFIX + name
        judges = [check for check in checks if isinstance(check, Judging)]
        judge = judges[0].model_dump(include=_JUDGE_KEYS, exclude_defaults=True) if judges else {}
        if model := self.suite.overrides.judge_model:
            judge["model"] = model
        return {"name": name, "type": "checklist", "items": f"{{{{ {column} }}}}", **judge}

    def _find_additions(self) -> dict[str, object]:
        """Finds what the suite file lacks as it is on disk now, by the key to add it under."""
        if is_skill_file(self._suite_file):
            return {}
        config = SuiteFile.model_validate(self._files.data(self._suite_file))
        additions: dict[str, object] = {}
        if self.name not in map(posixpath.normpath, config.datasets):
            additions["dataset"] = self.name
        if self._new_check and self._new_check not in config.checks:
            additions["checks"] = self._new_check
        return additions

    def _explain(self, additions: Mapping[str, object]) -> str:
        steps = [f"`{format_inline(item)}` to its list `{key}`" for key, item in additions.items()]
        return (
            f"{self.suite.files.show(self._suite_file)} could not be edited safely, so the cases "
            f"in {self.place} are not run yet. Add {', and '.join(steps)}."
        )

    def _read(self, name: str) -> str:
        """Reads a file with its byte-order mark and line endings. A missing one is empty."""
        if not (self.suite.folder / name).exists():
            return ""
        # This raises the usual error for a file that is not UTF-8.
        self.suite.files.text(name)
        return self.suite.files.read(name).decode()


def is_another_suites(folder: Path) -> bool:
    """Whether a suite file in the folder already reads its `drafted.yaml`."""
    paths = (path for path in folder.glob("*") if path.suffix in (".yaml", ".yml", ".json"))
    texts = (path.read_text("utf-8-sig", errors="replace") for path in paths if path.is_file())
    named = re.compile(rf"(?<![\w-]){re.escape(DRAFTED_FILE)}")
    return (folder / DRAFTED_FILE).exists() and any(
        named.search(text) and is_suite_text(text) for text in texts
    )


def write_atomically(path: Path, text: str) -> None:
    """Replaces a file whole or not at all. It keeps its permissions, and a link stays a link."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_bytes(text.encode())
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _lists_only(check: Check, column: str) -> bool:
    """Whether a check is a checklist whose items are that column's."""
    items = check.items if isinstance(check, Checklist) else None
    return isinstance(items, str) and column_key(items.strip("{ }")) == column
