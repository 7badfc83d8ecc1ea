"""`observe`: an application's own calls, through the proxy."""

import asyncio
import json
import sys
from urllib.parse import urlsplit

import pytest

from regress.providers.connection import Connection
from regress.providers.wire import Reply
from regress.targets.observe.proxy import Proxy
from regress.targets.observe.redirect import (
    STAND_IN_KEY,
    find_unobserved_clients,
    redirect_clients,
    replace_key,
)
from tests.support.agent_model import EMBEDDING_TOKENS, FORMATS, AgentModel
from tests.support.model import error
from tests.support.project import KEY, texts
from tests.support.server import Response

pytestmark = pytest.mark.usefixtures("over_http")

PYTHON = {"type": "python", "function": "bot.py:answer", "observe": True}
COMMAND = {"type": "command", "command": [sys.executable, "-S", "bot.py"], "observe": True}
SAYS_YES = {"type": "equals", "expected": "yes"}
LOOKS_UP = {"type": "tool_call", "tool": "look_up", "arguments": "{{ arguments }}"}
PRICES = {"in-code": {"input": 1, "output": 10}, "dear": {"input": 10, "output": 100}}
PRICES["embedder"] = PRICES["forgetful"] = PRICES["twin"] = {"input": 1}
WRITING = tuple(FORMATS)

WITH_THE_SDK = """\
from openai import OpenAI

client = OpenAI()
client.models.list()
TOOL = {"name": "look_up", "parameters": {"type": "object"}}

def answer(question):
    streams, uses_chat = divmod(int(question.split()[1]) % 4, 2)
    client.embeddings.create(model="embedder", input=question)
    if uses_chat:
        ask = dict(model="in-code", messages=[{"role": "user", "content": question}])
        create = client.chat.completions.create
        create(**ask, tools=[{"type": "function", "function": TOOL}], stream=bool(streams))
        if streams:
            return "".join(c.choices[0].delta.content or "" for c in create(**ask, stream=True))
        return create(**ask).choices[0].message.content
    ask, create = dict(model="in-code", input=question), client.responses.create
    create(**ask, tools=[{"type": "function", **TOOL}], stream=bool(streams))
    if streams:
        return list(create(**ask, stream=True))[-1].response.output_text
    return create(**ask).output_text
"""
# It writes its own HTTP, since importing a client would take most of each start.
PLAIN = """\
import json, os, socket, sys

_, _, HOST, BASE_PATH = os.environ["OPENAI_BASE_URL"].split("/", 3)

def post(text, path="/chat/completions", headers={{}}, timeout=None, **body):
    body = {{"model": "in-code", "messages": [{{"role": "user", "content": text}}], **body}}
    body = json.dumps(body)
    headers = {{"Host": HOST, "Content-Length": len(body), **headers}}
    lines = [f"POST /{{BASE_PATH}}{{path}} HTTP/1.0", *("%s: %s" % h for h in headers.items())]
    address, port = HOST.split(":")
    with socket.socket() as server:
        server.settimeout(timeout)
        server.connect((address, int(port)))
        server.sendall("\\r\\n".join([*lines, "", body]).encode())
        head, _, reply = server.makefile("rb").read().partition(b"\\r\\n\\r\\n")
    if (status := int(head.split()[1])) != 200:
        raise OSError(status, reply)
    return reply.decode()

def answer(q):
    n = int(q.split()[1])
    {does}
    return "yes"

if __name__ == "__main__":
    print(answer(sys.stdin.read()))
"""
HIDES_FAULTS = "try: post(q)\n    except OSError: return 'Sorry.'"


@pytest.fixture
def model():
    with AgentModel() as server:
        yield server


def app(project, does="post(q, tools=[1])", target=PYTHON, cases=4, checks=(SAYS_YES,), **keys):
    project.write("bot.py", PLAIN.format(does=does))
    keys = {
        "prompt": None,
        "model": None,
        "output": None,
        "concurrency": 1,
        "prices": PRICES,
    } | keys
    project.suite(target=target, checks=list(checks), **keys)
    project.cases(
        [{"id": n, "question": f"question {n}", "arguments": {"number": n}} for n in range(cases)]
    )


