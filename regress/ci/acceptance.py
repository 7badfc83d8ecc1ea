"""Whether the team has accepted a drop."""

from contextlib import suppress
from dataclasses import replace

from regress.ci.history import History
from regress.ci.pull_request import GitHubError, PullRequest
from regress.engine.past import Past
from regress.history.lineage import runs_of_pr, was_accepted

LABEL = "regression-accepted"


def with_acceptance(history: History) -> Past:
    event, past, target = history.event, history.past, history.suite.target
    tree = history.workspace.tree if target.opaque else None
    if history.inputs.accept:
        return replace(past, accept=True)
    if event.name != "pull_request":
        is_landing = event.name in ("push", "merge_group")
        carried = is_landing and was_accepted(past.line, target.fingerprint, tree)
        return replace(past, accept=carried)

    pull_request = PullRequest(event, history.inputs.github_token)
    labels = list(event.labels)
    with suppress(GitHubError):
        # A re-run is handed the event as it was, so only the API knows of a label added since.
        labels = pull_request.labels()
    if LABEL not in labels:
        return past
    accepted = [run for run in runs_of_pr(history.store, event.pr) if run.accepted]
    if not accepted or accepted[-1].is_of(target.fingerprint, tree):
        return replace(past, accept=True)
    with suppress(GitHubError):
        renewed = pull_request.labelled_at(LABEL)
        if renewed and renewed >= accepted[-1].created_at.replace(microsecond=0):
            return replace(past, accept=True)
    earlier = history.store.load_if_readable(accepted[-1].run_id)
    return replace(
        past, accept=bool(earlier), accepted_before=earlier.verdict.comparison if earlier else None
    )
