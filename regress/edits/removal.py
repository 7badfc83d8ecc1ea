"""Which rules can be taken out of a prompt, and the prompt without some of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby
from operator import getitem
from typing import Any

from regress.edits.passages import (
    MARKER,
    MARKUP,
    QUOTED,
    find_example_turns,
    find_structures,
    is_prose_file,
)
from regress.edits.rules import Rule, list_rules_with_files
from regress.prompt.placeholders import LITERAL_BRACE
from regress.prompt.prompt_file import KeyPath
from regress.records.base import as_text
from regress.records.target import Prompt

Span = tuple[int, int]
_TEMPLATE_TAG = re.compile(r"\{[{%]")
_TABLE = re.compile(r"(?:^[ \t]*\|.*\n?)+|^.*\|.*\n[ \t:]*-+[ :]*\|[ :|-]*(?:\n.*\|.*)*", re.M)
_WRITTEN_EXAMPLE = re.compile(
    r"<(example|sample)(?!s)[^<>\n]*>(?s:.*?)</\1[^<>\n]*>"
    r"|(?<![^\n])[-* \t]*(?:q|question|input|user)(?: \d+)?\**:.*\S.*\n"
    r"[-* \t]*(?:a|answer|output|assistant)(?: \d+)?\**:.*",
    re.IGNORECASE,
)
# A noncharacter, which stands where a rule was until the white space around it is tidied.
_CUT = "\ufdd1"
_EMPTIED_LINE = rf"[ \t]*(?:{MARKER.pattern})?(?:{_CUT}[ \t]*)+(?:\r?\n|\Z)"
_LEFTOVERS = re.compile(
    rf"(?:\A|(?<=\n\n))(?:{_EMPTIED_LINE})+\n|^{_EMPTIED_LINE}"
    rf"|(?:[ \t]*{_CUT})+[ \t]*$|{_CUT}[ \t]*",
    re.MULTILINE,
)


def list_removals(prompt: Prompt) -> list[tuple[Rule, str | None]]:
    """Lists the rules of a prompt and of the files that it offers, as they would be removed.

    Each comes with the reason why it must stay, if it must. The sentences of one quotation,
    example or block are joined, since half of one would make no sense.
    """
    removals: list[tuple[Rule, str | None]] = []
    for path, group in groupby(list_rules_with_files(prompt), lambda rule: rule.path):
        holder = value_at(prompt, path)
        if isinstance(holder, list):
            is_template = path == ("messages",)
            for rule in group:
                has_tag = is_template and _has_template_tag(rule.text)
                removals.append((rule, "it holds a placeholder" if has_tag else None))
        elif not isinstance(holder, str):
            continue
        elif path[0] == "includes" and not is_prose_file(str(path[1])):
            whole = replace(next(group), text=" ".join(holder.split()), span=(0, len(holder)))
            removals.append((whole, "it is a file of data or code"))
        else:
            removals += _join_and_judge(holder, list(group))
    return removals


def remove_rules(prompt: Prompt, rules: Iterable[Rule]) -> Prompt:
    """Returns the prompt without these rules, which `list_removals` gave."""
    data: Any = prompt.model_dump(include={"messages", "few_shot_examples"})
    data |= {key: dict(getattr(prompt, key) or {}) or None for key in ("includes", "files")}
    data |= {"system_prompt": prompt.system_prompt, "user_prompt": prompt.user_prompt}
    spans: dict[KeyPath, list[Span]] = {}
    for rule in rules:
        spans.setdefault(rule.path, []).append(rule.span)
    # Texts come first, since removing a message moves those after it.
    for path in sorted(spans, key=len, reverse=True):
        parent = reduce(getitem, path[:-1], data)
        parent[path[-1]] = _cut(parent[path[-1]], sorted(spans[path], reverse=True))
    data["messages"] = data["messages"] and list(_drop_emptied(data["messages"]))
    return prompt.model_copy(update=data)


def value_at(prompt: Prompt, path: KeyPath) -> Any:
    return reduce(getitem, path[1:], getattr(prompt, str(path[0])))


def _join_and_judge(text: str, rules: Sequence[Rule]) -> Iterator[tuple[Rule, str | None]]:
    examples = [*find_example_turns(text), *(m.span() for m in _WRITTEN_EXAMPLE.finditer(text))]
    structures = [*find_structures(text), *(m.span() for m in _TABLE.finditer(text))]
    quotes = [match.span() for match in QUOTED.finditer(text) if "\n" not in match[0]]
    examples, structures = (
        [_trim(text, span) for span in spans] for spans in (examples, structures)
    )
    waiting = list(reversed(rules))
    for start, end in _merge([*examples, *structures, *quotes, *(rule.span for rule in rules)]):
        inside = []
        while waiting and waiting[-1].span[0] < end:
            inside.append(waiting.pop())
        if not inside:
            continue
        written, is_example = text[start:end], (start, end) in examples
        blocks = [text[first:last] for first, last in structures if start <= first < end]
        line_start = text[text.rfind("\n", 0, start) + 1 : start]
        rule = replace(
            inside[0], text=" ".join(written.split()), is_example=is_example, span=(start, end)
        )
        if _has_template_tag(written):
            yield rule, "it holds a placeholder or a template's tag"
        elif not is_example and any("\n" in block or block == written for block in blocks):
            yield rule, "it is a block of code or data, a table or a comment"
        elif not is_example and bool(MARKUP.match(written)) != written.endswith(">"):
            yield rule, "it opens or closes a tag"
        elif line_start.startswith("#") and not written.endswith((".", "!")):
            yield rule, "it is a heading"
        else:
            yield rule, None


def _has_template_tag(text: str) -> bool:
    return bool(_TEMPLATE_TAG.search(text.replace(LITERAL_BRACE, " ")))


def _trim(text: str, span: Span) -> Span:
    written = text[slice(*span)]
    return span[1] - len(written.lstrip()), span[0] + len(written.rstrip())


def _merge(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _cut(holder: Any, spans_from_last: Sequence[Span]) -> Any:
    """Takes slices out of a list, or out of a text along with the lines that they leave empty."""
    if isinstance(holder, list):
        return [
            x for at, x in enumerate(holder) if not any(a <= at < b for a, b in spans_from_last)
        ]
    text = holder
    for start, end in spans_from_last:
        text = text[:start] + _CUT + text[end:]
    text = _LEFTOVERS.sub("", text).rstrip()
    return text and text + holder.removeprefix(holder.rstrip())


def _drop_emptied(messages: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Leaves out each message and part that has no text left, which providers would refuse."""
    for message in messages:
        if isinstance(content := message.get("content"), list):
            content = [
                p for p in content if as_text(p.get("text", p) if isinstance(p, dict) else p)
            ]
            message = message | {"content": content}
        if content or message.get("role") not in ("system", "developer", "user"):
            yield message
