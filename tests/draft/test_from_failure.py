"""`regress draft --from-failure`."""

import io
import json
import shutil

import pytest
import yaml

from tests.support.checklists import CHECKLIST, ChecklistModel, make_cases, omit
from tests.support.model import case_number, error
from tests.support.project import KEY, Project, texts

pytestmark = pytest.mark.usefixtures("plain_gate")


@pytest.fixture
def team(tmp_path):
    with ChecklistModel() as model:
        project = Project(tmp_path, model)
        project.suite(output=None, checks=[CHECKLIST])
        project.cases(make_cases(3))
        project.prompt(omit("a", 9))
        yield project


def add(team, text="question 9", expect=("covers topic a",), flags=("--json",)):
    sentences = (word for sentence in expect for word in ("--expect", sentence))
    return team.regress("draft", "--from-failure", text, *sentences, *flags)


def saved(team):
    return yaml.safe_load((team.folder / "drafted.yaml").read_text())


def test_a_failure_is_a_must_pass_case_that_fails_runs_until_it_is_fixed(team):
    team.run()
    result = add(team, expect=("covers topic a", "covers topic b"))
    assert (result.code, result["kept"], result["fails"], result["asked"]) == (0, 1, True, 3)
    assert [why["reason"] for why in result["reasons"]] == ["It has no topic a."]
    [case] = saved(team)
    assert (case["must_pass"], "source" in case) == (True, False)
    assert [team.run()["verdict"] for _ in range(2)] == ["fail", "fail"]
    assert team.run(prompt="Cover it all.")["verdict"] == "pass"


def test_the_same_failure_is_added_again_only_with_another_sentence(team):
    first, again = add(team), add(team, " question  9", flags=())
    assert f"already has this case, as {first['id']}" in again.out
    assert "The prompt fails it today, in 3 of 3 answers" in again.out
    other = add(team, expect=["covers topic b"])
    assert (other["fails"], [case["id"] for case in saved(team)]) == (
        False,
        [first["id"], other["id"]],
    )


@pytest.mark.parametrize("tail", [": {{ 7 * 7 }} {% if", "\n- no: #x\n---\n", " é\t'\" photo.png"])
def test_text_from_stdin_reaches_the_model_as_it_is(team, monkeypatch, tail):
    text = f"question 9{tail}."
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{text}\r\n".encode())))
    assert add(team, "-")["fails"]
    assert team.model.answers[0].body["messages"][-1]["content"] == text


def test_a_secret_is_neither_written_nor_printed(team):
    result = add(team, f"question 9 with {KEY}", flags=())
    assert "A secret in the text was replaced" in result.out
    assert KEY not in result.log + json.dumps(saved(team))


def test_a_prompt_that_reads_several_columns_takes_them_as_json(team):
    team.prompt("The plan is {{ plan }}.")
    team.cases([case | {"plan": "free"} for case in make_cases(3)])
    refused = add(team, flags=())
    assert (refused.code, '"plan": "..."' in refused.err) == (2, True)
    assert add(team, '{"question": "question 9", "plan": "paid"}')["fails"] is False
    assert saved(team)[0]["plan"] == "paid"


def test_a_conversation_is_a_list_of_turns(team):
    team.suite(output=None, checks=[CHECKLIST], input=None, turns="question")
    assert add(team, '["question 1", "question 9"]')["fails"]
    assert add(team, '["question 1", "question 9"]')["kept"] == 0
    assert add(team, '["question 9')["fails"]


@pytest.mark.parametrize("trouble", ["no key", "refused"])
def test_the_case_is_kept_if_nothing_can_be_asked(team, monkeypatch, trouble):
    if trouble == "no key":
        team.env = {}
    else:
        monkeypatch.setattr(team.model, "respond", lambda _: error(401, "Bad key."))
    result = add(team)
    assert (result.code in (2, 3), result["kept"], result["fails"]) == (True, 1, None)
    assert "The case is saved" in result.err
    assert [case["id"] for case in saved(team)] == [result["id"]]


def test_a_new_checklist_has_no_other_case_asked_again(team):
    team.suite(output=None, checks=[{"type": "contains", "expected": "topic"}])
    team.cases([{"id": f"c{n}", "question": f"question {n}"} for n in range(3)])
    team.run()
    shutil.rmtree(team.folder / "data/runs/.cache")
    add(team, expect=["covers topic b"])
    result = team.run()
    assert {case_number(request) for request in team.model.answers} == {9}
    assert result["verdict"] == "pass"
    assert "edited" not in texts(result)
