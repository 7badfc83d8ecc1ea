"""The Action's one job, from its inputs to its exit code."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from regress.api.batch import Batch
from regress.blame import add_blame
from regress.ci import branch_position
from regress.ci.forks import limits
from regress.ci.forks.keyless_job import report_without_key, with_withheld_inputs
from regress.ci.forks.manual_run import (
    ManualRun,
    as_pull_request_event,
    is_left_unchanged,
    prepare_manual_run,
)
from regress.ci.github.event import Event
from regress.ci.github.inputs import Inputs
from regress.ci.github.runner import report_to_runner
from regress.ci.job import Job
from regress.ci.publish import Publisher, Staged
from regress.ci.step import Step
from regress.ci.workspace import Workspace
from regress.console import Console
from regress.engine.evaluate import evaluate
from regress.engine.finish import Evaluated
from regress.engine.runtime import Runtime, find_shared_cache
from regress.engine.screen import screen_shard
from regress.engine.shards import SHARD_FILE, require_all
from regress.history.baseline import build_skipped_verdict
from regress.history.removed_evals import verdict_if_evals_removed
from regress.history.revision import Revisions
from regress.providers.connection import DEFAULT_KEY_ENV
from regress.records.errors import CannotEvaluateError, RegressError, UsageError
from regress.records.formats import decode, encode
from regress.records.run import Overrides, Shard
from regress.records.verdict import Verdict
from regress.report.overview import Entry, Overview
from regress.report.view import Report, build_error_report
from regress.store.names import SHARDS_FOLDER
from regress.suite.addresses import make_restorer
from regress.suite.discover import find_suite_files
from regress.suite.load import load_suite, suite_name
from regress.suite.suite import Suite
from regress.verdict.guards.acceptance import Grant


class _Planned(NamedTuple):
    job: Job
    runtime: Runtime
    manual: ManualRun | None
    grant: Grant | None


def run_action(env: Mapping[str, str], console: Console) -> int:
    """Runs the job that `env` describes, publishes its verdict, and returns the exit code."""
    try:
        inputs, event = Inputs.from_env(env), Event.from_env(env)
        event = as_pull_request_event(event, inputs)
        files = find_suite_files(inputs.configs, event.workspace)
        workspace = Workspace(event, (files.paths or files.given)[0])
        if files.is_many:
            inputs.refuse_those_for_one_suite()
    except RegressError as mistake:
        report = build_error_report("", console.secrets.hide(str(mistake)))
        report_to_runner(env, console, Overview.of(report), {})
        return mistake.exit_code

    batch, publisher = Batch(files, console), Publisher(env, console, event, inputs, workspace)
    places = batch.each(dict.fromkeys(files.paths), lambda config, _: workspace.of_suite(config))
    for config, place in places.items():
        batch.names[config] = _name_suite(inputs, place, is_many=files.is_many)
    loaded = batch.each(places, lambda config, at: _load_suite(inputs, at, batch.names[config]))
    loaded = batch.without_shared_names(loaded)
    with TemporaryDirectory(prefix="regress-") as scratch:
        suites = {places[config].suite_path: suite for config, suite in loaded.items()}
        step = Step(event, inputs, workspace, files, suites, Path(scratch))
        overview, news = Overview([], files.is_many), set[str]()
        try:
            if loaded:
                step.fetch_runs()
            if files.is_many and step.commit_before:
                moves = step.moves_since(step.commit_before)
                notes = [*moves.notes(), *step.note_unused_prompts()]
                left_out = [path for path in moves.deleted if path in workspace.tracked]
                deleted = [path for path in moves.deleted if path not in left_out]
                overview = replace(overview, deleted=deleted, left_out=left_out, notes=notes)
                batch.judge_untested(lambda config: _judge_removed_evals(step, places[config]))
            # An edit that nothing tests is worth a comment, and so is the removal of the tests.
            news |= set(filter(step.changes_folder_of, batch.without_tests))
            news |= _run_suites(step, loaded, batch, publisher)
        except Exception as fault:
            waiting = (loaded.keys() - batch.reports.keys() - batch.errors.keys()) or files.paths
            batch.errors = dict.fromkeys(waiting, console.as_our_error(fault)) | batch.errors

    entries = [
        _build_entry(step, batch, config, report, is_news=config in news)
        for config, report in batch.list_reports().items()
    ]
    overview = replace(overview, entries=entries)
    publisher.announce(overview)
    return overview.exit_code


def _judge_removed_evals(step: Step, place: Workspace) -> Verdict | None:
    assert step.commit_before
    revisions = Revisions(step.commits.at, place.suite_path, step.scratch)
    return verdict_if_evals_removed(revisions, step.commit_before, place.files)


def _name_suite(inputs: Inputs, workspace: Workspace, *, is_many: bool) -> str:
    """Of many suites, the `name` input is put before each one's own name."""
    files, path, given = workspace.files, workspace.suite_path, inputs.name
    if is_many and given:
        given = f"{given}-{suite_name(files, path, None)}"
    return suite_name(files, path, given)


