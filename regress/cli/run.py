"""`regress run` and `regress merge`."""

from argparse import Namespace

from regress.api.options import RunOptions
from regress.api.running import run_suites
from regress.cli.common import shown_path
from regress.console import Console
from regress.records.formats import REPORT
from regress.report.formats.overview import render_lines
from regress.report.text import style


def main(arguments: Namespace, env: dict[str, str], console: Console) -> int:
    options = RunOptions.from_arguments(vars(arguments))
    overview, folders, errors = run_suites(
        options, env, console, merge=arguments.command == "merge"
    )
    for config, error in errors.items():
        console.say(f"error: {config}: {error}")
    if arguments.json:
        console.show_json(overview.result())
        return overview.exit_code
    lines = render_lines(overview)
    if folders:
        lines += ["", (overview.only or overview).spend()]
    for entry in overview.worst_first:
        if folder := folders.get(entry.config):
            whose = f" of {entry.name}" if overview.is_many else ""
            lines.append(f"Report{whose}: {shown_path(folder / REPORT)}")
    console.show(lines, style.STATUS_COLOURS[overview.status])
    return overview.exit_code
