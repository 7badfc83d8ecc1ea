"""A skill's folder is gated as it stands, from the command and from the Action."""

import json
import re
import shutil

import pytest
import yaml

from tests.support.model import is_judge, is_rewording, system_prompt
from tests.support.project import ROOT, Project, regress, texts
from tests.support.skills import (
    BODY,
    FACTS,
    QUERIES,
    SKILL,
    SkillModel,
    is_query,
    make_evals,
    skill_text,
    write_skill,
)

pytestmark = pytest.mark.usefixtures("no_report")
REFERENCE = "skills/mail/references/facts.md"
INPUTS = {"config": SKILL, "model": "model-a"}


@pytest.fixture
def model():
    with SkillModel() as server:
        yield server


def start(repo, **skill):
    write_skill(repo, **skill)
    repo.commit()
    repo.branch()


def gate(repo, config=SKILL):
    return repo.run("--config", config, "--model", "model-a", "--against", "trunk", "--no-cache")


def culprits(result):
    return [(c["file"], c["lines"]) for c in result["culprits"]]


def undo(repo, result):
    patch = next(repo.folder.glob(f".regress/runs/**/{result['run_id']}/fix.patch"))
    repo.git("apply", str(patch))


def test_rubbish_in_a_reference_file_fails_and_leaves_no_litter(repo):
    start(repo, queries=QUERIES)
    repo.write(REFERENCE, "lorem ipsum\ndolor sit\n")
    result = gate(repo)
    assert (result.code, sorted(result["broken"])) == (1, ["0", "1", "2"]), result.log
    assert culprits(result) == [(REFERENCE, [1, 2])]
    assert not any(map(is_query, repo.model.requests))
    assert system_prompt(repo.model.answers[0]) == BODY.strip()
    undo(repo, result)
    assert repo.git("status", "--porcelain") == ""
    assert repo.git("ls-files", "--others", "skills") == ""


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        (SKILL, skill_text(body=BODY.replace("Sign", "Be warm.\nomit a 0 1 2.\nSign")), [9, 9]),
        (REFERENCE, FACTS.replace("Be brief", "omit b 0 1 2.\nBe very brief"), [6, 6]),
    ],
    ids=["body", "reference"],
)
def test_blame_names_the_line_in_its_own_file(repo, path, text, lines):
    start(repo)
    repo.write(path, text.replace("\n", "\r\n"))
    result = gate(repo)
    assert (result.code, culprits(result)) == (1, [(path, lines)]), result.log
    undo(repo, result)
    assert "omit" not in (repo.folder / path).read_text()


@pytest.mark.parametrize(
    ("harm", "verdict"), [("omit b 0", "warn"), ("omit b 0 omit c 1", "fail")], ids=["one", "two"]
)
def test_lost_items_are_blamed_whether_they_warn_or_fail(repo, harm, verdict):
    start(repo)
    repo.write(REFERENCE, FACTS.replace("Facts", "Notes") + f"{harm}.\n")
    result = gate(repo)
    assert (result["verdict"], culprits(result)) == (verdict, [(REFERENCE, [7, 7])]), result.log
    assert "no longer meets" in result["headline"]
    flags = ("--config", SKILL, "--model", "model-a", "--against", "trunk", "--accept")
    assert repo.run(*flags)["culprits"] == []


def test_when_to_use_is_tested_with_the_description(repo):
    repo.write(SKILL, skill_text("Use for letters.", extra="when_to_use: For memos and notes.\n"))
    repo.write("skills/mail/evals/triggers.json", json.dumps(QUERIES))
    repo.commit()
    repo.write(SKILL, skill_text("Use for letters."))
    result = repo.run("--config", SKILL, "--model", "model-a", "--against", "HEAD")
    assert (result.code, len(result["broken"])) == (1, 2), result.log
    undo(repo, result)
    assert repo.git("status", "--porcelain") == ""


def test_a_rewording_of_the_body_is_weighed_against_controls(repo):
    start(repo)
    repo.write(SKILL, skill_text(body=f"{BODY}omit a 0 1 2.\n"))
    assert "other wordings of the old prompt loses" in texts(gate(repo))
    assert any(map(is_rewording, repo.model.requests))