def samples(project, result):
    return [case.samples[0] for case in project.stored(result).cases]


def test_each_case_gets_its_own_calls_from_a_client_that_was_made_on_import(project):
    app(project, cases=8, checks=[SAYS_YES, LOOKS_UP], concurrency=2)
    project.write("bot.py", WITH_THE_SDK)
    result = project.run("--model", "dear")
    for number, sample in enumerate(samples(project, result)):
        assert sample.passed, sample
        assert (sample.calls, len(sample.tool_calls), sample.served_model) == (3, 1, "dear-0601")
        written = 2 * (100 + number)
        assert (sample.input_tokens, sample.output_tokens) == (written + EMBEDDING_TOKENS, 40)
        assert sample.cost_usd == pytest.approx((10 * written + 4000 + EMBEDDING_TOKENS) / 1e6)
    assert project.model.models_at("/embeddings") == {"embedder"}
    assert project.stored(result).spend.calls == len(project.model.requests) == 8 * 3 + 2
    assert {r.headers["authorization"] for r in project.model.requests} == {f"Bearer {KEY}"}
    assert texts(result).endswith("`dear` answered in place of the code's `in-code`.")


@pytest.mark.parametrize(
    ("does", "reason"),
    [
        ("post(q, tools=[1]); post(q, tools=[1])", "look_up was called 2 times."),
        (
            "try: post(q + ' slow', tools=[1], timeout=0.05)\n"
            "    except OSError: post(q, tools=[1])",
            None,
        ),
    ],
)
def test_each_tool_call_that_the_code_received_is_counted_once(project, model, does, reason):
    model.intercept = lambda request: b"slow" in request.content and model.closing.wait(0.2)
    app(project, does, cases=1, checks=[LOOKS_UP | {"times": "{{ times }}"}])
    case = {"question": "question 1", "arguments": {"number": 1}}
    project.cases([case | {"id": "a", "times": 1}, case | {"id": "b", "times": None}])
    first, _ = samples(project, project.run())
    assert (first.calls, first.scores["tool_call"].reason) == (2, reason)
    assert [len(step.calls) for step in first.steps] == ([1, 1] if reason else [1])


def test_a_command_that_speaks_messages_keeps_its_headers_but_not_its_key(project):
    headers = {"x-api-key": "its-own", "anthropic-version": "2026-10-21", "anthropic-beta": "b"}
    does = f"post(q, '/messages?beta=true', {headers}, tools=[1], stream=n % 2 == 1)"
    app(project, does, COMMAND, checks=[LOOKS_UP])
    found = samples(project, project.run())
    assert [(s.passed, s.input_tokens, s.output_tokens) for s in found] == [
        (True, 100 + n, 20) for n in range(4)
    ]
    sent = project.model.requests[0]
    assert (headers | {"x-api-key": KEY}).items() <= sent.headers.items()
    assert sent.query == {"beta": "true"}


def test_the_action_confirms_a_lost_tool_call_on_the_bases_checkout(repo):
    checks, gate = [SAYS_YES, LOOKS_UP], {"blame": False}
    app(repo, checks=checks, gate=gate)
    assert repo.push().run().outcome == (0, "pass")
    repo.branch()
    app(repo, "post(q, tools=[1] * (n > 1))", checks=checks, gate=gate)
    job = repo.pull_request().run()
    assert job.outcome == (1, "fail"), job.result.log
    comparison = repo.stored(job).verdict.comparison
    assert (comparison.method, [case.id for case in comparison.broken]) == ("confirmed", ["0", "1"])


def test_a_base_from_before_observe_is_observed_too(repo):
    app(repo, target=PYTHON | {"observe": False})
    repo.commit()
    repo.run()
    app(repo, "post(q, tools=[1] * (n > 1))", checks=[SAYS_YES, LOOKS_UP], gate={"blame": False})
    result = repo.run()
    assert (result.code, result["verdict"]) == (1, "fail"), result.log


