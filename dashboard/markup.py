"""HTML in which everything is escaped unless it was made here.

Streamlit reads Markdown in nearly every label, so stored text reaches a page only through these.
"""

import json
from collections.abc import Iterable, Sequence
from html import escape

from regress.records.base import as_text
from regress.records.verdict import Status
from regress.report import style

MAX_CHARACTERS = 4000
_TONES: dict[Status, str] = {"pass": "good", "warn": "wary", "fail": "bad"}


class Html(str):
    __slots__ = ()


def join(parts: Iterable[str | None]) -> Html:
    return Html("".join(p if isinstance(p, Html) else _escaped(p) for p in parts if p))


def tag(name: str, *children: str | None, **attributes: str) -> Html:
    """`name` is written as in CSS: `div.card.bad`."""
    element, *classes = name.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    written = "".join(f' {key}="{_escaped(value)}"' for key, value in attributes.items())
    return Html(f"<{element}{written}>{join(children)}</{element}>")


def _escaped(text: str) -> str:
    # JSON can hold half a surrogate pair, which cannot be sent to a browser.
    return escape(text.encode(errors="replace").decode())


def prose(sentence: str) -> Html:
    """One of our sentences, in which backticks mark a user's words."""
    return join(tag("code", part) if i % 2 else part for i, part in enumerate(sentence.split("`")))


def verbatim(text: str) -> Html:
    return tag("div.text", text[:MAX_CHARACTERS], "…" if len(text) > MAX_CHARACTERS else "")


def muted(*children: str | None) -> Html:
    return tag("span.muted", *children)


def dotted(*parts: str | None) -> Html:
    return tag("span", Html(" · ".join(join([part]) for part in parts if part)))


def folded(summary: str, *children: str | None) -> Html:
    return tag("details", tag("summary", summary), *children)


def outside_link(text: str, url: str) -> Html:
    if not url.startswith(("https://", "http://")):
        return join([text])
    return tag("a", text, href=url, target="_blank", rel="noopener noreferrer")


def tone_of(status: Status) -> str:
    return _TONES.get(status, "plain")


def tone_of_change(delta: float) -> str:
    return "plain" if not round(delta, 3) else "good" if delta > 0 else "bad"


def pill(text: str, tone: str = "plain") -> Html:
    return tag(f"span.pill.{tone}", text)


def status_pill(status: Status) -> Html:
    return pill(style.STATUS_NAMES[status], tone_of(status))


def note(*children: str | None, tone: str = "plain") -> Html:
    return tag(f"div.note.{tone}", *children, role="status")


def heading(text: str, aside: str | None = None) -> Html:
    return tag("div.heading", tag("h2", text), aside and muted(aside))


def tile(name: str, value: str, detail: str = "") -> Html:
    return tag("div.card.tile", muted(name), tag("b", value), muted(detail))


def fields(pairs: Iterable[tuple[str, str]]) -> Html:
    return tag("dl", *(join([tag("dt", name), tag("dd", value)]) for name, value in pairs))


def datum(value: object) -> Html:
    """A column of a case, or a field of an answer."""
    if isinstance(value, list) and all(isinstance(v, str) and "," not in v for v in value):
        return verbatim(", ".join(value) or "[]")
    return verbatim(as_text(value))


def answer(text: str) -> Html:
    """A JSON object reads better field by field."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        parsed = None
    if isinstance(parsed, dict) and 0 < len(parsed) <= 20:
        return fields((style.title(key), datum(v)) for key, v in parsed.items())
    return verbatim(text) if text else muted("No text")


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], numbers: Sequence[int] = ()
) -> Html:
    """`numbers` are the columns to set flush right."""

    def row(cell: str, values: Sequence[str]) -> Html:
        return tag(
            "tr", *(tag(f"{cell}.n" if i in numbers else cell, v) for i, v in enumerate(values))
        )

    body = tag("tbody", *(row("td", values) for values in rows))
    return tag("div.card.sheet", tag("table", tag("thead", row("th", header)), body))
