"""The one way to show an answer or an input: turns, tool calls, fields, images or plain words.

    shown = answer.of_sample(sample, run)  # or of_input(case, run), or of_value(cell)
    shown.html()         # whole, with long text folded; the page adds `tags.stylesheet()`
    shown.plain          # whole, for search, CSV and a diff
    shown.line(80)       # on one line, for a table's row or the terminal
    shown.markdown(400)  # for the comment

An answer that is empty, not stored or never came says so, and its `plain` is empty.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from markupsafe import Markup

from regress.records.base import as_text
from regress.records.case import Case, Sample, Step, ToolCall
from regress.records.run import Run
from regress.records.words import plural
from regress.report.text import spans, style
from regress.report.text.tags import fold, join, tag

OPEN_CHARACTERS, OPEN_LINES, OPEN_PARTS = 500, 10, 12
# Of a text that is folded, this much of the end stays in view.
OPEN_END = 150
MAX_DEPTH, MIN_PART_CHARACTERS = 6, 24
NOT_STORED = "The text was not stored"
_IMAGE = re.compile(r"\[image ([^\n]{1,4096}?) #[0-9a-f]{16}\]")
_CALL = re.compile(r"([^(){}\n]{1,100})\((\{.*\})\)", re.DOTALL)
# A JSON string that would be taken for another value, or for nothing, without its quotes.
_NEEDS_QUOTES = re.compile(
    r'(-?\d+(\.\d+)?([eE][-+]?\d+)?|true|false|null|)\Z|[\s"{]|\[(?!image )|.*\s\Z', re.DOTALL
)


class Part(NamedTuple):
    kind: Literal["words", "image", "field", "turn", "call"]
    # The words themselves, or else its name.
    text: str
    parts: Sequence["Part"] = ()


@dataclass(frozen=True)
class Answer:
    parts: Sequence[Part] = ()
    # What is said when it has no parts.
    absence: str = "Empty"
    # The reply as it came, which its parts may not show exactly.
    raw: str = field(default="", compare=False)
    # An input often ends with its question, so it is cut in the middle.
    is_input: bool = False

    def __bool__(self) -> bool:
        return bool(self.parts)

    @cached_property
    def plain(self) -> str:
        return "\n".join(_write_lines(self.parts))

    @cached_property
    def joined(self) -> str:
        """The whole answer, with its parts on one line."""
        return _write_line(self.parts)

    @property
    def has_fields(self) -> bool:
        return any(part.kind == "field" for part in self.parts)

    def line(self, most: int) -> str:
        if not self.parts:
            return f"({self.absence.lower()})"
        return _abridge(self.parts, most) if self.is_input else style.clip(self.joined, most)

    def markdown(self, most: int) -> str:
        """Writes the answer as inline Markdown, which fits in an item of a list."""
        if not self.parts:
            return f"*{self.line(most)}*"
        if self.parts[0].kind != "turn":
            return spans.code(self.line(most), most)
        # The last turns are the ones that were answered.
        turns = self.parts[-3:]
        earlier = len(self.parts) - len(turns)
        said = [spans.code(_abridge([turn], most // len(turns)), most) for turn in turns]
        if earlier:
            said.insert(0, f"*({plural(earlier, 'earlier turn')})*")
        return " → ".join(said)

    def html(self, most: int | None = None) -> Markup:
        """Writes the answer as HTML. One longer than `most` is cut there, and says so."""
        if not self.parts:
            return tag("div.answer", tag("div.absent", self.absence))
        if most is not None and len(self.plain) > most:
            rest = tag("div.absent", describe_cut(len(self.plain) - most))
            end = self.plain[-(most // 2) :] if self.is_input else ""
            start = _draw_words(self.plain[: most - len(end)])
            return tag("div.answer", start, rest, end and _draw_words(end))
        return tag("div.answer", _draw_parts(self.parts))


def of_sample(sample: Sample, run: Run | None = None) -> Answer:
    calls = [_read_call(call.name, call.arguments) for call in sample.tool_calls or ()]
    if sample.output is not None:
        absence = "An empty reply"
    elif sample.error or sample.crashed:
        absence = "No reply"
    elif run and run.target.is_harness and run.has_text:
        absence = "The harness reported no output"
    else:
        absence = "No reply" if sample.failure and run and run.has_text else NOT_STORED
    said = _split_parts(sample.output)
    # In a conversation, the calls came before the last reply.
    parts = [*calls, *said] if sample.is_conversation else [*said, *calls]
    return Answer(parts, absence, write_raw(sample))


def of_step(step: Step, *, with_results: bool = True) -> Answer:
    parts = _split_parts(step.text)
    for call in step.calls or ():
        parts.append(_read_call(call.name, call.arguments))
        if with_results and call.result is not None:
            name = "Rejected" if call.is_error else "Result"
            parts.append(Part("field", name, _split_parts(call.result, 1)))
    raw = "\n".join(filter(None, [step.text, *map(_write_call, step.calls or ())]))
    return Answer(parts, "An empty reply", raw)


def of_text(text: str) -> Answer:
    """Prepares a text to be shown as it is written, even if it is JSON."""
    return Answer([Part("words", text)] if text else [], "An empty reply", text)


def write_raw(sample: Sample) -> str:
    """Writes a sample's text and tool calls as they came."""
    texts = [sample.output, *map(_write_call, sample.tool_calls or ())]
    # In a conversation, the calls came before the last reply.
    return "\n".join(filter(None, [*texts[1:], texts[0]] if sample.is_conversation else texts))


