"""A case, and what came of asking it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import is_
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import Field

from regress.records.base import CompactRecord, Record, as_text, fingerprint
from regress.records.items import check_of

# Before a tool's name, the column in which loading puts what that tool gives back.
TOOL_RESULT = "tool_results."


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """`Ground Truth (EN)` in a header is `ground_truth_en` in a template."""
    return re.sub(r"[\s_()\[\]?:./-]+", "_", name.strip().casefold().rstrip(")]?:."))


class Case(CompactRecord):
    id: str
    values: dict[str, Any] = Field(default_factory=dict)
    must_pass: bool = False

    def get(self, column: str, default: object = None) -> Any:
        if column in self.values:
            return self.values[column]
        key = column_key(column)
        return next((v for name, v in self.values.items() if column_key(name) == key), default)

    @property
    def own_values(self) -> dict[str, Any]:
        """Its columns, without those that loading adds for the tools."""
        return {name: v for name, v in self.values.items() if not name.startswith(TOOL_RESULT)}

    def fingerprint_of(self, columns: Iterable[str]) -> str:
        """Hashes only `columns`, so that editing a note does not make it another case."""
        return fingerprint({column_key(column): as_text(self.get(column)) for column in columns})


def slices_of(cases: Sequence[Case], columns: Sequence[str]) -> list[dict[str, str]]:
    """Each case's label in each column. `Hard` and `hard` are one slice, under one spelling."""
    typed = [{c: text for c in columns if (text := as_text(case.get(c)).strip())} for case in cases]
    spelling = {
        text.casefold(): text for text in sorted({t for row in typed for t in row.values()})
    }
    return [{column: spelling[text.casefold()] for column, text in row.items()} for row in typed]


class Score(CompactRecord):
    """One check's opinion of one output."""

    passed: bool
    value: float | None = None
    expected: str | None = None
    actual: str | None = None
    reason: str | None = None
    # For a pairwise check, a fingerprint of the answer that this one was judged against.
    against: str | None = None


class ToolCall(Record):
    name: str
    arguments: str


class StepCall(ToolCall):
    """A tool call in a conversation. It has no result if it was not answered by us."""

    result: str | None = None
    # The call was rejected, and the result says why.
    is_error: bool | None = None


class Step(Record):
    """One of the user's turns, or one of the model's replies, without its ids and reasoning."""

    role: Literal["user", "assistant"]
    text: str | None = None
    calls: list[StepCall] | None = None

    @classmethod
    def of(cls, text: str | None, calls: Iterable[ToolCall]) -> Self:
        """Builds the step for a model's reply."""
        made = [StepCall(name=call.name, arguments=call.arguments) for call in calls]
        return cls(role="assistant", text=text or None, calls=made or None)


class Sample(CompactRecord):
    """One output. It is scored, or it is errored and says nothing about quality."""

    passed: bool | None = None
    output: str | None = None
    tool_calls: list[ToolCall] | None = None
    # A conversation from its start to its last reply, or an application's replies that call tools.
    steps: list[Step] | None = None
    scores: dict[str, Score] = Field(default_factory=dict)
    # Why the output fails before any check looks at it, such as invalid JSON.
    failure: str | None = None
    error: str | None = None
    # The long form of either. Unlike them, it may quote the case or the output.
    detail: str | None = None
    crashed: bool | None = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    served_model: str | None = None
    # A fingerprint of the id that the endpoint gave its reply.
    reply_id: str | None = None
    # Of an observed application: its calls, and the models that its code asked to write.
    calls: int | None = None
    asked_for: list[str] | None = None
    cached: bool | None = None
    # A gateway gave it, or the verdict on it, from its cache, so it is no fresh sample.
    gateway_hit: bool | None = None
    # A secret was taken out of its output, tool calls or steps, so they are not what was scored.
    masked: bool | None = None
    # The reply's text began with reasoning, which was taken out of `output`.
    had_reasoning: bool | None = None

    @property
    def scored(self) -> bool:
        return self.passed is not None

    @property
    def used_no_tokens(self) -> bool:
        """Whether its reply counted zero tokens, as a hit in a gateway's cache may."""
        return self.output_tokens == 0 and not self.input_tokens

    def passes(self, check: str) -> bool | None:
        """Whether it passed that check or item. An output that no check could read fails all."""
        if self.passed is None or self.failure:
            return self.passed
        if score := self.scores.get(check):
            return score.passed
        items = [score.passed for name, score in self.scores.items() if check_of(name) == check]
        return all(items) if items else None

    @property
    def has_its_answer(self) -> bool:
        return not self.masked and (self.output is not None or bool(self.failure))

    @property
    def is_conversation(self) -> bool:
        """It has steps that we played ourselves, and not ones that were seen in an application."""
        return bool(self.steps) and self.calls is None

    @property
    def calls_in_its_answer(self) -> list[ToolCall]:
        """The calls in a model's last reply. Any others are steps on the way to the answer."""
        if self.calls is not None:
            return []
        return list((self.steps[-1].calls if self.steps else self.tool_calls) or ())

    @property
    def transcript(self) -> list[Step]:
        """Every step up to and including the answer, whatever the kind of target."""
        if self.calls is None:
            return self.steps or [Step.of(self.output, self.tool_calls or ())]
        # Earlier releases did not record which of an application's calls were made together.
        steps = self.steps or [Step.of(None, [call]) for call in self.tool_calls or ()]
        return [*steps, Step.of(self.output, ())]

    def without_text(self) -> "Sample":
        scores = {name: Score(passed=s.passed, value=s.value) for name, s in self.scores.items()}
        hidden = dict.fromkeys(("output", "tool_calls", "steps", "detail"))
        return self.model_copy(update={**hidden, "scores": scores})


class CaseResult(Case):
    fingerprint: str = ""
    # Whether a model drafted it. Its values say so too, but they may not be stored.
    drafted: bool | None = None
    slices: dict[str, str] = Field(default_factory=dict)
    samples: list[Sample] = Field(default_factory=list)

    def with_samples(self, samples: list[Sample]) -> "CaseResult":
        # Comparing records field by field would take longer than making the copy.
        is_same = len(samples) == len(self.samples) and all(map(is_, samples, self.samples))
        return self if is_same else self.model_copy(update={"samples": samples})

    @property
    def pass_rate(self) -> float | None:
        outcomes = [sample.passed for sample in self.samples if sample.passed is not None]
        return sum(outcomes) / len(outcomes) if outcomes else None


def mean_score(samples: Iterable[Sample], check: str) -> float | None:
    scores = (sample.scores.get(check) for sample in samples if sample.scored)
    values = [score.value for score in scores if score and score.value is not None]
    return fmean(values) if values else None
