"""What `regress.run` and `regress.compare` return."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

from regress.records.errors import CannotEvaluateError
from regress.records.verdict import Severity, Status


class FindingResult(TypedDict):
    level: Severity
    text: str
    cause: str | None


class ScoreResult(TypedDict):
    mean: float | None
    baseline_mean: float | None
    delta: float | None
    p_value: float | None


class CheckResult(TypedDict):
    pass_rate: float | None
    baseline_pass_rate: float | None
    # The ids of the cases on which it broke.
    broken: list[str]
    # Only a checklist has these: the same for each of its items, by the item's text.
    items: NotRequired[dict[str, "CheckResult"]]


class CulpritResult(TypedDict):
    file: str | None
    # The first line and the last, counted from 1.
    lines: list[int] | None
    cases: list[str]


class DriftedResult(TypedDict):
    id: str
    # The commit that broke the case, if that is known.
    commit: str | None


@dataclass(frozen=True, kw_only=True)
class Result:
    """A verdict and its figures. Each key of the command's `--json` object is an attribute."""

    verdict: Literal["pass", "warn", "fail", "skipped", "not_evaluated"]
    headline: str
    causes: list[str]
    findings: list[FindingResult]
    run_id: str | None
    baseline_run_id: str | None
    cases: int
    errors: int
    partial: bool
    pass_rate: float | None
    baseline_pass_rate: float | None
    delta: float | None
    p_value: float | None
    broken: list[str]
    fixed: list[str]
    flaky: list[str]
    fragile: list[str]
    drifted: list[DriftedResult]
    drafted: list[str]
    checks: dict[str, CheckResult]
    scores: dict[str, ScoreResult]
    culprits: list[CulpritResult]
    fix_path: str | None
    calls: int
    cost_usd: float | None
    cached_tokens: int
    # Of many suites: each one's `config`, `name` and the keys above, and the deleted ones' files.
    suites: list[dict[str, Any]] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    # What the command would exit with: 1 for a regression, and otherwise 0.
    exit_code: int
    # What the command would have said on stderr, apart from its progress.
    warnings: list[str]


def exit_code_for(status: Status) -> int:
    return {"fail": 1, "error": CannotEvaluateError.exit_code}.get(status, 0)
