"""Which run the Action compares with, and when it need not run at all."""

import json
from datetime import timedelta
from hashlib import sha256

import pytest

from tests.support.project import breaking, make_cases
from tests.support.repository import git

pytestmark = pytest.mark.usefixtures("screening_gate", "no_report")

DAMAGE = breaking(1, 2, 3, 4)
LABEL = "regression-accepted"


def baseline_of(repo, job):
    return repo.stored(job).verdict.comparison.baseline_run_id


def test_a_pr_is_compared_with_the_base_it_was_merged_onto(repo):
    repo.start_with_baseline()
    lagging = repo.git("rev-parse", "HEAD")
    repo.branch()
    repo.suite(params={"temperature": 0})
    repo.commit()
    repo.switch()
    merged_onto = repo.push("Second.").run()
    repo.switch("change")
    job = repo.pull_request(base_sha=lagging)
    repo.switch()
    repo.push("Third.").run()
    assert baseline_of(repo, job.run()) == merged_onto.outputs["run_id"]


def test_a_checkout_of_the_prs_head_is_compared_with_the_merge_base(repo):
    forked_from = repo.start_with_baseline()
    repo.branch()
    repo.switch()
    repo.cases(make_cases(25))
    repo.push().run()
    repo.switch("change")
    job = repo.pull_request("Reworded.")
    git(job.workspace, "fetch", "--quiet", "--depth=1", "origin", "change")
    git(job.workspace, "checkout", "--quiet", "FETCH_HEAD")
    assert baseline_of(repo, job.run()) == forked_from


def test_a_baseline_beyond_the_first_fetch_is_found(repo, monkeypatch):
    first = repo.start_with_baseline()
    monkeypatch.setattr("regress.history.lineage.DEPTHS", (2, 50))
    for _ in range(4):
        repo.commit()
    assert baseline_of(repo, repo.push(DAMAGE).run()) == first


def test_a_branchs_runs_never_become_mains_baseline(repo):
    first = repo.start_with_baseline()
    repo.branch()
    repo.push(DAMAGE).run(accept="true")
    repo.switch()
    repo.git("merge", "--ff-only", "change")
    job = repo.push().run()
    assert (job.outcome, baseline_of(repo, job)) == ((1, "fail"), first)


@pytest.mark.usefixtures("confirming_gate")
def test_a_failing_main_stays_red_until_it_is_fixed(repo, model, slack):
    first = repo.start_with_baseline()
    repo.push(DAMAGE).run()
    repo.write("README.md", "Unrelated.")
    assert repo.push().run().outcome == (1, "fail")
    assert (len(model.requests), len(slack.messages)) == (0, 1)
    assert repo.push(f"Reworded. {DAMAGE}").run().outcome == (1, "fail")
    fixed = repo.push("").run()
    assert (fixed.outcome, baseline_of(repo, fixed)) == ((0, "pass"), first)


@pytest.mark.usefixtures("confirming_gate")
def test_a_pr_onto_a_failing_main_answers_only_for_itself(repo):
    red = repo.start_with_baseline(DAMAGE)
    repo.branch()
    job = repo.pull_request(f"Reworded. {DAMAGE}").run()
    assert (job.outcome, baseline_of(repo, job)) == ((0, "warn"), red)
    assert repo.stored(job).verdict.causes == ["drift"]


def test_a_model_changed_only_in_the_workflow_is_noticed(repo, model):
    repo.push().run(model="model-b")
    repo.branch()
    job = repo.pull_request()
    model.degraded["model-c"] = range(4)
    assert job.run(model="model-b").outcome == (0, "skipped")
    assert job.run(model="model-c").outcome == (1, "fail")
    assert "`model-b` to `model-c`" in job.summary


@pytest.mark.parametrize("history", ["none", "stale"])
def test_without_a_run_of_the_base_its_commit_is_evaluated(repo, history):
    if history == "stale":
        repo.push(DAMAGE).run()
    repo.commit("Good.")
    repo.branch()
    job = repo.pull_request(DAMAGE).run()
    assert job.outcome == (1, "fail")
    assert any(f"{baseline_of(repo, job)}/results.json" in path for path in repo.data_files())


def test_a_pr_that_adds_the_suite_says_so(repo, github):
    repo.git("commit", "--allow-empty", "-m", "Start")
    repo.git("push", "origin", "HEAD")
    repo.branch()
    assert repo.pull_request(breaking(1)).run().outcome == (0, "pass")
    assert "adds the suite" in github.bodies()[0]
    assert "1 case not passing" in github.bodies()[0]


