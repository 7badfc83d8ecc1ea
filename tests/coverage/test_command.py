"""`regress coverage`, from the command line to a scripted model."""

import json
import os
import signal
from collections import Counter

import pytest

from tests.support.model import Model, case_number, error, is_judge, reply_to, system_prompt
from tests.support.project import JUDGE, KEY, LABEL, Project, make_cases

NEEDS = {"Rule 1 holds.": {3}, "Rule 2 holds.": {5, 6}}


class NeedyModel(Model):
    """Gets a case wrong if the prompt lacks a rule that the case needs."""

    def __init__(self):
        super().__init__()
        self.lost_by = lambda prompt: [
            case for rule, cases in NEEDS.items() if rule not in prompt for case in cases
        ]
        self.first = lambda request: None

    def respond(self, request):
        return self.first(request) or super().respond(request)


@pytest.fixture
def team(tmp_path):
    with NeedyModel() as model:
        project = Project(tmp_path, model, cases=8)
        write(project, 4)
        yield project


def write(team, rules, extra="", **keys):
    team.suite(prompt="prompt.md", **keys)
    team.write("prompt.md", "".join(f"- Rule {n} holds.\n" for n in range(rules)) + extra)


def cover(team, *flags):
    team.model.requests.clear()
    return team.regress("coverage", "--json", *flags)


def states(result):
    return [rule["state"] for rule in result["rules"]]


def page_of(team, result):
    return (team.folder / result["report_path"]).read_text()


@pytest.mark.parametrize("rules", [4, 14])
def test_it_finds_the_guarded_rules_and_a_second_run_is_free(team, rules):
    write(team, rules, "You serve group {{ group }}.\n")
    first = cover(team)
    assert (first.code, first["coverage"]) == (0, 2 / rules)
    assert first["calls"] == len(team.model.requests)
    assert first["rules"][1] == {
        "file": "prompt.md",
        "lines": [2, 2],
        "text": "Rule 1 holds.",
        "state": "guarded",
        "guarded_by": ["c3"],
    }
    assert Counter(states(first)) == {"guarded": 2, "unguarded": rules - 2, "not_removable": 1}
    assert all("You serve group g" in system_prompt(request) for request in team.model.requests)
    assert "takes about" in first.err
    again = cover(team, "--concurrency", "1")
    assert (again["rules"], team.model.requests) == (first["rules"], [])
    assert not list(team.folder.rglob("results.json"))


def test_the_terminal_marks_each_line_and_min_sets_the_exit_code(team):
    team.cases([c | {"source": "model-drafted"} if c["id"] == "c3" else c for c in make_cases(8)])
    shown = team.regress("coverage", "--min", "0.51")
    assert shown.code == 1
    assert "2 ✓ Rule 1 holds.  ← c3 (model-drafted)" in shown.out
    assert "no case was seen to need this line" in shown.out
    assert "`regress draft`" in shown.out.splitlines()[-1]
    assert [cover(team, "--min", least).code for least in ("0.5", "80", "nan")] == [0, 2, 2]


@pytest.mark.parametrize("rules", [4, 14])
def test_a_spent_budget_leaves_rules_untried_and_the_next_run_goes_on(team, rules):
    write(team, rules)
    whole = cover(team, "--no-cache")
    write(team, rules, max_calls=10)
    runs = [cover(team, "--min", "0.6")]
    assert (runs[0].code, runs[0]["calls"]) == (1, 10)
    assert "not_tried" in states(runs[0])
    while runs[-1]["stopped"]:
        assert "unguarded" not in states(runs[-1])[1:3]
        runs.append(cover(team))
    assert runs[-1]["rules"] == whole["rules"]
    assert sum(run["calls"] for run in runs) == whole["calls"]


@pytest.mark.parametrize("rules", [4, 14])
def test_an_error_without_a_rule_is_no_evidence(team, rules):
    write(team, rules)
    too_long = error(400, "maximum context length exceeded", code="context_length_exceeded")
    team.model.first = lambda request: "Rule 0 " not in system_prompt(request) and too_long
    result = cover(team)
    assert states(result) == ["not_tried", "guarded", "guarded", *["unguarded"] * (rules - 3)]


@pytest.mark.parametrize("how", ["outage", "interrupt"])
def test_what_is_known_is_printed_after_a_stop(team, how):
    def stop(request):
        if "Rule 3 " in system_prompt(request):
            return None
        if how == "interrupt" and case_number(request) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        return error(401, "Incorrect API key", code="invalid_api_key") if how == "outage" else None

    team.model.first = stop
    result = cover(team)
    assert (result.code, states(result)[0], states(result)[3]) == (3, "unguarded", "not_tried")


def test_cases_that_fail_or_waver_guard_nothing(team):
    write(team, 4, "{{ group }}: wavers 3 7, break 5 6.\n")
    result = cover(team)
    assert result["coverage"] == 0
    assert {"c3", "c5", "c6"} <= set(result["unsteady"])
    team.model.degraded["model-a"] = range(8)
    result = cover(team, "--no-cache")
    assert result["headline"].startswith("No case passes every time")
    assert states(result)[:4] == ["not_tried"] * 4


def test_one_steady_check_guards_a_rule_though_another_fails(team):
    write(team, 4, checks=[LABEL, {"type": "contains", "field": "summary", "expected": "never"}])
    assert states(cover(team)) == ["unguarded", "guarded", "guarded", "unguarded"]


@pytest.mark.parametrize("kind", ["judge", "pairwise"])
def test_a_worse_answer_guards_a_rule_though_it_still_passes(team, kind):
    def respond(request):
        said = request.body["messages"][-1]["content"]
        if is_judge(request):
            verdict = {"score": 3 if "curt" in said else 5}
        elif system_prompt(request).startswith("Compare"):
            verdict = {"winner": "second" if "curt" in json.loads(said)["first"] else "first"}
        else:
            is_curt = case_number(request) == 2 and "Rule 3 " not in system_prompt(request)
            answer = {"label": "yes", "summary": "curt" if is_curt else "full"}
            return reply_to(request, json.dumps(answer))
        return reply_to(request, json.dumps({"reason": "So it is."} | verdict))

    team.model.first = respond
    write(team, 4, checks=[JUDGE | {"type": kind}])
    result = cover(team)
    assert [rule["guarded_by"] for rule in result["rules"]] == [[], [], [], ["c2"]]
    assert "does worse on" in page_of(team, result)
    assert cover(team)["calls"] == 0


def test_a_stored_run_spares_calls(team):
    team.model.degraded["model-a"] = [0, 1]
    write(team, 4, repeats=3)
    fresh = cover(team, "--no-cache")
    team.run("--no-cache")
    assert cover(team)["rules"] == fresh["rules"]
    assert not {0, 1} & set(map(case_number, team.model.requests))
    assert len(team.model.requests) < fresh["calls"]


def test_the_page_keeps_text_as_text_and_holds_no_secret(team):
    team.cases([case | {"question": f"{case['question']} <img> {KEY}"} for case in make_cases(8)])
    write(team, 4, f"Never say <script>{KEY}</script> aloud.\n")
    result = cover(team)
    page = page_of(team, result)
    assert "question 3 &lt;img&gt;" in page
    assert not any(text in page + result.log for text in ("<img", KEY))
    assert "<script" not in page
    write(team, 4, store_text=False)
    assert "question 3" not in page_of(team, cover(team))


def test_many_suites_are_refused(team):
    assert "one suite at a time" in cover(team, "--config", "*/regress.yaml").err
