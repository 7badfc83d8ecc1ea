"""YAML or JSON: a system prompt with its examples, or a list of messages."""

from regress.records.errors import UsageError
from regress.records.target import Prompt
from regress.suite.files import Files
from regress.suite.problems import validated

SUFFIXES = (".yaml", ".yml", ".json")


def read(files: Files, path: str, input_column: str | None) -> Prompt:
    place, data = files.show(path), files.data(path)
    prompt = validated(Prompt, {"messages": data} if isinstance(data, list) else data, place)
    for number, message in enumerate(prompt.messages or (), 1):
        if not isinstance(message.get("role"), str):
            raise UsageError(
                f"{place}: message {number} has no `role`. Add system, user or assistant."
            )
    return prompt
