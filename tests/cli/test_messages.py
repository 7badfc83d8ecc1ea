"""What the commands say about progress, cost, and a prompt that tests nothing."""

import pytest

from regress.console import Console


def test_a_log_gets_real_progress_and_each_stage_once(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr("regress.console.monotonic", lambda: now[0])
    console = Console({"CI": "1"})
    with console.stage("Asking", 5) as advance:
        for _ in range(5):
            now[0] += 15
            advance()
    for _ in range(5):
        with console.stage("Retesting 1 case", 2) as advance:
            advance()
    assert capsys.readouterr().err.splitlines() == [
        "Asking: 5 answers",
        "Asking: 2 of 5 answers done",
        "Asking: 4 of 5 answers done",
        "Retesting 1 case: 2 answers",
    ]


def test_an_unknown_cost_comes_with_its_reason_and_a_fix_that_works(project):
    assert "has no price for `model-a`" in (out := project.regress("validate").out)
    assert '`prices: {"model-a": {input: 0.5, output: 2}}`' in out
    project.suite(prices={"model-a": {"input": 0.5, "output": 2}})
    assert "estimated cost: $" in project.regress("validate").out


@pytest.mark.parametrize("column", ["q", None])
@pytest.mark.parametrize(
    ("prompt", "is_sent"),
    [
        ("{% if q %}Answer briefly.{% endif %}", False),
        ("{{ 'Answer.' if 'a' in q else 'Decline.' }}", False),
        ("{% if q %}Answer {{ q }}{% endif %}", True),
        ("{% set text = q %}{% if q %}Answer {{ text }}{% endif %}", True),
    ],
)
def test_a_prompt_that_only_tests_its_input_is_refused(project, column, prompt, is_sent):
    project.write("ask.txt", prompt)
    project.cases([{"id": "one", "q": "a question", "expected": "yes"}])
    project.suite(prompt="ask.txt", input=column)
    result = project.regress("validate")
    assert result.code == (0 if is_sent else 2), result.log
    assert ("uses `q` only in a condition" in result.err) != is_sent
