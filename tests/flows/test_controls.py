"""Other wordings of the base, in whole runs: making them, storing them, and what they excuse."""

import pytest

from regress.history.lineage import local_lineage
from regress.records.target import Prompt
from regress.store.folder import FolderStore
from tests.support.model import error, is_rewording, system_prompt
from tests.support.project import breaking, make_cases, texts

BASE = "Answer. Be brief. Be kind."
# Each wording loses two of the first ten cases, and wins back those of the one before.
WORDINGS = [(0, 1), (2, 3), (4, 5), (6, 7), (8, 9)]


@pytest.fixture
def fifty(project):
    project.cases(make_cases(50))
    project.suite(gate={"blame": False})
    return project


def fragile_base(project, *fragile):
    """Stores a base whose exact wording alone passes these cases."""
    project.model.lost_by = lambda prompt: () if prompt == BASE else fragile
    project.run(prompt="Be brief. Be kind.")


def with_history(project):
    for lost in WORDINGS:
        project.run(prompt=breaking(*lost))


def asked_of_controls(project, change):
    others = (r for r in project.model.answers if system_prompt(r) != BASE)
    return [request for request in others if change not in system_prompt(request)]


def test_a_first_rewording_is_excused_and_its_controls_are_paid_for_once(fifty, model):
    fragile_base(fifty, 0, 1, 2)
    first = fifty.run("--no-cache", prompt="Keep it short. Be kind.")
    assert (first["verdict"], first["broken"], first["fragile"]) == ("pass", [], ["c0", "c1", "c2"])
    assert asked_of_controls(fifty, "Keep it short")
    base = first["baseline_run_id"]
    again = fifty.run("--no-cache", "--baseline-run", base, prompt="Stay brief. Be kind.")
    assert (again["verdict"], again["fragile"]) == ("pass", first["fragile"])
    assert (
        asked_of_controls(fifty, "Stay brief") == list(filter(is_rewording, model.requests)) == []
    )


def test_a_break_beside_a_rewording_stands_with_its_reason(fifty):
    fragile_base(fifty, 0, 1)
    result = fifty.run(prompt=f"Be brief. Be kind. {breaking(*range(20, 27))}")
    assert (result["verdict"], len(result["broken"]), result["fragile"]) == (
        "fail",
        7,
        ["c0", "c1"],
    )
    assert " other wordings of the old prompt loses these 7 cases: `c20`" in texts(result)


def test_an_excused_drop_that_is_large_warns(fifty):
    fragile_base(fifty, *range(5))
    result = fifty.run(prompt="Keep it short. Be kind.")
    assert (result["verdict"], len(result["fragile"])) == ("warn", 5)
    assert "a drop of 10.0 points is real, but other wordings" in result["headline"]


def test_a_loss_is_not_excused_when_a_rule_is_deleted(fifty):
    fragile_base(fifty, 0, 1, 2)
    result = fifty.run(prompt="Be kind.")
    assert (result["verdict"], result["fragile"]) == ("warn", [])
    assert "the rule `Be brief.` was deleted" in texts(result)


def test_no_controls_are_made_at_zero_and_a_change_cannot_ask_for_more(fifty, model):
    fifty.suite(gate={"controls": 0})
    fragile_base(fifty, 0, 1, 2)
    fifty.suite()
    assert fifty.run(prompt="Keep it short. Be kind.")["verdict"] == "warn"
    assert asked_of_controls(fifty, "Keep it short") == []


@pytest.mark.usefixtures("impatient")
def test_the_verdict_still_comes_if_no_control_can_be_asked(fifty, model):
    fragile_base(fifty, 0, 1, 2)
    ours = BASE, "Answer. Keep it short. Be kind."
    model.intercept = lambda r: None if system_prompt(r) in ours else error(401, "No.")
    result = fifty.run(prompt="Keep it short. Be kind.")
    assert (result["verdict"], len(result["broken"])) == ("warn", 3)
    assert "could be tried" in texts(result)


