"""A dashboard server and a Chromium to look at it, for screenshots, benchmarks and tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).parents[1]
HOST = "127.0.0.1"
START_SECONDS = 60
STREAMLIT = (sys.executable, "-m", "streamlit", "run", "dashboard/app.py")


class Server(NamedTuple):
    url: str
    pid: int


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@contextmanager
def serving(
    env: Mapping[str, str],
    command: Sequence[str] = STREAMLIT,
    port_flag: str = "--server.port",
    cwd: Path = ROOT,
) -> Iterator[Server]:
    port = free_port()
    settings = {"STREAMLIT_SERVER_ADDRESS": HOST, "STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(
        [*command, f"{port_flag}={port}"],
        cwd=cwd,
        env={**os.environ, **settings, **env},
        stdout=subprocess.DEVNULL,
    ) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("The dashboard did not start.")
                time.sleep(0.1)
            yield Server(f"http://{HOST}:{port}", process.pid)
        finally:
            process.terminate()


def _listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
        return True
    return False


@contextmanager
def chromium() -> Iterator[Browser]:
    """The system's if there is one, else that of `playwright install chromium`."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def settle(page: Page) -> None:
    """Waits for the script to end and for its charts to be drawn."""
    page.wait_for_selector(".regress")
    page.wait_for_selector('[data-testid="stApp"][data-test-script-state="notRunning"]')
    page.wait_for_function(
        """() => !document.querySelector('[data-testid="stSkeleton"]')
            && [...document.querySelectorAll('[data-testid="stVegaLiteChart"]')]
                .every(chart => chart.querySelector('svg.marks, canvas'))"""
    )
