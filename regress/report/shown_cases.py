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
from regress.report.differences import Difference, find_differences
from regress.report.listings import Listing
from regress.report.text import answer, diff, style, transcript
from regress.report.text.tags import join
from regress.report.view import Report

T = TypeVar("T")
NO_TEXT = "Inputs and answers are not shown, as this suite does not store their text."
# When at least this many cases give the same wrong answer, they get a group of their own.
MIN_ALIKE = 5
MAX_TRACE_LINES, MAX_SHORT_CHARACTERS = 20, 60
# Where promptfoo's and pytest's cases keep what they assert.
ASSERTED_COLUMNS = ("(assert)", "expected")


@dataclass(frozen=True)
class ShownCase:
    run: Run
    case: CaseResult
    # Such as "passed 6/6 before, 0/6 now". User text is marked as in a finding.
    record: str
    reasons: Sequence[Difference]
    # One or two samples, each under the name that views give it, such as "Before".
    samples: dict[str, Sample]

    @cached_property
    def input(self) -> answer.Answer:
        return answer.of_input(self.case, self.run)

    @cached_property
    def answers(self) -> "Sides":
        """The answers to show. There are none if each would only say that it has no text."""
        found = {name: answer.of_sample(s, self.run) for name, s in self.samples.items()}
        is_kept = self.run.has_text and not self.run.target.is_harness
        return Sides(found if is_kept or any(found.values()) else {})

    def draw_answers(self, most: int) -> dict[str, Markup]:
        """Draws each answer, or its whole transcript if any of them took several steps."""
        samples = list(self.samples.values())
        if transcript.has_steps(samples):
            drawn = dict(zip(self.samples, transcript.draw(samples, most), strict=True))
        else:
            drawn = self.answers.html(most)
        return {
            name: join([side, answer.draw_raw(self.samples[name], most)])
            for name, side in drawn.items()
        }

    def find_parting(self) -> tuple[int, "Sides"] | None:
        """Finds the step at which two transcripts part, unless only their last replies differ."""
        samples = list(self.samples.values())
        parting = transcript.has_steps(samples) and transcript.find_parting(samples)
        if not parting or all(len(sample.transcript) == parting.number for sample in samples):
            return None
        return parting.number, Sides(dict(zip(self.samples, parting.sides, strict=True)))

    def in_lines(self, most: int) -> list[str]:
        """Writes the case's reasons and answers as plain text."""
        lines = []
        for reason in self.reasons:
            said = [f"{name} {value.line(most)}" for name, value in self.values(reason).items()]
            label = f"{style.clip(reason.check, 120)} {reason.outcome}".strip()
            lines.append(f"{label}: {', '.join(said)}" if said else label)
            lines += [
                f"  {n.lower()}: {text}" for n, text in self.parts(reason).lines(most).items()
            ]
            if reason.reason and any(sample.crashed for sample in self.samples.values()):
                trace = reason.reason.splitlines()
                rest = len(trace) - MAX_TRACE_LINES
                trace[MAX_TRACE_LINES:] = [f"… {plural(rest, 'more line')}"] if rest > 0 else []
                lines += [f"  {style.printable(line)}" for line in trace]
            elif reason.reason:
                lines.append(f"  {reason.source}: {style.clip(reason.reason, most)}")
        return lines + [
            f"{name.lower()}: {text}" for name, text in self.answers.lines(most).items()
        ]

    def values(self, reason: Difference, *, is_brief: bool = True) -> dict[str, answer.Answer]:
        """Returns what the check expected, and the label or number that it read if it failed."""
        name, expected = "expected", answer.of_value(reason.expected)
        if not expected and self.run.target.is_harness:
            asserted = filter(None, (self.case.values.get(column) for column in ASSERTED_COLUMNS))
            expected = answer.of_value(next(asserted, None))
            name = "the test" if holds_test_code(self.run) else name
            # A test's whole code says less than the assertion that failed.
            if is_brief and reason.reason and "\n" in expected.plain:
                return {}
        found = {name: expected} if expected else {}
        if (part := _find_short_part(reason)) is not None:
            found["got" if reason.fails else "was"] = answer.of_value(part)
        return found

    def parts(self, reason: Difference) -> "Sides":
        """Returns what a check with `field` or `extract` read, if long answers would hide it."""
        longest = max((len(x.plain) for x in self.answers.answers.values()), default=0)
        if longest <= diff.AT_A_GLANCE or _find_short_part(reason) is not None:
            return Sides({})
        return self.read_by(reason)

    def read_by(self, reason: Difference) -> "Sides":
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

    def now(self, most: int) -> str:
        """Writes the last answer on one line, from where it differs from the other answer."""
        first = self.reasons[0] if self.reasons else None
        sides = self.read_by(first) if first and first.part_after is not None else self.answers
        return [*sides.lines(most).values()][-1] if sides else ""

    def gist(self, most: int) -> str:
        """Says what became of the case, in few enough words for a row."""
        if not self.reasons:
            return self.now(most)
        first = self.reasons[0]
        expected, is_short = answer.of_value(first.expected), len(self.got.plain) <= most
        if first.grades:
            return f"scored {first.grades}"
        if first.fails is False:
            return f"now {self.now(most)}" if self.answers else ""
        if first.reason and not (expected and is_short):
            return style.clip(first.reason, 2 * most)
        said = [f"expected {expected.line(most)}"] if expected else []
        return ", ".join(said + ([f"got {self.now(most)}"] if self.answers else []))


