"""Scores, preferences, fragile cases and unusual verdicts, as each view shows them."""

import json
import re
from io import BytesIO
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread

from dashboard.run_panels import draw_status
from regress.records.state import State
from regress.records.summary import summarize
from regress.report import figures
from regress.report.formats import badge, chart, html, junit, markdown, slack
from regress.report.view import Report
from tests.support.graded import (
    BETTER,
    CURT,
    FULL,
    HELPFUL,
    MOSTLY_CURT,
    REASON,
    Assistant,
    Story,
)
from tests.support.project import LABEL, breaking, make_cases
from tests.support.screen import PAGES
from tests.support.views import texts

NO_CONTROLS = {"controls": 0}


@pytest.fixture
def model():
    with Assistant() as server:
        yield server


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    return Story(
        tmp_path_factory.mktemp("graded"),
        [LABEL, HELPFUL],
        ["", "curt 19", MOSTLY_CURT],
        gate=NO_CONTROLS,
    )


@pytest.fixture(scope="module")
def paired(tmp_path_factory):
    return Story(
        tmp_path_factory.mktemp("paired"), [BETTER], ["curt 19", MOSTLY_CURT], gate=NO_CONTROLS
    )


@pytest.fixture(scope="module")
def reworded(tmp_path_factory):
    lost = [(22, 23), (23, 24), (22, 24), (0, 1), (0, 1, 22, 23, 24)]
    prompts = [breaking(*cases) for cases in lost]
    return Story(tmp_path_factory.mktemp("reworded"), [LABEL], prompts, cases=40)


def marked(report, outcome):
    tests = ElementTree.fromstring(junit.render(report)).iter("testcase")
    return {t.get("name"): m.get("message") for t in tests for m in t.findall(outcome)}


def test_every_view_shows_the_cases_whose_score_fell(graded):
    for view, text in texts(graded.report()).items():
        for part in ("question 0", FULL, CURT, "averaged 5 before, 3 now", "It gives no steps"):
            assert part in text, view
        assert re.search(r"4\.90.*3\.60", text), view
        assert "0.0 points" not in text, view


def test_the_figures_are_about_the_score_that_raised_the_alarm(graded):
    report = graded.report()
    assert report.facts()[0].startswith("The mean score of `helpful` changed by \N{MINUS SIGN}1.30")
    points = figures.trend_points(report, report.lead_score)
    assert [point.value for point in points] == pytest.approx([5, 4.9, 3.6])
    assert b"mean score: 3.60 regression" in badge.render(State([summarize(report.run)]))
    assert graded.report(1).lead_score is None


def test_junit_fails_when_only_a_score_did(graded):
    assert {"verdict", "Helpful: mean score", "c0"} <= marked(graded.report(), "failure").keys()
    assert not marked(graded.report(1), "failure")


def test_broken_cases_and_a_fallen_score_are_both_shown(tmp_path):
    prompts = ["", f"{breaking(*range(12, 20))} {MOSTLY_CURT}"]
    report = Story(tmp_path, [LABEL, HELPFUL], prompts, gate=NO_CONTROLS).report()
    for view, text in texts(report).items():
        assert "c12" in text, view
        assert "averaged 5 before, 3 now" in text, view
    assert "The pass rate changed by" in report.facts()[0]
    assert imread(BytesIO(chart.render(report))).shape[:2] == (2 * 465, 1440)


def test_json_has_each_score(graded, paired):
    nothing = dict.fromkeys(["mean", "baseline_mean", "delta", "p_value"])
    assert graded.results[0]["scores"] == {"helpful": nothing | {"mean": 5}}
    assert paired.results[0]["scores"] == {"better": nothing}
    assert graded.results[-1]["scores"]["helpful"] == pytest.approx(
        {"mean": 3.6, "baseline_mean": 4.9, "delta": -1.3, "p_value": 0}, abs=0.001
    )