def test_a_dearer_model_in_the_code_raises_cost_rise_whatever_the_suites_model(project):
    keys = {"gate": {"cost_rise": 0.5}, "model": "judge"}
    app(project, **keys)
    assert "cost_rise" not in texts(project.run())
    app(project, "post(q, model='dear')", **keys)
    assert "The cost of an answer rose 900%" in texts(project.run())


@pytest.mark.parametrize(
    ("main_model", "sent", "said"),
    [
        (None, {"dear"}, "Replacing them all was a guess."),
        ("in-code", {"dear", "router"}, "`dear` answered in place of the code's `in-code`."),
        ("typo", {"in-code", "router"}, "`dear` was not tested"),
    ],
)
def test_which_models_the_flag_replaces_is_said(project, main_model, sent, said):
    app(project, "post(q, model='router'); post(q)", PYTHON | {"main_model": main_model}, cases=1)
    result = project.run("--model", "dear")
    assert project.model.models_at(*WRITING) == sent
    assert said in texts(result)
    assert ("guess" in texts(result)) == (main_model is None)


def test_against_a_ref_the_base_keeps_the_model_in_its_code(repo):
    app(repo, checks=[LOOKS_UP], gate={"blame": False})
    repo.commit()
    result = repo.run("--against", "trunk", "--model", "forgetful")
    assert (result.code, result["baseline_pass_rate"], result["pass_rate"]) == (1, 1, 0), result.log


def test_blame_tells_a_replaced_model_from_an_edit_to_the_code(repo):
    keys = {"checks": [LOOKS_UP], "target": PYTHON | {"depends_on": ["bot.py"]}}
    app(repo, **keys)
    repo.commit()
    repo.run()
    app(repo, "post(q, tools=[2])", **keys)
    result = repo.run("--model", "forgetful")
    assert (result.code, result["fix_path"]) == (1, None)
    assert [culprit["file"] for culprit in result["culprits"]] == [None]


def trial(project, *models):
    return project.regress("trial", "--json", *(f"--model={model}" for model in models))


def test_a_trial_reaches_the_model_in_the_code(project):
    app(project, cases=25, checks=[LOOKS_UP], gate={"fail": 0.2})
    result = trial(project, "forgetful", "twin")
    assert [c["verdict"] for c in result["candidates"]] == ["fail", "pass"]
    assert (result["recommended"], result["base"]["model"]) == ("twin", None)
    assert result["candidates"][1]["cost_usd"] == pytest.approx(112e-6)


@pytest.mark.parametrize(("does", "main_model"), [("pass", None), ("post(q)", "typo")])
def test_a_trial_recommends_no_model_that_never_answered(project, does, main_model):
    app(project, does, PYTHON | {"main_model": main_model}, cases=20, gate={"fail": 0.2})
    result = trial(project, "twin")
    assert (result["recommended"], result["candidates"][0]["verdict"]) == (None, "error")
    assert "`twin` was not tested" in result["notes"][0]


def test_a_run_that_sees_no_call_warns_and_claims_no_cost(project):
    app(project, "pass", PYTHON | {"depends_on": ["bot.py"]})
    for result in (project.run(), project.run()):
        assert (result["verdict"], "saw no model call" in texts(result)) == ("warn", True)
    assert project.run("--no-cache")["cost_usd"] is None
    app(project, "raise OSError(401)")
    assert "saw no model call" in project.regress("run").log


@pytest.mark.parametrize(
    ("keys", "code", "calls", "said"),
    [
        ({"max_calls": 3}, 3, 3, "max_calls (3) is used up"),
        ({"max_cost_usd": 0.0005}, 3, 2, "max_cost_usd ($0.0005) is used up"),
        ({"max_cost_usd": 1, "prices": {}}, 2, 0, "needs a price for 'in-code'"),
    ],
)
def test_a_budget_stops_code_that_would_call_for_ever(project, keys, code, calls, said):
    app(project, "while True: post(q)", cases=1, **keys)
    result = project.run()
    assert (result.code, len(project.model.requests)) == (code, calls)
    assert said in result.log


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(("target", "does"), [(PYTHON, HIDES_FAULTS), (COMMAND, "post(q)")])
def test_an_outage_is_an_error_whatever_the_code_makes_of_it(project, target, does):
    app(project, does, target, cases=2, concurrency=2)
    project.model.intercept = lambda r: error(503, "Down") if b"question 1" in r.content else None
    fine, lost = samples(project, project.run())
    assert (fine.passed, lost.passed, lost.crashed) == (True, None, None)
    assert lost.error == "the endpoint kept failing (HTTP 503)"