def test_a_renamed_file_is_a_change_and_the_patch_brings_it_back(repo):
    start(repo)
    repo.git("mv", REFERENCE, "skills/mail/references/other.md")
    result = gate(repo)
    assert (result.code, culprits(result)[0][0]) == (1, REFERENCE), result.log
    undo(repo, result)
    assert (repo.folder / REFERENCE).read_text() == FACTS


def test_a_description_is_asked_only_its_queries_beside_the_other_skills(repo):
    write_skill(repo, "verse", "Use for poems.", evals=[])
    start(repo, queries=QUERIES)
    repo.write(SKILL, skill_text("Use for: letters."))
    repo.write("skills/verse/SKILL.md", skill_text("Use for poems and odes.", name="verse"))
    result = gate(repo)
    assert (result.code, len(result["broken"])) == (1, 2), result.log
    assert culprits(result) == [(SKILL, [3, 3])]
    assert all(is_query(r) and "poems and odes" in system_prompt(r) for r in repo.model.requests)
    [tool] = repo.model.requests[0].body["tools"]
    assert tool["function"]["parameters"]["properties"]["name"]["enum"] == ["mail", "verse"]
    undo(repo, result)
    assert (repo.folder / SKILL).read_text() == skill_text()


def test_a_description_that_takes_another_skills_queries_fails(repo):
    theirs = [{"query": f"write {word}", "should_trigger": True} for word in ("odes", "haiku")]
    write_skill(repo, "verse", "Use for odes and haiku.", queries=theirs)
    start(repo, queries=QUERIES)
    repo.write(SKILL, skill_text("Use for letters, memos, notes, odes and haiku."))
    result = gate(repo)
    assert result.code == 1, result.log
    assert [id_[:16] for id_ in result["broken"]] == ["trigger-of-verse"] * 2
    flags = ("--config", SKILL, "--model", "model-a", "--against", "trunk", "--only", "broken")
    assert repo.run(*flags)["broken"] == result["broken"]


def test_an_accepted_drop_becomes_the_baseline(repo, github):
    write_skill(repo, "verse", "Use for odes.", queries=[{"query": "odes", "should_trigger": True}])
    write_skill(repo, queries=QUERIES)
    repo.push().run(**INPUTS)
    repo.branch()
    repo.write(SKILL, skill_text("Use for letters and odes."))
    assert repo.pull_request().run(**INPUTS).outcome == (1, "fail")
    github.label(1, "regression-accepted")
    assert repo.pull_request(labels=["regression-accepted"]).run(**INPUTS).outcome == (0, "warn")
    assert repo.squash().run(**INPUTS).outcome == (0, "warn")
    # The other skill now wins a query of this one's, which is not the provider's doing.
    repo.write("skills/aaa/SKILL.md", skill_text("Use for letters.", name="aaa"))
    repo.commit()
    assert repo.event("schedule").run(**INPUTS).outcome == (0, "pass")


def test_many_queries_do_not_hide_a_broken_eval(repo):
    queries = [{"query": f"write {n} letters", "should_trigger": True} for n in range(40)]
    start(repo, queries=queries)
    repo.write(SKILL, skill_text("Use for letters.", f"{BODY}omit a 0 omit b 0 omit c 0.\n"))
    result = gate(repo)
    assert (result.code, result["broken"]) == (1, ["0"]), result.log


def test_a_new_name_is_not_a_loss(repo):
    start(repo, queries=QUERIES)
    repo.write(SKILL, skill_text(name="post"))
    assert gate(repo)["verdict"] == "pass"


def test_an_edit_that_cannot_be_tested_is_no_pass(repo):
    repo.write("skills/mail/scripts/send.py", "print(1)\n")
    start(repo)
    repo.write(SKILL, skill_text("Use for anything."))
    result = gate(repo)
    assert (result.code, result["verdict"], result["calls"]) == (0, "warn", 0), result.log
    assert "description was not tested" in result["headline"]
    assert "runs no scripts and no shell" in texts(result)

    repo.write(SKILL, skill_text())
    repo.write("skills/mail/scripts/send.py", "print(2)\n")
    assert "`scripts/send.py`, which was not run" in gate(repo)["headline"]


def test_first_evals_are_compared_with_the_skill_as_it_was(repo):
    start(repo, evals=[])
    result = gate(repo)
    assert (result.code, "no evals/evals.json" in result.log) == (2, True)
    write_skill(repo)
    assert gate(repo).code == 0
    repo.write(REFERENCE, "lorem ipsum\n")
    assert gate(repo).code == 1


