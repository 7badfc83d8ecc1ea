"""A maintainer's manual run, which evaluates one commit of a pull request as data.

The job's checkout is the base branch. Only the prompt and the cases are taken from the commit.
"""

import posixpath
from dataclasses import dataclass, replace

from regress.ci.forks import limits
from regress.ci.forks.attachments import without_new_attachments
from regress.ci.forks.files import DataFiles, MergedFiles
from regress.ci.github.event import Event
from regress.ci.github.inputs import Inputs
from regress.ci.job import Job
from regress.ci.step import LABEL
from regress.files.access import EditedFiles, Files
from regress.records.base import fingerprint
from regress.records.case import TOOL_RESULT
from regress.records.errors import CannotEvaluateError, UsageError
from regress.records.run import Run
from regress.records.verdict import Verdict, note, quoted
from regress.suite.load import load_suite
from regress.suite.readers import read_suite_data
from regress.suite.suite import Suite


def as_pull_request_event(event: Event, inputs: Inputs) -> Event:
    """Turns a manual run's event into that of the pull request that `pull_request` names."""
    if inputs.pull_request is None:
        return event
    number, commit = inputs.pull_request
    if event.name != "workflow_dispatch":
        raise UsageError(
            f"`pull_request` is only for a manual run, and this event is `{event.name}`. "
            "Give it as `${{ inputs.pull_request }}`, which is empty in any other run."
        )
    if inputs.accept:
        raise UsageError(f"Leave out `accept`. The label `{LABEL}` accepts a pull request's drop.")
    # This imports PyGithub, which a push does not need.
    from regress.ci.github.pull_request import GitHubError, PullRequest

    try:
        pull = PullRequest(replace(event, pr=number), inputs.github_token).read_state()
    except GitHubError as error:
        if error.status == 404:
            raise UsageError(f"Pull request {number} was not found. {error}") from None
        raise CannotEvaluateError(f"Pull request {number} could not be read. {error}") from None
    if not pull.is_open:
        raise UsageError(f"Pull request {number} is closed, so there is nothing to evaluate.")
    if pull.head != commit:
        raise UsageError(
            f"{commit} is not the latest commit of pull request {number}. If its author has pushed "
            "since, read the new commits, and take the command from their job."
        )
    if pull.base_branch != event.branch:
        raise UsageError(
            f"Pull request {number} would be merged into {quoted(pull.base_branch)}, so run the "
            "workflow on that branch, by giving it to `--ref`."
        )
    return replace(
        event,
        name="pull_request",
        commit=commit,
        branch=pull.head_branch,
        pr=number,
        base_commit=event.commit,
        base_branch=event.branch,
        labels=pull.labels,
        is_manual=True,
    )


@dataclass(frozen=True)
class ManualRun:
    # Its suite is the base's, with the pull request's prompt and cases.
    job: Job
    # The parts of the change that this suite leaves out.
    untested: list[str]

    def qualify(self, verdict: Verdict) -> Verdict:
        """Says what was evaluated. A verdict that leaves out part of the change cannot pass."""
        commit = self.job.event.commit
        text = (
            f"A maintainer had commit {quoted(commit)} evaluated. Its prompt and cases were read "
            "as data, with the base's suite file, model, parameters and code."
        )
        findings = [note(text), *verdict.findings]
        if verdict.status == "fail":
            text = f"The label `{LABEL}` counts only once the manual run is repeated."
            findings.append(note(text))
        if not self.untested:
            return verdict.model_copy(update={"findings": findings})
        findings.insert(0, limits.warn_of_untested(self.untested))
        if verdict.status in ("fail", "error"):
            return verdict.model_copy(update={"findings": findings})
        if verdict.status != "skipped":
            said = note(f"On the prompt and cases alone: {verdict.headline}")
            findings = [findings[0], said, *(f for f in findings[1:] if not f.is_headline)]
        headline = (
            f"Not evaluated in full: the change to {limits.name_all(self.untested)} is untested."
        )
        return verdict.model_copy(
            update={"status": "not_evaluated", "headline": headline, "findings": findings}
        )

    def mark(self, run: Run) -> None:
        """Qualifies the run's verdict, and records what the pull request's own job knows it by."""
        run.verdict = self.qualify(run.verdict)
        run.origin.base_fingerprint = fingerprint_base(self.job)


