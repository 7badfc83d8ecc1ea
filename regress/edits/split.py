"""Splitting two versions of a value into separate edits, any of which can then be applied."""

import re
from collections.abc import Callable, Collection, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from regress.edits.patch import split_lines
from regress.records.base import as_text

# Gives the value with these edits applied to the old version, and no others.
Mix = Callable[[Collection[int]], Any]
ABSENT = object()
# A line this long that stops in mid-sentence has been wrapped.
_WRAPPED_AT = 60
_GAP = re.compile(r"\s*\n\s*|(?<=[^\d\s][.!?])(?<!e\.g\.)(?<!i\.e\.)[ \t]+|(?<=[。！？])(?=\S)")  # noqa: RUF001
_GOES_ON = re.compile(r"(?![\w-]+:)[a-z]")
_WHOLE_BLOCK = re.compile(r"\{%.*?%\}|\{\{.*?\}\}", re.DOTALL)
# Places in the old and the new list. None for an item that was added, or removed.
IndexPair = tuple[int | None, int | None]
# The share of their words that two items need in common to be one item, edited.
ALIKE = 0.4
MAX_COMPARISONS = 2500


class Sentence(NamedTuple):
    # The white space before it.
    gap: str
    text: str


class Splitter:
    """Collects and numbers the edits of a change.

    Each method splits one part of the change, and returns the `Mix` that builds that part.
    """

    def __init__(self) -> None:
        # What each edit is, such as "the model".
        self.names: list[str] = []

    def whole(self, name: str, old: Any, new: Any) -> Mix:
        """Treats any difference between two values as one edit."""
        # The order of a schema's fields matters too, and `==` would ignore it.
        if repr(old) == repr(new):
            return lambda _: new
        number = self._add_edit(name)
        return lambda applied: new if number in applied else old

    def keys(self, name: str, old: dict[str, Any], new: dict[str, Any]) -> Mix:
        """Treats each key of a mapping that differs as one edit."""
        parts = {
            key: self.whole(f"{name} {key}", old.get(key, ABSENT), new.get(key, ABSENT))
            for key in {**new, **old}
        }
        return lambda applied: {
            k: v for k, mix in parts.items() if (v := mix(applied)) is not ABSENT
        }

    def items(self, name: str, old: list[Any], new: list[Any]) -> Mix:
        """Treats each item of a list that was added, removed or changed as one edit."""
        parts = [
            self._split_item(name, ABSENT if i is None else old[i], ABSENT if j is None else new[j])
            for i, j in align_items(list(map(as_text, old)), list(map(as_text, new)))
        ]
        return lambda applied: [item for mix in parts if (item := mix(applied)) is not ABSENT]

    def hunks(self, name: str, old: str, new: str) -> Mix:
        """Splits code by lines. Lines that were added or removed together are one edit."""
        before, after, parts = split_lines(old), split_lines(new), []
        for kind, i, end_i, j, end_j in SequenceMatcher(None, before, after).get_opcodes():
            sides = before[i:end_i], after[j:end_j]
            is_line_for_line = kind == "replace" and end_i - i == end_j - j
            pairs = zip(*sides, strict=True) if is_line_for_line else [tuple(map("".join, sides))]
            parts += [self.whole(name, *pair) for pair in pairs]
        return lambda applied: "".join(mix(applied) for mix in parts)

    def prose(self, name: str, old: str, new: str) -> Mix:
        """Splits text by sentences and lines of a list.

        A change of white space alone is no edit.
        """
        sides = split_sentences(old), split_sentences(new)
        words = [[" ".join(sentence.text.split()) for sentence in side] for side in sides]
        pairs = align_items(*words)
        numbers = [
            None
            if i is not None and j is not None and words[0][i] == words[1][j]
            else self._add_edit(name)
            for i, j in pairs
        ]
        start, end = new[: len(new) - len(new.lstrip())], new[len(new.rstrip()) :]

        def mix(applied: Collection[int]) -> str:
            text, previous = "", None
            for pair, number in zip(pairs, numbers, strict=True):
                side = int(number is None or number in applied)
                if (place := pair[side]) is not None:
                    gap = _choose_gap(previous, pair, sides) if previous else start
                    text, previous = text + gap + sides[side][place].text, pair
            return text and text + end

        return mix

    def files(self, old: dict[str, str], new: dict[str, str]) -> Mix:
        """Splits each file's text. A file that was added, removed or written anew is one edit."""

        def split(path: str) -> Mix:
            name, before, after = f"the file {path}", old.get(path), new.get(path)
            if before is None or after is None or before == after:
                return self.whole(name, before, after)
            if SequenceMatcher(None, before.split(), after.split()).quick_ratio() < ALIKE:
                return self.whole(name, before, after)
            is_prose = path.endswith((".md", ".txt")) and before.split() != after.split()
            return (self.prose if is_prose else self.hunks)(name, before, after)

        parts = {path: split(path) for path in sorted(old | new)}
        return lambda applied: {
            path: text for path, mix in parts.items() if (text := mix(applied)) is not None
        }

    def _split_item(self, name: str, old: Any, new: Any) -> Mix:
        """Treats a list's item as one edit, or splits it by sentences if only a message's text
        differs.
        """
        texts = [side.get("content") if isinstance(side, dict) else None for side in (old, new)]
        is_message = all(isinstance(text, str) for text in texts) and "role" in new
        if not (is_message and old | {"content": ""} == new | {"content": ""}):
            return self.whole(name, old, new)
        content = self.prose(name, old["content"], new["content"])
        return lambda applied: new | {"content": content(applied)}

    def _add_edit(self, name: str) -> int:
        self.names.append(name)
        return len(self.names) - 1


