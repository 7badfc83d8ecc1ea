"""Choosing a golden set's input and expected columns, or saying why that cannot be done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from unicodedata import normalize

from regress.prompt.messages import is_content, is_conversation
from regress.records.base import as_text
from regress.records.case import column_key
from regress.records.errors import UsageError
from regress.records.words import listed

MAX_LABELS, MAX_LABEL_LENGTH, MAX_SLICES = 200, 60, 3
# What `--expected` takes for a golden set that has no right answers.
NO_COLUMN = "none"

# Each pattern is matched against a column's whole name, in snake case.
_INPUT = re.compile(
    r"((user|customer|input|test|raw|email|ticket|review|source)_)?"
    r"(input|question|query|prompt|text|message|request|utterance|instruction|problem|body|"
    r"conversation)s?(_text)?|input_\w+"
)
_PART_OF_THE_INPUT = re.compile(
    r"(\w+_)?(subject|title|headline|body|content|context|passage|document|article|paragraph|"
    r"choice|option|ending|history|premise|hypothesis|schema|table|image|photo|attachment)s?"
    r"(_?\w)?|[a-d]"
)
_SETTING = re.compile(
    r"(\w+_)?(settings?|config|configuration|params|parameters|kwargs|metadata|meta|model|"
    r"provider|temperature|seed|tokens|version|template|timeout|latency|cost|ms)|"
    r"system(_prompt|_message|_instructions?)?"
)
_ABOUT_THE_CASE = re.compile(
    r"(\w+_)?(id|uuid|idx|index|name|topic|tag|note|comment|source|difficulty|date|timestamp|user|"
    r"type|split|language|lang|locale|level|domain|url|length|author)s?|created_at|description"
)
_RIGHT = r"(expected|ideal|gold|golden|correct|true|reference|ref|target|ground_?truth|gt)"
# Such a column is a note beside a plainer input, and is the input where there is none.
_NOTE_OR_INPUT = re.compile(r"comment|description|source|user")
# The surest names come first. Beside `ground_truth`, an `answer` is what some model once said.
_ANSWERS = (
    re.compile(
        rf"{_RIGHT}(_(answer|output|response|result|label|text|completion|category|class|intent)s?)?"
        r"|(expected|ideal|ground_truth)_\w+|answer_key"
    ),
    re.compile(r"(final_|best_)?(answer|label)s?|(canonical_)?solution"),
    re.compile(r"outputs?|completion"),
)
# Such a column is the answer of a classifier, and only a grouping for any other prompt.
_CLASS = re.compile(r"category|class|classification|intent|sentiment")
_MAY_GIVE_THE_ANSWER_AWAY = re.compile(
    rf"{_RIGHT}_\w+|(\w+_)?(answer|output|response|reply|solution|label|explanation|rationale|"
    r"rubric|assistant|chosen|rejected|criteria|assert|assertion|prediction|score)s?(_\w+)?"
)
_NOT_THE_WORDS_OF_AN_ANSWER = re.compile(
    r"\w+_(source|doc|document|context|chunk|citation|id|url|file|length|format|type|count|step|"
    r"pattern|regex|score)s?"
)
_PHRASES = re.compile(
    r"(\w+_)?(key_?words?|phrases|substrings?|terms|contains?|includes?|mentions?)"
)
# With no word such as "expected", keywords may only describe the case.
_TAGS = re.compile(r"key_?words?|terms")
_BANNED = re.compile(r"(\w+_)?(not|no|never|forbidden|banned|excluded?|prohibited|avoid)(_\w+)?")
_TOOLS = re.compile(r"(\w+_)?(tools?|function_calls?|functions|trajectory)(_\w+)?")
_ASSERTION = re.compile(
    r"(not-)?(i?contains(-[a-z]+)?|equals|starts-with|regex|javascript|python|fn|eval|grade|"
    r"llm-rubric|similar|levenshtein|factuality|model-graded-[a-z]+|g-eval)(\([\d.]+\))?:"
    r"|(not-)?(is|contains)-(json|xml|sql|html|refusal)\b|file://"
)
_ASKS_FOR_A_CLASS = re.compile(r"classif|categori[sz]|\blabel", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    # One for each case. None where a case lacks the column.
    cells: Sequence[Any] = ()

    @property
    def key(self) -> str:
        return column_key(self.name)

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.name)
        return bool(pattern.fullmatch(column_key(spaced).strip("_")))

    @cached_property
    def texts(self) -> list[str]:
        """The cells that are not empty, as text."""
        return [text for text in map(_format_cell, self.cells) if text not in ("", "[]", "{}")]

    @property
    def gaps(self) -> int:
        return len(self.cells) - len(self.texts)

    @cached_property
    def labels(self) -> list[str]:
        """Its distinct values, if they are a few short ones rather than free text."""
        # `equals` takes `Billing` and `billing` for one label.
        found = sorted({normalize("NFKC", t).casefold(): t for t in self.texts[::-1]}.values())
        are_few = 2 <= len(found) <= min(MAX_LABELS, len(self.cells) / 2)
        are_plain = are_few and not (self.holds_objects or self.holds_phrases)
        return found if are_plain and max(map(len, found)) <= MAX_LABEL_LENGTH else []

    @cached_property
    def holds_objects(self) -> bool:
        """Whether it holds records, other than the messages of a chat."""
        cells = [c for c in self.cells if not (is_conversation(c) or is_content(c))]
        items = [item for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
        return any(isinstance(item, dict) or str(item).startswith('{"') for item in items)

    @property
    def holds_sentences(self) -> bool:
        # Some scripts put no spaces between words.
        return any(" " in text or not text.isascii() for text in self.texts)

    @property
    def holds_phrases(self) -> bool:
        return self.is_named(_PHRASES)

    @property
    def holds_banned_phrases(self) -> bool:
        return self.holds_phrases and self.is_named(_BANNED)

    @property
    def is_constant(self) -> bool:
        return len(self.texts) > 2 and len(set(self.texts)) == 1

    @property
    def is_numeric(self) -> bool:
        return all(re.fullmatch(r"(?i)[-+]?[\d.]+|true|false", text) for text in self.texts)

    @property
    def is_incidental(self) -> bool:
        """Whether it is empty, a setting or a note, and so neither an input nor an answer."""
        is_note = self.is_named(_ABOUT_THE_CASE) and not self.is_named(_ANSWERS[0])
        return not self.texts or is_note or self.is_named(_SETTING)

    @property
    def may_be_the_answer(self) -> bool:
        patterns = (*_ANSWERS, _MAY_GIVE_THE_ANSWER_AWAY, _CLASS, _PHRASES)
        return any(map(self.is_named, patterns)) or bool(self.why_not_comparable)

    @cached_property
    def why_not_comparable(self) -> str | None:
        """Says why an answer's text cannot be compared with it, if that is so."""
        if self.is_named(_TOOLS):
            return (
                f"`{self.name}` is about tool calls, and not the text of an answer. To test "
                "those, add `tools` and a `tool_call` check to the suite afterwards."
            )
        if found := next(filter(None, map(_ASSERTION.match, self.texts)), None):
            return (
                f"`{self.name}` holds promptfoo's assertions, such as `{found[0]}`, and not "
                "answers. To have promptfoo run them, name its config with `--config`."
            )
        return None