def _load_suite(inputs: Inputs, workspace: Workspace, name: str) -> Suite:
    folder = posixpath.dirname(workspace.suite_path) or "."
    overrides = Overrides(
        prompt=inputs.prompt and posixpath.relpath(workspace.relative(inputs.prompt), folder),
        model=inputs.model,
        judge_model=inputs.judge_model,
        base_url=inputs.openai_base_url,
    )
    return replace(load_suite(workspace.files, workspace.suite_path, overrides), name=name)


def _run_suites(
    step: Step, suites: Mapping[str, Suite], batch: Batch, publisher: Publisher
) -> set[str]:
    """Gives every suite its report or its error. Returns the files of those that were evaluated."""
    event, console, jobs = step.event, publisher.console, dict[str, Job]()
    # Every branch can restore a manual run's cache, so a fork's replies are kept out of it.
    uses_cache = event.trigger.reads_cache and not event.is_manual
    cache = find_shared_cache(publisher.env) if uses_cache else None

    def plan(config: str, suite: Suite) -> _Planned | Report:
        env, store = _add_inputs_to(publisher.env, step, suite), step.store.of_suites([suite.name])
        store.restore = make_restorer(suite, console.secrets, env)
        jobs[config] = job = Job(step, step.workspace.of_suite(config), suite, store)
        if event.outsider and not env.get(suite.config.api_key_env, "").strip():
            job = job if _is_as_last_stored(job) else with_withheld_inputs(job)
            return report_without_key(job, _skip_if_unchanged(job))
        if event.is_manual and batch.is_many and (problem := limits.explain_unfit_target(suite)):
            if is_left_unchanged(job):
                return Report(suite.name, build_skipped_verdict([]))
            verdict = Verdict(status="not_evaluated", headline=f"Not evaluated. {problem}")
            return Report(suite.name, verdict)
        manual = prepare_manual_run(job) if event.is_manual else None
        job = manual.job if manual else job
        if skipped := _skip_if_unchanged(job):
            return replace(skipped, verdict=manual.qualify(skipped.verdict)) if manual else skipped
        progress = batch.progress_of(config)
        runtime = Runtime(env, progress, cache, secrets=console.secrets, shared=batch.shared)
        batch.shared.compared += job.baseline.run is not None
        return _Planned(job, runtime, manual, None if step.inputs.only_screens else job.grant())

    def stage(config: str, evaluated: Evaluated) -> Staged:
        (job, _, manual, _), run = planned[config], evaluated.run
        if run.verdict.status != "pass":
            run.verdict.findings += step.label.notes
        run.origin = branch_position.origin_with_position(job, console)
        branch_position.mark_if_aside(job, run)
        if manual:
            manual.mark(run)
        if len(planned) > 1:
            # A label covers the runs that had ended by then, and none is reported before the last.
            run.spend.seconds = round((ended_at - run.created_at).total_seconds(), 2)
        return publisher.stage(job, run, evaluated.base)

    planned = batch.each(suites, plan)
    evaluated = batch.together(planned, _evaluate)
    ended_at = datetime.now(UTC)
    if planned:
        # Other commits may have been pushed while the suites ran.
        step.commits.on_branch.cache_clear()
    staged = batch.each(evaluated, stage)
    outages = [
        run
        for config, error in batch.errors.items()
        if config in jobs
        and (run := branch_position.build_outage_run(jobs[config], console, error))
    ]
    if staged or outages:
        batch.reports |= publisher.commit(step.store, staged, outages)
    step.workspace.give_to_owner(cache and cache.parent)
    return set(staged)


