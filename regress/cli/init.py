"""`regress init`."""

import json
import os
import posixpath
import re
import shlex
import shutil
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from regress.api.options import RunOptions
from regress.api.project import add_dotenv, open_suite
from regress.cases.dataset import MAX_CASES, read_records
from regress.checks.judging import Judging
from regress.cli.draft import DraftProject, draft_for, show_drafting, store_first_baseline
from regress.cli.questions import Questions
from regress.console import Console
from regress.draft.logged_cases import add_requests
from regress.files.access import EditedFiles, FolderFiles
from regress.prompt.formats import load_prompt
from regress.prompt.formats.github import SUFFIXES as GITHUB_SUFFIXES
from regress.prompt.messages import prompt_columns
from regress.records.base import as_text
from regress.records.drafted import DRAFTED_FILE
from regress.records.errors import CannotEvaluateError, UsageError
from regress.records.run import Overrides
from regress.records.words import listed
from regress.scaffold import existing, from_logs, starter, workflows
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
from regress.scaffold.from_logs import read_log
from regress.scaffold.from_prompt import plan_for_prompt
from regress.scaffold.own_prompt import JINJA, OwnPrompt, PromptReader
from regress.scaffold.plan import Place, Plan, relative_path
from regress.scaffold.skills import find_skills_glob, plan_for_skills
from regress.scaffold.stand_ins import StandIns
from regress.scaffold.starter import SUITE
from regress.scaffold.writing import ignore_dotenv, write_new, write_workflow
from regress.secrets import Secrets
from regress.skills.skill_file import is_skill_file
from regress.store.git import Git
from regress.suite.discover import select_matching
from regress.suite.load import load_suite
from regress.suite.suite import Suite
from regress.targets.custom import require_function, source_of

# A golden set made from logs that is larger than this gets a reminder of what it costs.
MANY_CASES = 500
# Stands in for the model while a suite that names none is tried, since `run --model` may name it.
_ANY_MODEL = "any"


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    _refuse_unused_flags(arguments)
    git, here, questions = Git(Path.cwd()), FolderFiles(Path.cwd()), Questions(console, env)
    config, found = _choose_config(arguments, git, here, questions)
    prefix = git.ask("rev-parse", "--show-prefix") or ""
    place = Place(Path(config), PurePosixPath(posixpath.normpath(prefix + config)))
    if ".." in place.in_repository.parts:
        raise UsageError(f"{config} is outside the repository. Name a file inside it.")

    if is_skill_file(config):
        plan = _plan_for_skills(arguments, config, existing.list_own_files(git, here))
        _show_plan(
            [write_workflow(plan, str(place.in_repository), git)], plan.said, plan.steps, console
        )
        return 0
    is_promptfoo = existing.is_promptfoo_file(here, config)
    if arguments.logs and os.path.lexists(config) and not is_promptfoo:
        console.show(_add_logs(arguments, place, env, console))
        return 0
    if is_promptfoo:
        plan = _plan_for_promptfoo(arguments, config, here)
    elif os.path.lexists(config):
        raise UsageError(
            f"{config} is already here, and nothing is overwritten. Edit it, or name a second "
            "suite's file with `--config`."
            + (" To add cases to it, run `regress draft`." if arguments.draft else "")
        )
    elif place.config.name.startswith("promptfoo") or not config.endswith((".yaml", ".yml")):
        raise UsageError(
            f"There is no file {config}. Name a promptfoo config that exists, or a new suite "
            "file such as support.yaml."
        )
    elif arguments.draft:
        return _init_from_prompt(arguments, place, git, env, console)
    elif arguments.logs:
        add_dotenv(env, Path.cwd(), console.secrets)
        plan = _plan_for_logs(arguments, place, console.secrets)
    else:
        plan = _plan_for_golden_set(arguments, place, git, questions)
    suite, needs_a_model = _load_planned_suite(plan, place, arguments)

    lines = [write_new(place.files.show(path), text) for path, text in plan.files.items()]
    lines += _set_up_repository(plan, place, git)
    said = [*plan.said, *found, *(console.secrets.hide(notice.text) for notice in suite.notices)]
    steps = [f"Name your model in {config}."] if needs_a_model else []
    steps += plan.steps
    if not suite.harness:
        flag = "" if config == SUITE else f" --config {shlex.quote(config)}"
        steps += [
            f"Run `regress validate{flag}`, then `regress run{flag}` with OPENAI_API_KEY set.",
            "Add OPENAI_API_KEY to the repository's secrets, and commit these files.",
        ]
    _show_plan(lines, said, steps, console)
    return 0


