"""Gating the evals that a team already has, with real pytest and real commands."""

import sys

import pytest

from tests.support.evals import COUNT, PYTEST, SCRIPT, TESTS, Evals, warm_python
from tests.support.model import case_number
from tests.support.project import KEY, Project, breaking, texts

BROKEN = breaking(1, 2, 3, 4, 5, 6)
# Of four cases, one that breaks is past the first limit and short of the second.
ONE_OF_FOUR_WARNS = {"warn": 0.1, "fail": 0.4}


@pytest.fixture(scope="module")
def python():
    with warm_python() as path:
        yield path


@pytest.fixture
def warm_pytest(python):
    return PYTEST | {"python": python}


@pytest.fixture
def evals(repo, python, monkeypatch):
    def make(harness=PYTEST, files=(), warm=True, gate=(), cases=20, **keys):
        # Each round of blame is one more launch.
        keys["gate"] = {"blame": False, **dict(gate)}
        if warm and harness["type"] == "pytest":
            harness = harness | {"python": python}
        made = Evals(repo, harness, monkeypatch, **keys)
        made.cases(range(cases))
        for path, text in dict(files).items():
            repo.write(path, text)
        repo.commit()
        return made

    return make


def against_trunk(repo, *flags):
    return repo.run("--against", "trunk", *flags)


@pytest.mark.parametrize("harness", [PYTEST, SCRIPT], ids=["pytest", "command"])
def test_a_break_fails_in_a_dozen_launches(repo, evals, harness):
    team = evals(harness)
    team.prompt(BROKEN)
    result = against_trunk(repo)
    comparison = Project.stored(repo, result).verdict.comparison
    assert (result.code, result["cases"], result["pass_rate"]) == (1, 20, 0.7)
    assert (len(comparison.broken), comparison.method) == (6, "confirmed")
    assert (comparison.broken[0].before.output, comparison.broken[0].after.output) == ("yes", "no")
    assert team.launches() <= (8 if harness is PYTEST else 12)


def test_a_pull_request_is_commented_on_blamed_and_accepted(repo, evals, github):
    team = evals(gate={"blame": True}, cases=3)
    assert repo.push().run().outcome == (0, "pass")
    repo.branch()
    team.prompt(f"Be kind.\n{BROKEN}")
    repo.write("README.md", "About.\n")
    job = repo.pull_request().run()
    assert job.outcome == (1, "fail")
    [culprit] = repo.stored(job).verdict.blame.culprits
    assert (culprit.file, culprit.lines) == ("prompt.txt", (3, 3))
    assert "test_label[case1]" in job.summary
    assert "assert 'no' == 'yes'" in job.summary
    github.label(1, "regression-accepted")
    accepted = repo.pull_request(labels=["regression-accepted"]).run()
    assert accepted.result.code == 0
    assert repo.stored(accepted).accepted


def test_small_losses_add_up_to_drift(repo, evals):
    team = evals(SCRIPT, gate={"warn": 0.2, "fail": 0.25}, cases=7)
    outcomes = [repo.push().run().outcome]
    for count in (1, 2):
        team.prompt(breaking(*range(count)))
        outcomes.append((job := repo.push().run()).outcome)
    assert outcomes == [(0, "pass"), (0, "pass"), (1, "fail")]
    assert repo.stored(job).verdict.causes == ["drift"]


def test_with_depends_on_an_unrelated_change_is_skipped_and_an_edited_test_is_not(repo, evals):
    team = evals(PYTEST | {"depends_on": ["app.py", "prompt.txt", "questions.json"]}, cases=2)
    repo.push().run()
    team.launches()
    repo.branch()
    repo.write("README.md", "About.\n")
    assert (repo.pull_request().run().outcome, team.launches()) == ((0, "skipped"), 0)
    repo.write("evals/test_bot.py", f"{TESTS}# A comment.\n")
    assert repo.pull_request().run().outcome == (0, "pass")


@pytest.mark.parametrize(
    "remembering",
    [
        "",
        "import functools\nanswer = functools.cache(answer)\n",
        "answer = {c['question']: answer(c['question']) for c in CASES}.get\n",
    ],
    ids=["asked in the test", "cached", "asked on import"],
)
def test_every_confirming_sample_is_a_new_answer(repo, evals, model, remembering):
    team = evals(files={"evals/test_bot.py": TESTS + remembering}, cases=5)
    team.prompt(breaking(1, 2, 3, word="flaky") + " " + breaking(4))
    run = Project.stored(repo, against_trunk(repo))
    for fresh in run.confirmations:
        question = next(c for c in run.cases if c.id == fresh.case_id).values["input"]["case"]
        asked = [
            r for r in model.requests if r.body["messages"][1]["content"] == question["question"]
        ]
        assert len(asked) >= 2 + len(fresh.before) + len(fresh.after)
    assert max(len(fresh.after) for fresh in run.confirmations) > 2


def test_a_case_is_known_by_what_it_is_and_not_by_its_place(repo, evals):
    team = evals(cases=6)
    team.prompt(breaking(0, 1, 2))
    repo.commit()
    team.cases([6, *reversed(range(1, 6))])
    result = against_trunk(repo)
    assert (result["verdict"], result["delta"]) == ("pass", 0)
    assert "1 case edited" in texts(result) or "1 case added" in texts(result)


