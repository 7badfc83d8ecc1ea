"""`regress trial`, against a scripted endpoint."""

import json
from collections import Counter

import pytest
import streamlit as st

from regress.records.formats import decode
from regress.records.trial import Trial
from regress.store.folder import FolderStore
from tests.support.model import case_number, completion, error, is_judge
from tests.support.project import JUDGE, LABEL, breaking, make_cases
from tests.support.screen import Screen

PRICES = {
    name: {"input": price, "output": price}
    for name, price in {"model-a": 10, "dear": 20, "fair": 5, "cheap": 1, "poor": 0.5}.items()
}


@pytest.fixture
def project(project):
    # About the fewest that can clear one of two candidates.
    project.cases(make_cases(50))
    project.suite(prices=PRICES)
    return project


def trial(project, *models, flags=("--json",)):
    project.model.requests.clear()
    result = project.regress("trial", *(f"--model={model}" for model in models), *flags)
    assert result.code == 0, result.log
    return result


def by_model(result):
    return {candidate["model"]: candidate for candidate in result["candidates"]}


def asked(project):
    return Counter(request.body["model"] for request in project.model.answers)


def test_the_cheapest_model_that_is_shown_to_be_no_worse_is_recommended(project):
    project.cases(make_cases(100))
    project.model.degraded = {"poor": range(50, 100), "cheap": range(12)}
    result = trial(project, "dear", "poor", "cheap", "fair")
    found = by_model(result)
    assert result["recommended"] == "fair"
    assert "costs 50% less" in result["headline"]
    assert [c["verdict"] for c in found.values()] == ["pass", "fail", "fail", "pass"]
    assert (found["cheap"]["pass_rate"], found["cheap"]["delta"]) == pytest.approx((0.88, -0.12))
    assert found["fair"]["cost_usd"] == pytest.approx(120 * 5e-6)
    assert found["fair"]["latency_ms"] > 0
    assert found["fair"]["prompt"] == "prompts/main.yaml"
    # The cases that it fails come last in the file.
    assert found["poor"]["dropped_early"]
    assert asked(project)["poor"] == 25
    assert asked(project)["fair"] == 100


def test_four_close_candidates_and_one_judge_take_at_most_1200_calls(project):
    project.cases(make_cases(100))
    project.suite(prices=PRICES, checks=[LABEL, JUDGE])

    def in_its_own_words(request):
        if is_judge(request):
            return None
        model, case = request.body["model"], case_number(request)
        label = "no" if model != "model-a" and case < 4 else "yes"
        return completion(json.dumps({"label": label, "summary": f"{model} on {case}"}))

    project.model.intercept = in_its_own_words
    result = trial(project, "dear", "poor", "cheap", "fair")
    assert 1000 < len(project.model.requests) == result["calls"] <= 1200
    assert {r.body["model"] for r in project.model.requests if is_judge(r)} == {"model-a"}
    # Its fresh samples of the four cases in doubt are shared too.
    assert asked(project)["model-a"] == asked(project)["fair"] > 100
    assert result["recommended"] is None


def test_a_small_set_is_too_small_to_tell_and_the_size_that_is_named_would_do(project):
    project.cases(make_cases(20))
    result = trial(project, "cheap", "fair")
    needed = by_model(result)["cheap"]["cases_needed"]
    assert result["recommended"] is None
    assert f"`cheap` would save 90%, but it needs about {needed} cases" in result["headline"]
    project.cases(make_cases(needed))
    assert needed <= 60
    assert trial(project, "cheap", "fair")["recommended"] == "cheap"


def test_the_base_is_kept_over_a_dearer_equal_and_the_cheap_ones_saving_is_named(project):
    project.cases(make_cases(60))
    project.suite(prices=PRICES | {"cheap": {"input": 1.6, "output": 1.6}})
    project.model.degraded = {"cheap": [7]}
    result = trial(project, "dear", "cheap")
    needed = by_model(result)["cheap"]["cases_needed"]
    assert result["recommended"] is None
    assert result["headline"] == (
        "Keep the base, `model-a`. `dear` is about as good, but costs 100% more than the base. "
        f"`cheap` would save 84%, but it needs about {needed} cases to show that it is no worse, "
        "and the suite has 60."
    )


