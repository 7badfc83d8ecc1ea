"""The Action's image, built and run the way GitHub's runner does it."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import yaml

from tests.support.github import TOKEN
from tests.support.project import ROOT, Result

IMAGE, STAND_IN = "localhost/regress-action-test", "localhost/regress-stand-in-base"
# The user that owns the workspace on a hosted runner. Only root can hand files to another.
OWNER = (1001, 1001) if os.getuid() == 0 else (os.getuid(), os.getgid())
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def _output(*command, env=None):
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()


class Docker:
    env = None

    @contextmanager
    def built(self):
        _output("docker", "build", "--tag", IMAGE, ROOT)
        try:
            self.config = json.loads(_output("docker", "image", "inspect", IMAGE))[0]["Config"]
            yield self
        finally:
            _output("docker", "rmi", IMAGE)

    def command(self, options, program):
        # The stand-ins listen on the host's loopback address.
        start = ["docker", "run", "--rm", "--network=host", *options]
        if not program:
            return [*start, IMAGE]
        return [*start, "--entrypoint", program[0], IMAGE, *program[1:]]


class Buildah:
    """For a machine with no engine and no registry. The base image is a stand-in."""

    def __init__(self):
        self.env = os.environ | {"BUILDAH_ISOLATION": "chroot", "STORAGE_DRIVER": "vfs"}

    def _buildah(self, *arguments):
        return _output("buildah", *arguments, env=self.env)

    @contextmanager
    def built(self):
        if STAND_IN not in self._buildah("images", "--format", "{{.Name}}").split():
            _output(ROOT / "tools/stand_in_base.sh", STAND_IN, env=self.env)
        self._buildah("bud", "--pull-never", "--from", STAND_IN, "--tag", IMAGE, ROOT)
        self._container = self._buildah("from", "--pull-never", IMAGE)
        try:
            self.config = json.loads(self._buildah("inspect", IMAGE))["OCIv1"]["config"]
            yield self
        finally:
            self._buildah("rm", self._container)
            self._buildah("rmi", IMAGE)

    def command(self, options, program):
        options = ["--workingdir" if option == "--workdir" else option for option in options]
        program = program or self.config["Entrypoint"]
        return ["buildah", "run", *options, self._container, "--", *program]


def find_engine():
    """CONTAINER_ENGINE=docker or buildah makes the choice, and then nothing is probed."""
    if chosen := os.environ.get("CONTAINER_ENGINE"):
        return {"docker": Docker, "buildah": Buildah}[chosen]()
    has_client = shutil.which("docker")
    if has_client and subprocess.run(["docker", "info"], capture_output=True).returncode == 0:
        return Docker()
    assert shutil.which("buildah"), "Start Docker, or install buildah and mmdebstrap."
    return Buildah()


def run(engine, *program, options=()):
    """Runs the entry point, or a program in its place. Returns the result and the seconds."""
    started = time.perf_counter()
    done = subprocess.run(
        engine.command(options, program), env=engine.env, capture_output=True, text=True
    )
    return Result(done.returncode, done.stdout, done.stderr), time.perf_counter() - started


def run_job(engine, job, *program, env=None):
    """Sets `job.result`, and returns the seconds that it took."""
    home = job.folder / "home"
    home.mkdir(exist_ok=True)
    for name in ("output", "summary"):
        (job.folder / name).write_text("")
    for path in (job.folder, *job.folder.rglob("*")):
        os.lchown(path, *OWNER)
    mounts = {
        "/github/workspace": job.workspace,
        "/github/home": home,
        "/github/workflow": job.folder,
        "/github/file_commands": job.folder,
    }
    given = {name: value for name, value in job.env.items() if name != "INPUT_GITHUB_TOKEN"}
    defaults = {
        f"INPUT_{name.upper()}": declared.get("default", "").replace("${{ github.token }}", TOKEN)
        for name, declared in ACTION["inputs"].items()
    }
    translated = {
        "HOME": "/github/home",
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": "/github/workspace",
        "GITHUB_EVENT_PATH": "/github/workflow/event.json",
        "GITHUB_OUTPUT": "/github/file_commands/output",
        "GITHUB_STEP_SUMMARY": "/github/file_commands/summary",
    }
    options = ["--workdir", "/github/workspace"]
    options += [f"--volume={outside}:{inside}" for inside, outside in mounts.items()]
    options += [f"--env={k}={v}" for k, v in (defaults | given | translated | (env or {})).items()]
    job.result, seconds = run(engine, *program, options=options)
    return seconds
