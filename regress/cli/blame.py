"""`regress blame`."""

from argparse import Namespace
from dataclasses import replace

from regress.api.options import RunOptions
from regress.api.project import Project, open_suite
from regress.blame.find import find_blame
from regress.cli.common import show, shown_path
from regress.console import Console
from regress.engine.runtime import Runtime, with_session
from regress.engine.sampler import Sampler
from regress.history.latest import latest_whole_run
from regress.records.errors import UsageError
from regress.records.formats import FIX
from regress.records.run import Run
from regress.report.formats import terminal
from regress.report.view import Report
from regress.store.fetched import FetchedStore
from regress.store.folder import FolderStore
from regress.suite.suite import Suite
from regress.targets.session import Session


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    project, suite = open_suite(RunOptions.from_arguments(vars(arguments)), env, console)
    store = project.store(arguments.runs_dir)
    run = (
        store.load(arguments.run) if arguments.run else _latest_compared_run(project, store, suite)
    )
    if run.verdict.comparison is None:
        raise UsageError(
            f"The run {run.run_id} had no baseline, so it has no edit to blame. "
            "Name another with --run."
        )
    fetched = FetchedStore(store, project.clone, arguments.data_branch, suite.name)
    base = fetched.load(run.verdict.comparison.baseline_run_id)
    suite = _load_as_it_was_run(project, suite, run)

    with project.revisions() as revisions:

        async def work(session: Session) -> Run:
            sampler = Sampler(suite, session, console)
            run.verdict.blame = await find_blame(run, base, revisions, sampler)
            run.spend = session.spend()
            return run

        run = with_session(suite, Runtime(env, console, secrets=console.secrets), work)
    report, blame = Report(suite.name, run.verdict, run), run.verdict.blame
    if blame and blame.patch:
        fix = (store.root / store.results[run.run_id]).with_name(FIX)
        fix.write_bytes(blame.patch.encode())
        report = replace(report, fix_path=shown_path(fix))
    report = console.without_secrets(report)
    show(report, console, report.spend(), as_json=arguments.json, render=terminal.render_blame)
    return 0


def _latest_compared_run(project: Project, store: FolderStore, suite: Suite) -> Run:
    if run := latest_whole_run(store, suite.name, project.origin()):
        return run
    raise UsageError(
        f"No whole run of this suite in {store} was compared with another. "
        "`regress run --against main` makes one."
    )


def _load_as_it_was_run(project: Project, suite: Suite, run: Run) -> Suite:
    """Loads the suite with the prompt, model and judges that `run` had.

    If the run stored no text, its cases are filled in from today's golden set.
    """
    overrides = run.overrides.model_copy(update={"base_url": suite.overrides.base_url})
    suite = project.load(overrides).with_judges(run)
    if suite.harness:
        return replace(suite, found=run.cases)
    if not run.has_text:
        if suite.blank_run(run.origin).fingerprints.cases != run.fingerprints.cases:
            raise UsageError(
                "That run did not store its cases' text (`store_text: false`), and the cases have "
                "changed since. Make a new run with `regress run`."
            )
        values = {case.id: case.values for case in suite.cases}
        for case in run.cases:
            case.values = values[case.id]
    return suite
