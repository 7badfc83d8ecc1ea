"""The pull request: its label, our one comment on it, and our suggestions."""

import re
import time
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property, partial
from itertools import accumulate
from typing import NamedTuple, TypeVar

from github import Auth, Github, GithubException, UnknownObjectException
from github.IssueComment import IssueComment
from github.PullRequest import PullRequest as GithubPullRequest
from github.PullRequestComment import PullRequestComment

from regress.ci.github.event import Event
from regress.ci.github.hunks import Span, new_spans
from regress.ci.github.suggestions import Suggestion

ATTEMPTS, RETRY_SECONDS = 3, 0.5
# GitHub asks for a minute's wait when a limit names no time. A spent hourly quota can take longer
# to come back than a job should wait.
RATE_LIMIT_SECONDS, MAX_WAIT_SECONDS = 60, 300
# A comment is marked with as many of its keys as fit in this many bytes.
MAX_MARKER_BYTES = 2800
Comment = TypeVar("Comment", IssueComment, PullRequestComment)
T = TypeVar("T")


class GitHubError(Exception):
    def __init__(self, message: str, status: int | None, wait: float | None = None) -> None:
        """`wait` is the number of seconds until a rate limit lifts."""
        super().__init__(message)
        self.status, self.wait = status, wait

    @property
    def is_transient(self) -> bool:
        if self.wait is not None:
            return self.wait <= MAX_WAIT_SECONDS
        return self.status is None or self.status >= 500


class State(NamedTuple):
    """A pull request as it is now."""

    is_open: bool
    is_merged: bool
    head: str
    head_branch: str
    base_branch: str
    labels: tuple[str, ...]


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

    def read_state(self) -> State:
        def read() -> State:
            pull = self._pull()
            return State(
                is_open=pull.state == "open",
                is_merged=pull.merged,
                head=pull.head.sha,
                head_branch=pull.head.ref,
                base_branch=pull.base.ref,
                labels=tuple(label.name for label in pull.labels),
            )

        return _with_retries(read)

    def labelled_at(self, label: str) -> datetime | None:
        def list_times() -> list[datetime]:
            events = self._pull().get_issue_events()
            return [
                e.created_at
                for e in events
                if e.event == "labeled" and e.label and e.label.name == label
            ]

        return max(_with_retries(list_times), default=None)

    def keep_comment(self, keys: Sequence[str], body: str, *, create: bool) -> None:
        """Updates the one comment that has any of these keys. If none has, it posts with `create`.

        A suite's key is its name. A step of many suites has their names, and a key for each line of
        its `config`.
        """
        _with_retries(lambda: self._write(keys, body, create=create))

    def keep_suggestions(self, by_suite: Mapping[str, Sequence[Suggestion]]) -> None:
        """Posts those suggestions that lie inside the diff, and removes these suites' others."""
        wanted = [
            suggestion._replace(body=f"<!-- regress-fix:{suite} -->\n{suggestion.body}")
            for suite, suggestions in by_suite.items()
            for suggestion in suggestions
        ]
        _with_retries(lambda: self._suggest(list(by_suite), wanted))

    def _write(self, keys: Sequence[str], body: str, *, create: bool) -> None:
        commit = f"<!-- commit:{self._event.commit} -->\n"
        ends = list(accumulate(len(key.encode()) + 1 for key in keys))
        marker = " ".join(keys[: bisect(ends, MAX_MARKER_BYTES)])
        stamped = f"<!-- regress:{marker} -->\n{commit}"
        comments = self._our_comments(self._pull().get_issue_comments(), "regress", keys)
        if not (comments or create):
            return
        is_outdated = self._pull().head.sha != self._event.commit
        if not (comments or is_outdated):
            self._pull().create_issue_comment(stamped + body)
            # Another job may have posted at the same moment.
            comments = self._our_comments(self._pull().get_issue_comments(), "regress", keys)
        if not comments or (is_outdated and commit not in comments[0].body):
            return
        kept, *extras = comments
        if kept.body.rstrip() != (stamped + body).rstrip():
            kept.edit(stamped + body)
        for extra in extras:
            extra.delete()

    def _suggest(self, suites: Sequence[str], wanted: Sequence[Suggestion]) -> None:
        missing = self._reconcile(suites, wanted)
        if not missing:
            return
        hunks = {file.filename: new_spans(file.patch or "") for file in self._pull().get_files()}
        refusal = None
        for path, span, body in missing:
            if any(hunk.holds(span) for hunk in hunks.get(path, ())):
                try:
                    self._post(path, span, body)
                except GithubException as error:
                    if _find_rate_limit_wait(error) is not None:
                        raise
                    refusal = error  # The others may still be taken.
        self._reconcile(suites, wanted)  # Another job may have posted at the same moment.
        if refusal:
            raise refusal

    def _reconcile(self, suites: Sequence[str], wanted: Sequence[Suggestion]) -> list[Suggestion]:
        """Corrects or removes the suggestions that are there, and returns those that are not."""
        comments = self._our_comments(self._pull().get_review_comments(), "regress-fix", suites)
        # Asked after the listing, so that none of those comments is a newer head's.
        if not (comments or wanted) or self._pull().head.sha != self._event.commit:
            return []
        # Where several suites blame the same lines, the first one's suggestion is kept.
        missing = {(one.path, one.span): one for one in reversed(wanted)}
        for comment in comments:
            # An outdated comment has no line, and so matches none.
            span = Span(comment.start_line or comment.line, comment.line)
            kept = missing.pop((comment.path, span), None)
            with suppress(UnknownObjectException):  # Another job has removed it.
                if kept is None:
                    comment.delete()
                elif comment.body.rstrip() != kept.body.rstrip():
                    comment.edit(kept.body)
        return list(reversed(missing.values()))

    def _post(self, path: str, span: Span, body: str) -> None:
        post = partial(self._pull().create_review_comment, body, self._event.commit, path)
        if span.first == span.last:
            # GitHub refuses a range that starts on its last line.
            post(line=span.last, side="RIGHT")
        else:
            post(line=span.last, side="RIGHT", start_line=span.first, start_side="RIGHT")

    def _our_comments(
        self, comments: Iterable[Comment], kind: str, keys: Sequence[str]
    ) -> list[Comment]:
        marker = re.compile(rf"<!-- {kind}:(.+?) -->\r?\n")
        marked = [
            c for c in comments if (m := marker.match(c.body)) and set(m[1].split()) & set(keys)
        ]
        return [comment for comment in marked if comment.user and self._is_me(comment.user.login)]

    def _is_me(self, login: str) -> bool:
        return login == self._login if self._login else login.endswith("[bot]")

    @cached_property
    def _login(self) -> str | None:
        """The token's user. GITHUB_TOKEN and an App's token may not ask for it, and give None."""
        try:
            return self._github.get_user().login
        except GithubException as error:
            if error.status != 403 or _find_rate_limit_wait(error) is not None:
                raise
            return None

    def _pull(self) -> GithubPullRequest:
        return self._github.get_repo(self._event.repository).get_pull(self._event.pr or 0)


