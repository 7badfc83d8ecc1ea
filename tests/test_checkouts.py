"""The base's code runs from a checkout of its own, which may not work as the workspace does."""

import pytest

from tests.support.project import make_cases

pytestmark = pytest.mark.usefixtures("no_charts")
APP = """
import json

def answer(question):
    from core import LOST
    return json.dumps({"label": "no" if int(question.split()[1]) in LOST else "yes", "summary": ""})
"""


@pytest.fixture
def repo(repo):
    repo.suite(
        target={"type": "python", "function": "main.py:answer"},
        prompt=None,
        model=None,
        concurrency=2,
    )
    repo.write("main.py", APP)
    return repo


def with_a_generated_file(job, lost):
    (job.workspace / "core.py").write_text(f"LOST = {lost}")
    return job.run()


def test_a_base_that_only_crashes_is_no_pass(repo):
    repo.commit()
    repo.branch()
    job = with_a_generated_file(repo.pull_request(), [1, 2, 3])
    assert (job.outcome, "crashed on every case" in job.summary) == ((3, "error"), True)


def test_a_base_that_crashes_hides_no_must_pass_break(repo):
    repo.cases([case | {"must_pass": case["id"] == "c1"} for case in make_cases(20)])
    with_a_generated_file(repo.push(), [])
    repo.branch()
    assert with_a_generated_file(repo.pull_request(), [1]).outcome == (1, "fail")


def test_the_base_imports_its_own_copy_of_a_package_on_the_path(repo):
    def run(job):
        job.env["PYTHONPATH"] = str(job.workspace / "libs")
        return job.run()

    repo.write("libs/core.py", "LOST = []")
    run(repo.push())
    repo.branch()
    repo.write("libs/core.py", "LOST = range(6)")
    assert run(repo.pull_request()).outcome == (1, "fail")
