"""What the comment, the report, the terminal, Slack and JUnit show of a change."""

import re
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import pytest

from regress.records.case import Sample
from regress.records.run import Origin
from regress.records.verdict import note
from regress.report import figures, shown_cases
from regress.report.formats import html, junit, markdown, slack, terminal
from tests.support import evals, stories
from tests.support.model import case_number, completion, error
from tests.support.project import make_cases, needs_shared
from tests.support.runs import (
    LONG,
    intents,
    judged,
    long_answers,
    made_case,
    made_run,
    report_of,
    scored,
)

pytestmark = pytest.mark.usefixtures("plain_gate")

GITHUB_LIMIT = 65_536
MINUS = "\N{MINUS SIGN}"


def page_of(report):
    return html.render(report, report.run).decode().partition("</style>")[2]


def plain(page):
    spaced = re.sub("<[^>]*>", " ", re.sub("</?mark>|<wbr>", "", page))
    return " ".join(unescape(spaced).split())


def views(report, page=None):
    """Each as the words that it shows."""
    blocks = slack.render(report)[1]
    shown = {
        "comment": markdown.render(report),
        "terminal": "\n".join(terminal.render(report)),
        "slack": unescape("\n".join(block["text"]["text"] for block in blocks)),
        "junit": unescape(junit.render(report).decode()),
        "report": plain(page or page_of(report)),
    }
    return {name: re.sub("[`*]", "", text) for name, text in shown.items()}


def one_case(report, case_id):
    """Short views show only the first few, so this leaves no other."""
    comparison = report.verdict.comparison
    lists = {
        kind: [change for change in getattr(comparison, kind) if change.id == case_id]
        for kind in ("broken", "flaky")
    }
    verdict = report.verdict.model_copy(update={"comparison": comparison.model_copy(update=lists)})
    run = report.run.model_copy(update={"cases": [report.cases[case_id]]})
    return replace(report, verdict=verdict, run=run)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return stories.awkward_replies(tmp_path_factory.mktemp("awkward"), gate={"controls": 0})


@pytest.fixture(scope="module")
def long():
    return report_of(*long_answers())


@pytest.fixture(scope="module")
def long_page(long):
    return page_of(long)


@pytest.fixture(scope="module")
def long_views(long, long_page):
    return views(long, long_page)


def test_every_view_shows_the_last_line_of_long_answers(long, long_views, long_page):
    for view, text in long_views.items():
        assert "refund takes 30 days." in text, view
        assert view == "slack" or "refund takes 14 days." in text, view
    assert "takes` **`30`** `days." in markdown.render(long)
    rows = re.findall(r'<span class="gist">(.*?)</span>', long_page)
    assert sum(row.endswith("takes 30 days.") for row in rows) == 360


def test_the_edit_is_shown_with_links_to_the_commit_and_the_pull_request():
    long = report_of(*long_answers(size=20, broken=16))
    origin = Origin(repository_url="https://git.test/a/b", pr=7, commit="c" * 40)
    run = long.run.model_copy(update={"origin": origin})
    report = replace(long, run=run, links={"Dashboard": "https://board.test/compare"})
    shown = views(report)
    for view in ("comment", "terminal", "slack", "report"):
        assert re.search(r"Refunds take 14 days\.\W+Refunds take 30 days\.", shown[view]), view
    for url in ("a/b/pull/7", f"a/b/commit/{'c' * 40}", "board.test/compare"):
        assert all(url in text for text in (shown["comment"], shown["slack"], page_of(report)))


def test_an_edit_that_is_all_guilty_is_shown_once(awkward):
    for view, text in views(awkward).items():
        assert text.count("Answer. Be brief.") == 1, view


@pytest.mark.parametrize(
    ("keys", "edit"),
    [({"params": {"temperature": 1.5}}, "temperature: 1.5"), ({"model": "model-b"}, "model-b")],
)
def test_a_setting_that_changed_is_the_edit(project, model, keys, edit):
    project.run()
    project.suite(**keys, gate={"confirm": False, "blame": False})
    model.degraded = dict.fromkeys(["model-a", "model-b"], range(8))
    assert project.run().code == 1
    shown = views(stories.last_report(project.folder))
    assert all(re.search(rf"\+ .*{edit}", shown[view]) for view in ("comment", "terminal", "slack"))


def test_every_broken_case_is_in_the_report_under_how_it_failed(long_page):
    groups = {
        plain(heading): rows.count('class="case"')
        for heading, rows in re.findall(
            r"<h3>(.*?)</h3>(.*?)(?=<h3>|<section)", long_page, re.DOTALL
        )
    }
    assert groups == {
        "Failed period 360 cases": 360,
        "Failed period , with an empty reply 40 cases": 40,
    }


