"""What `regress init` writes for a golden set, worked out from its flags and its questions."""

import shlex
import shutil
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from regress.cases.dataset import read_records
from regress.cli.questions import Questions
from regress.files.access import FolderFiles
from regress.prompt.formats.github import SUFFIXES as GITHUB_SUFFIXES
from regress.records.errors import UsageError
from regress.records.words import listed
from regress.scaffold import existing, starter, workflows
from regress.scaffold.columns import (
    Column,
    Doubt,
    PromptFacts,
    choose_expected,
    choose_inputs,
    choose_slices,
    find_column,
    find_expected,
    read_columns,
)
from regress.scaffold.own_prompt import JINJA, OwnPrompt, PromptReader
from regress.scaffold.plan import Place, Plan
from regress.scaffold.starter import SUITE
from regress.store.git import Git
from regress.targets.custom import require_function, source_of


def describes_a_suite(arguments: Namespace) -> bool:
    flags = ("dataset", "logs", "prompt", "function", "input", "expected", "template")
    return any(getattr(arguments, flag) for flag in flags)


def plan_for_golden_set(arguments: Namespace, place: Place, git: Git, questions: Questions) -> Plan:
    prompt = place.relative(arguments.prompt) if arguments.prompt else place.own_name("prompt.yaml")
    has_prompt = not arguments.function and (arguments.prompt or place.has(prompt))
    reader = PromptReader(place.files, prompt, place.in_repository) if has_prompt else None
    dataset = _find_dataset(arguments, place, git, prompt if has_prompt else None)
    reading = {"encoding": arguments.encoding, "sheet": arguments.sheet}
    planned, steps = {}, []
    if dataset:
        wanted = [
            *(arguments.input or ()),
            *(reader.list_placed(arguments.template) if reader else ()),
        ]
        records = [values for _, values in read_records(place.files, dataset, wanted, **reading)]
    else:
        dataset, records = place.own_name("golden.yaml"), starter.cases()
        planned[dataset] = starter.as_yaml(records)

    columns = read_columns(records)
    names = list(dict.fromkeys(name for record in records for name in record))
    own = reader.read(arguments.template, names) if reader else None
    facts = own.facts if own else PromptFacts() if arguments.function else None
    roles = _choose_roles(arguments, columns, facts, questions)
    said = roles.describe(columns)

    keys: dict[str, Any] = {"name": place.name}
    workflow: Callable[[str, str, str], str] = workflows.action_workflow
    sent = [column for column in roles.inputs if not (facts and facts.places(column))]
    input_column: str | None = (sent or roles.inputs)[0].name
    if arguments.function:
        keys["target"] = _describe_function(arguments.function, place)
        workflow = partial(workflows.function_workflow, install=_find_install_command(git))
        steps.append("Activate the environment that has your function's packages.")
        if len(sent) > 1:
            input_column = None
            said.append("The function is given the whole case as a dict, with every column in it.")
    elif own is None:
        keys["prompt"], planned[prompt] = prompt, starter.prompt_file(roles)
        steps.append(f"Put your prompt in {place.files.show(prompt)}.")
    elif len(sent) > 1:
        _require_includable(own, sent)
        keys["prompt"] = including = place.unused_name("prompt.yaml")
        planned[including] = starter.including_prompt_file(prompt, sent)
        steps.append(f"Check the user's message in {place.files.show(including)}.")
    else:
        keys |= {"prompt": prompt, "template": None if own.template == JINJA else own.template}
        if keys["template"]:
            said.append(f"The suite has `template: {own.template}`, to suit the prompt's braces.")

    examples = (own.file.prompt.few_shot_examples if own else None) or []
    keys |= {"dataset": dataset, **reading, "input": input_column}
    output = starter.output_fields(columns, roles, examples)
    suite = starter.suite_file(keys, arguments.model, roles, output)
    return Plan(workflow, {place.config.name: suite} | planned, steps, said)


