"""The Action's one job, from its inputs to its exit code."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from regress.blame import add_blame
from regress.ci import branch_position
from regress.ci.forks.keyless_job import report_without_key, with_withheld_inputs
from regress.ci.forks.manual_run import ManualRun, as_pull_request_event, prepare_manual_run
from regress.ci.github.event import Event
from regress.ci.github.inputs import Inputs
from regress.ci.github.runner import report_to_runner
from regress.ci.job import Job
from regress.ci.publish import Publisher
from regress.ci.workspace import Workspace
from regress.console import Console
from regress.engine.evaluate import evaluate
from regress.engine.runtime import Runtime, find_shared_cache, run_in_loop
from regress.engine.screen import screen_shard
from regress.engine.shards import SHARD_FILE, require_all
from regress.records.errors import CannotEvaluateError, RegressError, UsageError
from regress.records.formats import decode, encode
from regress.records.run import Overrides, Shard
from regress.records.verdict import Verdict
from regress.report.view import Report, build_error_report
from regress.store.branch import BranchStore
from regress.store.commits import Commits
from regress.store.names import SHARDS_FOLDER
from regress.suite.addresses import make_restorer
from regress.suite.load import load_suite, suite_name
from regress.suite.suite import Suite


def run_action(env: Mapping[str, str], console: Console) -> int:
    """Runs the job that `env` describes, publishes its verdict, and returns the exit code."""
    try:
        inputs, event = Inputs.from_env(env), Event.from_env(env)
        event = as_pull_request_event(event, inputs)
        workspace = Workspace(event, inputs.config)
    except RegressError as mistake:
        report_to_runner(env, console, build_error_report("", console.secrets.hide(str(mistake))))
        return mistake.exit_code

    publisher = Publisher(env, console, event, inputs, workspace)
    try:
        suite = _load_suite(inputs, workspace)
        if inputs.openai_api_key:
            env = {**env, suite.config.api_key_env: inputs.openai_api_key}
        if suite.harness and inputs.openai_base_url:
            env = {**env, "OPENAI_BASE_URL": inputs.openai_base_url}
        is_keyless = bool(event.outsider) and not env.get(suite.config.api_key_env, "").strip()
        # Every branch can restore a manual run's cache, so a fork's replies are kept out of it.
        uses_cache = event.trigger.reads_cache and not event.is_manual
        cache = find_shared_cache(env) if uses_cache else None
        runtime = Runtime(env, console, cache, secrets=console.secrets)
        with TemporaryDirectory(prefix="regress-") as scratch:
            job = _open_job(event, inputs, workspace, suite, Path(scratch))
            job.store.restore = make_restorer(suite, console.secrets, env)
            with branch_position.storing_outages(job, console):
                if is_keyless:
                    job = with_withheld_inputs(job)
                    report = report_without_key(job, _skip_if_unchanged(job))
                elif event.is_manual:
                    report = _evaluate_as_data(prepare_manual_run(job), runtime, publisher)
                else:
                    report = _skip_if_unchanged(job) or _evaluate(job, runtime, publisher)
        workspace.give_to_owner(cache and cache.parent)
    except Exception as fault:
        error = console.as_our_error(fault)
        name = suite_name(workspace.files, workspace.suite_path, inputs.name)
        # A mistake in a pull request's files is its author's to see, not the whole team's.
        is_news = not (isinstance(error, UsageError) and event.trigger.is_proposal)
        publisher.announce(
            build_error_report(name, console.secrets.hide(str(error))), is_news=is_news
        )
        return error.exit_code

    publisher.announce(report, is_news=report.run is not None and not is_keyless)
    if report.verdict.status == "error":
        return CannotEvaluateError.exit_code
    return int(
        inputs.fails(report.verdict.status, accepted=bool(report.run and report.run.accepted))
    )


def _load_suite(inputs: Inputs, workspace: Workspace) -> Suite:
    folder = posixpath.dirname(workspace.suite_path) or "."
    overrides = Overrides(
        prompt=inputs.prompt and posixpath.relpath(workspace.relative(inputs.prompt), folder),
        model=inputs.model,
        judge_model=inputs.judge_model,
        base_url=inputs.openai_base_url,
    )
    suite = load_suite(workspace.files, workspace.suite_path, overrides)
    return replace(suite, name=suite_name(workspace.files, workspace.suite_path, inputs.name))


def _open_job(
    event: Event, inputs: Inputs, workspace: Workspace, suite: Suite, scratch: Path
) -> Job:
    if inputs.data_branch in (event.default_branch, event.base_branch, event.branch):
        raise UsageError(
            f"`data_branch` is {inputs.data_branch}, which holds code. Name a new branch."
        )
    remote = workspace.remote(inputs.github_token)
    store = BranchStore(scratch / "data", remote, inputs.data_branch, suite.name)
    return Job(event, inputs, workspace, suite, store, Commits(scratch, remote), scratch)


def _skip_if_unchanged(job: Job) -> Report | None:
    if (unchanged := job.verdict_if_unchanged()) and not branch_position.state_is_outdated(job):
        return Report(job.suite.name, unchanged)
    return None


def _evaluate_as_data(manual: ManualRun, runtime: Runtime, publisher: Publisher) -> Report:
    if skipped := _skip_if_unchanged(manual.job):
        return replace(skipped, verdict=manual.qualify(skipped.verdict))
    return _evaluate(manual.job, runtime, publisher, manual)


def _evaluate(
    job: Job, runtime: Runtime, publisher: Publisher, manual: ManualRun | None = None
) -> Report:
    suite, event, shard = job.suite, job.event, job.inputs.shard
    if isinstance(shard, tuple):
        return Report(suite.name, _screen_and_store_shard(job, runtime, *shard))

    work = evaluate(
        suite,
        job.baseline,
        job.grant(),
        event.origin(job.workspace.tree),
        runtime,
        may_be_baseline=job.may_be_baseline(),
        then=add_blame,
        shards=_read_shards(job) if shard else (),
    )
    run, base = run_in_loop(work, runtime.shared)
    if run.verdict.status != "pass":
        run.verdict.findings += job.label.notes
    run.origin = branch_position.origin_with_position(job, publisher.console)
    if manual:
        manual.mark(run)
    report = Report(suite.name, run.verdict, run, job.baseline.lineage.runs)
    return publisher.store(job, report, run, base)


def _screen_and_store_shard(job: Job, runtime: Runtime, number: int, of: int) -> Verdict:
    """Asks one shard's cases. Shards meet on the data branch, so a matrix needs no artifacts."""
    shard = run_in_loop(screen_shard(job.suite, job.baseline, runtime, number, of), runtime.shared)
    files = {f"{_shards_folder(job)}{number}-of-{of}/{SHARD_FILE}": encode(shard)}
    job.store.commit(f"{job.suite.name}: shard {number}/{of}", lambda: files)
    headline = f"Shard {number}/{of} is screened. The merge job gives the verdict."
    return Verdict(status="skipped", headline=headline)


def _read_shards(job: Job) -> list[Shard]:
    paths = [path for path in job.store.files if path.startswith(_shards_folder(job))]
    shards = [decode(Shard, content, path) for path, content in job.store.read(paths).items()]
    require_all(shards)
    return shards


def _shards_folder(job: Job) -> str:
    # Re-running failed jobs keeps the workflow run's id, so the shards that finished still count.
    return f"{SHARDS_FOLDER}/{job.suite.name}/{job.event.workflow_run_id}/"