def test_the_short_views_count_the_cases_that_they_leave_out(long_views):
    shown = long_views
    assert "The next 25 of 400" in shown["comment"]
    ids = shown["comment"].partition("ids, by how they failed")[2].partition("</details>")[0]
    assert len(set(re.findall(r"\d+(?=,|\n)", ids))) == 400
    assert re.search(r"Also broken \(395\): (\S+, ){7}\S+ and 387 more", shown["terminal"])
    assert "and 395 more cases" in shown["slack"]


@pytest.mark.parametrize(
    ("case", "expected", "reply"),
    [
        ("words", "weather(city: 上海)", "I cannot know that."),
        ("arguments", "weather(city: 上海)", "weather(city: 北京)"),
        ("field", "Paris", "Lyon"),
        ("no-field", "Paris", "town: Paris"),
        ("not-json", "Paris", "Sure! It is Paris."),
        ("empty", "Paris", "an empty reply"),
        ("extract", "12", "15"),
        ("no-match", "12", "That makes a dozen."),
        ("python", "an answer that checks.py:is_polite accepts", "Wait."),
    ],
)
def test_the_reply_and_what_was_expected_are_both_shown(awkward, case, expected, reply):
    def words(text):
        return " ".join(re.findall(r"\w+", text.lower().replace("calls ", "")))

    for view, text in views(one_case(awkward, case)).items():
        assert words(f"expected {expected}") in words(text), view
        assert words(reply) in words(text), view


def test_a_reply_that_breaks_the_output_format_is_shown_with_what_was_expected(project, model):
    project.run()
    model.intercept = lambda request: completion("Sure, yes!") if case_number(request) else None
    project.suite(gate={"confirm": False, "blame": False})
    project.run(prompt="Chat.")
    for view, text in views(stories.last_report(project.folder)).items():
        assert "Sure, yes!" in text, view
        assert "expected yes" in text.lower(), view


def test_chats_tool_arguments_and_fields_are_not_raw_json(awkward):
    shown = views(awkward)
    for view, text in shown.items():
        assert view == "report" or not re.search(r'\\u4e0a|\{"|"role"', text), view
    page = html.render(awkward, awkward.run).decode()
    assert "{&#34;" not in re.sub(r"(?s)<summary>Raw text.*?</details>", "", page)
    assert "User: I am going to 上海 tomorrow. → Assistant: How can I help?" in shown["comment"]
    assert "answer: Lyon · sources: [atlas.pdf, faq.md]" in shown["comment"]


def test_the_part_that_a_check_read_is_picked_out_of_a_long_answer(awkward):
    [case] = shown_cases.of_listing(report := one_case(awkward, "field"), report.losses[0])
    assert not case.parts(case.reasons[0])
    reason = case.reasons[0]._replace(part_before=f"{LONG}Paris", part_after=f"{LONG}Lyon")
    longer = replace(case, samples=dict.fromkeys(case.samples, Sample(output=LONG)))
    assert [line[-5:] for line in longer.parts(reason).lines(80).values()] == ["Paris", " Lyon"]


def test_without_text_each_view_says_so_and_shows_none(awkward):
    run = awkward.run.without_text()
    shown = views(report_of(awkward.baseline.without_text(), run))
    for view, text in shown.items():
        assert not re.search("Paris|上海|“”|\\(empty|not stored", text), view
        assert "city failed" in text, view
    for view in ("comment", "terminal", "report"):
        assert shown[view].count(shown_cases.NO_TEXT) == 1, view


def test_a_flaky_case_shows_an_answer_that_passed_and_one_that_failed(awkward):
    shown = views(one_case(awkward, "flaky"))
    for view in ("comment", "report"):
        assert re.search(r"passing:? answer: Paris.*failing:? answer: Nice", shown[view], re.DOTALL)


def test_so_does_one_that_failed_only_when_asked_again(awkward):
    [case] = (case for case in awkward.run.cases if case.id == "flaky")
    screened = case.with_samples([sample for sample in case.samples if sample.passed])
    [shown] = shown_cases.of_run(awkward.run, [screened])
    assert {name: s.passed for name, s in shown.samples.items()} == {
        "Passing": True,
        "Failing": False,
    }


