"""What the checks make of a conversation's steps."""

import json

import pytest

from tests.support.talking_model import AGENT, LOOK_UP, REFUND, TalkingModel, agent_cases

pytestmark = pytest.mark.usefixtures("screening_gate", "no_report")
OTHER, REJECTED = ("refund", {"order": "B2"}), ("order_status", {})
PLANS = {
    "in order": [[LOOK_UP], [REFUND]],
    "reversed": [[REFUND], [LOOK_UP]],
    "together": [[LOOK_UP, REFUND]],
    "early and late": [[OTHER], [LOOK_UP], [REFUND]],
    "twice": [[LOOK_UP], [REFUND, REFUND]],
    "rejected": [[REJECTED], [REFUND]],
    "never": [[LOOK_UP]],
    "written": [[LOOK_UP]],
}
RETRIES = {"gave up": [[("refund", {})]], "retried": [[("refund", {})], [REFUND]]}
ALL, AFTER = set(PLANS), {"after": "order_status"}
WRITTEN = '<tool_call>{"name": "refund", "arguments": {"order": "A1"}}</tool_call>'


def follows_its_plan(system, said, results):
    made = 0
    for calls in (PLANS | RETRIES)[said[0]]:
        if made == len(results):
            return calls
        made += len(calls)
    return WRITTEN if said[0] == "written" else "Done."


def run(project, check, plans=PLANS):
    TalkingModel(project.model, follows_its_plan)
    project.suite(**AGENT | {"checks": [check | {"name": "it"}], "concurrency": 1})
    project.cases([agent_cases(1, id=n, messages=n, zero="0.0", blank="")[0] for n in plans])
    result = project.run()
    assert result["run_id"], result.log
    return {case.id: case.samples[0].scores["it"] for case in project.stored(result).cases}


@pytest.mark.parametrize(
    ("settings", "passing"),
    [
        ({"times": "{{ blank }}", "after": "{{ blank }}"}, ALL - {"never", "written"}),
        (AFTER, {"in order", "twice"}),
        (AFTER | {"times": 1}, {"in order"}),
        (AFTER | {"arguments": {"order": "A1"}}, {"in order", "twice", "early and late"}),
        (AFTER | {"tool": None}, {"in order", "twice"}),
        ({"times": 2}, {"twice", "early and late"}),
        ({"times": 2, "arguments": {"order": "A1"}}, {"twice"}),
        ({"times": 2, "negate": True}, ALL - {"twice", "early and late"}),
        ({"times": "{{ zero }}"}, {"never"}),
        (AFTER | {"times": 0}, {"never"}),
        (AFTER | {"negate": True}, {"reversed", "together", "rejected", "never"}),
    ],
)
def test_the_order_and_the_number_of_calls(project, settings, passing):
    scores = run(project, {"type": "tool_call", "tool": "refund"} | settings)
    assert {name for name, score in scores.items() if score.passed} == passing


@pytest.mark.parametrize(("times", "passing"), [(None, ["retried"]), (1, ["retried"]), (0, [])])
def test_a_rejected_call_is_not_the_required_one_but_breaks_a_ban(project, times, passing):
    scores = run(project, {"type": "tool_call", "tool": "refund", "times": times}, RETRIES)
    assert [name for name, score in scores.items() if score.passed] == passing


def test_a_python_check_is_given_the_calls_and_steps_that_it_names(project):
    project.write(
        "check.py",
        "def new(answer, case, steps, tool_calls=None): return True, [tool_calls, len(steps)]\n"
        "def old(answer, case, steps=9): return True, [steps, sorted(case)]\n",
    )

    def given(function):
        check = {"type": "python", "function": f"check.py:{function}"}
        return json.loads(run(project, check, ["never"])["never"].reason)

    call = {"name": "order_status", "arguments": {"order": "A1"}, "result": '{"n": 0}'}
    assert given("new") == [[call | {"is_error": False}], 3]
    assert given("old") == [9, ["blank", "id", "messages", "order", "zero"]]


def test_a_judge_sees_the_whole_exchange(project, model):
    run(project, {"type": "judge", "rubric": "It is careful."}, ["in order"])
    shown = json.loads(model.requests[-1].body["messages"][-1]["content"])["answer"]
    asked, *steps = shown["conversation"]
    assert (asked["text"], shown["last_reply"]) == ("in order", "Done.")
    assert [step["tool_calls"][0]["result"] for step in steps] == ['{"n": 0}', "refunded"]
