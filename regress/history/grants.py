"""Finding the permission for a drop among the stored runs."""

from datetime import datetime

from regress.gate.acceptance import Grant
from regress.history.lineage import Lineage
from regress.records.summary import Summary
from regress.store.base import Store
from regress.store.names import hints


def by_label(
    store: Store, pr: int, labelled_at: datetime | None, target: str, tree: str | None
) -> Grant | None:
    """A label covers the version that it first accepted, until it is put on again."""
    accepted = [run for run in _runs_of_pr(store, pr) if run.accepted]
    if not accepted or accepted[-1].is_of(target, tree):
        return Grant()
    if labelled_at and labelled_at >= accepted[-1].created_at.replace(microsecond=0):
        return Grant()
    earlier = store.load_if_readable(accepted[-1].run_id)
    return Grant(earlier.verdict.comparison) if earlier else None


def inherited(lineage: Lineage, target: str, tree: str | None) -> Grant | None:
    """From a pull request that accepted this very target, if no run has used that up since."""
    store = lineage.store
    accepted = store.summaries(id_ for id_ in store.results if hints(id_).accepted)
    ours = [run for run in accepted if run.is_of(target, tree)]
    granted = next((run for run in reversed(ours) if run.origin.trigger.reads_label), None)
    if granted is None:
        return None
    behind = {run.run_id for run in lineage.runs}
    landed = [run for run in ours if run.run_id in behind or run.origin.on_default_branch]
    if any(run.created_at > granted.created_at for run in landed):
        return None
    # Taking the label off and running again withdraws it.
    alike = [run for run in _runs_of_pr(store, granted.origin.pr) if run.is_of(target, tree)]
    return Grant() if [run for run in alike if run.status != "error"][-1].accepted else None


def _runs_of_pr(store: Store, pr: int | None) -> list[Summary]:
    return store.summaries(id_ for id_ in store.results if hints(id_).pr == pr)
