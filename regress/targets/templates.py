"""Sandboxed Jinja over a case's columns. What a column holds is data, and is never rendered."""

import re
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, Undefined, meta, nodes

from regress.records.base import as_text
from regress.records.case import Case
from regress.targets.sandbox import OverLimitError, Sandbox

_ONE_COLUMN = re.compile(r"\s*\{\{\s*([^\W\d]\w*)\s*\}\}\s*")
_ABSENT = object()
# Why each looping template passed a limit. It is not run again, at that cost for every case.
_overruns: dict[str, str] = {}


class TemplateError(ValueError):
    pass


_ENVIRONMENT = Sandbox(
    undefined=StrictUndefined,
    keep_trailing_newline=True,
    finalize=lambda value: str(value) if isinstance(value, Undefined) else as_text(value),
    # No comments: prompts hold "{#" for other reasons, and text would vanish unseen.
    comment_start_string="\0{#",
)
# `range` and `namespace` are Jinja's only where they are called. Elsewhere they are columns.
_FUNCTIONS, _ENVIRONMENT.globals = _ENVIRONMENT.globals, {}


@lru_cache(maxsize=1024)
def _compile(source: str) -> tuple[Template, tuple[str, ...]]:
    try:
        tree = _ENVIRONMENT.parse(source)
        called = {getattr(call.node, "name", "") for call in tree.find_all(nodes.Call)}
        functions = {name: _FUNCTIONS[name] for name in called & _FUNCTIONS.keys()}
        names = tuple(sorted(meta.find_undeclared_variables(tree) - functions.keys()))
        return _ENVIRONMENT.limited(tree, functions), names
    except TemplateSyntaxError as error:
        raise TemplateError(
            f"line {error.lineno} of the template: {error.message}. "
            "To keep `{{` or `{%` as text, put it between `{% raw %}` and `{% endraw %}`"
        ) from error


def columns_in(value: object) -> list[str]:
    """The names used by every template within `value`."""
    if isinstance(value, str):
        return list(_compile(value)[1]) if _is_template(value) else []
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return list(dict.fromkeys(name for item in items for name in columns_in(item)))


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
    """With other cases, the same template may keep within the limits."""
    _overruns.clear()


def fill(value: Any, case: Case) -> Any:
    """Renders every string within. A lone `{{ column }}` keeps its cell's type, or gives None."""
    if isinstance(value, str):
        lone = _ONE_COLUMN.fullmatch(value)
        return case.get(lone[1]) if lone else render(value, case)
    if isinstance(value, dict):
        return {key: fill(item, case) for key, item in value.items()}
    return [fill(item, case) for item in value] if isinstance(value, list) else value


def _is_template(source: str) -> bool:
    return "{{" in source or "{%" in source