def test_controls_count_against_the_budget_and_a_proven_drop_still_fails(fifty, model):
    fifty.run()
    fifty.suite(gate={"blame": False}, max_calls=225)
    result = fifty.run(prompt=breaking(*range(8)))
    assert (result["verdict"], result["calls"], len(model.requests)) == ("fail", 225, 225)
    assert "the budget ran out" in texts(result)


def test_controls_obey_store_text(fifty):
    fifty.suite(store_text=False)
    fragile_base(fifty, 0, 1, 2)
    stored = fifty.stored(fifty.run(prompt="Keep it short. Be kind."))
    assert any(case.samples for control in stored.controls for case in control.cases)
    assert "question 0" not in stored.model_dump_json()


def test_another_model_is_no_rewording(fifty, model):
    fifty.run()
    model.degraded["model-b"] = range(3)
    assert fifty.run("--model", "model-b")["verdict"] == "warn"
    assert not any(map(is_rewording, model.requests))


@pytest.mark.parametrize(("gate", "verdict"), [({}, "pass"), ({"versions": 0}, "warn")])
def test_earlier_versions_are_controls(fifty, gate, verdict):
    fifty.suite(gate=gate)
    with_history(fifty)
    result = fifty.run(prompt=breaking(0, 2, 8, 9))
    listed = result["fragile" if verdict == "pass" else "broken"]
    assert (result["verdict"], listed) == (verdict, ["c0", "c2"])


def test_earlier_versions_excuse_no_case_that_never_failed(fifty):
    with_history(fifty)
    assert fifty.run(prompt=breaking(8, 9, *range(20, 24)))["verdict"] == "fail"


def test_a_version_whose_own_drop_was_excused_is_no_control(fifty, model):
    fifty.suite(gate={"controls": 4})
    fragile_base(fifty, 0, 1)
    assert fifty.run(prompt="Keep it short. Be kind.")["fragile"] == ["c0", "c1"]
    excused = fifty.run()
    model.lost_by = lambda prompt: ()
    fifty.run("--no-cache", prompt=f"Stay brief. {breaking(30)}")
    lineage = local_lineage(FolderStore(fifty.folder / "data/runs"), fifty.stored(excused).suite)
    base, latest = lineage.load_nearest(good=True), fifty.stored(excused)
    proposed = latest.model_copy(
        update={"fingerprints": latest.fingerprints.model_copy(update={"target": "new"})}
    )
    proposed.target = base.target.model_copy(update={"prompt": Prompt(system_prompt="New.")})
    [only] = lineage.versions(base, proposed, 8)
    assert all(sample.passed for samples in only.values() for sample in samples)


def test_excused_losses_add_up_to_a_failure(project):
    project.cases(make_cases(6))
    project.suite(gate={"blame": False})
    for case in range(6):
        project.run(prompt=breaking(case))
    # The first version lost case 0 too, but no wording of that version loses case 5.
    result = project.run(prompt=breaking(5, 0))
    assert (result["verdict"], result["fragile"]) == ("fail", ["c0"])
    assert result["headline"].startswith("Regression: small losses have added up to 16.7 points")


def test_undoing_a_fix_is_caught(fifty):
    for lost in WORDINGS:
        fifty.run(prompt=breaking(*range(20, 28), *lost))
    fixed = fifty.run(prompt=breaking(8, 9))
    assert fifty.stored(fixed).anchor_run_id == fixed["run_id"]
    assert fifty.run(prompt=f"Again. {breaking(*range(20, 28), 8, 9)}")["verdict"] == "fail"


def test_one_lucky_wording_does_not_raise_the_anchor(fifty):
    for start in (0, 5, 10, 2, 7):
        fifty.run(prompt=breaking(*range(start, start + 5)))
    lucky = fifty.run(prompt=breaking(99))
    assert lucky["headline"].startswith("Improved")
    assert fifty.stored(lucky).anchor_run_id != lucky["run_id"]


def test_slips_in_earlier_runs_excuse_nothing(project):
    project.suite(gate={"blame": False})
    for case in range(5):
        project.run(prompt=breaking(case, word="wavers"))
    assert project.run(prompt=breaking(0, 1, 2, 3))["verdict"] == "fail"
