"""An output becomes scores. A new check type is a subclass of `Check` in any module here."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import get_args

from regress.checks.base import Check


@cache
def check_types() -> dict[str, type[Check]]:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    found: dict[str, type[Check]] = {}
    unvisited = Check.__subclasses__()
    while unvisited:
        kind = unvisited.pop()
        unvisited += kind.__subclasses__()
        found |= dict.fromkeys(get_args(kind.model_fields["type"].annotation), kind)
    return dict(sorted(found.items()))
