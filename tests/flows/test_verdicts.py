"""Is it real, and whose fault is it? Through the whole pipeline."""

import pytest

from tests.support.model import Model, case_number, error, is_judge, system_prompt
from tests.support.project import JUDGE, LABEL, breaking, make_cases, texts

# Controls and blame have tests of their own, and make most of a failing run's calls.
pytestmark = pytest.mark.usefixtures("plain_gate")


@pytest.fixture
def sixty(project):
    project.cases(make_cases(60))
    return project


@pytest.mark.parametrize(
    ("broken", "verdict"), [(0, "pass"), (1, "pass"), (2, "warn"), (4, "warn"), (5, "fail")]
)
def test_the_limits_hold_for_a_steady_model(sixty, broken, verdict):
    sixty.run()
    result = sixty.run(prompt=f"New. {breaking(*range(broken))}")
    assert (result["verdict"], len(result["broken"])) == (verdict, broken)
    assert result["delta"] == pytest.approx(-broken / 60)
    # Only a failure needs fresh samples of every case.
    samples = sum(system_prompt(r).startswith("Answer. New.") for r in sixty.model.answers)
    assert samples == 60 + 5 * broken if broken < 5 else samples >= 120


def test_a_drop_of_exactly_the_limit_meets_it(project):
    project.cases(make_cases(25))
    project.run()
    assert project.run(prompt=breaking(0, 1))["verdict"] == "fail"


def test_confirm_false_gives_plain_thresholds_and_no_more_calls(sixty):
    sixty.suite(gate={"confirm": False})
    sixty.run()
    results = [sixty.run(prompt=breaking(*range(n))) for n in (5, 2)]
    assert [(result["verdict"], result["calls"]) for result in results] == [
        ("fail", 60),
        ("warn", 60),
    ]


def test_noise_passes_and_is_named_as_flaky(sixty):
    coins = breaking(*range(12), word="flaky")
    sixty.suite(concurrency=1)
    sixty.run(prompt=coins)
    results = [sixty.run(prompt=f"Edit {edit}. {coins}") for edit in range(6)]
    assert [(result["verdict"], result["broken"]) for result in results] == [("pass", [])] * 6
    flaky = {case for result in results for case in result["flaky"]}
    assert set() < flaky <= {f"c{n}" for n in range(12)}


def test_confirming_alternates_the_sides_and_never_reads_the_cache(sixty, model):
    sixty.suite(concurrency=1, checks=[LABEL, JUDGE])
    sixty.run()
    sixty.run(prompt=breaking(*range(7)))
    sixty.run()
    assert ["break" in system_prompt(request) for request in model.answers[:4]] == [False, True] * 2
    assert {case_number(request) for request in model.answers} == set(range(60))
    assert sum(map(is_judge, model.requests)) == len(model.answers)


def test_a_gain_is_confirmed_and_moves_the_anchor(sixty):
    first = sixty.run(prompt=breaking(*range(8)))
    small = sixty.run(prompt=breaking(*range(7)))
    assert sixty.stored(small).anchor_run_id == first["run_id"]
    large = sixty.run(prompt="")
    assert large["headline"].startswith("Improved")
    assert sixty.stored(large).anchor_run_id == large["run_id"]


def test_a_provider_change_only_warns_and_names_the_served_models(sixty, model):
    sixty.run()
    model.degraded["model-a"], model.served_as["model-a"] = range(10), "model-a-0602"
    result = sixty.run(prompt="Harmless.")
    assert (result["verdict"], result["causes"], result["broken"]) == ("warn", ["provider"], [])
    assert "`model-a` then and `model-a-0602` now" in result["headline"]


def test_a_provider_change_does_not_excuse_the_changes_own_drop(sixty, model):
    sixty.run()
    model.degraded["model-a"] = range(10)
    result = sixty.run(prompt=breaking(*range(20, 27)))
    assert (result["verdict"], result["causes"]) == ("fail", ["change", "provider"])
    assert result["broken"] == [f"c{n}" for n in range(20, 27)]


def test_a_new_model_is_the_changes_doing_and_does_not_grade_itself(project, model):
    project.suite(checks=[LABEL, JUDGE])
    project.run()
    model.degraded["model-b"] = range(4)
    result = project.run("--model", "model-b")
    assert (result["verdict"], result["causes"]) == ("fail", ["change"])
    assert {request.body["model"] for request in model.requests if is_judge(request)} == {"model-a"}


@pytest.mark.parametrize("judge", ["model-a", "model-b"])
def test_the_verdict_says_when_a_new_model_also_replaces_the_judge(project, model, judge):
    project.suite(checks=[JUDGE])
    project.cases(make_cases(3))
    project.run("--no-cache")
    model.retired = {"model-a"} - {judge}
    result = project.run("--model", "model-b")
    said = "judge, `model-a`, could not be used, so `model-b` judges both sides"
    assert (said in texts(result)) == (judge == "model-b")
    assert [check.settings["model"] for check in project.stored(result).checks] == [judge]


