"""The smallest edit to a YAML or JSON text that gives it other data, in its own style."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from functools import lru_cache, reduce
from operator import getitem
from textwrap import indent
from typing import Any

import yaml

from regress.edits.split import align_items
from regress.files.parsing import parse_yaml
from regress.records.base import as_text
from regress.records.errors import UsageError

MAX_STEPS = 100
Path = tuple[str | int, ...]


def rewrite_data(text: str, wanted: Any) -> str | None:
    """Edits YAML or JSON text until it holds `wanted`.

    Returns None if that cannot be done, as where an alias is involved.
    """
    with suppress(UsageError, yaml.YAMLError, LookupError, ValueError):
        for _ in range(MAX_STEPS):
            if (now := _parse(text)) == wanted:
                return text
            text = _Document(text).mend_first_difference(_compose(text), now, wanted, ())
    return None


def find_value(text: str, path: Path) -> tuple[int, int]:
    """Returns the span of the value at `path`, or of the nearest value around it that is found."""
    try:
        node = _compose(text)
    except yaml.YAMLError:
        return 0, len(text)
    for step in path:
        if isinstance(node, yaml.MappingNode):
            node = {key.value: value for key, value in node.value}.get(step, node)
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
    return node.start_mark.index, _Document(text).find_end(node)


class _Document:
    def __init__(self, text: str) -> None:
        self._text = text

    def mend_first_difference(self, node: yaml.Node, now: Any, wanted: Any, path: Path) -> str:
        """Returns the text with its first difference from `wanted` mended."""
        if isinstance(now, dict) and isinstance(wanted, dict) and now.keys() & wanted.keys():
            places = {key.value: index for index, (key, _) in enumerate(node.value)}
            key = next(
                k
                for k in {**now, **wanted}
                if k not in now or k not in wanted or now[k] != wanted[k]
            )
            if key not in wanted:
                return self._remove_entry(node, places[key])
            if key not in now:
                return self._insert_entry(
                    node, min(list(wanted).index(key), len(now)), {key: wanted[key]}
                )
            return self.mend_first_difference(
                node.value[places[key]][1], now[key], wanted[key], (*path, key)
            )
        if isinstance(now, list) and isinstance(wanted, list) and now and wanted:
            pairs = align_items(list(map(as_text, now)), list(map(as_text, wanted)))
            for place, (i, j) in enumerate(pairs):
                if j is None:
                    return self._remove_entry(node, place)
                if i is None:
                    return self._insert_entry(node, place, [wanted[j]])
                if now[i] != wanted[j]:
                    return self.mend_first_difference(node.value[i], now[i], wanted[j], (*path, i))
        start, end = node.start_mark.index, self.find_end(node)
        for source in self._list_spellings(node, self._text[start:end], now, wanted):
            text = self._text[:start] + source + self._text[end:]
            with suppress(UsageError, LookupError, TypeError):
                if reduce(getitem, path, _parse(text)) == wanted:
                    return text
        raise ValueError("no spelling gives the value")

    def _list_spellings(self, node: yaml.Node, source: str, now: Any, wanted: Any) -> Iterator[str]:
        """Yields ways to write `wanted` in this node's place, with the likeliest first."""
        if isinstance(node, yaml.ScalarNode) and isinstance(now, str) and isinstance(wanted, str):
            header, _, body = source.partition("\n")
            margin = body[: len(body) - len(body.lstrip())].rpartition("\n")[2]
            block = indent(wanted.rstrip("\n"), margin)
            if node.style == "|":
                yield f"{header}\n{block}"
            elif node.style == ">":
                yield f"{header}\n{_replace_words(body, wanted)}"
                yield f"|{header[1:]}\n{block}"
            elif node.style == "'":
                yield "'{}'".format(_replace_words(source[1:-1], wanted.replace("'", "''")))
            elif node.style is None:
                yield _replace_words(source, wanted)
            elif body:
                yield f'"{_replace_words(source[1:-1], _dump_json(wanted)[1:-1])}"'
        elif not self._text.lstrip().startswith(("{", "[")):
            yield _dump_yaml(wanted, flow=True)
        yield _dump_json(wanted)
        # A list may start in its key's own column, where nothing else may.
        yield f"  {_dump_json(wanted)}"

    def _remove_entry(self, node: yaml.Node, index: int) -> str:
        spans = self._find_entry_spans(node)
        start, end = (spans[index - 1][1], spans[index][1]) if index else (spans[0][0], spans[1][0])
        return self._text[:start] + self._text[end:]

    def _insert_entry(self, node: yaml.Node, index: int, alone: list[Any] | dict[str, Any]) -> str:
        """Returns the text with a new entry. `alone` is a list or a mapping of just that entry."""
        spans, text = self._find_entry_spans(node), self._text
        first = spans[0][0]
        before_it = text[text.rfind("\n", 0, first) + 1 : first]
        if not _is_flow(node):
            line_break = "\n" + " " * len(before_it)
            gap, entry = line_break, _dump_yaml(alone, flow=False).replace("\n", line_break)
        else:
            is_json = text.lstrip().startswith(("{", "["))
            gap = ", " if before_it.strip() else f",\n{before_it}"
            entry = (_dump_json(alone) if is_json else _dump_yaml(alone, flow=True))[1:-1]
        at = spans[index - 1][1] if index else first
        return text[:at] + (gap + entry if index else entry + gap) + text[at:]

    def _find_entry_spans(self, node: yaml.Node) -> list[tuple[int, int]]:
        """Returns each entry's span.

        In a block, that includes its dash and the rest of its last line.
        """
        is_mapping, spans = isinstance(node, yaml.MappingNode), []
        for entry in node.value:
            first, last = entry if is_mapping else (entry, entry)
            start, end = first.start_mark.index, self.find_end(last)
            if not _is_flow(node):
                start = start if is_mapping else self._text.rindex("-", 0, start)
                end = (self._text + "\n").index("\n", end)
            spans.append((start, end))
        return spans

    def find_end(self, node: yaml.Node) -> int:
        """Finds where a node's text ends.

        PyYAML's end mark for a block runs on over the blank lines and comments after it.
        """
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            last = node.value[-1]
            return self.find_end(last[1] if isinstance(node, yaml.MappingNode) else last)
        return len(self._text[: node.end_mark.index].rstrip())


