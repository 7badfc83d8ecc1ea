"""The suite, run, baseline and trial that a page shows when its address names none."""

from dashboard import history
from dashboard.address import Address
from dashboard.archive import Archive
from regress.records.summary import Summary


def completed(archive: Archive, address: Address) -> Address:
    """With its defaults written out, as they move with each new run.

    A name that cannot be found stays, because its run may be about to arrive.
    """
    if address.page == "trials":
        return address.changed(trial=address.get("trial") or archive.trials[:1])
    if address.page == "overview" or not archive.suites:
        return address
    named = archive.summary(address.get("run"))
    suite = named.suite if named else address.get("suite") or next(iter(archive.suites))
    address = address.changed(suite=suite)
    if not address.get("run") and (named := usual_run(archive, suite, address.page)):
        address = address.changed(run=named.run_id)
    if named and address.page == "compare" and address.get("baseline") in ("", named.run_id):
        address = address.changed(baseline=usual_baseline(archive, named))
    return address


def usual_run(archive: Archive, suite: str, page: str) -> Summary | None:
    """None for a page that is not about one run."""
    if page not in ("compare", "cases"):
        return None
    if page == "cases" and (known := history.state(archive, suite, 10).known):
        return known
    newest = archive.newest(suite, 1, lambda run: run.origin.event != "base")
    return next(iter(newest or archive.newest(suite, 1)), None)


def usual_baseline(archive: Archive, run: Summary) -> str | None:
    """The gate's own. An imported run has none, and is held against the one before it."""
    if run.baseline_run_id or run.status != "not_evaluated":
        return run.baseline_run_id
    ids = archive.suites.get(run.suite, [])
    return next(iter(ids[ids.index(run.run_id) + 1 :]), None) if run.run_id in ids else None
