"""A target is sent what was meant, or the verdict says otherwise."""

import json

import pytest

from regress.files.access import FolderFiles
from regress.prompt.messages import messages_for
from regress.prompt.templates import TemplateError
from regress.records.case import Case
from regress.records.errors import UsageError
from regress.records.run import Overrides
from regress.records.target import Prompt, Target
from regress.suite.load import load_suite

SYSTEM = {"system_prompt": "Be plain."}
ASKS = {"role": "user", "content": "Open?"}
RHYME = {"role": "system", "content": "Rhyme."}


@pytest.fixture
def load(tmp_path):
    def loaded(prompt, /, *cases, **keys):
        checks = [{"type": "length", "min": 1}]
        suite = {"dataset": "c.json", "prompt": "p.json", "model": "m", "checks": checks}
        suite |= {} if "user_prompt" in prompt else {"input": "q"}
        named = [{"id": f"c{n}", **case} for n, case in enumerate(cases)]
        for name, data in {"s.json": suite | keys, "p.json": prompt, "c.json": named}.items():
            (tmp_path / name).write_text(json.dumps(data))
        return load_suite(FolderFiles(tmp_path), "s.json", Overrides())

    return loaded


def rendered(template, cell):
    target = Target(kind="model", prompt=Prompt(user_prompt=template))
    return messages_for(target, Case(id="c", values={"X": cell}))[0]["content"]


@pytest.mark.parametrize(
    ("template", "cell", "text"),
    [
        ("{% for p in x %}<{{ p }}>{% endfor %}", '["ab", "cd"]', "<ab><cd>"),
        ("{% for p in x[:1] %}<{{ p }}>{% endfor %}", " ['ab', 'cd']", "<ab>"),
        ("{% for p in x | reverse %}<{{ p.a }}>{% endfor %}", '[{"a":1},{"a":2}]', "<2><1>"),
        ("{% for k, v in x.items() %}{{ k }}={{ v }}{% endfor %}", '{"a": 1}', "a=1"),
        ("<{% for p in x %}{{ p }}{% endfor %}>", "", "<>"),
        ("{{ x | join('; ') }}", '["ab", "cd"]', "ab; cd"),
        ("{{ x[0] }} {{ x | last }} {{ x | length }}", '["ab", "cd"]', "ab cd 2"),
        ("{{ x.title }}", '{"title": "Dune"}', "Dune"),
        ("{% if x %}on{% else %}off{% endif %}", "FALSE", "off"),
        ("{{ 'off' if not x else 'on' }}", "no", "off"),
        ("{{ 'on' if x else 'off' }}", "yes", "on"),
        ("<{% if x %}{{ x }}{% endif %}>", "[]", "<>"),
        ("{{ x * 2 }} {{ x == 3 }} {{ x > 10 }}", "3", "6 true false"),
        ("{{ 'on' if x == true else 'off' }}", "TRUE", "on"),
        # Text stays text wherever text can be meant.
        ("{% if x %}{{ x }}{% endif %}", "no", "no"),
        ("{{ x }}", '["a","b"]', '["a","b"]'),
        ("{{ x[:4] }} {{ x.upper() }}", '["a","b"]', '["a" ["A","B"]'),
        ("{{ x[0] }} {{ x | length }}", "word", "w 4"),
        ("{% for p in x.split(';') %}<{{ p }}>{% endfor %}", "a;b", "<a><b>"),
        ("{% set x = x.split() %}{{ x | join('-') }}", "a b", "a-b"),
        ("{{ x if x is string else x | join }}", "a b", "a b"),
    ],
)
def test_a_cell_is_read_as_the_template_uses_it(template, cell, text):
    assert rendered(template, cell) == text


@pytest.mark.parametrize("cell", ["one; two", '["one", "two"'])
@pytest.mark.parametrize("template", ["{% for p in x %}{{ p }}{% endfor %}", "{{ x | join }}"])
def test_text_is_never_sent_letter_by_letter(template, cell):
    with pytest.raises(TemplateError, match="`X` as a list"):
        rendered(template, cell)