def _replace_words(source: str, wanted: str) -> str:
    """Edits `source` word by word into `wanted`, keeping line breaks that stand for spaces."""
    found, words = list(re.finditer(r"\S+", source)), wanted.split()
    if not (found and words):
        return wanted
    steps = SequenceMatcher(None, [word[0] for word in found], words, autojunk=False).get_opcodes()
    for kind, i, end_i, j, end_j in reversed(steps):
        new = " ".join(words[j:end_j])
        if kind == "replace":
            start, end = found[i].start(), found[end_i - 1].end()
        elif kind == "insert" and i:
            start, end, new = found[i - 1].end(), found[i - 1].end(), f" {new}"
        elif kind == "insert":
            start, end, new = found[0].start(), found[0].start(), f"{new} "
        elif kind == "delete" and i:
            start, end = found[i - 1].end(), found[end_i - 1].end()
        elif kind == "delete":
            start, end = found[0].start(), found[end_i].start()
        else:
            continue
        source = source[:start] + new + source[end:]
    return source


def _is_flow(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and bool(node.flow_style)


@lru_cache(maxsize=1)
def _compose(text: str) -> Any:
    return yaml.compose(_replace_json_tabs(text), yaml.SafeLoader)


def _parse(text: str) -> Any:
    return parse_yaml(_replace_json_tabs(text), "the file")


def _replace_json_tabs(text: str) -> str:
    """Turns the tabs of JSON into spaces, which is all it needs to parse as YAML."""
    return text.replace("\t", " ") if text.lstrip().startswith(("{", "[")) else text


def _dump_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _dump_yaml(value: Any, *, flow: bool) -> str:
    text = yaml.safe_dump(
        value, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=1_000_000
    )
    return text.removesuffix("...\n").rstrip("\n")
