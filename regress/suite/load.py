"""From a suite file to a Suite, with every problem reported at once."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from regress.cases.dataset import read_records, to_cases
from regress.checks import check_types
from regress.checks.base import Check
from regress.checks.checklist import find_item_columns, with_items_sorted
from regress.checks.imports import fingerprint_code
from regress.checks.judging import Judging
from regress.files.access import Files
from regress.files.problems import Problems, explain, suggest, validate_settings
from regress.prompt.messages import sends_input
from regress.prompt.templates import TemplateError, columns_in
from regress.providers.connection import DEFAULT_BASE_URL, Connection, checked_url
from regress.records.base import as_text, fingerprint
from regress.records.case import Case, column_key
from regress.records.drafted import DRAFTED_FILE, EXPECT, PREFIX, find_note_columns
from regress.records.errors import NothingToTestError, UsageError
from regress.records.run import Overrides
from regress.records.target import Target
from regress.skills.skill_file import is_skill_file
from regress.suite.config import SuiteFile
from regress.suite.conversation import load_tool_results, read_turns, set_up_conversation
from regress.suite.harness import load_harness_suite, to_harness_file
from regress.suite.lint import fit
from regress.suite.lint.blind_spots import report_unenforced_schema
from regress.suite.lint.fit import find_absent_columns
from regress.suite.lint.lost_text import report_cut_yaml, report_lost_braces
from regress.suite.lint.unused_settings import note_unused_settings
from regress.suite.readers import read_suite_data
from regress.suite.skill import SkillFiles, name_skill, require_trigger_check
from regress.suite.suite import Suite
from regress.suite.target import (
    find_default_model,
    input_columns,
    load_prompt_file,
    load_target,
    merge_params,
    read_inputs,
)
from regress.targets.custom import RecordedTarget


def load_suite(
    files: Files,
    path_in_repository: str,
    overrides: Overrides,
    *,
    may_be_empty: bool = False,
    reads_cases: bool = True,
) -> Suite:
    """Reads and validates a suite. The paths of `files` start at the suite file's folder.

    A skill with no evals raises NothingToTestError, unless it `may_be_empty`, as a base may.
    Unless it `reads_cases`, the suite has none, and its golden set need not exist yet.
    """
    path = PurePosixPath(path_in_repository)
    place, problems = files.show(path.name), Problems()
    data, notices = read_suite_data(files, path.name)
    problems.notices += notices
    if harness_config := to_harness_file(data, place):
        return load_harness_suite(
            harness_config, files, path, _make_slug(harness_config.name, path), overrides
        )
    config = _to_config(data, place, problems)
    try:
        base_url = config.base_url or checked_url(overrides.base_url or DEFAULT_BASE_URL)
    except ValueError as error:
        raise UsageError(f"OPENAI_BASE_URL: {error}.") from None
    connection = Connection(base_url, config.api_key_env, api=config.api)

    prompt = overrides.prompt or config.prompt
    skills = SkillFiles(files, path.name)
    config = skills.read_evals(config, prompt, problems)
    file = load_prompt_file(config, skills, prompt, path, problems) if prompt else None
    is_empty = is_skill_file(path.name) and not any(skills.records.values())
    if is_empty and not may_be_empty:
        problems.raise_any()
        raise NothingToTestError(skills.explain_no_evals(problems.notices))
    model = overrides.model or config.model or find_default_model(file, connection)
    target = load_target(config, files, file, problems)
    if target.is_prompt:
        target.model, target.endpoint = model, connection.address
        target.params = merge_params(file, config, model, problems)
        target.api = connection.recorded_api
        config = set_up_conversation(config, target)
        # A prompt file that could not be read may name a model, so none is reported as missing
        # then.
        if not model and (file or not prompt):
            why = [text for text in file.notes if "takes the model" in text] if file else []
            if is_skill_file(path.name):
                why = ["Give it with `--model`, or the Action's `model`."]
            problems.add(" ".join([f"{place}: `model` is missing. Name the model to test.", *why]))
    elif target.is_observed:
        # The suite's `model` is only the judge, or it would hide a change of model in the code.
        target.model, target.endpoint = overrides.model, connection.address
    checks = _build_checks(config, overrides, target, place, problems)
    check_sources, depth = {}, len(path.parent.parts)
    for check in checks:
        with problems.gathered():
            if check.sources():
                check_sources[check.name] = fingerprint_code(files, check.sources(), depth)
    results = load_tool_results(config, target, files, depth, place, problems)

    prompt_place = files.show(target.prompt_path) if target.prompt_path else place
    inputs = input_columns(config, target)
    wanted = {c: f"{place}: `input`" if c == config.input else prompt_place for c in inputs}
    if target.turns:
        wanted[target.turns] = f"{place}: `turns`"
    wanted |= dict.fromkeys(columns_in(results.templates), f"{place}: `tool_results`")
    wanted |= dict.fromkeys(config.slices, f"{place}: `slices`")
    wanted |= {c: f"{place}: the check `{check.name}`" for check in checks for c in check.columns()}
    outputs = config.target.column if isinstance(config.target, RecordedTarget) else None
    if outputs:
        wanted[outputs] = f"{place}: `target`"

    suite = Suite(
        name=_make_slug(config.name or name_skill(files, path), path),
        path=str(path),
        files=files,
        config=config,
        overrides=overrides,
        connection=connection,
        model=model,
        target=target,
        checks=checks,
        check_sources=check_sources,
        cases=[],
        columns=[],
        input_columns=inputs,
        place=place,
        prompt_file=file,
        tool_functions=results.functions,
    )
    if is_empty or not reads_cases:
        problems.raise_any()
        return suite

    dataset, cases = " and ".join(map(files.show, config.datasets)), []
    in_use = checks
    with problems.gathered():
        items = find_item_columns(checks, inputs)
        by_file = _read_golden_set(skills, config, wanted, outputs, items, problems)
        cases = [case for own in by_file.values() for case in own]
        notes = find_note_columns(by_file) - set(map(column_key, wanted))
        if file and target.is_prompt:
            absent = find_absent_columns(file, inputs, cases, dataset, problems)
            inputs = [name for name in inputs if name not in absent]
            wanted = {c: by for c, by in wanted.items() if c not in absent or by != prompt_place}
        if not all(by_file.values()):
            # The checklist that `draft` added is no mistake once its cases are deleted.
            drafted = {EXPECT, PREFIX + EXPECT}.intersection(items)
            unused = {c for c in drafted if not any(case.get(c) for case in cases)}
            in_use = [check for check in checks if unused.isdisjoint(check.columns())]
            wanted = {c: by for c, by in wanted.items() if c not in unused}
            by_file = {name: own for name, own in by_file.items() if own}
        fit.check_columns(wanted, cases, dataset, problems, file)
        # A check may be for one file's cases, but the target needs its columns in every file.
        optional = file.optional.keys() - {config.input} if file else set()
        needed = {c: by for c, by in wanted.items() if c in {*inputs, outputs} - optional}
        for name, own in by_file.items() if len(by_file) > 1 else ():
            fit.check_columns(needed, own, name, problems, file)
    problems.raise_any()
    if target.is_prompt:
        if not (config.input or (inputs and not sends_input(target))):
            hint = suggest("input", cases[0].values, "columns")
            if config.prompt == path.name:
                raise UsageError(
                    f"{place}: no message has a placeholder such as `{{{{input}}}}`, so "
                    f"every case would be asked the same. Add one. {hint}"
                )
            raise UsageError(f"{place}: `input` is missing. Name the column to send. {hint}")
        read_turns(cases, target, dataset, problems)
        fit.check_prompt(target, cases, prompt_place, problems, config.store_text)
    require_trigger_check(target, cases, checks, place)
    # A schema that we made from `output` has no such fault, and looking for one delays the run.
    if not config.output:
        report_unenforced_schema(target, problems)
    fit.check_arguments(in_use, cases, dataset, problems, config.store_text, target)
    problems.raise_any()
    problems.notices += report_cut_yaml(files, path.name, config, target)
    problems.notices += report_lost_braces(target, checks)

    reads_all = bool(results.functions) or any(check.reads_whole_case() for check in checks)
    cases = cases if reads_all else with_items_sorted(cases, checks, inputs)
    columns, inputs = _choose_columns(
        cases, checks, inputs, {column_key(outputs or ""), *notes}, reads_all
    )
    for case in cases if target.answers_tools else ():
        results.add_to(case, dataset, config.store_text)
    cases, images = read_inputs(
        cases=cases,
        columns=inputs,
        target=target,
        checks=checks,
        config=config,
        files=files,
        suite_path=path,
        problems=problems,
    )
    if outputs:
        target.sources = fingerprint({case.id: as_text(case.get(outputs)) for case in cases})
    suite = replace(
        suite,
        cases=cases,
        columns=sorted(columns + results.added_columns),
        input_columns=inputs,
        images=images,
    )
    return replace(suite, notices=[*problems.notices, *note_unused_settings(suite)])


def suite_name(files: Files, path_in_repository: str, given: str | None) -> str:
    """Returns a suite's name even if it does not load, so that its comment can still be updated."""
    path, data = PurePosixPath(path_in_repository), None
    with suppress(UsageError):
        data = read_suite_data(files, path.name)[0]
        given = given or name_skill(files, path)
    return _make_slug(
        given or (as_text(data.get("name")) if isinstance(data, dict) else None), path
    )


