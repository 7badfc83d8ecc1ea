"""What differs between two targets, in words."""

from collections.abc import Sequence

from regress.records.summary import TARGET_PARTS, Summary
from regress.records.target import Target
from regress.records.verdict import quoted
from regress.records.words import listed

_NAMES = {
    "params": "the parameters",
    "endpoint": "the endpoint",
    "api": "the API",
    "input": "the input column",
    "output_schema": "the output schema",
    "tools": "the tools",
    "turns": "the column of turns",
    "answers_tools": "whether tool calls are answered",
    "max_steps": "the limit on steps",
    "settings": "the target's settings",
    "sources": "the code",
}
_SKILL_PARTS = {
    "name": "the skill's name",
    "when_to_use": "the skill's `when_to_use`",
    "description": "the description",
    "system_prompt": "the prompt",
    "files": "the skill's files",
}


def target_changes(old: Target, new: Target, files: Sequence[str] = ()) -> list[str]:
    """Names what differs. `files` are those of a harness that changed, if they are known."""
    changes = []
    if old.prompt and old.skill and new.prompt and new.skill:
        before, after = (
            vars(p) | vars(s) for p, s in ((old.prompt, old.skill), (new.prompt, new.skill))
        )
        changes += [name for key, name in _SKILL_PARTS.items() if before[key] != after[key]]
    elif (old.prompt and old.prompt.fingerprint) != (new.prompt and new.prompt.fingerprint):
        changes.append("the prompt")
    if old.model != new.model:
        changes.append(_models(old.model, new.model))
    names = _NAMES | ({"sources": "the recorded outputs"} if new.is_recorded else {})
    names |= {"sources": listed(files) or "the harness's files"} if new.is_harness else {}
    return changes + [name for key, name in names.items() if getattr(old, key) != getattr(new, key)]


def summary_changes(old: Summary, new: Summary) -> list[str]:
    """Names what differs between two runs' targets, as far as their summaries tell."""
    changes = []
    if old.prompt_fingerprint != new.prompt_fingerprint:
        changes.append("the prompt")
    if old.model != new.model:
        changes.append(_models(old.model, new.model))
    if old.params is not None and new.params is not None and old.params != new.params:
        changes.append(_NAMES["params"])
    if (before := old.target_parts) is not None and (after := new.target_parts) is not None:
        names = _NAMES | ({"sources": "the recorded outputs"} if new.label == "recorded" else {})
        changes += [names[key] for key in TARGET_PARTS if before.get(key) != after.get(key)]
    if not changes and old.fingerprints.target != new.fingerprints.target:
        return ["the target's settings or code"]
    return changes


def _models(old: str | None, new: str | None) -> str:
    before, after = (quoted(name) if name else "the target's own" for name in (old, new))
    return f"the model ({before} to {after})"


def is_rewording(old: Target, new: Target) -> bool:
    """Whether nothing differs but the prompt, or the code that may hold one."""
    if not (old.is_prompt or old.is_code) or old.kind != new.kind or old.same_as(new):
        return False
    changes = set(target_changes(old, new))
    if "the prompt" in changes:
        # No eval is sent the description, so an edit to it leaves the instructions a rewording.
        changes.discard(_SKILL_PARTS["description"])
    return changes <= {"the prompt", _NAMES["sources"]}
