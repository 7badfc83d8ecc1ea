"""Finding the lines of its own file on which each rule of a prompt is written."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache

from regress.edits.data_files import find_value
from regress.edits.patch import normalise_text
from regress.edits.removal import Span, value_at
from regress.edits.rules import Rule
from regress.prompt.formats import format_of
from regress.prompt.formats.prompty import split_prompty
from regress.prompt.prompt_file import KeyPath, PromptFile

_WORD = re.compile(r"\w+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt\\])")


class RuleLines:
    def __init__(self, file: PromptFile) -> None:
        self._file = file
        self.read = cache(self._read)
        self._line_finder = cache(self._build_line_finder)

    def file_of(self, path: KeyPath) -> str:
        """Returns the file that holds this part of the prompt, from the suite's folder."""
        main = self._file.source.path
        if path[0] == "includes":
            return self._file.included[str(path[1])]
        offered = posixpath.join(posixpath.dirname(main), str(path[-1]))
        return posixpath.normpath(offered if path[0] == "files" else main)

    def lines_of(self, rule: Rule) -> tuple[int, int]:
        """Returns a rule's first and last line, counted from 1."""
        if isinstance(value_at(self._file.prompt, rule.path), str):
            return self._line_finder(rule.path)(rule.span)
        text = self.read(self.file_of(rule.path))
        start = find_value(text, (*rule.path, rule.span[0]))[0]
        end = find_value(text, (*rule.path, rule.span[1] - 1))[1]
        return text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 1

    def _read(self, name: str) -> str:
        return normalise_text(self._file.source.repository().text(name))

    def _build_line_finder(self, path: KeyPath) -> Callable[[Span], tuple[int, int]]:
        """Returns a function from a span of the text at `path` to its lines in the file.

        The file may spell the text with other indents, escapes and placeholders. Then the words
        of the two are matched in order.
        """
        value, text = value_at(self._file.prompt, path), self.read(self.file_of(path))
        start, end = self._find_region(text, path)
        if (found := text.rfind(value.strip(), start, end)) >= 0:
            shift = found - value.index(value.strip())
            breaks = [match.start() - shift for match in re.finditer("\n", text)]
            return lambda span: (
                bisect_left(breaks, span[0]) + 1,
                bisect_left(breaks, min(span[1], len(value.rstrip())) - 1) + 1,
            )
        first_line = text.count("\n", 0, start) + 1
        written = [
            (word, number)
            for number, line in enumerate(text[start:end].split("\n"), first_line)
            for word in _WORD.findall(_ESCAPE.sub(_unescape, line))
        ]
        words = list(_WORD.finditer(value))
        matcher = SequenceMatcher(
            None, [word[0] for word in words], [word for word, _ in written], autojunk=False
        )
        matched = [
            (words[i + step].start(), written[j + step][1])
            for i, j, size in matcher.get_matching_blocks()
            for step in range(size)
        ] or [(0, first_line)]

        def find_lines(span: Span) -> tuple[int, int]:
            first, after = (bisect_left(matched, (offset, 0)) for offset in span)
            first = min(first, len(matched) - 1)
            return matched[first][1], matched[max(after - 1, first)][1]

        return find_lines

    def _find_region(self, text: str, path: KeyPath) -> Span:
        """Returns the span of the file within which the text at `path` is written."""
        source, form = self._file.source, self._file.form
        if path[0] in ("includes", "files") or form in ("text", "skill"):
            return 0, len(text)
        if form == "data":
            return find_value(text, path)
        if form == "prompty":
            return text.rfind(split_prompty(text).body), len(text)
        literals = format_of(source.path).constants(source)[source.name].literals
        return literals[0].start + len(literals[0].opening), literals[-1].end


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else " "