@dataclass(frozen=True)
class Sides:
    """Up to two answers by name. With two, every way of writing them shows where they differ."""

    answers: dict[str, answer.Answer]

    def __bool__(self) -> bool:
        return bool(self.answers)

    def html(self, most: int) -> dict[str, Markup]:
        return self._each(diff.AnswerPair.html, answer.Answer.html, most)

    def markdown(self, most: int) -> dict[str, str]:
        return self._each(diff.AnswerPair.markdown, answer.Answer.markdown, most)

    def lines(self, most: int) -> dict[str, str]:
        return self._each(diff.AnswerPair.lines, answer.Answer.line, most)

    def _each(
        self,
        both: Callable[[diff.AnswerPair, int], Sequence[T]],
        one: Callable[[answer.Answer, int], T],
        most: int,
    ) -> dict[str, T]:
        if len(self.answers) != 2:
            return {name: one(only, most) for name, only in self.answers.items()}
        return dict(
            zip(self.answers, both(diff.AnswerPair(*self.answers.values()), most), strict=True)
        )


class Group(NamedTuple):
    # User text is marked as in a finding.
    how: str
    cases: list[ShownCase]


def holds_test_code(run: Run) -> bool:
    """Tells whether each case's `expected` is the source of a test, and not an answer."""
    return run.target.is_harness and run.target.settings.get("type") == "pytest"


def of_listing(report: Report, listing: Listing) -> list[ShownCase]:
    if (run := report.run) is None:
        return []
    shown = []
    for change in listing.changes:
        names = ["Before", "Now"]
        if listing.kind == "flaky":
            sides = zip(names, (change.before, change.after), strict=True)
            names = [f"{name}, {'passing' if s.passed else 'failing'}" for name, s in sides]
        samples = _name_sides(dict(zip(names, (change.before, change.after), strict=True)))
        reasons, record = listing.differences(change, run), listing.record_of(change)
        shown.append(ShownCase(run, report.cases[change.id], record, reasons, samples))
    return shown


def of_run(run: Run, cases: Sequence[CaseResult]) -> list[ShownCase]:
    """Prepares cases that have no baseline. One that both passed and failed shows both answers."""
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
        reasons = find_differences(named.get("Passing"), worst, run)
        return ShownCase(run, case, record, reasons, _name_sides(named))

    return list(map(shown, cases))


def group_by_failure(cases: Sequence[ShownCase]) -> list[Group]:
    """Groups cases by how they failed: groups with a must-pass case first, then the largest."""
    keys = [(_describe_failure(shown), _describe_wrong_answer(shown)) for shown in cases]
    times, groups = Counter(keys), defaultdict(list)
    common = {(how, wrong) for (how, wrong), n in times.items() if wrong and n >= MIN_ALIKE}
    # Below the group of one common wrong answer, a plain heading would seem to include that
    # group's cases. So the heading of the remaining cases says "in another way".
    rest = Counter(how for how, wrong in keys if (how, wrong) not in common)
    is_rest = {how for how, wrong in common if times[how, wrong] >= rest[how]}
    for shown, (how, wrong) in zip(cases, keys, strict=True):
        if (how, wrong) in common:
            groups[f"{how}, {wrong}"].append(shown)
        else:
            groups[f"{how} in another way" if how in is_rest else how].append(shown)
    found = (Group(how, members) for how, members in groups.items())
    return sorted(found, key=lambda g: (not any(s.case.must_pass for s in g.cases), -len(g.cases)))


def sort_for_variety(cases: Sequence[ShownCase]) -> list[ShownCase]:
    """Orders cases for a view that shows few: must-pass first, then one of each group in turn."""
    turns = {s.case.id: at for group in group_by_failure(cases) for at, s in enumerate(group.cases)}
    return sorted(cases, key=lambda shown: (not shown.case.must_pass, turns[shown.case.id]))


def _name_sides(samples: dict[str, Sample]) -> dict[str, Sample]:
    return {answer.name_side(name, sample): sample for name, sample in samples.items()}


def _find_short_part(reason: Difference) -> str | None:
    if reason.fails is None or reason.grades:
        return None
    part = reason.part_after if reason.fails else reason.part_before
    is_short = part is not None and len(part) <= MAX_SHORT_CHARACTERS and len(part.split()) <= 4
    return part if is_short else None


def _describe_failure(shown: ShownCase) -> str:
    if not shown.reasons:
        return "Failed"
    if (first := shown.reasons[0]).is_problem:
        return quoted(first.check)
    if first.fails is None:
        return f"Did worse on {quoted(first.check)}"
    *others, last = (reason.check for reason in shown.reasons)
    if 0 < len(others) < 5:
        return f"Failed {listed(others)} and {quoted(last)}"
    return f"Failed {listed([*others, last])}"


def _describe_wrong_answer(shown: ShownCase) -> str:
    if not shown.reasons or shown.reasons[0].is_problem:
        return ""
    if shown.run.target.is_harness:
        said = (shown.reasons[0].reason or "").strip().partition("\n")[0]
        return f"saying {quoted(said)}" if said else ""
    if shown.got:
        is_short = len(shown.got.plain) <= MAX_SHORT_CHARACTERS
        return f"answering {quoted(shown.got.line(MAX_SHORT_CHARACTERS))}" if is_short else ""
    return "with an empty reply" if shown.run.has_text else ""
