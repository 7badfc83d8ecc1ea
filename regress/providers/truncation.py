"""Seeing from a reply's token count that the server cut the prompt short, as Ollama does."""

import re
from collections.abc import Iterator

from regress.answers.reasoning import without_reasoning
from regress.providers.apis.base import Usage
from regress.records.errors import CrashError

# Ollama keeps at least half of a context of 2,048. A lower count is some other kind of count.
_LEAST_KEPT_TOKENS = 1024
# Whole prompts have about four bytes a token, so few are worth counting word by word.
_BYTES_PER_TOKEN = 5
# A word, or two characters of a script that has no spaces. Each is at least about one token.
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf'[{_UNSPACED}]{{1,2}}|\w[^\s,:/=("{_UNSPACED}]*')
_LEAST_TOKENS_PER_WORD = 0.8
_TEXT_KEYS = ("system", "instructions", "messages", "input", "content", "text")


def require_whole_prompt(body: object, usage: Usage) -> None:
    """Raises CrashError if the server counted too few tokens to have read all of the request."""
    # Some gateways leave the cached tokens out of the input's count.
    counted = (usage.input or 0) + usage.cache_read + usage.cache_write
    if counted < _LEAST_KEPT_TOKENS:
        return
    text = " ".join(_texts_in(body))
    if len(text.encode(errors="replace")) <= _BYTES_PER_TOKEN * counted:
        return
    # A chat template drops the thinking that is written in a model's earlier replies.
    text = " ".join(map(without_reasoning, _texts_in(body)))
    if counted < _LEAST_TOKENS_PER_WORD * (words := len(_WORD.findall(text))):
        raise CrashError(
            "the server cut the prompt short, so raise its context size",
            f"It read {counted:,} tokens of a prompt of {words:,} words.",
        )


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    # A server may leave the thinking of earlier turns out of the prompt.
    elif isinstance(value, dict) and value.get("type") != "reasoning":
        for key in _TEXT_KEYS:
            yield from _texts_in(value.get(key))
