"""A case's answers, each with its result, what was expected, and why it failed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dashboard.markup import Html, fields, fold, join, muted, pill, tag
from regress.records.base import as_text
from regress.records.case import TOOL_RESULT, CaseResult, Sample, column_key
from regress.records.drafted import list_marks
from regress.records.items import item_of
from regress.records.run import Run
from regress.records.words import plural
from regress.report.differences import find_differences
from regress.report.shown_cases import ASSERTED_COLUMNS, holds_test_code
from regress.report.text import answer, diff, style, transcript

_ONE_COLUMN = re.compile(r"\{\{\s*(\w+)\s*\}\}")


class Reason(NamedTuple):
    # Such as "Label failed".
    what: str
    expected: answer.Answer
    # The part of the answer that the check read, unless that was all of it.
    read: answer.Answer
    why: str
    # Whether `expected` is the code of a harness's assertion, in place of an answer.
    is_code: bool = False

    def line(self, most: int) -> str:
        parts = (
            [f"expected {self.expected.line(most)}"] if self.expected and not self.is_code else []
        )
        parts += [f"got {self.read.line(most)}"] if self.read and not self.why else []
        said = ": ".join(filter(None, [self.what, ", ".join(parts)]))
        sentences = filter(None, [said, style.clip(self.why, most)])
        return " ".join(s if s.endswith((".", "?", "!", "…")) else f"{s}." for s in sentences)


def find_reasons(sample: Sample, case: CaseResult, run: Run) -> list[Reason]:
    """Lists why an answer failed. The list is empty for one that passed."""
    found = []
    for difference in find_differences(None, sample, run):
        what, expected = style.title(difference.check).rstrip("."), difference.expected
        if difference.is_problem:
            expected = expected or describe_expected(case, run)
        elif item_of(difference.check):
            what = f"{difference.check} {difference.outcome}"
        else:
            what += f" {difference.outcome}"
            expected = expected or _find_expected(case, run).get(difference.check)
            expected = expected or _read_other_columns(case, run)
        read = answer.of_value(difference.part_after)
        if _is_its_only_field(read, answer.of_sample(sample)):
            read = answer.Answer()
        is_code = holds_test_code(run) or (run.target.is_harness and not case.get("expected"))
        why = difference.reason or ""
        found.append(Reason(what, answer.of_value(expected), read, why, is_code))
    return found


def _is_its_only_field(read: answer.Answer, whole: answer.Answer) -> bool:
    return len(whole.parts) == 1 and whole.parts[0].parts == read.parts


def write_reasons(sample: Sample, case: CaseResult, run: Run, most: int) -> list[str]:
    return [reason.line(most) for reason in find_reasons(sample, case, run)]


def describe_expected(case: CaseResult, run: Run) -> str:
    """Says what the checks expect of a case, with a line for each if there are several."""
    by_check = _find_expected(case, run)
    if len(by_check) > 1:
        return "\n".join(f"{style.title(name)}: {text}" for name, text in by_check.items())
    return next(iter(by_check.values()), "") or _read_other_columns(case, run)


def _find_expected(case: CaseResult, run: Run) -> dict[str, str]:
    """Finds what each check expects. A score keeps only the start, so the cell is preferred."""
    found = {}
    for check in run.checks:
        column = _ONE_COLUMN.fullmatch(as_text(check.settings.get("expected")))
        cell = as_text(case.get(column[1])) if column else ""
        scores = (sample.scores.get(check.name) for sample in case.samples)
        stated = next((score.expected for score in scores if score and score.expected), "")
        if cell and check.settings.get("negate"):
            cell = f"not: {cell}"
        if text := cell or stated:
            found[check.name] = text
    return found


def _read_other_columns(case: CaseResult, run: Run) -> str:
    """Returns the cells that only checks read, for checks that do not say what they expect."""
    said = set(map(column_key, ["id", *run.input_columns, *case.slices]))
    columns = ASSERTED_COLUMNS[::-1] if run.target.is_harness else run.columns
    columns = [column for column in columns if not column.startswith(column_key(TOOL_RESULT))]
    cells = {
        c: text for c in columns if column_key(c) not in said and (text := as_text(case.get(c)))
    }
    return as_text(cells) if len(cells) > 1 else next(iter(cells.values()), "")


class Side(NamedTuple):
    name: str
    sample: Sample
    # The run that holds it, and the case as that run has it.
    run: Run
    case: CaseResult
    # Said in place of "passed" or "failed", with its tone.
    result: tuple[str, str] | None = None

    @property
    def answer(self) -> answer.Answer:
        return answer.of_sample(self.sample, self.run)


def draw_sides(shown: Sequence[Side]) -> Html:
    """Draws one answer, or two with what differs marked."""
    return tag("div.sides", *map(_draw_side, shown, draw_answers(shown)))


def draw_answers(shown: Sequence[Side]) -> Sequence[Html]:
    """Draws each answer, or its whole transcript if any of them took several steps."""
    if transcript.has_steps(samples := [side.sample for side in shown]):
        drawn = transcript.draw(samples)
    elif len(shown) == 2:
        drawn = list(diff.AnswerPair(shown[0].answer, shown[1].answer).html())
    else:
        drawn = [side.answer.html() for side in shown]
    return [join([x, answer.draw_raw(sample)]) for x, sample in zip(drawn, samples, strict=True)]


def _draw_side(side: Side, written: Html) -> Html:
    passed = side.sample.passed
    usual = {True: ("passed", "good"), False: ("failed", "bad"), None: ("not scored", "plain")}
    word, tone = side.result or usual[passed]
    title = tag(
        "div",
        muted(f"{answer.name_side(side.name, side.sample)}: "),
        tag(f"span.delta.{tone}", word),
    )
    said = written if side.run.has_text else None
    return tag(f"div.side.{tone}", title, said, draw_reasons(side.sample, side.case, side.run))


def draw_reasons(sample: Sample, case: CaseResult, run: Run) -> Html:
    """Draws why an answer failed, and what the judges that passed it said."""
    failed = [
        tag(
            "div.why",
            tag("div.what", reason.what),
            fields(
                (name, shown.html())
                for name, shown in (
                    ("The test" if reason.is_code else "Expected", reason.expected),
                    ("Got", reason.read),
                    ("Because", answer.of_value(reason.why)),
                )
                if shown
            ),
        )
        for reason in find_reasons(sample, case, run)
    ]
    graded = {c.name for c in run.checks if c.type == "judge" or c.is_preference or c.mean}
    remarks, items = [], []
    for name, score in sample.scores.items():
        if score.passed and score.reason and item_of(name):
            items.append((item_of(name), answer.of_value(score.reason).html()))
        elif score.passed and score.reason and name in graded:
            remarks.append((style.title(name), answer.of_value(score.reason).html()))
    drawn = [tag("div.why.muted", fields([remark])) for remark in remarks]
    if items:
        drawn.append(tag("div.why.muted", fold(f"{plural(len(items), 'item')} met", fields(items))))
    return join([*failed, *drawn])


def draw_case_marks(case: CaseResult) -> list[Html]:
    return [pill(mark.capitalize(), "wary") for mark in list_marks(case)]
