"""A run in a few words: its verdict, and what changed since the run before."""

from typing import NamedTuple

from regress.records.base import as_text
from regress.records.state import is_aside
from regress.records.summary import Summary
from regress.records.verdict import Status, Verdict, quoted
from regress.report.average import describe_golden_set_change
from regress.report.text import style
from regress.verdict.sentences import TOO_CLOSE
from regress.verdict.target_changes import summary_changes

ACCEPTED = "Accepted drop"
_TONES: dict[Status, str] = {"pass": "good", "warn": "wary", "fail": "bad"}
# By how the gate's words for a change begin. Any other change to a target is one of its settings.
_KINDS = {
    "the prompt": "Prompt",
    "the model": "Model",
    "the code": "Code",
    "the recorded outputs": "Outputs",
    "the target's settings or code": "Setup or code",
}


class BriefVerdict(NamedTuple):
    name: str
    tone: str


def abridge_verdict(found: Summary | Verdict) -> BriefVerdict:
    if isinstance(found, Summary) and is_accepted_drop(found):
        return BriefVerdict(ACCEPTED, "wary")
    if isinstance(found, Summary) and is_aside(found):
        # With a colour, it would be read as the suite's state.
        why = "older commit" if found.origin.superseded else "experiment"
        return BriefVerdict(f"{style.STATUS_NAMES[found.status]} ({why})", "plain")
    if found.red_since:
        return BriefVerdict("Still red", "bad")
    if found.status == "pass" and found.headline.startswith(TOO_CLOSE):
        return BriefVerdict(TOO_CLOSE, "plain")
    return BriefVerdict(style.STATUS_NAMES[found.status], _TONES.get(found.status, "plain"))


def is_accepted_drop(run: Summary) -> bool:
    return run.accepted and run.status == "warn"


class RunChange(NamedTuple):
    # Short enough for an axis.
    kind: str
    # Stored words in it are marked as in a finding.
    words: str


def find_changes(old: Summary, new: Summary) -> list[RunChange]:
    found = [
        RunChange(_KINDS.get(words.partition(" (")[0], "Settings"), _add_values(words, old, new))
        for words in summary_changes(old, new)
    ]
    if not new.fingerprints.target and old.label != new.label:
        # An imported run has only a name for its prompt.
        found.insert(0, RunChange("Prompt", "the prompt"))
    new_causes = set(new.causes) - set(old.causes)
    if "change" in new_causes and not found:
        found.append(RunChange("Code", "probably a file that `depends_on` does not list"))
    if "provider" in new_causes:
        found.append(RunChange("Provider", "the provider's model"))
    if words := describe_golden_set_change(new, [old]):
        found.append(RunChange("Golden set", f"the golden set, which {words}"))
    if old.fingerprints.checks != new.fingerprints.checks:
        found.append(RunChange("Checks", "the checks"))
    if is_accepted_drop(new):
        found.append(RunChange(ACCEPTED, "the drop was accepted"))
    return found


def _add_values(words: str, old: Summary, new: Summary) -> str:
    if words != "the parameters":
        return words
    before, after = old.params or {}, new.params or {}

    def moved(key: str) -> str:
        was, now = (quoted(as_text(side.get(key)) or "unset", 40) for side in (before, after))
        return f"{quoted(key)} from {was} to {now}"

    keys = (key for key in sorted(before | after) if before.get(key) != after.get(key))
    return f"{words} ({', '.join(map(moved, keys))})"


def describe_changes(found: list[RunChange]) -> str:
    words = "; ".join(change.words for change in found) or "no edit was recorded"
    return words[0].upper() + words[1:]
