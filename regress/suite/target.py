"""Loading what a suite tests: the target, its settings, and what it is given of each case."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from regress.answers.output import schema_problem
from regress.cases.conversations import remove_logged_prompts
from regress.cases.image_cells import ImageCells, ImageFiles
from regress.checks.base import Check
from regress.checks.judging import Judging
from regress.files.access import Files
from regress.files.problems import Problems
from regress.prompt.formats import read_prompt, read_unsent, source_of
from regress.prompt.formats.prompty import find_unsent_params
from regress.prompt.images import Images
from regress.prompt.messages import prompt_columns, sends_input
from regress.prompt.placeholders import FormatFields, NoPlaceholders
from regress.prompt.prompt_file import PromptFile
from regress.providers.apis import APIS
from regress.providers.apis.base import CAP_NAMES
from regress.providers.connection import DEFAULT_API, DEFAULT_BASE_URL, Connection
from regress.records.case import Case
from regress.records.errors import UsageError
from regress.records.target import Target
from regress.records.verdict import note, quoted
from regress.records.words import listed
from regress.skills.folder import read_skill
from regress.skills.skill_file import is_skill_file
from regress.suite.config import SuiteFile, output_schema
from regress.suite.lint.requests import check_requests
from regress.suite.skill import SkillFiles
from regress.targets.custom import LiveTarget, RecordedTarget


def load_prompt_file(
    config: SuiteFile,
    skills: SkillFiles,
    reference: str,
    suite_path: PurePosixPath,
    problems: Problems,
) -> PromptFile | None:
    source = source_of(skills.files, reference)._replace(
        input_column=config.input, root="/".join([".."] * len(suite_path.parent.parts))
    )
    if config.template == "none":
        source = source._replace(placeholders=NoPlaceholders())
    elif config.template == "format" and not config.target:
        source = source._replace(placeholders=FormatFields())
    with problems.gathered():
        if config.target:
            return read_unsent(source)
        if is_skill_file(reference):
            file = read_skill(source, skills.folder_of(reference), skills.list_suites_own(config))
        else:
            file = read_prompt(source)
        if isinstance(file.source.placeholders, NoPlaceholders) and file.prompt.user_prompt:
            raise UsageError(
                f"{source.place}: with `template: none`, its `user_prompt` can place no column, so "
                "every case would be asked the same. Take that key out, and the `input` column "
                "is sent as the user's message."
            )
        problems.notices += map(note, file.notes)
        return file
    return None


def load_target(
    config: SuiteFile, files: Files, file: PromptFile | None, problems: Problems
) -> Target:
    custom = config.target
    target = Target(kind=custom.type if custom else "model", input=config.input)
    if file:
        target.prompt, target.prompt_path = file.prompt, file.source.path
    with problems.gathered():
        target.output_schema = _load_output_schema(config, files, file)
    with problems.gathered():
        target.tools = _load_tools(config.tools or (file.tools if file else None), files)
    if isinstance(custom, RecordedTarget):
        target.settings = {"column": custom.column}
    elif custom:
        target.settings, target.opaque = custom.recorded_settings(), not custom.depends_on
        with problems.gathered():
            target.sources = files.fingerprint(custom.sources())
    return target


def _load_output_schema(
    config: SuiteFile, files: Files, file: PromptFile | None
) -> dict[str, Any] | None:
    if config.output:
        return output_schema(config.output)
    if config.output_schema is not None:
        schema, place = files.data(config.output_schema), files.show(config.output_schema)
    elif file and file.output_schema is not None:
        schema, place = file.output_schema, f"The schema in {file.source.place}"
    else:
        return None
    if not isinstance(schema, dict):
        raise UsageError(f"{place} must hold a JSON Schema object.")
    if problem := schema_problem(schema):
        raise UsageError(f"{place} is not a usable JSON Schema: {problem}.")
    return schema


def _load_tools(
    tools: list[dict[str, Any]] | str | None, files: Files
) -> list[dict[str, Any]] | None:
    if not tools:
        return None
    listed = files.data(tools) if isinstance(tools, str) else tools
    if not (isinstance(listed, list) and all(isinstance(tool, dict) for tool in listed)):
        raise UsageError(f"{files.show(str(tools))} must hold a list of tools.")
    return [
        tool if "function" in tool else {"type": "function", "function": tool} for tool in listed
    ]


def input_columns(config: SuiteFile, target: Target) -> list[str]:
    """Lists the columns that the target reads. Empty means that it is given the whole case."""
    if config.target is None:
        named = prompt_columns(target.prompt)
        sent = [config.input] if config.input and sends_input(target) else []
        return list(dict.fromkeys(sent + named + ([target.turns] if target.turns else [])))
    named = config.target.columns() if isinstance(config.target, LiveTarget) else []
    return named or ([config.input] if config.input else [])


def find_default_model(file: PromptFile | None, connection: Connection) -> str | None:
    """Returns the model that a prompt file names.

    GitHub puts the publisher before a model's name, which OpenAI's own API does not know, so it is
    removed there.
    """
    is_openai = urlsplit(connection.address).hostname == urlsplit(DEFAULT_BASE_URL).hostname
    model = file.model if file else None
    return model.removeprefix("openai/") if model and is_openai else model


def merge_params(
    file: PromptFile | None, config: SuiteFile, model: str | None, problems: Problems
) -> dict[str, Any]:
    """Returns the prompt file's parameters, overridden by the suite's."""
    if file is None:
        return config.params
    given = {*config.params, *(CAP_NAMES if config.params.keys() & CAP_NAMES else ())}
    if config.output or config.output_schema:
        given.add("response_format")
    params = {key: value for key, value in file.params.items() if key not in given}
    # With no schema to ask for, chat completions can take the file's own `response_format`.
    ours = set(APIS[config.api].reserved) - {"response_format" if config.api == DEFAULT_API else ""}
    if dropped := [key for key in params if key in ours]:
        text = f"{quoted(file.source.place)} sets {listed(dropped)}, which regress does not send."
        problems.notices.append(note(text))
    if unsent := [key for key in find_unsent_params(file, model or "") if key in params]:
        text = f"Prompty sends no {listed(unsent)} to {quoted(model or '')}, so regress does not."
        problems.notices.append(note(text))
    return {
        key: value for key, value in params.items() if key not in dropped + unsent
    } | config.params


def read_inputs(
    cases: list[Case],
    columns: Sequence[str],
    target: Target,
    checks: Sequence[Check],
    config: SuiteFile,
    files: Files,
    suite_path: PurePosixPath,
    problems: Problems,
) -> tuple[list[Case], Images]:
    """Returns the cases as they will be asked, with references for images, and those images."""
    dataset = " and ".join(map(files.show, config.datasets))
    if target.is_prompt:
        cases = remove_logged_prompts(cases, columns, target, problems.notices)
    stored = ImageFiles(files, suite_path, config.datasets)
    cells = ImageCells(stored, dataset, config.store_text, problems.notices)
    is_judged = any(isinstance(check, Judging) for check in checks)
    cases = cells.replace_with_references(cases, columns, target, is_judged=is_judged)
    problems.notices += check_requests(cases, input_columns(config, target), target, dataset)
    return cases, Images(stored.read, cells.embedded)
