"""The Action's main job, end to end."""

import re
import subprocess
import sys
from base64 import b64encode
from xml.etree import ElementTree

import pytest

from tests.support.github import REPOSITORY, TOKEN, GitServer
from tests.support.model import error
from tests.support.project import JUDGE, KEY, LABEL, ROOT, breaking, make_cases
from tests.support.repository import SERVER_URL, git

DAMAGE = breaking(1, 2, 3, 4)

pytestmark = pytest.mark.usefixtures("screening_gate")


@pytest.mark.charts
@pytest.mark.whole_branch
@pytest.mark.usefixtures("over_http", "default_gate")
def test_a_damaged_prompt_fails_and_its_repair_edits_the_same_comment(repo, github, slack):
    repo.suite(checks=[LABEL, JUDGE], slices=["group"])
    first = repo.push().run()
    assert first.outcome == (0, "pass"), first.result.log
    assert git(repo.remote, "rev-list", "--count", "regress-data") == "1"
    assert not slack.messages

    repo.branch()
    damaged = repo.pull_request("break 1 2 3 ramble 4").run()
    assert damaged.outcome == (1, "fail"), damaged.result.log
    assert (damaged.outputs["pass_rate"], damaged.outputs["delta"]) == ("0.8", "-0.2")
    comparison = repo.stored(damaged).verdict.comparison
    assert comparison.baseline_run_id == first.outputs["run_id"]
    # The case whose score fell comes first.
    assert [case.id for case in comparison.broken] == ["c4", "c1", "c2", "c3"]
    [comment] = github.bodies()
    headline = "Regression: 4 cases broke (3 of them on `label`), and the pass rate fell"
    assert f"{headline} from 20/20 to 16/20" in comment
    assert "`label` failed: expected `yes`, got `no`" in comment
    assert "judge's reason: `It rambles.`" in comment
    commit, chart = re.search(
        rf"{SERVER_URL}/{REPOSITORY}/blob/(\w{{40}})/(\S+)\?raw=true", comment
    ).groups()
    assert damaged.outputs["run_id"] in chart
    assert int(git(repo.remote, "cat-file", "-s", f"{commit}:{chart}")) > 5000
    assert f"[Pull request]({SERVER_URL}/{REPOSITORY}/pull/1)" in comment
    report = (damaged.workspace / damaged.outputs["report_path"]).read_text()
    assert f'href="{SERVER_URL}/{REPOSITORY}/commit/' in report
    assert comment.endswith(damaged.summary)
    assert len(slack.messages) == 1
    assert "::error file=prompts/main.yaml,line=1,endLine=1::Regression" in damaged.result.out

    repaired = repo.pull_request("Be brief.").run()
    assert repaired.outcome == (0, "pass")
    assert list(github.comments) == [1]
    assert "No regression: 20/20 pass" in github.bodies()[0]
    assert len(slack.messages) == 1


@pytest.mark.usefixtures("default_gate")
def test_the_checkout_gains_the_report_and_nothing_else(repo):
    repo.start_with_baseline()
    repo.branch()
    job = repo.pull_request(DAMAGE)

    def snapshot():
        return {path: path.read_bytes() for path in job.workspace.rglob("*") if path.is_file()}

    before = snapshot()
    job.run()
    after = snapshot()
    assert {path: after[path] for path in before} == before
    assert {path.relative_to(job.workspace).parts[0] for path in after.keys() - before.keys()} == {
        "regress-report"
    }
    assert git(job.workspace, "status", "--porcelain") == ""
    report = job.workspace / job.outputs["report_path"]
    assert "Regression" in report.read_text()
    assert ElementTree.parse(report.with_name("junit.xml")).getroot().get("failures") == "5"


