"""Endpoints' dialects and faults, against the loopback server."""

import gzip
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import pytest

from regress.providers.apis.base import Usage
from regress.providers.apis.chat import CHAT
from regress.providers.faults import Kind, read_reply
from regress.providers.meter import Meter
from regress.providers.wire import Reply
from tests.support.model import Model, case_number, completion, error, is_judge, system_prompt
from tests.support.project import JUDGE, KEY, LABEL, ROOT, breaking, make_cases
from tests.support.server import Response

RIGHT = '{"label": "yes", "summary": "s"}'
pytestmark = pytest.mark.usefixtures("impatient")
through_the_sdk = pytest.mark.usefixtures("over_http")


def routed(raw):
    return error(400, "Provider returned error", code=400, metadata={"raw": raw})


def mode_of(request):
    return request.body.get("response_format", {}).get("type", "instructions")


@pytest.mark.parametrize(("ending", "query"), [("/", {}), ("?api-version=2", {"api-version": "2"})])
@through_the_sdk
def test_a_base_url_may_end_in_a_slash_or_a_query(project, model, ending, query):
    project.cases(make_cases(2))
    project.suite(base_url=model.base_url + ending)
    assert project.run()["pass_rate"] == 1
    assert (model.requests[0].path, model.requests[0].query) == ("/v1/chat/completions", query)


@pytest.mark.parametrize(
    ("refused", "mode"),
    [({"json_schema"}, "json_object"), ({"json_schema", "json_object"}, "instructions")],
)
@through_the_sdk
def test_structured_output_steps_down_once_for_the_run(project, model, refused, mode):
    refusal = error(400, "This model does not support that response format.")
    model.intercept = lambda request: refusal if mode_of(request) in refused else None
    project.suite(checks=[LABEL, JUDGE], concurrency=1)
    result = project.run()
    assert (result["pass_rate"], project.stored(result).output_mode) == (1, mode)
    assert len(model.requests) == 40 + len(refused)
    assert '"enum": ["yes", "no"]' in system_prompt(model.answers[-1])


@pytest.mark.parametrize(
    "content",
    [
        f"```json\n{RIGHT}\n```",
        f"Here it is:\n```\n{RIGHT}\n```\nDone.",
        f'<think>Maybe {{"label": "no"}}?</think>\n{RIGHT}',
        f"No opening tag.</think>{RIGHT}",
        f"<think>No closing tag.\n{RIGHT}",
        '{"label": "yes", "summary": "It wrote </think> and ```x```"}',
        [{"type": "text", "text": RIGHT}],
    ],
)
def test_the_answer_is_found_inside_its_wrapping(project, model, content):
    project.cases(make_cases(2))
    model.intercept = lambda request: completion(content, reasoning="no")
    assert project.run()["pass_rate"] == 1


def test_the_token_cap_goes_out_under_the_name_that_is_honoured(project, model):
    assert CHAT.cap_names("https://api.openai.com/v1")[0] == "max_completion_tokens"
    project.suite(params={"max_completion_tokens": 50}, concurrency=1)
    project.run()
    assert all(
        r.body["max_tokens"] == 50 and "max_completion_tokens" not in r.body for r in model.requests
    )
    refusal = error(400, "Unsupported parameter: 'max_tokens'.", param="max_tokens")
    model.intercept = lambda request: refusal if "max_tokens" in request.body else None
    assert project.run("--no-cache")["pass_rate"] == 1
    assert [request.body.get("max_completion_tokens") for request in model.requests] == [None] + [
        50
    ] * 20


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("temperature", error(400, "Unsupported value.", param="temperature")),
        ("seed", Response(400, [{"error": {"code": 400, "message": 'Unknown name "seed"'}}])),
        ("max_tokens", error(400, "max_tokens is too large: 7.")),
        ("top_p", routed(json.dumps({"error": {"message": "No.", "param": "top_p"}}))),
        ("seed", routed(json.dumps([{"error": {"message": 'Unknown name "seed"'}}]))),
        ("top_k", routed("top_k is not supported")),
        ("top_k", routed(json.dumps(routed({"detail": "No top_k here."}).body))),
    ],
)
@through_the_sdk
def test_a_refused_parameter_is_exit_2_and_named(project, model, name, refusal):
    project.suite(params={name: 7})
    model.intercept = lambda request: refusal
    result = project.run()
    assert (result.code, f"refuses `{name}`" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), "refused the key in OPENAI_API_KEY"),
        (Response(400, [{"error": {"message": "API key not valid."}}]), "refused the key"),
        (error(429, "No.", type="insufficient_quota", code="credit_balance_exhausted"), "is spent"),
        (error(429, "No.", code="project_spend_limit_exceeded"), "is spent"),
        (error(429, "No.", details={"error_code": "enforced_spend_limit_reached"}), "is spent"),
        (error(400, "You have reached your specified workspace API usage limits."), "is spent"),
        (error(402, "Insufficient credits", code=402), "is spent"),
        (error(429, "Slow down.", {"Retry-After": 86400}), "24.0 hours"),
        (error(404, "No such model.", code="model_not_found"), "'model-a' is unknown or retired"),
        (error(400, "The model `model-a` has been decommissioned"), "unknown or retired"),
        (Response(404, {"error": "model 'model-a' not found"}), "unknown or retired"),
        (Response(404, "404 page not found"), "usually ends in /v1"),
        (error(413, "Request too large.", code="rate_limit_exceeded"), "Lower `max_tokens`"),
    ],
)
@through_the_sdk
def test_a_fault_that_will_not_pass_is_exit_3_with_no_retry(project, model, reply, words):
    model.intercept = lambda request: reply
    result = project.run()
    assert (result.code, result["pass_rate"], words in result.err) == (3, None, True)
    assert len(model.requests) <= 10
    assert KEY not in result.log


