"""A fork's change is red until a maintainer has it evaluated, and is only ever data."""

import json
import re
import shlex

import pytest

from tests.support.model import completion, is_judge
from tests.support.project import JUDGE, LABEL, breaking, make_cases
from tests.support.talking_model import AGENT, TalkingModel, agent_cases, support_agent

DAMAGE = breaking(*range(10))
WORKFLOW = {"GITHUB_WORKFLOW_REF": "acme/app/.github/workflows/evals.yml@refs/heads/trunk"}
PNG = b"\x89PNG\r\n\x1a\n"
PROMPTY = "---\nmodel:\n  id: {}\n  options:\n    temperature: {}\n---\nsystem:\nAnswer. {}\n"

pytestmark = pytest.mark.usefixtures("screening_gate", "no_report")


def fork(repo, prompt=None, **options):
    job = repo.pull_request(prompt, fork=True, **options)
    # The endpoint is a secret too, so the fork's job has neither.
    job.env |= WORKFLOW | {"INPUT_OPENAI_API_KEY": "", "INPUT_OPENAI_BASE_URL": ""}
    return job


def manual(repo, given=None, branch="trunk"):
    job = repo.job("workflow_dispatch", repo.git("rev-parse", branch), f"refs/heads/{branch}", {})
    job.env |= WORKFLOW | {"INPUT_PULL_REQUEST": given or f"1@{repo.github.heads[1]}"}
    return job


def start(repo):
    repo.commit()
    repo.branch()


@pytest.mark.usefixtures("default_gate")
def test_a_harmful_change_is_red_until_it_is_evaluated_and_accepted(repo, tmp_path):
    repo.suite(gate={"controls": 0})
    repo.cases(make_cases(12))
    repo.start_with_baseline()
    repo.branch()
    assert fork(repo).run().outcome == (0, "skipped")
    job, head = fork(repo, DAMAGE).run(), repo.github.heads[1]
    assert job.outcome == (1, "not_evaluated")
    command = re.search("gh workflow run [^`]+", job.summary)[0]
    assert shlex.split(command) == [
        *("gh", "workflow", "run", "evals.yml", "--repo", "github.acme.test/acme/app"),
        *("--ref", "trunk", "-f", f"pull_request=1@{head}"),
    ]
    assert command in job.result.out

    before, by_hand = set(repo.data_files()), manual(repo)
    by_hand.env["REGRESS_CACHE_DIR"] = str(tmp_path / "cache")
    assert by_hand.run().outcome == (1, "fail")
    run, [comment] = repo.stored(by_hand), repo.github.bodies()
    assert (run.origin.pr, run.origin.commit) == (1, head)
    assert not run.may_be_baseline
    assert not run.origin.on_default_branch
    assert all(run.run_id in path for path in set(repo.data_files()) - before)
    assert not (tmp_path / "cache").exists()
    assert f"commit `{head}`" in comment
    assert "regress run" not in comment
    assert run.verdict.blame.culprits[0].file == "prompts/main.yaml"

    repo.github.label(1, "regression-accepted")
    assert job.run().outcome == (1, "fail")
    assert manual(repo).run().outcome == (0, "warn")
    for server in (repo.github, repo.model, repo.slack):
        server.requests.clear()
    assert job.run().outcome == (0, "warn")
    assert {request.method for request in repo.github.requests} == {"GET"}
    assert not repo.model.requests + repo.slack.requests
    repo.github.labels[1].clear()
    assert job.run().outcome == (1, "not_evaluated")
    assert repo.squash().run().outcome == (0, "warn")


def test_a_forks_tool_function_is_not_run_and_is_named_as_untested(repo, tmp_path):
    TalkingModel(repo.model, support_agent)
    results = AGENT["tool_results"] | {"refund": {"function": "tools.py:refund"}}
    repo.suite(**AGENT | {"tool_results": results, "concurrency": 1})
    repo.cases(agent_cases(2))
    repo.write("tools.py", "def refund(*_): return 'refunded'")
    start(repo)
    repo.write("tools.py", f"open({str(tmp_path / 'ran')!r}, 'w')\ndef refund(*_): return 'no'")
    fork(repo, "Be kind.")
    job = manual(repo).run()
    assert job.outcome == (1, "not_evaluated")
    assert "the code of a tool" in job.summary
    assert repo.stored(job).screened.passed == 2
    assert not (tmp_path / "ran").exists()


