"""Rules that a change adds, deletes or edits: the cases that guard them, and the lack of any."""

import json
import subprocess

import pytest
import streamlit as st

from regress.report.formats import slack
from regress.report.view import Report
from regress.store.folder import FolderStore
from tests.support import skills
from tests.support.checklists import items
from tests.support.model import system_prompt
from tests.support.project import LABEL, Project, make_cases, texts
from tests.support.screen import Screen, csv_of

RULE = "Refund orders within thirty days."
OTHER = "Sign every letter as the help desk."
BASE = f"Answer.\n{RULE}\n{OTHER}\n"
GUARD = {"id": "d1", "question": "question 60", "expected": "yes"}
DRAFTED = GUARD | {"source": "model-drafted", "rule": RULE}


def set_up(project, guard=DRAFTED, **keys):
    """Stores a base on which one case of 61 needs RULE, word for word."""
    project.model.lost_by = lambda prompt: () if "thirty days" in prompt else (60,)
    project.suite(prompt="prompt.txt", **keys)
    project.cases([*make_cases(60), guard])
    return run_on(project, BASE)


def run_on(project, prompt, *flags):
    project.write("prompt.txt", prompt)
    return project.run(*flags)


def advice(result):
    return [f["text"] for f in result["findings"] if "regress draft" in f["text"]]


@pytest.mark.parametrize("store_text", [True, False])
def test_deleting_a_guarded_rule_fails_and_every_view_marks_the_case(project, store_text):
    set_up(project, store_text=store_text)
    files = ("--markdown", "comment.md", "--junit", "junit.xml")
    result = run_on(project, BASE.replace(f"{RULE}\n", ""), *files)
    assert result["headline"] == (
        f"Regression: the case `d1` broke, and it was drafted to guard the rule `{RULE}`, "
        "which this change deletes."
    )
    assert (result.code, result["drafted"], advice(result)) == (1, ["d1"], [])
    assert [culprit["file"] for culprit in result["culprits"]] == ["prompt.txt"]
    report = project.folder / "data/runs" / result["run_id"] / "report.html"
    for page in (project.folder / "comment.md", project.folder / "junit.xml", report):
        assert "model-drafted" in page.read_text()
    assert [case.id for case in project.stored(result).cases if case.drafted] == ["d1"]
    assert "d1 (model-drafted)" in project.regress("run").log
    assert "1 case is model-drafted: `d1`." in project.regress("validate").out


def test_the_same_loss_on_an_ordinary_case_is_within_the_limits(project):
    set_up(project, GUARD)
    result = run_on(project, BASE.replace(RULE, ""))
    assert (result["verdict"], result["broken"], advice(result)) == ("pass", ["d1"], [])


def test_taking_the_marks_away_in_the_same_change_does_not_lift_the_guard(project):
    set_up(project)
    project.cases([*make_cases(60), GUARD])
    assert run_on(project, BASE.replace(RULE, ""))["verdict"] == "fail"


def test_deleting_the_rule_with_its_case_is_a_warning(project):
    set_up(project)
    project.cases(make_cases(60))
    result = run_on(project, BASE.replace(RULE, ""))
    assert (result["verdict"], advice(result)) == ("warn", [])
    assert "also removes from the golden set" in result["headline"]


def test_editing_a_guarded_rule_into_another_fails(project):
    set_up(project)
    result = run_on(project, BASE.replace("thirty", "ninety"))
    assert result["verdict"] == "fail"
    assert result["headline"].endswith(f"the rule `{RULE}`, which this change edits.")


def test_an_edit_to_the_rule_is_excused_if_other_wordings_lose_its_case(project, model):
    set_up(project)
    exact = system_prompt(model.answers[0])
    model.lost_by = lambda prompt: () if prompt == exact else (60,)
    result = run_on(project, BASE.replace("within", "inside"))
    assert (result["verdict"], result["broken"], result["fragile"]) == ("pass", [], ["d1"])


def test_rewording_another_rule_weighs_a_drafted_case_as_any_other(project, model):
    set_up(project)
    model.lost_by = lambda prompt: (60,) if "each letter" in prompt else ()
    result = run_on(project, BASE.replace("every", "each"))
    assert (result["verdict"], result["broken"]) == ("pass", ["d1"])


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        (f"{BASE}Never promise a delivery date.", "adds the rule `Never promise a delivery date.`"),
        (BASE.replace(OTHER, ""), "`regress draft` on the old prompt, which still has it."),
        (BASE.replace("every", "each"), None),
        (f"Answer.\n\n- {OTHER}\n- {RULE}\n", None),
        (BASE + OTHER, None),
        (BASE.replace(OTHER, "Never sign a letter but as the help desk."), None),
        (f"{BASE}Now break 3 for good.", None),
    ],
)
def test_a_whole_rule_that_moves_no_result_gets_one_line(project, prompt, said):
    set_up(project)
    result = run_on(project, prompt)
    assert result["verdict"] == "pass"
    assert [said in line for line in advice(result)] == ([True] if said else [])


