"""Adding to YAML that people also edit, so that all that they typed stays as it is."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml

from regress.edits.data_files import rewrite_data
from regress.files.parsing import parse_yaml
from regress.records.errors import UsageError

_BOM = "\ufeff"
_NEWLINE = re.compile(r"\r\n|\r|\n")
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
    # Mixed line endings are left as they are.
    newline = _find_newline(text) if len(set(_NEWLINE.findall(text))) == 1 else "\n"
    plain = text.removeprefix(_BOM).replace(newline, "\n")
    edited = rewrite_data(plain, with_items(_parse(plain), additions))
    return edited and bom + edited.replace("\n", newline)


def with_items(data: Any, additions: Mapping[str, object]) -> dict[str, Any]:
    lists = {key: data[key] if isinstance(data[key], list) else [data[key]] for key in additions}
    return dict(data) | {key: [*lists[key], item] for key, item in additions.items()}


def format_inline(value: object) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": _NO_WRAPPING}
    text: str = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, **options)
    return text.strip()[1:-1]


def _find_newline(text: str) -> str:
    found = _NEWLINE.search(text)
    return found[0] if found else "\n"


def _parse(text: str, *, cases: bool = False) -> Any:
    return parse_yaml(text.removeprefix(_BOM), "", cases=cases)
