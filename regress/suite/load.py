"""From a suite file to a Suite, with every problem reported at once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from regress.checks import check_types
from regress.checks.base import Check
from regress.checks.judge import Judge
from regress.records.base import as_text, fingerprint
from regress.records.case import column_key
from regress.records.errors import UsageError
from regress.records.run import Overrides
from regress.records.target import Target
from regress.suite import fit
from regress.suite.config import SuiteFile, output_schema
from regress.suite.dataset import read_records, to_cases
from regress.suite.files import Files
from regress.suite.problems import Problems, explain, suggest, validated
from regress.suite.prompt import load_prompt, read_data
from regress.suite.suite import Suite
from regress.targets.connection import DEFAULT_BASE_URL, Connection, checked_url
from regress.targets.custom import LiveTarget, RecordedTarget
from regress.targets.messages import prompt_columns, sends_input
from regress.targets.output import schema_problem
from regress.targets.templates import TemplateError


def load_suite(files: Files, path_in_repository: str, overrides: Overrides) -> Suite:
    """`files` starts at the suite file's folder."""
    path = PurePosixPath(path_in_repository)
    place, problems = files.show(path.name), Problems()
    config = _read_config(files, path.name, problems)
    model = overrides.model or config.model
    try:
        base_url = config.base_url or checked_url(overrides.base_url or DEFAULT_BASE_URL)
    except ValueError as error:
        raise UsageError(f"OPENAI_BASE_URL: {error}.") from None
    connection = Connection(base_url, config.api_key_env)

    target = _target(config, files, overrides.prompt or config.prompt, problems)
    if target.kind == "model":
        target.model, target.endpoint, target.params = model, connection.address, config.params
        if not model:
            problems.add(f"{place}: `model` is missing. Name the model to test.")
    checks = _checks(config, overrides, target, place, problems)
    check_sources = {}
    for check in checks:
        with problems.gathered():
            if check.sources():
                check_sources[check.name] = files.fingerprint(check.sources())

    prompt_place = files.show(target.prompt_path) if target.prompt_path else place
    inputs = _input_columns(config, target)
    wanted = dict.fromkeys(config.slices, f"{place}: `slices`")
    wanted |= {c: f"{place}: the check `{check.name}`" for check in checks for c in check.columns()}
    wanted |= {c: f"{place}: `input`" if c == config.input else prompt_place for c in inputs}
    outputs = config.target.column if isinstance(config.target, RecordedTarget) else None
    if outputs:
        wanted[outputs] = f"{place}: `target`"

    dataset, cases = files.show(config.dataset), []
    with problems.gathered():
        records = read_records(files, config.dataset, wanted, config.encoding, config.sheet)
        cases = to_cases(records, config.dataset, dataset, config.input, outputs)
        fit.check_columns(wanted, cases, dataset, problems)
    problems.raise_any()
    if target.kind == "model":
        if not (config.input or (inputs and not sends_input(target))):
            hint = suggest("input", cases[0].values, "columns")
            raise UsageError(f"{place}: `input` is missing. Name the column to send. {hint}")
        fit.check_prompt(target, cases, prompt_place, problems)
    fit.check_arguments(checks, cases, dataset, problems)
    problems.raise_any()

    everything = list(dict.fromkeys(name for case in cases for name in case.values))
    checked = [
        c for check in checks for c in (everything if check.reads_whole_case() else check.columns())
    ]
    columns = checked + (inputs or everything)
    if not inputs:
        answers = {"id", *(column_key(c) for check in checks for c in check.columns())}
        inputs = [name for name in everything if column_key(name) not in answers]
    if outputs:
        target.sources = fingerprint({case.id: as_text(case.get(outputs)) for case in cases})
        columns, inputs = (_without(outputs, names) for names in (columns, inputs))
    return Suite(
        name=_slug(config.name or _name_from(path)),
        files=files,
        config=config,
        overrides=overrides,
        connection=connection,
        model=model,
        target=target,
        checks=checks,
        check_sources=check_sources,
        cases=cases,
        columns=sorted(set(map(column_key, columns))),
        input_columns=inputs,
    )


def build_check(settings: dict[str, Any], place: str) -> Check:
    kind = check_types().get(as_text(settings.get("type")))
    if kind is None:
        hint = suggest(as_text(settings.get("type")), check_types(), "types")
        raise UsageError(f"{place}: `type` is {settings.get('type') or 'missing'}. {hint}")
    check = validated(kind, settings, place)
    check.name = check.name or "_".join(filter(None, [check.field, check.type]))
    try:
        check.columns()
    except TemplateError as error:
        raise UsageError(f"{place}: {error}.") from None
    return check


def _read_config(files: Files, name: str, problems: Problems) -> SuiteFile:
    data = read_data(files, name)
    if not isinstance(data, dict):
        raise UsageError(
            f"{files.show(name)} must hold `key: value` lines. `regress init` writes one."
        )
    try:
        return SuiteFile.model_validate(data)
    except ValidationError as error:
        message = explain(error, SuiteFile, files.show(name))
        faulty = {problem["loc"][0] for problem in error.errors() if problem["loc"]}
    # Go on with the sound keys to find the other problems too, unless all else rests on the faulty.
    if not re.search("`(target|input|prompt|model)[`.]", message):
        with suppress(ValidationError):
            config = SuiteFile.model_validate({k: v for k, v in data.items() if k not in faulty})
            problems.add(message)
            return config
    raise UsageError(message)


def _target(config: SuiteFile, files: Files, prompt_path: str | None, problems: Problems) -> Target:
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
    schema = read_data(files, config.output_schema)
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
    listed = read_data(files, tools) if isinstance(tools, str) else tools
    if not (isinstance(listed, list) and all(isinstance(tool, dict) for tool in listed)):
        raise UsageError(f"{files.show(str(tools))} must hold a list of tools.")
    return [
        tool if "function" in tool else {"type": "function", "function": tool} for tool in listed
    ]


def _checks(
    config: SuiteFile, overrides: Overrides, target: Target, place: str, problems: Problems
) -> list[Check]:
    checks: dict[str, Check] = {}
    fields = (target.output_schema or {}).get("properties")
    for number, settings in enumerate(config.checks, 1):
        where = f"{place}, check {number}"
        with problems.gathered():
            check = build_check(settings, where)
            if isinstance(check, Judge) and overrides.judge_model:
                check.model = overrides.judge_model
            if checks.setdefault(check.name, check) is not check:
                problems.add(
                    f"{where}: another check is called `{check.name}`. Give it its own `name`."
                )
            if fields and check.field and check.field.split(".")[0] not in fields:
                hint = suggest(check.field, fields, "fields")
                problems.add(f"{where}: the output has no field `{check.field}`. {hint}")
    return list(checks.values())


def _input_columns(config: SuiteFile, target: Target) -> list[str]:
    """Empty means that the target is given the whole case."""
    if config.target is None:
        named = prompt_columns(target.prompt)
        return list(
            dict.fromkeys([config.input] * sends_input(target) + named if config.input else named)
        )
    named = config.target.columns() if isinstance(config.target, LiveTarget) else []
    return named or ([config.input] if config.input else [])


def _without(column: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if column_key(name) != column_key(column)]


def _name_from(path: PurePosixPath) -> str:
    parts = [*path.parent.parts, *([] if path.stem == "regress" else [path.stem])]
    return "-".join(parts) or "default"


def _slug(name: str) -> str:
    """Safe as a folder on the data branch, and in a comment's marker."""
    return re.sub(r"\W+", "-", name).strip("-") or "default"
