"""`regress demo`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from regress.api.project import Project, evaluate_and_store
from regress.bundle import bundled
from regress.cli.common import show, shown_path
from regress.console import Console, SilentConsole
from regress.engine.runtime import Runtime
from regress.files.access import FolderFiles
from regress.prompt.formats import load_prompt
from regress.providers.replay import ReplayWire, read_recording
from regress.records.formats import CHART, FIX, REPORT
from regress.records.run import Origin, Overrides
from regress.report.formats import chart, markdown
from regress.report.text import style
from regress.report.view import Report
from regress.store.folder import FolderStore

SUITE, RECORDING = "data/demo/regress.yaml", "data/demo/recording.jsonl"
# In the order that they are run, relative to the suite file.
PROMPTS = [
    *(f"../../prompts/v{number}.yaml" for number in (1, 2)),
    *(f"prompts/v{number}.yaml" for number in range(3, 8)),
]
COMMENT = "comment.md"


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    recording = read_recording(bundled(RECORDING).read_bytes())
    latest = max(recording.values(), key=lambda recorded: recorded.recorded_on)
    console.show(
        [
            f"This is a replay of real replies from {latest.reply['model']}, recorded on "
            f"{latest.recorded_on}.",
            "No key and no network are used; everything else is the real pipeline.",
        ]
    )
    wire = ReplayWire(recording)
    # A replay is over too soon for progress to be of use.
    runtime = Runtime({}, SilentConsole({}), connect=lambda *_: wire)
    # Each demo starts with no history.
    with TemporaryDirectory(prefix="regress-") as scratch:
        store = FolderStore(Path(scratch))
        steps = [run_step(prompt, runtime, store) for prompt in PROMPTS]
        report, folder = max(reversed(steps), key=lambda step: step[0].verdict.status == "fail")
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
    example = FolderFiles(bundled(SUITE).parent)
    for prompt, (step, _) in zip(PROMPTS, steps, strict=True):
        edit, status = load_prompt(example, prompt, None), step.verdict.status
        said = step.verdict.headline
        if step is report:
            said = f"{style.STATUS_NAMES[status]}. The full result is below."
        console.show(["", f"{edit.version_id}: {edit.description}"])
        console.show([f"  {said}"], style.STATUS_COLOURS[status])
    comment = markdown.render(replace(report, chart_url=CHART)).encode()
    files |= {CHART: chart.render(report), COMMENT: comment}
    folder = FolderStore(arguments.runs_dir).write(folder.name, files)
    console.show(["", f"The full result for {report.run and report.run.target.label}:", ""])
    report = replace(report, fix_path=report.fix_path and shown_path(folder / FIX))
    caught = report.verdict.status == "fail"
    show(
        console.without_secrets(report),
        console,
        *(["On a pull request this would exit 1 and fail the check."] if caught else []),
        f"Report:  {shown_path(folder / REPORT)}",
        f"Comment: {shown_path(folder / COMMENT)}",
    )
    return 0


def run_step(prompt: str, runtime: Runtime, store: FolderStore) -> tuple[Report, Path]:
    """Runs the demo's suite on one version of its prompt. Returns the report and its folder."""
    project = Project(bundled(SUITE))
    suite = project.load(Overrides(prompt=prompt))
    with project.baseline(suite, store, demo=True) as baseline:
        return evaluate_and_store(suite, baseline, Origin(demo=True), runtime, store)