def split_sentences(text: str) -> list[Sentence]:
    text, sentences, gap, start = text.strip(), [], "", 0
    tags = [range(*match.span()) for match in _WHOLE_BLOCK.finditer(text)]
    for match in _GAP.finditer(text):
        line = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        is_wrapped = (
            match[0].count("\n") == 1
            and len(line) >= _WRAPPED_AT
            and line[-1] not in ".!?:"
            and _GOES_ON.match(text, match.end())
        )
        if not (is_wrapped or any(match.start() in tag for tag in tags)):
            sentences.append(Sentence(gap, text[start : match.start()]))
            gap, start = match[0], match.end()
    return [*sentences, Sentence(gap, text[start:])] if text else []


def _choose_gap(
    first: tuple[int | None, ...], second: tuple[int | None, ...], sides: tuple[list[Sentence], ...]
) -> str:
    """Chooses the white space between two sentences of a mix.

    It is the gap that they have in a version where they are neighbours, or else the widest gap
    beside either.
    """
    gaps = []
    for i, j, side in reversed(list(zip(first, second, sides, strict=True))):
        if i is not None and j == i + 1:
            return side[j].gap
        gaps += [side[at].gap for at in (j, None if i is None else i + 1) if at and at < len(side)]
    return max(gaps, key=lambda gap: gap.count("\n"), default="\n")


def align_items(old: Sequence[str], new: Sequence[str]) -> list[IndexPair]:
    """Pairs each item of an old list with the item of a new list that it became."""
    pairs: list[IndexPair] = []
    for kind, i, end_i, j, end_j in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before, after = range(i, end_i), range(j, end_j)
        pairs += (
            zip(before, after, strict=True)
            if kind == "equal"
            else _pair_by_likeness(old, new, before, after)
        )
    return pairs


def _pair_by_likeness(
    old: Sequence[str], new: Sequence[str], before: range, after: range
) -> list[IndexPair]:
    """Pairs the two items that are most alike, and then does the same on each side of them."""
    if 0 < len(before) * len(after) <= MAX_COMPARISONS:
        likeness, i, j = max((_likeness(old[i], new[j]), i, j) for i in before for j in after)
        if likeness >= ALIKE:
            earlier = _pair_by_likeness(old, new, range(before.start, i), range(after.start, j))
            later = _pair_by_likeness(old, new, range(i + 1, before.stop), range(j + 1, after.stop))
            return [*earlier, (i, j), *later]
    shared = min(len(before), len(after))
    return [
        *zip(before, after, strict=False),
        *((i, None) for i in before[shared:]),
        *((None, j) for j in after[shared:]),
    ]


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.split(), other.split(), autojunk=False).ratio()
