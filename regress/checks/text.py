"""Checks on the words of an answer."""

import re
from collections.abc import Sized
from typing import Any, Literal, Self
from unicodedata import normalize

from pydantic import model_validator

from regress.checks.base import (
    Check,
    Context,
    NoAnswerError,
    as_list,
    checked_pattern,
    is_empty,
    shown,
)
from regress.checks.patterns import find
from regress.providers.output import json_or_none, unfenced
from regress.records.base import as_text
from regress.records.case import Score
from regress.records.words import plural


def _comparable(value: object, *, ignore_case: bool, trim: bool = True) -> str:
    text = normalize("NFC", as_text(value)).replace("\r\n", "\n").replace("\xa0", " ")
    text = text.strip() if trim else text
    return text.casefold() if ignore_case else text


class Equals(Check):
    """The answer is the expected value, or one of a list."""

    templated = ("expected",)

    type: Literal["equals"]
    expected: Any
    """A value, or a list of acceptable ones."""
    ignore_case: bool = True
    trim: bool = True
    """Ignore spaces, and a code fence, around the answer."""

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        expected = arguments["expected"]
        options = as_list(expected)
        given = unfenced(answer) if self.trim and isinstance(answer, str) else answer
        # A list may also be the answer itself.
        passed = any(
            self._plain(given) == self._plain(option) or _same_value(given, option)
            for option in [*options, expected]
        )
        return Score(
            passed=passed, expected=shown(" or ".join(map(as_text, options))), actual=shown(given)
        )

    def _plain(self, value: object) -> str:
        return _comparable(value, ignore_case=self.ignore_case, trim=self.trim)


def _same_value(given: object, expected: object) -> bool:
    """3.0 is the number 3, and a list or an object is the same however its JSON is laid out."""
    if isinstance(given, list | dict):
        return bool(given == json_or_none(as_text(expected)))
    try:
        return type(given) in (int, float) and given == float(as_text(expected))
    except ValueError:
        return False


class Contains(Check):
    """The answer contains all, or any, of some phrases."""

    templated = ("expected",)

    type: Literal["contains"]
    expected: Any
    """A phrase, or a list of them."""
    match: Literal["all", "any"] = "all"
    separator: str | None = None
    """Splits a cell such as `refund; invoice` into phrases."""
    ignore_case: bool = True

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        phrases = [as_text(phrase) for phrase in as_list(values["expected"])]
        if self.separator:
            phrases = [part.strip() for phrase in phrases for part in phrase.split(self.separator)]
        if not any(phrases):
            raise ValueError("there is no phrase to look for")
        return {"expected": list(filter(None, phrases))}

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        phrases, items = arguments["expected"], answer if isinstance(answer, list) else [answer]
        text = _comparable("\n".join(map(as_text, items)), ignore_case=self.ignore_case, trim=False)
        found = [
            p for p in phrases if _comparable(p, ignore_case=self.ignore_case, trim=False) in text
        ]
        missing = [phrase for phrase in phrases if phrase not in found]
        passed = bool(found) if self.match == "any" else not missing
        return Score(
            passed=passed,
            value=len(found) / len(phrases),
            expected=shown(f"{self.match} of: {', '.join(phrases)}"),
            reason=shown(
                f"Found: {', '.join(found)}" if passed else f"Missing: {', '.join(missing)}"
            ),
        )


class Regex(Check):
    """A regular expression matches somewhere in the answer."""

    templated = ("pattern",)

    type: Literal["regex"]
    pattern: str
    ignore_case: bool = False

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        return {"expected": checked_pattern(as_text(values["pattern"]))}

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        flags = re.IGNORECASE if self.ignore_case else re.NOFLAG
        found = await find(context.session, arguments["expected"], as_text(answer), flags)
        return Score(
            passed=found is not None, expected=shown(f"a match for {arguments['expected']}")
        )


class Length(Check):
    """The answer is neither too short nor too long."""

    templated = ("min", "max")

    type: Literal["length"]
    min: int | str | None = None
    max: int | str | None = None
    unit: Literal["characters", "words", "lines", "items"] = "characters"
    """`items` counts a JSON list."""

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give `min`, `max` or both")
        return self

    def skips(self, values: dict[str, Any]) -> bool:
        return all(map(is_empty, values.values()))

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        bounds = {
            name: as_text(value).strip() for name, value in values.items() if not is_empty(value)
        }
        for name, bound in bounds.items():
            if not bound.isdecimal():
                raise ValueError(f"`{name}` is {bound!r}, which is not a whole number")
        return {name: int(bound) for name, bound in bounds.items()}

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        size = len(self._units(as_text(answer).strip()))
        words = {"min": "at least", "max": "at most"}
        return Score(
            passed=arguments.get("min", 0) <= size <= arguments.get("max", size),
            value=size,
            expected=f"{' and '.join(f'{words[k]} {v}' for k, v in arguments.items())} {self.unit}",
            reason=f"It has {plural(size, self.unit.removesuffix('s'))}.",
        )

    def _units(self, text: str) -> Sized:
        if self.unit != "items":
            return {"characters": text, "words": text.split(), "lines": text.splitlines()}[
                self.unit
            ]
        if not isinstance(items := json_or_none(text), list):
            raise NoAnswerError("The answer is not a JSON list.")
        return items
