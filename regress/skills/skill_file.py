"""SKILL.md: front matter that says when to use the skill, and then its instructions."""

import json
import posixpath
import re
from contextlib import suppress

from regress.files.parsing import parse_yaml
from regress.records.base import as_text
from regress.records.errors import UsageError
from regress.records.target import Skill

SKILL_FILE = "SKILL.md"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?:.*\n)*?(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
# A value goes on until the next key, comment or `---` at the start of a line.
_VALUE = r"""[ \t]*:(.*(?:\n+(?![\w"'-]+[ \t]*:|---|\.\.\.|#).+)*)"""


def is_skill_file(path: str) -> bool:
    return posixpath.basename(path) == SKILL_FILE


def split_front_matter(text: str) -> tuple[str, str]:
    """Returns the front matter with its `---` lines, and the body."""
    end = match.end() if (match := _FRONT_MATTER.match(text)) else 0
    return text[:end], text[end:]


def read_listing(text: str) -> Skill:
    """Reads what an agent is told of a skill before it chooses one."""
    header = split_front_matter(text)[0]
    is_hidden = _read_value(header, "disable-model-invocation").lower() == "true"
    told = {k: "" if is_hidden else _read_value(header, k) for k in ("description", "when_to_use")}
    return Skill(name=_read_value(header, "name") or "skill", **told)


def rewrite_skill_file(text: str, listing: Skill, body: str) -> str:
    """Gives the file this name, description and body, and keeps every line that already agrees."""
    header, now = split_front_matter(text)
    for key, value in listing:
        if value == getattr(read_listing(text), key):
            continue
        line = f"{key}: {value}"
        if _parse_line(line) != value:
            line = f"{key}: {json.dumps(value, ensure_ascii=False)}"
        if found := _find_key(header, key):
            before, after = header[: found.start()], header[found.end() :]
            header = f"{before}{line}{after}" if value else before + after.removeprefix("\n")
        else:
            *kept, closing = (header or "---\n---").rstrip().split("\n")
            header = "\n".join([*kept, line, closing, ""])
    return header + (now.replace(now.strip(), body) if now.strip() else f"{now}{body}\n")


def _read_value(header: str, key: str) -> str:
    """Reads one key by itself, so that a slip in another key's YAML costs nothing.

    Agents also accept a value with an unquoted colon, so one that is not YAML is taken as typed.
    """
    if (found := _find_key(header, key)) is None:
        return ""
    value = _parse_line(found[0])
    return " ".join((found[1] if value is None else value).split())


def _find_key(header: str, key: str) -> re.Match[str] | None:
    return re.search(rf"""^["']?{key}["']?{_VALUE}""", header, re.MULTILINE)


def _parse_line(line: str) -> str | None:
    """Returns the text of one `key: value`, or None if YAML does not read it as text."""
    with suppress(UsageError):
        data = parse_yaml(line, "")
        values = list(data.values()) if isinstance(data, dict) else []
        if len(values) == 1 and not isinstance(values[0], dict | list):
            return as_text(values[0])
    return None
