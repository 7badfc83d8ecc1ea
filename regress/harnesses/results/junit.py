"""JUnit XML, as pytest, Jest, Vitest, Go and Maven write it."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

from regress.cases.dataset import read_must_pass
from regress.harnesses.results.rows import (
    make_crashed_sample,
    make_outage_sample,
    make_scored_sample,
    merge_rows,
    milliseconds,
    pick_unique_names,
)
from regress.records.base import fingerprint
from regress.records.case import CaseResult, Sample
from regress.records.errors import UsageError
from regress.targets.outages import is_outage, is_outage_in_failure

Name = tuple[str | None, ...]
_SUITES = ("testsuites", "testsuite")
_NOT_RUN = ("notrun", "disabled", "skipped")


def read(content: bytes, place: str) -> list[CaseResult]:
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UsageError(f"{place} is not valid XML: {error}.") from None
    _require_every_suite_ran(root, place)
    try:
        placed = list(_list_tests(root, ()))
    except RecursionError:
        raise UsageError(f"{place} nests its suites too deep. Flatten them.") from None
    tests = [test for test, _ in placed]
    if not all(test.get("name") for test in tests):
        raise UsageError(f"{place} has a <testcase> with no `name`. Give each test one.")
    # A test's place is a part of its name only where that is needed, so other names stay stable.
    places = Counter(name for name, _ in {(_name_test(test), where) for test, where in placed})
    names = [
        _name_test(test) + (where if places[_name_test(test)] > 1 else ()) for test, where in placed
    ]
    ids = pick_unique_names(map(_list_ids, names))
    return merge_rows(
        CaseResult(
            id=id_,
            fingerprint=fingerprint(name),
            must_pass=_read_mark(test, place),
            samples=_read_samples(test),
        )
        for id_, name, test in zip(ids, names, tests, strict=True)
    )


def _require_every_suite_ran(root: ElementTree.Element, place: str) -> None:
    """Raises for a suite with an error of its own, since the file then lacks some of its tests."""
    # Inner suites come first, as they have the names.
    for suite in reversed([part for part in root.iter() if part.tag in _SUITES]):
        own = [part for part in suite if part.tag in ("error", "failure")]
        counts_some = any(suite.get(key, "").strip("0") for key in ("errors", "failures"))
        shows_none = not any(
            re.search("error|fail", f"{part.tag} {part.get('status')}", re.IGNORECASE)
            for part in suite.iter()
        )
        if own or (counts_some and shows_none):
            said = _describe_error(own[0]) if own else "it counts an error that no test has"
            raise UsageError(
                f"{place} says that the suite {suite.get('name', '')!r} could not run "
                f"({' '.join(said.split())[:300].rstrip('.')}). Fix it, and run it again."
            )


def _list_tests(
    parent: ElementTree.Element, suites: tuple[str, ...]
) -> Iterator[tuple[ElementTree.Element, tuple[str, ...]]]:
    """Yields each test with its place: the names of the suites around it, and then its file."""
    if parent.tag == "testcase":
        yield parent, (*suites, parent.get("file", ""))
        return
    if parent.tag == "testsuite":
        suites = (*suites, parent.get("name", ""))
    reruns = _find_reruns(parent)
    for child in parent:
        if child not in reruns:
            yield from _list_tests(child, suites)


def _find_reruns(suite: ElementTree.Element) -> set[ElementTree.Element]:
    """Finds the entries that pytest writes, with no outcome, for attempts that it then repeats.

    They look like passes. But unlike a test's real repeats, the suite does not count them.
    """
    tests, counted = suite.findall("testcase"), suite.get("tests", "")
    if not (int(counted) < len(tests) if counted.isdecimal() else suite.get("name") == "pytest"):
        return set()
    last = {_name_test(test): test for test in tests}
    return {
        test
        for test in tests
        if last[_name_test(test)] is not test
        and not any(part.tag in ("failure", "error", "skipped") for part in test)
    }


def _name_test(test: ElementTree.Element) -> Name:
    return test.get("name"), test.get("classname") or test.get("file")


def _list_ids(full_name: Name) -> list[str]:
    """Lists ids for a test, with the shortest first."""
    name, group, *where = full_name
    longest = ["::".join(filter(None, [*where, group, name]))] if where else []
    return [f"{name}", f"{group}::{name}", *longest]


def _read_mark(test: ElementTree.Element, place: str) -> bool:
    marks = test.iterfind("properties/property[@name='must_pass']")
    return any(
        read_must_pass(m.get("value", m.text), f"{place}, {test.get('name')}") for m in marks
    )


def _describe_error(element: ElementTree.Element) -> str:
    """Joins an error's type, message and traceback, of which each tool writes only some."""
    heading = ": ".join(filter(None, [element.get("type"), element.get("message")]))
    return f"{heading}\n{(element.text or '').strip()}".strip()


def _read_samples(test: ElementTree.Element) -> list[Sample]:
    seconds = None
    with suppress(ValueError):
        seconds = float(test.get("time", ""))
    shown: dict[str, Any] = {
        "output": test.findtext("system-out"),
        "latency_ms": milliseconds(seconds),
    }
    if (failure := test.find("failure")) is not None:
        # Most tools write any exception in a test's body as a failure.
        if is_outage_in_failure(_describe_error(failure)):
            return [make_outage_sample(_describe_error(failure))]
        return [make_scored_sample(False, failure.get("message") or failure.text, **shown)]
    if (error := test.find("error")) is not None:
        if is_outage(_describe_error(error)):
            return [make_outage_sample(_describe_error(error))]
        return [make_crashed_sample(error.text or error.get("message"))]
    # GoogleTest, CTest and some scripts say what happened only here.
    status = test.get("status", "").lower()
    if test.find("skipped") is not None or status in _NOT_RUN:
        return []
    return [make_scored_sample(not status.startswith(("fail", "error")), **shown)]
