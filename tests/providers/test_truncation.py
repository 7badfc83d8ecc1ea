"""A server that cuts a long prompt short, and says nothing."""

import pytest

from regress.providers.apis.base import Usage
from regress.providers.truncation import require_whole_prompt
from regress.records.errors import CrashError
from tests.support.project import make_cases

RULES = "Always answer the customer politely, and never guess. " * 500


def test_a_prompt_that_was_cut_short_is_not_scored(project, model):
    def respond(request):
        reply = model.respond(request)
        reply.body["usage"]["prompt_tokens"] = 2050
        return reply

    model.intercept = respond
    project.cases(make_cases(2))
    result = project.run(prompt=RULES)
    assert (result.code, "raise its context size" in result["headline"]) == (3, True)


@pytest.mark.parametrize(
    "text", [RULES, "请礼貌地回答客户的问题。" * 700, '{"id":12,"ok":true},' * 900]
)
@pytest.mark.parametrize("key", ["messages", "input"])
def test_it_is_seen_in_prose_in_chinese_and_in_json(text, key):
    body = {key: [{"role": "user", "content": [{"type": "text", "text": text}]}]}
    require_whole_prompt(body, Usage(4500))
    with pytest.raises(CrashError):
        require_whole_prompt(body, Usage(2050))


@pytest.mark.parametrize(
    ("content", "usage"),
    [
        ("word" + " " * 90_000 + "-" * 90_000, Usage(2050)),
        ([{"type": "image_url", "image_url": {"url": "data:," + "a/" * 90_000}}], Usage(2050)),
        (RULES, Usage(1100, cache_read=3500)),
        (f"<think>{RULES}</think>Yes.", Usage(1100)),
        (RULES, Usage(100)),
        (RULES, Usage()),
    ],
    ids=[
        "padding",
        "an image",
        "cached tokens apart",
        "earlier thinking",
        "no real count",
        "no count",
    ],
)
def test_other_low_counts_are_no_cut(content, usage):
    require_whole_prompt({"messages": [{"role": "user", "content": content}]}, usage)
