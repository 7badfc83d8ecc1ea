"""What a suite is judged by, and how it is written: the pass rate, a mean score, or net wins."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Literal

from regress.records.case import CaseResult, mean_score
from regress.records.run import Run
from regress.records.summary import Summary
from regress.records.verdict import ScoreShift
from regress.report.text import style

Preference = Literal["won", "tied", "lost"]
PREFERENCE_NAMES: dict[Preference, str] = {
    "won": "New answer preferred",
    "tied": "Neither preferred",
    "lost": "Old answer preferred",
}


@dataclass(frozen=True)
class Measure:
    kind: Literal["pass rate", "mean score", "net wins"]
    check: str = ""

    @property
    def name(self) -> str:
        return "wins minus losses" if self.kind == "net wins" else self.kind

    @property
    def title(self) -> str:
        check = style.title(style.clip(self.check, 40))
        return f"{check}: {self.name}" if check else style.title(self.name)

    def of(self, run: Summary) -> float | None:
        return run.screened.rate if self == PASS_RATE else run.scores.get(self.check)

    def show(self, value: float | None) -> str:
        if value is None:
            return "none yet"
        return style.percent(value) if self == PASS_RATE else self.brief(value)

    def brief(self, value: float) -> str:
        """Writes a value in the short form that a chart has room for."""
        if self.kind == "net wins":
            return self.change(value)
        return f"{value:.0%}" if self == PASS_RATE else f"{value:.2f}"

    def change(self, delta: float) -> str:
        if self == PASS_RATE:
            return style.signed(delta)
        if self.kind == "net wins":
            return f"{style.with_sign(delta * 100, 0)}%"
        return style.with_sign(delta, 2)

    def scale(self, values: Sequence[float]) -> tuple[float, float]:
        """Returns an axis's ends. A score's range is not stored, so whole numbers enclose it."""
        if self.kind != "mean score":
            return (0 if self == PASS_RATE else -1), 1
        high = ceil(max(values)) or 1
        return min(floor(min(values)), high - 1), high


PASS_RATE = Measure("pass rate")


def score_measure(check: str, *, is_preference: bool) -> Measure:
    return Measure("net wins" if is_preference else "mean score", check)


def measure_of(shift: ScoreShift | None) -> Measure:
    return score_measure(shift.name, is_preference=shift.is_preference) if shift else PASS_RATE


def score_measures(run: Summary) -> list[Measure]:
    # A summary counts passes for every check but a pairwise one.
    return [score_measure(name, is_preference=name not in run.checks) for name in run.scores]


def lead_measure(run: Summary) -> Measure:
    """Picks the score that raised the alarm, or else what the suite is usually judged by."""
    scores = score_measures(run)
    usual = PASS_RATE if has_pass_rate(run) else next(iter(scores), Measure("net wins"))
    alarmed = (m for m in scores if run.status != "pass" and m.check == run.headline_check)
    return next(alarmed, usual)


def has_pass_rate(run: Run | Summary) -> bool:
    """Tells whether the run's pass rate means anything.

    A pairwise check passes every answer, so with no other check, 100% says nothing.
    """
    if isinstance(run, Run):
        only_compares = bool(run.checks) and all(check.is_preference for check in run.checks)
    else:
        only_compares = bool(run.fingerprints.checks) and not run.checks
    return not only_compares or run.screened.passed < run.screened.total


def preference(case: CaseResult, check: str) -> Preference | None:
    value = mean_score(case.samples, check)
    return None if value is None else "won" if value > 0 else "lost" if value < 0 else "tied"


def count_preferences(run: Run, check: str) -> dict[Preference, int]:
    found = Counter(preference(case, check) for case in run.cases)
    return {name: found[name] for name in PREFERENCE_NAMES}


def describe_preferences(run: Run, check: str) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in count_preferences(run, check).items())


def describe_scores(case: CaseResult, run: Run) -> list[str]:
    """Says what each graded or pairwise check made of one case."""
    said = []
    for check in run.checks:
        name = style.title(check.name)
        if check.is_preference:
            if preferred := preference(case, check.name):
                said.append(f"{name}: {PREFERENCE_NAMES[preferred].lower()}")
        elif check.mean and (value := mean_score(case.samples, check.name)) is not None:
            said.append(f"{name}: {style.score(value)}")
    return said