def test_only_what_a_model_sees_is_a_change_in_the_action(repo):
    write_skill(repo, "verse", "Use for poems.")
    write_skill(repo, queries=QUERIES)
    repo.commit()
    assert repo.push().run(**INPUTS).outcome == (0, "pass")
    repo.branch()
    repo.write(
        SKILL, skill_text(">\n  Use for letters,\n  memos and notes.", extra="license: MIT\n")
    )
    repo.write("skills/mail/LICENSE.txt", "MIT")
    repo.write("skills/verse/SKILL.md", skill_text("Use for odes.", name="verse"))
    repo.commit()
    repo.model.requests.clear()
    assert repo.pull_request().run(**INPUTS).outcome == (0, "skipped")
    assert not repo.model.requests
    assert (gate(repo)["verdict"], repo.model.requests) == ("skipped", [])

    repo.write(REFERENCE, FACTS.replace("Be brief", "omit b 0 1 2.\nBe brief"))
    repo.commit()
    job = repo.pull_request().run(**INPUTS)
    assert (job.outcome, repo.stored(job).suite) == ((1, "fail"), "mail")
    assert "facts.md" in job.summary


def test_a_push_keeps_the_answers_of_the_part_that_it_does_not_ask(repo):
    write_skill(repo, queries=QUERIES)
    repo.commit()
    repo.push().run(**INPUTS)
    repo.write(SKILL, skill_text("Use for letters, memos and short notes."))
    repo.commit()
    repo.model.requests.clear()
    job = repo.push().run(**INPUTS)
    assert (job.outcome, str(repo.stored(job).screened)) == ((0, "pass"), "9/9")
    assert all(map(is_query, repo.model.requests))
    repo.write("README.md", "Hello")
    repo.commit()
    assert repo.push().run(**INPUTS).outcome == (0, "skipped")


def test_a_suite_file_in_the_skill_has_its_own_checks_and_is_not_offered(repo):
    write_skill(repo, queries=QUERIES, evals=[{"task": "question 0", "says": "topic a"}])
    check = {"type": "contains", "expected": "{{ says }}"}
    suite = {"prompt": "SKILL.md", "dataset": "evals/evals.json", "checks": [check]}
    repo.write("skills/mail/regress.yaml", json.dumps(suite))
    for _ in range(2):
        result = repo.run(
            "--config", "skills/mail/regress.yaml", "--model", "model-a", "--no-cache"
        )
        assert (result.code, result["pass_rate"]) == (0, 1), result.log
    [tool] = next(r for r in repo.model.answers if not is_query(r)).body["tools"]
    assert tool["function"]["description"].split("\n")[1:] == ["references/facts.md"]


def test_a_skill_with_only_queries_needs_no_judge(repo):
    start(repo, evals=QUERIES)
    repo.write(SKILL, skill_text(body="Be rude."))
    assert "instructions or files was not tested" in gate(repo)["headline"]
    repo.write(SKILL, skill_text("Use for code."))
    assert gate(repo).code == 1
    assert not any(map(is_judge, repo.model.requests))


def test_removing_the_evals_that_a_change_breaks_does_not_hide_it(repo):
    start(repo, queries=QUERIES)
    repo.write(SKILL, skill_text(body=f"{BODY}omit a 1 2 omit b 1 2.\n"))
    repo.write("skills/mail/evals/evals.json", json.dumps(make_evals(1)))
    assert gate(repo).code == 1
    shutil.rmtree(repo.folder / "skills/mail/evals")
    repo.write("skills/mail/evals/triggers.json", json.dumps(QUERIES))
    assert gate(repo).code == 1


def test_skills_that_share_a_folders_name_are_told_apart(repo):
    write_skill(repo)
    shutil.copytree(repo.folder / "skills/mail", repo.folder / "team/mail")
    write_skill(repo, "verse")
    repo.commit()
    names = [
        repo.regress("validate", "--config", f"{folder}/SKILL.md", "--model", "m").out.split()[2]
        for folder in ("skills/mail", "team/mail", "skills/verse")
    ]
    assert names == ["skills-mail", "team-mail", "verse"]


