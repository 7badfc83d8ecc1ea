"""What every record shares."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict

# `json.dumps` would build an encoder for each call.
_encode = json.JSONEncoder(ensure_ascii=False).encode
_encode_canonically = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_SHARED_FIELDS_SET: set[str] = set()


class Record(BaseModel):
    """Stored data. Unknown keys are ignored, so adding one does not change the format version."""

    model_config = ConfigDict(defer_build=True)


class CompactRecord(Record):
    """One of thousands. Pydantic's set of the fields that were given would be half of its size."""

    def model_post_init(self, _: object) -> None:
        object.__setattr__(self, "__pydantic_fields_set__", _SHARED_FIELDS_SET)


class Settings(BaseModel):
    """Typed by a person, so an unknown key is a mistake."""

    model_config = ConfigDict(
        extra="forbid",
        defer_build=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )


def fingerprint(value: object) -> str:
    return hashlib.sha256(_encode_canonically(value).encode()).hexdigest()[:16]


def sum_if_known(values: Iterable[Any]) -> Any:
    """Adds up the values, or returns None if any is unknown."""
    parts = list(values)
    return None if None in parts else sum(parts)


def as_text(value: object) -> str:
    """How a cell or a JSON field reads in a prompt, a check or a report."""
    if value is None:
        return ""
    return value if isinstance(value, str) else _encode(value)