def _with_retries(request: Callable[[], T]) -> T:
    for attempt in range(1, ATTEMPTS):
        try:
            with _explaining_errors():
                return request()
        except GitHubError as error:
            # A POST that failed may still have landed; the next attempt looks before it posts.
            if not error.is_transient:
                raise
            time.sleep(max(RETRY_SECONDS * attempt, error.wait or 0))
    with _explaining_errors():
        return request()


def _find_rate_limit_wait(error: GithubException) -> float | None:
    """Returns the seconds that GitHub asks us to wait, or None if the error is no rate limit."""
    if error.status not in (403, 429):
        return None
    headers = {name.lower(): str(value) for name, value in (error.headers or {}).items()}
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        # The time is in whole seconds, so one more is added.
        return max(int(reset) - time.time(), 0) + 1
    is_limit = error.status == 429 or "rate limit" in str(error.data).lower()
    return RATE_LIMIT_SECONDS if is_limit else None


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        said = str(error.data.get("message", "") if isinstance(error.data, dict) else "")
        advice, wait = "", _find_rate_limit_wait(error)
        if wait is not None:
            advice = f" Its rate limit lifts in {wait:,.0f} s. Run the job again then."
        elif error.status in (401, 403, 404):
            advice = " Give the job the permission `pull-requests: write`."
        message = f"GitHub answered {error.status} {said}.{advice}"
        raise GitHubError(message, error.status, wait) from None
    except Exception as error:  # On a reply that it does not expect, PyGithub may raise anything.
        raise GitHubError(f"GitHub gave no usable reply ({type(error).__name__}).", None) from None