def _set_up_repository(plan: Plan, place: Place, git: Git) -> list[str]:
    lines = [write_workflow(plan, str(place.in_repository), git)]
    if ignore_dotenv(git):
        lines.append("Added .env to .gitignore")
    if git.ask("ls-files", ".env"):
        lines.append("Git already tracks .env. If it holds a key, run `git rm --cached .env`.")
    return lines


def _init_from_prompt(
    arguments: Namespace, place: Place, git: Git, env: dict[str, str], console: Console
) -> int:
    """Drafts the cases first, so that nothing is written unless one is kept."""
    config, dataset = str(place.config), DRAFTED_FILE
    if place.has(dataset) and place.has(dataset := f"{place.config.stem}-{DRAFTED_FILE}"):
        raise UsageError(f"{place.files.show(dataset)} is already here. Move it away first.")
    plan = plan_for_prompt(
        place,
        place.relative(arguments.prompt),
        dataset,
        template=arguments.template,
        input_column=arguments.input[0] if arguments.input else None,
        model=arguments.model,
        judge_model=arguments.judge_model,
    )
    project, options = DraftProject(place.config, plan.files), RunOptions(config=[place.config])
    drafting = draft_for(project, options, arguments.draft_model, env, console)
    show_drafting(drafting, console)
    if all(result.rule.must_stay for result in drafting.rules):
        raise UsageError(
            f"{arguments.prompt} has no rule to draft cases for, so no suite was written. A rule "
            "is a sentence, a list item or an example that holds no placeholder."
        )
    if not drafting.kept:
        why = drafting.stopped or (
            "No drafted case passed with its rule and failed without it. "
            "Try a stronger `--draft-model` or "
            "`--judge-model`, or give cases of your own with `--dataset`."
        )
        raise CannotEvaluateError(f"{why} No suite was written.")
    lines = ["", f"Wrote {config}", f"Wrote {drafting.path}", *_set_up_repository(plan, place, git)]
    said = [*plan.said, store_first_baseline(options, env)]
    flag = "" if config == SUITE else f" --config {shlex.quote(config)}"
    steps = [
        f"Review the cases in {drafting.path}.",
        f"Edit the prompt, and run `regress run{flag}`. It fails if a drafted case breaks.",
        "Add OPENAI_API_KEY to the repository's secrets, and commit these files.",
    ]
    _show_plan(lines, said, steps, console)
    if drafting.stopped:
        raise CannotEvaluateError(f"{drafting.stopped} `regress draft{flag}` goes on from here.")
    return 0


def _show_plan(written: list[str], said: list[str], steps: list[str], console: Console) -> None:
    console.show([*written, "", *said, "", *(f"{n}. {step}" for n, step in enumerate(steps, 1))])


def _refuse_unused_flags(arguments: Namespace) -> None:
    for flag in ("input", "expected", "function", "template"):
        if arguments.logs and getattr(arguments, flag):
            raise UsageError(f"`--{flag}` is for a golden set, and cannot go with `--logs`.")
    if arguments.draft and not arguments.prompt:
        raise UsageError("`--draft` writes cases for a prompt. Name its file with `--prompt`.")
    for flag in ("dataset", "logs", "expected", "sheet", "encoding"):
        if arguments.draft and getattr(arguments, flag):
            raise UsageError(
                f"`--draft` starts from a prompt alone, and cannot go with `--{flag}`. To add to "
                "cases of your own, leave `--draft` out, and then run `regress draft`."
            )
    if (arguments.draft_model or arguments.judge_model) and not arguments.draft:
        raise UsageError("`--draft-model` and `--judge-model` are for `--draft`. Add that flag.")
    if arguments.function and arguments.template:
        raise UsageError("`--template` is for a prompt, and cannot go with `--function`.")


