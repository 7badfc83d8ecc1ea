"""The edits that did the harm, and the fix."""

from pydantic import Field

from regress.records.base import Record


class Culprit(Record):
    # Such as "a few-shot example".
    what: str
    # From the repository's root. None for an edit that is in no file, such as a `model` input.
    file: str | None = None
    # The first and the last, counted from 1 in the changed file.
    lines: tuple[int, int] | None = None
    # Those lines, and the ones that undo the edit.
    now: list[str] = Field(default_factory=list)
    was: list[str] = Field(default_factory=list)
    cases: list[str]


class Blame(Record):
    culprits: list[Culprit] = Field(default_factory=list)
    # What was found, and what came of trying the change without it.
    text: str
    # Undoes every culprit, and keeps the other edits.
    patch: str | None = None
    calls: int = 0
