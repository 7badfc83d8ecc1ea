"""Whole-process time and memory, beside a bare script, pydantic-evals and promptfoo."""

import compileall
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import yaml

HERE = Path(__file__).parent
PEER_VENV = HERE.parent / ".live/peers"
PROMPTFOO = HERE.parent / ".live/promptfoo"
PROMPTFOO_SETTINGS = {
    f"PROMPTFOO_DISABLE_{what}": "1"
    for what in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
}
SLOW = ("pydantic-evals", "promptfoo")
REPEATS = 5
SUITE = {
    "prompt": "prompt.txt",
    "dataset": "cases.json",
    "input": "question",
    "model": "gpt-4o-mini",
    "output": {"label": ["yes", "no"], "summary": "string"},
    "checks": [
        {"type": "equals", "field": "label", "expected": "{{ expected }}"},
        {"type": "judge", "field": "summary", "rubric": "It is on point."},
    ],
}


def measure(
    command: Sequence[object], folder: Path, env: dict[str, str], expect: str
) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started = perf_counter()
    arguments = list(map(str, command))
    with subprocess.Popen(
        arguments, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert process.stdout
        printed = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    if expect not in printed:
        raise RuntimeError(f"{arguments} did not do the whole job:\n{printed[-2000:]}")
    return perf_counter() - started, usage.ru_maxrss / 1024


@contextmanager
def endpoint(delay: float) -> Iterator[dict[str, str]]:
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.server", str(delay)], stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        try:
            yield {
                **os.environ,
                **PROMPTFOO_SETTINGS,
                "OPENAI_BASE_URL": server.stdout.readline().strip(),
                "OPENAI_API_KEY": "benchmark",
            }
        finally:
            server.terminate()


def compare(cases: int, delay: float, concurrency: int, names: Sequence[str], repeats: int) -> None:
    arguments = ("cases.json", concurrency)
    commands: dict[str, Sequence[object]] = {
        "regress": (sys.executable, "-m", "regress", "run", "--concurrency", concurrency),
        "bare, aiohttp": (sys.executable, HERE / "peers/bare.py", *arguments, "aiohttp"),
        "bare, default": (sys.executable, HERE / "peers/bare.py", *arguments),
        "pydantic-evals": (
            PEER_VENV / "bin/python",
            HERE / "peers/with_pydantic_evals.py",
            *arguments,
        ),
        "promptfoo": (
            *(PROMPTFOO / "node/bin/node", PROMPTFOO / "node_modules/.bin/promptfoo", "eval"),
            *("--no-cache", "--no-write", "--no-share", "--no-table", "--no-progress-bar"),
            *("--output", "results.json", "--max-concurrency", concurrency),
        ),
    }
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    with TemporaryDirectory() as scratch, endpoint(delay) as env:
        folder = Path(scratch)
        records = [
            {"id": f"c{n}", "question": f"question {n}" + " word" * (n % 50), "expected": "yes"}
            for n in range(cases)
        ]
        (folder / "cases.json").write_text(json.dumps(records))
        (folder / "tests.json").write_text(json.dumps([{"vars": record} for record in records]))
        shutil.copy(HERE / "peers/promptfooconfig.yaml", folder)
        env["PROMPTFOO_CONFIG_DIR"] = str(folder / "promptfoo")
        (folder / "regress.yaml").write_text(yaml.safe_dump(SUITE))
        (folder / "prompt.txt").write_text("Answer.")
        # The first, untimed, run is the baseline that each timed one is compared with.
        done = f"{cases}/{cases} pass"
        measure([*commands["regress"], "--no-cache"], folder, env, done)
        # A slow peer would push the others' files out of the system's cache, so it goes apart.
        for group in ([n for n in names if n not in SLOW], *([n] for n in names if n in SLOW)):
            for turn, name in product(range(repeats), group):
                (folder / "prompt.txt").write_text(f"Answer. ({turn})")
                shutil.rmtree(folder / "data/runs/.cache", ignore_errors=True)
                expect = f"{cases:,} passed" if name == "promptfoo" else done
                results[name].append(measure(commands[name], folder, env, expect))
    seconds = {name: median(time for time, _ in runs) for name, runs in results.items()}
    bare = min(time for name, time in seconds.items() if name.startswith("bare"))
    print(f"{cases:,} cases, {delay * 1000:.0f} ms, {concurrency} at a time; median of {repeats}")
    for name, runs in results.items():
        peaks = [peak for _, peak in runs]
        memory = f"{min(peaks):4.0f} to {max(peaks):4.0f} MB"
        time = seconds[name]
        ratios = f"{time / bare:5.2f} x bare {time / seconds['regress']:5.2f} x regress"
        print(f"  {name:15} {time:6.2f} s {memory} {ratios}", flush=True)


def main() -> None:
    # An install compiles the package, as it did the peers; a checkout may not have been.
    compileall.compile_dir(HERE.parent / "regress", quiet=1)
    if not (PEER_VENV / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", PEER_VENV], check=True)
        subprocess.run(
            [PEER_VENV / "bin/pip", "install", "--quiet", "-r", HERE / "peers/requirements.txt"],
            check=True,
        )
        (PEER_VENV / "installed").touch()
    subprocess.run([HERE.parent / "tools/promptfoo.sh"], check=True)
    # promptfoo calls its makers even with telemetry off, so there is no network but loopback.
    offline = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"')
    subprocess.run([*offline, "sh", sys.executable, "-m", __name__], check=True)


def time_everyone() -> None:
    everyone = ("regress", "bare, aiohttp", "bare, default", *SLOW)
    compare(60, 0.2, 10, everyone, REPEATS)
    compare(1000, 0.05, 64, everyone, REPEATS)
    compare(10_000, 0.05, 64, everyone[:2], 1)
    helps = [
        measure((sys.executable, "-m", "regress", "--help"), HERE.parent, dict(os.environ), "usage")
        for _ in range(REPEATS)
    ]
    print(f"regress --help: {median(time for time, _ in helps):.2f} s")


if __name__ == "__main__":
    time_everyone()