def test_a_refused_key_stops_the_run_even_on_import(project):
    app(project)
    project.write("bot.py", PLAIN.format(does="pass") + "post('question 0')")
    project.model.intercept = lambda request: error(401, f"Incorrect API key provided: {KEY}")
    result = project.run()
    assert (result.code, "refused the key in OPENAI_API_KEY" in result.log) == (3, True)
    assert KEY not in result.log


def test_a_refused_request_is_the_codes_to_deal_with(project):
    app(
        project,
        "try: post(q, bad=1)\n    except OSError as e: assert n and e.errno == 400",
        cases=2,
    )
    project.model.intercept = lambda request: error(400, "Unknown parameter: bad")
    assert [(s.crashed, s.passed) for s in samples(project, project.run())] == [
        (True, None),
        (None, True),
    ]


def test_a_wait_for_the_endpoint_is_not_held_against_the_code(project):
    app(project, "post(q, timeout=0.3 if n else None)", cases=2, timeout=2, concurrency=2)
    waits = {b"question 0": 2.2, b"question 1": 1}

    def throttle(request):
        wait = waits.pop(next((case for case in waits if case in request.content), None), None)
        return wait and error(429, "Slow down", {"retry-after": wait})

    project.model.intercept = throttle
    patient, hasty = samples(project, project.run())
    assert (patient.passed, hasty.passed, hasty.crashed) == (True, None, None)
    assert "gave up on a call that was waiting" in hasty.error


@pytest.mark.usefixtures("impatient")
def test_a_broken_stream_is_tried_again_and_a_refused_usage_option_is_dropped(project):
    app(project, "assert post(q, stream=True).endswith('[DONE]\\n\\n')", cases=1)
    replies = [error(400, "Unknown field stream_options"), Response(200, 'data: {"id": "1"}\n\n')]
    project.model.intercept = lambda request: replies.pop(0) if replies else None
    (sample,) = samples(project, project.run())
    assert (sample.passed, sample.calls, sample.cost_usd) == (True, 1, None)
    assert ["stream_options" in r.body for r in project.model.requests] == [True, False, False]


def test_tool_calls_do_not_excuse_an_output_from_its_schema(project):
    app(project, cases=1, output={"label": "string"})
    assert samples(project, project.run())[0].failure == "the reply is not valid JSON"


def test_the_code_never_holds_the_suites_key(project):
    app(project, f"post(q); assert {KEY!r} not in str(os.environ)", cases=1, api_key_env="OUR_KEY")
    project.env["OUR_KEY"] = KEY
    assert samples(project, project.run())[0].passed


def test_no_key_is_stored_or_printed(project):
    does = "post(q, headers={'Authorization': 'Bearer sk-its-own-key'})\n    post(q, bad=n)"
    app(project, does, PYTHON | {"depends_on": ["bot.py"]}, cases=2)
    project.model.intercept = lambda r: error(400, f"For {KEY}") if r.body.get("bad") else None
    result = project.run()
    assert "For " in samples(project, result)[1].detail
    files = [path for path in (project.folder / "data").rglob("*") if path.is_file()]
    kept = result.log.encode() + b"".join(path.read_bytes() for path in files)
    assert (KEY.encode() in kept, b"sk-its-own-key" in kept) == (False, False)


def test_the_suites_rate_limit_paces_the_codes_calls(project):
    app(project, "post(q); post(q)", cases=1, rate_limit={"requests_per_minute": 0.1})
    result = project.run()
    assert (result.code, len(project.model.requests)) == (3, 1)
    assert "Stopped by the suite's rate_limit, which lasts another 10 minutes" in result.log


