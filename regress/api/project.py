"""A suite in a folder on this machine: loading it, evaluating it and storing its runs."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from dotenv import dotenv_values

from regress.api.options import RunOptions
from regress.blame import add_blame
from regress.console import BaseConsole
from regress.engine.evaluate import evaluate
from regress.engine.finish import Evaluated
from regress.engine.runtime import Runtime, find_shared_cache, run_in_loop
from regress.files.access import FolderFiles, NoSuchFileError
from regress.history.baseline import Baseline, choose_baseline
from regress.history.lineage import local_lineage
from regress.history.revision import Revisions
from regress.records.errors import UsageError
from regress.records.formats import FIX, REPORT, run_files
from regress.records.run import Origin, Overrides, Run
from regress.report.formats import html
from regress.report.view import Report
from regress.secrets import Secrets
from regress.store.base import Store
from regress.store.clone import Clone
from regress.store.folder import FolderStore
from regress.store.git import Git
from regress.store.names import RUNS_FOLDER
from regress.suite.addresses import make_restorer
from regress.suite.load import load_suite
from regress.suite.suite import Suite

# A skill's folder is shipped whole, so its runs are kept apart, in a folder that no skill reads.
SKILL_RUNS_FOLDER = ".regress/runs"


class Project:
    """A suite file on disk, and the repository around it if there is one."""

    def __init__(self, config: Path, *, is_among_many: bool = False) -> None:
        self.config = config.absolute()
        self._git = Git(self.config.parent)
        prefix = (
            self._git.ask("rev-parse", "--show-prefix") if self.config.parent.is_dir() else None
        )
        self.path_in_repository = f"{prefix or ''}{config.name}"
        if prefix is None and is_among_many and self.config.is_relative_to(Path.cwd()):
            # A suite is named after its path, and with no repository all would be called alike.
            self.path_in_repository = self.config.relative_to(Path.cwd()).as_posix()
        # Where the commit of `--against` has the suite.
        self.path_at_base = self.path_in_repository
        # Puts the keys back in a stored run's addresses. `open_suite` sets it.
        self.restore: Callable[[Run], Run] = lambda run: run

    @cached_property
    def clone(self) -> Clone | None:
        root = self._git.ask("rev-parse", "--show-toplevel")
        return Clone(Path(root)) if root else None

    def load(self, overrides: Overrides) -> Suite:
        return load_suite(FolderFiles(self.config.parent), self.path_in_repository, overrides)

    def store(self, runs_dir: Path | None = None) -> FolderStore:
        usual = self.config.parent / RUNS_FOLDER
        if self.config.name == "SKILL.md":
            usual = (self.clone.folder if self.clone else Path.cwd()) / SKILL_RUNS_FOLDER
        store = FolderStore(runs_dir or usual)
        store.restore = self.restore
        return store

    def origin(self, *, demo: bool = False) -> Origin:
        commit, _, branch = (
            self._git.ask("rev-parse", "HEAD", "--abbrev-ref", "HEAD") or ""
        ).partition("\n")
        changed = commit and self._git.ask("status", "--porcelain", "--untracked-files=no")
        return Origin(
            commit=commit or None,
            branch=branch if branch not in ("", "HEAD") else None,
            dirty=bool(changed),
            demo=demo,
        )

    @contextmanager
    def baseline(
        self,
        suite: Suite,
        store: Store,
        pinned: str | None = None,
        *,
        demo: bool = False,
        for_experiment: bool = False,
    ) -> Iterator[Baseline]:
        lineage = local_lineage(store, suite.name, demo=demo, for_experiment=for_experiment)
        with self.revisions() as revisions:
            yield choose_baseline(suite, lineage, revisions, pinned, None)

    @contextmanager
    def revisions(self) -> Iterator[Revisions]:
        with TemporaryDirectory(prefix="regress-") as scratch:
            yield Revisions(lambda _: self.clone or self._git, self.path_at_base, Path(scratch))


def open_suite(
    options: RunOptions, env: dict[str, str], console: BaseConsole
) -> tuple[Project, Suite]:
    """Loads the one suite that `options` name, after adding the variables of `.env` to `env`."""
    project = Project(options.config[0])
    return project, load_with_options(project, options, env, console)


def load_with_options(
    project: Project, options: RunOptions, env: dict[str, str], console: BaseConsole
) -> Suite:
    folder = project.config.parent
    add_dotenv(env, folder, console.secrets)
    add_dotenv(env, Path.cwd(), console.secrets)
    console.secrets.add_from(env)
    prompt = options.prompt_version and f"prompts/{options.prompt_version}.yaml"
    if options.prompt:
        prompt = Path(os.path.relpath(options.prompt, folder)).as_posix()
    overrides = Overrides(
        prompt=prompt,
        model=options.model,
        judge_model=options.judge_model,
        base_url=env.get("OPENAI_BASE_URL") or None,
    )
    try:
        suite = project.load(overrides)
    except NoSuchFileError as missing:
        if project.config.exists():
            raise
        advice = "`regress init` writes a suite file, and --config names another."
        raise UsageError(f"{missing} {advice}") from None
    project.restore = make_restorer(suite, console.secrets, env)
    return suite


def add_dotenv(env: dict[str, str], folder: Path, secrets: Secrets) -> None:
    """Adds the variables of the folder's `.env`, except those that already have a value."""
    if (folder / ".env").is_file():
        text = FolderFiles(folder).text(".env")
        given = {name: value or "" for name, value in dotenv_values(stream=StringIO(text)).items()}
        secrets.add_from_dotenv(given)
        for name, value in given.items():
            env[name] = env.get(name) or value


def with_sampling_options(suite: Suite, options: RunOptions) -> Suite:
    """Returns the suite with `--repeats` and `--concurrency` in place of its own settings."""
    given = options.model_dump(include={"repeats", "concurrency"}, exclude_none=True)
    return replace(suite, config=suite.config.model_copy(update=given))


def cache_folder(env: dict[str, str], store: FolderStore) -> Path:
    return find_shared_cache(env) or store.root / ".cache"


def evaluate_and_store(
    suite: Suite, baseline: Baseline, origin: Origin, runtime: Runtime, store: FolderStore
) -> tuple[Report, Path]:
    """Evaluates one suite alone, and stores the run as `store_run` does."""
    work = evaluate(suite, baseline, None, origin, runtime, may_be_baseline=True, then=add_blame)
    return store_run(run_in_loop(work, runtime.shared), suite, baseline, runtime.secrets, store)


def store_run(
    evaluated: Evaluated, suite: Suite, baseline: Baseline, secrets: Secrets, store: FolderStore
) -> tuple[Report, Path]:
    """Stores the run with its `report.html`. Returns the report and the run's folder.

    With `store_text: false`, the returned run has no text, like the stored one.
    """
    run, base = evaluated
    hide = secrets.hide_in_run
    run, base = hide(run), base and hide(base)
    before = base or (baseline.run and hide(baseline.run))
    if base:
        store.write(
            base.run_id, run_files(base if suite.config.store_text else base.without_text())
        )
    report = Report(suite.name, run.verdict, run, baseline.lineage.runs, baseline=before)
    page = html.render(report, run)
    run = run if suite.config.store_text else run.without_text()
    patch = run.verdict.blame and run.verdict.blame.patch
    fix = {FIX: patch.encode()} if patch else {}
    folder = store.write(run.run_id, run_files(run) | {REPORT: page} | fix)
    fix_path = FolderFiles(folder).show(FIX) if fix else None
    return replace(report, verdict=run.verdict, run=run, fix_path=fix_path), folder
