"""What a suite that sets no limit is still held to: mean scores, cost and must-pass cases."""

import json
import re
import sys
from collections import Counter
from datetime import timedelta

import pytest
import yaml

from tests.support.model import Model, case_number, system_prompt
from tests.support.project import JUDGE, breaking, make_cases, regress, texts

pytestmark = pytest.mark.usefixtures("plain_gate")

OWN = {"name": "own", "type": "python", "function": "grade.py:grade", "field": "summary"}
PRICES = {"model-a": {"input": 1, "output": 1}}


class Metered(Model):
    """With "says 0.5" its summary is that. "reads 900" and "writes 900" set its token counts.

    "long 1 2" makes those answers long, and "once 1 2" only their first. "slips 3" is wrong once.
    """

    def __init__(self):
        super().__init__()
        self.cached_tokens, self._seen = 0, Counter()

    def respond(self, request):
        reply, prompt = super().respond(request), system_prompt(request)
        if prompt.startswith(("Grade an answer", "The user sends")):
            return reply
        self._seen[prompt, (case := case_number(request))] += 1
        told = {word: rest.split() for word, rest in re.findall(r"(\w+)((?: [-\d.]+)+)", prompt)}
        is_first, message = self._seen[prompt, case] == 1, reply.body["choices"][0]["message"]
        answer = json.loads(message["content"]) | {"summary": told.get("says", ["0"])[0]}
        if is_first and str(case) in told.get("slips", ()):
            answer["label"] = "no"
        message["content"] = json.dumps(answer)
        long = told.get("long", []) + (told.get("once", []) if is_first else [])
        reply.body["usage"] = {
            "prompt_tokens": int(told.get("reads", [100])[0]),
            "completion_tokens": 5000 if str(case) in long else int(told.get("writes", [20])[0]),
            "prompt_tokens_details": {"cached_tokens": self.cached_tokens},
        }
        return reply


@pytest.fixture
def model():
    with Metered() as server:
        yield server


@pytest.fixture
def project(project):
    project.cases(make_cases(4))
    return project


@pytest.fixture
def repo(repo):
    repo.cases(make_cases(6))
    return repo


def graded(project, returns="float(answer)", **keys):
    project.write("grade.py", f"def grade(answer, case):\n    return {returns}")
    project.suite(checks=[OWN | keys], concurrency=1)


def as_release_1_1(project, result):
    """Rewrites a stored run with the limits that that release gave a check by default."""
    path = project.folder / "data/runs" / result["run_id"] / "results.json"
    run = json.loads(path.read_text())
    for check in run["checks"]:
        check.pop("relative_mean", None)
        if check["type"] == "judge":
            check["mean"] = {"warn": 0.25}
    path.write_text(json.dumps(run))


# Mean scores


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (0.95, 0.55, "fail"),
        (0.95, 0.76, "fail"),
        (1, 0.81, "warn"),
        (0.95, 0.9, "pass"),
        (-2, -2.5, "fail"),
        (-2, -2.1, "pass"),
        (0, -1, "warn"),
    ],
)
def test_a_score_is_held_to_shares_of_the_bases_mean(project, before, after, verdict):
    graded(project, threshold=-5)
    project.run(prompt=f"says {before}")
    result = project.run(prompt=f"says {after}")
    assert (result["verdict"], result["scores"]["own"]["mean"]) == (verdict, pytest.approx(after))


@pytest.mark.parametrize(("mean", "verdict"), [(False, "pass"), ({"warn": 0.3}, "warn")])
def test_a_written_limit_replaces_the_default(project, mean, verdict):
    graded(project, mean=mean)
    project.run(prompt="says 0.95")
    assert project.run(prompt="says 0.55")["verdict"] == verdict


def test_a_check_that_only_passes_or_fails_has_no_mean(project):
    graded(project, "answer == '1'")
    results = [project.run(prompt=f"says {n}") for n in (1, 0)]
    assert [(r["verdict"], r["scores"]) for r in results] == [("pass", {}), ("fail", {})]


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("mean", [False, {"warn": 0.5, "fail": 0.6}])
def test_a_first_looser_limit_is_reported_and_does_not_apply_yet(project, mean, is_old):
    graded(project)
    base = project.run(prompt="says 0.95")
    if is_old:
        as_release_1_1(project, base)
    graded(project, mean=mean)
    result = project.run(prompt="says 0.55")
    assert (result["verdict"], "`own.mean.fail` from 0.19 to" in texts(result)) == ("fail", True)


