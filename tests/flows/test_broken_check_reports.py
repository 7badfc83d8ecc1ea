"""One check breaks in a suite where every case already fails another: blame, and every view."""

import csv
import io
import re
from html import unescape

import pytest
import streamlit as st

from dashboard.outcomes import outcomes_of
from dashboard.views.casebook import Entry, write_csv
from regress.blame.find import choose_harm
from regress.records.verdict import Finding, note
from regress.report.formats import html, junit, markdown, slack, terminal
from regress.report.view import Report
from tests.support.blame import patched
from tests.support.model import Model
from tests.support.project import JUDGE, LABEL, Project, breaking
from tests.support.screen import Screen

IDS = [f"c{n}" for n in range(6)]
WRONG, HARM = breaking(*range(6)), breaking(*range(6), word="ramble")
BEFORE = f"Answer.\n{WRONG}\nBe kind.\nStop.\n"
AFTER = f"Answer well.\n{WRONG}\nBe kind.\n{HARM}\nStop.\nThank them.\n"


class Story:
    def __init__(self, folder):
        with Model() as model:
            self.project = project = Project(folder, model, cases=6)
            project.suite(prompt="prompt.txt", checks=[LABEL, JUDGE])
            project.write("prompt.txt", BEFORE)
            self.first = project.run()
            project.write("prompt.txt", AFTER)
            self.result = project.run()
        self.base, self.run = project.stored(self.first), project.stored(self.result)

    def views(self, **verdict):
        verdict = self.run.verdict.model_copy(update=verdict)
        report = Report(self.run.suite, verdict, self.run, baseline=self.base)
        page = html.render(report, self.run).decode().partition("</style>")[2]
        return {
            "comment": markdown.render(report),
            "terminal": "\n".join(terminal.render(report)),
            "slack": "\n".join(block["text"]["text"] for block in slack.render(report)[1]),
            "junit": unescape(junit.render(report).decode()),
            "report": unescape(re.sub("<[^>]*>", "", page)),
        }


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return Story(tmp_path_factory.mktemp("each-check"))


def test_the_edit_that_broke_the_check_is_named_and_undone(story):
    blame = story.run.verdict.blame
    assert story.result.code == 1
    assert [(culprit.lines, culprit.cases) for culprit in blame.culprits] == [((4, 4), IDS)]
    assert blame.text.endswith("all 6 broken cases pass `summary` again.")
    assert patched(story.project, blame, "prompt.txt") == AFTER.replace(f"{HARM}\n", "")


def test_the_json_has_each_check(story):
    assert story.first["checks"] == {
        "label": {"pass_rate": 0, "baseline_pass_rate": None, "broken": []},
        "summary": {"pass_rate": 1, "baseline_pass_rate": None, "broken": []},
    }
    assert story.result["checks"] == {
        "label": {"pass_rate": 0, "baseline_pass_rate": 0, "broken": []},
        "summary": {"pass_rate": 0, "baseline_pass_rate": 1, "broken": IDS},
    }


@pytest.mark.parametrize("status", ["fail", "pass"])
def test_every_view_gives_the_reason_of_the_check_that_broke(story, status):
    for view, text in story.views(status=status, blame=None).items():
        plain = text.replace("`", "")
        assert "summary scored 5 → 1" in plain, view
        assert "label failed" not in plain, view
        # Only the check is said to have passed before.
        assert set(re.findall(r"(summary )?passed \d+/\d+ before", plain)) <= {"summary "}, view
        assert view == "slack" or "the case already failed label" in plain, view


def test_a_fragile_case_is_shown_with_its_check_and_why_it_is_excused(story):
    comparison = story.run.verdict.comparison
    excused = comparison.model_copy(
        update={"broken": [], "fragile": comparison.broken, "scores": []}
    )
    for view, text in story.views(comparison=excused, headline="Pass.", blame=None).items():
        assert "another wording of the old prompt loses the case too" in text, view
        assert re.search("loss is on `summary`|summary`? passed", text), view


def test_blame_tries_the_cases_of_the_alarm_and_no_fragile_one(story):
    run = story.run.model_copy(deep=True)
    comparison = run.verdict.comparison
    comparison.broken, comparison.fragile = comparison.broken[:4], comparison.broken[4:]
    shift, harmed = choose_harm(run, comparison)
    assert (shift, [case.id for case in harmed]) == (None, IDS[:4])
    comparison.scores[0].fell = [*comparison.broken, *comparison.fragile]
    assert choose_harm(run, comparison)[0] is None
    run.verdict.findings = [Finding(level="fail", cause="change", text="", check="summary")]
    shift, harmed = choose_harm(run, comparison)
    assert (shift.name, [case.id for case in harmed]) == ("summary", IDS[:4])


def test_what_other_wordings_showed_is_never_cut_off_however_many_notes_there_are(story):
    findings = [*(note(f"Note {n}.") for n in range(50)), *story.run.verdict.findings]
    for view, text in story.views(findings=findings).items():
        assert re.search(r"None of \d+ other wordings of the old prompt loses these 6", text), view


@pytest.mark.parametrize("page", ["compare", "cases"])
def test_the_dashboard_gives_the_reason_of_the_check_that_broke(story, monkeypatch, page):
    monkeypatch.setenv("REGRESS_RUNS_DIR", str(story.project.folder / "data/runs"))
    st.cache_resource.clear()
    text = Screen(page, run=story.run.run_id).text
    assert "It rambles." in text
    assert "Label failed" not in text


def test_the_export_names_the_check_that_broke(story):
    case, change = story.run.cases[0], story.run.verdict.comparison.broken[0]
    entry = Entry(case, outcomes_of(story.run).cases[case.id], [], [], None, "broken", change)
    [row] = csv.DictReader(io.StringIO(write_csv(story.run, [entry]).decode("utf-8-sig")))
    assert row["Against the baseline"] == "Broken on summary"
    assert ("It rambles." in row["Why"], "Label" in row["Why"]) == (True, False)
