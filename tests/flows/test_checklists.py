"""Checklists, from the suite file to the verdict."""

import pytest

from tests.support.checklists import CHECKLIST, ChecklistModel, make_cases, omit
from tests.support.project import Project

pytestmark = pytest.mark.usefixtures("plain_gate", "no_report")


@pytest.fixture
def model():
    with ChecklistModel() as server:
        yield server


@pytest.fixture
def project(tmp_path, model):
    project = Project(tmp_path / "project", model)
    project.suite(output=None, checks=[CHECKLIST])
    project.cases(make_cases(4))
    return project


def test_one_call_grades_all_of_an_answers_items(project):
    result = project.run(prompt=omit("a", 0))
    assert (result["pass_rate"], result["calls"]) == (0.75, 8)
    assert result["checks"]["expect"]["pass_rate"] == 0.75
