"""Everything ends, and trouble that is not the prompt's does not turn a run red."""

import asyncio
import os
import signal
import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from regress.prompt.templates import TemplateError, render
from regress.providers.connection import Connection
from regress.providers.endpoint import Endpoint, Limits, Traffic
from regress.providers.pacing import RateLimit
from regress.providers.wire import OpenAIWire
from regress.records.case import Case
from regress.records.errors import LimitReachedError
from regress.store.branch import BranchStore
from regress.store.git import GitError, Remote
from tests.support.model import case_number, completion, error, is_judge
from tests.support.project import JUDGE, breaking, make_cases
from tests.support.repository import bare_remote, git
from tests.support.server import Response, Server

YES = {"type": "equals", "expected": "yes"}
FIREWALL = Response(403, "<html><h1>Access denied</h1></html>")
BACKTRACKS = r"(\w+\s?)+$"
SENTENCE = "The customer would like to have a refund for the order of last week."
LOOPS = "{% for a in range(100000) %}{% for b in range(100000) %}BODY{% endfor %}{% endfor %}"


def use_target(project, cases=2, checks=(YES,), timeout=5, **target):
    project.suite(
        prompt=None, model=None, output=None, target=target, checks=list(checks), timeout=timeout
    )
    project.cases(make_cases(cases))


def samples(project, result):
    return [case.samples[0] for case in project.stored(result).cases]


@contextmanager
def raw_server(serve):
    """Gives its address. `serve` gets each connection, which stays open until the end."""
    connections = []

    def handle(connection):
        with suppress(OSError):
            serve(connection)

    def accept():
        with suppress(OSError):
            while True:
                connections.append(listener.accept()[0])
                threading.Thread(target=handle, args=connections[-1:], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"127.0.0.1:{listener.getsockname()[1]}"
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            for connection in connections:
                connection.close()


def test_the_verdict_stands_when_the_runners_files_cannot_be_written(repo):
    job = repo.push()
    job.env |= {"GITHUB_STEP_SUMMARY": str(job.folder), "GITHUB_OUTPUT": str(job.folder / "no/out")}
    result = job.run().result
    assert result.code == 0
    assert "::warning::Could not write GITHUB_STEP_SUMMARY" in result.out
    assert "::warning::Could not write GITHUB_OUTPUT" in result.out


@pytest.mark.usefixtures("over_http")
@pytest.mark.usefixtures("plain_gate")
def test_a_server_that_answers_one_at_a_time_is_waited_for(project, model):
    project.cases(make_cases(14))
    project.run()

    def in_turn(request):
        with model.lock:
            time.sleep(0.05)

    model.intercept = in_turn
    project.suite(timeout=0.35)
    # A large loss is proven by few fresh samples, and each of them is a real wait.
    result = project.run(prompt=breaking(*range(6)))
    assert (result["errors"], result["broken"]) == (0, [f"c{n}" for n in range(6)])
    assert "Lowering concurrency to" in result.err
    assert len(model.requests) == result["calls"] > 14


@pytest.mark.usefixtures("over_http")
def test_a_case_that_holds_up_the_queue_takes_the_blame_alone(project, model):
    def in_turn(request):
        with model.lock:
            time.sleep(0.5 if case_number(request) == 5 else 0.01)

    model.intercept = in_turn
    project.suite(timeout=0.4, concurrency=4)
    project.cases(make_cases(10))
    errors = [sample.error for sample in samples(project, project.run())]
    assert errors == [None] * 5 + ["no answer within 0.4 s"] + [None] * 4


@pytest.mark.parametrize(
    ("case", "judged", "reply"),
    [(0, False, FIREWALL), (3, False, error(403, "Invalid API key")), (0, True, FIREWALL)],
)
@pytest.mark.usefixtures("over_http")
def test_a_403_for_one_case_is_that_cases_own(project, model, case, judged, reply):
    project.suite(concurrency=1, checks=[JUDGE | {"model": "judge"}])
    model.intercept = lambda r: reply if (case_number(r), is_judge(r)) == (case, judged) else None
    # The second time, every other case is in the cache.
    for result in (project.run(), project.run()):
        assert (result.code, result["errors"], result["pass_rate"]) == (0, 1, 1)


@pytest.mark.parametrize("after", [0, 5])
@pytest.mark.usefixtures("over_http")
def test_a_403_for_everything_is_a_refused_key(project, model, after):
    project.suite(concurrency=1)
    model.intercept = lambda request: FIREWALL if len(model.requests) > after else None
    result = project.run()
    assert (result.code, len(model.requests)) == (3, after + 2)
    assert "refused the key in OPENAI_API_KEY" in result.err


def test_a_services_403_is_told_apart_in_the_same_way(project):
    with Server() as service:
        use_target(project, 20, type="http", url=service.url, headers={"X-Key": "k"})
        service.respond = lambda r: (
            FIREWALL if r.body["input"] == "question 0" else Response(200, "yes")
        )
        result = project.run("--concurrency", 1)
        assert (result.code, result["errors"]) == (0, 1)
        service.respond = lambda request: FIREWALL
        assert "refused the key" in project.run().err


@pytest.fixture
def strays(project):
    """Ends the processes whose ids the code under test wrote down."""
    project.write("strays", "")
    yield
    for pid in (project.folder / "strays").read_text().split():
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)