def fingerprint_base(job: Job) -> str:
    """Hashes the target and the test that the job's change is compared with.

    The endpoint is left out, since its address may hold a key that a fork's job lacks.
    """
    if (base := job.baseline.run) is None:
        return fingerprint(None)
    target = base.target.model_copy(update={"endpoint": None})
    return fingerprint(base.fingerprints.model_dump() | {"target": target.fingerprint})


def prepare_manual_run(job: Job) -> ManualRun:
    """Reads the pull request's commit, given a job whose suite is the base's."""
    base = job.suite
    if problem := limits.explain_unfit_target(base):
        raise UsageError(problem)
    proposed, untested = _read_proposed_suite(job)
    suite = _take_prompt_and_cases(base, proposed, DataFiles(job.workspace, proposed.files))
    return ManualRun(replace(job, suite=without_new_attachments(base, suite)), untested)


def is_left_unchanged(job: Job) -> bool:
    """Whether the pull request changes nothing that the job's suite, the base's, depends on."""
    proposed, untested = _read_proposed_suite(job)
    base = job.suite
    return not untested and proposed.target.same_as(base.target) and proposed.cases == base.cases


def _read_proposed_suite(job: Job) -> tuple[Suite, list[str]]:
    """Returns the suite with the pull request's files, and the changed parts that are not data."""
    event, workspace, base = job.event, job.workspace, job.suite
    if workspace.commit != event.base_commit:
        raise UsageError(
            "With `pull_request`, the checkout must be the base branch, since its code is run. "
            "Take `ref` and `repository` out of the actions/checkout step."
        )
    merged = MergedFiles(job.commits, workspace, event.base_commit or "", event.commit)
    name, untested = posixpath.basename(workspace.suite_path), []
    files: Files = merged
    # A SKILL.md or a `.prompt.yml` that is a whole suite holds the prompt, so it has to be read.
    if name not in (base.config.prompt, *base.config.datasets):
        files = EditedFiles(merged, {name: base.files.text(name)})
        if not _has_same_settings(base.files, merged, name):
            untested.append(limits.SUITE_FILE)
    proposed = load_suite(files, workspace.suite_path, base.overrides)
    if (proposed.target.kind, proposed.config.dataset) != (base.target.kind, base.config.dataset):
        raise UsageError(limits.warn_of_untested([limits.SUITE_FILE]).text)
    untested += limits.list_untested_parts(base, proposed)
    if (path := event.workflow_path) and merged.tree.get(path) != workspace.tracked.get(path):
        untested.append(limits.WORKFLOW)
    return proposed, untested


def _has_same_settings(base: Files, merged: Files, name: str) -> bool:
    try:
        return read_suite_data(base, name)[0] == read_suite_data(merged, name)[0]
    except UsageError:
        return False  # The pull request removes the suite file, or leaves it unreadable.


def _take_prompt_and_cases(base: Suite, proposed: Suite, files: Files) -> Suite:
    """Builds the suite to run. Whatever is not named here stays the base's."""
    # The `sources` of recorded outputs are a hash of a column of the cases.
    data = {"prompt": proposed.target.prompt, "sources": proposed.target.sources}
    # The cases name each tool's code by its fingerprint, and only the base's may run.
    code = {
        column: cell
        for column, cell in base.cases[0].values.items()
        if column.startswith(TOOL_RESULT) and isinstance(cell, dict)
    }
    return replace(
        base,
        files=files,
        target=base.target.model_copy(update=data),
        prompt_file=proposed.prompt_file,
        cases=[case.model_copy(update={"values": case.values | code}) for case in proposed.cases],
        columns=proposed.columns,
        input_columns=proposed.input_columns,
        images=proposed.images,
        notices=proposed.notices,
    )