def test_a_pairwise_suite_says_which_answer_was_preferred_and_has_no_pass_rate(paired):
    for view, text in texts(paired.report()).items():
        for part in ("question 0", FULL, CURT, "preferred the old answer", "It gives no steps"):
            assert part in text, view
        assert not re.search(r"20/20|5/5|100\.0%|pass rate", text, re.IGNORECASE), view
    assert "1 won, 5 tied, 14 lost" in markdown.render(paired.report())


@pytest.mark.parametrize("index", [0, -1])
def test_a_pairwise_suite_has_a_chart_and_a_badge_from_its_first_run(paired, index):
    report = paired.report(index)
    assert chart.render(report).startswith(b"\x89PNG")
    assert b"wins minus losses" in badge.render(State([summarize(report.run)]))
    assert "Pass rate" not in texts(report)["report"]


def test_a_judges_reason_stays_text(graded):
    report = graded.report()
    assert b"<img" not in html.render(report, report.run)
    assert "<img" not in json.dumps(slack.render(report))
    assert f"`` {REASON} ``" in markdown.render(report)


def test_scores_are_shown_without_any_text(graded, paired):
    for story in (graded, paired):
        run = story.runs[-1].without_text()
        for view, text in texts(Report(run.suite, run.verdict, run)).items():
            assert "c0" in text, view
            assert CURT not in text, view


def test_excused_flips_are_listed_as_fragile(reworded, monkeypatch):
    result = reworded.results[-1]
    assert (result["verdict"], result["broken"], result["scores"]) == ("pass", [], {})
    assert result["fragile"] == [f"c{n}" for n in range(22, 25)]
    shown = texts(reworded.report()) | {"dashboard": reworded.page("compare", monkeypatch).text}
    for view, text in shown.items():
        for part in ("but excused", "c24"):
            assert part in text.lower(), view


def test_the_dashboard_shows_a_score_that_fell(graded, monkeypatch):
    assert "helpful averages 3.60" in graded.page("overview", monkeypatch).text
    trends = graded.page("trends", monkeypatch).text
    assert trends.index("Helpful: mean score") < trends.index("Pass rate")
    compare = graded.page("compare", monkeypatch)
    assert ["Helpful: mean score", "4.90", "3.60", "\N{MINUS SIGN}1.30"] in compare.rows
    assert REASON in compare.text
    assert "img" not in compare.tags
    listed = graded.page("cases", monkeypatch, outcome="never_differs").listed
    assert listed == [f"c{n}" for n in range(14, 19)]


@pytest.mark.parametrize("page", PAGES)
def test_the_dashboard_gives_a_pairwise_suite_no_pass_rate(paired, monkeypatch, page):
    text = paired.page(page, monkeypatch).text
    assert re.search("wins minus losses|old answers? won|Old answer preferred", text)
    assert not re.search(r"20/20|100\.0%|Pass rate|[Pp]assed", text)


def test_an_unfinished_run_shows_what_it_found(repo):
    cases = make_cases(6)
    cases[3]["must_pass"] = True
    repo.cases(cases)
    repo.suite(max_calls=6)
    repo.push().run()
    repo.branch()
    job = repo.pull_request("break 3").run()
    assert job.outcome == (3, "error")
    for part in ("Could not finish", "1 broken case, unconfirmed", "![Chart", "budget ran out"):
        assert part in job.summary
    run = repo.stored(job)
    assert "could not finish" in marked(Report(run.suite, run.verdict, run), "error")["c3"]


def test_a_harmless_commit_on_a_red_branch_is_not_blamed(repo):
    repo.suite(gate=NO_CONTROLS)
    repo.cases(make_cases(10))
    damage = breaking(*range(8))
    repo.push().run()
    assert "::error file=prompts/main.yaml" in repo.push(damage).run().result.out
    job = repo.push(f"{damage} Be kind.").run()
    assert "::error::Still red since" in job.result.out
    assert "file=" not in job.result.out
    run = repo.stored(job)
    for view, text in texts(Report(run.suite, run.verdict, run)).items():
        assert not re.search("Change:|What changed:|[Tt]he change", text), view
    assert "8 cases still broken" in job.summary
    assert "Still red" in draw_status(summarize(run))