def test_an_unrelated_change_is_skipped_and_names_an_unused_prompt(repo, model, github):
    repo.start_with_baseline()
    stored = repo.data_files()
    repo.branch()
    repo.prompt(DAMAGE, "prompts/draft.yaml")
    repo.write("prompts/main.yaml", "# A comment.\nversion_id: v2\nsystem_prompt: 'Answer. '\n")
    job = repo.pull_request().run()
    assert job.outcome == (0, "skipped")
    assert "`prompts/draft.yaml`" in job.summary
    assert repo.squash().run().outcome == (0, "skipped")
    assert (model.requests, github.comments, repo.data_files()) == ([], {}, stored)


def test_a_reverted_pr_is_skipped_and_its_failing_comment_corrected(repo, github):
    repo.start_with_baseline()
    repo.branch()
    repo.pull_request(DAMAGE).run()
    assert repo.pull_request("").run().outcome == (0, "skipped")
    [comment] = github.bodies()
    assert ("Skipped" in comment, "Regression" in comment) == (True, False)


def test_loosening_a_limit_is_not_skipped(repo):
    repo.start_with_baseline()
    repo.branch()
    repo.suite(gate={"fail": 0.5})
    assert repo.pull_request().run().outcome == (0, "warn")


@pytest.mark.usefixtures("confirming_gate")
def test_a_removed_case_is_guarded_even_where_no_text_is_stored(repo):
    repo.suite(store_text=False)
    repo.start_with_baseline()
    repo.branch()
    repo.cases(make_cases(19))
    job = repo.pull_request(breaking(19)).run()
    assert (job.outcome, "breaks 1 case that it also removes" in job.summary) == ((0, "warn"), True)


@pytest.mark.usefixtures("confirming_gate")
def test_a_scheduled_run_fails_on_one_must_pass_case(repo, model):
    cases = make_cases(60)
    repo.cases([cases[0] | {"must_pass": True}, *cases[1:]])
    repo.push().run()
    model.degraded["model-a"] = [0]
    job = repo.event("schedule").run()
    assert (job.outcome, repo.stored(job).verdict.causes) == ((1, "fail"), ["provider"])


@pytest.mark.usefixtures("confirming_gate")
def test_a_scheduled_run_asks_afresh_and_fails_on_a_provider_change(
    repo, model, slack, tmp_path, monkeypatch
):
    monkeypatch.setenv("REGRESS_CACHE_DIR", str(tmp_path / "cache"))
    repo.push().run()
    assert repo.event("schedule").run().outcome == (0, "pass")
    assert len(model.requests) == 20
    model.degraded["model-a"] = range(5)
    job = repo.event("schedule").run()
    assert (job.outcome, repo.stored(job).verdict.causes) == ((1, "fail"), ["provider"])
    assert "provider's model changed" in slack.messages[0]["text"]
    monkeypatch.delenv("REGRESS_CACHE_DIR")
    assert repo.event("schedule").run().outcome == (1, "fail")
    assert repo.event("workflow_dispatch").run(accept="true").outcome == (0, "warn")
    assert repo.event("schedule").run().outcome == (0, "pass")


@pytest.mark.usefixtures("confirming_gate")
def test_the_label_accepts_a_drop_through_the_queue_and_a_squash_merge(repo, github):
    repo.start_with_baseline()
    repo.branch()
    job = repo.pull_request(DAMAGE).run()
    assert repo.merge_group().run().outcome == (1, "fail")
    github.label(1, LABEL)
    assert job.run().outcome == (0, "warn")
    assert "Accepted regression" in github.bodies()[0]
    assert repo.merge_group().run().outcome == (0, "warn")
    landed = repo.squash().run()
    assert landed.outcome == (0, "warn")
    assert repo.stored(landed).anchor_run_id == landed.outputs["run_id"]
    assert repo.stored(landed).accepted_from == [job.outputs["run_id"]]


def test_taking_the_label_off_withdraws_the_acceptance(repo, github):
    repo.start_with_baseline()
    repo.branch()
    github.label(1, LABEL)
    job = repo.pull_request(DAMAGE).run()
    github.labels[1].clear()
    assert (job.run().outcome, repo.stored(job).accepted) == ((1, "fail"), False)


