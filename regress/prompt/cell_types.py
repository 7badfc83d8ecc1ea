"""Reading a text cell as a list, a number or a switch, where a template uses it as one."""

import re
from ast import literal_eval
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

from jinja2 import Environment, TemplateSyntaxError, nodes
from pydantic_core import from_json, to_jsonable_python

from regress.prompt.templates import TemplateError
from regress.prompt.turns import TURNS
from regress.records.case import Case, column_key

# How a template uses a column. "list" needs a real list. "parts" is indexing or counting, which
# also works on text. "switch" is only tested, and "filled" is both tested and printed.
Use = Literal["list", "parts", "number", "switch", "filled"]

_NEED_A_LIST = {"join", "map", "select", "reject", "selectattr", "rejectattr", "sort", "unique"}
_NEED_A_LIST |= {"batch", "groupby", "sum", "items", "dictsort"}
_TAKE_PARTS = {"first", "last", "length", "count", "min", "max", "random"}
_KEEP_A_LIST = {"default", "d", "list", "reverse"}
_ARITHMETIC = (nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Mod)
_OFF: dict[Use, tuple[str, ...]] = {
    "switch": ("false", "no", "n", "0", "0.0", "[]", "{}", ""),
    # A column that is also printed may well hold the answer "no", or the number 0.
    "filled": ("false", "[]", "{}"),
}
QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# NumPy puts no commas between texts, and Python would join those into one.
_PRINTED_ARRAY = re.compile(
    rf"\[+{QUOTED}\s+['\".]|array\(\[|\[np\.\w+\(|\[(?:(?:{QUOTED}|nan), )++nan\]|\[nan[],]"
)


class _FalseText(str):
    """Text that prints as it was typed, and is false in an `if`."""

    def __bool__(self) -> bool:
        return False


def convert_cells(templates: list[str], case: Case) -> Case:
    """Converts a case's text cells to the types that the templates use them as.

    Raises TemplateError where a template would loop over plain text letter by letter.
    """
    uses = [use for template in templates for use in _find_column_uses(template)]
    if not uses:
        return case
    values = dict(case.values)
    for name in values:
        for use in (use for column, use in uses if column == column_key(name)):
            if isinstance(values[name], str):
                values[name] = _convert_cell(values[name], use, name)
    return Case(id=case.id, values=values)


def find_list_columns(templates: list[str]) -> set[str]:
    """Finds the keys of the columns that the templates go through as lists."""
    return {key for text in templates for key, use in _find_column_uses(text) if use == "list"}


def parse_structure(cell: str) -> list[Any] | dict[str, Any] | None:
    """Parses a list or an object in a cell, written as JSON or as Python, which pandas saves."""
    if cell.lstrip().startswith(("[", "{")) and not is_printed_array(cell):
        for read in (from_json, _read_python):
            try:
                if isinstance(value := read(cell.strip()), list | dict):
                    return value
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                continue
    return None


def _read_python(text: str) -> Any:
    return to_jsonable_python(literal_eval(text))


def is_printed_array(cell: str) -> bool:
    """Whether a cell holds a list as NumPy or pandas prints it, which is not JSON or Python."""
    return bool(_PRINTED_ARRAY.match(cell.lstrip()))


def _convert_cell(cell: str, use: Use, column: str) -> Any:
    plain = cell.strip().lower()
    if use in _OFF:
        return _FalseText(cell) if cell and plain in _OFF[use] else cell
    if use == "number":
        with suppress(ValueError):
            if isinstance(number := from_json(plain, allow_inf_nan=False), int | float):
                return number
        return cell
    if (structure := parse_structure(cell)) is not None:
        return structure
    if use == "list" and plain:
        raise TemplateError(
            f"it goes through `{column}` as a list, but that holds text, which would be sent "
            'letter by letter. A cell holds a list as JSON, like ["one", "two"]'
        )
    return cell


@lru_cache(maxsize=1024)
def _find_column_uses(template: str) -> tuple[tuple[str, Use], ...]:
    has_comments = template.startswith(TURNS)
    try:
        parser = Environment(comment_start_string="{#" if has_comments else "\0{#")
        tree = parser.parse(template.removeprefix(TURNS))
    except TemplateSyntaxError:
        # Rendering the template reports the error, with its line.
        return ()
    # The template's own variables are left alone, as are columns whose type it tests itself.
    own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    own |= {_get_name(test.node) for test in tree.find_all(nodes.Test) if test.name == "string"}
    found = [(_get_name(node), use) for node, use in _find_node_uses(tree)]
    return tuple((column_key(name), use) for name, use in found if name and name not in own)


def _find_node_uses(tree: nodes.Template) -> Iterator[tuple[nodes.Node | None, Use]]:
    for loop in tree.find_all(nodes.For):
        yield _find_source_list(loop.iter), "list"
    for applied in tree.find_all(nodes.Filter):
        if applied.name in _NEED_A_LIST | _TAKE_PARTS:
            yield (
                _find_source_list(applied.node),
                "list" if applied.name in _NEED_A_LIST else "parts",
            )
    for item in tree.find_all(nodes.Getitem):
        if not isinstance(item.arg, nodes.Slice):
            yield item.node, "parts"
    for attribute in tree.find_all(nodes.Getattr):
        is_called = any(call.node is attribute for call in tree.find_all(nodes.Call))
        if not (is_called and hasattr("", attribute.attr)):
            yield attribute.node, "parts"
    sides = [(sum_.left, sum_.right) for sum_ in tree.find_all(_ARITHMETIC)]
    sides += [(test.expr, test.ops[0].expr) for test in tree.find_all(nodes.Compare)]
    for pair in sides:
        if any(isinstance(getattr(side, "value", None), int | float) for side in pair):
            yield from ((side, "number") for side in pair)
    tested = [
        leaf for if_ in tree.find_all((nodes.If, nodes.CondExpr)) for leaf in _list_tested(if_)
    ]
    read = {n.name for n in tree.find_all(nodes.Name) if not any(n is leaf for leaf in tested)}
    yield from ((leaf, "filled" if _get_name(leaf) in read else "switch") for leaf in tested)


def _find_source_list(node: nodes.Node | None) -> nodes.Node | None:
    """Finds the list behind slices and filters, such as `passages` in `passages[:3] | reverse`."""
    is_slice = isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice)
    is_kept = isinstance(node, nodes.Filter) and node.name in _KEEP_A_LIST
    return _find_source_list(getattr(node, "node", None)) if is_slice or is_kept else node


def _list_tested(node: nodes.Node) -> Iterator[nodes.Node]:
    """Yields the expressions that a condition takes as true or false."""
    if isinstance(node, nodes.If | nodes.CondExpr):
        yield from _list_tested(node.test)
    elif isinstance(node, nodes.And | nodes.Or | nodes.Not):
        yield from (leaf for child in node.iter_child_nodes() for leaf in _list_tested(child))
    else:
        yield node


def _get_name(node: nodes.Node | None) -> str:
    return node.name if isinstance(node, nodes.Name) else ""
