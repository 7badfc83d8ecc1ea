"""What every record shares."""

import ast
import hashlib
import inspect
import json
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict

# `json.dumps` would build an encoder for each call.
_encode = json.JSONEncoder(ensure_ascii=False).encode


class Record(BaseModel):
    """Stored data. Unknown keys are ignored, so adding one does not change the format version."""

    model_config = ConfigDict(defer_build=True)


def _describe_fields(schema: dict[str, Any], model: type[BaseModel]) -> None:
    """As `use_attribute_docstrings` does, but for a schema only, not at the start of every run."""
    for owner in reversed(model.__mro__[: model.__mro__.index(Settings)]):
        definition: Any = ast.parse(inspect.getsource(owner)).body[0]
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    key = model.model_fields[name].alias or name
                    schema["properties"][key]["description"] = text


class Settings(BaseModel):
    """Typed by a person, so an unknown key is a mistake."""

    model_config = ConfigDict(
        extra="forbid",
        defer_build=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        json_schema_extra=_describe_fields,
    )


def fingerprint(value: object) -> str:
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def as_text(value: object) -> str:
    """How a cell or a JSON field reads in a prompt, a check or a report."""
    if value is None:
        return ""
    return value if isinstance(value, str) else _encode(value)
