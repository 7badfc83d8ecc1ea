"""What every check shares: the part of the output it reads, its arguments, and negation."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from regress.answers.output import read_field
from regress.answers.reasoning import may_hold_a_tag, without_reasoning
from regress.checks.cells import fill_setting, is_empty, lists_nothing
from regress.checks.patterns import find
from regress.prompt.templates import TemplateError, columns_in
from regress.providers.connection import ApiName, Connection, checked_url
from regress.records.base import Settings, as_text
from regress.records.case import Case, Sample, Score
from regress.records.errors import UsageError
from regress.records.gate import RELATIVE_MEAN, MeanLimits
from regress.records.target import Target
from regress.targets.session import Session, Slot

MAX_SHOWN_CHARACTERS = 10_000
EMPTY = "The answer is empty. If that can be right, give the check `allow_empty: true`."
# White space, invisible characters, a model's end tokens, and a fence or quotes around nothing.
_NOTHING = re.compile(r'(?:[\s\xad\u200b-\u200f\u2060\ufeff]|<\|\w+\|>|</s>|```(?:\w+\n)?|"")*+')


class NoAnswerError(Exception):
    """The output holds nothing for the check to read, which fails it."""

    def __init__(self, reason: str, actual: str | None = None) -> None:
        super().__init__(reason)
        self.actual = actual


@dataclass(frozen=True)
class Context:
    """What a check may need besides the answer."""

    session: Session
    connection: Connection
    folder: Path
    target: Target
    case: Case
    input: Any
    sample: Sample
    slot: Slot

    def answer(self, sample: Sample, wording: str = "") -> str:
        """Returns the output without a model's reasoning. A team's own code's is returned whole."""
        output = sample.output or ""
        is_a_models = self.target.is_prompt or self.target.is_recorded
        return without_reasoning(output, wording) if is_a_models else output


def checked_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from error
    return pattern


class Check(Settings):
    # The settings that may come from a column. An empty cell for the first skips the check.
    templated: ClassVar[tuple[str, ...]] = ()
    # Raised when a release changes how the same output scores, so that stored outputs are scored
    # again and the difference is not blamed on the provider.
    revision: ClassVar[int] = 3

    type: str
    name: str = ""
    """Shown in reports. By default, the field and the type."""
    field: str | None = None
    """A dotted path into a JSON output. By default, the whole text."""
    extract: Annotated[str, AfterValidator(checked_pattern)] | None = None
    """A regular expression. The check reads its last match, or the first group that matched."""
    negate: bool = False
    """Pass where the check would fail, and fail where it would pass."""
    allow_empty: bool = False
    """Score an empty answer like any other. By default it fails."""

    def columns(self) -> list[str]:
        return columns_in([getattr(self, name) for name in self.templated])

    def reads_whole_case(self) -> bool:
        return False

    def sources(self) -> list[str]:
        """Returns the files that the check's scores depend on."""
        return []

    def mean_limits(self) -> MeanLimits | None:
        return None

    def relative_mean_limits(self) -> MeanLimits | None:
        return None

    def arguments(self, case: Case) -> dict[str, Any] | None:
        """Fills the check's settings from a case, or returns None if it is skipped on that case.

        Raises ValueError for a cell that the check cannot use.
        """
        values = {name: fill_setting(getattr(self, name), case) for name in self.templated}
        if self.skips(values):
            return None
        return self.prepare(values)

    def skips(self, values: dict[str, Any]) -> bool:
        first = self.templated[0] if self.templated else None
        return bool(first and self._asks_nothing(first, values[first]))

    def _asks_nothing(self, name: str, value: Any) -> bool:
        """Whether a setting comes from cells, and they are all empty."""
        written = getattr(self, name)
        if isinstance(written, list) and written:
            return all(map(lists_nothing, value)) and all(map(columns_in, written))
        return self._is_empty_cell(value) and bool(columns_in(written))

    def _is_empty_cell(self, value: Any) -> bool:
        return is_empty(value)

    def prepare(self, values: dict[str, Any]) -> dict[str, Any]:
        """Turns the filled settings into arguments. Raises ValueError if they cannot be used."""
        return values

    def blind_spots(self, arguments: dict[str, Any], target: Target) -> Iterator[str]:
        """Yields each reason why the check, or a part of it, could never fail as it is written."""
        yield from ()

    def expectation(self, arguments: dict[str, Any]) -> str | None:
        """Says in a few words what passes. Returns None if another tool made the scores."""
        return None

    def allows_empty(self, context: Context) -> bool:
        """Whether the check says that an empty answer can be right for the context's case."""
        arguments = self._arguments_for(context)
        return arguments is not None and (self.allow_empty or self._asks_for_empty(arguments))

    def _asks_for_empty(self, arguments: dict[str, Any]) -> bool:
        return False

    def _needs_text(self, sample: Sample) -> bool:
        """Whether empty text is no answer at all. A reply that is only a tool call is one."""
        return not sample.calls_in_its_answer

    def expected_text(self, arguments: dict[str, Any]) -> str:
        prefix = "not: " if self.negate else ""
        return shown(f"{prefix}{self.expectation(arguments)}")

    async def apply(self, context: Context) -> Score | None:
        """Scores the context's sample, or returns None if the check is skipped on this case.

        A failed score always says both what was expected and what came.
        """
        if (arguments := self._arguments_for(context)) is None:
            return None
        answer: Any = context.sample.output or ""
        try:
            answer = await self._read_answer(context.sample, arguments, context)
            score = await self.score(answer, arguments, context)
        except NoAnswerError as missing:
            # Negation does not turn a missing answer into a right one.
            score = Score(passed=False, reason=str(missing), actual=missing.actual)
        else:
            score.passed = score.passed != self.negate
        if self.expectation(arguments) is None:
            return score
        if not score.passed or self._always_says_expected(arguments):
            score.expected = self.expected_text(arguments)
        if not score.actual and (self.field or self.extract or not score.passed):
            is_part = answer != (context.sample.output or "")
            score.actual = shown_part(answer) if is_part else shown_reply(context.sample)
        return score

    def score_failed_reply(self, context: Context) -> Score | None:
        """Returns the score of a reply that failed before any check could read it."""
        arguments = self._arguments_for(context)
        if arguments is None or self.expectation(arguments) is None:
            return None
        expected, actual = self.expected_text(arguments), shown_reply(context.sample)
        return Score(passed=False, expected=expected, actual=actual)

    def name_scores(self, score: Score, context: Context) -> dict[str, Score]:
        """Returns the scores to store, by name. Each is gated by itself."""
        return {self.name: score}

    @abstractmethod
    async def score(self, answer: Any, arguments: dict[str, Any], context: Context) -> Score: ...

    def _always_says_expected(self, arguments: dict[str, Any]) -> bool:
        return True

    def _case(self, context: Context) -> Case:
        return context.session.images.as_typed(context.case)

    def _arguments_for(self, context: Context) -> dict[str, Any] | None:
        """Returns the arguments for the context's case. A broken template is a UsageError."""
        try:
            return self.arguments(self._case(context))
        except TemplateError as error:
            raise UsageError(f"Case {context.case.id!r}, check `{self.name}`: {error}.") from None

    def _wording(self, arguments: dict[str, Any], context: Context) -> str:
        """Returns the check's own words. Reasoning is kept in the answer if they name its tag."""
        return as_text([self.extract, arguments])

    async def _read_answer(
        self, sample: Sample, arguments: dict[str, Any], context: Context
    ) -> Any:
        """Returns the part of the output that the check reads, or raises NoAnswerError."""
        answer: Any = sample.output or ""
        if may_hold_a_tag(answer):
            answer = context.answer(sample, self._wording(arguments, context))
        if self.field:
            try:
                answer = read_field(answer, self.field)
            except (ValueError, LookupError):
                raise NoAnswerError(f"The output has no JSON field {self.field}.") from None
        if self.extract:
            answer = await find(context.session, self.extract, as_text(answer), last=True)
            if answer is None:
                raise NoAnswerError(f"Nothing in the output matches {self.extract}.")
        is_blank = answer is None or (isinstance(answer, str) and _NOTHING.fullmatch(answer))
        # Silence breaks no ban and no upper limit, and a judge finds no fault in it.
        if is_blank and not self.allow_empty and self._needs_text(sample):
            raise NoAnswerError(EMPTY, shown_part(answer))
        return answer


