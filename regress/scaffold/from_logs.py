"""Reading a log of requests, and making a golden set, a prompt and a suite's settings from it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from regress.answers.output import schema_problem
from regress.cases.conversations import ROLES, is_system
from regress.files.parsing import parse_json
from regress.prompt.images import convert_image_parts, url_in, with_url
from regress.prompt.messages import is_conversation
from regress.providers.apis.base import Message
from regress.records.base import as_text, fingerprint
from regress.records.errors import UsageError
from regress.records.words import plural

# Where loggers and batch files put a request's body.
_WRAPPERS = ("body", "request", "request_body", "params", "kwargs", "payload", "input", "inputs")
_TURN_KEYS = ("role", "content", "name", "tool_calls", "tool_call_id", "function_call")
_TEXT_PARTS = ("text", "input_text", "output_text")
INPUT, CONTEXT = "input", "context"
# Less than this in common is chance, and no shared prompt.
MIN_SHARED_CHARACTERS = 20
_PARAMS = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "reasoning_effort")
_PARAMS_LEFT = ("stop", "tool_choice", "functions", "reasoning", "thinking", "text")


@dataclass(frozen=True)
class LoggedRequest:
    system: str
    # The messages up to the point at which the model was to answer.
    turns: list[Message]
    # The rest of its body, such as the model and the tools.
    settings: dict[str, Any]


def with_texts(request: LoggedRequest, change: Callable[[Any], Any]) -> LoggedRequest:
    """Applies `change` to each part of a request whose text may be written to a file."""
    written = {
        key: change(request.settings[key])
        for key in ("tools", "response_format")
        if key in request.settings
    }
    return LoggedRequest(change(request.system), change(request.turns), request.settings | written)


class _UnusableError(Exception):
    """Says why a line is left out, in words that follow a count of lines."""


def read_log(text: str, place: str) -> tuple[list[LoggedRequest], list[str]]:
    """Returns a log's requests, and a sentence for each kind of line that is left out."""
    first: dict[str, str] = {}
    requests, skipped = [], Counter[str]()
    for where, entry in _split_entries(text, place):
        try:
            requests.append(_read_request(entry))
        except _UnusableError as why:
            first.setdefault(str(why), where)
            skipped[str(why)] += 1
    said = [
        f"Left out {plural(n, 'line')} {why} (first at {first[why]})." for why, n in skipped.items()
    ]
    if not requests:
        wanted = 'Each line must be like {"messages": [{"role": "user", "content": "..."}]}.'
        raise UsageError(" ".join([f"{place} has no request to use.", wanted, *said]))
    return requests, said


