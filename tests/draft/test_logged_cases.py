"""`regress init --logs` on a suite that exists."""

import json

import pytest

from regress.files.access import FolderFiles
from regress.records.run import Overrides
from regress.suite.load import load_suite
from tests.support.project import Project, make_cases

pytestmark = pytest.mark.usefixtures("plain_gate")


def add(project, *questions, system="Answer."):
    requests = (
        {"messages": [{"role": "system", "content": system}, {"role": "user", "content": text}]}
        for text in questions
    )
    project.write("log.jsonl", "\n".join(map(json.dumps, requests)))
    return project.regress("init", "--logs", "log.jsonl", "--model", "model-a")


def read(project, name="logged.jsonl"):
    return (project.folder / name).read_text()


def test_only_new_requests_are_added_and_what_was_there_stays(project):
    project.write("regress.yaml", f"# Ours.\n{read(project, 'regress.yaml')}")
    own = read(project, "cases.json")
    result = add(project, "question  1", "question 30", "question 30", "Write to ann@shop.com")
    assert "Added 2 cases to logged.jsonl." in result.out
    assert "pairwise check" in result.out
    first, suite = read(project), read(project, "regress.yaml")
    assert ("ann@shop.com" in first, suite.startswith("# Ours.\n")) == (False, True)
    assert "no new case" in add(project, "question 30", "Write to ann@shop.com").out
    assert "Added 1 case" in add(project, "question 31", "question 30").out
    assert read(project).startswith(first)
    assert (read(project, "regress.yaml"), read(project, "cases.json")) == (suite, own)
    assert "23 cases" in project.regress("validate").out


def test_a_suite_that_was_made_from_a_log_knows_that_log(tmp_path, model):
    project = Project(tmp_path, model)
    (tmp_path / "regress.yaml").unlink()
    assert add(project, "question 1", "See https://example.com").code == 0
    assert "no new case" in add(project, "See https://example.com", "question 1").out


def test_columns_are_read_back_from_where_the_prompt_places_them(project):
    prompt = {"system_prompt": "The plan is {{ plan }}.", "user_prompt": "{{ a }} asks: {{ b }}"}
    project.write("prompts/main.yaml", json.dumps(prompt))
    project.suite(input=None)
    project.cases([case | {"plan": "free", "a": "Al", "b": "Hi"} for case in make_cases(1)])
    refused = add(project, "Bo asks: Why?")
    assert (refused.code, (project.folder / "logged.jsonl").exists()) == (2, False)
    result = add(project, "Bo asks: Why?", "Hello", system="The plan is paid.")
    assert "Left out 1 request that the suite's prompt does not make." in result.out
    case = json.loads(read(project))
    del case["id"], case["compare_by"]
    assert case == {"plan": "paid", "a": "Bo", "b": "Why?"}


def test_the_added_check_compares_only_logged_cases(project):
    add(project, "question 30")
    add(project, "question 31")
    suite = load_suite(FolderFiles(project.folder), "regress.yaml", Overrides())
    [pairwise] = [check for check in suite.checks if check.type == "pairwise"]
    compared = [case.get(suite.target.input) for case in suite.cases if pairwise.arguments(case)]
    assert compared == ["question 30", "question 31"]