@through_the_sdk
def test_a_local_server_needs_no_key_unless_it_says_so(project, model):
    project.cases(make_cases(2))
    del project.env["OPENAI_API_KEY"]
    assert project.run().code == 0
    model.intercept = lambda request: error(401, "No key.")
    result = project.run("--no-cache")
    assert (result.code, "Set OPENAI_API_KEY" in result.err) == (2, True)


@through_the_sdk
def test_a_compressed_reply_is_read(project, model):
    project.cases(make_cases(2))
    packed = gzip.compress(json.dumps(completion(RIGHT).body).encode())
    model.intercept = lambda request: Response(200, packed, {"Content-Encoding": "gzip"})
    assert project.run()["pass_rate"] == 1


@through_the_sdk
def test_a_key_pasted_with_its_newline_works(project, model):
    project.cases(make_cases(2))
    project.env["OPENAI_API_KEY"] = f"{KEY}\n"
    assert project.run().code == 0


@through_the_sdk
def test_a_judge_elsewhere_gets_only_its_own_key(project, monkeypatch):
    project.cases(make_cases(2))
    monkeypatch.setenv("OPENAI_ORG_ID", "org-of-the-suite")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: gateway-secret")
    with Model() as other:
        judge = JUDGE | {"base_url": other.base_url, "model": "judge"}
        project.suite(checks=[judge])
        project.run()
        project.env["JUDGE_KEY"] = "judge-key-0123"
        project.suite(checks=[judge | {"api_key_env": "JUDGE_KEY"}])
        project.run("--no-cache")
    assert {request.headers["authorization"] for request in other.requests} == {
        "Bearer none",
        "Bearer judge-key-0123",
    }
    assert not {"x-gateway-key", "openai-organization"} & other.requests[0].headers.keys()
    assert project.model.requests[0].headers["x-gateway-key"] == "gateway-secret"


@through_the_sdk
def test_a_dead_endpoint_is_exit_3(project):
    with Model() as gone:
        project.env["OPENAI_BASE_URL"] = gone.base_url
    result = project.run()
    assert (result.code, result["pass_rate"], "cannot be reached" in result.err) == (3, None, True)


@through_the_sdk
def test_an_outage_of_the_judge_alone_stops_the_run_and_is_not_cached(project, model, monkeypatch):
    monkeypatch.setattr("regress.providers.endpoint.OUTAGE_SECONDS", 0.02)
    project.suite(checks=[JUDGE | {"model": "judge"}])
    model.intercept = lambda request: error(503, "Loading model") if is_judge(request) else None
    result = project.run()
    assert (result.code, "is down" in result.err) == (3, True)
    model.intercept = lambda request: None
    assert project.run()["pass_rate"] == 1


