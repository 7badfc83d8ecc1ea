"""`regress.run` and `regress.compare`, as a program calls them."""

import asyncio
import gc
import inspect
import os
import pkgutil
import signal
import ssl
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

import regress
from regress.api.options import RunOptions
from regress.cli.arguments import build_parser
from tests.support.model import Model, case_number, error
from tests.support.project import KEY, ROOT, breaking


@pytest.fixture
def here(project, monkeypatch):
    """The project as the current folder, with its key and address only in `.env`."""
    project.write(".env", "".join(f"{name}={value}\n" for name, value in project.env.items()))
    monkeypatch.chdir(project.folder)
    return project


def process_state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    environment = {k: v for k, v in os.environ.items() if k != "PYTEST_CURRENT_TEST"}
    return environment, handlers, gc.get_threshold(), gc.get_freeze_count()


def test_a_regression_is_returned_and_nothing_is_printed_or_changed(here, capfd):
    before = process_state()
    base = regress.run()
    here.prompt(breaking(*range(8)))
    result = regress.run(Path("regress.yaml"), junit="out/junit.xml")
    assert (base.verdict, base.exit_code, result.verdict, result.exit_code) == (
        "pass",
        0,
        "fail",
        1,
    )
    assert sorted(result.broken) == [f"c{n}" for n in range(8)]
    assert result.culprits[0]["file"] == "prompts/main.yaml"
    assert "<failure" in Path("out/junit.xml").read_text()

    compared = regress.compare(base.run_id, Path("data/runs", result.run_id), slice="group")
    assert capfd.readouterr() == ("", "")
    assert process_state() == before
    printed = here.regress("compare", base.run_id, result.run_id, "--slice", "group", "--json")
    assert vars(compared) == printed.json | {
        "exit_code": 1,
        "warnings": [],
        "suites": [],
        "deleted": [],
    }


def test_the_keyword_arguments_are_the_flags_with_their_defaults():
    flags = vars(build_parser().parse_args(["run"]))
    for name in ("command", "module", "json"):
        del flags[name]
    defaults = {name: p.default for name, p in inspect.signature(regress.run).parameters.items()}
    assert defaults == flags | {"config": "regress.yaml"}
    assert RunOptions.model_fields.keys() == flags.keys()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"repeats": 0}, "`repeats`"),
        ({"concurrency": True}, "`concurrency`"),
        ({"accept": "no"}, "`accept`"),
        ({"runs_dir": 3}, "`runs_dir`"),
        ({"only": ["c1"]}, "`only`"),
        ({"shard": "3/2"}, "not a shard"),
        ({"prompt": "a", "prompt_version": "b"}, "--prompt-version"),
        ({"config": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_a_bad_argument_is_a_usage_error(here, arguments, named):
    with pytest.raises(regress.UsageError, match=named):
        regress.run(**arguments)
    assert not here.model.requests


def test_a_refused_key_raises_and_is_not_quoted(here):
    here.model.intercept = lambda request: error(401, f"Incorrect API key: {KEY}")
    with pytest.raises(regress.CannotEvaluateError, match="key") as raised:
        regress.run()
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_a_stored_verdict_of_error_raises(here):
    here.model.intercept = lambda request: error(400, "No.") if case_number(request) > 12 else None
    with pytest.raises(regress.CannotEvaluateError, match="could not be scored"):
        regress.run()
    assert list(Path("data/runs").glob("*/results.json"))


def test_a_bug_raises_with_its_traceback_and_no_secret(here, monkeypatch):
    monkeypatch.setattr("regress.api.running.open_scope", lambda *_, **__: {}[KEY])
    with pytest.raises(regress.CannotEvaluateError, match="a bug in regress") as raised:
        regress.run()
    shown = "".join(traceback.format_exception(raised.value))
    assert ("KeyError: '***'" in shown, KEY in shown) == (True, False)
    assert raised.value.__context__ is None


def test_what_the_command_warns_of_reaches_the_caller(here, monkeypatch, capfd):
    monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
    [warning] = regress.run().warnings
    assert "without SSL_CERT_FILE" in warning
    with pytest.raises(regress.UsageError) as raised:
        regress.run("absent.yaml")
    assert raised.value.__notes__ == [warning]
    assert capfd.readouterr() == ("", "")


def test_it_works_inside_an_event_loop(here):
    async def cell():
        return regress.run()

    assert asyncio.run(cell()).pass_rate == 1


def test_overlapping_threads_trust_a_private_authority(here, monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
        "-keyout key.pem -out ca.pem -subj /CN=private -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "key.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    before, asked = process_state(), {"first": Event(), "second": Event()}

    def hold_the_first_until_the_second_asks(request):
        asked[request.body["model"]].set()
        asked["second"].wait(10)

    with Model(context) as model, ThreadPoolExecutor(2) as threads:
        model.intercept = hold_the_first_until_the_second_asks
        here.suite(base_url=model.base_url)
        first = threads.submit(regress.run, model="first", runs_dir="first")
        asked["first"].wait(10)
        second = threads.submit(regress.run, model="second", runs_dir="second")
        assert (first.result().pass_rate, second.result().pass_rate) == (1, 1)
    assert process_state() == before


def test_importing_the_package_loads_nothing_else_and_no_module_hides_a_name():
    probe = "import sys, regress; print(*(m for m in sys.modules if m.startswith('regress')))"
    assert subprocess.check_output([sys.executable, "-c", probe], cwd=ROOT).split() == [b"regress"]
    assert not {module.name for module in pkgutil.iter_modules(regress.__path__)} & {
        *regress.__all__
    }
    assert all(getattr(regress, name) for name in regress.__all__)