class ListCheck(Check):
    """A check whose first setting is one value or a list of them, so that `[]` asks nothing."""

    def _is_empty_cell(self, value: Any) -> bool:
        return lists_nothing(value)


def _limits_or_false(given: object) -> object:
    """Chooses the form first, so that a mistake is explained once and not for each form."""
    if isinstance(given, dict):
        return MeanLimits.model_validate(given)
    if given is None or given is False or isinstance(given, MeanLimits):
        return given
    raise ValueError("write limits such as {warn: 0.25, fail: 0.5}, or false")


MeanSetting = Annotated[MeanLimits | Literal[False] | None, BeforeValidator(_limits_or_false)]


class Graded(Check):
    """A check whose scores have a value, the mean of which can be gated."""

    # None where the scale is not known. The default is then relative to the base's mean.
    default_mean: ClassVar[MeanLimits | None] = None

    mean: MeanSetting = None
    """How far its mean value may fall, such as `{warn: 0.25, fail: 0.5}`. False sets no limit."""

    @model_validator(mode="after")
    def _higher_is_better(self) -> Self:
        if self.negate and self.mean:
            raise ValueError("`mean` cannot be used together with `negate`. Remove one of them")
        return self

    def mean_limits(self) -> MeanLimits | None:
        return None if self.negate or self.mean is False else self.mean or self.default_mean

    def relative_mean_limits(self) -> MeanLimits | None:
        has_no_other = self.mean is None and self.default_mean is None
        return RELATIVE_MEAN if has_no_other and not self.negate else None


class ModelCheck(Graded):
    """A check that asks a model."""

    model: str | None = None
    base_url: Annotated[str, AfterValidator(checked_url)] | None = None
    """The address of this check's model. By default, the suite's `base_url`."""
    api_key_env: str | None = None
    """The variable that holds the key for `base_url`."""
    api: ApiName | None = None
    """The API of the judge. By default, the suite's, or chat if the judge has its own address."""

    def connection(self, suites: Connection) -> Connection:
        connection = suites.elsewhere(self.base_url, self.api_key_env)
        return connection.through(self.api or connection.api)


def shown_part(answer: object) -> str:
    return "null" if answer is None else shown(answer) if as_text(answer).strip() else "(empty)"


def shown_reply(sample: Sample) -> str:
    calls = [f"{call.name}({call.arguments})" for call in sample.tool_calls or ()]
    return shown_part("\n".join(filter(None, [sample.output, *calls])))


def shown(value: object) -> str:
    """Returns the value as text, shortened to the length that a score may store."""
    text = as_text(value)
    return text if len(text) <= MAX_SHOWN_CHARACTERS else f"{text[:MAX_SHOWN_CHARACTERS]}…"
