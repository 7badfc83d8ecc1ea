"""How long the dashboard takes to show 10,000 runs, and in how much memory. Linux only.

A new server is started for each trial and opened in Chromium. The time runs from asking for the
page until its table is drawn. The runs are synthetic, with 60 cases each.
"""

import os
import random
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser

from regress.records.case import CaseResult, Sample, Score
from regress.records.formats import RESULTS, SUMMARY, encode
from regress.records.run import Fingerprints, Origin, Run, Spend
from regress.records.summary import summarize
from regress.records.target import CheckRecord, Prompt, Target
from regress.records.verdict import Verdict
from regress.store.names import branch_folder, new_run_id
from tools.browser import chromium, serving, settle

RUNS, CASES, TRIALS = 10_000, 60, 3
SUITES = ("support-email", "search", "summaries")
LAYOUTS: list[tuple[int, str, Callable[[Run], str]]] = [
    (RUNS, "as on the data branch", branch_folder),
    (RUNS, "in one flat folder", lambda run: run.run_id),
    # What Streamlit and the browser take by themselves.
    (12, "for comparison", branch_folder),
]


def write_runs(folder: Path, place: Callable[[Run], str], count: int) -> None:
    """Three in four are of pull requests. One run an hour."""
    chance, start = random.Random(0), datetime(2025, 1, 1, tzinfo=UTC)
    variants = [_cases(chance) for _ in range(20)]
    for number in range(count):
        landed, created_at = number % 4 == 0, start + timedelta(hours=number)
        origin = Origin(
            event="push" if landed else "pull_request",
            commit=f"{chance.getrandbits(160):040x}",
            branch="main" if landed else "change",
            on_default_branch=landed,
            pr=None if landed else number,
        )
        run = Run(
            run_id=new_run_id(created_at, origin, accepted=False),
            suite=SUITES[number % len(SUITES)],
            created_at=created_at,
            origin=origin,
            verdict=Verdict(status="pass", headline="No regression."),
            spend=Spend(calls=CASES, cost_usd=0.01),
            fingerprints=Fingerprints(target=str(number // 100)),
            target=Target(kind="model", model="m", prompt=Prompt(system_prompt=str(number // 100))),
            checks=[CheckRecord(name="label", type="equals")],
            input_columns=["question"],
            cases=chance.choice(variants),
        )
        path = folder / place(run)
        path.mkdir(parents=True)
        (path / RESULTS).write_bytes(encode(run))
        (path / SUMMARY).write_bytes(encode(summarize(run)))


def _cases(chance: random.Random) -> list[CaseResult]:
    def sample(passed: bool) -> Sample:
        scores = {"label": Score(passed=passed)}
        return Sample(
            passed=passed, output="yes", scores=scores, latency_ms=chance.uniform(300, 900)
        )

    return [
        CaseResult(
            id=f"c{n}",
            values={"question": f"question {n}"},
            samples=[sample(chance.random() < 0.9)],
        )
        for n in range(CASES)
    ]


def trial(browser: Browser, folder: Path) -> dict[str, float]:
    with serving({"REGRESS_RUNS_DIR": str(folder)}) as server, browser.new_page() as page:

        def visit(path: str) -> float:
            started = time.perf_counter()
            page.goto(f"{server.url}/{path}")
            page.wait_for_selector(".regress .tiles" if path else ".regress table")
            settle(page)
            return time.perf_counter() - started

        idle = _cpu_seconds(server.pid)
        return {
            "Overview, first visit (s)": visit(""),
            "Server's CPU time for that visit (s)": _cpu_seconds(server.pid) - idle,
            "Overview, reloaded (s)": visit(""),
            "Server's peak memory so far (MB)": _peak_mb(server.pid),
            "Trends, longest period (s)": visit("trends?runs=1000"),
            "Compare (s)": visit("compare"),
            "Cases (s)": visit("cases"),
            "Server's peak memory in all (MB)": _peak_mb(server.pid),
        }


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_mb(pid: int) -> float:
    [kilobytes] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def main() -> None:
    columns = []
    with chromium() as browser:
        for count, _, place in LAYOUTS:
            with TemporaryDirectory(prefix="regress-") as scratch:
                write_runs(Path(scratch), place, count)
                columns.append([trial(browser, Path(scratch)) for _ in range(TRIALS)])
    print(f"Runs of {CASES} cases; the median of {TRIALS} trials; load {os.getloadavg()[0]:.1f}\n")
    print("| |", " | ".join(f"{count:,} runs, {name}" for count, name, _ in LAYOUTS), "|")
    print("|---" + "|--:" * len(LAYOUTS) + "|")
    for figure in columns[0][0]:
        digits = 0 if figure.endswith("(MB)") else 1
        medians = (median(one[figure] for one in trials) for trials in columns)
        print(f"| {figure} |", " | ".join(f"{value:.{digits}f}" for value in medians), "|")


if __name__ == "__main__":
    main()
