"""`regress init`."""

import json
import os
import posixpath
import re
import shlex
from argparse import Namespace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from regress.api.options import RunOptions
from regress.api.project import add_dotenv, open_suite
from regress.cases.dataset import MAX_CASES
from regress.checks.judging import Judging
from regress.cli.draft import DraftProject, draft_for, show_drafting, store_first_baseline
from regress.cli.init_golden_set import (
    describes_a_suite,
    plan_for_golden_set,
)
from regress.cli.questions import Questions
from regress.console import Console
from regress.draft.logged_cases import add_requests
from regress.files.access import EditedFiles, FolderFiles
from regress.prompt.formats import load_prompt
from regress.prompt.messages import prompt_columns
from regress.records.base import as_text
from regress.records.drafted import DRAFTED_FILE
from regress.records.errors import CannotEvaluateError, UsageError
from regress.records.run import Overrides
from regress.records.words import listed
from regress.scaffold import existing, from_logs, starter, workflows
from regress.scaffold.from_logs import read_log
from regress.scaffold.from_prompt import plan_for_prompt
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
        plan = plan_for_golden_set(arguments, place, git, questions)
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


def _choose_config(
    arguments: Namespace, git: Git, here: FolderFiles, questions: Questions
) -> tuple[str, list[str]]:
    """Returns the suite file to write or the evals to gate, and what else was found."""
    if arguments.config:
        return relative_path(arguments.config), []
    if describes_a_suite(arguments) or os.path.lexists(SUITE):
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
    if describes_a_suite(arguments):
        raise UsageError(
            "A skill has its own prompt and evals. Give only `--config` and `--model`."
        )
    if not (skills := select_matching([config], paths)):
        raise UsageError(f"No file matches {config}. Name a SKILL.md, or a glob for several.")
    return plan_for_skills(config, skills, paths, arguments.model or "")


def _plan_for_promptfoo(arguments: Namespace, config: str, files: FolderFiles) -> Plan:
    if arguments.model or describes_a_suite(arguments):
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
