"""The manual's examples run as they are printed.

All of each path is run, and of every other page the part before its first section. A block that
follows "as `NAME`" is saved under that name, a `sh` block is run, and each line of a `console`
block must be in what the last `regress` command printed. A command must exit with 0, unless its
comment says "exits N". `gh pr create` runs the workflow's step against a stand-in for GitHub, and
a `make` target is only looked up.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.evals import warm_python
from tests.support.project import ROOT
from tests.support.repository import Repository
from tests.support.shop_model import ShopModel

DOCS = ROOT / "docs"
PATHS = ["prompt.md", "golden-set.md", "existing-evals.md", "application.md", "skills.md"]
# Its jobs need a shallow clone and another service's variables. See test_docs_of_other_ci.py.
TESTED_ELSEWHERE = {"reference/other-ci.md"}
PAGES = sorted({page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")})
WORKFLOWS = ".github/workflows"
BLOCK = re.compile(r"^(?:([^\n]*)\n\n)?```(\w+)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
# These are run by `Reader` itself, and all other lines by a shell.
OWN_COMMAND = re.compile(r"^((?:regress|gh|make) .*)\n", re.MULTILINE)

# Importing the real library would take a second in each process that an example starts.
OPENAI = r"""
import json, os, socket
from types import SimpleNamespace as Object

def create(**request):
    body = json.dumps(request).encode()
    _, _, address, path = os.environ["OPENAI_BASE_URL"].split("/", 3)
    host, port = address.split(":")
    head = f"POST /{path}/chat/completions HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.socket() as server:
        server.connect((host, int(port)))
        server.sendall(head.encode() + body)
        reply = server.makefile("rb").read().partition(b"\r\n\r\n")[2]
    return json.loads(reply, object_hook=lambda fields: Object(**fields))

def OpenAI():
    return Object(chat=Object(completions=Object(create=create)))
"""


class Reader:
    """Follows a page in an empty folder, whose `origin` stands in for GitHub."""

    def __init__(self, repo):
        self.repo, self.printed, self.job = repo, "", None

    def follow(self, text):
        blocks = BLOCK.findall(text)
        assert blocks, "The page opens with no example."
        for before, language, content in blocks:
            if saved := re.search(r"\bas `([^` ]+)`", before):
                self.repo.write(saved[1], content)
            elif language == "console":
                for line in content.splitlines():
                    assert " ".join(line.split()) in " ".join(self.printed.split()), self.printed
            else:
                assert language == "sh", f"The page does not say where to save:\n{content}"
                for part in filter(str.strip, OWN_COMMAND.split(content)):
                    self.run(part)

    def run(self, command):
        code = int(found[1]) if (found := re.search(r"# exits (\d)", command)) else 0
        words = shlex.split(command, comments=True) if "\n" not in command else []
        match words:
            case ["regress", "dashboard", *_]:
                with pytest.MonkeyPatch.context() as patch:
                    # Streamlit would serve until it is interrupted.
                    patch.setattr(sys, "executable", shutil.which("true"))
                    assert self.repo.regress(*words[1:]).code == 0
            case ["regress", *arguments]:
                result = self.repo.regress(*arguments)
                assert result.code == code, result.log
                self.printed = result.log
            case ["gh", "pr", "create", *_]:
                self.open_pull_request()
            case ["gh", *_]:
                assert words[1:3] in (["repo", "create"], ["secret", "set"])
            case ["make", target]:
                assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
            case _:
                env = os.environ | self.repo.env
                done = subprocess.run(["sh", "-ec", command], cwd=self.repo.folder, env=env)
                assert done.returncode == code, command

    def open_pull_request(self):
        """Runs the workflow's own step, with the inputs that need no secret."""
        [file] = (self.repo.folder / WORKFLOWS).iterdir()
        workflow = yaml.safe_load(file.read_text())
        # YAML 1.1 reads the key `on` as true.
        assert "pull_request" in workflow[True]
        step = workflow["jobs"]["regress"]["steps"][-1]
        given = step.get("with") or {
            name.removeprefix("INPUT_"): value for name, value in step["env"].items()
        }
        self.repo.git("clean", "--force", "--quiet")
        self.job = self.repo.pull_request()
        self.job.env |= self.repo.env
        self.job.run(**{name: value for name, value in given.items() if "${{" not in value})


@pytest.fixture
def reader(tmp_path, github, slack, monkeypatch, no_charts, no_report, _small_app, _no_downloads):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Reader")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "reader@example.test")
    with ShopModel() as model:
        yield Reader(Repository(tmp_path, model, github, slack, default_branch="main"))


def empty_the_folder(repo):
    shutil.rmtree(repo.folder / "prompts")
    for name in ("regress.yaml", "cases.json"):
        (repo.folder / name).unlink()


@pytest.mark.parametrize("page", PATHS)
def test_a_path_goes_from_nothing_to_a_failed_check(page, reader, request, monkeypatch, tmp_path):
    libraries = tmp_path / "libraries"
    libraries.mkdir()
    (libraries / "openai.py").write_text(OPENAI)
    monkeypatch.setenv("PYTHONPATH", str(libraries))
    text = (DOCS / page).read_text(encoding="utf-8")
    if "type: pytest" in text:
        python = request.getfixturevalue("quick_pytest")
        monkeypatch.setenv("PATH", str(Path(python).parent), prepend=os.pathsep)
    empty_the_folder(reader.repo)
    reader.follow(text)
    assert reader.job.outcome == (1, "fail"), reader.job.result.log
    assert "-For a refund" in reader.job.summary.replace("- For", "-For")


@pytest.fixture
def quick_pytest():
    with warm_python() as python:
        yield python


@pytest.mark.parametrize("page", sorted({*PAGES} - {*PATHS} - TESTED_ELSEWHERE))
def test_a_page_opens_with_an_example_that_runs(page, reader):
    opening, repo = (DOCS / page).read_text(encoding="utf-8").partition("\n## ")[0], reader.repo
    if WORKFLOWS in opening:
        # A workflow is added to a repository that has a suite.
        repo.suite(output=None, checks=[{"type": "contains", "expected": "nine days"}])
        repo.cases([{"question": f"Is repair {number} done?"} for number in range(3)])
        reader.follow(opening)
        repo.commit("A repair takes nine days.")
        repo.branch()
        repo.prompt("")
        reader.open_pull_request()
        assert reader.job.outcome == (1, "fail"), reader.job.result.log
    else:
        empty_the_folder(repo)
        reader.follow(opening)
