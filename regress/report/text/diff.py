"""The one way to show a difference: the passage that differs is marked, and the rest is folded.

edit = diff.of_targets(baseline.target, run.target)  # or between(old_text, new_text)
if edit:                      # false when nothing differs
    edit.html()               # removed and added lines; the page adds `tags.stylesheet()`
    edit.brief(15, 400)       # lines of text, for the terminal and Slack
    edit.markdown(15, 400)    # the same as a block, for the comment

pair = diff.AnswerPair(answer.of_sample(old, baseline), answer.of_sample(new, run))
before, now = pair.html()     # or pair.markdown(400), or pair.lines(80)
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from textwrap import wrap
from typing import Literal, NamedTuple
from unicodedata import category, normalize

from markupsafe import Markup

from regress.records.base import as_text
from regress.records.target import Prompt, Target
from regress.records.words import plural
from regress.report.text import answer, spans, style
from regress.report.text.alignment import MIN_SHARED, Kind, Line, Segment, align, shared_start
from regress.report.text.tags import fold, join, tag

CONTEXT_LINES, CONTEXT_CHARACTERS, COLUMNS = 2, 90, 100
# Answers of up to this many characters need no help to be told apart.
AT_A_GLANCE = 240
_SIGNS = {"removed": "-", "added": "+"}
_WHITE_SPACE = {" ": "\N{OPEN BOX}", "\n": "\N{DOWNWARDS ARROW WITH CORNER LEFTWARDS}\n"}
# Unicode counts these as letters or symbols, but they are drawn as nothing.
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"
_SETTINGS = {
    "model": "Model",
    "params": "Parameters",
    "endpoint": "Endpoint",
    "api": "Wire format",
    "input": "Input column",
    "output_schema": "Output schema",
    "tools": "Tools",
    "turns": "Column of turns",
    "answers_tools": "Tool calls are answered",
    "max_steps": "Most steps in a turn",
    "settings": "Settings",
    "sources": "Fingerprint of the code or recorded outputs",
}


class BriefLine(NamedTuple):
    kind: Kind | Literal["gap"]
    text: str

    def __str__(self) -> str:
        return f"{_SIGNS.get(self.kind, ' ')} {self.text}".rstrip()


@dataclass(frozen=True)
class Diff:
    lines: Sequence[Line]

    def __bool__(self) -> bool:
        return self.size > 0

    @property
    def size(self) -> int:
        """How many lines were removed or added."""
        return sum(line.kind != "same" for line in self.lines)

    def changed(self, kind: Kind) -> list[str]:
        return [line.text for line in self.lines if line.kind == kind]

    def html(self) -> Markup:
        def written(line: Line) -> Markup:
            is_whole = all(segment.differs for segment in line.segments)
            return tag(
                f"div.line.{line.kind}", line.text if is_whole else _mark_differences(line.segments)
            )

        return tag(
            "div.changes",
            *(
                join(map(written, lines))
                if is_near
                else fold(plural(len(lines), "unchanged line"), *map(written, lines))
                for is_near, lines in self._stretches(CONTEXT_LINES)
            ),
        )

    def brief(self, lines: int, characters: int) -> list[BriefLine]:
        """Keeps at most `lines` of each side, and adds a count of those that are left out."""
        found: list[BriefLine] = []
        room = {"removed": lines, "added": lines, "same": lines + 1}
        left_out = 0
        for is_near, stretch in self._stretches(1):
            if not is_near:
                found += [BriefLine("gap", "…")] if found and found[-1].kind != "gap" else []
                continue
            for line in stretch:
                if room[line.kind] and not (left_out and line.kind == "same"):
                    room[line.kind] -= 1
                    text = _cut_excerpt(line.segments, characters).expandtabs(4)
                    found.append(BriefLine(line.kind, style.printable(re.sub(r"\s", " ", text))))
                elif line.kind != "same":
                    left_out += 1
        found = found[:-1] if found and found[-1].kind == "gap" else found
        if left_out:
            found.append(BriefLine("gap", f"… {plural(left_out, 'more line')}"))
        return found

    def markdown(self, lines: int, characters: int) -> str:
        """Writes a diff block. GitHub would hide the end of a long line, so lines are wrapped."""
        shown = [
            str(BriefLine(kind, row))
            for kind, text in self.brief(lines, characters)
            for row in wrap(text, COLUMNS, break_on_hyphens=False) or [""]
        ]
        return spans.without_markers(spans.block("diff", shown))

    def side(self, kind: Kind) -> list[Segment]:
        """Returns the old text for `removed`, and the new text for `added`."""
        segments = []
        for _, block in groupby(self.lines, key=lambda line: line.kind == "same"):
            own = [line for line in block if line.kind in ("same", kind)]
            # Only the other side has lines here, but this is where the two part.
            segments += [] if own else [Segment("", differs=True)]
            for line in own:
                is_new_line = line.kind != "same" and all(
                    segment.differs for segment in line.segments
                )
                segments += [Segment("\n", is_new_line), *line.segments]
        first_break = next((at for at, segment in enumerate(segments) if segment.text), 0)
        return segments[:first_break] + segments[first_break + 1 :]

    def _stretches(self, context: int) -> list[tuple[bool, list[Line]]]:
        changed = (at for at, line in enumerate(self.lines) if line.kind != "same")
        near = {at + step for at in changed for step in range(-context, context + 1)}
        groups = groupby(enumerate(self.lines), key=lambda pair: pair[0] in near)
        return [(is_near, [line for _, line in group]) for is_near, group in groups]


@dataclass(frozen=True)
class AnswerPair:
    """Two answers side by side. Those with little in common are shown as they are.

    Two replies that differ never look the same: if they would, their raw texts are shown.
    """

    before: answer.Answer
    after: answer.Answer

    def html(self, most: int | None = None) -> tuple[Markup, Markup]:
        """Writes both answers as HTML. One longer than `most` keeps only what differs."""
        if self._sides is None:
            return self._shown[0].html(most), self._shown[1].html(most)
        old, new = (_mark_differences(side, most) for side in self._sides)
        return tag("div.answer.marked.removed", old), tag("div.answer.marked.added", new)

    def lines(self, most: int) -> tuple[str, str]:
        """Writes each answer on one line, starting near the first difference if that is late."""
        before, after = self._shown
        old, new = (" ".join(side.joined.split()) for side in self._shown)
        shared = shared_start(old, new)
        if old == new or max(len(old), len(new)) <= most or shared <= most // 2:
            return before.line(most), after.line(most)
        old, new = (style.clip(_cut_before(t, shared, most), most) for t in (old, new))
        return old, new

    def markdown(self, most: int) -> tuple[str, str]:
        """Writes both answers as Markdown, with what differs in bold if they are long."""
        before, after = self._shown
        longest = max(len(before.plain), len(after.plain))
        # With no answer now, the start of the old one is enough.
        most = most if after else min(most, CONTEXT_CHARACTERS)
        if longest <= min(most, AT_A_GLANCE) or self._sides is None:
            old, new = before.markdown(most), after.markdown(most)
        else:
            old, new = (_write_bold(side, most) for side in self._sides)
        if old == new and before.plain != after.plain:
            # Both were cut before the place where they differ.
            old, new = (spans.code(line, most) for line in self.lines(most))
        return old, new

    @cached_property
    def _shown(self) -> tuple[answer.Answer, answer.Answer]:
        before, after = self.before, self.after
        old, new = before.raw, after.raw
        if old == new:
            return before, after
        looks_same = _as_seen(before.joined or before.absence) == _as_seen(
            after.joined or after.absence
        )
        # Fields cannot be compared by eye with JSON that has a code fence or prose round it.
        is_mixed = before.has_fields != after.has_fields and "{" in old and "{" in new
        if not (looks_same or is_mixed):
            return before, after
        if _as_seen(old) == _as_seen(new):
            old, new = _spell_out_difference(old, new)
        return answer.of_text(old), answer.of_text(new)

    @cached_property
    def _sides(self) -> tuple[list[Segment], list[Segment]] | None:
        texts = self._shown[0].plain, self._shown[1].plain
        if not all(texts) or texts[0] == texts[1]:
            return None
        found = between(*texts)
        old, new = found.side("removed"), found.side("added")
        shared = sum(len(segment.text) for segment in old if not segment.differs)
        return (old, new) if shared >= MIN_SHARED * min(map(len, texts)) else None


def _is_invisible(character: str) -> bool:
    """Tells whether a character is white space, a control, or a mark on another character."""
    return category(character) in ("Cc", "Cf", "Mn", "Zl", "Zp", "Zs") or character in _BLANKS


def _as_seen(text: str) -> str:
    """Returns a text without the white space and the characters that a reader would overlook."""
    text = normalize("NFKC", "".join(text.split()))
    if text.isascii() and text.isprintable():
        return text
    return "".join(character for character in text if not _is_invisible(character))


def _spell_out_difference(old: str, new: str) -> tuple[str, str]:
    """Writes what cannot be seen as symbols and escapes, in the passage where two texts differ."""
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])

    def spell(character: str) -> str:
        if not _is_invisible(character):
            return character
        return _WHITE_SPACE.get(character) or character.encode("unicode_escape").decode()

    old, new = (
        text[:start] + "".join(map(spell, text[start : len(text) - end])) + text[len(text) - end :]
        for text in (old, new)
    )
    return old, new


def between(old: str, new: str) -> Diff:
    return of_lines(*(text.split("\n") if text else [] for text in (old, new)))


def of_lines(old: Sequence[str], new: Sequence[str]) -> Diff:
    return Diff(align(list(old), list(new)))


def of_targets(old: Target, new: Target) -> Diff:
    """Compares two targets: first the settings that differ, and then the prompt."""
    lines: list[Line] = []
    for key, name in _SETTINGS.items():
        if getattr(old, key) != getattr(new, key):
            sides = (answer.of_value({name: getattr(t, key) or "none"}) for t in (old, new))
            lines += between(*(side.plain for side in sides)).lines
    prompt = of_lines(_list_prompt_lines(old.prompt), _list_prompt_lines(new.prompt))
    return Diff([*lines, *(prompt.lines if prompt else ())])


def _list_prompt_lines(prompt: Prompt | None) -> list[str]:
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


def _split_stretches(segments: Sequence[Segment], context: int) -> list[tuple[str, str]]:
    """Splits a text into stretches that differ, are `near` a difference, or are `far` from any."""
    groups = [
        (differs, "".join(segment.text for segment in group))
        for differs, group in groupby(segments, key=lambda segment: segment.differs)
    ]
    found = []
    for at, (differs, text) in enumerate(groups):
        start = context if at or len(groups) == 1 else 0
        end = len(text) - (context if at < len(groups) - 1 else 0)
        if differs or end - start < context:
            found.append(("differs" if differs else "near", text))
            continue
        # A fold begins and ends between words.
        start += max(text[start : start + 20].find(" "), 0) if start else 0
        end += text[end : end + 20].find(" ") + 1
        found += [("near", text[:start]), ("far", text[start:end]), ("near", text[end:])]
    return [(kind, text) for kind, text in found if text]


def _mark_differences(segments: Sequence[Segment], most: int | None = None) -> Markup:
    stretches = _split_stretches(segments, CONTEXT_CHARACTERS)
    room = total = sum(len(text) for _, text in stretches)
    if most is not None and total > most:
        room = most
    written: list[str] = []
    for at, (kind, text) in enumerate(stretches):
        if kind == "far":
            same = plural(len(text), "unchanged character")
            is_whole = most is None or total <= most
            written.append(fold(same, text) if is_whole else tag("div.absent", f"… {same}"))
            continue
        written.append(_mark(text[:room]) if kind == "differs" else text[:room])
        if (room := room - len(text)) < 0:
            rest = sum(len(later) for _, later in stretches[at + 1 :]) - room
            return join([*written, tag("div.absent", answer.describe_cut(rest))])
    return join(written)


def _mark(text: str) -> Markup:
    """Marks a passage. The space before it is left unmarked, unless that is all that differs."""
    words = text.lstrip() or text
    return join([text[: len(text) - len(words)], tag("mark", words)])


def _cut_excerpt(segments: Sequence[Segment], most: int) -> str:
    text = "".join(segment.text for segment in segments)
    first = next((at for at, segment in enumerate(segments) if segment.differs), 0)
    shared = sum(len(segment.text) for segment in segments[:first])
    width = min(most, COLUMNS)
    if len(text) > width and shared > width // 2:
        text = _cut_before(text, shared, width)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _cut_before(text: str, at: int, width: int) -> str:
    start = at - width // 3
    return f"…{text[start + text[start:at].find(' ') + 1 :]}"


def _write_bold(segments: Sequence[Segment], most: int) -> str:
    written: list[str] = []
    room = most
    for kind, text in _split_stretches(segments, min(CONTEXT_CHARACTERS, most // 5)):
        if room <= 0:
            return " ".join([*written, "…"])
        if kind == "far":
            written.append(f"*({plural(len(text), 'unchanged character')})*")
        elif text.strip():
            span = spans.code(text, max(room, 20))
            written.append(f"**{span}**" if kind == "differs" else span)
            room -= len(span)
    return " ".join(written)