@pytest.mark.parametrize(("broken", "verdict"), [(0, "pass"), (1, "warn"), (4, "fail")])
def test_leaving_a_retired_model_still_gets_a_verdict(project, model, broken, verdict):
    project.suite(checks=[LABEL, JUDGE])
    project.run("--no-cache")
    model.retired.add("model-a")
    model.degraded["model-b"] = range(broken)
    result = project.run("--model", "model-b")
    assert result["verdict"] == verdict
    assert ("retired" in texts(result)) == bool(broken)


def test_a_stored_endpoint_is_never_called(project, model):
    project.suite(checks=[LABEL, JUDGE])
    project.run()
    with Model() as other:
        project.env["OPENAI_BASE_URL"] = other.base_url
        result = project.run(prompt=breaking(*range(8)))
    assert (result["verdict"], model.requests) == ("fail", [])
    assert "another endpoint" in texts(result)


def test_adding_hard_cases_is_not_a_regression(project, model):
    project.run(prompt=breaking(*range(20, 30)))
    project.cases(make_cases(30))
    result = project.run("--no-cache", prompt=f"Reworded. {breaking(*range(20, 30))}")
    assert (result["verdict"], result["causes"], result["delta"]) == ("pass", ["test"], 0)
    assert sorted(case_number(r) for r in model.requests if "Reworded" not in system_prompt(r)) == [
        *range(20, 30)
    ]


def test_a_new_case_that_only_the_change_fails_counts(project):
    project.run()
    project.cases(make_cases(30))
    assert project.run(prompt=breaking(*range(20, 30)))["verdict"] == "fail"


def test_editing_a_note_or_the_order_is_no_change_to_the_test(project):
    first = project.run()
    project.cases([case | {"notes": "new"} for case in reversed(make_cases(20))])
    assert project.stored(project.run()).fingerprints == project.stored(first).fingerprints


@pytest.mark.parametrize(("store_text", "asked_again"), [(True, 8), (False, 20)])
def test_a_new_check_scores_the_bases_outputs_again(project, model, store_text, asked_again):
    """Stored answers are not asked for again, but for a few probes of those that fail."""
    rambling = breaking(*range(8), word="ramble")
    project.suite(store_text=store_text)
    project.run(prompt=rambling)
    project.suite(store_text=store_text, checks=[LABEL, JUDGE])
    result = project.run("--no-cache", prompt=f"Reworded. {rambling}")
    assert (result["verdict"], result["causes"], result["baseline_pass_rate"]) == (
        "pass",
        ["test"],
        0.6,
    )
    assert sum("Reworded" not in system_prompt(request) for request in model.answers) == asked_again


@pytest.mark.parametrize("how", ["removes", "edits"])
def test_hiding_a_broken_case_warns_and_names_it(project, how):
    project.run()
    cases = make_cases(20)
    cases[3:4] = [] if how == "removes" else [cases[3] | {"expected": "no"}]
    project.cases(cases)
    result = project.run(prompt=breaking(3))
    assert (result["verdict"], result["causes"]) == ("warn", ["test"])
    assert f"also {how}" in result["headline"]
    assert "`c3`" in result["headline"]


def test_removing_a_case_that_still_passes_is_only_noted(project):
    project.run()
    project.cases(make_cases(19))
    result = project.run(prompt="Reworded.")
    assert (result["verdict"], "1 case removed" in texts(result)) == ("pass", True)


@pytest.mark.parametrize("checks", [[LABEL], [LABEL, JUDGE | {"pass_score": 1}]])
def test_removing_or_easing_a_check_that_the_change_breaks_fails(project, checks):
    project.suite(checks=[LABEL, JUDGE])
    project.run()
    project.suite(checks=checks)
    result = project.run(prompt=breaking(1, 2, word="ramble"))
    assert result["verdict"] == "fail"
    assert "2 cases under `summary`" in texts(result)


def test_loosened_limits_warn_and_do_not_apply_to_their_own_change(project):
    project.run()
    project.suite(gate={"warn": 0.4, "fail": 0.5})
    assert project.run(prompt=breaking(1, 2, 3, 4))["verdict"] == "fail"
    assert "`gate.fail` from 0.08 to 0.5" in project.run(prompt="")["headline"]
    assert project.run(prompt=breaking(1, 2, 3, 4))["verdict"] == "pass"


