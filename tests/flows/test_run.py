"""`regress run` on someone's own machine."""

import asyncio
import gzip
import json
import os
import pty
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.model import completion, is_judge
from tests.support.project import (
    JUDGE,
    KEY,
    LABEL,
    ROOT,
    SHARED,
    breaking,
    make_cases,
    needs_shared,
    regress,
)

pytestmark = pytest.mark.usefixtures("plain_gate")

DAMAGE = breaking(1, 2, 3, 4)


@pytest.mark.usefixtures("default_gate")
def test_the_json_has_every_promised_key(project):
    first, second = project.run(), project.run(prompt=DAMAGE)
    assert (first.code, first["verdict"], first["baseline_run_id"], first["delta"]) == (
        0,
        "pass",
        None,
        None,
    )
    assert second.code == 1
    expected = {
        "verdict": "fail",
        "causes": ["change"],
        "baseline_run_id": first["run_id"],
        "cases": 20,
        "errors": 0,
        "pass_rate": 0.8,
        "baseline_pass_rate": 1,
        "delta": -0.2,
        "broken": ["c1", "c2", "c3", "c4"],
        "fixed": [],
        "calls": len(project.model.requests),
        "cost_usd": None,
    }
    assert {key: second[key] for key in expected} == expected
    assert second["p_value"] < 0.001
    assert second["headline"].startswith("Regression")


@pytest.mark.usefixtures("over_http")
def test_the_request_is_the_prompt_with_a_strict_schema(project, model):
    project.suite(params={"temperature": 0, "seed": None})
    examples = [{"question": "Is it?", "summary": "s", "label": "no", "note": "not sent"}]
    project.write(
        "prompts/main.yaml",
        json.dumps({"system_prompt": "Be right.", "few_shot_examples": examples}),
    )
    project.run("--concurrency", 1)
    request = model.requests[0]
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert [(m["role"], m["content"]) for m in request.body["messages"]] == [
        ("system", "Be right."),
        ("user", "Is it?"),
        ("assistant", '{"label": "no", "summary": "s"}'),
        ("user", "question 0"),
    ]
    assert request.body.keys() == {"model", "messages", "temperature", "response_format"}
    asked = request.body["response_format"]["json_schema"]
    assert asked["strict"]
    assert (asked["schema"]["required"], asked["schema"]["additionalProperties"]) == (
        ["label", "summary"],
        False,
    )


def test_a_bad_prompt_run_twice_stays_red_until_accepted(project):
    project.run()
    assert [project.run(prompt=DAMAGE).code, project.run().code] == [1, 1]
    accepted = project.run("--accept")
    assert (accepted.code, accepted["verdict"]) == (0, "warn")
    assert project.stored(accepted).anchor_run_id == accepted["run_id"]
    assert project.run()["verdict"] == "pass"
    assert project.run(prompt=breaking(*range(1, 9))).code == 1


def test_a_pinned_baseline_and_the_older_flags(project, model):
    first = project.run()
    project.run("--accept", prompt=DAMAGE)
    project.prompt(DAMAGE, "prompts/v7.yaml")
    again = project.run(
        "--baseline-run", first["run_id"], "--prompt-version", "v7", "--classifier-model", "model-b"
    )
    assert (again["verdict"], again["baseline_run_id"]) == ("fail", first["run_id"])
    assert {request.body["model"] for request in model.requests} == {"model-a", "model-b"}


def test_repeats_draw_separate_samples_and_judge_an_answer_once(project, model):
    project.suite(checks=[LABEL, JUDGE])
    result = project.run("--repeats", 3)
    assert {len(case.samples) for case in project.stored(result).cases} == {3}
    assert (len(model.answers), sum(map(is_judge, model.requests))) == (60, 20)


def test_an_unchanged_rerun_makes_no_call_unless_told_to(project, model):
    project.suite(checks=[LABEL, JUDGE])
    project.run()
    assert (project.run()["calls"], len(model.requests)) == (0, 0)
    assert project.run("--no-cache")["calls"] == 40


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (completion("yes"), "not valid JSON"),
        (completion('{"label": "maybe", "summary": ""}'), "does not fit the schema"),
        (completion('{"label": "yes", "summary": "\\ud83d"}'), "not valid JSON"),
        (completion('{"label": "ye', finish_reason="length"), "cut off"),
        (completion(None, refusal="I cannot."), "refused"),
    ],
)
def test_a_bad_reply_is_a_failure_and_not_an_error(project, model, reply, failure):
    model.intercept = lambda request: reply if b"question 3" in request.content else None
    result = project.run()
    assert (result["pass_rate"], result["errors"]) == (0.95, 0)
    assert failure in project.stored(result).cases[3].samples[0].failure