@pytest.mark.usefixtures("strays")
@pytest.mark.parametrize(
    "script", ["sleep 20 & echo yes", "setsid sleep 20 & echo $! >> strays; echo yes"]
)
def test_a_command_has_answered_when_it_exits(project, script):
    use_target(project, type="command", command=["sh", "-c", script])
    assert project.run()["pass_rate"] == 1


@pytest.mark.usefixtures("strays")
def test_a_functions_stray_child_holds_up_nothing(project):
    project.write(
        "bot.py",
        "import os, time\n"
        "def answer(question):\n"
        "    if not (pid := os.fork()):\n"
        "        os.setsid(), time.sleep(20), os._exit(0)\n"
        "    with open('strays', 'a') as file:\n"
        "        print(pid, file=file)\n"
        "    return 'yes' if question == 'question 0' else os._exit(1)\n",
    )
    use_target(project, type="python", function="bot.py:answer")
    found = [(sample.passed, sample.error) for sample in samples(project, project.run())]
    assert found == [(True, None), (None, "bot.py:answer ended its process")]


@pytest.mark.parametrize(
    ("script", "timeout", "problem"),
    [("yes", 5, "the answer is larger than 16 MB"), ("yes >&2", 0.2, "no answer within 0.2 s")],
)
def test_a_command_that_prints_for_ever_is_ended(project, script, timeout, problem):
    use_target(project, 1, timeout=timeout, type="command", command=["sh", "-c", script])
    [sample] = samples(project, project.run())
    assert sample.error == problem
    assert len(sample.detail) <= 4000


def test_a_function_that_streams_for_ever_is_ended(project):
    project.write("bot.py", "def answer(question):\n    while True:\n        yield 'y' * 1000\n")
    use_target(project, 1, type="python", function="bot.py:answer")
    assert "streamed over 16,000,000 characters" in samples(project, project.run())[0].detail


@pytest.mark.parametrize(("kind", "status"), [("model", 200), ("model", 500), ("http", 200)])
def test_an_endless_reply_is_ended(project, kind, status):
    def endless(connection):
        connection.recv(65536)
        connection.sendall(b"HTTP/1.1 %d OK\r\n\r\n" % status)
        while True:
            connection.sendall(b"y" * 65536)

    with raw_server(endless) as address:
        project.cases(make_cases(1))
        project.env["OPENAI_BASE_URL"] = f"http://{address}/v1"
        if kind == "http":
            use_target(project, 1, type="http", url=f"http://{address}")
        assert samples(project, project.run())[0].error == "the answer is larger than 16 MB"


