"""Losses that the pass rate of whole cases would hide, in whole runs."""

import pytest

from regress.records.target import CheckRecord
from regress.verdict.stored import compare_stored
from tests.support.bot import bot
from tests.support.project import JUDGE, LABEL, breaking, make_cases, texts
from tests.support.runs import made_case, made_run, scored
from tests.support.server import Response, Server

BAN = {"name": "ban", "type": "contains", "field": "summary", "expected": "ramble", "negate": True}


def rambling(*cases):
    return breaking(*cases, word="ramble")


def failing_anyway(project, cases, **gate):
    """Every case fails `label` whatever the prompt."""
    project.cases([case | {"expected": "no"} for case in make_cases(cases)])
    project.suite(checks=[LABEL, BAN], gate={"blame": False, **gate})
    project.run()


def test_a_leak_in_answers_that_already_failed_fails_and_names_the_check(project):
    failing_anyway(project, 30)
    result = project.run(prompt=rambling(*range(10)))
    assert (result["verdict"], len(result["broken"])) == ("fail", 10)
    assert result["headline"].startswith("Regression: the check `ban` broke on 10 cases")
    assert " other wordings of the old prompt loses these 10 cases" in texts(result)


def test_only_broken_asks_for_the_broken_check_alone_to_be_mended(project):
    failing_anyway(project, 12)
    project.run(prompt=rambling(*range(4)))
    still = project.run("--only", "broken", prompt=rambling(0))
    assert (still["verdict"], still["broken"]) == ("fail", ["c0"])
    assert project.run("--only", "broken", prompt="Mended.")["verdict"] == "pass"


def test_small_losses_on_one_check_add_up_as_drift(project):
    failing_anyway(project, 40)
    results = [project.run(prompt=rambling(*range(lost))) for lost in range(1, 5)]
    assert [result["broken"] for result in results] == [["c0"], ["c1"], ["c2"], ["c3"]]
    assert (results[-1]["verdict"], results[-1]["causes"]) == ("fail", ["drift"])
    assert "10.0 points on `ban`" in results[-1]["headline"]


def test_a_label_that_collapses_fails_though_another_gains_as_much(project):
    cases = make_cases(60)
    project.cases([case | {"expected": "no" if n < 15 else "yes"} for n, case in enumerate(cases)])
    project.suite(gate={"blame": False})
    project.run(prompt=breaking(*range(30)))
    result = project.run(prompt="Always yes.")
    assert result["verdict"] == "fail"
    assert "`no` cases fell by 100 points (15 cases" in result["headline"]


def test_a_large_swap_warns(project):
    project.cases(make_cases(60))
    project.run(prompt=breaking(*range(12)))
    result = project.run(prompt=breaking(*range(12, 24)))
    assert (result["verdict"], result["headline"][:23]) == ("warn", "Warning: 12 cases broke")


def test_a_mean_that_is_still_down_fails_a_run_of_some_cases(project):
    project.suite(checks=[JUDGE | {"pass_score": 1, "mean": {"fail": 0.5}}])
    project.run()
    result = project.run("--only", "c0,c1", prompt=rambling(0))
    assert (result["verdict"], "fell by 2.00 on `summary`" in result["headline"]) == ("fail", True)


def test_a_change_that_loses_what_the_provider_had_gained_fails(project, model):
    project.suite(checks=[JUDGE | {"pass_score": 1, "mean": {"fail": 0.5}}], gate={"blame": False})
    model.rambles_on = range(20)
    project.run()
    model.rambles_on = ()
    result = project.run("--no-cache", prompt=rambling(*range(20)))
    assert (result["verdict"], "evaluated again" in texts(result)) == ("fail", True)


def test_a_service_that_keeps_getting_cases_wrong_fails(project):
    with Server() as service:
        bot(project, {"type": "http", "url": service.url})
        project.cases(make_cases(10))
        service.intercept = lambda request: Response(200, "yes")
        project.run()
        wrong = {f"question {n}" for n in range(4)}
        service.intercept = lambda r: Response(200, "no" if r.body["input"] in wrong else "yes")
        assert project.run()["verdict"] == "fail"


def test_the_detectable_drop_is_the_same_for_a_change_and_for_none(project):
    project.cases(make_cases(5))
    project.run()
    results = project.run(prompt="Reworded."), project.run()
    assert [project.stored(r).verdict.comparison.detectable_drop for r in results] == [0.2, 0.2]


@pytest.mark.parametrize(("gate", "lost"), [({"warn": 1, "fail": 1}, 10), ({}, 1)])
def test_a_confirmed_loss_within_the_limits_is_not_called_no_regression(project, gate, lost):
    project.cases(make_cases(40))
    project.suite(gate=gate)
    project.run()
    result = project.run(prompt=breaking(*range(lost)))
    assert (result["verdict"], len(result["broken"])) == ("pass", lost)
    assert result["headline"].startswith("Within the limits")


def test_a_suite_in_which_no_whole_case_passes_is_still_gated_and_can_pass(project):
    failing_anyway(project, 6)
    result = project.run(prompt="Reworded.")
    assert (result["verdict"], "any one check is still caught" in texts(result)) == ("pass", True)


def test_cases_that_each_have_one_check_are_still_gated_check_by_check():
    checks = [CheckRecord(name=name, type="contains") for name in ("safe", "label")]

    def run(name, failing):
        samples = (scored("", "safe" if n < 6 else "label", n not in failing) for n in range(60))
        return made_run(
            name, [made_case(f"c{n}", {"input": n}, s) for n, s in enumerate(samples)], checks, name
        )

    assert compare_stored(run("old", range(6, 12)), run("new", range(6))).status == "fail"


def test_a_gain_on_one_check_does_not_move_the_anchor_past_a_loss_on_another(project):
    project.cases(make_cases(40))
    project.suite(checks=[LABEL, BAN])
    first = project.run(prompt=breaking(*range(10)))
    result = project.run(prompt=rambling(39))
    assert (result["headline"][:8], "1 case broke on `ban`" in result["headline"]) == (
        "Improved",
        True,
    )
    assert project.stored(result).anchor_run_id == first["run_id"]
