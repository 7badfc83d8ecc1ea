"""A skill as a whole suite, or as the prompt and the golden set that a suite file names."""

import posixpath
from dataclasses import dataclass, field
from typing import Any

from regress.cases.tables import PlacedRecord
from regress.files.access import Files
from regress.files.problems import Problems
from regress.records.verdict import Finding
from regress.skills.evals import ASSERTIONS, EVALS_FILE, PROMPT, EvalsReader
from regress.skills.folder import SkillFolder
from regress.skills.skill_file import SKILL_FILE, is_skill_file
from regress.suite.config import SuiteFile

_CHECKLIST = {"name": ASSERTIONS, "type": "checklist", "items": f"{{{{ {ASSERTIONS} }}}}"}
_TRIGGER = {"type": "trigger"}


def read_skill_suite(_: Files, name: str) -> tuple[dict[str, Any], list[Finding]]:
    return {"prompt": name, "dataset": EVALS_FILE, "checks": [_CHECKLIST]}, []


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
        if EVALS_FILE not in folder.texts:
            return (
                f"{folder.show(SKILL_FILE)} was not tested, as it has no {EVALS_FILE} beside it. "
                'Write one like [{"prompt": "...", "assertions": ["..."]}].'
            )
        text = f"{folder.show(SKILL_FILE)} was not tested, as {EVALS_FILE} has no eval to run."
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
