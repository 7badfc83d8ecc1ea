"""What every reader shares: one result as a sample, and results gathered into cases."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from regress.records.base import as_text, fingerprint
from regress.records.case import CaseResult, Sample, Score

# The one check that stands for all of a tool's own.
CHECK = "assertions"
MAX_REASON_CHARACTERS, MAX_NAME_CHARACTERS = 4000, 40


def judged(passed: bool, reason: object = None, score: object = None, **fields: Any) -> Sample:
    value = float(score) if isinstance(score, int | float) else None
    why = None if passed else as_text(reason).strip()[:MAX_REASON_CHARACTERS] or None
    return Sample(
        passed=passed, scores={CHECK: Score(passed=passed, value=value, reason=why)}, **fields
    )


def crashed(detail: object, **fields: Any) -> Sample:
    """An error, unless the other side of a comparison is spared it."""
    text = as_text(detail).strip()[-MAX_REASON_CHARACTERS:]
    return Sample(error="the test raised an error", detail=text or None, crashed=True, **fields)


def output_of(value: object) -> str | None:
    return None if value is None else as_text(value)


def milliseconds(seconds: object) -> float | None:
    return round(seconds * 1000, 1) if isinstance(seconds, int | float) else None


def named_after(content: object, text: str) -> str:
    """An id for a case that has none: how it starts, and a fingerprint of all of it."""
    return f"{shortened(text)} #{fingerprint(content)[:6]}".lstrip()


def shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= MAX_NAME_CHARACTERS else f"{line[:MAX_NAME_CHARACTERS].rstrip()}…"


def unique_names(choices: Iterable[Sequence[str]]) -> list[str]:
    """For each, the first of its names that no other has. The last must be unique, or repeat."""
    given = [tuple(names) for names in choices]
    uses = Counter(name for names in set(given) for name in set(names))
    return [next((n for n in names if n and uses[n] == 1), names[-1]) for names in given]


def gathered(rows: Iterable[CaseResult]) -> list[CaseResult]:
    """Rows with one id are samples of one case."""
    cases: dict[str, CaseResult] = {}
    for row in rows:
        if (case := cases.setdefault(row.id, row)) is not row:
            case.samples += row.samples
    return list(cases.values())
