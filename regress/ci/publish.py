"""Telling everyone. Whatever is refused here is a warning, and never changes the verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from regress.ci.console import Console
from regress.ci.deploy import deployment
from regress.ci.event import Event
from regress.ci.inputs import Inputs
from regress.ci.runner import tell_the_runner
from regress.ci.slack import alert
from regress.ci.workspace import Workspace
from regress.records.formats import CHART, REPORT, run_files
from regress.records.run import Run
from regress.records.verdict import note, quoted
from regress.report import html, junit, markdown
from regress.report.view import Report, dashboard_link
from regress.store.branch import BranchStore, Files
from regress.store.git import GitError
from regress.store.names import branch_folder
from regress.suite.suite import Suite

JUNIT = "junit.xml"


@dataclass
class Publisher:
    env: Mapping[str, str]
    console: Console
    event: Event
    inputs: Inputs
    workspace: Workspace
    # Both are known once a run is stored.
    prompt_path: str | None = None
    report_path: str = ""

    def store(
        self, store: BranchStore, suite: Suite, report: Report, run: Run, base: Run | None
    ) -> Report:
        """Returns the report as others may see it, with links to what was stored."""
        from regress.report import chart

        prompt = suite.target.prompt_path
        self.prompt_path = suite.files.show(prompt) if prompt else self.workspace.suite_path
        files = {REPORT: html.render(report, run), JUNIT: junit.render(report)}
        if not suite.config.store_text:
            run, base = run.without_text(), base and base.without_text()
            report = replace(report, run=run, verdict=run.verdict)
        has_figures = run.verdict.status != "error" or run.verdict.comparison
        image = {CHART: chart.render(report)} if has_figures else {}
        try:
            self.report_path = f"{self.workspace.write_report(run.suite, files | image)}/{REPORT}"
        except OSError as error:
            report = self._warned(report, "The report was not written", str(error))

        folder = branch_folder(run)
        stored = {f"{folder}/{name}": content for name, content in (run_files(run) | image).items()}
        if base:
            stored |= {
                f"{branch_folder(base)}/{name}": content
                for name, content in run_files(base).items()
            }

        def with_dashboard() -> Files:
            return {**stored, **(deployment(store, run) if run.origin.on_default_branch else {})}

        try:
            commit = store.commit(
                f"{run.suite}: {run.verdict.status}, {run.run_id}", with_dashboard
            )
        except GitError as error:
            return self._warned(report, "The run was not stored", str(error))
        url = self.event.repository_url
        links = {"Stored run": f"{url}/tree/{commit}/{folder}"}
        if self.inputs.dashboard_url:
            links = {"Dashboard": dashboard_link(self.inputs.dashboard_url, run), **links}
        # This form of link works in private repositories too, and a commit's is never stale.
        chart_url = f"{url}/blob/{commit}/{folder}/{CHART}?raw=true" if image else None
        return replace(report, links=links, chart_url=chart_url)

    def announce(self, report: Report, *, is_news: bool) -> None:
        """Unless it is news, no one is alerted, and a comment is only corrected if there is one."""
        event, report = self.event, self.console.without_secrets(report)
        report = replace(report, links=report.links | {"Job log": event.origin().job_url or ""})
        speaks = not self.inputs.only_screens
        can_write = not event.outsider or report.run is not None
        if event.pr and self.inputs.comment and speaks and can_write:
            from regress.ci.pull_request import GitHubError, PullRequest

            body = markdown.render(report)
            try:
                PullRequest(event, self.inputs.github_token).keep_comment(
                    report.suite, body, create=is_news
                )
            except GitHubError as error:
                report = self._warned(report, "The comment was not posted", str(error))
        name, path = (
            ("Pull request", f"pull/{event.pr}")
            if event.pr
            else ("Commit", f"commit/{event.commit}")
        )
        links = {name: f"{event.repository_url}/{path}", **report.links}
        if (
            is_news
            and speaks
            and (problem := alert(self.inputs.slack_webhook_url, replace(report, links=links)))
        ):
            report = self._warned(report, "The alert was not sent", problem)
        tell_the_runner(self.env, self.console, report, self.prompt_path, self.report_path)

    def _warned(self, report: Report, what: str, why: str) -> Report:
        why = self.console.secrets.hide(why)
        self.console.annotate("warning", f"{what}. {why}")
        text = f"{what}: {quoted(why, 400)}"
        findings = [*report.verdict.findings, note(text)]
        return replace(report, verdict=report.verdict.model_copy(update={"findings": findings}))
