import json

import pytest

from regress.records.base import fingerprint
from regress.records.target import Prompt
from regress.suite import target as loading
from tests.support.model import error
from tests.support.project import KEY, texts
from tests.support.talking_model import (
    AGENT,
    LOOK_UP,
    PAUSE,
    REFUND,
    TalkingModel,
    agent_cases,
    support_agent,
)

pytestmark = pytest.mark.usefixtures("screening_gate", "no_report")
APIS = pytest.mark.parametrize("api", ["chat", "responses", "messages"])
POLITE = {"type": "contains", "expected": "idiot", "negate": True}
FUNCTION = {"order_status": "{{ order }}", "refund": {"function": "tools.py:refund"}}


@pytest.fixture
def talk(project, model):
    """Runs a suite of one case, and returns the result and the stored sample."""

    def run(script=support_agent, cases=None, **keys):
        TalkingModel(model, script)
        project.suite(**AGENT | {"checks": [POLITE]} | keys)
        project.cases(cases or agent_cases(1))
        result = project.run()
        return result, project.stored(result).cases[0].samples[0] if result.code < 2 else None

    return run


def calling(*calls):
    """A model that makes these calls together, and then repeats their results."""
    return lambda system, said, results: " | ".join(results) if results else list(calls)


def stored_text(project):
    files = [path for path in project.folder.glob("data/**/*") if path.is_file()]
    return "".join(path.read_bytes().decode(errors="replace") for path in files)


@APIS
def test_turns_and_tools_are_played_with_each_turn_sent_back_as_it_came(talk, project, api):
    result, sample = talk(api=api, prices={"model-a": {"input": 1e4}})
    assert (sample.passed, sample.output) == (True, "Done: refunded")
    assert [(s.role, s.text, [c.result for c in s.calls or ()]) for s in sample.steps] == [
        ("user", "hello 0", []),
        ("assistant", "Which order?", []),
        ("user", "refund A1", []),
        ("assistant", None, ['{"n": 0}']),
        ("assistant", None, ["refunded"]),
        ("assistant", "Done: refunded", []),
    ]
    assert (result["calls"], sample.input_tokens, sample.output_tokens) == (4, 400, 80)
    assert sample.cost_usd == result["cost_usd"] == 4
    assert "opaque-" not in stored_text(project)


@APIS
def test_parallel_calls_are_answered_in_order_and_bad_ones_are_told_why(talk, model, api):
    calls = [LOOK_UP, ("cancel", {}), ("refund", {"order": 7}), ("refund", "{oops"), REFUND]
    _, sample = talk(calling(*calls), agent_cases(1, messages="hi"), api=api)
    assert sample.output.split(" | ") == [
        '{"n": 0}',
        "Error: there is no tool called 'cancel'. The tools are: order_status, refund.",
        "Error: the arguments are invalid. $.order: 7 is not of type 'string'.",
        "Error: the arguments are not a valid JSON object.",
        "refunded",
    ]
    if api == "messages":
        blocks = model.requests[-1].body["messages"][-1]["content"]
        assert [block.get("is_error") for block in blocks] == [None, True, True, True, None]


def test_a_paused_turn_goes_on(talk):
    replies = iter([PAUSE, "refunded"])
    result, sample = talk(lambda *_: next(replies), agent_cases(1, messages="hi"), api="messages")
    assert (sample.passed, result["calls"]) == (True, 2)


def test_running_out_of_steps_fails_the_sample_and_each_turn_has_its_own(talk):
    assert talk(max_steps=3)[1].passed
    _, sample = talk(max_steps=2)
    assert sample.passed is False
    assert sample.failure == "the model gave no answer within 2 steps (`max_steps`)"


def test_without_tool_results_the_call_is_the_answer(talk):
    result, sample = talk(tool_results=None)
    assert [call.name for call in sample.calls_in_its_answer] == ["order_status"]
    assert "ends at the first call of a tool" in texts(result)


def test_a_forced_tool_is_forced_only_until_it_is_called(talk, model):
    talk(cases=agent_cases(1, messages="refund"), params={"tool_choice": "required"})
    assert [r.body.get("tool_choice") for r in model.requests] == ["required", None, None]


def test_the_last_answer_is_held_to_the_schema_after_a_step_down_midway(talk, project, model):
    TalkingModel(model, lambda _, said, results: '{"a": 1}' if results else [REFUND])
    answer = model.intercept
    model.intercept = lambda request: (
        error(400, "response_format json_schema is not supported")
        if len(request.body["messages"]) > 2 and "json_schema" in request.body["response_format"]
        else answer(request)
    )
    project.suite(**AGENT | {"output": {"b": "string"}})
    project.cases(agent_cases(1))
    run = project.stored(project.run())
    assert run.output_mode == "json_object"
    assert run.cases[0].samples[0].failure == "the reply does not fit the schema"


def test_a_function_is_given_the_arguments_and_the_case(talk, project):
    project.write("tools.py", "def refund(arguments, case): return [arguments, sorted(case)]")
    _, sample = talk(tool_results=FUNCTION)
    assert sample.output == 'Done: [{"order": "A1"}, ["id", "messages", "order"]]'


def test_a_function_that_crashes_leaves_the_case_unscored(talk, project):
    project.write("tools.py", "def refund(arguments, case): raise KeyError('lost')")
    result, _ = talk(tool_results=FUNCTION)
    assert result.code == 3
    assert "tools.py:refund raised an exception" in result.log


def test_a_function_that_hangs_is_given_up_on(talk, project):
    project.write("tools.py", "import time\ndef refund(arguments, case): time.sleep(30)")
    assert "no answer within 0.3 s" in talk(tool_results=FUNCTION, timeout=0.3)[0].log


