"""Reading a team's own prompt, and finding out how it places a case's columns."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from regress.files.access import Files
from regress.files.problems import Problems
from regress.prompt.messages import prompt_columns, prompt_templates, sends_input
from regress.prompt.prompt_file import PromptFile
from regress.prompt.templates import render
from regress.records.case import Case, column_key
from regress.records.errors import UsageError
from regress.records.target import Target
from regress.records.words import listed
from regress.scaffold.columns import PromptFacts
from regress.suite.config import SuiteFile
from regress.suite.skill import SkillFiles
from regress.suite.target import load_prompt_file

JINJA, FORMAT, LITERAL = "jinja", "format", "none"
# No `input` is known yet. Under a name that no prompt places, a plain text is the system prompt.
_UNKNOWN_INPUT = "?"
# A Jinja tag, or a name in one or two braces, even if they are not closed properly.
_MAY_BE_A_PLACEHOLDER = re.compile(r"\{%|\{\s*[^\W\d][\w.]*\s*[}|]")
_WAYS_OUT = (
    "If the prompt's braces are only text, add `--template none`. "
    "If it places columns as `{name}`, add `--template format`."
)


class OwnPrompt(NamedTuple):
    file: PromptFile
    template: str

    @property
    def facts(self) -> PromptFacts:
        prompt = self.file.prompt
        examples = [str(example) for example in prompt.few_shot_examples or ()]
        return PromptFacts(
            text="\n".join([*prompt_templates(prompt), *examples]),
            placed=prompt_columns(prompt),
            writes_the_turn=not sends_input(
                Target(kind="model", prompt=prompt, input=_UNKNOWN_INPUT)
            ),
        )


class PromptReader(NamedTuple):
    """Reads one prompt as a suite at `suite_path` would."""

    files: Files
    reference: str
    suite_path: PurePosixPath

    def list_placed(self, template: str | None) -> list[str]:
        """Lists the names that the prompt places, which help to find a table's header."""
        with suppress(UsageError):
            return prompt_columns(self._read(template or JINJA).prompt)
        return []

    def read(self, template: str | None, columns: Collection[str]) -> OwnPrompt:
        """Reads the prompt with `template`, or else with the one that plainly fits the columns."""
        if template:
            return OwnPrompt(self._read(template), template)
        keys = set(map(column_key, columns))
        with suppress(UsageError):
            file = self._read(FORMAT)
            placed = set(map(column_key, prompt_columns(file.prompt)))
            # Prompty and GitHub's files have a syntax of their own, whatever the suite says.
            has_own_syntax = file.form == "prompty" or file.key_paths
            if placed and placed <= keys and not (has_own_syntax or self._places_in_jinja(keys)):
                return OwnPrompt(file, FORMAT)
        try:
            file = self._read(JINJA)
        except UsageError as error:
            # A fault that has nothing to do with braces is raised again here.
            literal = self._read(LITERAL)
            texts = [render(text, Case(id="")) for text in prompt_templates(literal.prompt)]
            if any(map(_MAY_BE_A_PLACEHOLDER.search, texts)):
                raise UsageError(f"{error}\n{_WAYS_OUT}") from None
            return OwnPrompt(literal, LITERAL)
        needed = [name for name in prompt_columns(file.prompt) if name not in file.optional]
        if lacked := [name for name in needed if column_key(name) not in keys]:
            raise UsageError(
                f"{file.source.place} places {listed(lacked)}, but the golden set's columns are "
                f"{listed(list(columns), 40)}. Rename one or the other. {_WAYS_OUT}"
            )
        return OwnPrompt(file, JINJA)

    def _places_in_jinja(self, keys: set[str]) -> bool:
        return any(column_key(name) in keys for name in self.list_placed(JINJA))

    def _read(self, template: str) -> PromptFile:
        config = SuiteFile.model_validate(
            {"dataset": "", "checks": [{}], "input": _UNKNOWN_INPUT}
        ).model_copy(update={"template": template})
        problems = Problems()
        file = load_prompt_file(
            config,
            SkillFiles(self.files, self.suite_path.name),
            self.reference,
            self.suite_path,
            problems,
        )
        problems.raise_any()
        assert file, "a prompt that cannot be read is a problem"
        return file
