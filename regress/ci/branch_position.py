"""A job's place on its branch, stored with its run so that the branch's state can be told."""

from itertools import takewhile

from regress.ci.deploy import read_stored_state
from regress.ci.job import Job
from regress.console import Console
from regress.records.errors import RegressError, UsageError
from regress.records.run import Origin, Run
from regress.records.state import is_superseded
from regress.records.verdict import Finding, Verdict, quoted
from regress.report.text.style import STATUS_NAMES
from regress.report.view import build_error_report
from regress.store.commits import DEPTHS
from regress.store.git import GitError
from regress.store.names import COMMIT_CHARACTERS, hints, new_run_id
from regress.verdict.attribution import name_of

# The newest commits are listed though they have no run, since their jobs may still be running.
NEWEST_COMMITS, MAX_LATER_COMMITS = 20, 100


def origin_with_position(job: Job, console: Console) -> Origin:
    """Returns the run's origin, with the commits that already follow it on the default branch.

    Call it after the run has begun, so that it lists the commit of every run that began sooner.
    """
    origin = job.event.origin(job.workspace.tree)
    origin.trial = job.is_experiment()
    origin.labels_unread = bool(job.step.label.notes and not job.step.label.is_on) or None
    if origin.on_default_branch:
        try:
            origin.later_commits = _later_commits(job)
        except GitError as error:
            _warn(console, f"Could not look for later commits ({error}).")
    return origin


def mark_if_aside(job: Job, run: Run) -> None:
    """Says in the verdict if the run is an experiment, or of a commit that is not the newest."""
    state = read_stored_state(job.store, run.suite) if run.origin.later_commits else None
    if run.origin.trial:
        text = (
            "This run is an experiment with other inputs than the branch's own, so it does not "
            "change the suite's state."
        )
    elif state and state.known and is_superseded(run, [state.known]):
        run.origin.superseded = True
        text = (
            "This is a run of an older commit, so it does not change the suite's state. That comes "
            f"from {quoted(name_of(state.known))}: {STATUS_NAMES[state.known.status].lower()}."
        )
    else:
        return
    run.verdict.findings.append(Finding(level="note", text=text, is_advice=True))


def state_is_outdated(job: Job) -> bool:
    """Tells whether the default branch's stored state is of a commit that a force push replaced.

    Skipping the job would then leave the badge showing that commit.
    """
    if not job.event.origin().on_default_branch:
        return False
    state, lineage = read_stored_state(job.store, job.suite.name), job.lineage
    if lineage.replaced and lineage.nearest == lineage.replaced:
        return True
    behind = list(lineage.candidates)
    current = behind[: behind.index(lineage.nearest.run_id) + 1] if lineage.nearest else behind
    elsewhere = {
        run.origin.commit
        for run, expected in ((state.known, current), (state.outage, behind))
        if run and run.run_id not in expected
    }
    return bool(elsewhere and elsewhere - set(_later_commits(job)))


def build_outage_run(job: Job, console: Console, error: RegressError) -> Run | None:
    """Makes a run of an error on the default branch, so that its last verdict shows as outdated."""
    # A workflow that is still being set up has no verdict to put in doubt.
    is_setup = isinstance(error, UsageError) and not job.store.results
    if is_setup or not job.event.origin().on_default_branch:
        return None
    try:
        return _outage_run(job, console, error)
    except RegressError as refusal:
        _warn(console, f"The run was not stored. {refusal}")
        return None


def _outage_run(job: Job, console: Console, error: RegressError) -> Run:
    run = job.suite.blank_run(Origin())
    run.origin, run.cases = origin_with_position(job, console), []
    run.run_id = new_run_id(run.created_at, run.origin, accepted=False)
    if job.suite.config.store_text:
        run.verdict = build_error_report(run.suite, console.secrets.hide(str(error))).verdict
        return run
    # An endpoint's error may quote a case.
    run.verdict = Verdict(status="error", headline="Could not evaluate: the job's log says why.")
    return run.without_text()


def _later_commits(job: Job) -> list[str]:
    """Lists the commits that follow the job's on its branch, newest first.

    If a force push removed the job's commit, every commit of the branch counts as later.
    """
    with_runs = {hints(run_id).commit for run_id in job.store.results}
    for depth in DEPTHS:
        commits = job.commits.on_branch(job.event.branch or "", depth)
        later = list(takewhile(lambda commit: commit != job.event.commit, commits))
        evaluated = [commit for commit in later if commit[:COMMIT_CHARACTERS] in with_runs]
        if len(later) < depth or len(evaluated) >= MAX_LATER_COMMITS:
            break
    return list(dict.fromkeys([*later[:NEWEST_COMMITS], *evaluated]))[:MAX_LATER_COMMITS]


def _warn(console: Console, text: str) -> None:
    console.annotate("warning", console.secrets.hide(text))
