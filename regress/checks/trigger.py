"""The `trigger` check."""

from typing import Any, Literal, Self

from pydantic import PrivateAttr

from regress.checks.base import Check, Context
from regress.records.case import Case, Sample, Score
from regress.records.target import SHOULD_TRIGGER, Skill
from regress.skills.triggers import find_chosen_skill


class Trigger(Check):
    """The model chooses the skill for the queries that should trigger it, and for no others."""

    type: Literal["trigger"]
    _skill: Skill | None = PrivateAttr(default=None)

    def of_skill(self, skill: Skill | None) -> Self:
        """Returns the check for one side's skill, since the change may rename it."""
        check = self.model_copy()
        check._skill = skill
        return check

    def columns(self) -> list[str]:
        return [SHOULD_TRIGGER]

    def arguments(self, case: Case) -> dict[str, Any] | None:
        should = case.values.get(SHOULD_TRIGGER)
        return {"should": should} if isinstance(should, bool) else None

    def expectation(self, arguments: dict[str, Any]) -> str:
        return "this skill" if arguments["should"] else "another skill or none"

    def _needs_text(self, sample: Sample) -> bool:
        return False

    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score:
        skill = self._skill
        if not (skill and skill.summary):
            reason = "Agents are not offered a skill that has no description."
            return Score(passed=not arguments["should"], actual="no skill", reason=reason)
        chosen = find_chosen_skill(answer, context.sample.tool_calls or [], skill.name)
        is_right = (chosen == skill.name) == arguments["should"]
        return Score(passed=is_right, actual=chosen or "no skill")
