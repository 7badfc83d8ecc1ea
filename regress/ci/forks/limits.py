"""Which parts of a pull request can be evaluated as data, and what to do about the others."""

from collections.abc import Sequence

from regress.records.verdict import Finding
from regress.suite.suite import Suite

SUITE_FILE, WORKFLOW = "the suite file", "this workflow"
USE_A_BRANCH = (
    "Review the change, and push it to a branch of this repository, where a job has the key."
)
_SETTINGS = {
    "model": "the model",
    "params": "the model's parameters",
    "tools": "the tools",
    "output_schema": "the output schema",
}


def explain_unfit_target(suite: Suite) -> str | None:
    """Says why the suite's target cannot be evaluated from data alone, or returns None."""
    target = suite.target
    if target.is_prompt or target.is_recorded:
        return None
    why = "would run the pull request's code"
    if target.is_service:
        why = "answers as it is deployed, and not as the pull request has it"
    return f"A manual run cannot evaluate a `{target.kind}` target, which {why}. {USE_A_BRANCH}"


def list_untested_parts(base: Suite, proposed: Suite) -> list[str]:
    """Names the parts that a pull request changes, and that a manual run takes from the base."""
    parts = [SUITE_FILE] if proposed.config != base.config else []
    if proposed.check_sources != base.check_sources:
        parts.append("the code of a check")
    if proposed.tool_functions != base.tool_functions:
        parts.append("the code of a tool")
    old, new = vars(base.target), vars(proposed.target)
    return parts + [name for key, name in _SETTINGS.items() if old[key] != new[key]]


def name_all(parts: Sequence[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def warn_of_untested(parts: Sequence[str]) -> Finding:
    text = (
        f"The pull request changes {name_all(parts)}, which a manual run takes from the base "
        f"and so cannot evaluate. {USE_A_BRANCH}"
    )
    return Finding(level="warn", cause="test", text=text)
