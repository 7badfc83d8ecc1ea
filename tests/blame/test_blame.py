"""Naming the edit that did the harm, in real runs."""

import sys

import pytest

from regress.blame.sentences import FixOutcome, describe_culprits
from regress.records.gate import CONTROLS
from regress.records.verdict import Culprit
from tests.support.blame import HARM, changed, patched, wrong_when
from tests.support.model import error, system_prompt
from tests.support.project import JUDGE, breaking, make_cases

BASE = ["Read the question.", "Be kind.", "Reply in JSON."]


def prompt_file(lines, examples=""):
    body = "".join(f"  {line}\n" for line in lines)
    return f"# Ours.\nsystem_prompt: |\n{body}{examples}"


def found(blame):
    return [(culprit.file, culprit.lines, culprit.cases) for culprit in blame.culprits]


def test_one_guilty_line_among_many_is_named_and_undone(project):
    project.cases(make_cases(20))
    project.suite(gate={"controls": CONTROLS})
    edited = [
        "You are a sorter.",
        "Read the whole question.",
        HARM,
        "Be kind.",
        "Use JSON. Be brief.",
    ]
    result, blame = changed(project, prompt_file([*BASE, "break 9"]), prompt_file(edited))
    assert found(blame) == [("prompts/main.yaml", (5, 5), ["c1", "c2", "c3", "c4"])]
    assert blame.text.endswith(
        "without line 5 of `prompts/main.yaml`, all 4 broken cases pass again, "
        "and the fixed one stays fixed."
    )
    assert (result.code, blame.calls <= 30) == (1, True)
    assert patched(project, blame) == prompt_file([line for line in edited if line != HARM])
    assert project.run()["verdict"] == "pass"


def test_a_guilty_sentence_is_taken_out_of_its_paragraph(project):
    project.suite(prompt="prompt.txt")
    before, after = (
        "\ufeffRead it. Reply.\r\nBye.",
        f"\ufeffRead all. So {HARM} now. Reply.\r\nBye now.",
    )
    _, blame = changed(project, before, after, "prompt.txt")
    assert patched(project, blame, "prompt.txt") == "\ufeffRead all. Reply.\r\nBye now."


def test_two_edits_each_get_their_own_cases(project):
    project.cases(make_cases(10))
    edited = ["break 1 2 3", *BASE, "Be brief.", "break 7 8"]
    _, blame = changed(project, prompt_file(BASE), prompt_file(edited))
    assert [place[1:] for place in found(blame)] == [
        ((3, 3), ["c1", "c2", "c3"]),
        ((8, 8), ["c7", "c8"]),
    ]


def test_two_edits_that_harm_only_together_are_both_named(project, model):
    wrong_when(model, lambda r: "Hurry." in system_prompt(r) and "Guess." in system_prompt(r))
    edited = ["Hurry.", *BASE, "Be brief.", "Guess."]
    _, blame = changed(project, prompt_file(BASE), prompt_file(edited))
    assert ([c.lines for c in blame.culprits], "only together" in blame.text) == (
        [(3, 3), (8, 8)],
        True,
    )


def test_where_no_edit_explains_it_none_is_named(project, model):
    extra = [f"Rule {number} holds." for number in range(6)]
    wrong_when(model, lambda r: all(line in system_prompt(r) for line in extra))
    result, blame = changed(project, prompt_file(BASE), prompt_file(BASE + extra))
    assert (result.code, blame.culprits, blame.patch) == (1, [], None)
    assert "none is named" in blame.text


def test_a_removed_line_is_put_back(project, model):
    wrong_when(model, lambda r: "Be kind." not in system_prompt(r))
    _, blame = changed(project, prompt_file(BASE), prompt_file(["Hello.", BASE[0], BASE[2]]))
    assert patched(project, blame) == prompt_file(["Hello.", *BASE])


def test_a_few_shot_example_is_one_edit(project, model):
    def examples(*names):
        return "few_shot_examples:\n" + "".join(
            f"  - question: {name}\n    label: 'yes'\n    summary: So.\n" for name in names
        )

    wrong_when(model, lambda r: "odd" in str(r.body["messages"]))
    after = prompt_file(["Hello.", *BASE], examples("one", "odd", "two"))
    _, blame = changed(project, prompt_file(BASE, examples("one")), after)
    assert [(c.what, c.lines) for c in blame.culprits] == [("a few-shot example", (11, 13))]
    assert patched(project, blame) == prompt_file(["Hello.", *BASE], examples("one", "two"))