def _split_entries(text: str, place: str) -> list[tuple[str, Any]]:
    with suppress(UsageError):
        whole = parse_json(text, place)
        entries = whole if isinstance(whole, list) and not is_conversation(whole) else [whole]
        return [(f"entry {number}", entry) for number, entry in enumerate(entries, 1)]
    # Not splitlines(), which also breaks at U+2028 inside a string.
    return [(f"line {n}", line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]


def _read_request(entry: Any) -> LoggedRequest:
    if isinstance(entry, str) and (entry := _parse_or_none(entry)) is None:
        raise _UnusableError("with broken JSON")
    if (body := _find_body(entry)) is None:
        raise _UnusableError("with no `messages`")
    turns = [_read_turn(turn) for turn in body["messages"]]
    opening = list(takewhile(is_system, turns))
    given = [_read_content(body.get("system") or body.get("instructions") or "")]
    system = "\n\n".join(filter(None, map(as_text, given + [t["content"] for t in opening])))
    turns = turns[len(opening) :]
    # A fine-tuning example ends with the answer.
    while turns and turns[-1]["role"] == "assistant":
        turns.pop()
    if not any(turn["role"] == "user" and turn["content"] for turn in turns):
        raise _UnusableError("with no message from a user")
    read = ("messages", "input", "system", "instructions")
    return LoggedRequest(system.strip(), turns, {k: v for k, v in body.items() if k not in read})


def _parse_or_none(text: str) -> Any:
    with suppress(UsageError):
        return parse_json(text, "")
    return None


def _find_body(entry: Any) -> dict[str, Any] | None:
    """Finds the request's body in a log entry.

    Some loggers wrap it, or keep it as a string of JSON.
    """
    entry = _parse_or_none(entry) if isinstance(entry, str) else entry
    if is_conversation(entry):
        return {"messages": entry}
    if not isinstance(entry, dict):
        return None
    for key in ("messages", "input"):
        turns = _parse_or_none(entry[key]) if isinstance(entry.get(key), str) else entry.get(key)
        if is_conversation(turns):
            return entry | {"messages": turns}
    if isinstance(entry.get("input"), str) and "instructions" in entry:
        return entry | {"messages": [{"role": "user", "content": entry["input"]}]}
    bodies = (_find_body(entry[key]) for key in _WRAPPERS if key in entry)
    return next(filter(None, bodies), None)


def _read_turn(turn: Message) -> Message:
    if (role := as_text(turn["role"]).strip().lower()) not in ROLES:
        raise _UnusableError("with a `role` that the chat format lacks")
    kept = {key: turn[key] for key in _TURN_KEYS if turn.get(key)}
    content = _read_content(turn.get("content"))
    return kept | {"role": role, "content": content or (None if "tool_calls" in kept else "")}


def _read_content(content: Any) -> str | list[dict[str, Any]]:
    if not isinstance(content, list):
        return text if (text := as_text(content)).strip() else ""
    parts = [_read_part(part) for part in convert_image_parts(content)]
    return parts if any(map(url_in, parts)) else "\n".join(part["text"] for part in parts)


def _read_part(part: Any) -> dict[str, Any]:
    kind = part.get("type") if isinstance(part, dict) else None
    if isinstance(part, str) or kind in _TEXT_PARTS:
        return {"type": "text", "text": as_text(part.get("text") if kind else part)}
    if kind in ("image_url", "input_image"):
        image = {"type": "image_url", "image_url": part.get("image_url")}
        if (url := url_in(image) or "").startswith(("http://", "https://", "data:image/")):
            return with_url(image, url)
    raise _UnusableError("with content that is neither text nor an `image_url`")


@dataclass(frozen=True)
class DerivedSuite:
    cases: list[dict[str, Any]]
    # A template, or nothing if the requests have no system message.
    prompt: str
    model: str | None
    params: dict[str, Any]
    tools: list[dict[str, Any]]
    schema: dict[str, Any] | None
    # What was assumed or left out.
    said: list[str]


def derive_suite(requests: Sequence[LoggedRequest], *, has_prompt: bool) -> DerivedSuite:
    """Makes cases, a prompt and settings from logged requests.

    With `has_prompt`, the team's own prompt stands in for every system message.
    """
    prompt, contexts, said = ("", {}, []) if has_prompt else _infer_prompt(requests)
    cases: dict[str, dict[str, Any]] = {}
    for request in requests:
        context = {CONTEXT: contexts[request.system]} if contexts else {}
        id_ = fingerprint([context, [_reduce_turn(turn) for turn in request.turns]])[:12]
        cases.setdefault(id_, {"id": id_, INPUT: choose_input(request.turns), **context})
    repeats = len(requests) - len(cases)
    summary = f"Made {plural(len(cases), 'case')} of {plural(len(requests), 'request')}"
    said.insert(0, summary + (f", without {plural(repeats, 'repeat')}." if repeats else "."))

    models = Counter(m for r in requests if isinstance(m := r.settings.get("model"), str) and m)
    model = models.most_common(1)[0][0] if models else None
    params = {
        key: value for key in _PARAMS if (value := _find_majority_value(requests, key)) is not None
    }
    if "max_completion_tokens" in params:
        params.pop("max_tokens", None)
    offered = [t for r in requests if isinstance(ts := r.settings.get("tools"), list) for t in ts]
    tools = {name: tool for tool in offered if (name := _get_nested(tool, "function", "name"))}
    schema = _get_nested(_find_majority_value(requests, "response_format"), "json_schema", "schema")
    schema = schema if isinstance(schema, dict) and not schema_problem(schema) else None

    carried = {*params, *(["response_format"] if schema else [])}
    if all(_get_nested(tool, "function", "name") for tool in offered):
        carried.add("tools")
    keys = (*_PARAMS, *_PARAMS_LEFT, "response_format", "tools")
    if left := [k for k in keys if k not in carried and any(r.settings.get(k) for r in requests)]:
        names = ", ".join(f"`{key}`" for key in left)
        said.append(f"The suite leaves out the requests' {names}. Add to it what you need.")
    if len(models) > 1:
        said.append(f"The requests name {len(models)} models. Check the suite's `model`.")
    return DerivedSuite(
        cases=list(cases.values()),
        prompt=prompt,
        model=model,
        params=params,
        tools=list(tools.values()),
        schema=schema,
        said=said,
    )


def _infer_prompt(requests: Sequence[LoggedRequest]) -> tuple[str, dict[str, str], list[str]]:
    """Makes a template from the system messages.

    Also returns what each of them puts in the template, if anything, and sentences about what was
    assumed.
    """
    systems = Counter(request.system for request in requests if request.system)
    if not systems:
        return "", {}, ["The requests have no system message, so the prompt is only a starter."]
    usual, count = systems.most_common(1)[0]
    start, end = _find_shared_ends(list(systems))
    if 2 * count <= systems.total() and len(start + end) >= MIN_SHARED_CHARACTERS:
        own = {system: system[len(start) : len(system) - len(end)] for system in systems}
        said = (
            "The system messages differ. What they share is the prompt, and the rest of each is "
            f"its case's `{CONTEXT}`."
        )
        return (
            f"{_escape_jinja(start)}{{{{ {CONTEXT} }}}}{_escape_jinja(end)}",
            own | {"": ""},
            [said],
        )
    said = (
        f"The prompt is the most common system message, which {count:,} of the requests had. "
        "The others get it too: remove any that belong to another prompt."
    )
    return _escape_jinja(usual), {}, [said] if count < len(requests) else []


def _find_shared_ends(texts: list[str]) -> tuple[str, str]:
    """Returns the words with which all the texts start, and those with which they all end."""
    words = [re.split(r"(\s+)", text) for text in texts]
    start = _find_shared_start(words)
    end = _find_shared_start([own[len(start) :][::-1] for own in words])
    return "".join(start), "".join(end[::-1])


def _find_shared_start(lists: list[list[str]]) -> list[str]:
    alike = takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))
    return [words[0] for words in alike]


