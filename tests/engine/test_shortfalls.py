"""Whatever a stage could not ask is said in the verdict, and never hides a drop."""

import pytest

from tests.support.project import breaking, make_cases, texts

pytestmark = pytest.mark.usefixtures("plain_gate")


def leak(project, cases, steps, *flags):
    """Runs that each break one more case, none of which is stopped."""
    project.cases(make_cases(cases))
    project.run()
    for broken in range(1, steps + 1):
        assert project.run(*flags, prompt=breaking(*range(broken)))["verdict"] == "pass"


@pytest.mark.parametrize(("cases", "broken", "max_calls"), [(40, 4, 45), (40, 4, 50), (60, 5, 75)])
def test_drift_that_is_cut_short_is_still_raised(project, cases, broken, max_calls):
    leak(project, cases, broken - 1)
    project.suite(max_calls=max_calls)
    result = project.run(prompt=breaking(*range(broken)))
    assert (result["verdict"] != "pass", result["causes"]) == (True, ["drift"])
    assert "unconfirmed" in result["headline"]
    assert "against the long-term baseline was cut short" in texts(result)


def test_drift_from_a_retired_model_says_what_it_rests_on(project, model):
    leak(project, 40, 3, "--model", "model-b")
    model.retired.add("model-a")
    result = project.run("--model", "model-b", prompt=breaking(*range(4)))
    assert result["headline"].startswith("Regression: small losses have added up to 10")
    assert "long-term baseline could not be asked again, as its model is retired" in texts(result)


def test_drift_is_judged_on_the_cases_in_hand_when_the_anchor_cannot_be_asked_on_new_ones(project):
    leak(project, 40, 3)
    project.cases(make_cases(42))
    project.suite(max_calls=44)
    result = project.run("--no-cache", prompt=breaking(*range(4)))
    assert (result["verdict"], "drift" in result["causes"]) == ("error", True)
    assert "2 cases on which the long-term baseline could not be asked" in texts(result)


def test_the_original_cases_say_when_they_were_not_confirmed(project, model):
    project.run()
    project.cases(make_cases(400))
    project.suite(max_calls=780)
    result = project.run("--no-cache", prompt=breaking(1, 2, 3, 4))
    assert (result["verdict"], "cut short" in texts(result)) == ("error", True)


def test_a_removed_case_says_when_it_was_not_confirmed(project, model):
    project.run()
    project.cases(make_cases(19))
    model.retired.add("model-a")
    result = project.run("--model", "model-b", prompt=breaking(19))
    assert "breaks 1 case that it also removes" in result["headline"]
    assert "on the base's test uses its stored answers" in texts(result)


def test_drift_says_when_it_is_switched_off(project):
    project.suite(gate={"confirm": False})
    leak(project, 60, 1)
    assert "drift is not checked" in texts(project.run(prompt=breaking(0, 1)))
