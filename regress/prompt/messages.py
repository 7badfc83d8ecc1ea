"""A prompt and a case become chat messages."""

import json
from typing import Any, NamedTuple

from regress.prompt.cell_types import convert_cells
from regress.prompt.images import content_parts, has_images, url_in
from regress.prompt.includes import expand_includes, list_templates
from regress.prompt.templates import TemplateError, columns_in, render
from regress.prompt.turns import TURNS, split_turns
from regress.providers.apis.base import Message
from regress.records.base import as_text
from regress.records.case import Case, column_key
from regress.records.target import Prompt, Target

_ABSENT = object()


class UserTurn(NamedTuple):
    # As the case's `turns` has it. None if the message comes from another column.
    text: str | None
    # What is sent for it. The first turn's messages open with the prompt.
    messages: list[Message]


def messages_for(target: Target, case: Case) -> list[Message]:
    """Returns the messages of a sample's first request."""
    return turns_for(target, case)[0].messages if target.turns else _render_messages(target, case)


def turns_for(target: Target, case: Case) -> list[UserTurn]:
    """Lists what is sent before each of the model's replies to the user."""
    if not (column := target.turns):
        return [UserTurn(None, _render_messages(target, case))]
    cell = case.get(column)
    said = cell if isinstance(cell, list) else [cell] if cell else []
    if column_key(column) in map(column_key, _list_user_columns(target)):
        # Each turn takes the column's place in the user's message.
        others = {k: v for k, v in case.values.items() if column_key(k) != column_key(column)}
        each = (Case(id=case.id, values=others | {column: turn}) for turn in said or [""])
        first, *later = (_render_messages(target, one) for one in each)
        sent = [first, *([m for m in one if m.get("role") == "user"][-1:] for one in later)]
        return list(map(UserTurn, map(as_text, said or [""]), sent))
    turns = [
        UserTurn(as_text(turn), [_split_out_images({"role": "user", "content": turn})])
        for turn in said
    ]
    opening = _render_messages(target, case)
    if turns and opening[-1] == {"role": "user", "content": ""}:
        return [UserTurn(turns[0].text, opening[:-1] + turns[0].messages), *turns[1:]]
    return [UserTurn(None, opening), *turns]


def _list_user_columns(target: Target) -> list[str]:
    """Lists the columns that the user's message is made of."""
    if sends_input(target):
        return [target.input or ""]
    prompt = expand_includes(target.prompt)
    if prompt and prompt.messages:
        return columns_in([turn for turn in prompt.messages if turn.get("role") == "user"])
    return columns_in(prompt.user_prompt or prompt.system_prompt) if prompt else []


def _render_messages(target: Target, case: Case) -> list[Message]:
    used = convert_cells(prompt_templates(target.prompt), case)
    return [_split_out_images(turn) for turn in _build_turns(target, used)]


def _build_turns(target: Target, case: Case) -> list[Message]:
    prompt = expand_includes(target.prompt)
    if prompt is None:
        return _build_user_turn(target, case)
    if prompt.defaults:
        lacked = {k: v for k, v in prompt.defaults.items() if case.get(k, _ABSENT) is _ABSENT}
        case = Case(id=case.id, values=case.values | lacked)
    if (text := prompt.system_prompt or "").startswith(TURNS):
        turns = split_turns(render(text, case))
        return turns + (_build_user_turn(target, case) if sends_input(target) else [])
    if prompt.messages:
        messages = [message | _render_content(message, case) for message in prompt.messages]
        return messages + (_build_user_turn(target, case) if sends_input(target) else [])
    messages = []
    if prompt.system_prompt:
        messages.append({"role": "system", "content": render(prompt.system_prompt, case)})
    for number, example in enumerate(prompt.few_shot_examples or (), 1):
        try:
            messages += _build_example_turns(target, prompt, example)
        except TemplateError as error:
            raise TemplateError(f"few-shot example {number}: {error}") from error
    return messages + _build_user_turn(target, case)


