"""GitHub's rate limit is waited for, and labels that could not be read are never assumed."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from regress.ci.github.event import Event
from regress.ci.github.label import read_label
from regress.ci.github.pull_request import GitHubError, PullRequest
from tests.support.github import REPOSITORY, TOKEN
from tests.support.server import Response

NOW = 1_000
SPENT = {"x-ratelimit-remaining": 0}


@pytest.fixture
def waits(monkeypatch):
    waited = []
    clock = SimpleNamespace(sleep=waited.append, time=lambda: NOW)
    monkeypatch.setattr("regress.ci.github.pull_request.time", clock)
    return waited


@pytest.fixture
def event(github):
    github.heads[1] = head = "a" * 40
    return Event("pull_request", Path(), REPOSITORY, "", github.api_url, "1", head, None, None, 1)


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (403, {"Retry-After": 7}, 7),
        (429, SPENT | {"x-ratelimit-reset": NOW + 20}, 21),
        (403, {}, 60),
    ],
)
def test_the_comment_and_the_label_wait_as_long_as_github_asks(
    github, event, waits, status, headers, seconds
):
    limit = Response(status, {"message": "You have exceeded a secondary rate limit"}, headers)
    github.intercept = lambda request: None if waits else limit
    PullRequest(event, TOKEN).keep_comment(["suite"], "Hello", create=True)
    assert (waits, len(github.bodies())) == ([seconds], 1)
    waits.clear()
    github.label(1, "ok")
    assert read_label(event, TOKEN, "ok").is_on
    assert waits == [seconds]


def test_a_limit_that_lifts_too_late_is_not_waited_for(github, event, waits):
    headers = SPENT | {"x-ratelimit-reset": NOW + 1_799}
    github.intercept = lambda request: Response(403, {"message": "Slow down"}, headers)
    with pytest.raises(GitHubError, match="lifts in 1,800 s"):
        PullRequest(event, TOKEN).keep_comment(["suite"], "Hello", create=True)
    assert not waits


@pytest.mark.parametrize("is_rerun", [False, True])
def test_a_rerun_does_not_trust_its_events_labels(github, event, waits, is_rerun):
    github.intercept = lambda request: Response(503, {"message": "Down"})
    label = read_label(replace(event, labels=("ok",), is_rerun=is_rerun), TOKEN, "ok")
    assert label.is_on is not is_rerun
    assert "could not be read" in label.notes[0].text