@pytest.mark.parametrize("after", [0, 12])
@through_the_sdk
def test_an_endpoint_that_hangs_is_exit_3_and_says_so_meanwhile(project, model, monkeypatch, after):
    monkeypatch.setattr("regress.providers.endpoint.SAY_EVERY_SECONDS", 0.2)
    project.suite(timeout=1)
    model.intercept = lambda request: model.hang() if len(model.requests) > after else None
    result = project.run()
    assert (result.code, "gave no answer within 1 s" in result.err) == (3, True)
    assert "Still waiting for" in result.err
    assert "skill" not in result.err


@through_the_sdk
def test_answers_that_come_slowly_and_steadily_are_not_a_silence(project, model, monkeypatch):
    monkeypatch.setattr("regress.providers.endpoint.SAY_EVERY_SECONDS", 0.05)
    monkeypatch.setattr("regress.providers.endpoint.UNUSUAL_SILENCE", 20)
    project.cases(make_cases(4))
    project.suite(concurrency=1)
    model.intercept = lambda request: time.sleep(0.1)
    assert project.run().err.count("Still waiting for") == 1


@pytest.mark.parametrize("trouble", ["overflow", "hang"])
@pytest.mark.usefixtures("plain_gate")
@through_the_sdk
def test_trouble_on_the_changed_side_only_is_a_failure(project, model, trouble):
    def troubled(request):
        if "long" in system_prompt(request) and case_number(request) == 3:
            return (
                model.hang()
                if trouble == "hang"
                else error(400, "No.", code="context_length_exceeded")
            )
        return None

    project.suite(timeout=1, gate={"confirm": trouble == "overflow"})
    model.intercept = troubled
    assert project.run("--runs-dir", "elsewhere", prompt="long")["errors"] == 1
    project.run(prompt="")
    result = project.run(prompt="long")
    assert (result["verdict"], result["errors"], result["broken"]) == ("warn", 0, ["c3"])


@pytest.mark.parametrize(
    "reply",
    [
        error(400, "Failed to generate JSON.", code="json_validate_failed", failed_generation="{"),
        error(400, "Filtered.", code="content_filter"),
        error(400, "Content Exists Risk"),
        error(400, "Flagged as potentially violating our usage policy.", code="invalid_prompt"),
        error(200, "PROHIBITED_CONTENT", code=502),
        routed('{"error": {"message": "Output blocked by content filtering policy"}}'),
    ],
)
@through_the_sdk
def test_a_400_about_the_models_own_output_is_a_failure(project, model, reply):
    model.intercept = lambda request: reply if case_number(request) == 3 else None
    result = project.run()
    assert (result["pass_rate"], result["errors"], project.stored(result).output_mode) == (
        0.95,
        0,
        "json_schema",
    )


@pytest.mark.parametrize(
    "reply",
    [
        error(200, "Provider returned error", code=502),
        Response(200, "<html>Sign in</html>"),
        Response(200, {"choices": []}),
        Response(200, {"choices": [{"message": None}]}),
        Response(200, {"choices": [{"message": {"content": "ye"}, "finish_reason": "error"}]}),
        Response(200, '{"choices": [{"mess'),
    ],
)
@through_the_sdk
def test_a_200_with_no_answer_is_an_error_and_never_graded(project, model, reply):
    model.intercept = lambda request: reply if case_number(request) == 3 else None
    result = project.run()
    assert (result["pass_rate"], result["errors"]) == (1, 1)


@pytest.mark.parametrize(
    "verdict",
    ["Looks good!", "{}", '{"reason": "", "score": 9}', '{"score": true}', '{"reason": "ok", "sco'],
)
def test_an_unreadable_judge_is_asked_again_and_then_an_error(project, model, verdict):
    project.suite(checks=[JUDGE])
    model.intercept = lambda request: (
        completion(verdict) if is_judge(request) and case_number(request) == 3 else None
    )
    result = project.run()
    assert (result["pass_rate"], result["errors"], result["calls"]) == (1, 1, 42)
    model.intercept = lambda request: None
    again = project.run()
    assert (again["errors"], again["calls"]) == (0, 1)


@pytest.mark.parametrize(
    ("share", "fault"),
    [(0.2, error(429, "Slow down.", {"retry-after-ms": 20})), (0.1, error(500, "Oops."))],
)
@through_the_sdk
def test_passing_faults_leave_the_verdict_as_it_was(project, model, share, fault):
    project.cases(make_cases(5))
    project.run()
    dice = random.Random(1)
    model.intercept = lambda request: fault if dice.random() < share else None
    result = project.run(prompt=breaking(1))
    assert (result["verdict"], result["errors"], result["delta"]) == ("fail", 0, -0.2)
    assert len(model.requests) > result["calls"]