@pytest.mark.parametrize("store_text", [True, False])
def test_every_view_shows_the_cases_that_a_candidate_lost(project, store_text):
    cases = make_cases(20)
    cases[9]["must_pass"] = True
    project.cases(cases)
    project.suite(prices=PRICES, store_text=store_text)
    project.model.degraded = {"cheap": [3, 9]}
    out = trial(project, "cheap", flags=()).out
    assert "`cheap` did worse than the base on 2 of 20 cases:\n  c9 (must-pass): It fails" in out
    result = trial(project, "cheap", "fair")
    assert [c["lost_cases"] for c in result["candidates"]] == [["c9", "c3"], []]
    page = project.folder / result["report_path"]
    assert "c9 (must-pass)" in page.read_text()
    for stored in page, page.with_name("trial.json"):
        assert ("question 3" in stored.read_text()) == store_text
    assert ("expected `yes`, got `no`" in out) == store_text


def test_more_candidates_need_more_proof(project):
    project.cases(make_cases(40))
    assert trial(project, "cheap")["recommended"] == "cheap"
    assert trial(project, "cheap", "fair")["recommended"] is None


@pytest.mark.parametrize(
    ("size", "lost", "alarm"),
    [(90, [0], "must-pass case broke: `c0`"), (140, [1, 2, 3], "`small` cases fell")],
)
def test_a_must_pass_case_or_a_slice_bars_a_candidate_that_is_within_the_limit(
    project, size, lost, alarm
):
    cases = make_cases(size)
    for number, case in enumerate(cases):
        case |= {"must_pass": number == 0, "group": "small" if 0 < number < 7 else "large"}
    project.cases(cases)
    project.suite(prices=PRICES, slices=["group"])
    project.model.degraded = {"cheap": lost}
    result = trial(project, "cheap", "fair")
    assert by_model(result)["cheap"]["shown"]
    assert alarm in " ".join(result["notes"])
    assert result["recommended"] == "fair"


def test_a_must_pass_case_that_only_slipped_bars_no_one(project):
    project.cases([case | {"must_pass": True} for case in make_cases(100)])
    slips = iter([completion('{"label": "no", "summary": ""}')])
    project.model.intercept = lambda r: (
        next(slips, None) if (r.body["model"], case_number(r)) == ("cheap", 3) else None
    )
    result = trial(project, "cheap")
    assert (result["recommended"], by_model(result)["cheap"]["pass_rate"]) == ("cheap", 0.99)


def test_a_model_that_slips_on_any_case_is_not_cleared_by_asking_again(project):
    project.cases(make_cases(100))
    cases = set()

    def slips_once(request):
        case = case_number(request)
        if request.body["model"] == "cheap" and case < 12 and case not in cases:
            cases.add(case)
            return completion('{"label": "no", "summary": ""}')
        return None

    project.model.intercept = slips_once
    assert by_model(trial(project, "cheap"))["cheap"]["verdict"] == "fail"


def judging(project, verdict):
    def reply(request):
        if "question " in request.body["messages"][-1]["content"][:12]:
            return completion(json.dumps({"label": "yes", "summary": request.body["model"]}))
        return completion(json.dumps({"reason": "", **verdict(request.body["messages"][-1])}))

    project.model.intercept = reply


def test_a_lower_mean_score_bars_a_candidate_that_passes_every_case(project):
    project.suite(prices=PRICES, checks=[JUDGE])
    judging(project, lambda message: {"score": 4 if "cheap" in message["content"] else 5})
    result = trial(project, "cheap", "fair")
    cheap = by_model(result)["cheap"]
    assert (cheap["pass_rate"], cheap["verdict"], cheap["scores"]) == (1, "fail", {"summary": 4})
    assert result["recommended"] == "fair"
    assert "`summary` fell from 5 to 4" in trial(project, "cheap", flags=()).out


