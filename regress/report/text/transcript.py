"""The one way to show a conversation, or two from the first step where they part."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from markupsafe import Markup

from regress.records.case import Sample, Step
from regress.records.words import plural
from regress.report.text import answer, diff
from regress.report.text.tags import fold, tag

_SPEAKERS = {"user": "User", "assistant": "Model"}
_ENDED = answer.Answer(absence="It had ended")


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
        sides = [answer.of_step(step, with_results=False) if step else _ENDED for step in pair]
        # Parsed arguments are compared, so that the spacing of their JSON makes no difference.
        if sides[0] != sides[1]:
            return Parting(number, sides)
    return None


def draw(samples: Sequence[Sample], most: int | None = None) -> list[Markup]:
    """Draws each sample's steps, in about `most` characters, and its last reply in as many.

    Of two samples, the steps that they share are folded, and their last replies are compared.
    """
    parting = find_parting(samples)
    ends = [answer.of_step(sample.transcript[-1]) for sample in samples]
    is_pair = len(samples) == 2 and all(map(_has_a_reply, samples))
    drawn = diff.AnswerPair(*ends).html(most) if is_pair else [end.html(most) for end in ends]
    return [
        _draw_steps(sample.transcript, end, parting.number if parting else 0, most)
        if _has_a_reply(sample)
        else answer.Answer(absence="No reply").html()
        for sample, end in zip(samples, drawn, strict=True)
    ]


def _has_a_reply(sample: Sample) -> bool:
    return bool(sample.steps) or sample.output is not None


def _draw_steps(steps: Sequence[Step], end: Markup, parting: int, most: int | None) -> Markup:
    each = most and max(most // len(steps), answer.OPEN_CHARACTERS)
    bodies = [*(answer.of_step(step).html(each) for step in steps[:-1]), end]
    drawn = []
    for number, (step, body) in enumerate(zip(steps, bodies, strict=True), 1):
        remark = tag("b", " · first difference") if number == parting else None
        title = tag("div.speaker", f"{number}. {_SPEAKERS[step.role]}", remark)
        drawn.append(tag("div.step.parting" if remark else "div.step", title, body))
    # The last step that they share stays in view, since both sides respond to it.
    if (shared := parting - 2) > 0:
        drawn[:shared] = [fold(f"{plural(shared, 'step')} that both share", *drawn[:shared])]
    return tag("div.answer.transcript", *drawn)
