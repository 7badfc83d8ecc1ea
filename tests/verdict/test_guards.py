"""Ways in which an edit to the test, the rules or the workflow could hide a regression."""

import json

import pytest

from regress.records.gate import CEILINGS, FLOORS, Gate
from regress.verdict.attribution import name_of
from tests.support.model import is_judge, system_prompt
from tests.support.project import JUDGE, LABEL, breaking, make_cases, texts

pytestmark = pytest.mark.usefixtures("plain_gate", "no_report")


def with_a_vital_case(count):
    cases = make_cases(count)
    return [cases[0] | {"must_pass": True}, *cases[1:]]


@pytest.mark.parametrize(("broken", "verdict"), [([], "pass"), ([0], "fail"), ([1, 2, 3], "fail")])
def test_a_new_check_that_the_base_fails_hides_no_loss(project, broken, verdict):
    project.cases(with_a_vital_case(20))
    project.run(prompt=breaking(*range(20), word="ramble"))
    project.suite(checks=[LABEL, JUDGE])
    result = project.run(prompt=breaking(*broken))
    assert (result["verdict"], result["broken"]) == (verdict, [f"c{n}" for n in broken])


def test_new_easy_cases_do_not_dilute_a_loss(project):
    project.run()
    project.cases(make_cases(140))
    result = project.run(prompt=breaking(1, 2, 3, 4))
    assert (result["verdict"], result["delta"]) == ("fail", pytest.approx(-0.2))


@pytest.mark.parametrize(("broken", "verdict"), [([], "pass"), ([1, 2, 3], "fail")])
def test_each_side_is_read_under_its_own_name_for_a_field(project, model, broken, verdict):
    def renamed(request):
        if is_judge(request) or "Renamed" not in system_prompt(request):
            return None
        response = model.respond(request)
        message = response.body["choices"][0]["message"]
        message["content"] = json.dumps({"category": json.loads(message["content"])["label"]})
        return response

    model.intercept = renamed
    project.cases(with_a_vital_case(20))
    project.run()
    project.suite(output={"category": ["yes", "no"]}, checks=[LABEL | {"field": "category"}])
    result = project.run(prompt=f"Renamed. {breaking(*broken)}")
    assert (result["verdict"], result["baseline_pass_rate"]) == (verdict, 1)


@pytest.mark.parametrize("edit", ["unsliced", "relabelled"])
def test_the_bases_slices_apply(project, edit):
    cases = make_cases(40)
    project.cases(cases)
    project.suite(slices=["group"])
    project.run(prompt=breaking(1, 2, 3, 5, 6, 7))
    if edit == "unsliced":
        project.suite()
    else:
        project.cases([case | {"group": case["id"]} for case in cases])
    result = project.run(prompt=breaking(*range(0, 24, 4)))
    assert "`g0` cases fell by 60 points" in result["headline"]
    assert project.stored(result).cases[0].slices != {"group": "g0"}


def test_removing_a_must_pass_case_warns(project):
    project.cases(with_a_vital_case(20))
    project.run()
    project.cases(make_cases(20)[1:])
    assert project.run()["headline"].startswith("Warning: this change removes or unmarks must-pass")


@pytest.mark.usefixtures("default_gate")
def test_a_budget_does_not_wave_a_must_pass_case_through(project):
    project.cases(with_a_vital_case(60))
    project.run()
    project.suite(max_calls=60)
    result = project.run(prompt=breaking(0))
    assert (result.code, "1 must-pass case may have broken" in result["headline"]) == (3, True)
    assert "1 must-pass case broke" in project.run()["headline"]


def test_turning_confirm_off_does_not_skip_its_own_drift_check(project):
    project.cases(make_cases(60))
    for broken in range(5):
        project.run(prompt=breaking(*range(broken)))
    project.suite(gate={"confirm": False})
    result = project.run(prompt=breaking(*range(5)))
    assert (result["verdict"], result["causes"]) == ("fail", ["drift"])


def test_drift_names_the_runs_that_were_built_on(project):
    project.run()
    project.run(prompt=breaking(1, 2, 3, 4))
    project.suite(gate={"warn": 0.08})
    culprit = project.run(prompt=breaking(1))
    where = texts(project.run(prompt=breaking(1, 2)))
    assert f"{name_of(project.stored(culprit))[1:]} broke `c1`." in where
    assert "This change broke `c2`." in where
    assert "c3" not in where


def test_a_provider_that_leaks_a_case_a_night_fails_once_it_adds_up(repo, model):
    repo.cases(make_cases(60))
    repo.start_with_baseline()
    verdicts = []
    for night in range(1, 6):
        model.degraded["model-a"] = range(night)
        verdicts.append(repo.event("schedule").run().outcome[1])
    assert ("fail" in verdicts[:4], verdicts[4]) == (False, "fail")


def test_a_failed_night_stays_red_through_an_edit_to_the_test(repo, model):
    repo.start_with_baseline()
    model.degraded["model-a"] = range(8)
    repo.event("schedule").run()
    repo.cases(make_cases(21))
    assert repo.push().run().outcome == (1, "fail")
    repo.suite(model="model-b")
    assert repo.push().run().outcome[0] == 0


@pytest.mark.parametrize(("given", "code"), [("model-a", 0), ("model-b", 1)])
@pytest.mark.usefixtures("screening_gate")
def test_an_input_changed_before_any_run_is_stored_fails(repo, given, code):
    repo.write(".github/workflows/eval.yml", "model: model-a")
    repo.commit()
    repo.branch()
    repo.write(".github/workflows/eval.yml", f"model: {given}  # edited")
    assert repo.pull_request().run(model=given).result.code == code


@pytest.mark.usefixtures("screening_gate")
def test_a_matrix_over_models_keeps_a_history_for_each_name(repo, model, github):
    model.degraded["model-b"] = range(4)
    repo.commit()
    for name in ("model-a", "model-b"):
        assert repo.event("push").run(model=name, name=name).outcome == (0, "pass")
    repo.branch()
    for name in ("model-a", "model-b"):
        assert repo.pull_request("Reworded.").run(model=name, name=name).outcome == (0, "pass")
    assert len(github.bodies()) == 2


def test_a_change_cannot_lower_its_own_floor(project):
    project.suite(gate={"min_pass_rate": 1, "warn": 0.08})
    project.run()
    project.suite(gate={"min_pass_rate": 0.5, "warn": 0.08})
    assert "below the suite's minimum of 100.0%" in project.run(prompt=breaking(0))["headline"]


@pytest.mark.usefixtures("default_gate")
def test_samples_for_the_original_cases_are_stored_as_against_the_baseline(project):
    project.run()
    project.cases(make_cases(140))
    stored = project.stored(project.run(prompt=breaking(1, 2, 3, 4)))
    assert {fresh.against for fresh in stored.confirmations} == {"baseline"}


def test_every_number_in_the_gate_is_a_limit_that_a_change_cannot_loosen():
    numbers = {
        name for name, field in Gate.model_fields.items() if "float" in str(field.annotation)
    }
    assert numbers == {*CEILINGS, *FLOORS}