@pytest.mark.parametrize("blank", ["", " \u00a0", None, [], [{"role": "user", "content": ""}]])
@pytest.mark.parametrize(
    "keys", [{}, {"input": "q", "target": {"type": "command", "command": "cat"}}]
)
def test_a_target_that_would_be_asked_nothing_is_refused(load, blank, keys):
    with pytest.raises(UsageError, match="reads only `q`"):
        load({"user_prompt": "Ticket: {{ q }}"}, {"q": blank, "text": "Late."}, **keys)


@pytest.mark.parametrize("role", ["system", "developer"])
def test_the_prompt_replaces_a_logged_system_message(load, role):
    suite = load(SYSTEM, {"q": [RHYME | {"role": role}, ASKS]})
    sent = messages_for(suite.target, suite.cases[0])
    assert sent == [{"role": "system", "content": "Be plain."}, ASKS]
    assert ["in place of the system message" in notice.text for notice in suite.notices] == [True]


def test_with_no_prompt_a_conversation_keeps_its_system_message(load):
    suite = load({}, {"q": [RHYME, ASKS]}, prompt=None)
    assert (messages_for(suite.target, suite.cases[0]), suite.notices) == ([RHYME, ASKS], [])


@pytest.mark.parametrize(
    ("prompt", "cases", "level", "said"),
    [
        ({"user_prompt": "{{ q }} {{ r }}"}, [{"q": "a", "r": ""}], "note", "reads `r`"),
        (SYSTEM, [{"q": "a"}, {"q": " "}], "note", "input of 1 case is empty"),
        (SYSTEM, [{"q": "a"}, {"q": "#N/A"}], "note", "a missing value"),
        (SYSTEM, [{"q": [ASKS, RHYME, ASKS]}], "warn", "has a system message"),
        (SYSTEM, [{"q": [ASKS, {"role": "assistant", "content": "Yes."}]}], "warn", "ends with"),
        (SYSTEM, [{"q": [{"role": "human", "content": "Open?"}]}], "warn", "has a `role`"),
        (SYSTEM, [{"q": [{"role": "user", "text": "Open?"}]}], "warn", "no `content`"),
        (SYSTEM, [{"q": {"messages": [ASKS]}}], "warn", "looks like a conversation"),
        (SYSTEM, [{"q": repr([ASKS])}], "warn", "looks like a conversation"),
        (SYSTEM, [{"q": [{"from": "human", "value": "Open?"}]}], "warn", "looks like a conv"),
        ({"user_prompt": "{{ q }}"}, [{"q": [ASKS]}], "note", "as JSON, within one message"),
        ({"user_prompt": "{{ q | join }}"}, [{"q": '["a"]'}], "note", "uses `q` as a list"),
        ({"system_prompt": "Answer ${q}"}, [{"q": "a"}], "warn", "`${q}` is sent as it stands"),
        ({"system_prompt": "Answer {q}"}, [{"q": "a"}], "note", "`template: format`"),
        ({"system_prompt": "Use [[doc]]"}, [{"q": "a", "doc": "b"}], "note", "`{{ doc }}`"),
        (
            SYSTEM | {"few_shot_examples": [{"q": "{{ q }}", "a": "b"}]},
            [{"q": "a"}],
            "note",
            "in a few-shot example is sent as it stands",
        ),
    ],
)
def test_what_may_not_be_meant_is_said(load, prompt, cases, level, said):
    (notice,) = load(prompt, *cases).notices
    assert notice.level == level
    assert said in notice.text


def test_a_sound_suite_hears_nothing(load):
    prompt = {"system_prompt": 'Reply as {"label": ...}. It costs $5. {other}'}
    call = {"role": "assistant", "tool_calls": [{"id": "1"}]}
    cases = [{"q": "See shot.png"}, {"q": [ASKS, call, {"role": "tool", "content": "9"}]}]
    assert not load(prompt, *cases).notices