def _describes_a_suite(arguments: Namespace) -> bool:
    flags = ("dataset", "logs", "prompt", "function", "input", "expected", "template")
    return any(getattr(arguments, flag) for flag in flags)


def _choose_config(
    arguments: Namespace, git: Git, here: FolderFiles, questions: Questions
) -> tuple[str, list[str]]:
    """Returns the suite file to write or the evals to gate, and what else was found."""
    if arguments.config:
        return relative_path(arguments.config), []
    if _describes_a_suite(arguments) or os.path.lexists(SUITE):
        return SUITE, []
    paths = existing.list_own_files(git, here)
    configs = existing.find_promptfoo_configs(here, paths)
    if not configs and (skills := find_skills_glob(paths)):
        return skills, []
    if len(configs) <= 1:
        return (configs or [SUITE])[0], []
    # promptfoo itself runs the one in the current folder that has its default name.
    usual = [path for path in configs if re.fullmatch(r"promptfooconfig\.\w+", path)]
    chosen = usual[0] if len(usual) == 1 else questions.ask_for_config(configs)
    others = listed([path for path in configs if path != chosen], 20)
    return chosen, [
        f"These configs are not set up yet: {others}. Run `regress init --config F` for each."
    ]


def _load_planned_suite(plan: Plan, place: Place, arguments: Namespace) -> tuple[Suite, bool]:
    """Loads the suite before any file is written. Also returns whether it still needs a model."""
    files, path = EditedFiles(place.files, plan.files), str(place.in_repository)
    may_lack_a_model = plan.files and not (arguments.model or arguments.function)
    try:
        suite = load_suite(files, path, Overrides(model=_ANY_MODEL if may_lack_a_model else None))
    except UsageError as error:
        raise UsageError(
            f"Nothing was written, as the suite would not be valid.\n{error}"
        ) from None
    is_named = suite.config.model or (suite.prompt_file and suite.prompt_file.model)
    is_used = suite.target.is_prompt or any(isinstance(c, Judging) for c in suite.checks)
    return suite, is_used and not is_named


def _plan_for_golden_set(
    arguments: Namespace, place: Place, git: Git, questions: Questions
) -> Plan:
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
    is_starter = not (prompt or _describes_a_suite(arguments))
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


def _plan_for_logs(arguments: Namespace, place: Place, secrets: Secrets) -> Plan:
    files = place.files
    path = place.relative(arguments.logs)
    log = files.show(path)
    requests, skipped = read_log(files.text(path, arguments.encoding), log)
    stand_ins = StandIns(secrets)
    requests = [from_logs.with_texts(request, stand_ins.replace) for request in requests]
    drawn = from_logs.derive_suite(requests, has_prompt=bool(arguments.prompt))
    if len(drawn.cases) > MAX_CASES:
        raise UsageError(f"{log} has more than {MAX_CASES:,} distinct requests. Use a part of it.")

    dataset, prompt = place.unused_name("golden.jsonl"), place.unused_name("prompt.txt")
    planned = {dataset: "".join(f"{as_text(case)}\n" for case in drawn.cases)}
    if arguments.prompt:
        prompt = place.relative(arguments.prompt)
        own = load_prompt(files, prompt, from_logs.INPUT)
        if own.user_prompt or prompt_columns(own):
            raise UsageError(
                f"{prompt} builds messages from columns, but a log holds them ready made. "
                "Give a plain system prompt, or leave `--prompt` out."
            )
    else:
        planned[prompt] = f"{drawn.prompt or 'You are a helpful assistant.'}\n"
    settings: dict[str, Any] = {"params": drawn.params} if drawn.params else {}
    for key, data in (("tools", drawn.tools), ("output_schema", drawn.schema)):
        if data:
            settings[key] = place.unused_name(f"{key}.json")
            planned[settings[key]] = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    model = arguments.model or drawn.model
    keys = {"name": place.name, "prompt": prompt, "dataset": dataset, "input": from_logs.INPUT}
    suite = starter.suite_file(keys, model, starter.Roles([]), {})
    suite += starter.as_yaml(settings) if settings else ""

    steps = [_advise_on_privacy(" and ".join(map(files.show, list(planned)[:2])), log)]
    if len(drawn.cases) > MANY_CASES:
        steps.append("Keep only the cases that you need: each costs three calls a run.")
    said = [*drawn.said, *skipped, stand_ins.describe()]
    return Plan(workflows.action_workflow, {place.config.name: suite} | planned, steps, said)


