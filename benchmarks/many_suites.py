"""A pull request's job in which no suite changed, with one suite and with fifty."""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread
from time import perf_counter

SIZES, REPEATS = (1, 50), 5
CASES, EVALS, REFERENCES = 20, 5, 3
TEXT = "Answer each question plainly, and say so when you do not know.\n" * 40
Writer = Callable[[str], dict[str, str]]


class Services(BaseHTTPRequestHandler):
    """Stands for a pull request with no comments, and for a model that is always right."""

    model_calls = 0

    def do_GET(self) -> None:
        self._reply([])

    def do_POST(self) -> None:
        Services.model_calls += 1
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        grades = {"items": [{"number": 1, "reason": "It does.", "passed": True}]}
        content = json.dumps(grades) if "response_format" in request else "yes"
        choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        self._reply({"model": request["model"], "choices": [choice]})

    def _reply(self, value: object) -> None:
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_: object) -> None:
        pass


def suite_files(name: str) -> dict[str, str]:
    cases = [{"id": n, "question": f"{name}, {n}?", "expected": "yes"} for n in range(CASES)]
    checks = [{"type": "equals", "expected": "{{ expected }}"}]
    suite = {"prompt": "prompt.txt", "dataset": "cases.json", "input": "question", "checks": checks}
    return {
        "regress.yaml": json.dumps(suite),
        "prompt.txt": f"You are {name}.\n{TEXT}",
        "cases.json": json.dumps(cases),
    }


def skill_files(name: str) -> dict[str, str]:
    evals = [{"id": n, "prompt": f"{name}, {n}?", "assertions": ["Agrees"]} for n in range(EVALS)]
    return {
        "SKILL.md": f"---\nname: {name}\ndescription: Use it for {name}.\n---\n{TEXT}",
        "evals/evals.json": json.dumps({"evals": evals}),
        **{f"references/{n}.md": f"{name}, part {n}.\n{TEXT}" for n in range(REFERENCES)},
    }


def git(folder: Path, *arguments: str) -> str:
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.test")
    command = ["git", *identity, *arguments]
    return subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.PIPE).strip()


def commit(clone: Path, files: dict[str, str], branch: str) -> str:
    for path, text in files.items():
        (clone / path).parent.mkdir(parents=True, exist_ok=True)
        (clone / path).write_text(text)
    git(clone, "add", "--all")
    git(clone, "commit", "-m", "Edit")
    git(clone, "push", "origin", f"HEAD:refs/heads/{branch}")
    return git(clone, "rev-parse", "HEAD")


def run_job(clone: Path, env: dict[str, str], event: object, verdict: str) -> tuple[float, float]:
    """Returns the job's seconds, and its CPU seconds, which include git's on both sides."""
    event_file, outputs = clone.parent / "event.json", clone.parent / "outputs"
    event_file.write_text(json.dumps(event))
    outputs.write_text("")
    env = env | {"GITHUB_EVENT_PATH": str(event_file), "GITHUB_OUTPUT": str(outputs)}
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), perf_counter()
    command = [sys.executable, "-m", "regress", "ci"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    seconds = perf_counter() - started
    if f"verdict={verdict}\n" not in outputs.read_text() or "Not tested" in done.stdout:
        raise RuntimeError(f"The verdict is not {verdict}:\n{done.stdout[-2000:]}{done.stderr}")
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(root: Path, url: str, write: Writer, size: int) -> tuple[float, float, int]:
    """Stores each suite's baseline, and then times a pull request that edits only the README."""
    remote, clone = root / "remote.git", root / "clone"
    git(root, "init", "--bare", str(remote))
    git(remote, "config", "uploadpack.allowFilter", "true")
    git(root, "clone", remote.as_uri(), str(clone))
    files = {f"suites/s{n}/{p}": text for n in range(size) for p, text in write(f"s{n}").items()}
    base = commit(clone, files, "main")
    env = {
        **os.environ,
        "GITHUB_WORKSPACE": str(clone),
        "GITHUB_REPOSITORY": "acme/app",
        "GITHUB_API_URL": url,
        "INPUT_CONFIG": f"suites/*/{next(iter(write('')))}",
        "INPUT_MODEL": "model",
        "INPUT_OPENAI_BASE_URL": f"{url}/v1",
    }
    push = {"GITHUB_EVENT_NAME": "push", "GITHUB_SHA": base, "GITHUB_REF": "refs/heads/main"}
    run_job(clone, env | push, {"repository": {"default_branch": "main"}}, "pass")

    head = commit(clone, {"README.md": "Unrelated.\n"}, "change")
    merge = git(clone, "commit-tree", "HEAD^{tree}", "-p", base, "-p", head, "-m", "Merge")
    git(clone, "checkout", merge)
    sides = {"head": {"sha": head, "ref": "change"}, "base": {"sha": base, "ref": "main"}}
    event = {"pull_request": {"number": 1, **sides}, "repository": {"default_branch": "main"}}
    env |= {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_SHA": merge}
    Services.model_calls = 0
    seconds, cpu = zip(
        *(run_job(clone, env, event, "skipped") for _ in range(REPEATS)), strict=True
    )
    return median(seconds), median(cpu), Services.model_calls


def main() -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), Services) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        for kind, write in {"Suite files": suite_files, "Skills": skill_files}.items():
            figures = []
            for size in SIZES:
                with TemporaryDirectory(prefix="regress-") as root:
                    url = f"http://127.0.0.1:{server.server_port}"
                    figures.append(measure(Path(root), url, write, size))
                seconds, cpu, calls = figures[-1]
                print(f"{kind}, {size}: {seconds:.2f} s, {cpu:.2f} CPU s, {calls} model calls")
            one, many = figures
            print(f"  {many[0] / one[0]:.2f} times as long, {many[1] / one[1]:.2f} times the CPU")
        server.shutdown()
