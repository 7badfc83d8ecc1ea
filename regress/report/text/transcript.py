"""The one way to show a conversation, or two from the first step where they part."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from markupsafe import Markup

from regress.records.case import Sample, Step
from regress.records.words import plural
from regress.report.text import answer
from regress.report.text.tags import fold, tag

_SPEAKERS = {"user": "User", "assistant": "Model"}


class Parting(NamedTuple):
    # Counted from 1.
    number: int
    # What each side did at that step.
    sides: list[answer.Answer]


def has_steps(samples: Sequence[Sample]) -> bool:
    return any(sample.steps for sample in samples)


def find_parting(samples: Sequence[Sample]) -> Parting | None:
    """Finds the first step at which two samples differ. A side with no reply has no steps."""
    if len(samples) != 2 or not all(map(_has_a_reply, samples)):
        return None
    for number, pair in enumerate(zip_longest(*(s.transcript for s in samples)), 1):
        sides = [answer.of_step(s) if s else answer.Answer(absence="It had ended") for s in pair]
        # Parsed arguments are compared, so that the spacing of their JSON makes no difference.
        if sides[0] != sides[1]:
            return Parting(number, sides)
    return None


def draw(samples: Sequence[Sample], most: int | None = None) -> list[Markup]:
    """Draws each sample's steps, in about `most` characters. Steps that two share are folded."""
    parting = find_parting(samples)
    return [_draw_one(sample, parting.number if parting else None, most) for sample in samples]


def _has_a_reply(sample: Sample) -> bool:
    return bool(sample.steps) or sample.output is not None


def _draw_one(sample: Sample, parting: int | None, most: int | None) -> Markup:
    if not _has_a_reply(sample):
        return answer.Answer(absence="No reply").html()
    steps = sample.transcript
    each = most and max(most // len(steps), answer.OPEN_CHARACTERS)
    drawn = [_draw_step(step, n, n == parting, each) for n, step in enumerate(steps, 1)]
    # The last step that they share stays in view, since both sides respond to it.
    if (shared := (parting or 0) - 2) > 0:
        drawn[:shared] = [fold(f"{plural(shared, 'step')} that both share", *drawn[:shared])]
    return tag("div.answer.transcript", *drawn)


def _draw_step(step: Step, number: int, is_parting: bool, most: int | None) -> Markup:
    remark = tag("b", " · first difference") if is_parting else None
    title = tag("div.speaker", f"{number}. {_SPEAKERS[step.role]}", remark)
    return tag(
        "div.step.parting" if is_parting else "div.step", title, answer.of_step(step).html(most)
    )
