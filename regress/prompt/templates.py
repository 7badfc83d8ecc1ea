"""Sandboxed Jinja over a case's columns. What a column holds is data, and is never rendered."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta, nodes

from regress.prompt.sandbox import OverLimitError, Sandbox, format_value
from regress.prompt.turns import FILTERS, TURNS, mark_printed_values
from regress.records.case import Case, column_key

_ONE_COLUMN = re.compile(r"\s*\{\{\s*([^\W\d]\w*)\s*\}\}\s*")
_ABSENT = object()
# Why each looping template passed a limit. It is not run again, at that cost for every case.
_overruns: dict[str, str] = {}


LITERAL_ADVICE = "To send the prompt exactly as it is written, give the suite `template: none`"


class TemplateError(ValueError):
    pass


class NotJinjaError(TemplateError):
    def __init__(self, problem: str) -> None:
        advice = "To keep `{{` or `{%` as text, put it between `{% raw %}` and `{% endraw %}`"
        super().__init__(f"{problem}. {advice}")
        # A prompt is often production's own file, which should not be edited to suit a test.
        self.for_a_prompt = f"{problem}. {LITERAL_ADVICE}"


_ENVIRONMENT = Sandbox(
    undefined=StrictUndefined,
    keep_trailing_newline=True,
    finalize=format_value,
    # No comments: prompts hold "{#" for other reasons, and text would vanish unseen.
    comment_start_string="\0{#",
)
# `range` and `namespace` are Jinja's only where they are called. Elsewhere they are columns.
_FUNCTIONS, _ENVIRONMENT.globals = _ENVIRONMENT.globals, {}
# As Prompty has it: there are comments, and what a case lacks is empty.
_TURNS_ENVIRONMENT = Sandbox(keep_trailing_newline=True, finalize=format_value)
_TURNS_ENVIRONMENT.globals = {}
_TURNS_ENVIRONMENT.filters |= FILTERS


def _parse(source: str) -> tuple[Sandbox, nodes.Template]:
    if source.startswith(TURNS):
        return _TURNS_ENVIRONMENT, mark_printed_values(
            _TURNS_ENVIRONMENT.parse(source.removeprefix(TURNS))
        )
    return _ENVIRONMENT, _ENVIRONMENT.parse(source)


@lru_cache(maxsize=1024)
def _compile(source: str) -> tuple[Template, tuple[str, ...]]:
    try:
        environment, tree = _parse(source)
        called = {getattr(call.node, "name", "") for call in tree.find_all(nodes.Call)}
        functions = {name: _FUNCTIONS[name] for name in called & _FUNCTIONS.keys()}
        # Jinja counts any name that is set inside an `if` as undeclared.
        undeclared = meta.find_undeclared_variables(tree) & {*_find_unset(tree.body, set())}
        names = tuple(sorted(undeclared - functions.keys()))
        return environment.compile_with_limits(tree, functions), names
    except TemplateSyntaxError as error:
        problem = f"line {error.lineno} of the template: {error.message}"
        raise NotJinjaError(problem.removesuffix(".")) from error


def _find_unset(block: Iterable[nodes.Node], known: set[str]) -> Iterator[str]:
    """Yields the names that a block may read before it sets them.

    It adds those that the block is sure to set to `known`.
    """
    for node in block:
        if isinstance(node, nodes.Name):
            if node.ctx == "load" and node.name not in known:
                yield node.name
        elif isinstance(node, nodes.If):
            yield from _find_unset([node.test, *(other.test for other in node.elif_)], known)
            branches = [node.body, *(other.body for other in node.elif_), node.else_]
            set_by_each = [set(known) for _ in branches]
            for branch, own in zip(branches, set_by_each, strict=True):
                yield from _find_unset(branch, own)
            known |= set.intersection(*set_by_each)
        else:
            for field in node.fields:
                yield from _find_unset(node.iter_child_nodes(only=(field,)), set(known))
            if isinstance(node, nodes.Assign | nodes.AssignBlock):
                known |= {name.name for name in nodes.Output([node.target]).find_all(nodes.Name)}


def columns_in(value: object) -> list[str]:
    """Lists the names that the templates anywhere within `value` use."""
    if isinstance(value, str):
        return list(_compile(value)[1]) if _is_template(value) else []
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return list(dict.fromkeys(name for item in items for name in columns_in(item)))


def find_optional_names(source: str) -> set[str]:
    """Finds the names that a valid template loops over, tests or gives a default."""
    tree = _parse(source)[1]
    parts = [loop.iter for loop in tree.find_all(nodes.For)]
    parts += [branch.test for branch in tree.find_all((nodes.If, nodes.CondExpr))]  # type: ignore[attr-defined]
    parts += [f.node for f in tree.find_all(nodes.Filter) if f.node and f.name in ("default", "d")]
    return {name.name for name in nodes.Output(parts).find_all(nodes.Name)}


def find_names_only_tested(sources: Sequence[str]) -> set[str]:
    """Finds the names, as column keys, that valid templates use in conditions and nowhere else."""
    tested: set[str] = set()
    used: set[str] = set()
    for source in filter(_is_template, sources):
        tree = _parse(source)[1]
        tests = [branch.test for branch in tree.find_all((nodes.If, nodes.CondExpr))]  # type: ignore[attr-defined]
        in_a_test = set(map(id, nodes.Output(tests).find_all(nodes.Name)))
        for name in tree.find_all(nodes.Name):
            (tested if id(name) in in_a_test else used).add(column_key(name.name))
    return tested - used


def find_constant_outputs(value: object) -> Iterator[str]:
    """Yields each `{{ ... }}` that uses no name, in the valid templates anywhere within `value`.

    Text that is quoted to print a mark, as in `{{ '{' }}`, or to be worked on, is left out.
    """
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from find_constant_outputs(item)
    elif isinstance(value, str) and "{{" in value:
        environment = _TURNS_ENVIRONMENT if value.startswith(TURNS) else _ENVIRONMENT
        tokens: list[tuple[str, str]] = []
        for _, kind, text in environment.lex(value):
            tokens = [] if kind == "variable_begin" else tokens
            tokens.append((kind, text))
            if kind == "variable_end" and _is_constant(tokens[1:-1]):
                yield "".join(text for _, text in tokens).strip()


def _is_constant(tokens: list[tuple[str, str]]) -> bool:
    tokens = [(kind, text) for kind, text in tokens if kind != "whitespace"]
    if any(k == "name" and text.lower() not in ("true", "false", "none") for k, text in tokens):
        return False
    kind, text = tokens[0]
    return kind != "string" or (len(tokens) == 1 and bool(re.fullmatch(r".\w[^{}]*", text)))


def find_file_tags(source: str) -> list[int]:
    """Lists the lines on which a valid template includes, imports or extends another file."""
    kinds = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)
    return [node.lineno for node in _parse(source)[1].find_all(kinds)]


def render(source: str, case: Case) -> str:
    if not _is_template(source):
        return source
    template, names = _compile(source)
    known = {name: value for name in names if (value := case.get(name, _ABSENT)) is not _ABSENT}
    if source in _overruns:
        raise TemplateError(_overruns[source])
    try:
        return _ENVIRONMENT.render(template, known)
    except Exception as error:  # A template can raise whatever its filters and operators do.
        if isinstance(error, OverLimitError) and "{%" in source:
            _overruns[source] = str(error)
        raise TemplateError(str(error) or type(error).__name__) from error


def forget_overruns() -> None:
    """Forgets which templates passed a limit, since with other cases they may keep within it."""
    _overruns.clear()


def fill(value: Any, case: Case) -> Any:
    """Renders every string within a value.

    A lone `{{ column }}` keeps its cell's type, and gives None if the case lacks the column.
    """
    if isinstance(value, str):
        lone = _ONE_COLUMN.fullmatch(value)
        return case.get(lone[1]) if lone else render(value, case)
    if isinstance(value, dict):
        return {key: fill(item, case) for key, item in value.items()}
    return [fill(item, case) for item in value] if isinstance(value, list) else value


def _is_template(source: str) -> bool:
    return "{{" in source or "{%" in source