class Doubt(NamedTuple):
    """Stands in place of a choice that is left to the user."""

    reason: str


@dataclass(frozen=True)
class PromptFacts:
    """What a team's own prompt or function tells about the columns."""

    text: str = ""
    # The names in its placeholders.
    placed: Sequence[str] = ()
    # It writes the user's message itself, so no other column can be sent as that message.
    writes_the_turn: bool = False

    def places(self, column: Column) -> bool:
        return column.key in map(column_key, self.placed)


def read_columns(records: Sequence[dict[str, Any]]) -> list[Column]:
    """Lists a golden set's columns, other than `id` and `must_pass`."""
    names: dict[str, str] = {}
    for name in dict.fromkeys(name for record in records for name in record):
        names.setdefault(column_key(name), name)
    rows = [{column_key(name): cell for name, cell in record.items()} for record in records]
    return [
        Column(name, [row.get(key) for row in rows])
        for key, name in names.items()
        if key not in ("id", "must_pass")
    ]


def find_column(columns: Sequence[Column], name: str) -> Column:
    """Returns the column that the user named, which must hold something."""
    column = next((column for column in columns if column.key == column_key(name)), None)
    if column is None:
        raise UsageError(f"There is no column `{name}`. The columns are {_list(columns)}.")
    if not column.texts:
        raise UsageError(f"The column `{name}` is empty in every case. Name another.")
    return column


def find_expected(columns: Sequence[Column], name: str) -> Column | None:
    """Returns the column that the user named as the right answers, or None for `none`."""
    if name.lower() == NO_COLUMN:
        return None
    column = find_column(columns, name)
    if column.why_not_comparable:
        raise UsageError(f"{column.why_not_comparable} Name another column, or `{NO_COLUMN}`.")
    return column


def sort_inputs_first(names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: not Column(name).is_named(_INPUT))