@pytest.mark.parametrize("harness", [PYTEST, SCRIPT], ids=["pytest", "command"])
@pytest.mark.parametrize(("orders", "verdict"), [(breaking(2), "warn"), ("Be kind.", "pass")])
def test_a_removed_case_warns_only_if_it_was_breaking(repo, evals, harness, orders, verdict):
    team = evals(harness, gate=ONE_OF_FOUR_WARNS, cases=4)
    team.prompt(orders)
    team.cases([0, 1, 3])
    result = against_trunk(repo)
    assert result["verdict"] == verdict
    assert "1 case removed" in texts(result)
    assert ("breaks 1 case that it also removes" in texts(result)) == (verdict == "warn")


def test_a_case_that_is_edited_to_pass_or_newly_skipped_warns(repo, evals):
    team = evals(gate=ONE_OF_FOUR_WARNS, cases=4)
    team.prompt(breaking(2))
    team.cases(range(4), c2="no")
    assert "breaks 1 case that it also edits to pass" in texts(against_trunk(repo))
    team.cases(range(4))
    skip = 'def test_label(case):\n    if case["id"] == "c2":\n        pytest.skip()'
    repo.write("evals/test_bot.py", TESTS.replace("def test_label(case):", skip))
    assert against_trunk(repo)["verdict"] == "warn"


def test_editing_every_test_does_not_hide_a_break(repo, evals):
    team = evals(cases=4)
    team.prompt(breaking(1, 2))
    repo.write("evals/test_bot.py", TESTS.replace("label ==", "label.strip() =="))
    result = against_trunk(repo)
    assert result.code == 1
    assert "breaks 2 cases that it also edits" in texts(result)


def test_an_exception_is_an_error_unless_it_is_the_changes_own(repo, evals):
    more = """
import pytest

def test_always_raises():
    raise ConnectionError("down")

@pytest.mark.skip
def test_skipped(): ...

@pytest.mark.xfail
def test_known():
    assert False
"""
    evals(files={"evals/test_more.py": more})
    raising = 'def answer(question):\n    {}[question] if question[-1] in "123" else 0'
    repo.write(
        "app.py", (repo.folder / "app.py").read_text().replace("def answer(question):", raising)
    )
    result = against_trunk(repo)
    assert (result.code, result["cases"], result["pass_rate"]) == (1, 21, 0.7)
    assert "leave out 2 skipped tests" in texts(result)
    assert "1 case that could not be scored" in texts(result)


def test_the_base_never_runs_the_working_copys_code(repo, evals, monkeypatch):
    team = evals(warm=False, gate={"confirm": False}, cases=8)
    for name in ("app.py", "prompt.txt"):
        repo.write(f"lib/{name}", (repo.folder / name).read_text())
        (repo.folder / name).unlink()
    repo.commit()
    monkeypatch.setenv("PYTHONPATH", str(repo.folder / "lib"))
    repo.write("lib/prompt.txt", BROKEN)
    assert against_trunk(repo).code == 1

    monkeypatch.delenv("PYTHONPATH")
    repo.write(
        "evals/conftest.py", f"{COUNT}import sys\nsys.path.append({str(repo.folder / 'lib')!r})\n"
    )
    repo.commit()
    team.cases(range(9))
    result = against_trunk(repo)
    assert (result.code, result["delta"]) == (0, 0)


def test_only_the_broken_cases_can_be_tried_again(repo, evals, model):
    team = evals(cases=4)
    team.prompt(breaking(1, 2))
    assert against_trunk(repo).code == 1
    team.prompt("Be kind.")
    result = against_trunk(repo, "--only", "broken")
    assert (result.code, result["cases"]) == (0, 2)
    assert set(map(case_number, model.requests)) == {1, 2}


def script(code):
    return {"type": "command", "command": [sys.executable, "-ISc", f"import os, sys, time\n{code}"]}


def writing(text, then=""):
    return script(f"open(os.environ['REGRESS_RESULTS'], 'w').write({text!r})\n{then}")


@pytest.mark.parametrize(
    ("harness", "code", "message"),
    [
        ({"type": "command", "command": "no-such-tool"}, 2, "Could not start 'no-such-tool'"),
        ({"type": "promptfoo", "config": "cases.json", "command": "no-pf"}, 2, "Install it"),
        ({"type": "promptfoo"}, 2, "There is no file promptfooconfig.yaml"),
        (
            script("sys.exit('No config.')"),
            3,
            "status 1 and wrote no results.\nIt printed:\nNo config.",
        ),
        (script("time.sleep(60)"), 3, "did not finish within 0.5 s"),
        (writing(""), 3, "ran no test"),
        (writing('{"id": "a", "passed": true}', "1 / 0"), 3, "may have stopped early"),
        (writing('{"id": "a", "passed": "maybe"}'), 3, "line 1: `passed`"),
        (writing("<testsuite><testcase"), 3, "is not valid XML"),
        ({"type": "pytest", "args": "missing"}, 3, "file or directory not found: missing"),
        ({"type": "jest"}, 2, "'promptfoo', 'pytest', 'command'"),
    ],
)
def test_a_tool_that_is_missing_crashes_or_hangs_gets_a_clear_error(
    project, monkeypatch, harness, code, message
):
    Evals(project, harness, monkeypatch, timeout=0.5 if "within" in message else 60)
    result = project.run()
    assert result.code == code
    assert message in result.err


