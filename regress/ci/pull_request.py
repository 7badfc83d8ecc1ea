"""The pull request: its label, and our one comment on it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property

from github import Auth, Github, GithubException
from github.IssueComment import IssueComment
from github.PullRequest import PullRequest as GithubPullRequest

from regress.ci.event import Event

ATTEMPTS, RETRY_SECONDS = 3, 0.5


class GitHubError(Exception):
    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.is_transient = status is None or status >= 500


class PullRequest:
    def __init__(self, event: Event, token: str | None) -> None:
        self._event = event
        # PyGithub's own retry repeats a POST, which can leave two comments.
        self._github = Github(
            auth=Auth.Token(token) if token else None,
            base_url=event.api_url,
            per_page=100,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            lazy=True,
        )

    def labels(self) -> list[str]:
        with _explained():
            return [label.name for label in self._pull().labels]

    def labelled_at(self, label: str) -> datetime | None:
        with _explained():
            events = self._pull().get_issue_events()
            times = [
                e.created_at
                for e in events
                if e.event == "labeled" and e.label and e.label.name == label
            ]
        return max(times, default=None)

    def keep_comment(self, suite: str, body: str, *, create: bool) -> None:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with _explained():
                    self._write(f"<!-- regress:{suite} -->\n", body, create=create)
                return
            except GitHubError as error:
                # A POST that failed may still have landed; the next attempt looks before it posts.
                if attempt == ATTEMPTS or not error.is_transient:
                    raise
                time.sleep(RETRY_SECONDS * attempt)

    def _write(self, marker: str, body: str, *, create: bool) -> None:
        stamped = f"{marker}<!-- commit:{self._event.commit} -->\n"
        comments = self._ours(marker)
        if not (comments or create):
            return
        is_outdated = self._pull().head.sha != self._event.commit
        if not (comments or is_outdated):
            self._pull().create_issue_comment(stamped + body)
            comments = self._ours(marker)  # Another job may have posted at the same moment.
        if not comments or (is_outdated and not comments[0].body.startswith(stamped)):
            return
        kept, *extras = comments
        if kept.body.rstrip() != (stamped + body).rstrip():
            kept.edit(stamped + body)
        for extra in extras:
            extra.delete()

    def _ours(self, marker: str) -> list[IssueComment]:
        marked = [
            c
            for c in self._pull().get_issue_comments()
            if c.body.replace("\r", "").startswith(marker)
        ]
        return [comment for comment in marked if comment.user and self._is_me(comment.user.login)]

    def _is_me(self, login: str) -> bool:
        return login == self._login if self._login else login.endswith("[bot]")

    @cached_property
    def _login(self) -> str | None:
        """None for GITHUB_TOKEN and for an App's token, which may not ask who they are."""
        try:
            return self._github.get_user().login
        except GithubException as error:
            if error.status != 403:
                raise
            return None

    def _pull(self) -> GithubPullRequest:
        return self._github.get_repo(self._event.repository).get_pull(self._event.pr or 0)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        said = str(error.data.get("message", "") if isinstance(error.data, dict) else "")
        advice = ""
        if error.status in (401, 403, 404) and "rate limit" not in said:
            advice = " Give the job the permission `pull-requests: write`."
        raise GitHubError(f"GitHub answered {error.status} {said}.{advice}", error.status) from None
    except Exception as error:  # On a reply that it does not expect, PyGithub may raise anything.
        raise GitHubError(f"GitHub gave no usable reply ({type(error).__name__}).", None) from None
