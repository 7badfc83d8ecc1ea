"""`regress demo`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from regress.bundle import bundled
from regress.ci.console import Console
from regress.cli.common import show, shown_path
from regress.pipeline.evaluate import World
from regress.pipeline.local import Project, run_locally
from regress.records.formats import CHART, REPORT
from regress.records.run import Origin, Overrides
from regress.report import chart, markdown
from regress.report.view import Report
from regress.store.folder import FolderStore
from regress.targets.replay import Recording, ReplayWire

SUITE, RECORDING = "data/demo/regress.yaml", "data/demo/recording.json"
COMMENT = "comment.md"


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    recording = Recording.model_validate_json(bundled(RECORDING).read_bytes())
    console.show(
        [
            f"This is a replay of real replies from {recording.model}, recorded on {recording.recorded_on}.",
            "No key and no network are used; everything else is the real pipeline.",
        ]
    )
    wire = ReplayWire(recording)
    world = World({}, console, connect=lambda *_: wire)
    kept = FolderStore(arguments.runs_dir)
    # Each demo starts with no history, so that it asks exactly what was recorded.
    with TemporaryDirectory(prefix="regress-") as scratch:
        store = FolderStore(Path(scratch))
        for number, step in enumerate(recording.steps, 1):
            console.show(["", f"Step {number}: {step.about}"])
            report, folder = run_step(step.prompt, world, store)
            show(report, console)
            files = {path.name: path.read_bytes() for path in folder.iterdir()}
            if report.run and number == len(recording.steps):
                comment = markdown.render(replace(report, chart_url=CHART))
                files |= {CHART: chart.render(report, report.run), COMMENT: comment.encode()}
            folder = kept.write(folder.name, files)
    if arguments.runs_dir.parent.name == ".regress":
        (kept.root / ".gitignore").write_text("*\n")
    if report.verdict.status == "fail":
        console.show(["", "On a pull request, that last step would exit 1 and fail the check."])
    console.show(
        [f"Report:  {shown_path(folder / REPORT)}", f"Comment: {shown_path(folder / COMMENT)}"]
    )
    return 0


def run_step(prompt: str, world: World, store: FolderStore) -> tuple[Report, Path]:
    project = Project(bundled(SUITE))
    suite = project.load(Overrides(prompt=prompt))
    with project.past(suite, store, None, accept=False, demo=True) as past:
        return run_locally(suite, past, Origin(demo=True), world, store)