def draw_raw(sample: Sample, most: int | None = None) -> Markup | None:
    """Draws a fold with the reply as it came, unless that is how it is shown already."""
    shown = of_sample(sample)
    if shown.raw.strip() == shown.plain.strip():
        return None
    return tag("div.answer.raw", fold("Raw text", of_text(shown.raw).html(most)))


def name_side(name: str, sample: Sample) -> str:
    """Adds to a name such as "Before" that the stored answer is not the whole reply."""
    return f"{name} (reasoning left out)" if sample.had_reasoning else name


def _write_call(call: ToolCall) -> str:
    return f"{call.name}({call.arguments})"


def of_input(case: Case, run: Run) -> Answer:
    values = {name: case.get(name) for name in run.input_columns if case.values}
    if (column := run.target.turns) and isinstance(turns := values.get(column), list):
        values[column] = [{"role": "user", "content": turn} for turn in turns]
    parts = _split_parts(next(iter(values.values())) if len(values) == 1 else values or None)
    return Answer(parts, "No input" if run.has_text else NOT_STORED, is_input=True)


def of_value(value: object) -> Answer:
    """Prepares a cell of the golden set, or what a check expected, to be shown."""
    if (
        isinstance(value, str)
        and (call := _CALL.fullmatch(value))
        and _decode_json(call[2]) != call[2]
    ):
        return Answer([_read_call(call[1], call[2])])
    return Answer(_split_parts(value))


def describe_cut(characters: int) -> str:
    return f"… {plural(characters, 'more character')} in the stored run"


def _split_parts(value: Any, depth: int = 0, *, is_json: bool = False) -> list[Part]:
    """Splits a value into parts. Within JSON text, a value's type can be told from how it reads."""
    if isinstance(value, str) and is_json:
        value = _write_json_value(value)
    elif isinstance(value, str) and depth < MAX_DEPTH:
        value = _decode_json(value)
        is_json = True
    if not (isinstance(value, dict | list) and value) or depth >= MAX_DEPTH:
        return _split_images("null" if value is None and depth else as_text(value))
    if isinstance(value, dict):
        return [
            Part("field", str(key), _split_parts(item, depth + 1, is_json=is_json))
            for key, item in value.items()
        ]
    if all(isinstance(item, dict) and "role" in item for item in value):
        return [_read_turn(item, depth + 1) for item in value]
    if all(isinstance(item, dict) and item.get("type") in ("text", "image_url") for item in value):
        return [part for item in value for part in _read_content(item, depth + 1)]
    if all(isinstance(item, str | int | float) and _is_brief(as_text(item)) for item in value):
        items = ", ".join(map(_write_json_value if is_json else as_text, value))
        return [Part("words", f"[{items}]" if is_json and depth else items)]
    return [
        Part("field", str(at), _split_parts(item, depth + 1, is_json=is_json))
        for at, item in enumerate(value, 1)
    ]


def _decode_json(text: str) -> Any:
    """Parses text that holds a JSON object or list. Any other text is returned as it is."""
    inner = text.strip()
    try:
        return (json.loads(inner) or text) if inner.startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text


