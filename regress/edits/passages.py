"""Reading a prompt's text as passages: sentences, headings, and what must stay as it is written."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from regress.answers.json_text import pieces_of_json
from regress.edits.split import Sentence, split_sentences
from regress.edits.words import split_words
from regress.prompt.includes import find_includes, list_mapped_texts
from regress.prompt.turns import ROLE_LINE
from regress.records.target import Prompt

PLACEHOLDER = re.compile(r"\{\{.*?\}\}", re.DOTALL)
MARKUP = re.compile(r"\{%.*?%\}|</?[A-Za-z_|][^<>\n]*>", re.DOTALL)
# Starts a line that defines a name, such as "billing: charges and refunds".
TERM = re.compile(r"[*`\"]*[\w/&-]+(?: [\w/&-]+){0,2}[*`\"]*:\** +(?=\S)")
MARKER = re.compile(r"(?:[-*+•]|#{1,6}|\(?(?:\d+(?:\.\d+)*|[A-Za-z]|[ivx]+)[.)])[ \t]+")
_ABBREVIATION = re.compile(r"(?:^|[\s.(])(?:[A-Za-z]|[ivx]+|Mrs?|Ms|Dr|St|No|vs|approx|Inc)\.$")
_TITLE = re.compile(r"(?:[^\W\d]+ ){0,2}[^\W\d]+:|\*\*[^*.\n]+\*\*:?")
QUOTED = re.compile(r'"[^"]{0,600}"|“[^”]{0,600}”|`[^`]{0,600}`|(?<!\w)\'[^\n]{0,300}?\'(?!\w)')
_STRUCTURES = [
    re.compile(pattern, re.DOTALL | re.IGNORECASE)
    for pattern in (
        r"(`{3,}|~{3,}|\"{3}).*?(?:\1|\Z)",
        r"\{%[-+]?\s*(raw|macro|filter|set(?=\s+\w+\s*[-+]?%\}))\b.*?\{%[-+]?\s*end\1\s*[-+]?%\}",
        r"\{#.*?#\}|<!--.*?-->",
    )
]
_VERBATIM = [
    re.compile(pattern, re.DOTALL | re.MULTILINE | re.IGNORECASE)
    for pattern in (
        # A literal `{{` or `{%`, which the application fills in or the model is to copy.
        r"\{\{ '\{' \}\}",
        r"<([\w-]*(?:example|sample|input|output|doc|template|schema)[\w-]*)[^<>\n]*>.*?</\1>",
        # Examples have no mark at their end, so all is left alone up to the next heading or role.
        r"^[^\n.]{0,40}\bexamples?\b[^\n.]{0,20}:[* \t\r]*$.*?(?=^#+ (?!example)|^\w+:\r?$|\Z)",
        r"^#+ [^\n]*\bexamples?\b.*?(?=^#+ (?!example)|\Z)",
        r"^[-* \t]*(?:q|a|question|answer|input|output|example|user|assistant)(?: \d+)?\**:"
        r"\**[ \t]*\S.*?(?=\n\s*\n|\Z)",
        # A row of a table, a quotation, a line of code, or an input with an arrow to its answer.
        r"^[ \t]*[|>][^\n]*|^[^\n]*(?:[-=]>|→| = )[^\n]*",
    )
]
_PROSE_FILE = re.compile(r"[^.]*(?:\.(?:md|txt|prompt))?(?:\.(?:j2|jinja2?))?")


class Passage(NamedTuple):
    """A sentence or a line. A text, once stripped, is each one's gap, marker and text in turn."""

    # The white space before it.
    gap: str
    # A bullet, a number or a heading's hashes, with the space after it.
    marker: str
    text: str
    # "markup" says nothing by itself, as a role line or a tag. "verbatim" must not be changed.
    kind: Literal["prose", "heading", "markup", "verbatim"]


@lru_cache(maxsize=256)
def split_passages(text: str) -> tuple[Passage, ...]:
    text = text.strip()
    is_verbatim, is_quoted = bytearray(len(text)), bytearray(len(text))
    for start, end in _find_verbatim_spans(text):
        is_verbatim[start:end] = b"\1" * (end - start)
    for quote in QUOTED.finditer(text):
        is_quoted[quote.start() : quote.end()] = b"\1" * len(quote[0])
    passages, end = [], 0
    for gap, written in _rejoin_abbreviations(split_sentences(text)):
        start = end + len(gap)
        end = start + len(written)
        found = MARKER.match(written) if "\n" in gap or not start else None
        marker = found[0] if found else ""
        passage = Passage(gap, marker, written.removeprefix(marker), "prose")
        is_part_of_a_quote = any(is_quoted[start - len(gap) : start] + is_quoted[end : end + 1])
        is_whole_line = (not start or "\n" in gap) and text[end : end + 1] in "\r\n"
        is_only_markup = not re.search(r"\w", MARKUP.sub("", written))
        quotes_a_file = is_verbatim[start] and any(find_includes(written))
        if ROLE_LINE.fullmatch(written) or (is_only_markup and not quotes_a_file):
            passage = passage._replace(kind="markup")
        elif any(is_verbatim[start:end]) or is_part_of_a_quote or not _is_prose(passage.text):
            passage = passage._replace(kind="verbatim")
        elif marker.startswith("#") or (is_whole_line and _TITLE.fullmatch(written)):
            passage = passage._replace(kind="heading")
        passages.append(passage)
    return tuple(passages)


