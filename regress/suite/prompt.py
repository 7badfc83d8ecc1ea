"""A prompt file."""

from pathlib import PurePath

from regress.records.case import column_key
from regress.records.errors import UsageError
from regress.records.target import Prompt
from regress.suite.files import Files
from regress.suite.parsing import parse_json, parse_yaml
from regress.suite.problems import validated
from regress.targets.messages import prompt_columns
from regress.targets.templates import TemplateError, columns_in


def read_data(files: Files, path: str) -> object:
    parse = parse_json if path.lower().endswith(".json") else parse_yaml
    return parse(files.text(path), files.show(path))


def load_prompt(files: Files, path: str, input_column: str | None) -> Prompt:
    place = files.show(path)
    try:
        if PurePath(path).suffix.lower() in (".yaml", ".yml", ".json"):
            data = read_data(files, path)
            prompt = validated(
                Prompt, {"messages": data} if isinstance(data, list) else data, place
            )
        else:
            # A plain file is the system prompt, unless it places the case's input itself.
            text = files.text(path).strip()
            names = set(map(column_key, columns_in(text)))
            is_question = bool(names) and (not input_column or column_key(input_column) in names)
            prompt = validated(
                Prompt, {"user_prompt" if is_question else "system_prompt": text}, place
            )
        prompt_columns(prompt)
    except TemplateError as error:
        raise UsageError(f"{place}: {error}.") from None
    for number, message in enumerate(prompt.messages or (), 1):
        if not isinstance(message.get("role"), str):
            raise UsageError(
                f"{place}: message {number} has no `role`. Add system, user or assistant."
            )
    return prompt
