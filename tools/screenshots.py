"""Remakes docs/screenshots/ from the committed demo runs, `regress demo` and recorded replies.

The comment's picture needs an emoji font, such as Debian's fonts-noto-color-emoji.
"""

import subprocess
import sys
from argparse import ArgumentParser
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from PIL import Image
from playwright.sync_api import Browser, Page

from benchmarks import real_coverage
from regress.store.folder import FolderStore
from tools.browser import ROOT, chromium, comment_page, serving, settle

WIDTH, MAX_HEIGHT, README_HEIGHT, SCALE = 1280, 1500, 920, 1.5
SCHEMES: tuple[Literal["light", "dark"], ...] = ("light", "dark")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs-dir", type=Path, default=ROOT / "data/runs/demo")
    parser.add_argument("--out", type=Path, default=ROOT / "docs/screenshots")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with chromium() as browser:
        shoot_dashboard(browser, arguments.runs_dir.absolute(), arguments.out)
        shoot_reports(browser, arguments.out)


def shoot_dashboard(browser: Browser, runs_dir: Path, out: Path) -> None:
    store = FolderStore(runs_dir)
    caught = [run for run in store.summaries(store.results) if run.status == "fail"]
    compare = f"compare?run={caught[-1].run_id}" if caught else "compare"
    paths = {"overview": "", "trends": "trends", "compare": compare, "cases": "cases"}
    env = {"REGRESS_RUNS_DIR": str(runs_dir), "STREAMLIT_SERVER_FILE_WATCHER_TYPE": "none"}
    with serving(env) as server:
        for scheme in SCHEMES:
            page = _new_page(browser, scheme)
            for name, path in paths.items():
                page.goto(f"{server.url}/{path}")
                settle(page)
                page.wait_for_timeout(700)
                _save(page, '[data-testid="stMainBlockContainer"]', out / f"{name}-{scheme}.png")
            page.close()


def shoot_reports(browser: Browser, out: Path) -> None:
    with TemporaryDirectory(prefix="regress-") as scratch:
        demo = [sys.executable, "-m", "regress", "demo", "--runs-dir", scratch]
        subprocess.run(demo, check=True, stdout=subprocess.DEVNULL)
        [comment] = Path(scratch).rglob("comment.md")
        page = _new_page(browser, "light")
        page.goto(comment.with_name("report.html").as_uri())
        _save(page, "body", out / "report.png")

        rendered = comment_page(comment.read_text(encoding="utf-8"))
        comment.with_suffix(".html").write_text(rendered, encoding="utf-8")
        page.goto(comment.with_suffix(".html").as_uri())
        _save(page, "body", out / "comment.png")
        _save(page, "body", out / "comment-top.png", README_HEIGHT)

        coverage = Path(scratch, "coverage.html")
        coverage.write_bytes(real_coverage.replay()[1])
        page.goto(coverage.as_uri())
        _save(page, "body", out / "coverage.png")


def _new_page(browser: Browser, scheme: Literal["light", "dark"]) -> Page:
    return browser.new_page(
        viewport={"width": WIDTH, "height": MAX_HEIGHT},
        device_scale_factor=SCALE,
        color_scheme=scheme,
    )


def _save(page: Page, content: str, path: Path, most: int = MAX_HEIGHT) -> None:
    """A long page is cut at the end of a card, a row or a chart, not through one."""
    clip = page.evaluate(
        """([content, most]) => {
            const box = document.querySelector(content).getBoundingClientRect()
            const ends = [...document.querySelectorAll('.card, tr, svg.marks, article > *')]
                .map(part => part.getBoundingClientRect().bottom).filter(end => end < most - 8)
            const height = box.bottom <= most ? box.bottom : Math.max(...ends) + 8
            return {x: box.x, y: 0, width: box.width, height}
        }""",
        [content, most],
    )
    image = Image.open(BytesIO(page.screenshot(clip=clip))).convert("RGB")
    # A palette makes the file a third of the size.
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        path, optimize=True
    )
    print(f"{path.name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