def test_a_test_file_that_cannot_be_imported_is_not_taken_for_removed(repo, evals):
    evals(files={"evals/test_more.py": "def test_one(): ...\n"}, cases=2)
    repo.write("evals/test_more.py", "import no_such_module\n")
    result = against_trunk(repo)
    assert result.code == 3
    assert "No module named 'no_such_module'" in result.err


@pytest.mark.parametrize(
    ("keys", "flags", "message"),
    [
        ({"model": "model-b"}, [], "`model` cannot go with `harness`"),
        ({}, ["--model", "model-b"], "has no effect on the pytest harness"),
        ({}, ["--shard", "1/2"], "cannot be split into shards"),
        ({"slices": ["topic"]}, [], "no case has a variable or a parameter"),
    ],
)
def test_what_cannot_reach_a_harness_is_refused(
    project, warm_pytest, monkeypatch, keys, flags, message
):
    Evals(project, warm_pytest, monkeypatch, **keys).cases(range(2))
    result = project.run(*flags)
    assert result.code == 2
    assert message in result.err


def test_moving_a_suite_to_a_harness_fails_as_nothing_was_compared(repo, monkeypatch):
    repo.start_with_baseline()
    repo.branch()
    Evals(repo, SCRIPT, monkeypatch).cases(range(4))
    job = repo.pull_request().run()
    assert job.outcome == (1, "fail")
    assert "Failed: no case could be compared" in job.summary


def test_without_store_text_no_input_is_kept_even_in_an_id(repo, evals):
    tests = TESTS.replace("CASES)", 'CASES, ids=lambda case: case["question"])')
    team = evals(files={"evals/test_bot.py": tests}, store_text=False, cases=3)
    team.prompt(breaking(1))
    result = against_trunk(repo)
    assert (result.code, len(result["broken"])) == (1, 1)
    assert "question" not in result.out + Project.stored(repo, result).model_dump_json()


def test_a_failure_that_its_test_does_not_raise_still_fails_it(project, warm_pytest, monkeypatch):
    Evals(project, warm_pytest, monkeypatch)
    soft = """
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.when == "call" and item.name == "test_soft":
        report.outcome, report.longrepr = "failed", "A soft assertion."
"""
    tests = """
import pytest, unittest

class TestAll(unittest.TestCase):
    def test_each(self):
        for n in range(3):
            with self.subTest(n=n):
                self.assertNotEqual(n, 1)

def test_parts(subtests):
    for n in range(3):
        with subtests.test(n=n):
            assert n != 1

def test_soft(): ...

@pytest.mark.xfail
def test_flaky(): ...

@pytest.mark.xfail(strict=True)
def test_mended(): ...
"""
    project.write("evals/conftest.py", soft)
    project.write("evals/test_bot.py", tests)
    rates = {c.id.rpartition("::")[2]: c.pass_rate for c in project.stored(project.run()).cases}
    assert rates == {"test_each": 0, "test_parts": 0, "test_soft": 0, "test_mended": 1}


@pytest.mark.parametrize("more", ["import absent", "import os\ndef test_dies(): os._exit(1)"])
def test_pytest_that_leaves_tests_out_gives_no_verdict(project, warm_pytest, monkeypatch, more):
    Evals(
        project, warm_pytest | {"args": ["evals", "--continue-on-collection-errors"]}, monkeypatch
    )
    project.write("evals/test_more.py", more)
    result = project.run()
    assert (result.code, "before it had run every test" in result.err) == (3, True)


def test_renaming_a_test_does_not_hide_a_break(repo, evals):
    team = evals(gate={"confirm": False}, cases=8)
    team.prompt(BROKEN)
    repo.write("evals/test_bot.py", TESTS.replace("test_label", "test_sorting"))
    result = against_trunk(repo)
    assert (result.code, len(result["broken"])) == (1, 6)


def test_a_secret_in_a_case_is_not_stored(project, warm_pytest, monkeypatch):
    Evals(project, warm_pytest, monkeypatch, slices=["key"])
    test = f"import pytest\n@pytest.mark.parametrize('key', [{KEY!r}])\ndef test_it(key): ..."
    project.write("evals/test_bot.py", test)
    result = project.run()
    run = project.stored(result)
    assert run.cases[0].values["input"] == {"key": "***"}
    assert KEY not in result.log + run.model_dump_json()


def test_the_files_that_changed_are_named(repo, evals):
    team = evals(SCRIPT | {"depends_on": ["prompt.txt", "app.py"]}, cases=2)
    team.prompt("Be kind.")
    assert Project.stored(repo, against_trunk(repo)).verdict.comparison.changes == ["`prompt.txt`"]