def assert_every_label_is_shown(report):
    [found], shown = report.breakdowns, views(report)
    labels = [label.name for label in found.labels]
    right = {side: dict.fromkeys(labels, 0) for side in ("before", "now")}
    for side, run in (("before", report.baseline), ("now", report.run)):
        for case in run.cases:
            right[side][case.get(found.column)] += case.pass_rate
    worse = {name for name in labels if right["now"][name] < right["before"][name]}
    assert len(worse) > 30
    assert set(labels[: len(worse)]) == worse
    listed = re.findall(rf"(?m)^- (\S+) [+{MINUS}]?\d+\.\d ·", shown["comment"])
    assert listed == [*labels, found.check]
    assert all(name in shown["terminal"] or len(name) > 48 for name in worse)
    assert f"{len(worse)} of {len(labels)} labels got worse" in shown["slack"]
    for view in ("comment", "report"):
        counts = re.findall(r"(\d+) (new|old) mistakes(?!<)", shown[view])[-2:]
        assert [age for _, age in counts] == ["new", "old"]
        left_out = re.findall(r"and (\d+) more mistakes in", shown[view])
        rows = shown[view].count(" taken for ") + sum(map(int, left_out))
        assert rows == sum(int(count) for count, _ in counts) == len(found.mistakes), view


@pytest.mark.parametrize("sliced", [False, True])
def test_every_label_and_every_mistake_is_shown_worst_first(sliced):
    assert_every_label_is_shown(report_of(*intents(sliced=sliced)))


@needs_shared
def test_so_it_is_with_500_banking_questions(tmp_path):
    report = stories.banking(tmp_path)
    assert_every_label_is_shown(report)
    assert figures.change_tile(report).detail == "points, against large"
    assert [point.label for point in figures.trend_points(report)] == ["large", "this run"]


def test_a_set_that_grew_is_compared_on_the_same_cases(project, model):
    project.cases(make_cases(40))
    project.run(prompt="break 1 2")
    project.cases(make_cases(60))
    model.intercept = lambda request: error(400, "No.") if case_number(request) > 57 else None
    project.run()
    report = stories.last_report(project.folder)
    shown = views(report)
    for view in ("comment", "terminal", "report"):
        text = shown[view]
        assert "56/58 pass, as before on the same cases (18 of them new to the set)" in text
        assert "grew from 40 to 60 cases" in text
        assert "58 of 60 cases could be scored" in text
    assert "56/58, was 56/58 on the same cases" in shown["report"]
    assert "2 cases not scored" in shown["report"]
    assert [point.value for point in figures.trend_points(report)] == [38 / 40, 56 / 58, 56 / 58]


def test_a_first_run_names_the_cases_that_do_not_pass(project):
    project.suite(repeats=3)
    project.run(prompt="break 1 wavers 3")
    shown = views(stories.last_report(project.folder))
    assert "Not passing (2): c1, c3" in shown["terminal"]
    for view in ("comment", "report"):
        assert re.search(r"Passing:? label: yes.*Failing:? label: no", shown[view], re.DOTALL), view


def test_a_pytest_case_shows_its_assertion_and_only_the_report_its_code(repo, monkeypatch):
    team = evals.Evals(repo, evals.PYTEST, monkeypatch, gate={"confirm": False, "blame": False})
    team.cases(range(4))
    repo.commit()
    team.prompt("break 1 2 3")
    assert repo.run("--against", "trunk").code == 1
    for view, text in views(stories.last_report(repo.folder)).items():
        assert "test_label[case1]" in text, view
        assert "assert 'no' == 'yes'" in text, view
        assert ("print(label)" in text) == (view == "report"), view


def test_junit_has_times_and_no_empty_failure(long):
    root = ElementTree.fromstring(junit.render(long))
    _verdict, *cases = root.iter("testcase")
    assert {case.get("time") for case in cases} == {"0.250"}
    assert root.get("time") == root[0].get("time") == f"{long.run.spend.seconds:.3f}"
    failures = list(root.iter("failure"))
    assert len(failures) == int(root.get("failures")) == 401
    assert all(failure.text.startswith(failure.get("message")) for failure in failures)
    assert all("expected all of: 14 days" in failure.text for failure in failures[1:])


def test_a_comment_of_wide_characters_fits_and_says_what_it_left_out():
    def run(name, passed):
        said = "😀" * 500 + name
        samples = (scored(said, "😀" * 100, passed, expected=said, reason=said) for _ in range(300))
        cases = [
            made_case(f"{n}{said}"[:90], {"input": "😀" * 500}, s) for n, s in enumerate(samples)
        ]
        return made_run(name, cases)

    report = report_of(*judged(run("old", True), run("new", False)))
    comment = markdown.render(report)
    assert len(comment.encode()) < GITHUB_LIMIT
    assert "300 broken cases" in comment
    assert re.search(r"and \d+ more\n\nEvery one is in `report.html`", comment)

    report.verdict.findings += [note("😀" * 3000)] * 30
    report.verdict.headline = "😀" * 3000
    comment = markdown.render(report)
    assert len(comment.encode()) < GITHUB_LIMIT
    assert comment.endswith("The rest is too long for a comment, and is in `report.html`.\n")