def test_a_suite_that_only_compares_answers_is_decided_by_net_wins(project):
    project.suite(prices=PRICES, checks=[{"name": "better", "type": "pairwise", "rubric": "Best?"}])

    def verdict(message):
        cheap, base = message["content"].find("cheap"), message["content"].find("model-a")
        return {"winner": "tie" if cheap < 0 else "first" if base < cheap else "second"}

    judging(project, verdict)
    out = trial(project, "cheap", "fair", flags=()).out
    assert "Recommended: `fair`." in out
    assert "rule out a loss of 20% of the cases, as judged by `better`" in out
    assert "dropped after 25 cases, as it was behind by 100% of the cases" in out
    assert "The judge of `better` preferred the base's answer." in out
    assert "Pass rate" not in out


@pytest.mark.parametrize(
    ("refusal", "said"),
    [
        (error(404, "No such model", code="model_not_found"), "unknown or retired"),
        (error(403, "You have no access to this model"), "no access to this model"),
        (error(400, "Not on your plan"), "Not on your plan"),
        (error(400, "Unsupported value: 'temperature'"), "refuses `temperature`"),
        (error(400, "The prompt is too long"), "does not fit the model's context"),
    ],
)
def test_a_candidate_that_cannot_be_asked_is_named_and_sinks_no_other(project, refusal, said):
    project.suite(prices=PRICES, params={"temperature": 0})
    project.model.intercept = lambda r: refusal if r.body["model"] == "poor" else None
    result = trial(project, "poor", "cheap")
    poor = by_model(result)["poor"]
    assert (poor["verdict"], poor["pass_rate"], poor["delta"]) == ("error", None, None)
    assert said in poor["findings"][0]["text"]
    assert result["recommended"] == "cheap"


def test_cases_that_a_candidate_refuses_count_against_it(project):
    project.cases(make_cases(100))
    project.model.intercept = lambda r: (
        error(400, "No") if r.body["model"] == "cheap" and case_number(r) < 5 else None
    )
    result = trial(project, "cheap")
    assert by_model(result)["cheap"]["delta"] == pytest.approx(-0.05)
    assert "counts them as lost" in result["notes"][0]
    assert result["recommended"] is None


def test_an_unpriced_candidate_ranks_last_and_is_left_out_under_a_cost_cap(project):
    result = trial(project, "homemade", "fair")
    assert (result["recommended"], by_model(result)["homemade"]["shown"]) == ("fair", True)
    assert "No cost is known for `homemade`" in result["notes"][0]
    assert "its cost is unknown" in trial(project, "homemade")["headline"]

    project.suite(prices=PRICES, max_cost_usd=5)
    result = trial(project, "homemade", "fair")
    assert (result["recommended"], by_model(result)["homemade"]["verdict"]) == ("fair", "error")


def test_a_spent_budget_keeps_the_candidates_that_were_finished(project):
    project.suite(prices=PRICES, max_calls=115)
    result = trial(project, "fair", "cheap")
    assert result["recommended"] == "fair"
    assert "max_calls (115) is used up" in result["notes"][0]


def test_a_trial_is_stored_and_is_no_run(project):
    first = project.run()
    result = trial(project, "cheap")
    assert asked(project) == {"cheap": 50}
    store = FolderStore(project.folder / "data/runs")
    assert list(store.results) == [first["run_id"]]
    assert project.run()["baseline_run_id"] == first["run_id"]
    path = f"trials/{result['trial_id']}/trial.json"
    assert decode(Trial, store.read([path])[path], path).choice.model == "cheap"


def test_a_retired_base_is_its_stored_run(project):
    project.model.retired.add("model-a")
    result = project.regress("trial", "--model", "cheap")
    assert (result.code, "No stored run has its answers" in result.err) == (3, True)

    project.model.retired.clear()
    stored = project.run("--no-cache")["run_id"]
    project.model.retired.add("model-a")
    project.model.degraded = {"poor": range(12)}
    result = trial(project, "poor", "cheap")
    assert (result["recommended"], by_model(result)["poor"]["verdict"]) == ("cheap", "fail")
    assert stored in result["notes"][-1]
    # The base cannot be kept, so even a model that costs more will do.
    assert trial(project, "dear")["recommended"] == "dear"


def test_a_retired_judge_is_replaced_for_the_base_too(project):
    project.cases(make_cases(40))
    project.suite(prices=PRICES, checks=[JUDGE])
    project.run("--no-cache")
    project.model.retired.add("model-a")
    result = project.regress("trial", "--model=cheap")
    assert (result.code, "--judge-model" in result.err) == (3, True)
    assert trial(project, "cheap", flags=["--judge-model=dear", "--json"])["recommended"] == "cheap"