@pytest.mark.usefixtures("default_gate")
def test_the_entry_point_pushes_with_the_token_and_leaks_no_secret(
    repo, slack, github, tmp_path, monkeypatch
):
    with GitServer(repo.root / "remotes") as server:
        repo.origin_url = f"{server.url}/{REPOSITORY}.git"
        repo.cases(make_cases(8))
        repo.write("matplotlibrc", "text.usetex: True")
        repo.push().run()
        repo.branch()
        job = repo.pull_request(DAMAGE)
        trace = tmp_path / "git-trace"
        for name, value in (job.env | {"GIT_TRACE": str(trace)}).items():
            monkeypatch.setenv(name, value)
        done = subprocess.run(
            [sys.executable, ROOT / "entrypoint.py"],
            cwd=job.workspace,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 1, done.stderr
    assert "git push" in trace.read_text()
    assert repo.stored(job).verdict.status == "fail"
    seen = [
        done.stdout,
        done.stderr,
        job.summary,
        trace.read_text(),
        *github.bodies(),
        str(slack.messages),
    ]
    seen.append(git(repo.remote, "log", "--patch", "regress-data"))
    for secret in (
        KEY,
        TOKEN,
        "webhook-secret-path",
        b64encode(f"x-access-token:{TOKEN}".encode()).decode(),
    ):
        assert not [text for text in seen if secret in text]


@pytest.mark.parametrize(
    ("fail_on", "broken", "code"),
    [("never", DAMAGE, 0), ("warn", breaking(1), 1), ("", breaking(1), 0)],
)
def test_fail_on_sets_the_exit_code_and_not_the_verdict(repo, fail_on, broken, code):
    repo.start_with_baseline()
    repo.branch()
    job = repo.pull_request(broken).run(fail_on=fail_on, comment="false", slack_webhook_url="")
    assert job.outcome == (code, "fail" if broken == DAMAGE else "warn")
    assert not repo.github.comments
    assert not repo.slack.requests


def test_a_wrong_key_is_an_error_that_everyone_hears_of(repo, model, github, slack):
    repo.start_with_baseline()
    repo.branch()
    model.intercept = lambda request: error(401, f"Incorrect API key provided: {KEY}")
    job = repo.pull_request(DAMAGE).run(fail_on="never")
    assert job.outcome == (3, "error")
    assert job.outputs["pass_rate"] == ""
    assert "refused the key" in github.bodies()[0]
    assert len(slack.messages) == 1
    assert KEY not in job.result.log + job.summary + github.bodies()[0] + str(slack.messages)


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"fail_on": "sometimes"}, "fail_on"),
        ({"config": "nope.yaml"}, "no file nope.yaml"),
        ({"config": "../event.json"}, "outside the workspace"),
        ({"prompt": "../event.json"}, "outside the workspace"),
        ({"shard": "9/8"}, "like 2/8"),
        ({"data_branch": "a..b"}, "not a valid branch name"),
        ({"data_branch": "trunk"}, "holds code"),
        ({"openai_base_url": "http://me:pass@127.0.0.1/v1"}, "user or a password"),
        ({"baseline_run": "nope"}, "no run 'nope'"),
        (
            {"openai_api_key": "", "openai_base_url": "https://models.example.test/v1"},
            "openai_api_key",
        ),
    ],
)
def test_bad_inputs_exit_2_before_any_call(repo, inputs, said):
    job = repo.push().run(fail_on=inputs.pop("fail_on", "never"), **inputs)
    assert job.outcome == (2, "error")
    assert said in job.result.out
    assert not repo.model.requests
    assert not repo.data_files()


@pytest.mark.parametrize("target", ["../event.json", ".git/config"])
def test_a_link_cannot_lead_out_of_the_workspace(repo, target):
    repo.suite(prompt="linked.txt")
    (repo.folder / "linked.txt").symlink_to(target)
    job = repo.push().run()
    assert job.outcome == (2, "error")
    assert "outside the workspace" in job.summary


