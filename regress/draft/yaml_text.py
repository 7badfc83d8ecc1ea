"""Adding to YAML that people also edit, so that all that they typed stays as it is."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml

from regress.files.parsing import parse_yaml
from regress.records.errors import UsageError

_BOM = "\ufeff"
_WORD = re.compile(r"[A-Za-z][\w./-]*", re.ASCII)
_NO_WRAPPING = 1_000_000


class _Dumper(yaml.SafeDumper):
    """Quotes all text but single words, so that no YAML reader takes it for anything else."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if _WORD.fullmatch(text) else '"'
        if "\n" in text and text.replace("\n", "").isprintable() and text == text.strip():
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)


def append_records(
    text: str, comment: str, records: Sequence[Mapping[str, Any]], *, is_ascii: bool = False
) -> str:
    """Returns a file of cases with a comment and more records after its last byte."""
    newline = _find_newline(text)
    added = yaml.dump(
        list(records),
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=not is_ascii,
        width=_NO_WRAPPING,
    )
    start = text if text.endswith(("\n", "\r")) or not text else text + newline
    longer = start + f"{comment}\n{added}".replace("\n", newline)
    with suppress(UsageError):
        *earlier, last = _parse(text, cases=True) or [[]]
        if isinstance(last, list) and _parse(longer, cases=True) == [*earlier, [*last, *records]]:
            return longer
    # The file was laid out anew, perhaps as JSON. Another document can follow any layout.
    return start + f"---\n{comment}\n{added}".replace("\n", newline)


def add_to_lists(text: str, additions: Mapping[str, object]) -> str | None:
    """Returns YAML or JSON with one more item under each of some top-level keys.

    A single value becomes a list. Returns None unless the result differs in just that way.
    """
    bom = _BOM if text.startswith(_BOM) else ""
    text = text.removeprefix(_BOM)
    for key, item in additions.items():
        data = _parse(text)
        items = data[key] if isinstance(data[key], list) else [data[key]]
        with suppress(UsageError, yaml.YAMLError):
            edits = _suggest_edits(text, key, item)
            if edited := next(
                (e for e in edits if _parse(e) == data | {key: [*items, item]}), None
            ):
                text = edited
                continue
        return None
    return bom + text


def format_inline(value: object) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": _NO_WRAPPING}
    text: str = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, **options)
    return text.strip()[1:-1]


def _suggest_edits(text: str, key: str, item: object) -> Iterator[str]:
    # The parser that counts characters refuses tabs, with which JSON may be indented.
    root = yaml.compose(text.replace("\t", " "), yaml.SafeLoader)
    assert isinstance(root, yaml.MappingNode)
    write = _format_json if root.flow_style else format_inline
    for node in (value for name, value in root.value if name.value == key):
        start, end, newline = node.start_mark.index, node.end_mark.index, _find_newline(text)
        if isinstance(node, yaml.ScalarNode):
            yield f"{text[:start]}[{write(node.value)}, {write(item)}]{text[end:]}"
        elif node.flow_style:
            last = node.value[-1]
            before = text[: last.start_mark.index].rpartition("\n")[2]
            gap = " " if before.strip() else newline + before
            end = last.end_mark.index
            yield f"{text[:end]},{gap}{write(item)}{text[end:]}"
        elif dash := re.search(r"^ *- +|^ *-(?=\s)", text[start - node.start_mark.column :], re.M):
            # The node runs up to the next key, over the comments that belong to that key.
            lines = text[:end].splitlines(keepends=True)
            while not lines[-1].strip() or lines[-1].lstrip().startswith("#"):
                lines.pop()
            head = "".join(lines)
            line = dash[0].ljust(dash[0].index("-") + 2) + write(item)
            line = line + newline if head.endswith(newline) else newline + line
            yield head + line + text[len(head) :]


def _format_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _find_newline(text: str) -> str:
    found = re.search(r"\r\n|\r|\n", text)
    return found[0] if found else "\n"


def _parse(text: str, *, cases: bool = False) -> Any:
    return parse_yaml(text.removeprefix(_BOM), "", cases=cases)