def _write_json_value(value: object) -> str:
    if isinstance(value, str) and not _NEEDS_QUOTES.match(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _is_brief(text: str) -> bool:
    return 0 < len(text) <= 40 and not re.search(r"[,\n\[]", text)


def _split_images(text: str) -> list[Part]:
    return [
        Part("image" if index % 2 else "words", piece)
        for index, piece in enumerate(_IMAGE.split(text))
        if piece.strip()
    ]


def _read_content(item: dict[str, Any], depth: int) -> list[Part]:
    if item["type"] == "text":
        return _split_parts(item.get("text", item), depth)
    image = item.get("image_url")
    source = as_text(image.get("url") if isinstance(image, dict) else image)
    return [Part("image", style.clip(_IMAGE.sub(r"\1", source), 200))]


def _read_turn(message: dict[str, Any], depth: int) -> Part:
    rest = {k: v for k, v in message.items() if k != "role" and v is not None}
    parts = _split_parts(rest.pop("content"), depth) if "content" in rest else []
    calls = rest.get("tool_calls")
    if isinstance(calls, list) and all(isinstance(call, dict) for call in calls):
        for call in rest.pop("tool_calls"):
            named = call["function"] if isinstance(call.get("function"), dict) else call
            parts.append(_read_call(as_text(named.get("name")), named.get("arguments", ""), depth))
    parts += _split_parts(rest, depth) if rest else []
    return Part("turn", style.title(as_text(message["role"])), parts)


def _read_call(name: str, arguments: object, depth: int = 0) -> Part:
    return Part("call", name, [] if arguments in ("{}", {}) else _split_parts(arguments, depth + 1))


def _name_part(part: Part) -> str:
    return f"Calls {part.text}" if part.kind == "call" else part.text


def _write_lines(parts: Sequence[Part]) -> Iterator[str]:
    for part in parts:
        if part.kind in ("words", "image"):
            yield part.text if part.kind == "words" else f"[image {part.text}]"
        elif _is_flat(part):
            yield ": ".join([_name_part(part), *_write_lines(part.parts)])
        else:
            yield f"{_name_part(part)}:"
            yield from (f"  {line}" for line in _write_lines(part.parts))


def _write_line(parts: Sequence[Part]) -> str:
    def written(part: Part) -> str:
        if part.kind in ("words", "image"):
            return next(_write_lines([part]))
        inner = _write_line(part.parts)
        if part.kind == "call":
            return f"{part.text}({inner})"
        is_nested = part.kind == "field" and not _is_flat(part)
        return f"{part.text}: ({inner})" if is_nested else f"{part.text}: {inner}"

    return " · ".join(map(written, parts))


def _abridge(parts: Sequence[Part], most: int) -> str:
    """Writes parts on one line, with the start and the end of each that is too long for it."""
    if len(parts) > most // MIN_PART_CHARACTERS:
        return _cut_middle(_write_line(parts), most)
    texts = [_write_line([part]) for part in parts]
    room = most - len(" · ") * (len(texts) - 1)
    # The shortest go first, and leave what they do not need to the others.
    for done, at in enumerate(sorted(range(len(texts)), key=lambda at: len(texts[at]))):
        texts[at] = _cut_middle(texts[at], room // (len(texts) - done))
        room -= len(texts[at])
    return " · ".join(texts)


def _cut_middle(text: str, most: int) -> str:
    line = " ".join(text.split())
    if len(line) > most:
        start, end = line[: most // 3], line[most // 3 + 1 - most :]
        # Where there is room to spare, the cut is moved out of the middle of a word.
        if most > 60:
            start, end = re.sub(r"(?<= )\S{1,12}$", "", start), re.sub(r"^\S{1,12}(?= )", "", end)
        line = f"{start}…{end}"
    return style.printable(line)


def _is_flat(part: Part) -> bool:
    return len(part.parts) <= 1 and all(inner.kind in ("words", "image") for inner in part.parts)


def _draw_parts(parts: Sequence[Part]) -> Markup:
    def written(part: Part) -> Markup:
        if part.kind == "words":
            return _draw_words(part.text)
        if part.kind == "image":
            return tag("div.image", f"Image: {part.text}")
        kind = "nested" if part.kind == "field" and not _is_flat(part) else part.kind
        return tag(
            f"div.part.{kind}",
            tag("span.name", _name_part(part)),
            tag("div", _draw_parts(part.parts)),
        )

    shown = list(map(written, parts))
    if (hidden := len(shown) - OPEN_PARTS) <= 1:
        return join(shown)
    if parts[0].kind == "turn":
        return join([fold(plural(hidden, "earlier turn"), *shown[:hidden]), *shown[hidden:]])
    return join([*shown[:OPEN_PARTS], fold(f"{hidden:,} more", *shown[OPEN_PARTS:])])


def _draw_words(text: str) -> Markup:
    """Draws a text. Of a long one, the middle is folded."""
    start = "\n".join(text[: OPEN_CHARACTERS - OPEN_END].split("\n")[:OPEN_LINES])
    end = "\n".join(text[-OPEN_END:].split("\n")[-3:])
    if len(text) - len(start) - len(end) < OPEN_CHARACTERS // 5:
        return tag("div.words", text)
    # The fold begins and ends between words.
    first = max(start.rfind(" "), start.rfind("\n")) + 1
    first = first if first > len(start) // 2 else len(start)
    last = len(text) - len(end) + end[:20].find(" ") + 1
    middle = fold(plural(last - first, "more character"), text[first:last])
    return tag("div.words", text[:first], middle, text[last:])
