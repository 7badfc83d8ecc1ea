"""Text that was typed in a suite's files, and that YAML or Jinja drops without an error."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

import yaml

from regress.checks.base import Check
from regress.files.access import Files
from regress.files.parsing import list_yaml_scalars
from regress.prompt.messages import prompt_templates
from regress.prompt.templates import LITERAL_ADVICE, find_constant_outputs
from regress.records.target import Target
from regress.records.verdict import Finding, quoted
from regress.records.words import listed
from regress.suite.config import SuiteFile

Loss = tuple[Literal["warn", "note"], str]
_FIX = "If that is part of the text, put the whole text in quotes"
_COMMENT = (
    f"YAML takes the rest of the line after ` #` for a comment, and drops it. {_FIX}. "
    "For a comment, put two spaces before the `#` and one after it."
)
_COMMA = f"YAML ends a value in braces at a comma, and takes the rest for a key. {_FIX}."
_NO_TEXT = re.compile(r"-?[\d.]+|true|false|null|~", re.IGNORECASE)


def report_cut_yaml(
    files: Files, suite_file: str, config: SuiteFile, target: Target
) -> Iterator[Finding]:
    """Reports the values that end early in a suite's YAML files."""
    paths = (suite_file, target.prompt_path, *config.datasets, config.tools, config.output_schema)
    names = (p for p in paths if isinstance(p, str) and p.lower().endswith((".yaml", ".yml")))
    for path in dict.fromkeys(names):
        found: dict[Loss, list[str]] = {}
        for line, loss in _find_cut_values(files.text(path, config.encoding_of(path))):
            found.setdefault(loss, []).append(str(line))
        for (level, why), lines in found.items():
            more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
            place = f"{'lines' if lines[1:] else 'line'} {', '.join(lines[:5])}{more}"
            text = f"In {quoted(files.show(path))}, {place}, {why}"
            yield Finding(level=level, cause="test", text=text)


def _find_cut_values(text: str) -> Iterator[tuple[int, Loss]]:
    if "#" not in text and "{" not in text:
        return
    lines = text.split("\n")
    before: yaml.ScalarEvent | None = None
    for scalar in list_yaml_scalars(text):
        line, rest = _find_text_after(scalar, lines)
        if not scalar.style and (level := _rate_comment(scalar.value, rest)):
            yield line, (level, _COMMENT)
        # A key with no colon after it has an empty value.
        if before and not (scalar.value or scalar.style or before.style):
            line, rest = _find_text_after(before, lines)
            if rest.lstrip().startswith((",", "}")):
                yield line, ("warn", _COMMA)
        before = scalar


def _find_text_after(scalar: yaml.ScalarEvent, lines: list[str]) -> tuple[int, str]:
    """Returns the number of the line on which a scalar ends, and the rest of that line."""
    end = scalar.end_mark
    assert end is not None
    return end.line + 1, lines[end.line][end.column :] if end.line < len(lines) else ""


def _rate_comment(value: str, rest: str) -> Literal["warn", "note"] | None:
    """Says how surely the comment after a value was meant as a part of it, if at all."""
    if not rest.lstrip().startswith("#") or _NO_TEXT.fullmatch(value):
        return None
    is_one_word = bool(value) and " " not in value
    if re.match(r"\s+#[^\s#]", rest):
        return "note" if is_one_word and not re.match(r"\s+#\d", rest) else "warn"
    return "note" if rest.startswith(" #") and " " in value else None


def report_lost_braces(target: Target, checks: Sequence[Check]) -> Iterator[Finding]:
    """Reports braces that name no column, such as `{{1}}`, which Jinja works out as a value."""
    templates = prompt_templates(target.prompt) if target.is_prompt else []
    places: list[tuple[str, object, str]] = [("The prompt", templates, LITERAL_ADVICE)]
    places += [
        (
            f"The check {quoted(check.name)}",
            [getattr(check, name) for name in check.templated],
            "To keep them, put them between `{% raw %}` and `{% endraw %}`",
        )
        for check in checks
    ]
    for place, value, advice in places:
        if typed := list(dict.fromkeys(find_constant_outputs(value))):
            text = f"{place} has braces that name no column, and they are dropped: {listed(typed)}."
            yield Finding(level="warn", cause="test", text=f"{text} {advice}.")
