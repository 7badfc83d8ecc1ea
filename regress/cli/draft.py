"""`regress draft`, and the drafting that `regress init --draft` starts with."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from regress.api.options import RunOptions
from regress.api.project import (
    Project,
    cache_folder,
    load_with_options,
    with_sampling_options,
)
from regress.api.running import run_suites
from regress.cli import from_failure
from regress.console import Console, SilentConsole
from regress.draft.drafted_file import DraftedFile
from regress.draft.drafter import draft_cases
from regress.draft.results import Drafting
from regress.engine.runtime import Runtime
from regress.files.access import EditedFiles, FolderFiles
from regress.records.errors import CannotEvaluateError, RegressError
from regress.records.run import Overrides
from regress.suite.load import load_suite
from regress.suite.suite import Suite


class DraftProject(Project):
    """A suite that may have no cases yet. `planned` has its file's text, if it is not on disk."""

    def __init__(self, config: Path, planned: Mapping[str, str] | None = None) -> None:
        super().__init__(config)
        self.planned = planned or {}

    def load(self, overrides: Overrides) -> Suite:
        files = FolderFiles(self.config.parent)
        suite = load_suite(
            EditedFiles(files, self.planned) if self.planned else files,
            self.path_in_repository,
            overrides,
            may_be_empty=True,
            reads_cases=not self.planned,
        )
        return replace(suite, files=files)


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    options = RunOptions.from_arguments(vars(arguments))
    project = DraftProject(options.config[0])
    if arguments.from_failure is not None or arguments.expect:
        return from_failure.add_failure(arguments, project, options, env, console)
    drafting = draft_for(project, options, arguments.draft_model, env, console)
    if arguments.json:
        console.show_json(drafting.as_json(console.secrets.hide))
    else:
        show_drafting(drafting, console)
    if drafting.stopped:
        console.say(f"error: {drafting.stopped} Run `regress draft` again to go on from here.")
        return CannotEvaluateError.exit_code
    return 0


def draft_for(
    project: DraftProject,
    options: RunOptions,
    draft_model: str | None,
    env: dict[str, str],
    console: Console,
) -> Drafting:
    suite = with_sampling_options(load_with_options(project, options, env, console), options)
    file = DraftedFile(suite, project.path_in_repository, project.planned)
    store = project.store(options.runs_dir)
    cache = None if options.no_cache else cache_folder(env, store)
    runtime = Runtime(env, console, cache, secrets=console.secrets)
    with project.baseline(suite, store) as baseline:
        return draft_cases(file, baseline.run, runtime, draft_model)


def show_drafting(drafting: Drafting, console: Console) -> None:
    console.show(list(map(console.secrets.hide, drafting.render())))


def store_first_baseline(options: RunOptions, env: dict[str, str]) -> str:
    """Runs a new suite on the answers that verified its cases, and says what came of that."""
    try:
        [entry] = run_suites(options, env, SilentConsole(env)).overview.entries
    except RegressError as error:
        return f"No baseline is stored yet. {error} Run `regress run` before you edit the prompt."
    if entry.exit_code:
        return f"No baseline is stored yet. {entry.report.verdict.headline}"
    return "The first baseline is stored."
