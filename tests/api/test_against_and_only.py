"""Mending a change at a desk: `--against` and `--only`."""

import pytest

from regress.store.folder import FolderStore
from tests.support.bot import COMMAND, PYTHON, bot
from tests.support.model import case_number, error, system_prompt
from tests.support.project import SUITE, breaking, make_cases, texts
from tests.support.repository import git

pytestmark = pytest.mark.usefixtures("plain_gate")

TEN = breaking(*range(10))
TEN_IDS = ",".join(f"c{n}" for n in range(10))


def on_a_branch(repo):
    repo.commit()
    repo.branch()
    return repo


def move_to_a_clone(repo, *flags):
    git(repo.root, "clone", "--quiet", "--branch=change", *flags, repo.origin_url, "fresh")
    repo.folder = repo.root / "fresh"


def git_files(repo):
    files = (path for path in (repo.folder / ".git").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def asked(repo):
    return {case_number(request) for request in repo.model.requests}


def test_a_ref_needs_no_stored_run_and_its_base_is_kept_for_blame_and_the_next_try(repo):
    on_a_branch(repo)
    before = git_files(repo)
    red = repo.run("--against", "trunk", prompt=TEN)
    assert (red.code, len(red["broken"]), red["partial"]) == (1, 10, False), red.log
    assert "evaluated now" in texts(red)
    assert git_files(repo) == before

    green = repo.run("--against", "trunk", "--no-cache", "--only", "broken", prompt="Be kind.")
    assert (green.code, green["baseline_run_id"]) == (0, red["baseline_run_id"]), green.log
    assert "from the runs folder" in texts(green)
    assert {system_prompt(request) for request in repo.model.requests} == {"Answer. Be kind."}
    blamed = repo.regress("blame", "--json")
    assert (blamed.code, blamed["run_id"]) == (0, red["run_id"]), blamed.log


def test_the_command_from_a_red_comment_works_in_a_fresh_clone(repo):
    base = repo.push().run()
    repo.branch()
    assert repo.pull_request(TEN).run().outcome == (1, "fail")
    move_to_a_clone(repo)
    pasted = "--against", "origin/trunk", "--only", "broken"
    red = repo.run(*pasted, prompt="break 3")
    assert (red.code, red["broken"], red["cases"]) == (1, ["c3"], 10), red.log
    assert red["baseline_run_id"] == base.outputs["run_id"]
    assert "from origin/regress-data" in texts(red)
    assert red["calls"] == len(repo.model.requests) == 13
    assert repo.run("--only", "broken").code == 1
    assert repo.run(*pasted, prompt="Be kind.").code == 0

    whole = repo.run("--against", "trunk", prompt=TEN)
    assert (whole.code, whole["baseline_run_id"]) == (1, base.outputs["run_id"])
    assert repo.regress("blame").code == 0


@pytest.mark.parametrize("target", [PYTHON, COMMAND], ids=["python", "command"])
def test_code_in_a_subfolder_runs_from_the_ref_without_a_fetch(repo, target):
    root, repo.folder = repo.folder, repo.folder / "service"
    bot(repo, target | {"depends_on": ["app"]})
    on_a_branch(repo)
    bot(repo, target | {"depends_on": ["app"]}, {1: "'no'"})
    repo.folder = root
    repo.git("remote", "set-url", "origin", root / "missing")
    before = git_files(repo)
    result = repo.run("--config", "service/regress.yaml", "--against", "trunk", "--only", "c1,c2")
    assert (result.code, result["broken"]) == (1, ["c1"]), result.log
    assert git_files(repo) == before


def test_a_base_whose_checkout_cannot_run_is_no_pass(repo):
    bot(repo, COMMAND)
    repo.write(".gitignore", "rules.py\n")
    on_a_branch(repo)
    result = repo.run("--against", "trunk")
    assert result.code == 3, result.log
    assert "lacks built and untracked code" in result.err


@pytest.mark.parametrize("flag", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_clone_with_the_branch_only_on_origin(repo, flag):
    on_a_branch(repo).commit("break 1")
    move_to_a_clone(repo, flag, "--no-single-branch")
    result = repo.run("--against", "trunk", "--only", "c1")
    assert (result.code, result["broken"]) == (1, ["c1"]), result.log


def test_flags_apply_to_the_working_copy_and_not_to_the_base(repo):
    repo.prompt("break 2", "prompts/other.yaml")
    on_a_branch(repo).model.degraded["model-b"] = {1}
    flags = "--against", "trunk", "--only", "c1,c2"
    assert repo.run(*flags, "--model", "model-b")["broken"] == ["c1"]
    assert repo.run(*flags, "--prompt", "prompts/other.yaml")["broken"] == ["c2"]


def test_a_base_that_names_no_model_is_given_the_flags(repo):
    repo.suite(model=None)
    on_a_branch(repo)
    result = repo.run("--against", "trunk", "--only", "c1", "--model", "model-a", prompt="break 1")
    assert (result.code, "names no model" in texts(result)) == (1, True), result.log


def test_mistakes_name_their_fix_and_cost_nothing(repo):
    repo.git("commit", "--allow-empty", "-m", "Start")
    repo.git("tag", "empty")
    repo.suite(dataset="gone.json")
    repo.commit()
    repo.suite(dataset=SUITE["dataset"])
    for flags, advice in {
        "--against nope": "git fetch origin nope:refs/remotes/origin/nope",
        "--against empty": "empty has no regress.yaml",
        "--against trunk --accept": "The suite at trunk does not load",
        "--against trunk --baseline-run x": "Leave one of them out",
        "--against trunk --data-branch runs": "no data branch 'runs'",
        "--only c1,c100": "Did you mean `c10`?",
        "--only brokn": "Did you mean `broken`?",
        "--only grup=g1": "Did you mean `group`?",
        "--only group=g11": "Did you mean `g1`?",
        "--only ,": "--only is empty",
        "--only c1 --accept": "for a run of every case",
        "--only broken": "Add --against",
    }.items():
        result = repo.run(*flags.split())
        assert (result.code, repo.model.requests) == (2, []), result.log
        assert advice in result.err


def test_a_ref_needs_a_repository(project):
    result = project.run("--against", "main")
    assert (result.code, "needs a git repository" in result.err) == (2, True)


@pytest.mark.usefixtures("default_gate")
def test_ten_cases_with_no_stored_base_stay_within_forty_calls(repo):
    on_a_branch(repo)
    result = repo.run("--against", "trunk", "--only", TEN_IDS, prompt="break 3")
    assert (result.code, result["broken"], result["calls"]) == (1, ["c3"], 26), result.log
    again = repo.run("--against", "trunk", "--only", TEN_IDS, "--no-cache", prompt="break 4")
    assert (again["baseline_run_id"], again["calls"]) == (result["baseline_run_id"], 16)
    whole = repo.run("--against", "trunk")
    assert whole["baseline_run_id"] != result["baseline_run_id"]
    cases = FolderStore(repo.folder / "data/runs").load(whole["run_id"]).cases
    assert not any(sample.cached for case in cases for sample in case.samples)


def test_with_no_run_anywhere_broken_runs_every_case_and_says_so(repo):
    result = on_a_branch(repo).run("--against", "trunk", "--only", "broken", prompt=TEN)
    assert (result.code, result["partial"], result["cases"]) == (1, False, 20)
    assert "so every case was run" in texts(result)


@pytest.mark.usefixtures("default_gate")
def test_a_partial_run_says_so_and_leaves_no_mark_on_later_runs(project):
    project.suite(slices=["group"], gate={"min_pass_rate": 0.95})
    project.cases([case | {"must_pass": case["id"] == "c19"} for case in make_cases(20)])
    base = project.run()
    project.run(prompt=TEN)
    red = project.run("--only", "broken", prompt="break 3")
    assert red["headline"] == ("Partial run (10 of 20 cases). Regression: 1 case is broken: `c3`.")
    assert [f["level"] for f in red["findings"]] == ["fail", "note"], texts(red)
    assert (red["partial"], red["calls"], asked(project)) == (True, 13, set(range(10)))

    green = project.run("--only", "broken", prompt="break 15")
    assert (green.code, green["cases"], green["calls"]) == (0, 10, 30), green.log
    assert project.run("--baseline-run", green["run_id"]).code == 2
    assert project.run()["baseline_run_id"] == base["run_id"]
    store = FolderStore(project.folder / "data/runs")
    assert store.summaries([green["run_id"]])[0].partial


def test_a_case_that_broke_within_the_limit_is_not_mended_by_becoming_the_baseline(project):
    project.suite(gate={"warn": 0.5, "fail": 0.5})
    project.run()
    assert project.run(prompt="break 3").code == 0
    assert project.run("--only", "broken").code == 1
    assert project.run("--only", "c3").code == 1


def test_a_broken_case_must_pass_even_against_a_base_that_fails_it(repo):
    on_a_branch(repo).commit(TEN)
    repo.run("--against", "trunk")
    result = repo.run("--against", "HEAD", "--only", "broken")
    assert (result.code, len(result["broken"])) == (1, 10), result.log


@pytest.mark.usefixtures("default_gate")
def test_one_lucky_pass_does_not_mend_a_case(project):
    project.run()
    project.run(prompt=TEN)
    project.model._asked[3] = 1
    result = project.run("--only", "broken", prompt="wavers 3")
    assert (result.code, result["broken"]) == (1, ["c3"]), result.log


def test_a_column_chooses_cases_and_one_that_the_base_fails_is_not_broken(project):
    assert project.run("--only", "Group=G1", prompt="break 1").code == 1
    project.run()
    result = project.run("--only", "group=g1", prompt="break 1 2")
    assert (result.code, asked(project)) == (0, {1, 5, 9, 13, 17}), result.log
    assert "failing on the base too: `c1`" in texts(result)


def test_editing_or_removing_a_broken_case_is_reported(project):
    project.run()
    project.run(prompt=TEN)
    cases = make_cases(20)
    cases[1]["expected"] = "no"
    project.cases(cases[1:])
    result = project.run("--only", "broken", prompt="break 0 1")
    assert (result["verdict"], result["causes"]) == ("warn", ["test"]), result.log
    assert "1 case edited (`c1`) and 1 case removed (`c0`)" in texts(result)


def test_a_chosen_case_with_no_score_is_no_pass(project, impatient):
    project.cases(make_cases(30))
    respond = project.model.respond
    project.model.respond = lambda r: error(500, "down") if case_number(r) == 3 else respond(r)
    assert project.run("--only", "expected=yes").code == 3