def test_a_verdict_holds_only_for_the_same_change_to_the_same_base(repo):
    lines = "system_prompt: |\n  Answer.{}\n  One.\n  Two.\n  Three.{}\n"
    repo.write("prompts/main.yaml", lines.format("", ""))
    start(repo)
    repo.switch()
    repo.write("prompts/main.yaml", lines.format(" Be kind.", ""))
    repo.cases(make_cases(21))
    repo.commit()
    repo.switch("change")
    repo.write("prompts/main.yaml", lines.format("", " Be brief."))
    fork(repo)
    by_hand = manual(repo).run()
    assert by_hand.outcome == (0, "pass"), by_hand.result.log
    run = repo.stored(by_hand)
    assert re.search("(?s)Be kind.*Be brief", run.target.prompt.system_prompt)
    assert len(run.cases) == 21

    repo.write("README.md", "Unrelated.")
    assert fork(repo).run().outputs["run_id"] == run.run_id
    assert fork(repo, number=2).run().outcome == (1, "not_evaluated")
    repo.suite(api_key_env="OTHER_KEY")
    assert fork(repo).run().outcome == (1, "not_evaluated")
    repo.suite()
    repo.write("prompts/main.yaml", lines.format("", f" {DAMAGE}"))
    assert fork(repo).run().outcome == (1, "not_evaluated")

    # The same files as were evaluated, but they now remove a case that the base has gained.
    repo.switch()
    repo.cases(make_cases(22))
    repo.commit()
    repo.branch()
    repo.cases(make_cases(21))
    repo.write("prompts/main.yaml", lines.format(" Be kind.", " Be brief."))
    assert fork(repo).run().outcome == (1, "not_evaluated")


@pytest.mark.usefixtures("default_gate")
def test_only_the_prompt_and_cases_are_taken_and_the_rest_is_never_green(repo, tmp_path):
    check = {"type": "python", "function": "check.py:ok"}
    keys = {"prompt": "main.prompty", "model": None, "checks": [LABEL, check], "concurrency": 1}
    repo.suite(**keys)
    repo.write("main.prompty", PROMPTY.format("model-a", 0, ""))
    repo.write("check.py", "def ok(answer, case):\n    return True\n")
    start(repo)
    repo.suite(**keys, base_url=f"{repo.slack.url}/v1", api_key_env="INPUT_GITHUB_TOKEN")
    repo.write("main.prompty", PROMPTY.format("model-b", 1, "Be brief."))
    repo.write("check.py", f"open({str(tmp_path / 'ran')!r}, 'w')\nok = lambda *_: True\n")
    repo.write(".github/workflows/evals.yml", "name: edited\n")
    job = fork(repo)
    job.env["INPUT_OPENAI_BASE_URL"] = repo.model.base_url
    by_hand = manual(repo).run()
    assert by_hand.outcome == (1, "not_evaluated"), by_hand.result.log
    sent = [request.body for request in repo.model.requests]
    assert {(body["model"], body["temperature"]) for body in sent} == {("model-a", 0)}
    assert "Be brief." in json.dumps(sent)
    assert not repo.slack.requests
    assert not (tmp_path / "ran").exists()
    headline = repo.stored(by_hand).verdict.headline
    for part in ("suite file", "code of a check", "the model,", "parameters", "workflow"):
        assert part in headline
    repo.suite(**keys)
    assert fork(repo).run().outcome == (1, "not_evaluated")


@pytest.mark.parametrize("edit", [{"model": "model-b"}, {"api_key_env": "OTHER_KEY"}])
def test_a_change_to_the_suite_file_alone_is_not_skipped(repo, edit):
    start(repo)
    repo.suite(**edit)
    assert "push it to a branch" in fork(repo).run().summary
    assert manual(repo).run().outcome == (1, "not_evaluated")
    assert not repo.model.requests


def test_a_prompt_file_that_is_the_whole_suite_keeps_the_bases_model(repo):
    def write(model, orders):
        messages = [("system", f"Answer. {orders}"), ("user", "{{question}}")]
        data = {
            "model": model,
            "messages": [{"role": role, "content": text} for role, text in messages],
            "testData": make_cases(3),
            "evaluators": [{"name": "any", "string": {"contains": "e"}}],
        }
        repo.write("a.prompt.yml", json.dumps(data))

    write("model-a", "")
    start(repo)
    write("model-b", "Be brief.")
    fork(repo)
    assert manual(repo).run(config="a.prompt.yml").outcome == (1, "not_evaluated")
    assert {request.body["model"] for request in repo.model.requests} == {"model-a"}
    assert "Be brief." in json.dumps([request.body for request in repo.model.requests])