@through_the_sdk
def test_retry_after_is_obeyed_and_left_out_of_latency(project, model):
    project.cases(make_cases(1))
    model.intercept = lambda request: (
        error(429, "Wait.", {"Retry-After": 1}) if len(model.requests) == 1 else None
    )
    result = project.run()
    first, second = model.requests
    waited_ms = 1000 * (second.at - first.at)
    assert waited_ms >= 1000 > project.stored(result).cases[0].samples[0].latency_ms
    assert "is rate limiting" in result.err


@pytest.mark.parametrize(
    ("headers", "body", "wait"),
    [
        ({"retry-after": "7"}, {}, 7),
        ({"retry-after-ms": "250", "retry-after": "7"}, {}, 0.25),
        ({"retry-after": formatdate(0, usegmt=True)}, {}, 0),
        ({}, [{"error": {"details": [{"retryDelay": "34s"}]}}], 34),
        ({}, {"error": {"message": "Please try again in 2m59.56s."}}, 179.56),
        ({"retry-after": "soon"}, {}, None),
    ],
)
def test_every_way_of_asking_for_a_wait_is_read(headers, body, wait):
    fault = read_reply(Reply(429, headers, json.dumps(body).encode()), CHAT.is_answer)
    assert (fault.kind, fault.wait) == (Kind.THROTTLED, wait)


@pytest.mark.parametrize(("unit", "limit", "each"), [("requests", 8, 1), ("tokens", 800, 100)])
@through_the_sdk
def test_limit_headers_pace_the_run(project, model, unit, limit, each):
    window = {"ends": 0, "left": 0}

    def limited(request):
        with model.lock:
            if time.monotonic() >= window["ends"]:
                window.update(ends=time.monotonic() + 1.3, left=limit)
            window["left"] -= each
            headers = {
                f"x-ratelimit-limit-{unit}": limit,
                f"x-ratelimit-remaining-{unit}": max(window["left"], 0),
                f"x-ratelimit-reset-{unit}": f"{window['ends'] - time.monotonic() + 0.01:.2f}s",
            }
            reply = model.respond(request) if window["left"] >= 0 else error(429, "Limit.")
        return Response(reply.status, reply.body, headers)

    model.intercept = limited
    project.cases(make_cases(12))
    result = project.run("--concurrency", 1)
    assert (result["pass_rate"], result["errors"], len(model.requests)) == (1, 0, 12)


def test_the_suites_rate_limit_spaces_requests_and_says_so(project, model):
    project.suite(rate_limit={"requests_per_minute": 40})
    project.cases(make_cases(2))
    started = time.monotonic()
    result = project.run()
    assert model.requests[1].at - started >= 1.5
    assert "for the suite's rate_limit" in result.err


def test_cost_comes_from_the_price_list_or_the_suite(project):
    assert project.run("--model", "gpt-4o-mini")["cost_usd"] == pytest.approx(
        20 * (100 * 0.15 + 20 * 0.6) / 1e6
    )
    project.suite(prices={"model-a": {"input": 2, "output": 10}})
    assert project.run()["cost_usd"] == pytest.approx(20 * 400 / 1e6)
    assert "cost unknown" in project.regress("run", "--model", "model-b").out


@pytest.mark.parametrize(
    ("name", "usage", "cost"),
    [
        ("gemini-2.5-flash", {"total_tokens": 3010}, (1000 * 0.3 + 2010 * 2.5) / 1e6),
        (
            "gpt-6-luna",
            {"prompt_tokens_details": {"cache_write_tokens": 1000}},
            (1000 * 0.125 + 10 * 0.5) / 1e6,
        ),
    ],
)
def test_thinking_and_cache_writes_are_billed(project, model, name, usage, cost):
    reply = completion(RIGHT)
    reply.body["usage"] = {"prompt_tokens": 1000, "completion_tokens": 10} | usage
    model.intercept = lambda request: reply
    assert project.run("--model", name)["cost_usd"] == pytest.approx(20 * cost)


@pytest.mark.parametrize("name", ["deepseek-r1", "gpt-oss-20b", "mistral-small-latest"])
def test_a_model_that_may_run_on_this_network_has_no_hosted_price(name):
    for address in ("http://127.0.0.1:8000/v1", "http://10.0.0.2/v1", "http://ollama:11434/v1"):
        assert Meter({}).price(name, address, Usage(1000, 10)) is None
    assert Meter({}).price(name, "https://gateway.example.com/v1", Usage(1000, 10)) > 0


