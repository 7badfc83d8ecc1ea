"""How the commands print a report."""

from collections.abc import Callable
from pathlib import Path

from regress.api.result import exit_code_for
from regress.console import Console
from regress.files.access import FolderFiles
from regress.report.formats import json_result, terminal
from regress.report.text import style
from regress.report.view import Report


def show(
    report: Report,
    console: Console,
    *closing: str,
    as_json: bool = False,
    render: Callable[[Report], list[str]] = terminal.render,
) -> int:
    """Prints a report whose secrets are already hidden, and returns its verdict's exit code."""
    if as_json:
        console.show_json(json_result.render(report))
    else:
        lines = render(report)
        if closing:
            lines = [*lines, "", *closing]
        console.show(lines, style.STATUS_COLOURS[report.verdict.status])
    return exit_code_for(report.verdict.status)


def shown_path(path: Path) -> str:
    """Returns a path as messages give it."""
    return FolderFiles(path.parent).show(path.name)
