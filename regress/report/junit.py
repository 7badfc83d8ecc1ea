"""JUnit XML. It is red exactly when the verdict is: a case that always failed is only skipped."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from regress.records.case import CaseResult, Sample
from regress.records.run import Run
from regress.records.verdict import CaseChange, ScoreShift
from regress.report import culprits
from regress.report.differences import differences
from regress.report.figures import score_rows
from regress.report.listings import FRAGILE, Listing
from regress.report.measures import case_scores, preference
from regress.report.style import clipped
from regress.report.view import Report

_BEST_FIRST = (None, "skipped", "error", "failure")


class Test(NamedTuple):
    name: str
    # None for a pass.
    outcome: str | None = None
    message: str = ""
    # Shown beside a pass too.
    output: str = ""


def render(report: Report) -> bytes:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=report.suite)
    for name, outcome, message, output in _tests(report):
        test = SubElement(suite, "testcase", classname=report.suite, name=clipped(name, 200))
        if outcome:
            SubElement(test, outcome, message=clipped(message, 2000))
        if output:
            SubElement(test, "system-out").text = clipped(output, 4000)
    counts = {
        "tests": "testcase",
        "failures": "*/failure",
        "errors": "*/error",
        "skipped": "*/skipped",
    }
    for name, path in counts.items():
        root.attrib[name] = suite.attrib[name] = str(len(suite.findall(path)))
    indent(root)
    content: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return content


def _tests(report: Report) -> Iterator[Test]:
    verdict, run = report.verdict, report.run
    outcomes = {"pass": None, "warn": None, "fail": "failure", "error": "error"}
    message = f"{verdict.headline} {verdict.blame.text}" if verdict.blame else verdict.headline
    edits = culprits.edits(report.blame) if report.blame else []
    diffs = " | ".join(str(line) for edit in edits for line in (edit.caption, *edit.diff))
    yield Test("verdict", outcomes.get(verdict.status, "skipped"), message, diffs)
    for score, row in zip(report.scores, score_rows(report), strict=True):
        said = " ".join(finding.text for finding in report.findings_on(score))
        figures = f"{row.before} before, {row.after} now" if row.before else row.after
        yield Test(row.measure.title, _outcome_of(report, score), said, figures)
    if run is None:
        return
    # A case may be listed twice, and then its worst outcome holds.
    ranked = sorted(_changed_cases(report), key=lambda test: _BEST_FIRST.index(test.outcome))
    changed = {test.name: test for test in ranked}
    for case in run.cases:
        test = changed.get(case.id)
        usual = _case(report, run, case)
        yield test if test and test.outcome else usual._replace(output=test.output if test else "")


def _outcome_of(report: Report, score: ScoreShift) -> str | None:
    # An accepted regression keeps its findings, and is not red.
    status, levels = report.verdict.status, {f.level for f in report.findings_on(score)}
    if status == "fail" and "fail" in levels:
        return "failure"
    return "error" if status == "error" and "warn" in levels else None


def _changed_cases(report: Report) -> Iterator[Test]:
    comparison, status = report.verdict.comparison, report.verdict.status
    if comparison is None:
        return
    for change in comparison.fragile:
        yield Test(change.id, "skipped", f"Fragile. {FRAGILE} {_why(change.after)}")
    for listing in report.losses:
        if listing.score:
            outcome = _outcome_of(report, listing.score)
            yield from (_fallen(report, listing, change, outcome) for change in listing.changes)
    for change in comparison.broken:
        why = _why(change.after)
        if status == "fail":
            yield Test(change.id, "failure", why)
        elif status == "error":
            yield Test(change.id, "error", f"Fails, but the run could not finish: {why}")
        else:
            yield Test(change.id, "skipped", f"Fails, but is not a regression: {why}")


def _fallen(report: Report, listing: Listing, change: CaseChange, outcome: str | None) -> Test:
    [found] = listing.differences(change, report.run)
    said = f"{found.check}: {listing.record_of(change)}. {found.reason or ''}"
    named = ("Input", report.input_of(change.id)), ("Before", found.before), ("Now", found.after)
    texts = [f"{name}: {clipped(text, 1000)}" for name, text in named if text]
    return Test(change.id, outcome, said, " | ".join([said, *texts]))


def _case(report: Report, run: Run, case: CaseResult) -> Test:
    if case.pass_rate != 1:
        why = _why(min(case.samples, key=lambda s: bool(s.passed)))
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
        return Test(case.id, "skipped", "; ".join(case_scores(case, run)))
    return Test(case.id)


def _why(sample: Sample) -> str:
    reasons = (
        (d.check, d.expected and f"expected {d.expected}", d.after and f"got {d.after}", d.reason)
        for d in differences(None, sample)
    )
    return "; ".join(", ".join(filter(None, parts)) for parts in reasons)
