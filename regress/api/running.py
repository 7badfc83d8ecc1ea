"""The steps of a local run, which `regress run`, `regress merge` and `regress.run` all take."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from regress.api.options import RunOptions
from regress.api.project import (
    Project,
    cache_folder,
    evaluate_and_store,
    open_suite,
    with_sampling_options,
)
from regress.api.scope import open_scope
from regress.console import BaseConsole
from regress.engine.runtime import Runtime, run_in_loop
from regress.engine.screen import screen_shard
from regress.engine.shards import SHARD_FILE, parse_shard, require_all
from regress.records.errors import CannotEvaluateError, UsageError
from regress.records.formats import decode, encode
from regress.records.run import Shard
from regress.records.verdict import Verdict
from regress.report.view import Report, build_error_report
from regress.store.folder import FolderStore
from regress.suite.suite import Suite
from regress.verdict.guards.acceptance import Grant


class Finished(NamedTuple):
    report: Report
    # Where the run is stored. A shard is not yet a run, and has none.
    folder: Path | None


def run_suite(
    options: RunOptions, env: dict[str, str], console: BaseConsole, *, merge: bool = False
) -> Finished:
    """Loads, evaluates and stores a suite, then writes the files and the alert that are asked for.

    The report has its secrets hidden. With `merge`, the first samples are those of stored shards.
    """
    with _writing_errors(options, "", console):
        options.refuse_conflicts()
        project, suite = open_suite(options, env, console)
    webhook = env.get("SLACK_WEBHOOK_URL") if options.slack else None
    with _writing_errors(options, suite.name, console):
        if suite.harness and options.concurrency:
            raise UsageError(
                "--concurrency cannot reach a harness. Set that in the harness's files."
            )
        if options.slack and not webhook:
            raise UsageError(
                "--slack needs SLACK_WEBHOOK_URL. Set it in the environment or in .env."
            )
        try:
            report, folder = _evaluate(options, project, suite, env, console, merge=merge)
        except CannotEvaluateError as error:
            if not options.shard:
                _alert(
                    webhook,
                    build_error_report(suite.name, console.secrets.hide(str(error))),
                    console,
                )
            raise
    report = console.without_secrets(report)
    if not options.shard:
        _alert(webhook, report, console)
        _write_files(options, report)
    return Finished(report, folder)


def _evaluate(
    options: RunOptions,
    project: Project,
    suite: Suite,
    env: dict[str, str],
    console: BaseConsole,
    *,
    merge: bool,
) -> Finished:
    store = project.store(options.runs_dir)
    shard_store = FolderStore(store.root / "shards" / suite.name)
    cache = None if options.no_cache else cache_folder(env, store)
    suite = with_sampling_options(suite, options)
    with open_scope(options, project, suite, store) as (suite, baseline, subset):
        for problem in baseline.lineage.store.problems.values():
            console.say(f"warning: {problem}")
        if subset and cache:
            # People repeat `--only` until its cases pass, so a whole run must not reuse that luck.
            cache /= "partial"
        runtime = Runtime(env, console, cache, secrets=console.secrets)
        if options.shard:
            work = screen_shard(suite, baseline, runtime, *parse_shard(options.shard))
            shard = run_in_loop(work, runtime.shared)
            return Finished(_store_shard(shard, shard_store, suite.name), None)
        shards = _read_shards(shard_store) if merge else {}
        report, folder = evaluate_and_store(
            suite,
            baseline,
            project.origin(),
            runtime,
            store,
            grant=Grant() if options.accept else None,
            shards=list(shards.values()),
            subset=subset,
        )
    shard_store.remove(list(shards))
    return Finished(report, folder)


def _store_shard(shard: Shard, store: FolderStore, suite: str) -> Report:
    name = f"{shard.number}-of-{shard.of}"
    if (store.root / name).exists():
        store.remove([name])
    store.write(name, {SHARD_FILE: encode(shard)})
    headline = f"Shard {shard.number}/{shard.of} is screened. `regress merge` gives the verdict."
    return Report(suite, Verdict(status="skipped", headline=headline))


def _read_shards(store: FolderStore) -> dict[str, Shard]:
    """Returns every shard by the name of its folder, and raises if one is missing."""
    files = store.read([path for path in store.paths() if path.endswith(f"/{SHARD_FILE}")])
    shards = {
        path.rpartition("/")[0]: decode(Shard, content, path) for path, content in files.items()
    }
    require_all(list(shards.values()))
    return shards


def _alert(webhook: str | None, report: Report, console: BaseConsole) -> None:
    if webhook:
        from regress.alerts import alert

        if problem := alert(webhook, report):
            console.say(f"warning: {problem}")


@contextmanager
def _writing_errors(options: RunOptions, suite: str, console: BaseConsole) -> Iterator[None]:
    """Writes an error to the report files, so that they never keep an earlier run's verdict."""
    try:
        yield
    except Exception as error:
        # If the files cannot be written either, the first error is the one to tell.
        with suppress(OSError):
            _write_files(options, build_error_report(suite, console.secrets.hide(str(error))))
        raise


def _write_files(options: RunOptions, report: Report) -> None:
    # Most runs write neither file, so the formats are imported only when they are needed.
    if options.junit:
        from regress.report.formats import junit

        _write(options.junit, junit.render(report))
    if options.markdown:
        from regress.report.formats import markdown

        if report.run and report.baseline and not report.run.has_text:
            report = replace(report, baseline=report.baseline.without_text())
        _write(options.markdown, markdown.render(report).encode())


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