def test_the_report_is_not_written_through_a_link(repo, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (repo.folder / "regress-report").symlink_to(tmp_path / "elsewhere")
    job = repo.push().run()
    assert job.outcome == (0, "pass")
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize("event", ["pull_request_target", "workflow_run"])
def test_events_that_mix_secrets_with_strangers_are_refused(repo, event):
    repo.commit()
    job = repo.event(event).run()
    assert job.outcome == (2, "error")
    assert "hand your secrets" in job.summary


@pytest.mark.parametrize("who", [{"fork": True}, {"author": "dependabot[bot]"}])
def test_outsiders_get_their_files_validated_and_no_verdict(repo, who):
    repo.commit()
    repo.branch()
    unrelated = repo.pull_request(**who).run(openai_api_key="", fail_if_not_evaluated="true")
    assert unrelated.outcome == (0, "skipped")
    job = repo.pull_request(DAMAGE, **who)
    assert job.run(openai_api_key="").outcome == (1, "not_evaluated")
    assert "no secrets" in job.summary
    assert "::warning" in job.result.out
    assert job.run(openai_api_key="", fail_if_not_evaluated="false").outcome == (0, "not_evaluated")
    assert not repo.model.requests + repo.github.requests
    assert repo.pull_request("{{ nope }}", **who).run(openai_api_key="").outcome == (2, "error")


def test_an_env_file_in_the_checkout_is_not_read(repo, slack):
    repo.write(".env", f"SLACK_WEBHOOK_URL={slack.webhook_url}\n")
    repo.push().run()
    assert repo.push(DAMAGE).run(slack_webhook_url="").outcome == (1, "fail")
    assert not slack.requests


def test_suites_keep_their_own_history_and_comment(repo, github):
    repo.suite("bots/faq/regress.yaml", dataset="../../cases.json")
    repo.prompt("", "bots/faq/prompts/main.yaml")
    first = repo.push()
    configs = ("regress.yaml", "bots/faq/regress.yaml")
    for config in configs:
        first.run(config=config)
    repo.branch()
    repo.prompt(DAMAGE, "bots/faq/prompts/main.yaml")
    job = repo.pull_request("Be brief.")
    assert [job.run(config=config).outcome for config in configs] == [(0, "pass"), (1, "fail")]
    assert "file=bots/faq/prompts/main.yaml" in job.result.out
    assert len(github.bodies()) == 2
    assert {path.split("/")[2] for path in repo.data_files() if path.startswith("data/runs/")} == {
        "default",
        "bots-faq",
    }


@pytest.mark.usefixtures("default_gate")
def test_store_text_false_keeps_text_off_the_branch_the_comment_and_slack(repo, github, slack):
    repo.suite(store_text=False, checks=[LABEL, JUDGE])
    repo.push().run()
    repo.branch()
    job = repo.pull_request("break 1 2 ramble 3 4").run()
    assert job.outcome == (1, "fail")
    public = [
        git(repo.remote, "log", "--patch", "regress-data", "--", "data"),
        *github.bodies(),
        str(slack.messages),
        job.summary,
        job.result.log,
    ]
    for private in ("question 1", "a ramble", "It rambles"):
        assert not [text for text in public if private in text]
    assert "`c3`" in github.bodies()[0]


@pytest.mark.usefixtures("confirming_gate")
def test_shards_only_screen_and_the_merge_gives_one_verdict(repo, github, model):
    repo.start_with_baseline()
    repo.branch()
    job = repo.pull_request(DAMAGE)
    for shard in ("1/3", "3/3"):
        assert job.run(shard=shard).outcome == (0, "skipped")
    assert not github.comments
    assert job.run(shard="merge").outcome == (3, "error")
    assert "Missing shards: 2/3" in job.summary
    job.run(shard="2/3")
    assert len(model.requests) == 20
    assert job.run(shard="merge").outcome == (1, "fail")
    assert repo.stored(job).spend.calls == len(model.requests)
    assert len(github.bodies()) == 1


def test_a_checkout_below_the_workspace_is_still_compared_with_its_base(repo):
    repo.commit()
    repo.branch()
    job = repo.pull_request(DAMAGE)
    moved = job.workspace.rename(job.folder / "src")
    job.workspace.mkdir()
    moved.rename(job.workspace / "src")
    assert job.run(config="src/regress.yaml").outcome == (1, "fail")
    assert (job.workspace / job.outputs["report_path"]).is_file()


def test_under_fail_on_warn_a_warning_stays_red_and_an_acceptance_does_not(repo):
    repo.start_with_baseline()
    assert repo.push(breaking(1)).run(fail_on="warn").outcome == (1, "warn")
    job = repo.push()
    assert job.run(fail_on="warn").outcome == (1, "warn")
    assert repo.push(DAMAGE).run(fail_on="warn", accept="true").outcome == (0, "warn")
