"""What `regress run` compares with, and on which cases: `--against` and `--only`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from regress.api.options import RunOptions
from regress.api.project import Project
from regress.cases.selection import BROKEN, select_ids
from regress.engine.subset import Subset
from regress.history.against import find_baseline_at_ref
from regress.history.baseline import Baseline, choose_baseline
from regress.history.latest import latest_whole_run
from regress.history.lineage import Lineage, local_lineage
from regress.records.errors import UsageError
from regress.records.run import Run
from regress.records.verdict import Finding, note, quoted
from regress.records.words import listed
from regress.skills.neighbours import BORROWED
from regress.store.clone import fetch_command
from regress.store.fetched import FetchedStore
from regress.store.folder import FolderStore
from regress.suite.suite import Suite


@contextmanager
def open_scope(
    options: RunOptions,
    project: Project,
    suite: Suite,
    local: FolderStore,
    *,
    may_be_new: bool,
    is_experiment: bool,
) -> Iterator[tuple[Suite, Baseline, Subset | None]]:
    """Yields the suite, its baseline, and the cases that `--only` chose, if it chose any.

    A harness lists its cases only by running, so `--only` takes them from its latest whole run.
    If it `may_be_new`, a suite that the ref of `--against` lacks has no base, and is no error.
    """
    ref, pinned, only = options.against, options.baseline_run, options.only
    if ref is None and only is None:
        with project.baseline(suite, local, pinned, for_experiment=is_experiment) as baseline:
            yield suite, baseline, None
        return

    store = FetchedStore(local, project.clone, options.data_branch, suite.name)
    here = project.origin().model_copy(update={"trial": is_experiment})
    latest = None if only is None else latest_whole_run(store, suite.name, here)
    if suite.harness and only is not None:
        suite = _with_cases_of(
            latest or local_lineage(local, suite.name).load_nearest(good=False), suite, only
        )
    subset, findings = (None, []) if only is None else _choose_subset(only, suite, latest, store)
    with project.revisions() as revisions:
        if ref is not None:
            if project.clone is None:
                raise UsageError(
                    f"--against needs a git repository, and {project.config.parent} is in none. "
                    "Run it in a clone, or compare with a stored run by --baseline-run."
                )
            if may_be_new and not revisions.has_suite(project.clone.resolve(ref)[1]):
                text = f"This suite is new since {quoted(ref)}, so it has no base."
                yield (
                    suite,
                    Baseline(Lineage(store), revisions, findings=[note(text)], ref=ref),
                    None,
                )
                return
            baseline = find_baseline_at_ref(
                ref, suite, project.clone, store, revisions, is_whole=not subset
            )
        elif not pinned and (base := _base_if_cases_were_lost(latest, store)):
            baseline = Baseline(Lineage(store), revisions, base, pinned=True)
        else:
            lineage = local_lineage(local, suite.name, for_experiment=is_experiment)
            baseline = choose_baseline(suite, lineage, revisions, pinned, None)
        if not (subset or baseline.run):
            raise UsageError(
                "No stored run says which cases are broken, and there is none to compare with. "
                "Add --against with your base branch, as in `--against main`."
            )
        yield suite if subset else replace(suite, found=()), baseline.noting(findings), subset


def _with_cases_of(run: Run | None, suite: Suite, only: str) -> Suite:
    if run is None and only != BROKEN:
        raise UsageError(
            "--only needs a stored run to know a harness's cases. Run once without it."
        )
    return replace(suite, found=run.cases if run else ())


def _choose_subset(
    only: str, suite: Suite, latest: Run | None, store: FetchedStore
) -> tuple[Subset | None, list[Finding]]:
    """Returns the cases that `--only` names, and notes on where they came from.

    If `broken` names no case there is no subset, so that a whole run finds any broken ones.
    """
    comparison = latest.verdict.comparison if latest else None
    broken = {
        case.id: case.checks if case.failed_before and case.checks else []
        for case in (comparison.broken if comparison else ())
    }
    if only != BROKEN:
        return Subset(frozenset(select_ids(only, suite.cases or suite.found)), broken), []
    if latest is None:
        text = "No stored run of this branch says which cases are broken, so every case was run."
        return None, [note(f"{text} {quoted(fetch_command(store.branch))} gets the Action's runs.")]
    source = f"run {quoted(latest.run_id)} from {store.place_of(latest.run_id)}"
    if any(id_.startswith(BORROWED) for id_ in broken):
        return None, [note(f"Another skill's queries broke in {source}, so every case was run.")]
    gone = broken.keys() - {case.id for case in suite.cases or suite.found}
    if gone == broken.keys():
        return None, [note(f"None of these cases is broken in {source}, so every case was run.")]
    findings = [note(f"These are the cases that broke in {source}.")]
    if gone:
        text = f"Some that broke are no longer in the suite: {listed(sorted(gone))}."
        findings.append(Finding(level="warn", cause="test", text=text))
    return Subset(frozenset(broken), broken), findings


def _base_if_cases_were_lost(latest: Run | None, store: FetchedStore) -> Run | None:
    """Returns the run that `latest` was compared with, if `latest` was worse and not accepted.

    A run that only warned becomes the baseline, and its own losses would not show against it.
    """
    if latest is None or latest.accepted or (comparison := latest.verdict.comparison) is None:
        return None
    has_lost = comparison.broken or latest.verdict.status != "pass"
    return store.load_if_readable(comparison.baseline_run_id) if has_lost else None
