"""The job's own outputs, summary, annotation and log."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from regress.console import Console
from regress.report.formats import json_result
from regress.report.formats.overview import render_lines, render_markdown
from regress.report.overview import Entry, Overview

# GitHub drops a step's summary of over 1 MiB.
MAX_SUMMARY_BYTES = 900_000


class Place(NamedTuple):
    """What an annotation points at."""

    file: str | None = None
    lines: tuple[int, int] | None = None


class Pointers(NamedTuple):
    """Where a suite's annotations go, and where its `report.html` is."""

    places: Sequence[Place] = ()
    report_path: str = ""


def report_to_runner(
    env: Mapping[str, str], console: Console, overview: Overview, pointers: Mapping[str, Pointers]
) -> None:
    """Writes the step's outputs and summary, and prints the verdict with its annotations.

    `pointers` are by the suite's file. Of many suites, `verdict` is the worst, and the other
    plain outputs are those of the worst suite that has a run.
    """
    each = {
        entry.config: _list_outputs(entry, pointers.get(entry.config, Pointers()))
        for entry in overview.worst_first
    }
    worst = next((one for one in each.values() if one["run_id"]), next(iter(each.values())))
    outputs = worst | {"verdict": overview.status}
    if overview.is_many:
        suites = [{"config": e.config, "name": e.name, **each[e.config]} for e in overview.entries]
        outputs["suites"] = json.dumps(suites)
    files = {
        "GITHUB_OUTPUT": "".join(f"{k}={'' if v is None else v}\n" for k, v in outputs.items()),
        "GITHUB_STEP_SUMMARY": render_markdown(overview, MAX_SUMMARY_BYTES),
    }
    for variable, text in files.items():
        try:
            _append(env.get(variable), text)
        except OSError as error:
            console.annotate(
                "warning", f"Could not write {variable} ({error}). The verdict stands."
            )
    alarms = [entry for entry in overview.changed if entry.status != "pass"]
    for entry in alarms:
        report = entry.report
        headline = report.verdict.headline
        said = [f"{entry.name}: {headline}" if overview.is_many else headline]
        said += [finding.text for finding in report.findings if finding.level != "note"]
        if report.blame:
            said.append(report.blame.text)
        is_red = entry.status in ("fail", "error")
        for place in pointers.get(entry.config, Pointers()).places or [Place()]:
            console.annotate("error" if is_red else "warning", "\n".join(said), *place)
    for path in overview.deleted:
        console.annotate("warning", f"The suite {path} is deleted, and so is no longer tested.")
    for path in overview.left_out:
        console.annotate("warning", f"The workflow no longer runs the suite {path}.")
    lines = [*render_lines(overview), (overview.only or overview).spend()]
    # An annotation is printed in the log as well, so one suite's headline is not said twice.
    console.show(lines[1:] if alarms and overview.only else lines)


def _list_outputs(entry: Entry, pointers: Pointers) -> dict[str, Any]:
    result = json_result.render(entry.report)
    outputs = {key: result[key] for key in ("verdict", "pass_rate", "delta", "run_id", "fix_path")}
    return outputs | {"report_path": pointers.report_path}


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
