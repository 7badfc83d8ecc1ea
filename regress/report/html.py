"""`report.html`: one file, with no script and nothing fetched."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from regress.records.case import CaseResult, mean_score
from regress.records.run import Run, count_check
from regress.report import culprits, figures, measures, style, view
from regress.report.differences import differences

# Beyond these the page would be slow to open. The run's JSON has everything.
MAX_CHANGES, MAX_CASES, MAX_SLICES, MAX_MATRIX_LABELS = 100, 300, 100, 12
MAX_CHARACTERS = 1500


def render(report: view.Report, run: Run) -> bytes:
    samples = [sample for case in run.cases for sample in case.samples]
    graded = [check.name for check in run.checks if check.mean]

    def quality(case: CaseResult) -> list[float]:
        scores = (mean_score(case.samples, name) or 0 for name in graded)
        return [-1 if case.pass_rate is None else case.pass_rate, *scores]

    page = template().render(
        report=report,
        run=run,
        comparison=report.verdict.comparison,
        checks={c.name: count_check(samples, c.name) for c in run.checks if not c.is_preference},
        cases=sorted(run.cases, key=quality)[:MAX_CASES],
        style=style,
        measures=measures,
        figures=figures,
        culprits=culprits,
        differences=differences,
        most={"changes": MAX_CHANGES, "slices": MAX_SLICES, "labels": MAX_MATRIX_LABELS},
    )
    return page.encode()


def _prose(sentence: str) -> Markup:
    parts = enumerate(sentence.split("`"))
    return Markup().join(
        Markup("<code>{}</code>").format(p) if i % 2 else escape(p) for i, p in parts
    )


def _cut(text: str | None) -> str:
    return f"{text[:MAX_CHARACTERS]}…" if text and len(text) > MAX_CHARACTERS else text or ""


@cache
def template() -> Template:
    environment = Environment(
        loader=PackageLoader("regress.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "cut": _cut}
    return environment.get_template("report.html.jinja")
