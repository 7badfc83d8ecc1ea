"""The steps of a local run, which `regress run`, `regress merge` and `regress.run` all take."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from regress.api import experiment
from regress.api.batch import Batch
from regress.api.options import RunOptions
from regress.api.project import (
    Project,
    cache_folder,
    load_with_options,
    store_run,
    with_sampling_options,
)
from regress.api.result import exit_code_for
from regress.api.scope import open_scope
from regress.blame import add_blame
from regress.console import BaseConsole
from regress.engine.evaluate import evaluate
from regress.engine.finish import Evaluated
from regress.engine.runtime import Runtime
from regress.engine.screen import screen_shard
from regress.engine.shards import SHARD_FILE, parse_shard, require_all
from regress.engine.subset import Subset
from regress.files.access import FolderFiles
from regress.history.baseline import Baseline, verdict_if_unchanged
from regress.history.moves import Moves, find_moves
from regress.history.removed_evals import verdict_if_evals_removed
from regress.records.errors import RegressError, UsageError
from regress.records.formats import decode, encode
from regress.records.run import Origin, Shard
from regress.records.trigger import trigger_of
from regress.records.verdict import Verdict
from regress.report.overview import Entry, Overview
from regress.report.view import Report, build_error_report
from regress.skills.skill_file import is_skill_file
from regress.store.clone import Clone
from regress.store.folder import FolderStore
from regress.suite.discover import find_suite_files
from regress.suite.load import suite_name
from regress.suite.suite import Suite
from regress.verdict.guards.acceptance import Grant


class Finished(NamedTuple):
    overview: Overview
    # Where each run is stored, by its suite's file. A shard is not yet a run, and has no folder.
    folders: dict[str, Path]
    # What stopped each suite that has no verdict.
    errors: dict[str, RegressError]


class OpenSuite(NamedTuple):
    project: Project
    suite: Suite
    # With the variables of its own `.env`.
    env: dict[str, str]


@dataclass(frozen=True)
class _Planned:
    suite: Suite
    baseline: Baseline
    subset: Subset | None
    origin: Origin
    runtime: Runtime
    store: FolderStore
    # Those that a merge joins, by the name of their folder.
    shards: dict[str, Shard]


def open_suites(
    options: RunOptions, env: dict[str, str], console: BaseConsole
) -> tuple[Batch, dict[str, OpenSuite]]:
    """Loads the suites that `--config` names. The batch has the error of each that fails."""
    batch = Batch(find_suite_files(map(str, options.config), Path.cwd()), console)
    options.refuse_conflicts(is_many=batch.is_many)

    def load(config: str, own_env: dict[str, str]) -> OpenSuite:
        project = Project(Path(config), is_among_many=batch.is_many)
        try:
            suite = load_with_options(project, options, own_env, console)
        except UsageError:
            if batch.is_many:
                files = FolderFiles(project.config.parent)
                batch.names[config] = suite_name(files, project.path_in_repository, None)
            raise
        batch.names[config] = suite.name
        return OpenSuite(project, suite, own_env)

    opened = batch.each({config: dict(env) for config in batch.files.paths}, load)
    return batch, batch.without_shared_names(opened)


def run_suites(
    options: RunOptions, env: dict[str, str], console: BaseConsole, *, merge: bool = False
) -> Finished:
    """Loads, evaluates and stores the suites, then writes the files and sends the alert.

    The reports have their secrets hidden. With `merge`, the first samples are those of stored
    shards. The error of a suite that runs alone is raised, and among many it is returned.
    """
    with _writing_errors(options, console):
        batch, opened = open_suites(options, env, console)
        if merge and batch.is_many:
            raise UsageError(
                "`regress merge` is for one suite. Give --config the path of its file."
            )
        webhook = _find_webhook(env, opened) if options.slack else None
        moves = _follow_moves(options.against, batch, opened)
        if ref := options.against:
            batch.judge_untested(lambda config: _judge_removed_evals(ref, config))
    folders = _evaluate_all(options, batch, opened, console, merge=merge)

    entries = []
    for config, report in batch.list_reports().items():
        error = batch.errors.get(config)
        exit_code = error.exit_code if error else exit_code_for(report.verdict.status)
        is_news, has_tests = not isinstance(error, UsageError), config not in batch.without_tests
        entries.append(Entry(config, report, exit_code, is_news, has_tests))
    overview = Overview(entries, batch.is_many, moves.deleted, moves.notes())
    if not options.shard:
        _alert(webhook, overview, console)
    if batch.errors and not batch.is_many:
        # If the files cannot be written either, the first error is the one to tell.
        with suppress(OSError):
            _write_files(options, overview)
        raise next(iter(batch.errors.values()))
    if not options.shard:
        _write_files(options, overview)
    return Finished(overview, folders, batch.errors)


def _find_webhook(env: dict[str, str], opened: Mapping[str, OpenSuite]) -> str | None:
    places = (env, *(one.env for one in opened.values()))
    webhook = next(filter(None, (place.get("SLACK_WEBHOOK_URL") for place in places)), None)
    if opened and not webhook:
        raise UsageError("--slack needs SLACK_WEBHOOK_URL. Set it in the environment or in .env.")
    return webhook


def _judge_removed_evals(ref: str, config: str) -> Verdict | None:
    project = Project(Path(config), is_among_many=True)
    if project.clone is None:
        return None
    with project.revisions() as revisions:
        files = FolderFiles(project.config.parent)
        return verdict_if_evals_removed(revisions, project.clone.resolve(ref)[1], files)


def _follow_moves(ref: str | None, batch: Batch, opened: Mapping[str, OpenSuite]) -> Moves:
    """Tells each of many suites where `ref` has it, and finds the suites that have been deleted."""
    moves = Moves({}, [])
    if ref is None or not batch.is_many:
        return moves
    by_root: dict[Path, list[OpenSuite]] = {}
    for one in opened.values():
        if one.project.clone:
            by_root.setdefault(one.project.clone.folder, []).append(one)
    for root, inside in by_root.items():
        clone = Clone(root)
        suites = {one.project.path_in_repository: one.suite for one in inside}
        globs = [Path(os.path.relpath(given, root)).as_posix() for given in batch.files.given]
        for project, *_ in inside:
            project.clone = clone  # One clone lists a commit once for all its suites.
        with inside[0].project.revisions() as revisions:
            origins, deleted = find_moves(suites, globs, root, clone.resolve(ref)[1], revisions)
        for project, *_ in inside:
            project.path_at_base = origins.get(project.path_in_repository, project.path_at_base)
        moves = Moves(moves.origins | origins, moves.deleted + deleted)
    return moves


def _evaluate_all(
    options: RunOptions,
    batch: Batch,
    opened: Mapping[str, OpenSuite],
    console: BaseConsole,
    *,
    merge: bool,
) -> dict[str, Path]:
    """Gives every open suite its report or its error. Returns the folder of each stored run."""
    scopes, folders = ExitStack(), dict[str, Path]()

    def plan(config: str, one: OpenSuite) -> _Planned | Report:
        project, suite, env = one
        if suite.harness and options.concurrency:
            raise UsageError(
                "--concurrency has no effect on a `harness`. Set it in that tool's config."
            )
        store, suite = project.store(options.runs_dir), with_sampling_options(suite, options)
        is_experiment = not options.accept and experiment.is_experiment(project, suite, store)
        scope = open_scope(
            options, project, suite, store, may_be_new=batch.is_many, is_experiment=is_experiment
        )
        suite, baseline, subset = scopes.enter_context(scope)
        for problem in baseline.lineage.store.problems.values():
            console.say(f"warning: {problem}")
        may_skip = batch.is_many or (is_skill_file(project.config.name) and not subset)
        if may_skip and baseline.ref and not options.accept:
            as_proposed = trigger_of("pull_request")
            if skipped := verdict_if_unchanged(suite, baseline, as_proposed, warning_fails=False):
                return Report(suite.name, skipped)
        cache = None if options.no_cache else cache_folder(env, store)
        if subset and cache:
            # People repeat `--only` until its cases pass, so a whole run must not reuse that luck.
            cache /= "partial"
        progress = batch.progress_of(config)
        return _Planned(
            suite=suite,
            baseline=baseline.noting(
                experiment.note_flags(suite, baseline, is_experiment=is_experiment)
            ),
            subset=subset,
            origin=project.origin().model_copy(update={"trial": is_experiment or None}),
            runtime=Runtime(env, progress, cache, secrets=console.secrets, shared=batch.shared),
            store=store,
            shards=_read_shards(_shard_store(store, suite)) if merge else {},
        )

    def store(config: str, evaluated: Evaluated) -> Report:
        one = planned[config]
        report, folders[config] = store_run(
            evaluated, one.suite, one.baseline, console.secrets, one.store
        )
        _shard_store(one.store, one.suite).remove(list(one.shards))
        return report

    with scopes:
        planned = batch.each(opened, plan)
        batch.shared.compared = sum(one.baseline.run is not None for one in planned.values())
        batch.each(batch.together(planned, lambda one: _evaluate(options, one)), store)
    return folders


async def _evaluate(options: RunOptions, one: _Planned) -> Evaluated | Report:
    suite, baseline = one.suite, one.baseline
    if options.shard:
        shard = await screen_shard(suite, baseline, one.runtime, *parse_shard(options.shard))
        return _store_shard(shard, _shard_store(one.store, suite), suite.name)
    return await evaluate(
        suite,
        baseline,
        Grant() if options.accept else None,
        one.origin,
        one.runtime,
        # Like a pull request, a run against a ref is a proposal, unless it is accepted.
        may_be_baseline=baseline.ref is None or options.accept,
        then=add_blame,
        shards=list(one.shards.values()),
        subset=one.subset,
    )


def _shard_store(store: FolderStore, suite: Suite) -> FolderStore:
    return FolderStore(store.root / "shards" / suite.name)


def _store_shard(shard: Shard, store: FolderStore, suite: str) -> Report:
    name = f"{shard.number}-of-{shard.of}"
    if (store.root / name).exists():
        store.remove([name])
    store.write(name, {SHARD_FILE: encode(shard)})
    headline = f"Shard {shard.number}/{shard.of} is done. `regress merge` gives the verdict."
    return Report(suite, Verdict(status="skipped", headline=headline))


def _read_shards(store: FolderStore) -> dict[str, Shard]:
    """Returns every shard by the name of its folder, and raises if one is missing."""
    files = store.read([path for path in store.paths() if path.endswith(f"/{SHARD_FILE}")])
    shards = {
        path.rpartition("/")[0]: decode(Shard, content, path) for path, content in files.items()
    }
    require_all(list(shards.values()))
    return shards


def _alert(webhook: str | None, overview: Overview, console: BaseConsole) -> None:
    if webhook:
        from regress.alerts import alert

        if problem := alert(webhook, overview):
            console.say(f"warning: {problem}")


@contextmanager
def _writing_errors(options: RunOptions, console: BaseConsole) -> Iterator[None]:
    """Writes an error to the report files, so that they never keep an earlier run's verdict."""
    try:
        yield
    except Exception as error:
        report = build_error_report("", console.secrets.hide(str(error)))
        with suppress(OSError):
            _write_files(options, Overview.of(report))
        raise


def _write_files(options: RunOptions, overview: Overview) -> None:
    # Most runs write neither file, so the formats are imported only when they are needed.
    if options.junit:
        from regress.report.formats import junit

        _write(options.junit, junit.render(*(entry.report for entry in overview.entries)))
    if options.markdown:
        from regress.report.formats.overview import render_markdown

        _write(options.markdown, render_markdown(overview.with_reports(_as_shared)).encode())


def _as_shared(report: Report) -> Report:
    """Takes the text out of the baseline too, if the run stores none."""
    if report.run and report.baseline and not report.run.has_text:
        return replace(report, baseline=report.baseline.without_text())
    return report


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
