"""A suite's prompt as numbered rules, and its target without some of them."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from regress.edits.removal import list_removals, remove_rules
from regress.edits.rule_lines import RuleLines
from regress.engine.arm import Arm, ask_suite
from regress.prompt.placeholders import LITERAL_BRACE
from regress.records.errors import UsageError
from regress.suite.suite import Suite
from regress.targets.session import Session


class PlacedRule(NamedTuple):
    # Its place among all the prompt's rules.
    number: int
    # From the top of the repository, as blame names it.
    file: str
    # The first and the last, counted from 1.
    lines: tuple[int, int]
    text: str
    is_example: bool
    # Why it cannot be removed, as in "it is a heading". None if it can be.
    must_stay: str | None


class PromptRules:
    def __init__(self, suite: Suite, suite_path: str) -> None:
        """Lists the rules. `suite_path` is the suite file's, from the top of the repository."""
        if not (suite.target.is_prompt and suite.prompt_file):
            raise UsageError(
                "Rules can be removed only from a prompt that regress sends to a model itself, and "
                "this suite has none. Write a suite whose `prompt` names the prompt's file, or "
                "FILE:NAME for a constant in your code, and that has no `target` or `harness`."
            )
        self._suite, self._prompt = suite, suite.prompt_file.prompt
        self._removals, finder = list_removals(self._prompt), RuleLines(suite.prompt_file)
        self.rules: list[PlacedRule] = []
        # The text of each file that holds a rule.
        self.files: dict[str, str] = {}
        for number, (rule, must_stay) in enumerate(self._removals):
            name = finder.file_of(rule.path)
            file = posixpath.normpath(posixpath.join(posixpath.dirname(suite_path), name))
            self.files[file] = finder.read(name)
            lines, text = finder.lines_of(rule), rule.text.replace(LITERAL_BRACE, "{")
            self.rules.append(PlacedRule(number, file, lines, text, rule.is_example, must_stay))

    def arm(self, session: Session, without: Iterable[int] = ()) -> Arm:
        """Builds the suite's target without the rules that have these numbers."""
        suite = self._suite
        if removed := [self._removals[number][0] for number in without]:
            prompt = remove_rules(self._prompt, removed)
            suite = replace(suite, target=suite.target.model_copy(update={"prompt": prompt}))
        return Arm("the prompt", suite.target, ask_suite(suite, session))
