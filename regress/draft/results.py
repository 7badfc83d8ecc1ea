"""What came of drafting, and how the terminal and `--json` say it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal

from regress.engine.variants.prompt_rules import PlacedRule
from regress.records.run import Spend
from regress.records.words import line_range, plural
from regress.report.text.style import money

MAX_SHOWN_CHARACTERS = 100
Status = Literal[
    "kept", "already_guarded", "not_obeyed", "may_be_needless", "no_usable_draft", "not_tried"
]
_HEADINGS: dict[Status, str] = {
    "kept": "Now guarded, by cases that pass with the rule and fail without it:",
    "not_obeyed": "The model does not obey these rules. Their cases fail even with the rule:",
    "may_be_needless": "These rules may be needless. Their cases pass without the rule too:",
    "no_usable_draft": "No usable draft:",
    "not_tried": "Not tried:",
}


class Fate(Enum):
    """What became of one draft. The value follows a number of cases in a sentence."""

    KEPT = "kept"
    FAILS_WITH = "failed with the rule"
    PASSES_WITHOUT = "passed without the rule"
    UNSTEADY = "did not give the same result each time"
    FAILS_OTHER_CHECK = "failed another of the suite's checks"
    UNANSWERED = "could not be verified"
    DUPLICATE = "repeated another case"
    REPEATS_RULE = "only repeated the rule"
    MALFORMED = "did not fit the prompt or had no expected result"
    SURPLUS = "came after enough others"


@dataclass
class RuleResult:
    rule: PlacedRule
    was_guarded: bool = False
    is_finished: bool = False
    fates: Counter[Fate] = field(default_factory=Counter)
    # The ids of its cases that are in the file.
    kept: list[str] = field(default_factory=list)
    # An error that cost it its drafts, or one of them.
    problem: str | None = None

    @property
    def place(self) -> str:
        return f"{self.rule.file}, {line_range(*self.rule.lines)}"

    @property
    def status(self) -> Status:
        if self.kept or self.was_guarded:
            return "kept" if self.kept else "already_guarded"
        verified = self.fates.keys() & {
            Fate.FAILS_WITH, Fate.PASSES_WITHOUT, Fate.UNSTEADY, Fate.FAILS_OTHER_CHECK
        }  # fmt: skip
        if not self.is_finished or (self.fates[Fate.UNANSWERED] and not verified):
            return "not_tried"
        if verified == {Fate.FAILS_WITH}:
            return "not_obeyed"
        return "may_be_needless" if verified == {Fate.PASSES_WITHOUT} else "no_usable_draft"

    @property
    def detail(self) -> str:
        if self.rule.must_stay:
            return f"It cannot be taken out of the prompt, as {self.rule.must_stay}."
        counts = [f"{plural(self.fates[f], 'case')} {f.value}" for f in Fate if self.fates[f]]
        sentences = [", ".join(counts), self.problem or ""]
        return " ".join(f"{sentence.rstrip('.')}." for sentence in sentences if sentence)


@dataclass
class Drafting:
    """One use of `draft`. It is filled in as the work goes on, so that it can stop at any time."""

    path: str
    rules: list[RuleResult]
    spend: Spend = field(default_factory=Spend)
    # Why it ended early.
    stopped: str | None = None
    # What the user has to add to the suite file, if that could not be edited.
    by_hand: str | None = None

    @property
    def kept(self) -> int:
        return sum(len(result.kept) for result in self.rules)

    @property
    def guarded(self) -> int:
        return sum(bool(result.kept or result.was_guarded) for result in self.rules)

    @property
    def unguarded(self) -> list[RuleResult]:
        return [r for r in self.rules if not (r.kept or r.was_guarded or r.rule.must_stay)]

    @property
    def drafted(self) -> int:
        return sum(result.fates.total() for result in self.rules)

    @property
    def headline(self) -> str:
        rules = sum(not result.rule.must_stay for result in self.rules)
        verb = "is" if self.guarded == 1 else "are"
        guarded = f"{self.guarded:,} of {plural(rules, 'rule')} {verb} guarded."
        if not self.drafted:
            return f"{guarded} No case was drafted."
        return f"{guarded} Kept {self.kept:,} of {plural(self.drafted, 'drafted case')}."

    def render(self) -> list[str]:
        lines = [self.headline]
        for status, heading in _HEADINGS.items():
            if results := [result for result in self.rules if result.status == status]:
                lines += ["", heading]
            for result in results:
                text = " ".join(result.rule.text.split())
                if len(text) > MAX_SHOWN_CHARACTERS:
                    text = f"{text[:MAX_SHOWN_CHARACTERS]}…"
                lines.append(f"  {result.place}: {text}")
                if result.detail:
                    lines.append(f"    {result.detail}")
        lines.append("")
        if self.kept:
            lines.append(
                f"A model wrote the cases in {self.path}, so review them: edit what is wrong, and "
                "delete what you do not want."
            )
        if self.by_hand:
            lines.append(self.by_hand)
        spend = self.spend
        cached = f", {spend.cached:,} from the cache" if spend.cached else ""
        return [*lines, f"{plural(spend.calls, 'call')}{cached}, cost {money(spend.cost_usd)}"]

    def as_json(self, hide_secrets: Callable[[str], str]) -> dict[str, Any]:
        rules = [
            {
                "file": result.rule.file,
                "lines": result.rule.lines,
                "text": hide_secrets(result.rule.text),
                "status": result.status,
                "cases": result.kept,
                "detail": hide_secrets(result.detail),
            }
            for result in self.rules
        ]
        return {
            "headline": self.headline,
            "kept": self.kept,
            "path": self.path,
            "drafted": self.drafted,
            "guarded": self.guarded,
            "rules": rules,
            "stopped": self.stopped and hide_secrets(self.stopped),
            "by_hand": self.by_hand and hide_secrets(self.by_hand),
            "calls": self.spend.calls,
            "cost_usd": self.spend.cost_usd,
        }
