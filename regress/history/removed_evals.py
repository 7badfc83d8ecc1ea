"""A change that takes away all of a skill's evals, and so leaves no suite to run."""

from typing import Literal

from regress.files.access import Files
from regress.history.revision import Revisions
from regress.records.errors import UsageError
from regress.records.run import Overrides
from regress.records.verdict import Finding, Verdict
from regress.records.words import listed
from regress.suite.load import load_suite

# No model is asked, but a skill does not load without one.
_ANY_MODEL = Overrides(model="any")


def verdict_if_evals_removed(revisions: Revisions, commit: str, files: Files) -> Verdict | None:
    """Judges a skill that has no evals now. Returns None if it had none at `commit` either."""
    if not revisions.has_suite(commit):
        return None
    try:
        before = revisions.suite_at(commit, _ANY_MODEL, files)
    except UsageError:
        return None  # Evals that did not load guarded nothing.
    if not before.cases:
        return None
    now = load_suite(files, revisions.suite_path, _ANY_MODEL, may_be_empty=True)
    removed = f"removes all of its evals ({listed([case.id for case in before.cases], 10)})"
    is_edited = now.target.prompt != before.target.prompt
    if is_edited:
        text = (
            f"change edits the skill and {removed}, which could hide a regression. "
            "Keep them, or remove them in a change of their own."
        )
    else:
        text = f"change leaves the skill untested, as it {removed}."
    level: Literal["fail", "warn"] = "fail" if is_edited else "warn"
    return Verdict(
        status=level,
        headline=f"{'Failed' if is_edited else 'Warning'}: this {text}",
        causes=["test"],
        findings=[Finding(level=level, cause="test", text=f"This {text}")],
    )