@pytest.mark.parametrize("edit", ["kept", "unmarked", "removed"])
def test_a_must_pass_case_fails_alone_whatever_the_change_does_to_it(sixty, edit):
    cases = make_cases(60)
    sixty.cases([cases[0] | {"must_pass": True}, *cases[1:]])
    sixty.run()
    if edit != "kept":
        sixty.cases(cases[edit == "removed" :])
    result = sixty.run(prompt=breaking(0))
    assert (result["verdict"], "`c0`" in result["headline"]) == ("fail", True)
    assert result["calls"] <= 81


def test_a_must_pass_case_that_only_stumbled_passes(sixty, model):
    cases = make_cases(60)
    sixty.cases([cases[0] | {"must_pass": True}, *cases[1:]])
    sixty.run()
    model.intercept = lambda request: model.degraded.update(
        {"model-a": [0] * (len(model.requests) <= 60)}
    )
    result = sixty.run(prompt="Reworded.")
    assert (result["verdict"], result["flaky"], result["broken"]) == ("pass", ["c0"], [])


def test_a_must_pass_case_that_the_provider_broke_is_noted_and_asked_alone(sixty, model):
    cases = make_cases(60)
    sixty.cases([cases[0] | {"must_pass": True}, *cases[1:]])
    sixty.run()
    model.degraded["model-a"] = [0]
    result = sixty.run(prompt="Reworded.")
    assert (result["verdict"], result["causes"], result["broken"]) == ("pass", ["provider"], [])
    assert "now always fails 1 must-pass case, `c0`" in texts(result)
    assert result["calls"] <= 60 + 20


def test_a_slice_that_collapses_fails_though_gains_hide_it(sixty):
    sixty.suite(slices=["group"])
    sixty.run(prompt=breaking(*range(1, 32, 4)))
    result = sixty.run(prompt=breaking(*range(0, 32, 4)))
    assert (result["verdict"], result["delta"]) == ("fail", 0)
    assert "Regression: `g0` cases fell by" in result["headline"]


def test_a_golden_input_in_the_prompt_warns_once(project):
    cases = make_cases(20)
    cases[2]["question"] += ", which is long enough to be no accident"
    project.cases(cases)
    project.run()
    pasted = f"Example: {cases[2]['question'].upper()}"
    assert "`c2`" in project.run(prompt=pasted)["headline"]
    later = project.run(prompt=f"{pasted} Be brief.")
    assert (later["verdict"], "`c2`" in texts(later)) == ("pass", True)


def test_the_optional_floor_and_cost_limit(project):
    prices = {"model-a": {"input": 1, "output": 1}, "model-b": {"input": 3, "output": 3}}
    project.suite(gate={"min_pass_rate": 0.9, "cost_rise": 0.5}, prices=prices)
    assert "below the suite's minimum" in project.run(prompt=breaking(1, 2, 3))["headline"]
    project.run(prompt="")
    assert project.run("--model", "model-b")["headline"].startswith(
        "Warning: the cost of an answer rose 200%"
    )


@pytest.mark.parametrize(
    ("lost", "must_pass", "verdict"), [(1, False, "pass"), (2, False, "error"), (1, True, "error")]
)
def test_unscored_cases_are_left_out_up_to_five_percent(project, model, lost, must_pass, verdict):
    project.cases([case | {"must_pass": must_pass} for case in make_cases(20)])
    first = project.run()
    model.intercept = lambda request: error(400, "No.") if case_number(request) < lost else None
    result = project.run(prompt="Reworded.")
    assert (result["verdict"], result["errors"], result["pass_rate"]) == (verdict, lost, 1)
    assert result.code == (3 if verdict == "error" else 0)
    model.intercept = lambda request: None
    assert (project.run()["baseline_run_id"] == first["run_id"]) == (verdict == "error")


def test_an_early_look_spends_only_its_share_of_the_false_alarms(sixty):
    """Eight pairs give p = 0.00008, which is within the whole budget and not within a share."""
    cases = make_cases(60)
    sixty.cases([cases[0] | {"must_pass": True}, *cases[1:]])
    sixty.run()
    [fresh] = sixty.stored(sixty.run(prompt=breaking(0))).confirmations
    assert (len(fresh.before), len(fresh.after)) == (10, 10)


def test_the_provider_test_counts_only_the_draws_that_every_case_got(sixty, model):
    sixty.run()
    model.degraded["model-a"] = range(20)
    result = sixty.run("--no-cache")
    everywhere = min(len(fresh.after) for fresh in sixty.stored(result).confirmations)
    assert result["p_value"] == pytest.approx((1 / (1 + everywhere)) ** 20, abs=0)


def test_another_suites_run_is_never_the_baseline(project):
    first = project.run()
    project.suite("other.yaml", name="other")
    assert project.run("--config", "other.yaml")["baseline_run_id"] is None
    assert project.run()["baseline_run_id"] == first["run_id"]
