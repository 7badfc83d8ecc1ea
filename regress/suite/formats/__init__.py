"""Prompt formats. Each is a module here with the `SUFFIXES` that it reads, and a `read`."""

from importlib import import_module
from pkgutil import iter_modules

from regress.records.errors import UsageError
from regress.records.target import Prompt
from regress.suite.files import Files
from regress.targets.messages import prompt_columns
from regress.targets.templates import TemplateError


def load_prompt(files: Files, path: str, input_column: str | None) -> Prompt:
    """In the format with the longest suffix that fits."""
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    fitting = {s: module for module in modules for s in module.SUFFIXES if path.lower().endswith(s)}
    try:
        prompt: Prompt = fitting[max(fitting, key=len)].read(files, path, input_column)
        prompt_columns(prompt)
    except TemplateError as error:
        raise UsageError(f"{files.show(path)}: {error}.") from None
    return prompt
