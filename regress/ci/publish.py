"""Storing a job's runs, and reporting them to the pull request, Slack and the runner.

If any of them refuses, that is a warning, and never changes the verdict.
"""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from regress.alerts import alert
from regress.ci.deploy import plan_deployment
from regress.ci.github.event import Event
from regress.ci.github.hunks import Span
from regress.ci.github.inputs import Inputs
from regress.ci.github.runner import Place, Pointers, report_to_runner
from regress.ci.github.suggestions import Versions, guilty_files, suggestions
from regress.ci.job import Job
from regress.ci.workspace import Workspace
from regress.console import Console
from regress.records.base import fingerprint
from regress.records.errors import UsageError
from regress.records.formats import CHART, FIX, REPORT
from regress.records.run import Run
from regress.records.verdict import Finding, note, quoted
from regress.report.formats import html, junit
from regress.report.formats.overview import render_markdown
from regress.report.overview import Overview
from regress.report.view import Report, build_dashboard_link
from regress.store.branch import BranchStore, Files
from regress.store.git import GitError
from regress.store.names import branch_files, branch_folder

JUNIT = "junit.xml"


class Staged(NamedTuple):
    """A run that is ready to be committed."""

    report: Report
    run: Run
    # By their paths on the data branch.
    files: dict[str, bytes]


@dataclass
class _Written:
    """What is known of a suite once its run is staged."""

    prompt_path: str | None = None
    report_path: str = ""
    # The files that hold guilty edits, or None if they could not be read.
    guilty_files: dict[str, Versions] | None = field(default_factory=dict)


