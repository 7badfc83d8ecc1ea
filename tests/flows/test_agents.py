"""A change to an agent, or to its test, from the edit to the verdict."""

import copy

import pytest

from dashboard.evidence import Side, draw_sides
from tests.support.project import Project, texts
from tests.support.talking_model import AGENT, TalkingModel, agent_cases, support_agent

pytestmark = pytest.mark.usefixtures("plain_gate")
CHECKS = [
    {"name": "order", "type": "tool_call", "tool": "refund", "after": "order_status"},
    *AGENT["checks"],
]
SUITE = AGENT | {"checks": CHECKS, "concurrency": 1}
WITH_CODE = {"order_status": "{{ order }}", "refund": {"function": "tools.py:refund"}}


def start(repo, script=support_agent, **keys):
    TalkingModel(repo.model, script)
    repo.suite(**SUITE | keys)
    repo.cases(agent_cases(4, order="<img src=x>"))
    repo.write("tools.py", "def refund(*_): return 'refunded'")
    repo.commit()
    repo.branch()


def against(repo, prompt=None):
    return repo.run("--against", "trunk", prompt=prompt)


def test_a_refund_before_the_look_up_is_blamed_and_shown_where_the_transcripts_part(repo):
    start(repo, gate={"blame": True, "controls": 2})
    repo.prompt("Be kind. Be hasty.")
    result = repo.run("--against", "trunk", "--markdown", "comment.md")
    assert result["verdict"] == "fail"
    [culprit] = Project.stored(repo, result).verdict.blame.culprits
    assert culprit.was == ["system_prompt: Answer. Be kind."]
    comment = (repo.folder / "comment.md").read_text()
    assert "refund was called without a result from order_status." in comment
    assert "The conversations first differ at step 4:" in comment
    page = next(repo.folder.glob("data/**/*.html")).read_text()
    run = Project.stored(repo, result)
    change = run.verdict.comparison.broken[0]
    panel = draw_sides([Side("", s, run, run.cases[0]) for s in (change.before, change.after)])
    for html in (page, panel):
        assert "2 steps that both share" in html
        assert "4. Model<b> · first difference" in html
        assert "&lt;img src=x&gt;" in html
        assert "<img src=x>" not in html


def test_an_edit_to_a_tools_description_is_blamed(repo):
    def script(system, said, results):
        is_told = "at once" in repo.model.requests[-1].body["tools"][1]["function"]["description"]
        return support_agent("hasty" if is_told else "", said, results)

    start(repo, script, gate={"blame": True}, tool_results=WITH_CODE)
    tools = copy.deepcopy(AGENT["tools"])
    tools[1]["description"] = "Call it at once."
    repo.suite(**SUITE | {"tools": tools, "gate": {"blame": True}, "tool_results": WITH_CODE})
    [culprit] = Project.stored(repo, against(repo, "Be kind.")).verdict.blame.culprits
    assert (culprit.what, culprit.file) == ("a tool", "regress.yaml")


@pytest.mark.parametrize("results", [WITH_CODE, AGENT["tool_results"] | {"refund": "refunded!"}])
@pytest.mark.parametrize("prompt", ["", "Be kind."])
def test_an_edited_result_is_an_edit_to_the_test(repo, results, prompt):
    start(repo, tool_results=WITH_CODE)
    repo.write("tools.py", "def refund(*_): return 'refunded today'")
    repo.suite(**SUITE | {"tool_results": results})
    result = against(repo, prompt)
    assert result["verdict"] == "pass", result.log
    assert "4 cases edited" in texts(result)


def test_an_edit_to_a_tools_code_cannot_hide_a_break(repo):
    def script(system, said, results):
        is_picky = "picky" in system and results[-1:] == ["refunded"]
        return "No idea." if is_picky else support_agent(system, said, results)

    start(repo, script, tool_results=WITH_CODE)
    repo.write("tools.py", "def refund(*_): return 'refunded today'")
    result = against(repo, "Be picky.")
    assert result["verdict"] == "fail"
    assert "breaks 4 cases that it also edits to pass" in texts(result)


def test_the_base_keeps_the_result_of_a_tool_that_the_change_removes(repo):
    start(repo, tool_results=WITH_CODE)
    rest = {"tools": AGENT["tools"][:1], "tool_results": {"order_status": "{{ order }}"}}
    repo.suite(**SUITE | rest)
    result = against(repo)
    assert (result["verdict"], len(result["broken"])) == ("fail", 4)


def test_a_trial_plays_whole_conversations_with_each_model(repo):
    start(repo, tool_results=WITH_CODE)
    result = repo.regress("trial", "--model", "model-b", "--json")
    assert result.code < 2, result.log
    asked = [request for request in repo.model.requests if request.body["model"] == "model-b"]
    assert asked[-1].body["messages"][-1]["content"] == "refunded"
