"""Plain text: the system prompt, or the user's message if it places the case's input itself."""

from regress.records.case import column_key
from regress.records.target import Prompt
from regress.suite.files import Files
from regress.suite.problems import validated
from regress.targets.templates import columns_in

SUFFIXES = ("",)


def read(files: Files, path: str, input_column: str | None) -> Prompt:
    text = files.text(path).strip()
    names = set(map(column_key, columns_in(text)))
    is_question = bool(names) and (not input_column or column_key(input_column) in names)
    key = "user_prompt" if is_question else "system_prompt"
    return validated(Prompt, {key: text}, files.show(path))
