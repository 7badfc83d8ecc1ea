"""The jobs for other CI services run as the manual prints them."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs
from xml.etree import ElementTree

import pytest
import yaml

import regress
from tests.support.project import ROOT, breaking, make_cases
from tests.support.server import Response, Server

PAGE = (ROOT / "docs/reference/other-ci.md").read_text(encoding="utf-8")
PYTHON_PAGE = (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


@pytest.fixture
def branched(project):
    """A project whose branch `change` breaks two of four cases."""
    project.cases(make_cases(4))
    git(project.folder, "init", "-qb", "main")
    git(project.folder, "add", ".")
    git(project.folder, "commit", "-qm", "Add the suite")
    git(project.folder, "checkout", "-qb", "change")
    project.prompt(breaking(0, 1))
    git(project.folder, "commit", "-qam", "Edit the prompt")
    return project


@pytest.fixture
def clone(branched, tmp_path):
    """A clone of only that branch's last commit, which lacks the base."""
    git(tmp_path, "clone", "-q", "--depth=1", "-b", "change", branched.folder.as_uri(), "clone")
    return tmp_path / "clone"


def shell(script, folder, env):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | env | {"PATH": path}
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
    )


class Notes(Server):
    def respond(self, request):
        return Response(201, {})


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is absent")
def test_the_gitlab_job_fails_on_a_regression_and_posts_the_comment(branched, clone):
    job = yaml.safe_load(block("yaml"))["regress"]
    with Notes() as gitlab:
        env = branched.env | {
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": git(branched.folder, "rev-parse", "main"),
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "",
            "CI_MERGE_REQUEST_PROJECT_ID": "7",
            "CI_MERGE_REQUEST_IID": "12",
            "CI_API_V4_URL": gitlab.url,
            "REGRESS_GITLAB_TOKEN": "stand-in-token",
            "no_proxy": "127.0.0.1",
        }
        done = shell("\n".join(job["script"]), clone, env)
        assert (done.returncode, "Regression" in done.stdout) == (1, True), done.stderr
        assert shell("\n".join(job["after_script"]), clone, env).returncode == 0
    [note] = gitlab.requests
    assert note.path == "/projects/7/merge_requests/12/notes"
    assert parse_qs(note.content.decode())["body"] == [(clone / "comment.md").read_text("utf-8")]
    assert all((clone / path).exists() for path in job["artifacts"]["paths"])

    # GitLab keeps only the first test of each name, and shows a failure's text, not its message.
    report = ElementTree.parse(clone / job["artifacts"]["reports"]["junit"])
    names = [test.get("name") for test in report.iter("testcase")]
    assert len(names) == len(set(names))
    assert {bool(failure.text) for failure in report.iter("failure")} == {True}


def test_the_job_for_any_service_fails_on_a_regression(branched, clone):
    done = shell(block("sh"), clone, branched.env | {"BASE_BRANCH": "main"})
    assert done.returncode == 1, done.stderr
    assert "Regression" in (clone / "comment.md").read_text("utf-8")


@pytest.mark.parametrize("function", [regress.run, regress.compare])
def test_the_python_page_names_every_argument(function):
    row = re.search(rf"^\| `regress\.{function.__name__}\(.*", PYTHON_PAGE, re.MULTILINE)[0]
    assert inspect.signature(function).parameters.keys() <= set(re.findall(r"\w+", row))