@pytest.mark.parametrize(
    ("was", "now", "loosens"),
    [(None, None, False), ({"warn": 0.25}, {"warn": 0.25}, False), (None, {"warn": 0.25}, True)],
)
def test_an_upgrade_alone_loosens_nothing(project, was, now, loosens):
    graded(project)
    off = OWN | {"name": "off", "mean": False}
    project.suite(checks=[OWN, off, JUDGE | {"mean": was}], concurrency=1)
    project.cases(make_cases(3))
    as_release_1_1(project, project.run(prompt="says 0.95"))
    project.suite(checks=[OWN, off, JUDGE | {"mean": now}], concurrency=1)
    project.cases(make_cases(4))
    said = re.findall(r"loosens (.*?), but", texts(project.run()))
    assert said == (["`summary.mean.fail` from 0.5 to none"] if loosens else [])


def test_a_label_accepts_a_fall_but_no_larger_one(repo, github):
    graded(repo, threshold=0)
    repo.push("says 0.95").run()
    repo.branch()
    github.label(1, "regression-accepted", ago=timedelta(hours=1))
    assert repo.pull_request("says 0.7").run().outcome == (0, "warn")
    assert repo.pull_request("says 0.5").run().outcome == (1, "fail")


HARNESS = """
import json, os
score = float(open("score.txt").read())
with open(os.environ["REGRESS_RESULTS"], "w") as results:
    for n in range(20):
        print(json.dumps({"id": f"c{n}", "passed": True, "score": score}), file=results)
"""


@pytest.mark.parametrize(("mean", "verdict"), [(None, "fail"), (False, "pass")])
def test_a_harness_score(project, mean, verdict):
    harness = {"type": "command", "command": [sys.executable, "-S", "evals.py"]}
    suite = {"harness": harness, "mean": mean, "gate": {"confirm": False}}
    project.write("regress.yaml", yaml.safe_dump(suite))
    project.write("evals.py", HARNESS)
    for score in ("0.95", "0.55"):
        project.write("score.txt", score)
        result = project.run()
    assert result["verdict"] == verdict


def test_compare_gates_another_tools_scores(tmp_path):
    for name, score in (("a.json", 0.95), ("b.json", 0.55)):
        rows = [
            {"testIdx": n, "promptIdx": 0, "vars": {"n": n}, "success": True, "score": score}
            | {"prompt": {"raw": "Hi", "label": "Hi"}, "provider": {"id": "echo"}}
            for n in range(20)
        ]
        (tmp_path / name).write_text(json.dumps({"results": {"version": 3, "results": rows}}))
    result = regress("compare", "a.json", "b.json", "--json", cwd=tmp_path)
    assert (result.code, "fell from 0.95 to 0.55" in result["headline"]) == (1, True)


@pytest.mark.parametrize(("threshold", "code"), [(0.1, 1), (0.5, 0)])
def test_a_deepeval_score_that_passes_when_low_may_fall(tmp_path, threshold, code):
    for name, score in (("a.json", 0.4), ("b.json", 0.2)):
        metric = {"name": "Tone", "success": True, "score": score, "threshold": threshold}
        rows = [
            {"name": f"t{n}", "input": f"q{n}", "success": True, "metricsData": [metric]}
            for n in range(20)
        ]
        (tmp_path / name).write_text(json.dumps({"testCases": rows}))
    assert regress("compare", "a.json", "b.json", cwd=tmp_path).code == code


# Cost


@pytest.mark.parametrize(
    ("prices", "words"), [(PRICES, "900%, and the"), ({}, "900%, counted in tokens")]
)
def test_ten_times_the_cost_warns_with_no_further_call(project, model, prices, words):
    project.suite(prices=prices)
    project.run()
    result = project.run(prompt="reads 1000 writes 200")
    assert (result["verdict"], words in result["headline"]) == ("warn", True)
    assert len(model.requests) == 4


@pytest.mark.parametrize(
    ("prompt", "verdict"),
    [("once 1 2", "pass"), ("long 1", "warn"), ("reads 210", "pass"), ("reads 220", "warn")],
)
def test_in_a_tiny_suite_long_answers_count_only_if_they_repeat(project, prompt, verdict):
    project.run()
    assert project.run(prompt=prompt)["verdict"] == verdict