def _find_dataset(arguments: Namespace, place: Place, git: Git, prompt: str | None) -> str | None:
    """Returns the golden set's path, or None where the starter cases are the right ones."""
    if arguments.dataset:
        return place.relative(arguments.dataset)
    if prompt and prompt.lower().endswith(GITHUB_SUFFIXES):
        data = place.files.data(prompt)
        if isinstance(data, dict) and data.get("testData"):
            return prompt
    if place.has(usual := place.own_name("golden.yaml")):
        return usual
    is_starter = not (prompt or describes_a_suite(arguments))
    if is_starter and arguments.config:
        return None
    here = FolderFiles(Path.cwd())
    paths = existing.list_own_files(git, here)
    golden_sets = existing.find_golden_sets(paths)
    if is_starter and not golden_sets:
        return None
    lines = ["Name your test cases with `--dataset`, or a log of requests with `--logs`."]
    if golden_sets:
        lines.append(f"These look like test cases: {listed(golden_sets, 10)}.")
    else:
        lines.append("A CSV file with one column, `input`, is enough to start with.")
    if is_starter:
        lines.append(f"For a starter prompt and starter cases instead, add `--config {SUITE}`.")
    elif configs := existing.find_promptfoo_configs(here, paths):
        lines.append(f"To gate promptfoo's evals, give only `--config`: {listed(configs, 10)}.")
    raise UsageError(" ".join(lines))


def _choose_roles(
    arguments: Namespace, columns: list[Column], prompt: PromptFacts | None, questions: Questions
) -> starter.Roles:
    facts = prompt or PromptFacts()
    named = find_expected(columns, arguments.expected) if arguments.expected else None
    inputs: list[Column] | Doubt = [find_column(columns, name) for name in arguments.input or ()]
    inputs = inputs or choose_inputs([column for column in columns if column is not named], facts)
    if isinstance(inputs, Doubt):
        inputs = questions.ask_for_inputs(inputs, columns)
    inputs = list(dict.fromkeys([*inputs, *filter(facts.places, columns)]))

    expected = named if arguments.expected else choose_expected(columns, inputs, prompt)
    if isinstance(expected, Doubt):
        expected = questions.ask_for_expected(expected, columns)
    if expected and expected in inputs:
        raise UsageError(
            f"`{expected.name}` would be sent with the input, so it cannot be the expected answer "
            "too. Name another column with `--input` or `--expected`."
        )
    return starter.Roles(
        inputs, expected, choose_slices(columns, inputs, expected) if expected else ()
    )


def _require_includable(own: OwnPrompt, sent: Sequence[Column]) -> None:
    if own.file.form != "text" or own.template != JINJA:
        raise UsageError(
            f"{own.file.source.place} does not place {listed([column.name for column in sent])}, "
            "and only one column can be sent as the user's message. Place them in the prompt, as "
            f"`{{{{ {sent[0].key} }}}}`, or name the code that joins them with `--function`."
        )


def _describe_function(function: str, place: Place) -> dict[str, str]:
    """Returns the suite's `target`. The function's file is read, and never run."""
    for source in source_of(function):
        function = place.relative(source) + function.removeprefix(source)
    require_function(function, place.files)
    # Some systems have only `python3`. The workflow's Python has both names.
    python = "python" if shutil.which("python") else "python3"
    return {"type": "python", "function": function, "python": python}


def _find_install_command(git: Git) -> str | None:
    """Returns the command that installs the team's packages, from the repository's root."""
    root = git.ask("rev-parse", "--show-cdup") or ""
    for folder in (git.ask("rev-parse", "--show-prefix") or "", ""):
        if Path(root, folder, "requirements.txt").is_file():
            return f"pip install -r {shlex.quote(f'{folder}requirements.txt')}"
        if Path(root, folder, "pyproject.toml").is_file():
            return f"pip install {shlex.quote(f'./{folder}')}"
    return None