def test_init_writes_only_a_workflow(tmp_path, model):
    project = Project(tmp_path, model)
    for path in ("regress.yaml", "cases.json", "prompts/main.yaml"):
        (tmp_path / path).unlink()
    write_skill(project)
    write_skill(project, "verse", evals=[])
    before = set(tmp_path.rglob("*.*"))
    result = project.regress("init", "--model", "model-a")
    [workflow] = [path for path in set(tmp_path.rglob("*.*")) - before if path.is_file()]
    inputs = yaml.safe_load(workflow.read_text())["jobs"]["regress"]["steps"][-1]["with"]
    assert (inputs["config"], inputs["model"]) == ("skills/*/SKILL.md", "model-a")
    assert "`skills/verse`" in result.out
    assert "Kept your" in project.regress("init", "--model", "model-a").out


def test_the_manuals_recipe_gates_a_command_on_the_same_checklist(repo):
    page = (ROOT / "docs/reference/skills.md").read_text()
    [recipe] = [b for b in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL) if "command" in b]
    recipe = yaml.safe_load(recipe.replace("release-notes", "mail"))
    recipe["target"]["command"] = "cat .claude/skills/mail/references/facts.md"
    repo.write("regress.yaml", json.dumps(recipe | {"gate": {"blame": False}}))
    write_skill(repo, queries=QUERIES)
    shutil.move(repo.folder / "skills", repo.folder / ".claude/skills")
    repo.commit()
    repo.write(f".claude/{REFERENCE}", "lorem ipsum\n")
    result = repo.run("--against", "trunk")
    assert (result.code, result["cases"], result["baseline_pass_rate"]) == (1, 3, 1), result.log


def test_the_example_loads_with_nothing_left_out():
    config = "examples/skill/release-notes/SKILL.md"
    result = regress("validate", "--config", config, "--model", "m", cwd=ROOT)
    assert "release-notes is valid: 9 cases, 2 checks" in result.out
    assert "In the skill's evals" not in result.out


def test_a_glob_lists_a_skill_with_no_evals_as_not_tested(repo):
    write_skill(repo, "verse", "Use for poems.", evals=[])
    start(repo)
    repo.write("skills/verse/SKILL.md", skill_text("Use for odes.", name="verse"))
    result = gate(repo, "skills/*/SKILL.md")
    suites = {suite["name"]: suite for suite in result["suites"]}
    assert (result.code, result["calls"], suites["mail"]["verdict"]) == (0, 0, "skipped")
    assert suites["verse"]["headline"].startswith("Not tested")


@pytest.mark.parametrize(("facts", "outcome"), [(FACTS, (0, "warn")), ("lorem\n", (1, "fail"))])
def test_a_glob_does_not_pass_the_removal_of_all_evals(repo, facts, outcome):
    start(repo)
    repo.write(REFERENCE, facts)
    shutil.rmtree(repo.folder / "skills/mail/evals")
    result = gate(repo, "skills/*/SKILL.md")
    assert (result.code, result["verdict"]) == outcome, result.log
    repo.commit()
    job = repo.pull_request().run(config="skills/*/SKILL.md", model="model-a")
    assert job.outcome == outcome, job.result.log
    assert "removes all of its evals (`0`, `1`" in job.summary


def test_a_forks_skill_is_evaluated_in_a_manual_run(repo):
    start(repo)
    repo.write(REFERENCE, FACTS.replace("topic a", "nothing"))
    repo.write(SKILL, skill_text(body="Be terse."))
    repo.pull_request(fork=True)
    job = repo.job("workflow_dispatch", repo.git("rev-parse", "trunk"), "refs/heads/trunk", {})
    job.run(**INPUTS, pull_request=f"1@{repo.github.heads[1]}")
    assert job.outcome == (1, "fail"), job.result.log
    assert system_prompt(repo.model.answers[0]) == "Be terse."


def test_blame_names_the_new_folder_of_a_skill_that_the_change_also_moves(repo):
    start(repo)
    repo.git("mv", "skills/mail", "skills/post")
    moved = "skills/post/SKILL.md"
    repo.write(moved, skill_text(body=f"{BODY}omit a 0 1 2.\n"))
    result = gate(repo, "skills/*/SKILL.md")
    assert (result.code, [file for file, _ in culprits(result)]) == (1, [moved]), result.log
    undo(repo, result["suites"][0])
    assert "omit" not in (repo.folder / moved).read_text()
