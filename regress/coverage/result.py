"""What was found out about each rule of a prompt."""

from typing import Literal, NamedTuple

from regress.engine.variants.prompt_rules import PlacedRule
from regress.records.case import Case, Sample
from regress.records.errors import RegressError
from regress.records.run import Spend

State = Literal["guarded", "unguarded", "not_tried", "not_removable"]


class Guard(NamedTuple):
    """A case that was shown to need a rule."""

    case: Case
    # The check, or the checklist's item, on which it gets worse. Empty if its reply is unusable.
    check: str
    with_rule: Sample
    without_rule: Sample
    is_drafted: bool


class CoveredRule(NamedTuple):
    rule: PlacedRule
    state: State
    # The search stops at the first such case, so others may need the rule too.
    guard: Guard | None = None


class Coverage(NamedTuple):
    rules: list[CoveredRule]
    # The ids of the cases that could guard a rule; of those that were seen to pass no check
    # steadily; and of those that got no answer.
    cases: list[str]
    unsteady: list[str]
    errored: list[str]
    # Why the first answer that could not be had or scored was lost.
    first_error: str | None
    # The spent budget, outage or interruption that ended the search early.
    stopped: RegressError | None
    spend: Spend

    def in_state(self, state: State) -> list[PlacedRule]:
        return [covered.rule for covered in self.rules if covered.state == state]

    @property
    def removable(self) -> int:
        return len(self.rules) - len(self.in_state("not_removable"))

    @property
    def share(self) -> float:
        """The share of the removable rules that are known to be guarded."""
        return len(self.in_state("guarded")) / (self.removable or 1)

    @property
    def has_no_steady_case(self) -> bool:
        return not set(self.cases).difference(self.unsteady, self.errored)