def _escape_jinja(text: str) -> str:
    return re.sub(r"\{[{%]|\{\Z", lambda found: f"{{% raw %}}{found[0]}{{% endraw %}}", text)


def _reduce_turn(turn: Message) -> list[Any]:
    """Reduces a turn to what makes a case distinct, without spacing or the ids of tool calls."""
    calls = turn.get("tool_calls")
    called = [_get_nested(call, "function") for call in calls] if isinstance(calls, list) else calls
    return [turn["role"], as_text(turn["content"]).split(), called, turn.get("function_call")]


def choose_input(turns: list[Message]) -> Any:
    """Returns a case's turns, or just the text of a lone question, which is easier to edit."""
    is_plain = len(turns) == 1 and turns[0].keys() == {"role", "content"}
    content = turns[0]["content"]
    # Text that could be taken for JSON or for an image's name stays in its message.
    is_prose = isinstance(content, str) and not re.search(
        r"\A\s*[\[{]|\.\w+\s*\Z|://|;base64,", content
    )
    return content if is_plain and is_prose else turns


def _find_majority_value(requests: Sequence[LoggedRequest], key: str) -> Any:
    """Returns the value that most requests give a setting, if there is one."""
    values = [request.settings.get(key) for request in requests]
    usual, count = Counter(map(fingerprint, values)).most_common(1)[0]
    return next(v for v in values if fingerprint(v) == usual) if 2 * count > len(values) else None


def _get_nested(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