def choose_inputs(columns: Sequence[Column], prompt: PromptFacts) -> list[Column] | Doubt:
    """Chooses the columns to send. The first is the case's input, and the prompt places the rest.

    It returns a doubt where another reading would send something else.
    """
    placed = [column for column in columns if prompt.places(column) and column.texts]
    placed.sort(key=lambda column: not column.is_named(_INPUT))
    if prompt.writes_the_turn and placed:
        return placed
    free = [c for c in columns if not (prompt.places(c) or c.is_incidental or c.may_be_the_answer)]
    worded = [c for c in free if not (c.holds_objects or c.is_numeric or c.is_constant)]
    named = [column for column in worded if column.is_named(_INPUT)]
    if placed and placed[0].is_named(_INPUT) and not named:
        return placed
    if placed and not named:
        if others := [column for column in worded if not column.labels]:
            return Doubt(f"The prompt places {_list(placed)}, and leaves out {_list(others)}.")
        return placed

    candidates = named
    # With no telling name, the input is the one column of sentences that nothing else explains.
    if not any(column.is_named(_INPUT) for column in free):
        notes = [column for column in columns if column.is_named(_NOTE_OR_INPUT)]
        candidates = [column for column in worded + notes if column.texts and not column.labels]
    if not (named or any(column.holds_sentences for column in candidates)):
        return Doubt("It is not clear which column is the input.")
    chosen = candidates[0]
    if any(is_conversation(cell) and cell[-1]["role"] == "assistant" for cell in chosen.cells):
        return Doubt(
            f"The conversations in `{chosen.name}` end with the answer. Give the file as `--logs` "
            "to have that turn left out."
        )
    rivals = candidates[1:] + [column for column in placed if column.is_named(_INPUT)]
    rivals += [c for c in free if c not in candidates and _is_part_of(c, chosen)]
    # A column with few values, or with many gaps, may be a setting that only sounds like an input.
    if chosen.labels or chosen.gaps > len(chosen.texts):
        rivals += [column for column in worded if column is not chosen and column not in rivals]
    if rivals:
        return Doubt(f"The input could be any or all of {_list([chosen, *rivals])}.")
    return [chosen, *placed]


def choose_expected(
    columns: Sequence[Column], inputs: Sequence[Column], prompt: PromptFacts | None
) -> Column | Doubt | None:
    """Chooses the column of right answers. None means that the golden set plainly has none.

    With no `prompt`, a starter prompt is written to suit the choice.
    """
    others = [c for c in columns if c not in inputs and not c.is_incidental]
    usable = [
        column
        for column in others
        if not (column.why_not_comparable or column.is_named(_NOT_THE_WORDS_OF_AN_ANSWER))
    ]
    for pattern in _ANSWERS:
        named = [c for c in usable if c.is_named(pattern) and not c.holds_phrases]
        if len(named) > 1:
            return Doubt(f"The right answer could be any of {_list(named)}.")
        if named:
            return _doubt_as_answer(named[0], prompt) or named[0]

    phrases = [c for c in usable if c.holds_phrases and not c.is_named(_TAGS)]
    classes = [c for c in usable if _is_what_the_prompt_picks(c, others, inputs, prompt)]
    if len(found := phrases + classes) == 1:
        return found[0]
    if why := next((c.why_not_comparable for c in others if c.why_not_comparable), None):
        return Doubt(why)
    unexplained = [column for column in others if not column.is_named(_PART_OF_THE_INPUT)]
    if prompt:
        notes = [c for c in columns if c not in inputs and c.is_incidental and c.labels]
        unexplained += [column for column in notes if _mentions(prompt.text, column.labels)]
    if unexplained:
        return Doubt(f"It is not clear whether the right answer is in {_list(unexplained)}.")
    return None


def choose_slices(
    columns: Sequence[Column], inputs: Sequence[Column], expected: Column | None
) -> list[Column]:
    def is_grouping(column: Column) -> bool:
        is_answer = column.may_be_the_answer and not column.is_named(_CLASS)
        return not (is_answer or column.is_named(_SETTING) or column.key.endswith("id"))

    found = [
        c for c in columns if c.labels and c not in inputs and (c is expected or is_grouping(c))
    ]
    return found[:MAX_SLICES]


def _is_part_of(column: Column, chosen: Column) -> bool:
    # An exam question's `subject` is a topic, where an e-mail's is a part of it.
    is_topic = column.key == "subject" and chosen.key in ("question", "problem")
    return column.is_named(_PART_OF_THE_INPUT) and not is_topic


def _doubt_as_answer(column: Column, prompt: PromptFacts | None) -> Doubt | None:
    """Doubts a column with an answer's name whose cells are not what a model would write."""
    if column.holds_objects and not column.is_named(_ANSWERS[0]):
        return Doubt(f"`{column.name}` holds records, which may not be what an answer looks like.")
    is_coded = column.labels and column.is_numeric and column.key not in ("answer", "expected")
    if prompt and is_coded and not _mentions(prompt.text, column.labels):
        return Doubt(f"`{column.name}` holds {listed(column.labels)}, which may only be codes.")
    return None


def _is_what_the_prompt_picks(
    column: Column, others: Sequence[Column], inputs: Sequence[Column], prompt: PromptFacts | None
) -> bool:
    if prompt and column.labels and not column.is_numeric and _mentions(prompt.text, column.labels):
        return len(others) == 1 or column.is_named(_CLASS)
    if not column.is_named(_CLASS):
        return False
    if prompt is None:
        return bool(column.labels) or [c.key for c in inputs] == ["text"]
    is_asked_for = _ASKS_FOR_A_CLASS.search(prompt.text) or _mentions(prompt.text, [column.name])
    return bool(is_asked_for) or (len(others) == 1 and [c.key for c in inputs] == ["text"])


def _mentions(text: str, words: Sequence[str]) -> bool:
    return all(re.search(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", text) for word in words)


def _format_cell(value: object) -> str:
    return (" or ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)).strip()


def _list(columns: Sequence[Column]) -> str:
    return listed([column.name for column in columns], 40)