def build_check(settings: dict[str, Any], place: str) -> Check:
    kind = check_types().get(as_text(settings.get("type")))
    if kind is None:
        hint = suggest(as_text(settings.get("type")), check_types(), "types")
        raise UsageError(f"{place}: `type` is {settings.get('type') or 'missing'}. {hint}")
    check = validate_settings(kind, settings, place)
    check.name = check.name or "_".join(filter(None, [check.field, check.type]))
    try:
        check.columns()
    except TemplateError as error:
        raise UsageError(f"{place}: {error}.") from None
    return check


def _to_config(data: object, place: str, problems: Problems) -> SuiteFile:
    if not isinstance(data, dict):
        raise UsageError(f"{place} must hold `key: value` lines. `regress init` writes one.")
    try:
        return SuiteFile.model_validate(data)
    except ValidationError as error:
        message = explain(error, SuiteFile, place)
        faulty = {problem["loc"][0] for problem in error.errors() if problem["loc"]}
    # Loading goes on with the valid keys, to find the other problems too. It stops here if a key
    # that everything else depends on is at fault.
    if not re.search("`(target|input|prompt|model)[`.]", message):
        with suppress(ValidationError):
            config = SuiteFile.model_validate({k: v for k, v in data.items() if k not in faulty})
            problems.add(message)
            return config
    raise UsageError(message)


