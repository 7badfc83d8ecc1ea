"""Recognising which tool wrote a result file, and reading it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from regress.files.access import Files
from regress.harnesses.results import deepeval, inspect_ai, junit, promptfoo
from regress.harnesses.results.rows import add_slices, require_slices
from regress.records.case import CaseResult
from regress.records.errors import UsageError
from regress.records.verdict import Finding, note
from regress.records.words import plural


class Imported(NamedTuple):
    cases: list[CaseResult]
    notes: Sequence[Finding] = ()


def read_tool_results(files: Files, path: str, slices: Sequence[str]) -> Imported | None:
    """Reads results that promptfoo, deepeval, inspect or JUnit wrote. None for any other file."""
    place = files.show(path)
    if (found := _read_by_format(files, path)) is None:
        return None
    cases = add_slices([case for case in found.cases if case.samples], slices)
    if not cases:
        raise UsageError(f"{place} holds no result. Check that the tool ran, and kept its samples.")
    require_slices(cases, slices, f"--slice, in {place}")
    skipped = len(found.cases) - len(cases)
    left_out = [note(f"Left out, as skipped: {plural(skipped, 'test')}.")] if skipped else []
    return Imported(cases, [*found.notes, *left_out])


def _read_by_format(files: Files, path: str) -> Imported | None:
    place = files.show(path)
    if path.lower().endswith(".eval"):
        raise UsageError(f"{place} is compressed. Run `inspect log convert --to json` on it first.")
    if path.lower().endswith(".xml"):
        return Imported(junit.read(files.read(path), place))
    if not path.lower().endswith(".json"):
        return None
    try:
        # Unlike a golden set, these may hold NaN.
        data = json.loads(files.text(path))
    except (ValueError, RecursionError):
        return None
    if not isinstance(data, dict):
        return None
    try:
        if promptfoo.recognises(data):
            return Imported(promptfoo.read(data))
        if deepeval.recognises(data):
            return Imported(deepeval.read(data))
        if inspect_ai.recognises(data):
            if data["status"] != "success":
                raise UsageError(
                    f"{place} is the log of an eval that did not finish. Run it again."
                )
            return Imported(inspect_ai.read(data), inspect_ai.report_assumptions(data))
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        what = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        raise UsageError(
            f"{place} is not in the format that its tool writes ({what}). Export it again."
        ) from None
    return None
