"""A dashboard server and a Chromium to look at it, for screenshots, benchmarks and tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from html import escape
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).parents[1]
HOST = "127.0.0.1"
START_SECONDS = 60
STREAMLIT = (sys.executable, "-m", "streamlit", "run", "dashboard/app.py")
COMMENT_PAGE = """<!doctype html><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><style>
:root { color-scheme: light dark; --line: light-dark(#d1d9e0, #3d444d);
  --shade: light-dark(#f6f8fa, #151b23); --ink: light-dark(#1f2328, #f0f6fc) }
body { margin: 0; padding: 12px; max-width: 860px; color: var(--ink);
  background: light-dark(#fff, #0d1117);
  font: 14px/1.5 -apple-system, "Segoe UI", "Noto Sans", Helvetica, Arial, sans-serif }
main { border: 1px solid var(--line); border-radius: 6px; overflow: hidden }
header { padding: 8px 16px; background: var(--shade); border-bottom: 1px solid var(--line) }
a { color: light-dark(#0969da, #4493f8) } img { max-width: 100%% }
article { padding: 16px 16px 0; overflow-wrap: break-word }
article > :first-child { margin-top: 0 }
p, ul, table, details, pre { margin: 0 0 16px }
ul { padding-left: 2em } ul ul { margin: 0 } li + li { margin-top: .25em }
h3, h4 { margin: 24px 0 16px; line-height: 1.25 } h3 code { font-size: inherit; padding: 0 .2em }
code { padding: .2em .4em; border-radius: 6px; background: #818b982b; font-size: 85%%;
  font-family: ui-monospace, monospace }
pre { padding: 12px 16px; border-radius: 6px; background: var(--shade); overflow: auto }
pre code { padding: 0; background: none } pre :is(ins, del) { text-decoration: none }
pre ins { color: light-dark(#116329, #aff5b4); background: light-dark(#dafbe1, #033a16) }
pre del { color: light-dark(#82071e, #ffdcd7); background: light-dark(#ffebe9, #67060c) }
table { border-collapse: collapse; display: block; overflow: auto }
td, th { padding: 6px 13px; border: 1px solid var(--line) }
tr:nth-child(2n) { background: var(--shade) }
</style><main><header><b>github-actions</b> commented</header><article>%s</article></main>"""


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


def comment_page(comment: str) -> str:
    """A pull request's comment, much as GitHub draws it."""
    markdown = MarkdownIt("commonmark", {"highlight": _coloured}).enable("table")
    return COMMENT_PAGE % markdown.render(comment)


def _coloured(code: str, language: str, _attributes: str) -> str:
    def line(text: str) -> str:
        name = {"+": "ins", "-": "del"}.get(text[:1]) if language == "diff" else None
        return f"<{name}>{escape(text)}</{name}>" if name else escape(text)

    return "\n".join(map(line, code.split("\n")))


def settle(page: Page) -> None:
    """Waits for the script to end and for its charts to be drawn."""
    page.wait_for_selector(".regress")
    page.wait_for_selector('[data-testid="stApp"][data-test-script-state="notRunning"]')
    page.wait_for_function(
        """() => !document.querySelector('[data-testid="stSkeleton"]')
            && [...document.querySelectorAll('[data-testid="stVegaLiteChart"]')]
                .every(chart => chart.querySelector('svg.marks, canvas'))"""
    )
