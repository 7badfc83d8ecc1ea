"""JUnit XML. It is red exactly when the verdict is: a case that always failed is only skipped."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from regress.records.case import CaseResult
from regress.records.drafted import MODEL_DRAFTED
from regress.records.run import Run
from regress.records.verdict import ScoreShift
from regress.report import culprits, shown_cases
from regress.report.differences import find_differences
from regress.report.figures import score_rows
from regress.report.listings import FRAGILE
from regress.report.measures import describe_scores, preference
from regress.report.shown_cases import ShownCase
from regress.report.text import names
from regress.report.text.style import clip, printable
from regress.report.view import Report

MAX_CHARACTERS = 1000
_BEST_FIRST = (None, "skipped", "error", "failure")


class Test(NamedTuple):
    name: str
    # None for a pass.
    outcome: str | None = None
    message: str = ""
    # The text of its failure or error, or else its output.
    details: Sequence[str] = ()
    seconds: float = 0


def render(*reports: Report) -> bytes:
    root = Element("testsuites")
    for report in reports:
        _add_suite(root, report)
    # Suites run at the same time.
    _add_totals(root, max(map(_seconds, reports)))
    indent(root)
    content: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return content


def _add_suite(root: Element, report: Report) -> None:
    suite = SubElement(root, "testsuite", name=report.suite)
    tests = list(_list_tests(report))
    short = names.short_ids((test.name for test in tests), 200)
    for name, outcome, message, details, seconds in tests:
        named = {"classname": report.suite, "name": clip(short[name], 1000)}
        test = SubElement(suite, "testcase", named, time=f"{seconds:.3f}")
        text = "\n".join(printable(line) for line in details if line != message)
        if outcome in ("failure", "error"):
            # Readers show the element's text, and many ignore its message.
            said = clip(message, 2000)
            SubElement(test, outcome, message=said).text = f"{said}\n{text}".strip()
            continue
        if outcome:
            SubElement(test, outcome, message=clip(message, 2000))
        if text:
            SubElement(test, "system-out").text = text
    _add_totals(suite, _seconds(report))


def _seconds(report: Report) -> float:
    return report.run.spend.seconds if report.run else 0


def _add_totals(element: Element, seconds: float) -> None:
    element.attrib["time"] = f"{seconds:.3f}"
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for name, tag in tags.items():
        element.attrib[name] = str(len(element.findall(f".//{tag}")))


def _list_tests(report: Report) -> Iterator[Test]:
    verdict, run = report.verdict, report.run
    outcomes = {"pass": None, "warn": None, "fail": "failure", "error": "error"}
    message = f"{verdict.headline} {verdict.blame.text}" if verdict.blame else verdict.headline
    details = [clip(finding.text, MAX_CHARACTERS) for finding in report.findings]
    if report.blame:
        details += [f"{culprits.heading(report.blame)}:", *culprits.write_lines(report.blame)]
    yield Test("verdict", outcomes.get(verdict.status, "skipped"), message, details)
    for score, row in zip(report.scores, score_rows(report), strict=True):
        said = " ".join(finding.text for finding in report.findings_on(score))
        figures = f"{row.before} before, {row.after} now" if row.before else row.after
        yield Test(row.measure.title, _decide_outcome(report, score), said, [figures])
    if run is None:
        return
    # A case may be in two lists. It is one test, so it takes the worse outcome.
    ranked = sorted(_list_changed_cases(report), key=lambda test: _BEST_FIRST.index(test.outcome))
    changed = {test.name: test for test in ranked}
    for case in run.cases:
        test = changed.get(case.id)
        if not (test and test.outcome):
            test = _describe_case(report, run, case)._replace(details=test.details if test else ())
        # The mark stays out of the name, by which other tools follow a test from run to run.
        output = [MODEL_DRAFTED, *test.details] if case.drafted else test.details
        seconds = sum(s.latency_ms or 0 for s in case.samples) / 1000
        yield test._replace(details=output, seconds=seconds)


def _decide_outcome(report: Report, score: ScoreShift) -> str | None:
    # An accepted regression keeps its findings, and is not red.
    status, levels = report.verdict.status, {f.level for f in report.findings_on(score)}
    if status == "fail" and "fail" in levels:
        return "failure"
    return "error" if status == "error" and "warn" in levels else None


def _list_changed_cases(report: Report) -> Iterator[Test]:
    status = report.verdict.status
    for listing in (*report.losses, *(x for x in report.other_changes if x.kind == "fragile")):
        outcome: str | None
        if listing.score:
            outcome, said = _decide_outcome(report, listing.score), ""
        elif listing.kind == "fragile":
            outcome, said = "skipped", f"{FRAGILE} "
        elif status == "fail":
            outcome, said = "failure", ""
        elif status == "error":
            outcome, said = "error", "Fails, but the run could not finish: "
        else:
            outcome, said = "skipped", "Broke, but does not fail the run: "
        for shown in shown_cases.of_listing(report, listing):
            given = [f"input: {shown.input.line(MAX_CHARACTERS)}"] if shown.input else []
            details = [shown.record, *given, *shown.in_lines(MAX_CHARACTERS)]
            why = (
                f"{shown.reasons[0].check}: {shown.record}"
                if listing.score
                else _explain_failure(shown)
            )
            yield Test(shown.case.id, outcome, said + why, details)


def _describe_case(report: Report, run: Run, case: CaseResult) -> Test:
    if case.pass_rate != 1:
        worst = min(case.samples, key=lambda s: bool(s.passed))
        why = _explain_failure(
            ShownCase(run, case, "", find_differences(None, worst, run), {"Answer": worst})
        )
        if case.pass_rate is not None:
            return Test(case.id, "skipped", f"Fails, but is not a regression: {why}")
        outcome = "error" if report.verdict.status == "error" else "skipped"
        return Test(case.id, outcome, f"Not scored: {why}")
    if report.has_pass_rate:
        return Test(case.id)
    # With only pairwise checks, a case passes by holding its own against the old answer.
    preferred = {preference(case, check.name) for check in run.checks}
    if preferred == {None}:
        return Test(case.id, "skipped", "There is no old answer to compare with.")
    if "lost" in preferred:
        return Test(case.id, "skipped", "; ".join(describe_scores(case, run)))
    return Test(case.id)


def _explain_failure(shown: ShownCase) -> str:
    checks = ", ".join(f"{reason.check} {reason.outcome}".strip() for reason in shown.reasons)
    return ": ".join(filter(None, [checks, shown.gist(200)]))