@pytest.mark.usefixtures("confirming_gate")
def test_edits_that_each_break_one_case_fail_once_they_add_up(repo):
    repo.cases(make_cases(60))
    repo.start_with_baseline()
    commits = []
    for edit in range(1, 5):
        assert repo.push(breaking(*range(edit))).run().outcome == (0, "pass")
        commits.append(repo.git("rev-parse", "HEAD")[:7])
    repo.branch()
    job = repo.pull_request(breaking(*range(5))).run()
    assert (job.outcome, repo.stored(job).verdict.causes) == ((1, "fail"), ["drift"])
    for case, commit in enumerate(commits):
        assert f"Commit `{commit}` broke `c{case}`." in job.summary
    assert "This change broke `c4`." in job.summary
    assert "--only" not in job.summary
    assert "the average of the 5 runs before (96.7%)" in job.summary
    assert repo.squash().run().outcome == (1, "fail")


def test_prune_drops_old_pr_runs_and_nothing_else(repo, github):
    first = repo.start_with_baseline()
    repo.branch()
    plain = repo.pull_request(DAMAGE).run().outputs["run_id"]
    repo.pull_request().run(shard="1/2")
    github.label(1, LABEL)
    accepted = repo.pull_request().run().outputs["run_id"]
    assert "Dropped 0" in repo.regress("prune").out
    assert "Would drop 1" in repo.regress("prune", "--older-than", 0, "--dry-run").out
    assert "Dropped 1" in repo.regress("prune", "--older-than", 0).out
    left = " ".join(repo.data_files())
    assert [run_id in left for run_id in (first, plain, accepted)] == [True, False, True]
    assert "shard.json" not in left


@pytest.mark.usefixtures("default_gate")
def test_the_label_covers_no_larger_loss_on_cases_that_still_pass_at_times(repo, github, model):
    repo.start_with_baseline()
    repo.branch()
    github.label(1, LABEL, ago=timedelta(hours=1))
    repo.pull_request(DAMAGE).run()
    wavering = breaking(*range(5, 20), word="wavers")
    job = repo.pull_request(f"{DAMAGE} {wavering}").run()
    assert (job.outcome, len(repo.stored(job).verdict.comparison.broken)) == ((1, "fail"), 4)


@pytest.mark.usefixtures("confirming_gate")
def test_a_harmless_commit_after_a_regression_is_not_blamed(repo):
    repo.start_with_baseline(DAMAGE)
    guilty = repo.git("rev-parse", "HEAD")[:7]
    verdict = repo.stored(repo.push(f"Reworded. {DAMAGE}").run()).verdict
    assert (verdict.status, verdict.causes) == ("fail", [])
    assert verdict.headline.startswith(f"Still red since `{guilty}`: 4 cases broke")
    job = repo.push(f"{DAMAGE} 7 8").run()
    assert repo.stored(job).verdict.causes == ["change"]
    assert repo.stored(job).verdict.headline == (
        f"Regression: this change broke 2 cases, on top of the 4 that commit `{guilty}` had "
        "already broken."
    )
    assert f"Commit `{guilty}` broke `c1`, `c2`, `c3`, `c4`. It changed" in job.summary
    assert "This change broke `c7`, `c8`. It changed" in job.summary
    assert "6 broken cases, 2 of them by this change" in job.summary


@pytest.mark.usefixtures("confirming_gate")
def test_drift_names_each_commit_that_lost_cases(repo):
    repo.cases(make_cases(50))
    repo.start_with_baseline()
    commits = [repo.push(breaking(*range(n))).run().env["GITHUB_SHA"][:7] for n in range(1, 6)]
    last = repo.push(f"Reworded. {breaking(*range(5))}").run()
    assert f"Still red since `{commits[3]}`" in last.summary
    assert all(f"`{commit}` broke `c{n}`" in last.summary for n, commit in enumerate(commits))
    assert "This change broke" not in last.summary


def lfs_pointer(cases):
    digest = sha256(json.dumps(cases).encode()).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 1500\n"


@pytest.mark.parametrize(("base_cases", "outcome"), [(20, (1, "fail")), (19, (3, "error"))])
def test_a_golden_set_in_git_lfs_is_never_waved_through(repo, base_cases, outcome):
    repo.write("cases.json", lfs_pointer(make_cases(base_cases)))
    repo.commit()
    repo.branch()
    job = repo.pull_request(DAMAGE)
    assert (job.run().result.code, "lfs: true" in job.summary) == (2, True)
    (job.workspace / "cases.json").write_text(json.dumps(make_cases(20)))
    assert job.run().outcome == outcome


def test_a_base_that_cannot_be_read_is_an_error_that_the_label_lifts(repo, github):
    repo.write("cases.json", "[")
    repo.commit()
    repo.branch()
    repo.cases(make_cases(20))
    job = repo.pull_request()
    assert (job.run().outcome, LABEL in job.summary) == ((3, "error"), True)
    github.label(1, LABEL)
    assert job.run().outcome == (0, "pass")
