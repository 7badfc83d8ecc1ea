"""The dashboard's figures compare like with like, and agree from page to page."""

import json
import re

import pytest
from streamlit.dataframe_util import convert_arrow_bytes_to_pandas_df

from dashboard.views.compare_panels import draw_figures
from regress.records.run import Origin
from regress.verdict.sentences import too_close
from tests.support import histories
from tests.support.histories import kept
from tests.support.panels import Panel, pair_of, suite_card, trend_tiles
from tests.support.project import LABEL, breaking, make_cases
from tests.support.runs import made_case, made_run, scored
from tests.support.screen import Screen, book_of, csv_of


def habits(store, run):
    return {entry.case.id: entry.habit for entry in book_of(store, run).entries if entry.habit}


def python_run(passes, commit=None):
    """Of a function with no `depends_on`. Only the first of its cases can fail."""
    cases = [
        made_case(f"c{n}", {"input": str(n)}, scored("yes", "label", passes or n > 0))
        for n in range(12)
    ]
    run = made_run("", cases, kind="python", model=None, prompt=None, opaque=True)
    run.origin = Origin(commit=commit and commit * 40)
    return run


def plotted(screen, measure):
    """The values of the line with this name."""
    frames = (convert_arrow_bytes_to_pandas_df(chart.proto.data.data) for chart in screen.charts)
    rows = (row for frame in frames for row in frame.to_dict("records"))
    return [row["Value"] for row in rows if row.get("Measure", "").startswith(measure)]


def test_a_flaky_case_that_is_reworded_starts_afresh(project, store):
    def run():
        result = project.run("--runs-dir", store.root)
        store.refresh()
        return store.load(result["run_id"])

    project.suite(repeats=2)
    project.prompt("wavers 3")
    assert habits(store, run()) == {"c3": "flaky"}
    cases = make_cases(20)
    cases[3]["question"] = "question 30"
    project.cases(cases)
    reworded = run()
    assert habits(store, reworded) == {}
    assert csv_of(store, reworded)["c3"]["Habit"] == ""


@pytest.mark.parametrize(
    ("runs", "is_flaky"),
    [
        ([(True, "a"), (False, "a")], True),
        ([(True, None), (False, None), (True, None)], True),
        # One flip may be an edit to the code.
        ([(True, None), (True, None), (False, None)], False),
        ([(True, "a"), (False, "b")], False),
    ],
)
def test_a_target_with_no_depends_on_has_flaky_cases_and_no_prompts_tried(store, runs, is_flaky):
    *_, last = kept(store, "bot", *(python_run(*run) for run in runs))
    assert habits(store, last) == ({"c0": "flaky"} if is_flaky else {})


def test_a_grown_golden_set_is_compared_on_the_same_cases_and_says_so(store):
    _, grown = kept(store, "mail", *histories.eventful()[2:4])
    compare = Panel(draw_figures(pair_of(store, grown))).text
    assert "38/60; on the cases compared, 38/40, was 38/40" in compare
    assert "grew from 40: 20 added" in compare
    for page in ("overview", "trends"):
        text = Screen(page).text
        assert "The golden set grew from 40 to 60 cases" in text
        assert "points below" not in text


def test_cases_that_were_not_scored_are_not_counted_as_passes(store):
    kept(store, "mail", histories.eventful()[-1])
    card = suite_card(store, "mail").text
    assert "100.0% of 58 scored cases pass; 2 could not be scored." in card
    assert "2 cases not scored" in trend_tiles(store, "mail").text


@pytest.mark.usefixtures("plain_gate")
def test_every_page_gives_one_distance_from_the_average(project, store):
    for wrong in (range(1), range(2), range(1), range(3)):
        project.run(
            "--runs-dir", store.root, prompt=f"{breaking(*wrong)} Be kind{'!' * len(wrong)}"
        )
    pages = (Screen(page).text for page in ("overview", "trends", "compare"))
    # The third run only reused the answers of the first.
    assert [re.search(r"([\d.]+) points below", text)[1] for text in pages] == ["7.5"] * 3


@pytest.mark.usefixtures("plain_gate")
def test_an_average_of_runs_on_another_golden_set_says_so(project, store):
    for size in (20, 20, 30, 30):
        project.cases(make_cases(size))
        project.run("--runs-dir", store.root, "--no-cache", prompt=breaking(*range(20, 30)))
    assert "That average includes runs on another golden set." in Screen("compare").text
    assert "runs before88.9%measured on a different golden set" in Screen("trends").text


def test_the_cost_of_an_answer_is_charted_apart_from_the_spend(store):
    kept(store, "mail", *histories.eventful()[:2])
    screen = Screen("trends")
    assert plotted(screen, "Average for one") == pytest.approx([0.0002, 0.0002])
    assert plotted(screen, "All calls") == pytest.approx([0.008, 0.048])


def test_trends_names_a_new_temperature_and_marks_an_accepted_drop(store):
    kept(store, "mail", *histories.eventful()[:2])
    screen = Screen("trends")
    assert screen.rows[1][1:3] == [
        "The parameters (temperature from 0 to 1.5); the drop was accepted",
        "temperature 1.5",
    ]
    verdicts = convert_arrow_bytes_to_pandas_df(screen.charts[0].proto.data.data)["Verdict"]
    assert list(verdicts) == ["Pass", "Accepted drop"]


def test_trends_names_a_change_to_a_targets_code(project, store):
    target = {"type": "python", "function": "bot.py:answer", "depends_on": ["bot.py"]}
    suite = {"dataset": "cases.json", "input": "question", "target": target, "checks": [LABEL]}
    suite |= {"concurrency": 1, "gate": {"confirm": False, "blame": False}}
    project.write("regress.yaml", json.dumps(suite))
    project.cases(make_cases(2))
    for label in ("yes", "no"):
        project.write("bot.py", f"def answer(question):\n    return {{'label': '{label}'}}\n")
        project.run("--runs-dir", store.root)
    assert Screen("trends").rows[1][1] == "The code"


@pytest.mark.parametrize("page", ["overview", "compare"])
def test_a_pass_that_is_too_close_to_call_is_not_called_a_pass(store, page):
    run, doubt = python_run(False), too_close("a drop could not be told from noise")
    run.verdict.headline, run.verdict.findings = doubt.text, [doubt]
    kept(store, "bot", run)
    html = "".join(part.proto.body for part in Screen(page).app.get("html"))
    assert ">Too close to call</span>" in html
    assert ">Pass</span>" not in html
