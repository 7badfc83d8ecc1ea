"""What the suite file says is under test."""

from typing import Any

from regress.providers.output import schema_problem
from regress.records.errors import UsageError
from regress.records.target import Target
from regress.suite.config import SuiteFile, output_schema
from regress.suite.files import Files
from regress.suite.formats import load_prompt
from regress.suite.problems import Problems
from regress.targets.custom import LiveTarget, RecordedTarget
from regress.targets.messages import prompt_columns, sends_input


def load_target(
    config: SuiteFile, files: Files, prompt_path: str | None, problems: Problems
) -> Target:
    custom = config.target
    target = Target(
        kind=custom.type if custom else "model", input=config.input, prompt_path=prompt_path
    )
    with problems.gathered():
        target.prompt = load_prompt(files, prompt_path, config.input) if prompt_path else None
    with problems.gathered():
        target.output_schema = _output_schema(config, files)
    with problems.gathered():
        target.tools = _tools(config.tools, files)
    if isinstance(custom, RecordedTarget):
        target.settings = {"column": custom.column}
    elif custom:
        target.settings, target.opaque = custom.recorded_settings(), not custom.depends_on
        with problems.gathered():
            target.sources = files.fingerprint(custom.sources())
    return target


def _output_schema(config: SuiteFile, files: Files) -> dict[str, Any] | None:
    if config.output_schema is None:
        return output_schema(config.output) if config.output else None
    schema = files.data(config.output_schema)
    if not isinstance(schema, dict):
        raise UsageError(f"{files.show(config.output_schema)} must hold a JSON Schema object.")
    if problem := schema_problem(schema):
        raise UsageError(
            f"{files.show(config.output_schema)} is not a usable JSON Schema: {problem}."
        )
    return schema


def _tools(tools: list[dict[str, Any]] | str | None, files: Files) -> list[dict[str, Any]] | None:
    if not tools:
        return None
    listed = files.data(tools) if isinstance(tools, str) else tools
    if not (isinstance(listed, list) and all(isinstance(tool, dict) for tool in listed)):
        raise UsageError(f"{files.show(str(tools))} must hold a list of tools.")
    return [
        tool if "function" in tool else {"type": "function", "function": tool} for tool in listed
    ]


def input_columns(config: SuiteFile, target: Target) -> list[str]:
    """Empty means that the target is given the whole case."""
    if config.target is None:
        named = prompt_columns(target.prompt)
        sent = [config.input] if config.input and sends_input(target) else []
        return list(dict.fromkeys(sent + named))
    named = config.target.columns() if isinstance(config.target, LiveTarget) else []
    return named or ([config.input] if config.input else [])