def join_passages(passages: Iterable[Passage], original: str) -> str:
    """Builds a text from passages, with the white space that `original` has at its two ends."""
    if not original.strip():
        return original
    start, end = original.removesuffix(original.lstrip()), original.removeprefix(original.rstrip())
    return start + "".join(p.gap + p.marker + p.text for p in passages) + end


def map_instructions(prompt: Prompt, change: Callable[[str], str]) -> Prompt:
    """Returns the prompt with `change` applied to each text that instructs the model.

    That leaves out examples' messages, images, and included files of data or code.
    """
    included: list[str] = []

    def change_text(text: str) -> str:
        tags = (passage.text for passage in split_passages(text) if passage.kind == "markup")
        included.extend(name for tag in tags for name, _ in find_includes(tag))
        return change(text)

    def change_content(content: Any) -> Any:
        if isinstance(content, list):
            return list(map(change_content, content))
        if isinstance(content, dict) and isinstance(content.get("text"), str):
            return content | {"text": change_text(content["text"])}
        return change_text(content) if isinstance(content, str) else content

    update: dict[str, Any] = {
        key: change_content(getattr(prompt, key)) for key in ("system_prompt", "user_prompt")
    }
    if messages := prompt.messages:
        update["messages"] = [
            message
            if is_example_message(messages, place) or "content" not in message
            else message | {"content": change_content(message["content"])}
            for place, message in enumerate(messages)
        ]
    if prompt.includes:
        changed: dict[str, str] = {}
        while included:
            name = included.pop(0)
            if is_prose_file(name) and name in prompt.includes and name not in changed:
                changed[name] = change_text(prompt.includes[name])
        update["includes"] = prompt.includes | changed
    return prompt.model_copy(update=update)


def list_instructions(prompt: Prompt) -> list[str]:
    return list_mapped_texts(prompt, map_instructions)


def is_example_message(messages: list[dict[str, Any]], place: int) -> bool:
    """Whether a message is an answer, or a fixed question that a later message answers."""
    role = messages[place].get("role")
    if role != "user":
        return role not in ("system", "developer")
    is_answered = any(later.get("role") == "assistant" for later in messages[place:])
    return is_answered and not PLACEHOLDER.search(str(messages[place].get("content")))


def is_prose_file(path: str) -> bool:
    return bool(_PROSE_FILE.fullmatch(path.rpartition("/")[2]))


def _find_verbatim_spans(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _VERBATIM:
        yield from (match.span() for match in pattern.finditer(text))
    yield from find_structures(text)
    yield from find_example_turns(text)


def find_structures(text: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each code fence, raw block, macro, comment and piece of JSON."""
    for pattern in _STRUCTURES:
        yield from (match.span() for match in pattern.finditer(text))
    # Jinja's braces are hidden from the search for JSON, but for one that prints a brace.
    masked = PLACEHOLDER.sub(
        lambda tag: ("{" if tag[0] == "{{ '{' }}" else "0").ljust(len(tag[0])), text
    )
    end = 0
    for piece in pieces_of_json(masked):
        start = masked.index(piece.text, end)
        end = start + len(piece.text)
        yield start, end


def find_example_turns(text: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each assistant's turn under role lines, with the user's turn before it."""
    roles = list(ROLE_LINE.finditer(text))
    for place, role in enumerate(roles):
        if role[1].lower() == "assistant":
            is_asked = place and roles[place - 1][1].lower() == "user"
            end = roles[place + 1].start() if place + 1 < len(roles) else len(text)
            yield (roles[place - 1] if is_asked else role).start(), end


def _rejoin_abbreviations(sentences: list[Sentence]) -> list[Sentence]:
    """Undoes each split after a full stop that ends no sentence, as in "Dr. Lee" or "a. Greet"."""
    joined: list[Sentence] = []
    for gap, text in sentences:
        if joined and "\n" not in gap and _ABBREVIATION.search(joined[-1].text):
            joined[-1] = Sentence(joined[-1].gap, joined[-1].text + gap + text)
        else:
            joined.append(Sentence(gap, text))
    return joined


def _is_prose(text: str) -> bool:
    """Whether it has words of its own, beyond a placeholder and its caption, and no markup."""
    if MARKUP.search(text):
        return False
    own = PLACEHOLDER.sub("", text)
    return own == text or not (_TITLE.fullmatch(own.strip()) or len(split_words(own)) < 2)