def _add_inputs_to(env: Mapping[str, str], step: Step, suite: Suite) -> dict[str, str]:
    """Returns the suite's environment, with the key and the address that the inputs give."""
    inputs, variable, added = step.inputs, suite.config.api_key_env, {}
    if inputs.openai_api_key and _takes_key_input(variable, env, step):
        added[variable] = inputs.openai_api_key
    if suite.harness and inputs.openai_base_url:
        added["OPENAI_BASE_URL"] = inputs.openai_base_url
    return {**env, **added}


def _takes_key_input(variable: str, env: Mapping[str, str], step: Step) -> bool:
    """Suites that name different variables use different providers, and a key is only for one."""
    if variable == DEFAULT_KEY_ENV or not step.files.is_many:
        return True
    # The key may be meant for a suite that this change deletes, or that does not load.
    if env.get(variable, "").strip() or len(step.suites) < len(step.files.paths):
        return False
    return all(other.config.api_key_env == variable for other in step.suites.values())


def _is_as_last_stored(job: Job) -> bool:
    """A suite that runs alone reads its baseline anyway, for the notes of a skipped verdict."""
    return job.step.files.is_many and job.is_as_last_stored()


def _skip_if_unchanged(job: Job) -> Report | None:
    unchanged = build_skipped_verdict([]) if _is_as_last_stored(job) else job.verdict_if_unchanged()
    if unchanged and not branch_position.state_is_outdated(job):
        return Report(job.suite.name, unchanged)
    return None


async def _evaluate(planned: _Planned) -> Evaluated | Report:
    job, runtime, _, grant = planned
    if isinstance(shard := job.inputs.shard, tuple):
        return Report(job.suite.name, await _screen_and_store_shard(job, runtime, *shard))
    return await evaluate(
        job.suite,
        job.baseline,
        grant,
        job.event.origin(job.workspace.tree),
        runtime,
        may_be_baseline=job.may_be_baseline(),
        then=add_blame,
        shards=_read_shards(job) if shard else (),
    )


def _build_entry(step: Step, batch: Batch, config: str, report: Report, *, is_news: bool) -> Entry:
    if error := batch.errors.get(config):
        # A mistake in a pull request's files is its author's to see, not the whole team's.
        is_news = not (isinstance(error, UsageError) and step.event.trigger.is_proposal)
        return Entry(config, report, error.exit_code, is_news)
    status, is_accepted = report.verdict.status, bool(report.run and report.run.accepted)
    exit_code = int(step.inputs.fails(status, accepted=is_accepted))
    exit_code = CannotEvaluateError.exit_code if status == "error" else exit_code
    return Entry(config, report, exit_code, is_news, config not in batch.without_tests)


async def _screen_and_store_shard(job: Job, runtime: Runtime, number: int, of: int) -> Verdict:
    """Asks one shard's cases. Shards meet on the data branch, so a matrix needs no artifacts."""
    shard = await screen_shard(job.suite, job.baseline, runtime, number, of)
    files = {f"{_shards_folder(job)}{number}-of-{of}/{SHARD_FILE}": encode(shard)}
    job.store.commit(f"{job.suite.name}: shard {number}/{of}", lambda: files)
    headline = f"Shard {number}/{of} is done. The merge job gives the verdict."
    return Verdict(status="skipped", headline=headline)


def _read_shards(job: Job) -> list[Shard]:
    paths = [path for path in job.store.files if path.startswith(_shards_folder(job))]
    shards = [decode(Shard, content, path) for path, content in job.store.read(paths).items()]
    require_all(shards)
    return shards


def _shards_folder(job: Job) -> str:
    # Re-running failed jobs keeps the workflow run's id, so the shards that finished still count.
    return f"{SHARDS_FOLDER}/{job.suite.name}/{job.event.workflow_run_id}/"
