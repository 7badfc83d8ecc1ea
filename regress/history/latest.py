"""The latest whole run, which says what is broken."""

from regress.records.run import Origin, Run
from regress.records.summary import Summary
from regress.store.base import Store

MAX_CONSIDERED = 500


def latest_whole_run(store: Store, suite: str, here: Origin) -> Run | None:
    """Finds this branch's latest whole run, or else the latest local one.

    Only a run that was compared with another can say what broke. A local experiment counts only
    if `here` is one too.
    """
    elsewhere = None
    for run in store.summaries_as_needed(list(store.results)[::-1][:MAX_CONSIDERED]):
        if run.suite != suite or run.partial or run.origin.demo:
            continue
        if run.origin.trial and not (here.trial and run.origin.event == "local"):
            continue
        if run.status == "error" or not run.baseline_run_id:
            continue
        if _is_from(run, here):
            return store.load(run.run_id)
        if run.origin.event == "local":
            elsewhere = elsewhere or run
    return store.load(elsewhere.run_id) if elsewhere else None


def _is_from(run: Summary, here: Origin) -> bool:
    """Whether it is of this branch. A pull request may be checked out under another name."""
    is_this_commit = run.origin.commit == here.commit and bool(run.origin.pr or not here.branch)
    return is_this_commit or (here.branch is not None and run.origin.branch == here.branch)
