"""`regress compare`."""

import re
from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path

from regress.ci.console import Console
from regress.cli.common import show
from regress.gate.stored import compare_stored
from regress.gate.unscored import unscored_verdict
from regress.records.formats import COMPRESSED_RESULTS, RESULTS, decode
from regress.records.run import Origin, Run, Spend
from regress.records.target import Target
from regress.records.verdict import Verdict
from regress.report.view import Report
from regress.store.folder import FolderStore
from regress.suite.files import FolderFiles
from regress.suite.labels import read_results

# Another tool's results may be an object too, but not one with a run's id.
_A_RUN = re.compile(rb'\s*\{.*?"run_id"', re.DOTALL)


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    store = FolderStore(arguments.runs_dir)
    before, after = (
        _open(name, store, arguments.slice) for name in (arguments.before, arguments.after)
    )
    verdict = compare_stored(before, after)
    after.spend = Spend(cost_usd=0)
    old = {case.id: case.samples for case in before.cases}
    return show(
        Report(after.suite, unscored_verdict(after, old) or verdict, after),
        console,
        as_json=arguments.json,
    )


def _open(name: str, store: FolderStore, slices: list[str]) -> Run:
    path = Path(name)
    if path.is_dir():
        path /= COMPRESSED_RESULTS if (path / COMPRESSED_RESULTS).exists() else RESULTS
    files = FolderFiles(path.parent)
    if not (path.exists() or path.suffix):
        return store.load(name)
    if path.suffix == ".gz" or (path.suffix == ".json" and _A_RUN.match(files.read(path.name))):
        return decode(Run, files.read(path.name), files.show(path.name))
    return Run(
        run_id=name,
        suite="compare",
        created_at=datetime.now(UTC),
        origin=Origin(event="imported"),
        verdict=Verdict(status="not_evaluated", headline="Not evaluated."),
        target=Target(kind="recorded"),
        cases=read_results(files, path.name, slices),
    )
