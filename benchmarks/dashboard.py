"""How long the dashboard takes to show 10,000 runs, and in how much memory. Linux only.

A new server is started for each trial and opened in Chromium. The time runs from asking for the
page until its table is drawn. The runs are synthetic, with 60 cases each.
"""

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


def trial(browser: Browser, folder: Path) -> list[float]:
    """Seconds for the first overview, a reload and the other pages; then the server's peak MB."""
    with serving({"REGRESS_RUNS_DIR": str(folder)}) as server:
        page = browser.new_page()
        figures = []
        for path in ("", "", "trends?runs=1000", "compare", "cases"):
            started = time.perf_counter()
            page.goto(f"{server.url}/{path}")
            page.wait_for_selector(".regress .tiles" if path else ".regress table")
            settle(page)
            figures.append(time.perf_counter() - started)
            if len(figures) == 2:
                overview_mb = _peak_mb(server.pid)
        page.close()
        return [*figures, overview_mb, _peak_mb(server.pid)]


def _peak_mb(pid: int) -> float:
    [kilobytes] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def main() -> None:
    print(f"Runs of {CASES} cases; the median of {TRIALS} trials\n")
    names = ["Overview, first visit", "Overview, again", "Trends, 1,000 runs", "Compare", "Cases"]
    print(f"| Runs | {' | '.join(names)} | Memory, overview | Memory, all pages |")
    print("|---" * (len(names) + 3) + "|")
    with chromium() as browser:
        for count, name, place in LAYOUTS:
            with TemporaryDirectory(prefix="regress-") as scratch:
                write_runs(Path(scratch), place, count)
                trials = [trial(browser, Path(scratch)) for _ in range(TRIALS)]
            *times, overview_mb, all_mb = map(median, zip(*trials, strict=True))
            seconds = " | ".join(f"{taken:.1f} s" for taken in times)
            print(
                f"| {count:,}, {name} | {seconds} | {overview_mb:.0f} MB | {all_mb:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
