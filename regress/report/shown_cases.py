"""One case as every view shows it: its input, why it was scored so, and its answers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from markupsafe import Markup

from regress.records.case import CaseResult, Sample
from regress.records.run import Run, count
from regress.records.verdict import quoted
from regress.records.words import listed, plural
from regress.report import answer, diff, style
from regress.report.differences import Difference, differences
from regress.report.listings import Listing
from regress.report.view import Report

T = TypeVar("T")
NO_TEXT = "Inputs and answers are not shown, as this suite does not store their text."
# From this many cases on, one and the same wrong answer is a way of failing.
MIN_ALIKE = 5
MAX_TRACE_LINES = 20
# Where promptfoo's and pytest's cases keep what they assert.
_ASSERTED = ("(assert)", "expected")


@dataclass(frozen=True)
class ShownCase:
    run: Run
    case: CaseResult
    # Such as "passed 6/6 before, 0/6 now".
    record: str
    reasons: Sequence[Difference]
    # One or two, by what a view calls them.
    samples: dict[str, Sample]

    @cached_property
    def input(self) -> answer.Answer:
        return answer.of_input(self.case, self.run)

    @cached_property
    def answers(self) -> "Sides":
        """None at all if a view could only say, of each, that there is nothing to show."""
        found = {name: answer.of_sample(s, self.run) for name, s in self.samples.items()}
        is_kept = self.run.has_text and not self.run.target.is_harness
        return Sides(found if is_kept or any(found.values()) else {})

    def in_lines(self, most: int) -> list[str]:
        """Its reasons and its answers, as plain text."""
        lines = []
        for reason in self.reasons:
            expected, parts = self.expected(reason), self.parts(reason).lines(most)
            said = [f"expected {expected.line(most)}"] if expected else []
            said += [f"{name.lower()} {text}" for name, text in parts.items()]
            label = f"{style.clipped(reason.check, 120)} {reason.outcome}".strip()
            lines.append(f"{label}: {', '.join(said)}" if said else label)
            if reason.reason and any(sample.crashed for sample in self.samples.values()):
                trace = reason.reason.splitlines()
                rest = len(trace) - MAX_TRACE_LINES
                trace[MAX_TRACE_LINES:] = [f"… {plural(rest, 'more line')}"] if rest > 0 else []
                lines += [f"  {style.printable(line)}" for line in trace]
            elif reason.reason:
                who = "judge" if reason.by_judge else "why"
                lines.append(f"  {who}: {style.clipped(reason.reason, most)}")
        return lines + [
            f"{name.lower()}: {text}" for name, text in self.answers.lines(most).items()
        ]

    def expected(self, reason: Difference) -> answer.Answer:
        asserted = (self.case.values.get(column) for column in _ASSERTED)
        fallback = next(filter(None, asserted), None) if self.run.target.is_harness else None
        return answer.of_value(reason.expected or fallback)

    def parts(self, reason: Difference) -> "Sides":
        """What a check with `field` or `extract` read in each answer."""
        sides = (reason.part_before, reason.part_after)[-len(self.samples) :]
        named = zip(self.samples, sides, strict=True)
        return Sides({name: answer.of_value(part) for name, part in named if part is not None})

    @cached_property
    def got(self) -> answer.Answer:
        """The last answer, or the part of it that the first check read."""
        part = self.reasons[0].part_after if self.reasons else None
        if part is not None:
            return answer.of_value(part)
        return answer.of_sample([*self.samples.values()][-1], self.run)

    def gist(self, most: int) -> str:
        """What became of it, short enough for a row."""
        if not self.reasons:
            return self.got.line(most) if self.answers else ""
        first = self.reasons[0]
        expected, is_short = answer.of_value(first.expected), len(self.got.plain) <= most
        if first.grades:
            return f"scored {first.grades}"
        if first.reason and not (expected and is_short):
            return style.clipped(first.reason, 2 * most)
        said = [f"expected {expected.line(most)}"] if expected else []
        return ", ".join(said + ([f"got {self.got.line(most)}"] if self.answers else []))


@dataclass(frozen=True)
class Sides:
    """Up to two answers by name. Of two, each form shows where they differ."""

    answers: dict[str, answer.Answer]

    def __bool__(self) -> bool:
        return bool(self.answers)

    def html(self, most: int) -> dict[str, Markup]:
        return self._each(diff.Pair.html, answer.Answer.html, most)

    def markdown(self, most: int) -> dict[str, str]:
        return self._each(diff.Pair.markdown, answer.Answer.markdown, most)

    def lines(self, most: int) -> dict[str, str]:
        return self._each(diff.Pair.lines, answer.Answer.line, most)

    def _each(
        self,
        both: Callable[[diff.Pair, int], Sequence[T]],
        one: Callable[[answer.Answer, int], T],
        most: int,
    ) -> dict[str, T]:
        if len(self.answers) != 2:
            return {name: one(only, most) for name, only in self.answers.items()}
        return dict(zip(self.answers, both(diff.Pair(*self.answers.values()), most), strict=True))


class Group(NamedTuple):
    # User text is marked as in a finding.
    how: str
    cases: list[ShownCase]


def of_listing(report: Report, listing: Listing) -> list[ShownCase]:
    if (run := report.run) is None:
        return []
    shown = []
    for change in listing.changes:
        names = ["Before", "Now"]
        if listing.kind == "flaky":
            sides = zip(names, (change.before, change.after), strict=True)
            names = [f"{name}, {'passing' if s.passed else 'failing'}" for name, s in sides]
        samples = dict(zip(names, (change.before, change.after), strict=True))
        reasons, record = listing.differences(change, run), listing.record_of(change)
        shown.append(ShownCase(run, report.cases[change.id], record, reasons, samples))
    return shown


def of_run(run: Run, cases: Sequence[CaseResult]) -> list[ShownCase]:
    """With no baseline. A case that both passed and failed shows one answer of each."""
    fresh: dict[str, list[Sample]] = defaultdict(list)
    for again in run.confirmations:
        fresh[again.case_id] += again.after if again.against != "base_test" else []

    def shown(case: CaseResult) -> ShownCase:
        samples = [*case.samples, *fresh[case.id]]
        first = {sample.passed: sample for sample in reversed(samples)}
        worst = first.get(False) or first.get(True) or first.get(None) or Sample()
        named = {"Answer": worst}
        if True in first and False in first:
            named = {"Passing": first[True], "Failing": worst}
        passes = count(samples)
        record = f"passed {passes}" if passes.total > 1 else ""
        return ShownCase(run, case, record, differences(named.get("Passing"), worst, run), named)

    return list(map(shown, cases))


def grouped(cases: Sequence[ShownCase]) -> list[Group]:
    """By how they failed. Those with a must-pass case come first, and then the largest."""
    keys = [(_how(shown), _wrong_answer(shown)) for shown in cases]
    times, groups = Counter(keys), defaultdict(list)
    for shown, (how, wrong) in zip(cases, keys, strict=True):
        groups[f"{how}, {wrong}" if wrong and times[how, wrong] >= MIN_ALIKE else how].append(shown)
    found = (Group(how, members) for how, members in groups.items())
    return sorted(found, key=lambda g: (not any(s.case.must_pass for s in g.cases), -len(g.cases)))


def varied(cases: Sequence[ShownCase]) -> list[ShownCase]:
    """Must-pass cases first, and then one from each group in turn, for a view that shows few."""
    turns = {s.case.id: at for group in grouped(cases) for at, s in enumerate(group.cases)}
    return sorted(cases, key=lambda shown: (not shown.case.must_pass, turns[shown.case.id]))


def _how(shown: ShownCase) -> str:
    if not shown.reasons:
        return "Failed"
    if (first := shown.reasons[0]).is_problem:
        return quoted(first.check)
    return f"Failed {listed([reason.check for reason in shown.reasons])}"


def _wrong_answer(shown: ShownCase) -> str:
    if not shown.reasons or shown.reasons[0].is_problem:
        return ""
    if shown.run.target.is_harness:
        said = (shown.reasons[0].reason or "").strip().partition("\n")[0]
        return f"saying {quoted(said)}" if said else ""
    if shown.got:
        return f"answering {quoted(shown.got.line(60))}" if len(shown.got.plain) <= 60 else ""
    return "with an empty reply" if shown.run.has_text else ""
