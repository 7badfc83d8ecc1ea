"""The dashboard's copy on the data branch, and the branch's front page."""

from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import chain
from urllib.parse import quote

from packaging.version import InvalidVersion, Version

from regress import __version__
from regress.bundle import PACKAGE, bundled
from regress.records.base import Record
from regress.records.formats import CHART, UnreadableRunError, decode, encode
from regress.records.run import FORMAT_VERSION, Run
from regress.records.state import State, main_state
from regress.records.summary import Summary, summarize
from regress.report.formats import badge
from regress.report.text import spans
from regress.store.branch import BranchStore, Files
from regress.store.git import hash_blob
from regress.store.names import branch_folder, hints

VERSION, README, STATUS_FOLDER = "dashboard/VERSION", "README.md", "status"
MARKER = "<!-- Written by llm-regression-detector. Remove this line to keep your own edits. -->"
_CODE_FOLDERS = ("dashboard/", "regress/")
# The folders of `regress` that the dashboard may import. None of them calls a model.
APP_IMPORTS = ("records", "stats", "store", "gate", "verdict", "report", "trial/views")
_PARENT_PACKAGES = ("__init__.py", "trial/__init__.py")
_CODE_SUFFIXES = (".py", ".css", ".jinja")
# Community Cloud looks for these at the root.
_AT_THE_ROOT = ("requirements.txt", ".streamlit/config.toml")

_STEPS = """\
## Open the dashboard

This branch holds the dashboard too. It needs no key and calls no model.

On [Streamlit Community Cloud](https://share.streamlit.io), as an admin of this repository:

1. Choose **Create app**, and pick this repository.
2. Set the branch to {branch} and the main file to `dashboard/app.py`, then deploy.
3. Give the app's address to the Action as `dashboard_url`, so that comments and alerts link to it.

New runs appear as they are pushed. The app of a public repository is public.

Or in a clone of this branch, with Python 3.11 or later (`git pull` brings in new runs):

```sh
pip install -r requirements.txt
streamlit run dashboard/app.py --server.address localhost
```

The dashboard has no login, so it accepts connections from that machine only.
"""


class Latest(Record):
    """A suite's part of the front page, kept so that another suite's job need not read its runs."""

    format_version: int = FORMAT_VERSION
    suite: str
    # The last known state. There is none until a run has been evaluated.
    created_at: datetime | None = None
    headline: str | None = None
    chart: str | None = None
    # The latest run, if it could not be evaluated.
    outage_at: datetime | None = None
    outage_headline: str | None = None


def plan_deployment(store: BranchStore, *runs: Run) -> Files:
    """Returns the changed files to commit beside default-branch runs. None removes a file."""
    states = {
        run.suite: read_stored_state(store.of_suites([run.suite]), run.suite, summarize(run))
        for run in runs
    }
    store.prefetch(
        [path for path in (VERSION, README, *_list_statuses(store)) if path in store.files]
    )
    files = {**_update_app(store), **_update_front_page(store, states)}
    return {
        path: new
        for path, new in files.items()
        if new is None or store.files.get(path) != hash_blob(new)
    }


def read_stored_state(store: BranchStore, suite: str, *unstored: Summary) -> State:
    # The ids of pull requests' runs name no commit, which saves downloading those.
    ids = [run_id for run_id in reversed(store.results) if hints(run_id).commit]
    runs = chain(unstored, store.summaries_as_needed(ids))
    return main_state(run for run in runs if run.suite == suite)


def _update_app(store: BranchStore) -> Files:
    app = app_files()
    present = [path for path in store.files if path in app or path.startswith(_CODE_FOLDERS)]
    deployed = store.read([VERSION]).get(VERSION)
    if deployed is None and present:
        # Those files are someone else's: the data branch is also used for other things.
        return {}
    if deployed and _is_newer_than_ours(deployed.decode(errors="replace")):
        return {}
    return {**dict.fromkeys(present), **app}


@cache
def app_files() -> dict[str, bytes]:
    """Returns the app and the folders of `regress` that it may import, by path on the branch."""
    app = bundled("dashboard")
    files = {name: (app / name).read_bytes() for name in _AT_THE_ROOT}
    folders = {"dashboard": app} | {f"regress/{name}": PACKAGE / name for name in APP_IMPORTS}
    for name, folder in folders.items():
        for path in sorted(folder.rglob("*")):
            if path.suffix in _CODE_SUFFIXES:
                files[f"{name}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
    files |= {f"regress/{name}": (PACKAGE / name).read_bytes() for name in _PARENT_PACKAGES}
    return files | {VERSION: f"{__version__}\n".encode()}


def _is_newer_than_ours(version: str) -> bool:
    """Compares versions. One that cannot be read is older, so a damaged copy is replaced."""
    try:
        return Version(version) > Version(__version__)
    except InvalidVersion:
        return False


def _list_statuses(store: BranchStore) -> list[str]:
    return [p for p in store.files if p.startswith(f"{STATUS_FOLDER}/") and p.endswith(".json")]


def _update_front_page(store: BranchStore, states: dict[str, State]) -> Files:
    contents = store.read([README, *_list_statuses(store)])
    readme = contents.pop(README, None)
    suites = {}
    for path, content in contents.items():
        with suppress(UnreadableRunError):
            latest = decode(Latest, content, path)
            suites[latest.suite] = latest
    files = {}
    for suite, state in states.items():
        if state.known or state.outage:
            suites[suite] = _summarize_state(suite, state)
            files[f"{STATUS_FOLDER}/{suite}.json"] = encode(suites[suite])
            files[f"{STATUS_FOLDER}/{suite}.svg"] = badge.render(state)
    if readme is None or MARKER.encode() in readme:
        files[README] = _write_readme(
            [suites[name] for name in sorted(suites)], store.branch
        ).encode()
    return files


def _summarize_state(suite: str, state: State) -> Latest:
    latest = Latest(suite=suite)
    if known := state.known:
        latest.created_at, latest.headline = known.created_at, known.headline
        latest.chart = f"{branch_folder(known)}/{CHART}"
    if outage := state.outage:
        latest.outage_at, latest.outage_headline = outage.created_at, outage.headline
    return latest


def _write_readme(suites: list[Latest], branch: str) -> str:
    def dated(moment: datetime, headline: str | None) -> str:
        return f"{moment:%Y-%m-%d %H:%M} UTC. {spans.prose(headline or '')}"

    parts = [MARKER, "# Regression runs", "The Action stores each run here, under `data/runs/`."]
    for latest in suites:
        parts += [
            f"## {spans.code(latest.suite)}",
            f"![Status]({STATUS_FOLDER}/{quote(latest.suite)}.svg)",
        ]
        if latest.outage_at:
            outage = dated(latest.outage_at, latest.outage_headline)
            parts.append(f"**The latest run could not be evaluated:** {outage}")
        if latest.created_at and latest.chart:
            label = "**Last known state:** " if latest.outage_at else ""
            parts += [
                f"{label}{dated(latest.created_at, latest.headline)}",
                f"![Chart of the latest run and those before it]({quote(latest.chart)})",
            ]
    return "\n\n".join([*parts, _STEPS.format(branch=spans.code(branch))])