def prompt_templates(prompt: Prompt | None) -> list[str]:
    if (prompt := expand_includes(prompt)) is None:
        return []
    # This runs for every case, and `texts_of` copies the prompt.
    plain = [text for text in (prompt.system_prompt, prompt.user_prompt) if text]
    return list_templates(prompt) if prompt.messages else plain


def prompt_columns(prompt: Prompt | None) -> list[str]:
    return columns_in(prompt_templates(prompt))


def sends_input(target: Target) -> bool:
    """Whether the `input` column is sent as the user's turn, since no template writes that turn."""
    prompt = expand_includes(target.prompt)
    if prompt and (prompt.system_prompt or "").startswith(TURNS):
        placed = map(column_key, prompt_columns(prompt))
        return bool(target.input) and column_key(target.input or "") not in placed
    if prompt and prompt.messages:
        user_turns = [message for message in prompt.messages if message.get("role") == "user"]
        return bool(target.input) and not columns_in(user_turns)
    return not (prompt and prompt.user_prompt)


def is_conversation(value: object) -> bool:
    turns = value if isinstance(value, list) else []
    return bool(turns) and all(isinstance(turn, dict) and "role" in turn for turn in turns)


def is_content(value: object) -> bool:
    """Whether a value is the parts of one message, with an image among them."""
    parts = value if isinstance(value, list) else []
    return any(map(url_in, parts)) and all(isinstance(p, dict) and "type" in p for p in parts)


def _split_out_images(turn: Message) -> Message:
    """Turns each image that a template placed in the user's text into a part of its own."""
    content = turn.get("content")
    if turn.get("role") != "user" or not has_images(content):
        return turn
    parts: list[Any] = []
    for part in content if isinstance(content, list) else [{"type": "text", "text": content}]:
        text = part.get("text") if isinstance(part, dict) else None
        parts += content_parts(text) if has_images(text) else [part]
    return turn | {"content": parts}


def _render_content(message: Message, case: Case) -> Message:
    content = message.get("content")
    if isinstance(content, list):
        parts = [_render_part(part, case) for part in content]
        # A case with an empty cell has no such image.
        return {"content": [part for part in parts if url_in(part) != ""]}
    return {} if content is None else {"content": render(as_text(content), case)}


def _render_part(part: Any, case: Case) -> Any:
    if isinstance(part, dict):
        return {key: _render_part(value, case) for key, value in part.items()}
    return render(part, case) if isinstance(part, str) else part


def _build_user_turn(target: Target, case: Case) -> list[Message]:
    if (prompt := expand_includes(target.prompt)) and prompt.user_prompt:
        return [{"role": "user", "content": render(prompt.user_prompt, case)}]
    value = case.get(target.input or "", _ABSENT)
    if value is _ABSENT:
        raise TemplateError(f"it has no {target.input!r}, which is the suite's `input`")
    if is_conversation(value):
        return list(value)
    if is_content(value):
        return [{"role": "user", "content": value}]
    if isinstance(value, list) and has_images(value):
        value = "\n".join(map(as_text, value))
    return [{"role": "user", "content": as_text(value)}]


def _build_example_turns(target: Target, prompt: Prompt, example: dict[str, Any]) -> list[Message]:
    asked = convert_cells([prompt.user_prompt or ""], Case(id="example", values=example))
    question = _build_user_turn(target, asked)
    inputs = {column_key(name) for name in [target.input or "", *columns_in(prompt.user_prompt)]}
    answer = {key: value for key, value in example.items() if column_key(key) not in inputs}
    if fields := (target.output_schema or {}).get("properties"):
        answer = {key: answer[key] for key in fields if key in answer}
    if not answer:
        raise TemplateError(f"it has no answer. Add {', '.join(fields or ['output'])}")
    is_plain = target.output_schema is None and len(answer) == 1
    content = as_text(*answer.values()) if is_plain else json.dumps(answer, ensure_ascii=False)
    return [*question, {"role": "assistant", "content": content}]