@dataclass
class Publisher:
    env: Mapping[str, str]
    console: Console
    event: Event
    inputs: Inputs
    workspace: Workspace
    # By the suite's name.
    _written: defaultdict[str, _Written] = field(default_factory=lambda: defaultdict(_Written))

    def stage(self, job: Job, run: Run, base: Run | None) -> Staged:
        """Writes the suite's report folder, and prepares the files that `commit` stores."""
        from regress.report.formats import chart

        suite, blame, known = job.suite, run.verdict.blame, self._written[job.suite.name]
        prompt = suite.target.prompt_path
        known.prompt_path = suite.files.show(prompt) if prompt else job.workspace.suite_path
        address = self.inputs.dashboard_url
        dashboard = {"Dashboard": build_dashboard_link(address, run)} if address else {}
        trend, before = job.baseline.lineage.runs, base or job.baseline.run
        report = Report(suite.name, run.verdict, run, trend, dashboard, baseline=before)
        shown = self.console.without_secrets(report)
        files = {REPORT: html.render(shown, shown.run or run), JUNIT: junit.render(shown)}
        files |= {FIX: blame.patch.encode()} if blame and blame.patch else {}
        report = replace(report, command=_command_to_reproduce(job, run))
        if not suite.config.store_text:
            run, base = run.without_text(), base and base.without_text()
            old = report.baseline and report.baseline.without_text()
            report = replace(report, run=run, verdict=run.verdict, baseline=old)
        has_figures = run.cases and (run.verdict.status != "error" or run.verdict.comparison)
        image = {CHART: chart.render(report)} if has_figures else {}
        try:
            written = self.workspace.write_report(run.suite, files | image)
            known.report_path = f"{written}/{REPORT}"
            report = replace(report, fix_path=f"{written}/{FIX}" if FIX in files else None)
        except OSError as error:
            report = report.noting(self._warn("The report was not written", str(error)))
        try:
            # A suggestion is placed from the test merge, which a manual run has not checked out.
            if self.event.pr and not self.event.is_manual:
                head = self.event.commit
                known.guilty_files = guilty_files(
                    blame,
                    self.workspace.root,
                    head,
                    lambda names: job.commits.at(head).blobs(names),
                )
        except (GitError, OSError) as error:
            known.guilty_files = None
            report = report.noting(self._warn("The pull request's head was not read", str(error)))

        folder = branch_folder(run)
        stored = {f"{folder}/{name}": content for name, content in image.items()}
        for each in filter(None, (run, base)):
            stored |= branch_files(self.console.secrets.hide_in_run(each))
        return Staged(report, run, stored)

    def commit(
        self, store: BranchStore, staged: Mapping[str, Staged], outages: Sequence[Run]
    ) -> dict[str, Report]:
        """Stores all the runs in one commit. Returns the staged reports, with links to them."""
        runs = [*(one.run for one in staged.values()), *outages]
        files = {path: content for one in staged.values() for path, content in one.files.items()}
        for run in outages:
            files |= branch_files(self.console.secrets.hide_in_run(run))
        lines = [f"{run.suite}: {run.verdict.status}, {run.run_id}" for run in runs]
        message = "\n".join([f"{len(runs)} suites", "", *lines] if len(runs) > 1 else lines)

        def with_dashboard() -> Files:
            is_default = self.event.origin().on_default_branch
            return {**files, **(plan_deployment(store, *runs) if is_default else {})}

        try:
            commit = store.commit(message, with_dashboard)
        except GitError as error:
            warning = self._warn("The run was not stored", str(error))
            return {config: one.report.noting(warning) for config, one in staged.items()}
        return {config: self._with_links(one, commit) for config, one in staged.items()}

    def announce(self, overview: Overview) -> None:
        """Comments, alerts Slack, and writes the job's outputs. The reports' secrets are hidden.

        With no news, Slack is not alerted, and a comment is only updated if there is one.
        """
        event, news = self.event, [entry for entry in overview.entries if entry.is_news]
        overview = overview.with_links({"Job log": event.origin().job_url or ""})
        gives_verdict = not self.inputs.only_screens
        can_write = not event.outsider or any(entry.report.run for entry in news)
        if event.pr and self.inputs.comment and gives_verdict and can_write:
            create = bool(news or overview.deleted or overview.left_out)
            overview = self._comment(overview, create=create)
        name, path = (
            ("Pull request", f"pull/{event.pr}")
            if event.pr
            else ("Commit", f"commit/{event.commit}")
        )
        linked = overview.with_links({name: f"{event.repository_url}/{path}"})
        if gives_verdict and (problem := alert(self.inputs.slack_webhook_url, linked)):
            overview = overview.noting(self._warn("The alert was not sent", problem))
        pointers = {}
        for config, report, *_ in overview.entries:
            if not report.fix_path:
                with suppress(OSError):
                    self.workspace.remove_from_report(report.suite, FIX)
            report_path = self._written[report.suite].report_path
            pointers[config] = Pointers(self._annotation_places(report), report_path)
        report_to_runner(self.env, self.console, overview, pointers)

    def _with_links(self, staged: Staged, commit: str) -> Report:
        url, folder = self.event.repository_url, branch_folder(staged.run)
        links = staged.report.links | {"Stored run": f"{url}/tree/{commit}/{folder}"}
        # This form of link works in private repositories too, and a commit's is never stale.
        chart = f"{folder}/{CHART}"
        chart_url = f"{url}/blob/{commit}/{chart}?raw=true" if chart in staged.files else None
        return replace(staged.report, links=links, chart_url=chart_url)

    def _comment(self, overview: Overview, *, create: bool) -> Overview:
        from regress.ci.github.pull_request import GitHubError, PullRequest

        pull_request = PullRequest(self.event, self.inputs.github_token)
        try:
            pull_request.keep_comment(
                self._list_keys(overview), render_markdown(overview), create=create
            )
        except GitHubError as error:
            return overview.noting(self._warn("The comment was not posted", str(error)))
        wanted = {
            entry.name: suggestions(entry.report.blame, files)
            for entry in overview.worst_first
            # With no verdict, nothing says that an earlier suggestion has stopped applying.
            if entry.status not in ("error", "not_evaluated")
            if (files := self._written[entry.name].guilty_files) is not None
        }
        try:
            if wanted:
                pull_request.keep_suggestions(wanted)
        except GitHubError as error:
            return overview.noting(self._warn("The suggested fix was not updated", str(error)))
        return overview

    def _list_keys(self, overview: Overview) -> list[str]:
        """Lists what the step's comment is known by, so that it is found after `config` changes."""
        if overview.only:
            return [overview.only.suite]
        # No suite's name has a `*`, so these keys are never taken for one.
        keys = [f"*{fingerprint([self.inputs.name, line])[:12]}" for line in self.inputs.configs]
        # A suite that does not load may have been given a name that is another step's.
        loaded = (e for e in overview.entries if e.exit_code != UsageError.exit_code)
        return [*sorted(keys), *(entry.report.suite for entry in loaded if entry.has_tests)]

    def _annotation_places(self, report: Report) -> list[Place]:
        known = self._written[report.suite]
        if report.blame is None:
            # An annotation on the prompt would blame this commit for an earlier one's regression.
            return [Place(known.prompt_path)] if report.run and not report.is_inherited else []
        places = []
        for culprit in report.blame.culprits:
            versions = (known.guilty_files or {}).get(culprit.file or "")
            in_head = versions.in_head(Span(*culprit.lines)) if versions and culprit.lines else None
            places.append(Place(culprit.file, in_head or culprit.lines))
        return list(dict.fromkeys(places))

    def _warn(self, what: str, why: str) -> Finding:
        """Annotates the job with a warning, and returns the same as a note for the verdict."""
        why = self.console.secrets.hide(why)
        self.console.annotate("warning", f"{what}. {why}")
        return note(f"{what}: {quoted(why, 400)}")


def _command_to_reproduce(job: Job, run: Run) -> str | None:
    """Returns the command that repeats a red job's comparison, from the repository's root."""
    inputs, workspace, verdict = job.inputs, job.workspace, run.verdict
    if verdict.status != "fail" and not inputs.fails(verdict.status, accepted=run.accepted):
        return None
    if job.event.is_manual:
        return None  # In a checkout of the fork, the command would run its code with your key.
    usual = Inputs()
    # A run of only some cases does not check for drift.
    has_broken = verdict.comparison and verdict.comparison.broken and not verdict.is_about_drift
    flags = {
        "--config": None if workspace.suite_path == usual.config else workspace.suite_path,
        "--prompt": inputs.prompt and workspace.relative(inputs.prompt),
        "--model": inputs.model,
        "--judge-model": inputs.judge_model,
        "--data-branch": None if inputs.data_branch == usual.data_branch else inputs.data_branch,
        "--against": _ref_of_base(job),
        "--only": "broken" if has_broken else None,
    }
    given = (word for flag, value in flags.items() if value for word in (flag, value))
    return shlex.join(["regress", "run", *given])


def _ref_of_base(job: Job) -> str | None:
    event, baseline = job.event, job.baseline
    if baseline.run is None:
        return None
    if event.trigger.has_base_commit and event.base_branch and not baseline.pinned:
        return f"origin/{event.base_branch}"
    return baseline.run.origin.commit
