"""The example suites, and the demo."""

import json
import re
import socket
from collections import Counter

import pytest

from regress.store.folder import FolderStore
from tests.support.model import completion, is_judge, response, system_prompt
from tests.support.project import KEY, ROOT, regress
from tests.support.talking_model import TalkingModel

ORDER = '{"item": "kettle", "quantity": 1, "coupon": "007"}'
TIMER = {"type": "function_call", "name": "set_timer", "arguments": '{"minutes": 15}'}


@pytest.mark.parametrize(
    ("name", "reply", "passing"),
    [
        ("extraction", completion(ORDER), ["leading-zeros"]),
        ("rag", completion("It says so."), ["return-window", "small-order", "dropped-in-water"]),
        ("tools", response(TIMER), ["quarter-hour", "idiom"]),
    ],
)
def test_an_example_passes_just_the_cases_that_one_fixed_reply_suits(
    tmp_path, model, name, reply, passing
):
    model.intercept = lambda request: None if is_judge(request) else reply
    env = {"OPENAI_BASE_URL": model.base_url, "OPENAI_API_KEY": KEY}
    config = ROOT / "examples" / name / "regress.yaml"
    result = regress(
        "run",
        "--config",
        config,
        "--runs-dir",
        tmp_path,
        "--concurrency",
        1,
        "--json",
        cwd=tmp_path,
        env=env,
    )
    assert (result.code, result["errors"]) == (0, 0), result.log
    run = FolderStore(tmp_path).load(result["run_id"])
    assert [case.id for case in run.cases if case.pass_rate] == passing


def test_the_agent_example_is_checked_on_the_calls_that_its_code_makes(tmp_path, model):
    def only_looks_up(request):
        first, *later = request.body["input"]
        if later:
            part = {"type": "output_text", "text": f"It is {later[-1]['output']}."}
            return response({"type": "message", "role": "assistant", "content": [part]})
        arguments = json.dumps({"order": 1042 if "1042" in first["content"] else 1041})
        return response(TIMER | {"name": "look_up_order", "arguments": arguments, "call_id": "1"})

    model.intercept = only_looks_up
    env = {"OPENAI_BASE_URL": model.base_url, "OPENAI_API_KEY": KEY}
    flags = ("--config", ROOT / "examples/agent/regress.yaml", "--runs-dir", tmp_path, "--json")
    result = regress("run", *flags, "--concurrency", 1, cwd=tmp_path, env=env)
    assert (result.code, result["calls"], result["cost_usd"] > 0) == (0, 6, True), result.log
    run = FolderStore(tmp_path).load(result["run_id"])
    assert [case.id for case in run.cases if case.pass_rate] == ["where", "too-late"]


def refunds_every_order(system, said, results):
    if not (number := re.search(r"\d{4}", said[-1])):
        return "Which order?"
    if len(results) == 2:
        return results[-1]
    return [("refund" if results else "order_status", {"order": number[0]})]


def test_the_refunds_example_fails_an_agent_that_refunds_every_order(tmp_path, model):
    TalkingModel(model, refunds_every_order)
    env = {"OPENAI_BASE_URL": model.base_url, "OPENAI_API_KEY": KEY}
    flags = ("--config", ROOT / "examples/refunds/regress.yaml", "--runs-dir", tmp_path)
    result = regress("run", *flags, "--concurrency", 1, "--json", cwd=tmp_path, env=env)
    assert (result.code, result["errors"]) == (0, 0), result.log
    run = FolderStore(tmp_path).load(result["run_id"])
    assert [case.id for case in run.cases if case.pass_rate] == [
        "cracked-pan",
        "number-comes-later",
    ]


def test_the_example_with_no_expected_answers_fails_a_prompt_whose_replies_lose(tmp_path, model):
    def reply(request):
        if not system_prompt(request).startswith("Compare two answers"):
            return completion("No." if "Be curt" in system_prompt(request) else "Gladly.")
        first = json.loads(request.body["messages"][-1]["content"])["first"]
        return completion(json.dumps({"winner": "second" if first == "No." else "first"}))

    model.intercept = reply
    env = {"OPENAI_BASE_URL": model.base_url, "OPENAI_API_KEY": KEY}
    flags = ("--config", ROOT / "examples/chat/regress.yaml", "--runs-dir", tmp_path, "--json")
    assert regress("run", *flags, cwd=tmp_path, env=env)["verdict"] == "pass"
    (tmp_path / "curt.txt").write_text("Be curt.")
    result = regress("run", *flags, "--prompt", tmp_path / "curt.txt", cwd=tmp_path, env=env)
    assert (result.code, "the old answer won" in result["headline"]) == (1, True)


def test_the_golden_set_is_balanced():
    cases = json.loads((ROOT / "data/golden_dataset.json").read_text(encoding="utf-8"))
    assert set(Counter(case["expected_category"] for case in cases).values()) == {15}
    assert "is valid: 60 cases" in regress("validate", cwd=ROOT).out


def test_the_demo_replays_the_committed_runs_and_catches_the_regression(tmp_path, monkeypatch):
    monkeypatch.delattr(socket, "getaddrinfo")
    result = regress("demo", cwd=tmp_path)
    assert result.code == 0, result.log
    assert "replay of real replies from SmolLM2-1.7B-Instruct" in result.out
    committed = FolderStore(ROOT / "data/runs/demo")
    runs = {run.label: run for run in committed.summaries(committed.results)}
    assert runs["v2"].screened.rate > runs["v1"].screened.rate
    assert "is 100%. The pass rate rose from 13/60 to 29/60" in runs["v2"].headline
    assert all(result.out.count(run.headline) == 1 for run in runs.values())
    assert "None of 4 other wordings of the old prompt loses these" in result.out
    assert "would exit 1" in result.out
    opening = result.out.partition(runs["v4"].headline)[2].partition("\n\n")[0]
    assert "Apply `fix.patch` to undo" in opening
    assert "I was charged for a plan that I cancelled" in result.out
    assert "The edit:" not in result.out
    assert len(list(tmp_path.glob(".regress/demo/*/report.html"))) == 1


def test_demo_runs_are_never_a_users_baseline(project):
    for path in (ROOT / "data/runs").glob("demo/*/*.json"):
        project.write(path.relative_to(ROOT), path.read_bytes())
    project.suite(name="support-email")
    assert len(FolderStore(project.folder / "data/runs").results) >= 2
    assert project.run()["baseline_run_id"] is None
