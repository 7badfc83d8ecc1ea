"""Why a case was scored as it was, check by check."""

from typing import Any, NamedTuple

from regress.records.case import Sample
from regress.records.run import Run
from regress.records.target import PASS_SCORE


class Difference(NamedTuple):
    """One reason that a case's two samples were scored differently."""

    check: str
    expected: str | None
    before: str | None
    after: str | None
    grades: str | None
    reason: str | None


def differences(before: Sample | None, after: Sample, run: Run | None = None) -> list[Difference]:
    """With no `before`, the reasons that `after` failed."""
    sides = [before or Sample(), after]
    if problem := next((s for s in reversed(sides) if s.failure or s.error), None):
        expected = next(
            (s.expected for side in sides for s in side.scores.values() if s.expected), None
        )
        what = problem.failure or problem.error or ""
        # A traceback ends with its point, and views cut long text from the end.
        *trace, last = (problem.detail or "").splitlines() or [""]
        detail = "\n".join([last, *trace]) if problem.crashed else problem.detail
        return [Difference(what, expected, sides[0].output, after.output, None, detail or None)]
    checks = run.checks if run else []
    judges = {check.name: check.settings for check in checks if check.type == "judge"}
    found = []
    for name, new in after.scores.items():
        old = sides[0].scores.get(name)
        if new.passed != (old.passed if old else True):
            values = [f"{s.value:.2g}" for s in (old, new) if s and s.value is not None]
            found.append(
                Difference(
                    check=name,
                    expected=new.expected or (_pass_mark(judges[name]) if name in judges else None),
                    before=(old and old.actual) or sides[0].output,
                    after=new.actual or after.output,
                    grades=" → ".join(values) if name in judges else None,
                    reason=new.reason,
                )
            )
    return found


def _pass_mark(judge: dict[str, Any]) -> str:
    mark = judge.get("pass_score", PASS_SCORE)
    return f"a score under {mark}" if judge.get("negate") else f"a score of {mark} or more"
