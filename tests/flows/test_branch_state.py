"""The badge, the data branch's README and the dashboard agree on the default branch's state."""

from xml.etree import ElementTree

import pytest
import streamlit as st

from dashboard import history
from dashboard.archive import Archive
from regress.store.git import GitError
from tests.support.data_branch import branch_of, content
from tests.support.model import case_number, error
from tests.support.project import KEY, breaking
from tests.support.repository import git
from tests.support.screen import Screen

pytestmark = pytest.mark.usefixtures("screening_gate", "no_report")

DAMAGE = breaking(1, 2, 3, 4)
MARKUP = "<img src=x> **bold** [a](b) :red[c] $x$"
OUTAGE = "latest run could not be evaluated"


@pytest.fixture
def repo(repo, impatient, monkeypatch):
    monkeypatch.setenv("REGRESS_REPO", str(repo.remote))
    repo.suite(name="mail")
    yield repo
    st.cache_resource.clear()


def in_an_outage(repo, job, cases=range(20), **inputs):
    repo.model.intercept = lambda r: error(500, "Down") if case_number(r) in cases else None
    assert job.run(**inputs).outcome == (3, "error")
    repo.model.intercept = lambda request: None
    return job


def views(repo):
    st.cache_resource.clear()
    badge = ElementTree.fromstring(content(repo, "status/mail.svg"))
    card = Screen("overview").text.partition("Recent runs")[0]
    return " ".join(badge.itertext()), content(repo, "README.md"), card


def assert_shown(repo, job, *, outage=False):
    run, (badge, readme, card) = repo.stored(job), views(repo)
    rate, day = f"{run.screened.rate:.1%}", f"{run.created_at:%Y-%m-%d}"
    assert f"pass rate: {rate}" in badge
    assert ("regression" in badge) == (run.verdict.status == "fail")
    assert f"{run.run_id}/chart.png" in readme
    assert f"{rate} of 20 cases pass on trunk" in card
    assert run.origin.commit[:7] in card
    assert [OUTAGE in view for view in (badge, readme, card)] == [outage] * 3
    assert [day in view for view in (badge, readme, card)] == [outage, True, True]


def plotted(repo):
    archive = Archive(branch_of(repo))
    archive.refresh()
    return [step.rate for step in history.trend(archive, "mail", 50)]


def force_push(repo, commit):
    before = repo.git("rev-parse", "HEAD")
    repo.git("reset", "--quiet", "--hard", commit)
    git(repo.remote, "update-ref", f"refs/kept/{before}", before)
    git(repo.remote, "update-ref", "refs/heads/trunk", commit)
    return repo.event("push", before=before)


def test_a_rerun_of_an_older_job_is_not_the_state(repo):
    repo.start_with_baseline()
    older = in_an_outage(repo, repo.push("Reworded."))
    red = repo.push(DAMAGE).run()
    assert older.run().outcome == (0, "pass")
    assert repo.stored(older).origin.later_commits == [repo.stored(red).origin.commit]
    assert_shown(repo, red)
    assert plotted(repo) == [1, 0.8]


def test_an_older_jobs_outage_is_not_the_latest_run(repo):
    older = repo.push()
    red = repo.push(DAMAGE).run()
    in_an_outage(repo, older)
    assert_shown(repo, red)


def test_an_older_commit_is_the_state_while_no_later_one_is_evaluated(repo):
    repo.start_with_baseline()
    slow = repo.push(DAMAGE)
    in_an_outage(repo, repo.push("Fixed."))
    assert_shown(repo, slow.run(), outage=True)


def test_a_later_commits_run_is_found_behind_many_commits_without_one(repo, monkeypatch):
    monkeypatch.setattr("regress.ci.branch_position.DEPTHS", (2, 50))
    monkeypatch.setattr("regress.ci.branch_position.NEWEST_COMMITS", 1)
    older = repo.push()
    red = repo.push(DAMAGE).run()
    *_, tip = [repo.commit() for _ in range(4)]
    assert repo.stored(older.run()).origin.later_commits == [tip, repo.stored(red).origin.commit]
    assert_shown(repo, red)


def test_a_branch_that_cannot_be_listed_is_a_warning(repo, monkeypatch):
    def refuse(*_):
        raise GitError("git failed")

    monkeypatch.setattr("regress.store.commits.Commits._on_branch", refuse)
    job = repo.push().run()
    assert (job.outcome, "Could not look for later" in job.result.log) == ((0, "pass"), True)
    assert_shown(repo, job)


def test_trials_are_not_the_state(repo):
    first = repo.start_with_baseline()
    red = repo.push(DAMAGE).run()
    trial = repo.event("workflow_dispatch").run(model="big")
    pinned = repo.event("schedule").run(baseline_run=trial.outputs["run_id"])
    for run in map(repo.stored, (trial, pinned)):
        assert (run.origin.trial, run.may_be_baseline) == (True, False)
    in_an_outage(repo, repo.event("schedule"), model="big")
    assert_shown(repo, red)
    assert plotted(repo) == [1, 0.8]
    assert sum(row[2].startswith("Experiment") for row in Screen("overview").rows[1:]) == 3
    assert_shown(repo, repo.event("schedule").run(baseline_run=first))


