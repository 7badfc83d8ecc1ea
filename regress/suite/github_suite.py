"""A `.prompt.yml` as a whole suite: its `testData` are the cases, its `evaluators` the checks."""

import re
from typing import Any

from regress.files.access import Files
from regress.prompt.formats.github import SUFFIXES
from regress.prompt.placeholders import DoubleBraces
from regress.records.base import as_text
from regress.records.errors import UsageError
from regress.records.verdict import Finding, note, quoted
from regress.records.words import listed

# In the order in which GitHub looks for them. It uses the first that an evaluator has.
_MATCHES = {
    "equals": "equals",
    "contains": "contains",
    "startsWith": "starts_with",
    "endsWith": "ends_with",
}


def is_github_suite(files: Files, name: str) -> bool:
    data = files.data(name) if name.lower().endswith(SUFFIXES) else None
    return isinstance(data, dict) and "messages" in data


def read_github_suite(files: Files, name: str) -> tuple[dict[str, Any], list[Finding]]:
    """Translates the file to a suite's keys, with a note for whatever is left out."""
    data, place = files.data(name), files.show(name)
    assert isinstance(data, dict)
    instead = f"write a regress.yaml with `prompt: {name}`"
    if not data.get("testData"):
        raise UsageError(f"{place} has no `testData`. Add some, or {instead} and a `dataset`.")
    evaluators = data.get("evaluators") or []
    if not (isinstance(evaluators, list) and all(isinstance(e, dict) for e in evaluators)):
        raise UsageError(f"{place}: `evaluators` must be a list, each with a `string`.")
    checks: dict[str, dict[str, Any]] = {}
    notices, left_out = [], []
    for number, evaluator in enumerate(evaluators, 1):
        label = as_text(evaluator.get("name")).strip() or f"evaluator {number}"
        if "string" not in evaluator and evaluator.keys() & {"llm", "uses"}:
            left_out.append(label)
            continue
        given = evaluator.get("string")
        keys = [k for k in _MATCHES if isinstance(given, dict) and as_text(given.get(k))]
        if not (keys and isinstance(given, dict)):
            raise UsageError(
                f"{place}, evaluator {number}: give it a `string` with one of "
                f" {', '.join(_MATCHES)}."
            )
        if unused := [key for key in given if key != keys[0]]:
            text = f"The evaluator {quoted(label)} tests only `{keys[0]}`, as it does on GitHub"
            notices.append(note(f"{text}, and not {listed(unused)}."))
        label = f"{label} {number}" if label in checks else label
        expected = _to_strict_template(as_text(given[keys[0]]))
        checks[label] = {"type": "string", "match": _MATCHES[keys[0]], "expected": expected}
    judged = f"{instead}, `dataset: {name}` and a `judge` check"
    if not checks:
        has = f"only evaluators that ask a model ({', '.join(left_out)})" if left_out else "none"
        raise UsageError(
            f"{place} needs a `string` evaluator to be a suite, and has {has}. "
            f"Add one, or {judged}."
        )
    if left_out:
        text = f"Evaluators that ask a model were not run: {listed(left_out, 10)}"
        notices.append(note(f"{text}. To have answers graded, use a regress.yaml with a `judge`."))
    named = [{"name": label, **check} for label, check in checks.items()]
    return {"prompt": name, "dataset": name, "checks": named}, notices


def _to_strict_template(text: str) -> str:
    """Turns an evaluator's text into Jinja, in which every column is required.

    In a message a missing column stays as typed, but no answer would hold `{{name}}`.
    """
    return re.sub(r" \| default\('.*?'\) \}\}", " }}", DoubleBraces().to_jinja(text))