@APIS
def test_a_later_turn_has_its_image_and_every_step_its_seed(talk, project, model, api):
    project.write("pan.png", b"\x89PNG\r\n\x1a\n")
    cases = agent_cases(1, messages=["hello", "pan.png"])
    talk(cases=cases, api=api, params={"seed": 5}, repeats=2, concurrency=1)
    assert [b"iVBORw0KGgo" in r.content for r in model.requests] == [False, True] * 2
    assert [r.body["seed"] for r in model.requests] == [5, 5, 6, 6]


def test_every_step_marks_the_shared_start_for_the_providers_cache(talk, project, model):
    project.prompt("Be kind.\n" * 400)
    assert talk(cases=agent_cases(2), api="messages")[1].output == "Done: refunded"
    assert [r.content.count(b"cache_control") for r in model.requests] == [1] * 8


def test_turns_in_a_csv_cell(talk, project):
    project.write("cases.csv", 'id,messages,order\r\na,"[""hi"", ""refund, please""]",late\r\n')
    _, sample = talk(dataset="cases.csv")
    assert [step.text for step in sample.steps[:3]] == ["hi", "Which order?", "refund, please"]


def test_the_whole_exchange_is_cached_by_all_that_it_depends_on(talk, project):
    project.write("tools.py", "from words import WORD\ndef refund(arguments, case): return WORD")
    project.write("words.py", "WORD = 'refunded'")

    def calls(**columns):
        return talk(cases=agent_cases(1, **columns), tool_results=FUNCTION)[0]["calls"]

    assert [calls(), calls()] == [4, 0]
    assert calls(order="lost") == calls(messages=["hello 0", "refund it"]) == 4
    project.write("words.py", "WORD = 'refunded twice'")
    assert calls() == 4


def test_a_budget_that_is_spent_midway_gives_no_verdict(talk, model):
    result, _ = talk(max_calls=3)
    assert (result.code, len(model.requests)) == (3, 3)


def test_secrets_and_withheld_text_are_not_stored(talk, project):
    project.write("tools.py", "import os\ndef refund(*_): return os.environ['OPENAI_API_KEY']")
    _, sample = talk(lambda _, s, results: "ok" if results else [REFUND], tool_results=FUNCTION)
    assert sample.masked
    assert KEY not in stored_text(project)
    result, sample = talk(cases=agent_cases(1, order="private"), store_text=False)
    assert sample.steps is None
    assert "private" not in project.stored(result).model_dump_json()


@pytest.mark.parametrize(
    ("cell", "keys", "template", "sent"),
    [
        ('["a", "b"]', {}, None, ["a", "b"]),
        ("['a', 'b']", {}, None, ["a", "b"]),
        ("[urgent] a", {}, None, ["[urgent] a"]),
        ([7, {"role": "assistant", "content": "x"}, {"content": "b"}], {}, None, ["7", "b"]),
        (["a", "b"], {"input": "messages"}, None, ["a", "b"]),
        (["a", "b"], {"input": "id"}, None, ["c0", "a", "b"]),
        (None, {"input": "id"}, None, ["c0"]),
        (["a", "b"], {}, "I am {{ id }}", ["I am c0", "a", "b"]),
        (["a", "{{ id }}"], {}, "<{{ messages }}>", ["<a>", "<{{ id }}>"]),
    ],
)
def test_turns_as_people_write_them(talk, project, cell, keys, template, sent):
    prompt = {"system_prompt": "Help.", "user_prompt": template}
    project.write("prompts/main.yaml", json.dumps(prompt))
    _, sample = talk(lambda _, said, __: json.dumps(said), agent_cases(1, messages=cell), **keys)
    assert json.loads(sample.output) == sent


@pytest.mark.parametrize(
    ("cell", "keys", "said"),
    [
        ("[“a”, “b”]", {}, "looks like a list, but is not valid JSON"),
        ("['a' 'b']", {}, "looks like a list, but is not valid JSON"),
        ([{"Note": "a"}], {}, "put quotes around a text that has a colon"),
        ([], {}, "has no message from the user"),
        ("a", {"turns": "message"}, "`turns` uses `message`"),
        ("a", {"tool_results": {"refund": "x"}}, "has no result for `order_status`"),
        ("a", {"tools": None}, "`tool_results` needs `tools`"),
        ("a", {"tool_results": FUNCTION | {"refund": "{{ ordre }}"}}, "Did you mean `order`?"),
        ("a", {"tool_results": FUNCTION | {"refund": "tools.py:f"}}, "would be sent as text"),
        ("a", {"tool_results": FUNCTION}, "tools.py"),
    ],
)
def test_mistakes_are_named_before_any_call(talk, model, cell, keys, said):
    result, _ = talk(cases=agent_cases(1, messages=cell), **keys)
    assert (result.code, model.requests) == (2, [])
    assert said in result.log


def test_a_prompts_files_are_read_through_a_tool_and_stored_once(talk, project, monkeypatch):
    read_prompt = loading.read_prompt

    def with_files(source):
        file = read_prompt(source)
        file.prompt.files = {"refs/a.md": "{{ long text }}"}
        return file

    monkeypatch.setattr(loading, "read_prompt", with_files)
    reads = [("read_file", {"path": path}) for path in ("./refs/a.md", "../cases.json")]
    _, sample = talk(calling(*reads), agent_cases(1, messages="hi"), tools=None, tool_results=None)
    assert sample.output == "{{ long text }} | Error: no such file. The files are: refs/a.md."
    assert sample.steps[1].calls[0].result == "(the file's text)"
    assert Prompt(system_prompt="a").fingerprint == fingerprint({"system_prompt": "a"})