def test_a_manual_run_that_is_accepted_is_the_state(repo):
    repo.start_with_baseline()
    repo.model.degraded["big"] = range(4)
    assert_shown(repo, repo.event("workflow_dispatch").run(model="big", accept="true"))


@pytest.mark.parametrize(
    ("prompt", "cases"),
    [("Reworded.", range(10, 20)), (DAMAGE, range(20))],
    ids=["green and partial", "red and total"],
)
def test_an_outage_is_shown_beside_the_last_known_state(repo, prompt, cases):
    repo.start_with_baseline()
    known = repo.push(prompt).run()
    night = in_an_outage(repo, repo.event("schedule"), cases)
    assert_shown(repo, known, outage=True)
    assert len(plotted(repo)) == 2
    assert_shown(repo, night.run())


def test_a_stored_outage_is_small_opens_everywhere_and_is_no_baseline(repo):
    first = repo.start_with_baseline()
    repo.model.intercept = lambda request: error(401, f"Bad key {KEY} {MARKUP}")
    assert repo.push(DAMAGE).run().outcome == (3, "error")
    store = branch_of(repo)
    outage = store.load(list(store.results)[-1])
    assert (outage.verdict.status, outage.may_be_baseline, outage.cases) == ("error", False, [])
    assert KEY not in git(repo.remote, "log", "-p", "regress-data", "--", "data", "status", "*.md")
    for page in ("overview", "trends", "compare", "cases"):
        screen = Screen(page, run=outage.run_id)
        assert not any("<img src=x" in part.proto.body for part in screen.app.get("html"))
    Screen("compare", run=outage.run_id, baseline=first)
    assert "<img" not in "".join(content(repo, "README.md").split("`")[::2])
    repo.model.intercept = lambda request: None
    again = repo.stored(repo.push().run())
    assert again.verdict.status == "fail"
    assert again.verdict.comparison.baseline_run_id == first


def test_an_outage_stores_no_quoted_case_where_no_text_is_stored(repo):
    repo.suite(name="mail", store_text=False)
    repo.model.intercept = lambda request: error(401, "Refused: question 1")
    assert repo.push().run().outcome == (3, "error")
    assert all(OUTAGE in view for view in views(repo))
    assert "question 1" not in git(repo.remote, "log", "-p", "regress-data")


def test_a_key_that_goes_missing_is_shown_as_an_outage(repo):
    known = repo.push().run()
    inputs = {"openai_base_url": "https://models.example.test/v1", "openai_api_key": ""}
    assert repo.push("Reworded.").run(**inputs).outcome == (2, "error")
    assert_shown(repo, known, outage=True)


def test_an_outage_off_the_default_branch_stores_nothing(repo):
    repo.start_with_baseline()
    stored = repo.data_files()
    repo.branch()
    repo.model.intercept = lambda request: error(401, "Refused")
    assert repo.pull_request(DAMAGE).run().outcome == repo.push().run().outcome == (3, "error")
    assert repo.data_files() == stored


def test_an_outage_that_cannot_be_stored_keeps_its_own_message(repo):
    repo.start_with_baseline()
    job = repo.push(DAMAGE)
    git(repo.remote, "config", "receive.hideRefs", "refs/heads/regress-data")
    repo.model.intercept = lambda request: error(401, "Refused")
    assert job.run().outcome == (3, "error")
    assert ("refused the key" in job.summary, "not stored" in job.result.log) == (True, True)


def test_the_state_follows_force_pushes_back_and_forth(repo):
    repo.start_with_baseline(DAMAGE)
    good, bad = repo.git("rev-parse", "HEAD~", "HEAD").split()
    night = repo.event("schedule")
    back = force_push(repo, good).run()
    assert (back.outcome, night.run().outcome) == ((0, "pass"), (1, "fail"))
    assert_shown(repo, back)
    forth = force_push(repo, bad).run()
    assert forth.outcome == (1, "fail")
    assert_shown(repo, forth)


def test_a_force_push_clears_the_outage_of_the_commit_that_it_drops(repo):
    repo.start_with_baseline()
    good = repo.git("rev-parse", "HEAD")
    in_an_outage(repo, repo.push("Reworded."))
    assert_shown(repo, force_push(repo, good).run())


def test_unchanged_pushes_are_still_skipped(repo):
    first = repo.push().run()
    in_an_outage(repo, repo.event("schedule"))
    assert repo.push().run().outcome == (0, "skipped")
    repo.push(DAMAGE).run()
    assert first.run().outcome == (0, "skipped")
