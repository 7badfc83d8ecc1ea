"""The job's own outputs, summary, annotation and log."""

from collections.abc import Mapping
from pathlib import Path

from regress.ci.console import Console
from regress.report import markdown, terminal
from regress.report.view import Report


def tell_the_runner(
    env: Mapping[str, str],
    console: Console,
    report: Report,
    prompt_path: str | None = None,
    report_path: str = "",
) -> None:
    verdict, result = report.verdict, report.result()
    outputs = {name: result[name] for name in ("verdict", "pass_rate", "delta", "run_id")}
    outputs["report_path"] = report_path
    files = {
        "GITHUB_OUTPUT": "".join(f"{k}={'' if v is None else v}\n" for k, v in outputs.items()),
        "GITHUB_STEP_SUMMARY": markdown.render(report),
    }
    for variable, text in files.items():
        try:
            _append(env.get(variable), text)
        except OSError as error:
            console.annotate(
                "warning", f"Could not write {variable} ({error}). The verdict stands."
            )
    lines = [*terminal.render(report), report.spend()]
    if verdict.status in ("pass", "skipped"):
        console.show(lines)
        return
    # An annotation is printed in the log as well, so the headline is not said twice.
    message = "\n".join([verdict.headline, *(f.text for f in report.findings if f.level != "note")])
    is_red = verdict.status in ("fail", "error")
    # An annotation on the prompt would blame this commit for an earlier one's regression.
    file = prompt_path if report.run and not report.is_inherited else None
    console.annotate("error" if is_red else "warning", message, file)
    console.show(lines[1:])


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