@pytest.mark.parametrize("cut", [1, 70])
def test_a_400_for_a_reached_output_limit_is_a_cut_off_sample(project, model, cut):
    reply = error(400, "Could not finish because max_tokens or model output limit was reached.")
    model.intercept = lambda request: reply if case_number(request) < cut else None
    project.suite(params={"max_tokens": 5}, concurrency=1)
    project.cases(make_cases(80))
    failures = [case.samples[0].failure for case in project.stored(project.run()).cases]
    assert failures == ["the reply was cut off at the token cap"] * cut + [None] * (80 - cut)


@pytest.mark.parametrize(
    "limit", [{"max_calls": 5}, {"max_cost_usd": 0.0005, "prices": {"model-a": {"input": 1}}}]
)
def test_a_budget_spent_while_screening_is_exit_3_and_wastes_nothing(project, model, limit):
    project.suite(**limit, concurrency=1)
    result = project.run()
    assert (result.code, len(model.requests), "used up" in result.err) == (3, 5, True)
    project.suite()
    assert project.run()["calls"] == 15


@pytest.mark.parametrize(
    ("broken", "max_calls", "verdict"),
    [(1, 22, "pass"), (3, 20, "error"), (6, 27, "error"), (6, 50, "fail"), (12, 20, "fail")],
)
def test_a_budget_spent_while_confirming_fails_only_what_is_proven(
    project, model, broken, max_calls, verdict
):
    project.suite(max_calls=max_calls)
    project.run()
    result = project.run(prompt=breaking(*range(broken)))
    assert result["verdict"] == verdict
    assert (len(model.requests), "unconfirmed" in result["headline"]) == (max_calls, broken > 1)
    assert "cut short" in result.out


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_after_a_signal_a_rerun_repeats_only_the_call_in_flight(project, model, stop):
    midway = threading.Event()
    model.intercept = lambda request: (
        midway.set() or model.hang() if len(model.requests) == 13 else None
    )
    env = {**os.environ, **project.env, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "regress", "run", "--concurrency", "1"]
    with subprocess.Popen(command, cwd=project.folder, env=env, stderr=subprocess.PIPE) as process:
        assert midway.wait(60)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == (-stop if stop == signal.SIGKILL else 3)
    model.intercept = lambda request: None
    result = project.run()
    assert (result["calls"], result["baseline_run_id"]) == (8, None)


# A first run, in another folder, imports everything once for the three processes.
THREE_AT_ONCE = """
import multiprocessing, sys
from regress.cli import main

main(["run", "--runs-dir", "elsewhere"])
fork = multiprocessing.get_context("fork")
running = [fork.Process(target=lambda: sys.exit(main(["run"]))) for _ in range(3)]
for process in running:
    process.start()
for process in running:
    process.join()
print([process.exitcode for process in running])
"""


def test_processes_share_one_cache(project):
    env = {**os.environ, **project.env, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", THREE_AT_ONCE]
    done = subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True)
    assert "without the cache" not in done.stderr
    assert done.stdout.splitlines()[-1] == "[0, 0, 0]"
    assert project.run()["calls"] == 0


def test_a_damaged_cache_is_done_without(project):
    project.write("data/runs/.cache/replies.sqlite", "not a database" * 100)
    result = project.run()
    assert (result.code, result.err.count("without the cache")) == (0, 1)


def test_a_full_disk_leaves_no_damaged_run(project):
    limited = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "
        "from regress.cli import main; sys.exit(main(['run']))"
    )
    env = {**os.environ, **project.env, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    env.pop("SSL_CERT_FILE", None)
    done = subprocess.run(
        [sys.executable, "-c", limited], cwd=project.folder, env=env, capture_output=True, text=True
    )
    assert (done.returncode, "Could not write" in done.stderr) == (3, True)
    assert os.listdir(project.folder / "data/runs") == [".cache"]
    assert project.run().code == 0


def test_a_reply_with_no_content_is_never_graded_or_cached(project, model):
    model.intercept = lambda request: completion(None) if case_number(request) == 3 else None
    assert project.run()["errors"] == 1
    model.intercept = lambda request: None
    result = project.run()
    assert (result["errors"], result["pass_rate"]) == (0, 1)