def test_a_prompt_that_the_provider_has_not_cached_yet_is_no_dearer(project, model):
    project.suite(model="gpt-5")
    model.cached_tokens = 9900
    base = project.run(prompt="reads 10000")
    model.cached_tokens = 0
    result = project.run(prompt="Reworded. reads 10000")
    assert (result["verdict"], result["cost_usd"] > 5 * base["cost_usd"]) == ("pass", True)


def test_added_cases_with_long_answers_are_no_rise(project):
    project.cases(make_cases(20))
    project.run(prompt="long 20 21")
    project.cases(make_cases(22))
    assert project.run(prompt="Reworded. long 20 21")["verdict"] == "pass"


def test_a_new_model_with_no_price_is_said_not_to_be_compared(project):
    project.run()
    result = project.run("--model", "model-b")
    assert (result["verdict"], "cost of an answer was not" in texts(result)) == ("pass", True)


@pytest.mark.parametrize(("limit", "now"), [(False, "none"), (20, "20")])
def test_a_looser_cost_limit_applies_from_the_next_change(project, limit, now):
    project.run()
    project.suite(gate={"cost_rise": limit})
    said = texts(project.run(prompt="reads 1000"))
    assert f"`gate.cost_rise` from 1 to {now}," in said
    assert "cost of an answer rose" in said
    project.cases(make_cases(5))
    assert project.run(prompt="reads 10000")["verdict"] == "pass"


def test_a_cost_limit_of_zero_is_a_limit(project):
    project.suite(gate={"cost_rise": 0})
    project.run()
    assert project.run(prompt="Reworded.")["verdict"] == "pass"
    assert project.run(prompt="reads 110")["verdict"] == "warn"
    project.suite(gate={"cost_rise": -1})
    assert "write a fraction" in project.run().log


# Must-pass cases


def marking(count, number, **cells):
    cases = make_cases(count)
    cases[number] |= {"must_pass": True, **cells}
    return cases


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (make_cases(5), marking(6, 5)),
        (make_cases(6), marking(6, 5)),
        (marking(6, 5, question="question 99"), marking(6, 5)),
    ],
    ids=["added", "marked", "edited"],
)
@pytest.mark.parametrize("reworded", ["", "Reworded. "])
def test_a_new_must_pass_case_has_to_pass(project, before, after, reworded):
    project.cases(before)
    project.run(prompt=breaking(5))
    project.cases(after)
    result = project.run(prompt=reworded + breaking(5))
    assert result.code == 1
    assert result["headline"].endswith("kept failing when asked again: `c5`.")


def test_one_slip_does_not_fail_a_new_must_pass_case(project):
    project.cases(make_cases(5))
    project.run(prompt="slips 5")
    project.cases(marking(6, 5))
    result = project.run()
    assert (result["verdict"], "passed a retest: `c5`" in texts(result)) == ("pass", True)


def test_a_new_must_pass_case_that_the_budget_leaves_open_warns(project):
    project.cases(make_cases(5))
    project.run(prompt=breaking(5))
    project.cases(marking(6, 5))
    project.suite(max_calls=2)
    result = project.run()
    assert (result["verdict"], "could not be retested" in result["headline"]) == ("warn", True)


def test_a_must_pass_case_that_already_fails_is_named_and_fails_nothing(project):
    project.cases(marking(6, 5))
    first, later = project.run(prompt=breaking(5)), project.run(prompt=f"Reworded. {breaking(5)}")
    assert (first["verdict"], texts(first)) == ("pass", "1 must-pass case fails: `c5`.")
    assert (later["verdict"], "here and on the base: `c5`" in texts(later)) == ("pass", True)


def test_a_label_accepts_a_failing_must_pass_case_which_is_then_named(repo, github):
    repo.cases(make_cases(5))
    repo.push(breaking(5)).run()
    repo.branch()
    repo.cases(marking(6, 5))
    assert repo.pull_request().run().outcome == (1, "fail")
    github.label(1, "regression-accepted")
    assert repo.pull_request().run().outcome == (0, "warn")
    assert repo.squash().run().outcome == (0, "warn")
    repo.branch("next")
    job = repo.pull_request(f"Reworded. {breaking(5)}", number=2).run()
    assert (job.outcome, "here and on the base: `c5`" in job.summary) == ((0, "pass"), True)
