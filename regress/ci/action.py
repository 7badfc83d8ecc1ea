"""The Action's one job, from its inputs to its exit code."""

import posixpath
import traceback
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from regress.ci.console import Console
from regress.ci.event import Event
from regress.ci.history import History
from regress.ci.inputs import Inputs
from regress.ci.publish import Publisher
from regress.ci.runner import tell_the_runner
from regress.ci.workspace import Workspace
from regress.pipeline.evaluate import World, evaluate, screen_shard
from regress.pipeline.shards import SHARD_FILE, parse_shard, require_all
from regress.records.errors import CannotEvaluateError, RegressError, UsageError
from regress.records.formats import decode, encode
from regress.records.run import Overrides, Shard
from regress.records.verdict import Verdict
from regress.report.view import Report, error_report
from regress.store.branch import BranchStore
from regress.store.commits import Commits
from regress.store.names import SHARDS_FOLDER
from regress.suite.files import FolderFiles
from regress.suite.load import load_suite
from regress.suite.suite import Suite

MERGE = "merge"


def run_action(env: Mapping[str, str], console: Console) -> int:
    try:
        inputs, event = Inputs.from_env(env), Event.from_env(env)
        workspace = Workspace(event)
        suite_path = workspace.relative(inputs.config, "config")
        suite = _load(inputs, workspace, suite_path)
        shard = parse_shard(inputs.shard) if inputs.shard not in (None, MERGE) else None
    except UsageError as mistake:
        tell_the_runner(env, console, error_report("", console.secrets.hide(str(mistake))))
        return mistake.exit_code

    if inputs.openai_api_key:
        env = {**env, suite.config.api_key_env: inputs.openai_api_key}
    prompt = suite.files.show(suite.target.prompt_path) if suite.target.prompt_path else suite_path
    publisher = Publisher(env, console, event, inputs, workspace, prompt)
    if event.outsider and not env.get(suite.config.api_key_env, "").strip():
        headline = f"Not evaluated: GitHub gives no secrets to a run from {event.outsider}. The suite's files are valid."
        tell_the_runner(
            env, console, Report(suite.name, Verdict(status="not_evaluated", headline=headline))
        )
        return int(inputs.fail_if_not_evaluated)

    try:
        with TemporaryDirectory(prefix="regress-") as folder:
            scratch, remote = Path(folder), workspace.remote(inputs.github_token)
            store = BranchStore(scratch / "data", remote, inputs.data_branch, suite.name)
            history = History(
                event,
                inputs,
                workspace,
                suite,
                suite_path,
                store,
                Commits(scratch, remote),
                scratch,
            )
            cache = env.get("REGRESS_CACHE_DIR") if event.name != "schedule" else None
            world = World(env, console, Path(cache) if cache else None)
            if shard:
                tell_the_runner(env, console, Report(suite.name, _screen(history, world, *shard)))
                return 0
            report = _gate(history, world, publisher)
    except Exception as fault:
        if not isinstance(fault, RegressError):
            console.say(traceback.format_exc())
        error = (
            fault
            if isinstance(fault, RegressError)
            else CannotEvaluateError(f"A bug in regress: {fault!r}")
        )
        report = error_report(suite.name, console.secrets.hide(str(error)))
        # A mistake in a pull request's files is its author's to see, not the whole team's.
        private = isinstance(error, UsageError) and event.is_proposal
        if shard:
            tell_the_runner(env, console, report)
        else:
            publisher.announce(report, new_comment=not private, slack=not private)
        return error.exit_code

    status = report.verdict.status
    publisher.announce(report, new_comment=report.run is not None, slack=report.run is not None)
    if status == "error":
        return CannotEvaluateError.exit_code
    return int(status in {"fail": ("fail",), "warn": ("fail", "warn"), "never": ()}[inputs.fail_on])


def _load(inputs: Inputs, workspace: Workspace, suite_path: str) -> Suite:
    folder = posixpath.dirname(suite_path) or "."
    prompt = inputs.prompt and posixpath.relpath(
        workspace.relative(inputs.prompt, "prompt"), folder
    )
    overrides = Overrides(
        prompt=prompt,
        model=inputs.model,
        judge_model=inputs.judge_model,
        base_url=inputs.openai_base_url,
    )
    return load_suite(FolderFiles(workspace.root / folder, workspace.root), suite_path, overrides)


def _gate(history: History, world: World, publisher: Publisher) -> Report:
    suite = history.suite
    if unchanged := history.verdict_if_unchanged():
        return Report(suite.name, unchanged)
    from regress.ci.acceptance import with_acceptance

    shards = _stored_shards(history) if history.inputs.shard == MERGE else []
    origin = history.event.origin(history.workspace.tree)
    past = with_acceptance(history)
    run, base = evaluate(
        suite, past, origin, world, may_be_baseline=history.may_be_baseline(), shards=shards
    )
    report = Report(suite.name, run.verdict, run, past.line.runs)
    return publisher.store(history.store, report, run, base, store_text=suite.config.store_text)


def _screen(history: History, world: World, number: int, of: int) -> Verdict:
    headline = f"Shard {number}/{of} has nothing to do: the suite is unchanged."
    if not history.verdict_if_unchanged():
        shard = screen_shard(history.suite, history.past, world, number, of)
        path = f"{_shard_folder(history)}/{number}-of-{of}/{SHARD_FILE}"
        history.store.commit(
            f"{history.suite.name}: shard {number}/{of} [skip ci]", lambda: {path: encode(shard)}
        )
        headline = f"Shard {number}/{of} is screened. The merge job gives the verdict."
    return Verdict(status="skipped", headline=headline)


def _stored_shards(history: History) -> list[Shard]:
    paths = [path for path in history.store.files if path.startswith(f"{_shard_folder(history)}/")]
    shards = [decode(Shard, content, path) for path, content in history.store.read(paths).items()]
    require_all(shards)
    return shards


def _shard_folder(history: History) -> str:
    # Re-running failed jobs keeps the workflow run's id, so the shards that finished still count.
    return f"{SHARDS_FOLDER}/{history.suite.name}/{history.event.workflow_run_id}"