def _read_golden_set(
    skills: SkillFiles,
    config: SuiteFile,
    wanted: Collection[str],
    outputs: str | None,
    items: Collection[str],
    problems: Problems,
) -> dict[str, list[Case]]:
    """Returns the cases of each file of the golden set, by the file's name in messages."""
    taken: dict[str, str] = {}
    files, by_file = skills.files, {}
    has_own_cases = not all(path.endswith(DRAFTED_FILE) for path in config.datasets)
    for path in config.datasets:
        encoding, place = config.encoding_of(path), files.show(path)
        # A reviewer may turn down every drafted case.
        may_be_empty = has_own_cases and path.endswith(DRAFTED_FILE)
        records = skills.records.get(path) or read_records(
            files, path, wanted, encoding, config.sheet, problems.notices, may_be_empty=may_be_empty
        )
        by_file[place] = to_cases(records, path, place, config.input, outputs, taken, items)
    return by_file


def _build_checks(
    config: SuiteFile, overrides: Overrides, target: Target, place: str, problems: Problems
) -> list[Check]:
    checks: dict[str, Check] = {}
    fields = (target.output_schema or {}).get("properties")
    for number, settings in enumerate(config.checks, 1):
        where = f"{place}, check {number}"
        with problems.gathered():
            check = build_check(settings, where)
            if isinstance(check, Judging) and overrides.judge_model:
                check.model = overrides.judge_model
            if checks.setdefault(check.name, check) is not check:
                problems.add(
                    f"{where}: another check is called `{check.name}`. Give it its own `name`."
                )
            if fields and check.field and check.field.split(".")[0] not in fields:
                hint = suggest(check.field, fields, "fields")
                problems.add(f"{where}: the output has no field `{check.field}`. {hint}")
    return list(checks.values())


def _choose_columns(
    cases: Sequence[Case],
    checks: Sequence[Check],
    inputs: list[str],
    left_out: Collection[str],
    reads_all: bool,
) -> tuple[list[str], list[str]]:
    """Returns the columns that a case's fingerprint covers, and those shown as its input."""
    everything = {
        column_key(name): name
        for shape in dict.fromkeys(tuple(c.values) for c in cases)
        for name in shape
        if column_key(name) not in left_out
    }
    answers = {column_key(name) for check in checks for name in check.columns()}
    if inputs and not reads_all:
        return sorted((answers | set(map(column_key, inputs))) & everything.keys()), inputs
    return sorted(everything), inputs or [
        name for key, name in everything.items() if key not in {"id", *answers}
    ]


def _make_slug(name: str | None, path: PurePosixPath) -> str:
    """Makes a suite's name safe as a folder on the data branch, and in a comment's marker."""
    parts = [*path.parent.parts, *([] if path.stem == "regress" else [path.stem])]
    return re.sub(r"\W+", "-", name or "-".join(parts)).strip("-") or "default"
