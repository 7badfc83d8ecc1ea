"""The job of a fork or Dependabot. It repeats the verdict of a manual run, or asks for one."""

import posixpath
import shlex
from dataclasses import replace

from regress.ci.earlier_suite import WORKFLOWS
from regress.ci.forks import limits
from regress.ci.forks.manual_run import fingerprint_base
from regress.ci.github.event import Event
from regress.ci.job import Job
from regress.ci.step import LABEL
from regress.records.errors import UsageError
from regress.records.run import Origin, Overrides, Run
from regress.records.summary import Summary
from regress.records.verdict import Finding, Verdict, note, quoted
from regress.report.view import Report
from regress.store.names import hints
from regress.suite.load import load_suite
from regress.suite.suite import Suite


def with_withheld_inputs(job: Job) -> Job:
    """Fills the job's empty inputs from a stored run, unless the change edits a workflow.

    An input that comes from a secret, as an endpoint often does, is empty in this job. Without it
    the target would seem to have changed, in every pull request.
    """
    if any(path.startswith(WORKFLOWS) for path in job.step.changed_paths):
        return job
    suite, usual = job.suite, Overrides()
    if run := job.baseline.lineage.load_nearest(good=False):
        usual = run.overrides
    elif (runs := _list_manual_runs(job)) and (run := job.store.load_if_readable(runs[-1].run_id)):
        usual = Overrides(base_url=run.overrides.base_url)
    overrides = usual.model_copy(update=suite.overrides.model_dump(exclude_none=True))
    if overrides == suite.overrides:
        return job
    filled = load_suite(suite.files, job.workspace.suite_path, overrides)
    return replace(job, suite=replace(filled, name=suite.name))


def report_without_key(job: Job, skipped: Report | None) -> Report:
    """Returns a manual run's report if it holds for this change, and else says what to do.

    `skipped` is the report for a change that leaves the target and the test as they were.
    """
    if not job.event.pr:
        return skipped or _report_not_evaluated(job, [])
    if skipped and job.workspace.suite_path not in job.step.changed_paths:
        return skipped
    base = _load_base_suite(job)
    # Some keys of a suite file, such as `api_key_env`, are in no fingerprint.
    if skipped and base and base.config == job.suite.config:
        return skipped
    if problem := limits.explain_unfit_target(job.suite):
        return _report_not_evaluated(job, [_warning(problem)])
    if base is None:
        text = f"A manual run needs a suite that loads on the base branch. {limits.USE_A_BRANCH}"
        return _report_not_evaluated(job, [_warning(text)])
    command = _ask_for_manual_run(job.event)
    untested = limits.list_untested_parts(base, job.suite)
    if job.event.workflow_path in job.step.changed_paths:
        untested.append(limits.WORKFLOW)
    if untested:
        return _report_not_evaluated(job, [limits.warn_of_untested(untested), command])

    runs = _list_manual_runs(job)
    if (run := _find_run_of_this_change(job, runs)) is None:
        findings = [command]
        if any(earlier.origin.commit == job.event.commit for earlier in runs):
            text = (
                "This commit had a manual run, but with another base or other inputs than this "
                "job's. If the base branch has moved, update the pull request's branch first."
            )
            findings.insert(0, _warning(text))
        return _report_not_evaluated(job, findings)
    if run.accepted and not job.step.label.is_on:
        text = f"The last manual run was accepted by the label `{LABEL}`, which is not on now."
        return _report_not_evaluated(job, [_warning(text), *job.step.label.notes, command])
    findings = [
        note(f"This is the stored verdict of run {quoted(run.run_id)}."),
        *run.verdict.findings,
    ]
    if run.verdict.status in ("fail", "not_evaluated"):
        findings.append(command)
    return Report(job.suite.name, run.verdict.model_copy(update={"findings": findings}), run)


def _load_base_suite(job: Job) -> Suite | None:
    sha = job.step.base.sha if job.step.base else ""
    try:
        return job.baseline.revisions.suite_at(sha, job.suite.overrides, job.suite.files)
    except UsageError:
        return None


def _list_manual_runs(job: Job) -> list[Summary]:
    ids = (run_id for run_id in job.store.results if hints(run_id).pr == job.event.pr)
    return [
        r for r in job.store.summaries(ids) if r.origin.base_fingerprint and r.status != "error"
    ]


def _find_run_of_this_change(job: Job, runs: list[Summary]) -> Run | None:
    """Finds the latest run of the same target and test, against the same base."""
    now = job.suite.with_judges(job.baseline.run).blank_run(Origin())
    base = fingerprint_base(job)
    ids = [run.run_id for run in reversed(runs) if run.origin.base_fingerprint == base]
    for run in job.store.load_in_turn(ids):
        # The stored fingerprint covers any key in the address, which this job sees only masked.
        masked = run.fingerprints.model_copy(update={"target": run.target.fingerprint})
        if now.fingerprints in (run.fingerprints, masked):
            return run
    return None


def _ask_for_manual_run(event: Event) -> Finding:
    workflow = posixpath.basename(event.workflow_path or "regress.yml")
    repository = event.repository_url.partition("://")[2].removeprefix("github.com/")
    command = shlex.join(
        [
            *("gh", "workflow", "run", workflow),
            *("--repo", repository),
            *("--ref", event.base_branch or ""),
            *("-f", f"pull_request={event.pr}@{event.commit}"),
        ]
    )
    return _warning(
        "A maintainer who has read this commit can have its prompt and cases evaluated with "
        f"`{command}`. When that run has ended, run this job again."
    )


def _report_not_evaluated(job: Job, findings: list[Finding]) -> Report:
    outsider = job.event.outsider
    if outsider == "Dependabot":
        text = (
            "To have Dependabot's changes evaluated, add the key under the same name to the "
            "repository's Dependabot secrets."
        )
        findings = [_warning(text), *findings]
    headline = (
        f"Not evaluated: GitHub gives no secrets to a run from {outsider}. "
        "The suite's files are valid."
    )
    verdict = Verdict(status="not_evaluated", headline=headline, findings=findings)
    return Report(job.suite.name, verdict)


def _warning(text: str) -> Finding:
    return Finding(level="warn", text=text)