def _add_logs(
    arguments: Namespace, place: Place, env: dict[str, str], console: Console
) -> list[str]:
    """Adds a log's new requests to a suite that exists, and returns what to say."""
    if arguments.prompt:
        raise UsageError(f"{place.config} is already here, and names its prompt. Drop `--prompt`.")
    options = RunOptions.from_arguments({"config": place.config, "model": arguments.model})
    _, suite = open_suite(options, env, console)
    suite.add_secrets(console.secrets, env)
    path, stand_ins = place.relative(arguments.logs), StandIns(console.secrets)
    log = place.files.show(path)
    requests, skipped = read_log(place.files.text(path, arguments.encoding), log)
    added, said = add_requests(suite, place, requests, stand_ins)
    privacy = [stand_ins.describe(), "", _advise_on_privacy("the new cases", log)]
    return [*said, *skipped, *(privacy if added else ())]


def _advise_on_privacy(written: str, log: str) -> str:
    return (
        f"Read {written} before you commit. Other personal data cannot be recognised: names, "
        "postal addresses, dates of birth, account numbers, passwords in a sentence, and anything "
        "in an image. Cases are also kept with stored runs, and shown in pull-request comments. "
        f"Do not commit {log}, which is unchanged."
    )


def _plan_for_skills(arguments: Namespace, config: str, paths: list[str]) -> Plan:
    if _describes_a_suite(arguments):
        raise UsageError(
            "A skill has its own prompt and evals. Give only `--config` and `--model`."
        )
    if not (skills := select_matching([config], paths)):
        raise UsageError(f"No file matches {config}. Name a SKILL.md, or a glob for several.")
    return plan_for_skills(config, skills, paths, arguments.model or "")


def _plan_for_promptfoo(arguments: Namespace, config: str, files: FolderFiles) -> Plan:
    if arguments.model or _describes_a_suite(arguments):
        raise UsageError(
            f"{config} names its own models, prompts and tests. To gate it, give only `--config`. "
            "For a suite beside it, give `--dataset`, and do not name that file."
        )
    secrets = workflows.promptfoo_secrets(files.text(config))
    said = [
        f"Found {config}. regress runs it as it is, so it needs no suite file.",
        "The workflow switches off promptfoo's telemetry, sharing, update check and remote "
        "generation. promptfoo still tries to send its makers one event when it runs, and it "
        "sends your prompts and tests to the providers and graders that the config calls for.",
    ]
    steps = [
        f"Install promptfoo: `npm install --global promptfoo@{workflows.PROMPTFOO_VERSION}`.",
        f"Run `regress run --config {config}` with your providers' keys set.",
        f"Add your providers' keys to the repository's secrets, and commit the workflow. It reads "
        f"{', '.join(secrets)}.",
    ]
    return Plan(partial(workflows.promptfoo_workflow, secrets=secrets), {}, steps, said)
