"""The sentences with which every view opens: what broke, why, and what to do."""

import re

from regress.records.run import Run
from regress.records.verdict import Finding, Verdict
from regress.records.words import joined

_ADD_LABEL = "add the label `regression-accepted` and run the check again"
_RUN_BY_HAND = "run the workflow by hand with `accept`"
# By the run's event. Nothing can be accepted on any other.
_HOW_TO_ACCEPT = {
    "pull_request": _ADD_LABEL,
    "local": "run again with `--accept`",
    "push": _RUN_BY_HAND,
    "schedule": _RUN_BY_HAND,
    "workflow_dispatch": _RUN_BY_HAND,
}


def write_opening(verdict: Verdict, run: Run | None, *, has_patch: bool) -> list[str]:
    """Returns the headline, and after it the cause and the next step if it leaves them unsaid."""
    lead = next((f for f in verdict.findings if f.is_headline and f.level != "note"), None)
    # A longer headline goes on to give its own reason or advice.
    is_brief = _is_one_sentence(verdict.headline)
    why = step = ""
    if verdict.blame and verdict.blame.culprits:
        why = verdict.blame.text
    elif is_brief and lead and lead.cause == "change" and not verdict.red_since:
        changes = verdict.comparison.changes if verdict.comparison else []
        why = f"This follows a change to {joined(changes)}." if changes else ""
    if run and lead and verdict.status == "fail":
        step = _after_a_failure(verdict, lead, run, has_patch=has_patch)
    elif run and lead and verdict.status == "warn" and not run.accepted:
        step = _after_a_warning(verdict, lead) if _is_one_sentence(lead.text) else ""
    elif run and run.unscored and verdict.status == "error":
        step = "Fix what kept them from being scored, and run it again."
    return [text for text in (verdict.headline, why, step) if text]


def _is_one_sentence(text: str) -> bool:
    return ". " not in re.sub("`[^`]*`", "", text)


def _after_a_failure(verdict: Verdict, lead: Finding, run: Run, *, has_patch: bool) -> str:
    if culprits := verdict.blame.culprits if verdict.blame else []:
        edits = "that edit" if len(culprits) == 1 else "those edits"
        fix = f"Apply `fix.patch` to undo {edits}" if has_patch else f"Undo {edits}"
    elif verdict.red_since:
        fix = "Fix the earlier change"
    elif lead.cause == "provider":
        fix = "Adapt the prompt to the model as it is now"
    elif lead.cause == "drift":
        fix = "Fix the cases that were lost"
    else:
        fix = "Fix the change" if lead.cause else ""
    accept = None if run.partial else _HOW_TO_ACCEPT.get(run.origin.event)
    if not accept:
        return fix and f"{fix}."
    return f"{fix}, or {accept} to accept the drop." if fix else f"To accept this, {accept}."


def _after_a_warning(verdict: Verdict, lead: Finding) -> str:
    if lead.cause == "provider":
        return "If the drop lasts, adapt the prompt or choose another model."
    is_about_a_rise = bool(lead.loss and lead.loss.size)
    if lead.cause == "change" and is_about_a_rise:
        return "Decide whether the change is worth that rise."
    if lead.cause == "change" and verdict.comparison and verdict.comparison.broken:
        return "Read the new answers below, and decide whether the loss is acceptable."
    return "Check that this is intended." if lead.cause in ("change", "test") else ""