@pytest.mark.parametrize(
    ("keys", "is_harmed"),
    [
        ({"params": {"temperature": 2, "seed": 1}}, lambda r: r.body.get("temperature") == 2),
        ({"model": "model-b"}, lambda r: r.body["model"] == "model-b"),
        (
            {"output": {"label": ["yes", "no", "maybe"], "summary": "string"}},
            lambda r: "maybe" in str(r.body["response_format"]),
        ),
    ],
)
def test_a_setting_is_undone_in_the_suite_file(project, model, keys, is_harmed):
    project.run()
    wrong_when(model, is_harmed)
    project.suite(**keys)
    blame = project.stored(project.run(prompt="Reworded.")).verdict.blame
    assert [culprit.file for culprit in blame.culprits] == ["regress.yaml"]
    assert "seed" not in str(keys) or "seed" in blame.patch
    patched(project, blame)
    assert project.run()["verdict"] == "pass"


def test_a_model_given_by_a_flag_is_named_with_no_patch(project, model):
    project.run()
    model.degraded["model-b"] = range(4)
    blame = project.stored(project.run("--model", "model-b", prompt="Reworded.")).verdict.blame
    assert ([(c.what, c.file) for c in blame.culprits], blame.patch) == (
        [("the model", None)],
        None,
    )


def test_a_fall_in_a_score_is_traced_too(project):
    project.suite(checks=[JUDGE | {"pass_score": 1, "mean": {"fail": 0.5}}])
    edited = ["Hello.", *BASE, breaking(*range(6), word="ramble")]
    _, blame = changed(project, prompt_file(BASE), prompt_file(edited))
    assert ([c.lines for c in blame.culprits], "recover" in blame.text) == ([(7, 7)], True)


APP = """\
import json

def tidy(label):
    return label

def answer(question):
    number = int(question.split()[1])
    label = "yes"

    return json.dumps({"label": tidy(label), "summary": ""})
"""


def test_a_hunk_of_code_is_found_though_some_mixes_do_not_run(repo):
    target = {"type": "python", "function": "main.py:answer", "depends_on": ["main.py"]}
    repo.suite(
        "app/regress.yaml",
        target=target | {"python": sys.executable},
        gate={"confirm": False},
        concurrency=1,
        prompt=None,
        model=None,
        dataset="../cases.json",
    )
    repo.write("app/main.py", APP)
    repo.push().run(config="app/regress.yaml")
    repo.branch()
    harmless = APP.replace("tidy(", "neat(")
    repo.write("app/main.py", harmless.replace('= "yes"', '= "yes" if number > 3 else "no"'))
    job = repo.pull_request().run(config="app/regress.yaml")
    blame = repo.stored(job).verdict.blame
    assert found(blame) == [("app/main.py", (8, 8), ["c0", "c1", "c2", "c3"])]
    assert patched(repo, blame, "app/main.py") == harmless


@pytest.mark.parametrize("fault", ["budget", "outage"])
def test_a_fault_in_the_search_leaves_the_verdict_alone(project, model, impatient, fault):
    project.run()
    prompt = f"Hello. {HARM}"
    project.suite(gate={"blame": False, "controls": 0})
    plain = project.run("--no-cache", prompt=prompt)
    assert project.stored(plain).verdict.blame is None
    budget = {"max_calls": plain["calls"] + 1} if fault == "budget" else {}
    project.suite(gate={"controls": 0}, **budget)
    if fault == "outage":
        model.intercept = lambda r: (
            error(401, "No.") if len(model.requests) > plain["calls"] else None
        )
    result = project.run("--no-cache")
    assert (result.code, result["headline"]) == (1, plain["headline"])
    assert "stopped" in project.stored(result).verdict.blame.text


def test_the_command_blames_a_stored_warning(project):
    project.cases(make_cases(20))
    project.suite(store_text=False)
    result, blame = changed(project, prompt_file(BASE), prompt_file(["Hello.", *BASE, "break 1"]))
    assert (result["verdict"], blame) == ("warn", None)
    assert project.regress("blame").code == 0
    [patch] = project.folder.glob(f"data/runs/{result['run_id']}/fix.patch")
    assert "\n-  break 1\n" in patch.read_text()


def test_an_innocent_edit_is_not_named_for_harm_done_by_white_space(project, model):
    # Controls change the layout too, and would excuse the harm.
    project.suite(gate={"controls": 0})
    wrong_when(model, lambda r: "One. Two." in system_prompt(r))
    _, blame = changed(
        project, prompt_file(["One.", "Two.", "Thanks."]), prompt_file(["One. Two.", "Thank you."])
    )
    assert (blame.culprits, "white space" in blame.text) == ([], True)


def test_undoing_a_removal_is_not_said_with_a_double_negative():
    removal = Culprit(what="it", cases=["a"], file="p.md", lines=(2, 2), removed_lines=(3, 3))
    assert describe_culprits([removal], 1, 2, FixOutcome(1, 1), together=False) == (
        "1 of the 2 edits caused it: the removal of line 3 of `p.md` "
        "(with that undone, the broken case passes again)."
    )
