"""Two runs: which verdict holds for them, and how what they asked differs."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from regress.gate.stored import compare_stored
from regress.gate.unscored import unscored_verdict
from regress.records.base import as_text
from regress.records.run import Run
from regress.records.target import Prompt, Target
from regress.records.verdict import Verdict

CONTEXT_LINES = 2
# Matching word by word is quadratic.
MAX_WORDS = 2000
_SETTINGS = {
    "model": "Model",
    "params": "Parameters",
    "endpoint": "Endpoint",
    "api": "Wire format",
    "input": "Input column",
    "output_schema": "Output schema",
    "tools": "Tools",
    "settings": "Settings",
    "sources": "Fingerprint of the code or recorded outputs",
}


class Judged(NamedTuple):
    verdict: Verdict
    by_the_gate: bool


class Line(NamedTuple):
    kind: Literal["same", "removed", "added", "gap"]
    # Each stretch of the line, and whether it is the part that differs.
    parts: list[tuple[str, bool]]


def judge(run: Run, baseline: Run | None) -> Judged:
    """Raises UsageError if the two have no case in common."""
    stored = run.verdict.comparison
    if baseline is None or (stored and stored.baseline_run_id == baseline.run_id):
        return Judged(run.verdict, by_the_gate=True)
    old = {case.id: case.samples for case in baseline.cases}
    return Judged(unscored_verdict(run, old) or compare_stored(baseline, run), by_the_gate=False)


def target_diff(old: Target, new: Target) -> list[Line]:
    """The settings that differ, then the prompt's edits. Empty if there are neither."""
    lines = []
    for key, name in _SETTINGS.items():
        before, after = (f"{name}: {as_text(getattr(t, key)) or 'none'}" for t in (old, new))
        if before != after:
            lines += _replaced([before], [after])
    return lines + _diff(_lines_of(old.prompt), _lines_of(new.prompt))


def _lines_of(prompt: Prompt | None) -> list[str]:
    if prompt is None:
        return []
    sections = [("System prompt", prompt.system_prompt)]
    for example in prompt.few_shot_examples or ():
        sections.append(("Example", "\n".join(f"{k}: {as_text(v)}" for k, v in example.items())))
    sections.append(("User prompt", prompt.user_prompt))
    for message in prompt.messages or ():
        rest = {key: value for key, value in message.items() if key != "role"}
        content = rest["content"] if list(rest) == ["content"] else rest
        sections.append((f"{as_text(message.get('role')).title()} message", as_text(content)))
    sections += (prompt.includes or {}).items()
    sections += [(f"Default of {k}", as_text(v)) for k, v in (prompt.defaults or {}).items()]
    return [line for name, text in sections if text for line in (f"[{name}]", *text.splitlines())]


def _diff(old: Sequence[str], new: Sequence[str]) -> list[Line]:
    lines: list[Line] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT_LINES):
        if lines:
            lines.append(Line("gap", [("…", False)]))
        for action, old_start, old_end, new_start, new_end in group:
            if action == "equal":
                lines += [Line("same", [(text, False)]) for text in old[old_start:old_end]]
            else:
                lines += _replaced(old[old_start:old_end], new[new_start:new_end])
    return lines


def _replaced(old: Sequence[str], new: Sequence[str]) -> list[Line]:
    """Marks the words that differ, unless so many do that the marks would say nothing."""
    removed, added = ([[(text, False)] for text in side] for side in (old, new))
    for index, texts in enumerate(zip(old, new, strict=False)):
        before, after = (re.findall(r"\w+\s*|\W\s*", text) for text in texts)
        if max(len(before), len(after)) > MAX_WORDS:
            continue
        matcher = SequenceMatcher(None, before, after, autojunk=False)
        if matcher.ratio() >= 0.5:
            edits = matcher.get_opcodes()
            removed[index] = [("".join(before[a:b]), op != "equal") for op, a, b, _, _ in edits]
            added[index] = [("".join(after[a:b]), op != "equal") for op, _, _, a, b in edits]
    return [Line("removed", parts) for parts in removed] + [Line("added", parts) for parts in added]
