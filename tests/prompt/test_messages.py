"""What reaches the model."""

import pytest

from regress.prompt.templates import columns_in

TRICKY = "{{ 7*7 }} {# x {% if %} question 1"
TALK = [
    {"role": "user", "content": "{{ a }}"},
    {"role": "assistant", "content": "b"},
    {"role": "user", "content": "c"},
]
LITERAL = 'Reply like {"a": {"b": [1]}} {#tag'


@pytest.mark.parametrize(
    ("name", "prompt", "question", "sent"),
    [
        ("p.md", f"\ufeff{LITERAL}\r\n", TRICKY, [("system", LITERAL), ("user", TRICKY)]),
        ("p.txt", "Q: {{ question }} " + LITERAL, TRICKY, [("user", f"Q: {TRICKY} {LITERAL}")]),
        ("p.txt", "Be {{ Tone_Of_Voice }}.", "q", [("system", "Be dry."), ("user", "q")]),
        (
            "p.txt",
            "{% if question %}{% set text = question %}Q: {{ text }}{% endif %}",
            "q",
            [("user", "Q: q")],
        ),
        ("p.txt", "Hi.", TALK, [("system", "Hi."), *((m["role"], m["content"]) for m in TALK)]),
        (
            "p.yaml",
            "messages: [{role: system, content: Hi}]",
            "q",
            [("system", "Hi"), ("user", "q")],
        ),
        (
            "p.json",
            '[{"role": "user", "content": "<{{ question }}>"}]',
            ["é"],
            [("user", '<["é"]>')],
        ),
        (
            "p.yaml",
            "user_prompt: 'Q: {{ question }}'\nfew_shot_examples: "
            "[{question: '{{ 1 }}', output: no}]",
            "q",
            [("user", "Q: {{ 1 }}"), ("assistant", "no"), ("user", "Q: q")],
        ),
    ],
)
def test_each_form_of_prompt(project, model, name, prompt, question, sent):
    project.write(name, prompt)
    project.suite(prompt=name, output=None)
    project.cases([{"question": question, "expected": "yes", "tone of voice": "dry"}])
    assert project.run().code == 0
    assert [
        (message["role"], message["content"]) for message in model.requests[0].body["messages"]
    ] == sent


@pytest.mark.parametrize(
    ("template", "columns"),
    [
        ("{% if q %}{% set a, b = q %}{% for _ in a %}{{ b }}{% endfor %}{% endif %}", ["q"]),
        ("{% if q %}{% set a = 1 %}{% else %}{% set a %}2{% endset %}{% endif %}{{ a }}", ["q"]),
        ("{% if q %}{% set a = 1 %}{% endif %}{{ a }}", ["a", "q"]),
        ("{% if q %}{% set a = 1 %}{% elif r %}{{ a }}{% endif %}", ["a", "q", "r"]),
        ("{% if q %}{% set a = a | trim %}{{ a }}{% endif %}", ["a", "q"]),
        ("{% for _ in q %}{% set a = 1 %}{% endfor %}{{ a }}", ["a", "q"]),
    ],
)
def test_a_name_is_a_column_only_if_it_may_be_read_before_it_is_set(template, columns):
    assert columns_in(template) == columns
