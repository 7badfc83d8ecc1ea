"""A repository with a bare remote, and jobs set up the way GitHub's runner does it."""

import json
import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from regress.records.formats import decode
from regress.records.run import Run
from tests.support.github import REPOSITORY, TOKEN
from tests.support.project import KEY, Project, Result, regress

SERVER_URL = "https://github.acme.test"
SETTINGS = [
    *("-c", "user.name=Team", "-c", "user.email=team@example.test"),
    # Upkeep would start one more process for each commit and fetch.
    *("-c", "maintenance.auto=false", "-c", "core.fsync=none"),
]
REMOTE_SETTINGS = """
[core]
fsync = none
[uploadpack]
allowFilter = true
[receive]
denyNonFastForwards = true
autoGc = false
"""


def git(folder, *arguments):
    done = subprocess.run(
        ["git", *SETTINGS, *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def bare_remote(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--bare", "--template=")
    with (folder / "config").open("a") as config:
        config.write(REMOTE_SETTINGS)
    return folder


@dataclass
class Job:
    """`folder` holds the workspace, the event and the runner's command files."""

    folder: Path
    env: dict
    result: Result | None = None

    @property
    def workspace(self):
        return self.folder / "workspace"

    def run(self, **inputs):
        for name in ("output", "summary"):
            (self.folder / name).write_text("")
        given = {f"INPUT_{name.upper()}": value for name, value in inputs.items()}
        self.result = regress("ci", cwd=self.workspace, env=self.env | given)
        return self

    @property
    def outputs(self):
        return dict(
            line.split("=", 1) for line in (self.folder / "output").read_text().splitlines()
        )

    @property
    def summary(self):
        return (self.folder / "summary").read_text()

    @property
    def outcome(self):
        return self.result.code, self.outputs["verdict"]


class Repository(Project):
    def __init__(self, root, model, github, slack, default_branch="trunk"):
        super().__init__(root / "clone", model)
        self.root, self.github, self.slack, self.default = root, github, slack, default_branch
        self.remote = bare_remote(root / "remotes" / f"{REPOSITORY}.git")
        self.origin_url = self.remote.as_uri()
        self._jobs = count(1)
        self.git("init", "--quiet", "--template=", f"--initial-branch={default_branch}")
        self.git("remote", "add", "origin", self.remote)

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def commit(self, prompt=None, message="Edit"):
        if prompt is not None:
            self.prompt(prompt)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)
        self.git("push", "--quiet", "origin", "HEAD")
        return self.git("rev-parse", "HEAD")

    def branch(self, name="change", start=None):
        self.git("checkout", "--quiet", "-B", name, start or self.default)

    def switch(self, name=None):
        self.git("checkout", "--quiet", name or self.default)

    def squash(self, branch="change"):
        self.switch()
        self.git("merge", "--quiet", "--squash", branch)
        return self.push()

    def push(self, prompt=None):
        """Commits, and returns the job for that push."""
        before = self.git("rev-list", "--all", "-1") and self.git("rev-parse", "HEAD")
        self.commit(prompt)
        return self.event("push", before=before or "0" * 40)

    def event(self, name, **payload):
        ref = self.git("symbolic-ref", "HEAD")
        return self.job(name, self.git("rev-parse", "HEAD"), ref, payload)

    def pull_request(
        self,
        prompt=None,
        number=1,
        base_sha=None,
        fork=False,
        labels=(),
        author="someone",
        **payload,
    ):
        """Commits, and returns the job for the current branch's pull request."""
        head, branch = self.commit(prompt), self.git("branch", "--show-current")
        self.github.heads[number] = head
        pull = {
            "number": number,
            "user": {"login": author},
            "labels": [{"name": name} for name in labels],
            "head": {
                "sha": head,
                "ref": branch,
                "repo": {"full_name": "else/app" if fork else REPOSITORY},
            },
            "base": {"sha": base_sha or self.git("rev-parse", self.default), "ref": self.default},
        }
        ref = f"refs/pull/{number}/merge"
        return self.job(
            "pull_request",
            self._test_merge(ref),
            ref,
            {"number": number, "pull_request": pull, **payload},
        )

    def merge_group(self, number=1):
        ref = f"refs/heads/gh-readonly-queue/{self.default}/pr-{number}"
        merge = self._test_merge(ref)
        group = {
            "base_sha": self.git("rev-parse", self.default),
            "base_ref": f"refs/heads/{self.default}",
            "head_sha": merge,
        }
        return self.job("merge_group", merge, ref, {"merge_group": group})

    def job(self, event, commit, ref, payload):
        number = next(self._jobs)
        folder = self.root / f"job-{number}"
        workspace = folder / "workspace"
        workspace.mkdir(parents=True)
        git(workspace, "init", "--quiet", "--template=")
        git(workspace, "remote", "add", "origin", self.origin_url)
        git(workspace, "fetch", "--quiet", "--depth=1", self.remote.as_uri(), commit)
        git(workspace, "checkout", "--quiet", commit)
        repository = {} if event == "schedule" else {"repository": {"default_branch": self.default}}
        (folder / "event.json").write_text(json.dumps(repository | payload))
        self.model.requests.clear()
        env = {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_SERVER_URL": SERVER_URL,
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_SHA": commit,
            "GITHUB_REF": ref,
            "GITHUB_RUN_ID": str(number),
            "INPUT_GITHUB_TOKEN": TOKEN,
            "INPUT_OPENAI_API_KEY": KEY,
            "INPUT_OPENAI_BASE_URL": self.model.base_url,
            "INPUT_SLACK_WEBHOOK_URL": self.slack.webhook_url,
        }
        return Job(folder, env)

    def data_files(self):
        if not git(self.remote, "branch", "--list", "regress-data"):
            return []
        return git(self.remote, "ls-tree", "-r", "--name-only", "regress-data").splitlines()

    def stored(self, job):
        [path] = [
            p for p in self.data_files() if p.endswith(f"{job.outputs['run_id']}/results.json")
        ]
        return decode(Run, git(self.remote, "show", f"regress-data:{path}").encode(), path)

    def _test_merge(self, ref):
        tree = self.git("merge-tree", "--write-tree", self.default, "HEAD")
        merge = self.git("commit-tree", tree, "-p", self.default, "-p", "HEAD", "-m", "Merge")
        self.git("push", "--quiet", "origin", f"{merge}:refs/incoming/{merge}")
        git(self.remote, "update-ref", ref, merge)
        return merge