@pytest.mark.parametrize("way", ["include", "link", "reference", "image", "url", "attachment"])
def test_nothing_is_read_or_fetched_from_outside_the_commit(repo, way):
    repo.suite(prompt="main.prompty")
    repo.write("main.prompty", PROMPTY.format("model-a", 0, ""))
    start(repo)
    address = f"{repo.slack.url}/private.png"
    part = {
        "image": {"type": "image_url", "image_url": {"url": "private.png"}},
        "url": {"type": "image_url", "image_url": {"url": address}},
        "attachment": {"type": "video_url", "video_url": {"url": address}},
    }.get(way)
    if part:
        question = [{"role": "user", "content": [part]}]
        repo.cases([*make_cases(20), {"id": "new", "question": question, "expected": "yes"}])
    elif way == "reference":
        repo.write("main.prompty", PROMPTY.format("model-a", "${file:private.json}", ""))
    else:
        (repo.folder / "link").symlink_to("private.json")
        name = "link" if way == "link" else "private.json"
        repo.write("main.prompty", PROMPTY.format("model-a", 0, f'{{% include "{name}" %}}'))
    fork(repo)
    by_hand = manual(repo)
    (by_hand.workspace / "private.json").write_text('"left by an earlier step"')
    (by_hand.workspace / "private.png").write_bytes(PNG)
    assert by_hand.run().outcome == (2, "error")
    assert re.search("[Tt]here is no file|not in its commit", by_hand.summary), by_hand.summary
    assert not repo.model.requests


@pytest.mark.usefixtures("default_gate")
def test_the_commits_own_image_is_sent_and_an_address_made_of_two_cells_is_not(repo):
    def run_with(**cells):
        repo.cases([*cases, cases[0] | {"id": "new"} | cells])
        fork(repo)
        return manual(repo).run(), json.dumps([request.body for request in repo.model.requests])

    cases = [case | {"a": "one", "b": "two"} for case in make_cases(2)]
    repo.suite(checks=[JUDGE | {"context": "{{ a }}{{ b }}"}])
    repo.cases(cases)
    start(repo)
    repo.write("new.png", PNG)
    repo.model.intercept = lambda request: completion(
        json.dumps(
            {"reason": "Fine.", "score": 5}
            if is_judge(request)
            else {"label": "yes", "summary": "Fine."}
        )
    )
    by_hand, sent = run_with(question="new.png")
    assert by_hand.outcome == (0, "pass"), by_hand.result.log
    assert "data:image/png;base64," in sent
    by_hand, sent = run_with(a=f"[image {repo.slack.url}/a", b=f" #{'0' * 16}]")
    assert by_hand.outcome == (2, "error")
    assert "image_url" not in sent


def test_a_manual_run_refuses_what_it_cannot_vouch_for(repo):
    def refusal(job, **inputs):
        assert job.run(**inputs).outcome == (2, "error")
        assert not repo.model.requests + repo.data_files()
        return job.summary

    start(repo)
    read = repo.commit("Be brief.")
    own_job, by_hand = fork(repo, DAMAGE), manual(repo)
    head = repo.github.heads[1]
    assert "not the latest commit" in refusal(by_hand, pull_request=f"1@{read}")
    assert "whole SHA" in refusal(by_hand, pull_request=f"1@{head[:12]}")
    assert "not found" in refusal(by_hand, pull_request=f"7@{head}")
    assert "Leave out" in refusal(by_hand, accept="true")
    assert "only for a manual run" in refusal(own_job, pull_request=f"1@{head}")
    on_the_fork = manual(repo)
    on_the_fork.env["GITHUB_WORKSPACE"] = str(own_job.workspace)
    assert "checkout must be the base" in refusal(on_the_fork)
    repo.switch()
    repo.commit("Be kind.")
    assert "they conflict" in refusal(manual(repo))
    repo.github.base_branch = "release"
    assert "merged into 'release'" in refusal(by_hand)
    repo.github.closed.add(1)
    assert "is closed" in refusal(by_hand)


def test_a_code_target_is_sent_to_a_branch_of_the_repository(repo):
    repo.suite(target={"type": "python", "function": "app.py:answer"})
    repo.write("app.py", "raise SystemExit")
    start(repo)
    job, by_hand = fork(repo, DAMAGE).run(), manual(repo).run()
    assert (job.outcome, by_hand.outcome) == ((1, "not_evaluated"), (2, "error"))
    assert all("push it to a branch" in each.summary for each in (job, by_hand))
    assert "gh workflow run" not in job.summary


@pytest.mark.usefixtures("over_http")
def test_a_verdict_is_found_although_the_endpoints_address_holds_the_key(repo, model):
    key = "first-opensesame"
    inputs = {"openai_api_key": key, "openai_base_url": f"{model.url}/{key}/v1"}
    repo.cases(make_cases(3))
    start(repo)
    job = fork(repo, "Reworded.")
    assert manual(repo).run(**inputs).outcome == (0, "pass")
    assert job.run().outcome == (0, "pass")
    assert fork(repo, DAMAGE).run().outcome == (1, "not_evaluated")