def test_observe_is_needed_for_tool_calls_and_moves_no_fingerprint_when_off(project):
    app(project, target=PYTHON | {"observe": False}, checks=[LOOKS_UP])
    assert "Set `observe: true`" in project.regress("validate").log
    app(project, target=PYTHON | {"observe": False}, cases=1)
    assert project.stored(project.run()).target.settings == {"function": "bot.py:answer"}
    app(project, checks=[LOOKS_UP], max_cost_usd=1)
    assert project.regress("validate", "--model", "dear").code == 0


def test_the_proxy_serves_only_a_live_address_and_only_below_it():
    seen = []

    async def handler(request):
        seen.append(request.path)
        return Reply(200, {}, b"{}")

    async def status(address, path):
        url = urlsplit(address)
        reader, writer = await asyncio.open_connection(url.hostname, url.port)
        writer.write(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        reply = await reader.read()
        writer.close()
        json.loads(reply.partition(b"\r\n\r\n")[2])
        return int(reply.split()[1])

    async def ask():
        proxy = Proxy()
        address = proxy.admit(handler)
        own = urlsplit(address).path
        paths = [f"{own}/v1/models", "/v1/models", "/other/v1/models", f"{own}/v1/../admin"]
        paths += [f"{own}/v1/%2e%2e/admin", f"{own}/v1//admin"]
        found = [await status(address, path) for path in paths]
        proxy.dismiss(address)
        found.append(await status(address, paths[0]))
        await proxy.close()
        return urlsplit(address).hostname, found

    assert asyncio.run(ask()) == ("127.0.0.1", [200, *[403] * 6])
    assert seen == ["/models"]


def test_no_header_or_redirect_leads_a_call_away_from_the_suites_endpoint(project):
    with AgentModel() as other:
        host = urlsplit(other.url).netloc
        app(project, f"post(q, headers={ {'Host': host, 'X-Forwarded-Host': host} })", cases=1)
        assert samples(project, project.run())[0].passed
        assert host not in str(project.model.requests[0].headers)

        moved = Response(307, "", {"Location": f"{other.base_url}/chat/completions"})
        project.model.intercept = lambda request: moved
        result = project.run()
        assert (result.code, "redirected a call to another host" in result.log) == (3, True)
        assert other.requests == []


@pytest.mark.parametrize(
    ("env", "connection", "alone"),
    [
        ({"OPENAI_API_KEY": "a"}, Connection(), []),
        ({"OPENAI_API_KEY": "a", "ANTHROPIC_API_KEY": "b"}, Connection(), ["Anthropic"]),
        ({"ANTHROPIC_API_KEY": "b"}, Connection("http://localhost:1/v1"), []),
        ({"ANTHROPIC_BASE_URL": "http://localhost:2"}, Connection(), ["Anthropic"]),
        ({"ANTHROPIC_BASE_URL": "http://localhost:2"}, Connection("http://localhost:2/v1"), []),
        (
            {"ANTHROPIC_BASE_URL": "http://localhost:21"},
            Connection("http://localhost:2/v1"),
            ["Anthropic"],
        ),
        (
            {"OPENAI_API_KEY": "a", "ANTHROPIC_API_KEY": "b"},
            Connection("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", api="messages"),
            ["OpenAI"],
        ),
    ],
)
def test_a_second_providers_clients_are_left_alone(env, connection, alone):
    assert [clients.maker for clients in find_unobserved_clients(env, connection)] == alone
    given = replace_key(redirect_clients(env, connection, "http://127.0.0.1:3/a"), connection)
    for maker in ("OpenAI", "Anthropic"):
        url, key = f"{maker.upper()}_BASE_URL", f"{maker.upper()}_API_KEY"
        assert all(given.get(name) == env.get(name) for name in (url, key)) == (maker in alone)
    assert given[connection.key_env] == STAND_IN_KEY


@pytest.mark.parametrize(("given", "made"), [("a.test", "a.test,127.0.0.1"), ("*", "*")])
def test_a_companys_proxy_is_passed_by(given, made):
    env = redirect_clients({"NO_PROXY": given}, Connection(), "http://127.0.0.1:3/a")
    assert (env["NO_PROXY"], env["no_proxy"]) == (made, made)
