"""Why a case was scored as it was, check by check."""

from typing import Any, NamedTuple

from regress.records.base import as_text
from regress.records.case import Sample
from regress.records.items import check_of, item_of
from regress.records.run import Run
from regress.records.target import PASS_SCORE
from regress.records.verdict import ScoreShift
from regress.report.text import answer, style


class Difference(NamedTuple):
    """One reason that a case's two samples were scored differently."""

    check: str
    expected: str | None
    before: str | None
    after: str | None
    grades: str | None
    reason: str | None
    by_judge: bool = False
    # What a check with `field` or `extract` read in each answer.
    part_before: str | None = None
    part_after: str | None = None
    # Whether no check could read the reply. If so, `check` says why in place of a check's name.
    is_problem: bool = False
    # Whether the check fails now. None where only its score is compared.
    fails: bool | None = None
    passed_before: bool = False

    @property
    def source(self) -> str:
        """The words that introduce the reason."""
        if self.fails is False:
            return "why it failed"
        return "judge's reason" if self.by_judge else "why"

    @property
    def outcome(self) -> str:
        if self.grades:
            return f"scored {self.grades}"
        if self.fails and self.passed_before and item_of(self.check):
            return "no longer holds"
        return "" if self.fails is None else "failed" if self.fails else "passes now"


def find_differences(
    before: Sample | None, after: Sample, run: Run | None = None
) -> list[Difference]:
    """Lists why two samples were scored differently, or with no `before`, why `after` failed."""
    sides = [before or Sample(), after]
    if problem := next((s for s in reversed(sides) if s.failure or s.error), None):
        wanted = {n: s.expected for side in sides for n, s in side.scores.items() if s.expected}
        named = (f"{name}: {text}" if len(wanted) > 1 else text for name, text in wanted.items())
        expected = "\n".join(named) or None
        what = problem.failure or problem.error or ""
        # A traceback's last line names the error, and views cut off the end of a long text.
        # So that line is put first.
        *trace, last = (problem.detail or "").splitlines() or [""]
        detail = "\n".join([last, *trace]) if problem.crashed else problem.detail
        outputs = sides[0].output, after.output
        return [Difference(what, expected, *outputs, None, detail or None, is_problem=True)]
    judges = _find_judges(run)
    found = []
    for name, new in after.scores.items():
        old = sides[0].scores.get(name)
        if new.passed != (old.passed if old else True):
            values = [style.score(s.value) for s in (old, new) if s and s.value is not None]
            failed = old if old and new.passed else new
            parts = [_find_part_read(side, name, run) for side in sides]
            if parts[0] == parts[1]:
                # They differ in something that a part's text does not keep, such as its type.
                parts = [None, None]
            found.append(
                Difference(
                    check=name,
                    expected=failed.expected
                    or (_describe_pass_mark(judges[name]) if name in judges else None),
                    before=(old and old.actual) or sides[0].output,
                    after=new.actual or after.output,
                    grades=" → ".join(values) if name in judges else None,
                    reason=failed.reason,
                    by_judge=name in judges or bool(item_of(name)),
                    part_before=parts[0],
                    part_after=parts[1],
                    fails=not new.passed,
                    passed_before=bool(old and old.passed),
                )
            )
    return found


def compare_scores(before: Sample, after: Sample, shift: ScoreShift, run: Run | None) -> Difference:
    """Sets two samples' scores on one graded check side by side, whether or not they pass."""
    old, new = (side.scores.get(shift.name) for side in (before, after))
    values = [style.score(s.value) for s in (old, new) if s and s.value is not None]
    return Difference(
        check=shift.name,
        expected=new.expected if new else None,
        before=(old and old.actual) or answer.write_raw(before) or None,
        after=(new and new.actual) or answer.write_raw(after) or None,
        grades=None if shift.is_preference else " → ".join(values),
        reason=new.reason if new else None,
        by_judge=shift.is_preference or shift.name in _find_judges(run),
        part_before=_find_part_read(before, shift.name, run),
        part_after=_find_part_read(after, shift.name, run),
    )


def _find_part_read(sample: Sample, check: str, run: Run | None) -> str | None:
    settings = (
        next((c.settings for c in run.checks if c.name == check_of(check)), {}) if run else {}
    )
    score = sample.scores.get(check)
    if not (score and (settings.get("field") or settings.get("extract"))):
        return None
    if not score.passed and as_text(score.actual).split() == as_text(score.expected).split():
        # "Expected 15, got 15" would hide that one is a string. The whole answer shows it.
        return None
    # Where the part is missing, the score holds the whole reply.
    whole = answer.write_raw(sample)
    return score.actual if whole.strip() and score.actual != whole else None


def _find_judges(run: Run | None) -> dict[str, dict[str, Any]]:
    return {c.name: c.settings for c in run.checks if c.type == "judge"} if run else {}


def _describe_pass_mark(judge: dict[str, Any]) -> str:
    mark = judge.get("pass_score", PASS_SCORE)
    return f"a score under {mark}" if judge.get("negate") else f"a score of {mark} or more"
