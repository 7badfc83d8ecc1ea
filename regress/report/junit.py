"""JUnit XML. It is red exactly when the verdict is: a case that always failed is only skipped."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from regress.report.differences import differences
from regress.report.style import clipped
from regress.report.view import Report


def render(report: Report) -> bytes:
    verdict, comparison = report.verdict, report.verdict.comparison
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=report.suite)

    def add(name: str, outcome: str | None, message: str) -> None:
        test = SubElement(suite, "testcase", classname=report.suite, name=clipped(name, 200))
        if outcome:
            SubElement(test, outcome, message=clipped(message, 2000))

    outcomes = {"pass": None, "warn": None, "fail": "failure", "error": "error"}
    add("verdict", outcomes.get(verdict.status, "skipped"), verdict.headline)
    broken = {change.id: change for change in comparison.broken} if comparison else {}
    for case in report.cases.values():
        change = broken.get(case.id)
        if case.pass_rate == 1 and not change:
            add(case.id, None, "")
            continue
        sample = change.after if change else min(case.samples, key=lambda s: bool(s.passed))
        why = "; ".join(
            ", ".join(
                filter(
                    None,
                    [
                        d.check,
                        d.expected and f"expected {d.expected}",
                        d.after and f"got {d.after}",
                        d.reason,
                    ],
                )
            )
            for d in differences(None, sample)
        )
        if case.pass_rate is None:
            add(case.id, "error" if verdict.status == "error" else "skipped", f"Not scored: {why}")
        elif change and verdict.status == "fail":
            add(case.id, "failure", why)
        else:
            add(case.id, "skipped", f"Fails, but is not a regression: {why}")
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