@pytest.mark.usefixtures("over_http")
def test_the_key_comes_from_dot_env_beneath_the_environment(project, model):
    del project.env["OPENAI_API_KEY"]
    project.write(
        ".env", f"\ufeffOPENAI_API_KEY='{KEY}'\r\nOPENAI_BASE_URL=http://127.0.0.1:1/v1\r\n"
    )
    assert project.run().code == 0
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_the_report_is_self_contained_and_junit_and_slack_follow_the_verdict(project, slack):
    project.env["SLACK_WEBHOOK_URL"] = slack.webhook_url
    project.run("--slack")
    result = project.run("--slack", "--junit", "out/junit.xml", prompt=DAMAGE)
    page = (project.folder / "data/runs" / result["run_id"] / "report.html").read_text()
    assert "question 3" in page
    assert not re.search(r"<script|<link|src=|url\(", page)
    failed = ElementTree.parse(project.folder / "out/junit.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failed] == ["verdict", "c1", "c2", "c3", "c4"]
    assert len(slack.messages) == 1


def test_a_terminal_gets_a_progress_bar_and_a_log_gets_plain_lines(project):
    assert project.run().err == "Asking model-a: 20 answers\n"
    # A command spares the new process the import of a model's client.
    echo = {"type": "command", "command": ["echo", '{"label": "yes", "summary": ""}']}
    project.suite(target=echo, prompt=None, model=None)
    ours, theirs = pty.openpty()
    env = {**os.environ, **project.env, "TERM": "xterm", "CI": "", "PYTHONPATH": str(ROOT)}
    subprocess.run(
        [sys.executable, "-m", "regress", "run"],
        cwd=project.folder,
        env=env,
        stderr=theirs,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    os.close(theirs)
    assert "━" in os.read(ours, 100_000).decode(errors="replace")
    os.close(ours)


def test_a_large_run_is_compressed_and_still_serves_as_a_baseline(project, monkeypatch):
    monkeypatch.setattr("regress.records.formats.COMPRESS_ABOVE_BYTES", 1000)
    first = project.run()
    stored = project.folder / "data/runs" / first["run_id"] / "results.json.gz"
    assert json.loads(gzip.decompress(stored.read_bytes()))["format_version"] == 1
    assert project.run(prompt=DAMAGE)["baseline_run_id"] == first["run_id"]


def test_a_damaged_run_is_passed_over_with_a_warning(project):
    first, second = project.run(), project.run(prompt="Be brief.")
    project.write(f"data/runs/{second['run_id']}/results.json", '{"format_version": 1, "run')
    third = project.run()
    assert third["baseline_run_id"] == first["run_id"]
    assert "is damaged" in third.err


def test_shards_merge_into_one_verdict(project):
    project.run()
    project.prompt(DAMAGE)
    assert project.run("--shard", "1/2")["verdict"] == "skipped"
    assert len(project.model.requests) == 10
    missing = project.regress("merge")
    assert (missing.code, "Missing shards: 2/2" in missing.err) == (3, True)
    project.run("--shard", "2/2", prompt="Another prompt.")
    assert "ran another suite, prompt or model" in project.regress("merge").err
    project.run("--shard", "2/2", prompt=DAMAGE)
    merged = project.regress("merge", "--json")
    assert (merged.code, merged["broken"]) == (1, ["c1", "c2", "c3", "c4"])


@needs_shared
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_the_older_prompts_and_golden_set_run_unedited(project, model, version):
    older = SHARED / "legacy-format"
    project.write("regress.yaml", (ROOT / "regress.yaml").read_bytes())
    project.write("data/golden_dataset.json", (older / "golden_dataset.json").read_bytes())
    answer = completion('{"category": "billing", "summary": "A charge.", "confidence": 0.5}')
    model.intercept = lambda request: None if is_judge(request) else answer
    result = project.run("--prompt", older / f"prompts/{version}.yaml")
    assert (result.code, result["cases"], result["pass_rate"]) == (0, 60, 0.25)


def test_help_loads_none_of_the_heavy_libraries():
    probe = "import sys; from regress.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", probe], cwd=ROOT, capture_output=True, text=True
    ).stdout.split()
    assert "regress.cli" in loaded
    assert not {"openai", "pydantic", "numpy", "matplotlib", "yaml"} & set(loaded)


def test_a_bug_of_ours_is_exit_3_and_never_a_regression(project, monkeypatch):
    monkeypatch.setattr("regress.report.formats.html.render", lambda *_: 1 / 0)
    result = project.run()
    assert (result.code, result["verdict"]) == (3, "error")
    assert regress("run", "--nope", cwd=project.folder).code == 2


def test_a_slice_is_one_however_it_is_typed(project):
    project.suite(slices=["group"])
    typed = ["hard", "Hard ", "", "easy"]
    project.cases([case | {"group": text} for case, text in zip(make_cases(4), typed, strict=True)])
    slices = [case.slices.get("group") for case in project.stored(project.run()).cases]
    assert slices == ["hard", "hard", None, "easy"]


def record_a_regression(project):
    """Recorded answers spare a new process the import of a model's client."""
    target, check = {"type": "recorded", "column": "reply"}, LABEL | {"field": None}
    project.suite(target=target, prompt=None, output=None, checks=[check])
    project.cases([case | {"reply": "yes"} for case in make_cases(6)])
    assert project.run().code == 0
    project.cases([case | {"reply": "否"} for case in make_cases(6)])


def test_a_log_that_is_not_utf_8_still_gets_the_verdict(project):
    record_a_regression(project)
    env = {**os.environ, **project.env, "PYTHONIOENCODING": "ascii", "PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-m", "regress", "run"], cwd=project.folder, env=env, capture_output=True
    )
    assert (done.returncode, done.stdout[:10]) == (1, b"Regression")


def test_a_reader_that_stops_early_does_not_change_the_exit_code(project):
    record_a_regression(project)
    reader, writer = os.pipe()
    os.close(reader)
    command, env = [sys.executable, "-m", "regress", "run"], os.environ | project.env
    done = subprocess.run(command, cwd=project.folder, env=env, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 1
    assert len(list(project.folder.glob("data/runs/*/report.html"))) == 2


def test_main_can_be_called_inside_a_running_event_loop(project):
    async def from_a_notebook():
        return project.run(), project.run(prompt=DAMAGE)

    assert [result.code for result in asyncio.run(from_a_notebook())] == [0, 1]
