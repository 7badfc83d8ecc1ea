"""A skill as a whole suite, or as the prompt and the golden set that a suite file names."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from regress.cases.tables import PlacedRecord
from regress.checks.base import Check
from regress.checks.trigger import Trigger
from regress.files.access import Files
from regress.files.problems import Problems
from regress.records.case import Case
from regress.records.errors import UsageError
from regress.records.target import SHOULD_TRIGGER, Target
from regress.records.verdict import Finding, quoted
from regress.skills.evals import ASSERTIONS, EVALS_FILE, PROMPT, EvalsReader
from regress.skills.folder import SkillFolder
from regress.skills.skill_file import SKILL_FILE, is_skill_file, read_listing
from regress.skills.triggers import is_query
from regress.suite.config import SuiteFile

_CHECKLIST = {"name": ASSERTIONS, "type": "checklist", "items": f"{{{{ {ASSERTIONS} }}}}"}
_TRIGGER = {"type": "trigger"}


def read_skill_suite(_: Files, name: str) -> tuple[dict[str, Any], list[Finding]]:
    return {"prompt": name, "dataset": EVALS_FILE, "checks": [_CHECKLIST]}, []


def name_skill(files: Files, path: PurePosixPath) -> str | None:
    """Names a SKILL.md's suite after its folder, or after its path if that name is not its alone.

    Returns None for any other suite file.
    """
    if not is_skill_file(path.name):
        return None
    if not path.parent.name:
        return read_listing(files.text(path.name)).name
    has_namesake = set(files.find_tracked(f"{path.parent.name}/{path.name}")) - {str(path)}
    return str(path.parent) if has_namesake else path.parent.name


def require_trigger_check(
    target: Target, cases: Sequence[Case], checks: Sequence[Check], place: str
) -> None:
    """Raises if a golden set's own trigger queries would go unchecked, or have no skill."""
    has_check = any(isinstance(check, Trigger) for check in checks)
    if has_check and target.skill is None:
        raise UsageError(f"{place}: a `trigger` check needs a {SKILL_FILE} as the `prompt`.")
    if not has_check and any(is_query(target, case) for case in cases):
        raise UsageError(
            f"{place}: the cases with `{SHOULD_TRIGGER}` are trigger queries, to which no other "
            "check applies. Add `{type: trigger}` to `checks`."
        )


@dataclass
class SkillFiles:
    """The skills that one suite names. Each folder is read once."""

    files: Files
    suite_file: str
    # The records of each file of the golden set that is a skill's evals.
    records: dict[str, list[PlacedRecord]] = field(default_factory=dict)
    _folders: dict[str, SkillFolder] = field(default_factory=dict)

    def folder_of(self, skill_file: str) -> SkillFolder:
        path = posixpath.normpath(posixpath.dirname(skill_file))
        if path not in self._folders:
            self._folders[path] = SkillFolder.read(self.files, path)
        return self._folders[path]

    def list_suites_own(self, config: SuiteFile) -> set[str]:
        """Lists the files of the test, which may lie in the skill's folder."""
        code = (str(check.get("function", "")).rpartition(":")[0] for check in config.checks)
        return set(map(posixpath.normpath, (self.suite_file, *config.datasets, *code)))

    def read_evals(self, config: SuiteFile, prompt: str | None, problems: Problems) -> SuiteFile:
        """Reads the skills' evals in the golden set, and returns the suite's keys to fit them."""
        is_whole, checks = is_skill_file(self.suite_file), config.checks
        column = config.input or PROMPT
        for path in config.datasets:
            if (skill_file := self._find_skill_of(path, prompt)) is None:
                continue
            reader = EvalsReader(self.folder_of(skill_file), column, keeps_columns=not is_whole)
            problems.notices += reader.notices
            # Only the skill itself, sent by us, can be offered beside the other skills.
            is_sent = not config.target and posixpath.normpath(prompt or "") == skill_file
            queries = reader.queries if is_sent else []
            self.records[path] = [(f"eval {r['id']}", r) for r in (*reader.evals, *queries)]
            if is_whole and queries and not reader.evals:
                checks = []
            if queries and not any(check.get("type") == _TRIGGER["type"] for check in checks):
                checks = [*checks, _TRIGGER]
        if not self.records:
            return config
        return config.model_copy(update={"checks": checks, "input": config.input or column})

    def explain_no_evals(self, notices: list[Finding]) -> str:
        folder = self.folder_of(self.suite_file)
        skill = quoted(folder.show(SKILL_FILE), 300)
        if EVALS_FILE not in folder.texts:
            return (
                f"{skill} has no {EVALS_FILE} beside it. "
                'Write one like `[{"prompt": "...", "assertions": ["..."]}]`.'
            )
        text = f"{skill} has no eval to run in its {EVALS_FILE}."
        return " ".join([text, *(notice.text for notice in notices)])

    def _find_skill_of(self, dataset: str, prompt: str | None) -> str | None:
        """Returns the SKILL.md beside a golden set, if that is a skill's `evals/evals.json`."""
        dataset = posixpath.normpath(dataset)
        if not f"/{dataset}".endswith(f"/{EVALS_FILE}"):
            return None
        skill_file = dataset.removesuffix(EVALS_FILE) + SKILL_FILE
        is_the_prompt = posixpath.normpath(prompt or "") == skill_file
        is_there = is_the_prompt or SKILL_FILE in self.folder_of(skill_file).texts
        return skill_file if is_there else None