def test_a_trickling_reply_is_ended(project):
    def trickle(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            connection.sendall(b" ")
            time.sleep(0.02)

    with raw_server(trickle) as address:
        use_target(project, timeout=0.2, type="http", url=f"http://{address}")
        assert "gave no answer within 0.2 s" in project.run().err


@pytest.mark.parametrize(
    "check",
    [
        {"type": "regex", "pattern": "{{ pattern }}"},
        YES | {"extract": BACKTRACKS},
        {"type": "json_schema", "schema": {"items": {"pattern": BACKTRACKS}}},
    ],
)
def test_a_pattern_that_never_ends_is_exit_2_and_named(project, check):
    use_target(project, checks=[check], timeout=0.2, type="recorded", column="said")
    project.cases([c | {"said": f'["{SENTENCE}"]', "pattern": BACKTRACKS} for c in make_cases(60)])
    result = project.run()
    assert result.code == 2
    assert f"`{BACKTRACKS}` took more than 0.2 s" in result.err


def test_a_pattern_means_the_same_in_its_own_process(project):
    checks = [
        {"name": "last", "type": "equals", "extract": r"(?:(\d)-)+", "expected": "4"},
        {"name": "case", "type": "regex", "pattern": "(X{e})+", "ignore_case": True},
        {"name": "none", "type": "regex", "pattern": "(z)+", "negate": True},
    ]
    use_target(project, checks=checks, type="recorded", column="said")
    project.cases([{"question": "q", "said": "1-2- x{e} 3-4-"}])
    assert project.run()["pass_rate"] == 1


@pytest.fixture
def brief_templates(monkeypatch):
    monkeypatch.setattr("regress.prompt.sandbox.MAX_RENDER_SECONDS", 0.05)


@pytest.mark.usefixtures("brief_templates")
@pytest.mark.parametrize(
    "template",
    [
        LOOPS.replace("BODY", ""),
        LOOPS.replace("BODY", "x"),
        "{% set r = range(100000) %}{% for a in r %}{% for b in r if 0 %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{{ n and m(n - 1) ~ m(n - 1) }}{% endmacro %}{{ m(60) }}",
    ],
)
def test_a_template_that_never_ends_is_refused_at_load(project, template):
    result = project.run(prompt=template)
    assert (result.code, "more than 0.05 s to render" in result.err) == (2, True)


@pytest.mark.parametrize("operator", ["~", "+"])
def test_a_template_cannot_double_its_text_without_end(operator):
    template = (
        "{% set n = namespace(s='x') %}{% for a in range(26) %}"
        f"{{% set n.s = n.s {operator} n.s %}}{{% endfor %}}"
    )
    with pytest.raises(TemplateError, match="4,000,000 characters"):
        render(template, Case(id="c", values={}))


@pytest.mark.usefixtures("brief_templates")
def test_a_template_that_overran_is_not_run_for_the_next_case():
    template = "{% for a in range(n) %}{% for b in range(n) %}{% endfor %}{% endfor %}"
    for n in (100_000, 1):
        with pytest.raises(TemplateError, match="to render"):
            render(template, Case(id="c", values={"n": n}))


@pytest.mark.usefixtures("brief_templates")
@pytest.mark.usefixtures("over_http")
def test_a_services_body_that_never_ends_is_exit_2(project, model):
    use_target(project, type="http", url=model.url, body={"q": "{{ question }}" + LOOPS})
    result = project.run()
    assert (result.code, "`body` does not fit case 'c0'" in result.err) == (2, True)


@pytest.mark.parametrize("scheme", ["http", "https", "git"])
def test_a_silent_git_remote_is_tried_once(tmp_path, monkeypatch, scheme):
    monkeypatch.setattr("regress.store.git.STALL_SECONDS", 0.3)
    accepted = []
    with raw_server(accepted.append) as address, pytest.raises(GitError, match="did not answer"):
        BranchStore(tmp_path, Remote(f"{scheme}://{address}/app.git"), "data")
    assert len(accepted) <= 1


@pytest.mark.parametrize(("each_step", "is_stored"), [("echo working", True), (":", False)])
def test_a_slow_push_is_ended_only_if_it_is_silent(tmp_path, monkeypatch, each_step, is_stored):
    remote = bare_remote(tmp_path / "remote")
    hook = remote / "hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\nfor n in 1 2 3 4 5 6 7 8; do {each_step}; sleep 0.1; done\n")
    hook.chmod(0o755)
    store = BranchStore(tmp_path / "scratch", Remote(remote.as_uri()), "data")
    monkeypatch.setattr("regress.store.git.STALL_SECONDS", 0.5)
    if is_stored:
        assert store.commit("Add", lambda: {"a": b"1"}) == git(remote, "rev-parse", "data")
    else:
        with pytest.raises(GitError, match="did not answer"):
            store.commit("Add", lambda: {"a": b"1"})


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        (error(429, "Please try again in 7h12m."), "a wait of 7.2 hours"),
        (error(429, "No.", type="insufficient_quota"), "is spent"),
        (
            Response(
                200,
                completion("yes").body,
                {"x-ratelimit-remaining-requests": 0, "x-ratelimit-reset-requests": "7h"},
            ),
            "lasts another 420 minutes",
        ),
    ],
)
@pytest.mark.usefixtures("over_http")
def test_a_limit_that_lifts_later_stops_every_waiting_request(model, limit, words):
    wait = error(429, "Wait.", {"Retry-After": 200})
    model.intercept = lambda request: wait if len(model.requests) == 1 else limit

    async def ask_four_times():
        wire = OpenAIWire(Connection(model.base_url), "key")
        limits = Limits(1, 5, RateLimit())
        endpoint = Endpoint("here", wire, limits, print, "KEY", True, str, Traffic(limits, print))
        asks = [endpoint.post("/chat/completions", {"model": "m"}, bool) for _ in range(4)]
        try:
            return await asyncio.wait_for(asyncio.gather(*asks, return_exceptions=True), 20)
        finally:
            await wire.close()

    first, _, *queued = asyncio.run(ask_four_times())
    for stopped in (first, *queued):
        assert (type(stopped), words in str(stopped)) == (LimitReachedError, True)
    assert len(model.requests) == 2
