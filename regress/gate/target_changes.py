"""What differs between two targets, in words."""

from regress.records.target import Target
from regress.records.verdict import quoted


def target_changes(old: Target, new: Target) -> list[str]:
    changes = []
    if (old.prompt and old.prompt.fingerprint) != (new.prompt and new.prompt.fingerprint):
        changes.append("the prompt")
    if old.model != new.model:
        changes.append(
            f"the model ({quoted(old.model or 'none')} to {quoted(new.model or 'none')})"
        )
    names = {
        "params": "the parameters",
        "endpoint": "the endpoint",
        "api": "the wire format",
        "input": "the input column",
        "output_schema": "the output schema",
        "tools": "the tools",
        "settings": "the target's settings",
        "sources": "the recorded outputs" if new.kind == "recorded" else "the code",
    }
    return changes + [name for key, name in names.items() if getattr(old, key) != getattr(new, key)]