def test_every_model_is_tried_with_every_prompt_and_none_twice(project):
    project.cases(make_cases(70))
    project.prompt(breaking(*range(60)), "prompts/short.yaml")
    prompts = ["--prompt=prompts/short.yaml", "--prompt=prompts/main.yaml"]
    result = trial(project, "model-a", "cheap", "cheap", flags=[*prompts, "--json"])
    assert [(c["model"], c["prompt"], c["verdict"]) for c in result["candidates"]] == [
        ("model-a", "prompts/short.yaml", "fail"),
        ("cheap", "prompts/short.yaml", "fail"),
        ("cheap", "prompts/main.yaml", "pass"),
    ]
    assert (result["recommended"], result["recommended_prompt"]) == ("cheap", "prompts/main.yaml")
    assert "same as the base" in " ".join(result["notes"])


@pytest.mark.parametrize(
    ("target", "flags", "said"),
    [
        (None, [], "Name what to try"),
        (None, ["--model=model-a"], "what the suite has already"),
        (None, ["--model= "], "--model is empty"),
        (None, ["--prompt=absent.yaml"], "absent.yaml"),
        ({"type": "command", "command": ["cat"]}, ["--model=cheap"], "Set `observe: true`"),
        ({"type": "command", "command": ["cat"]}, ["--prompt=prompts/main.yaml"], "has no effect"),
        ({"type": "recorded", "column": "expected"}, ["--model=cheap"], "has no effect"),
    ],
)
def test_what_cannot_be_tried_is_refused_before_any_call(project, target, flags, said):
    project.suite(target=target)
    result = project.regress("trial", *flags)
    assert (result.code, project.model.requests) == (2, [])
    assert said in result.err


def test_a_harness_is_refused(project):
    project.write("regress.yaml", "harness: {type: command, command: [cat]}")
    result = project.regress("trial", "--model=cheap")
    assert (result.code, "harness" in result.err.lower()) == (2, True)


def test_names_stay_text_and_keys_stay_out_of_what_is_stored(project):
    key, name = project.env["OPENAI_API_KEY"], '"><img src=x>'
    project.model.intercept = lambda r: (
        error(401, f"Bad key {key}") if r.body["model"] == "poor" else None
    )
    result = trial(project, name, "poor")
    page = project.folder / result["report_path"]
    assert "<img" not in page.read_text()
    assert "&lt;img src=x&gt;" in page.read_text()
    assert key not in result.log + page.read_text() + page.with_name("trial.json").read_text()


def test_the_dashboard_finds_a_suites_trials_from_a_folder_above(project, monkeypatch):
    monkeypatch.setenv("REGRESS_RUNS_DIR", str(project.folder))
    st.cache_resource.clear()
    project.model.degraded = {"fair": [4]}
    ids = {}
    for suite, model in ("mail", "fair"), ("chat", "cheap"):
        project.suite(prices=PRICES, name=suite)
        ids[suite] = trial(project, model)["trial_id"]
    assert Screen("trials").address == {"trial": ids["chat"]}
    screen = Screen("trials", suite="mail", trial=ids["chat"])
    assert screen.address == {"suite": "mail", "trial": ids["mail"]}
    assert "question 4" in screen.text
    assert "cheap" not in screen.text
    assert "No trials here" in Screen("trials", suite="other").text


def test_the_dashboard_shows_each_trial_and_names_a_damaged_one(project, monkeypatch):
    monkeypatch.setenv("REGRESS_RUNS_DIR", str(project.folder / "data/runs"))
    st.cache_resource.clear()
    project.run()
    assert "No trials here" in Screen("trials").text
    older = trial(project, "fair")["trial_id"]
    trial(project, "cheap")
    project.write("data/runs/trials/damaged/trial.json", "{")
    screen = Screen("trials")
    assert "costs 90% less" in screen.text
    assert "trials/damaged/trial.json is damaged" in screen.text
    assert "costs 50% less" in screen.choose("trial", older).text
