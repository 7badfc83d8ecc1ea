"""Other ways than Jinja to place a column. Each is turned into Jinja, and back again for a fix."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from string import Formatter
from typing import NamedTuple

from regress.prompt.templates import TemplateError, columns_in
from regress.records.case import column_key

LITERAL_BRACE = "{{ '{' }}"
_FORMAT_FIX = "With `template: format`, write a column as `{name}`, and other braces doubled"


class Segment(NamedTuple):
    """A stretch of a prompt's text: one placeholder, or the plain text between two."""

    written: str
    # The expression that it stands for. None for plain text.
    jinja: str | None = None


class Placeholders(ABC):
    @abstractmethod
    def split_segments(self, text: str) -> Iterator[Segment]:
        """Splits a text into placeholders and plain text, which comes unescaped."""

    @abstractmethod
    def escape(self, text: str) -> str: ...

    @abstractmethod
    def written(self, expression: str) -> str: ...

    def to_jinja(self, text: str) -> str:
        done: list[str] = []
        plain = ""
        for segment in self.split_segments(text):
            if segment.jinja is None:
                plain += segment.written
            else:
                done += [_escape_jinja(plain), segment.jinja]
                plain = ""
        return "".join([*done, _escape_jinja(plain)])

    def from_jinja(self, template: str, example: str) -> str:
        """Turns Jinja back into this syntax, spelling columns as `example` does where it can."""
        spellings = {segment.jinja: segment.written for segment in self.split_segments(example)}
        spellings[LITERAL_BRACE] = self.escape("{")
        parts = re.split(r"(\{\{ .*? \}\})", template)
        return "".join(
            (spellings.get(part) or self.written(part[3:-3])) if index % 2 else self.escape(part)
            for index, part in enumerate(parts)
        )


class FormatFields(Placeholders):
    """Placeholders such as `{name}`, as Python's `str.format` reads them."""

    def split_segments(self, text: str) -> Iterator[Segment]:
        try:
            fields = list(Formatter().parse(text))
        except ValueError as error:
            raise TemplateError(f"{error}. {_FORMAT_FIX}") from None
        for plain, name, style, conversion in fields:
            yield Segment(plain)
            if name is not None:
                rest = (f"!{conversion}" if conversion else "") + (f":{style}" if style else "")
                yield Segment(f"{{{name}{rest}}}", f"{{{{ {_format_expression(name, rest)} }}}}")

    def escape(self, text: str) -> str:
        return text.replace("{", "{{").replace("}", "}}")

    def written(self, expression: str) -> str:
        return expression.split('"')[1] if expression.startswith('"') else f"{{{expression}}}"


class NoPlaceholders(Placeholders):
    """Literal text, in which braces mean nothing."""

    def split_segments(self, text: str) -> Iterator[Segment]:
        yield Segment(text)

    def escape(self, text: str) -> str:
        return text

    def written(self, expression: str) -> str:
        return f"{{{{ {expression} }}}}"


class DoubleBraces(Placeholders):
    """GitHub's `{{name}}` placeholders, which stay as typed where a case lacks the column."""

    def split_segments(self, text: str) -> Iterator[Segment]:
        for index, part in enumerate(re.split(r"(\{\{\w(?:[\w. -]*\w)?\}\})", text)):
            name = _to_variable_name(part[2:-2]) if index % 2 else None
            yield Segment(part, name and f"{{{{ {name} | default('{part}') }}}}")

    def escape(self, text: str) -> str:
        return text

    def written(self, expression: str) -> str:
        return expression.partition("'")[2].rpartition("'")[0]


def _format_expression(field: str, rest: str) -> str:
    if not rest and re.fullmatch(r"\w[\w -]*", field) and (name := _to_variable_name(field)):
        return name
    path = re.fullmatch(r"(\w+)(\.\w+|\[\w+\])*", field)
    if not (path and _to_variable_name(path[1]) == path[1]) or re.search(r'["\\{\n]', rest):
        shown = " ".join(f"{field}{rest}".split())[:40]
        raise TemplateError(f"`{{{shown}}}` names no column. {_FORMAT_FIX}")
    return f'"{{{field}{rest}}}".format({path[1]}={path[1]})'


def _to_variable_name(column: str) -> str | None:
    """Returns the Jinja name of a column, or None if a template cannot name it."""
    name = column if column.isidentifier() else column_key(column)
    with suppress(TemplateError):
        if columns_in(f"{{{{ {name} }}}}") == [name]:
            return name
    return None


def _escape_jinja(text: str) -> str:
    return re.sub(r"\{(?=[{%]|\Z)", LITERAL_BRACE, text)