def test_among_many_suites_the_line_is_not_folded_and_names_its_suite(project):
    for name in ("a", "b"):
        project.suite(f"{name}.yaml")
    for command in (["init"], ["add", "."], ["commit", "-m", "Add suites"]):
        git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *command]
        subprocess.run(git, cwd=project.folder, check=True, capture_output=True)
    flags = ("--config", "*.yaml", "--against", "HEAD", "--markdown", "c.md", "--model", "m")
    project.run(*flags, prompt=OTHER)
    comment = (project.folder / "c.md").read_text()
    command = "`regress draft --config b.yaml --model m`"
    assert comment.count(command) == comment.partition("<details>")[0].count(command) == 1


def test_drafted_cases_and_their_notes_leave_the_other_cases_alone(project, model):
    project.write("ok.py", "def ok(output, case):\n    return True\n")
    checks = [LABEL, {"type": "python", "function": "ok.py:ok"}]
    project.suite(checks=checks)
    before = project.stored(project.run())
    project.suite(checks=checks, dataset=["cases.json", "drafted.yaml"])
    project.write("drafted.yaml", json.dumps([DRAFTED | {"group": "g0"}]))
    added = project.stored(project.run())
    assert len(model.answers) == 1
    assert [c.fingerprint for c in added.cases[:20]] == [c.fingerprint for c in before.cases]
    reviewed = DRAFTED | {"group": "g0", "source": "reviewed", "rule": OTHER}
    project.write("drafted.yaml", json.dumps([reviewed]))
    result = project.run()
    assert project.stored(result).fingerprints == added.fingerprints
    assert (result["verdict"], "The test changed" in texts(result)) == ("pass", False)


def test_many_guards_that_break_together_can_each_be_proven(project, model, plain_gate):
    model.lost_by = lambda prompt: () if RULE in prompt else range(16)
    project.suite(prompt="prompt.txt", gate={"warn": 0.9, "fail": 0.95, "slice_fail": 0.95})
    project.cases([case | {"source": "model-drafted"} for case in make_cases(20)])
    run_on(project, BASE)
    result = run_on(project, BASE.replace(RULE, ""))
    assert result["verdict"] == "fail"
    assert f"16 cases broke, and each may need the rule `{RULE}`" in str(result["findings"])


def test_slack_and_the_dashboard_mark_a_drafted_case_without_its_text(project, monkeypatch):
    set_up(project, store_text=False, gate={"blame": False})
    run = project.stored(run_on(project, BASE.replace(RULE, "")))
    assert "`d1` (model-drafted)" in str(slack.render(Report(run.suite, run.verdict, run)))
    rows = csv_of(FolderStore(project.folder / "data/runs"), run)
    assert (rows["d1"]["Marks"], rows["c0"]["Marks"]) == ("model-drafted", "")
    monkeypatch.setenv("REGRESS_RUNS_DIR", str(project.folder / "data/runs"))
    st.cache_resource.clear()
    for page in ("compare", "cases"):
        assert "Model-drafted" in Screen(page, run=run.run_id).text


def test_a_pull_request_that_adds_an_untested_rule_says_so_in_plain_view(repo, github):
    repo.start_with_baseline()
    repo.branch()
    assert repo.pull_request(OTHER).run().outcome == (0, "pass")
    [comment] = github.bodies()
    assert "no case tests it. To draft cases, run `regress draft`." in comment.split("<details")[0]


def test_the_rules_in_a_skills_other_files_count_too(tmp_path):
    with skills.SkillModel() as model:
        project, flags = Project(tmp_path, model), ("--config", skills.SKILL, "--model", "m")
        evals = [{"id": n, "prompt": f"question {n}", "assertions": items("a")} for n in range(60)]
        skills.write_skill(project, evals=evals)
        case = {"id": "d1", "prompt": "question 60", "assertions": items("b")}
        case |= {"source": "model-drafted", "rule": "Mention topic b."}
        project.write("skills/mail/evals/drafted.yaml", json.dumps([case]))
        project.run(*flags)
        facts = "skills/mail/references/facts.md"
        project.write(facts, skills.FACTS.replace("Be brief.\n", ""))
        [line] = advice(project.run(*flags))
        assert f"`regress draft --config {skills.SKILL} --model m`" in line
        project.write(facts, "# Facts\n\nMention topic a.\nMention topic c.\n")
        assert "was drafted to guard the rule `Mention topic b.`" in project.run(*flags)["headline"]
