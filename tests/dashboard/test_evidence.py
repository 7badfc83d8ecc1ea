"""What the dashboard shows of long answers, odd answers, many labels and harnesses."""

import pytest

from dashboard.address import Address
from dashboard.views.cases_panels import draw_habits
from dashboard.views.compare_panels import draw_guilty_edits
from tests.support import histories
from tests.support.histories import ENDINGS, PREFIX, kept
from tests.support.panels import Panel, case_page, filtered_ids, html_of, pair_of
from tests.support.runs import INTENTS, LONG, intents, judged, made_case, made_run, scored
from tests.support.screen import Screen, book_of, csv_of, query_of


@pytest.fixture
def long(store):
    return kept(store, "long", *histories.long_answers())


@pytest.fixture
def odd(store):
    return kept(store, "odd", *histories.odd_answers())


@pytest.mark.parametrize(
    ("page", "query"), [("compare", {}), ("cases", {"case": f"{PREFIX}[order-3]"})]
)
def test_long_answers_have_what_differs_marked_and_the_rest_folded(long, page, query):
    screen = Screen(page, **query)
    assert set(ENDINGS) <= set(screen.marked)
    assert "4,383 unchanged characters" in screen.text
    assert LONG[:4000] in screen.text


def test_the_list_of_cases_starts_a_long_answer_where_it_changed(long):
    assert ENDINGS[1] in Screen("cases").rows[1][1]


def test_every_broken_case_is_on_a_page_and_can_be_narrowed_to_how_it_failed(long):
    screen = Screen("compare", broken="15")
    assert "141 to 150 of 150" in screen.text
    assert "grounded[order-149]" in screen.text
    [how] = {q["how"] for q in map(query_of, screen.links) if "cut off" in q.get("how", "")}
    narrowed = Screen("compare", how=how)
    assert narrowed.case_ids[-10:] == [f"{PREFIX}[order-{n}]" for n in range(14, 150, 15)]


def test_the_guilty_edit_leads_to_each_case_that_it_harmed(store, long):
    screen = Screen("compare")
    assert "prompt.md, line 61Be kind.Never promise a date.It harmed 20 cases" in screen.text
    assert screen.case_ids[:20] == long[1].verdict.blame.culprits[0].cases
    assert "Guilty edit: prompt.md, line 61" in case_page(store, long[1], screen.case_ids[0]).text


def test_the_edit_that_harmed_most_cases_comes_first(store):
    before, after = histories.long_answers()
    guilty = after.verdict.blame.culprits
    guilty.insert(0, guilty[0].model_copy(update={"lines": (2, 2), "cases": guilty[0].cases[:1]}))
    kept(store, "long", before, after)
    edits = draw_guilty_edits(pair_of(store, after), after.verdict.blame, Address("compare"))
    text = Panel(edits).text
    assert text.index("prompt.md, line 61") < text.index("prompt.md, line 2")


def test_a_broken_case_has_both_its_reply_and_what_was_expected(odd):
    text = Screen("compare").text
    for shown in (
        "UserI am off to China.AssistantWhich city?",
        "Calls weathercity上海",
        "It may well rain.Tool failedExpectedweather()",
        "answer: Lyon\nsources: [atlas.pdf, faq.md]Raw text{",
        "City failedExpectedParisGotLyon",
        "Paris, I thinkThe reply is not JSONExpectedParis",
        "An empty replyThe reply is not JSONExpectedParis",
    ):
        assert shown in text


@pytest.mark.parametrize(("words", "found"), [("上海", "chat"), ("lyon atlas.pdf", "fields")])
def test_search_finds_what_a_reader_sees(store, odd, words, found):
    run = odd[found == "fields"]
    assert filtered_ids(store, run, words=words) == [found]


@pytest.mark.parametrize(("case", "wrong"), [("repeats", "Nice"), ("confirmed", "Lille")])
def test_a_flaky_case_shows_a_passing_and_a_failing_answer(store, odd, case, wrong):
    screen = case_page(store, odd[1], case)
    assert "Flaky3 of 4 answers passed, in 2 runs" in screen.text
    assert screen.marked[:2] == ["Paris", wrong]


def test_the_csv_has_the_expected_answer_of_passes_and_failures(store, odd):
    before, now = (csv_of(store, run) for run in odd)
    assert before["fields"]["Expected"] == now["empty"]["Expected"] == "Paris"
    assert before["chat"]["Answer"] == "Calls weather:\n  city: 上海"
    assert now["fields"]["Why"] == "City failed: expected Paris, got Lyon."


def test_a_run_without_text_says_in_words_why_a_case_failed(store):
    kept(store, "private", *(run.without_text() for run in histories.odd_answers()))
    assert "Before: passedNow: failedCity failed" in Screen("compare").text
    assert ["fields", "City failed."] in [row[:2] for row in Screen("cases").rows]


@pytest.mark.parametrize("sliced", [False, True])
def test_every_label_is_listed_worst_first_and_leads_to_its_broken_cases(store, sliced):
    _, run = kept(store, "intents", *intents(sliced=sliced))
    screen = Screen("compare")
    listed = Panel(html_of(screen)).rows
    # A label's row follows a header, and the last such list is the labels'.
    start = max(at for at, row in enumerate(listed) if row[-1] == "Points") + 1
    rows = [[*row[0].split(), row[-1]] for row in listed[start:] if len(row) == 4]
    assert sorted(row[0] for row in rows) == sorted(INTENTS)
    points = [float(row[-1].replace("\N{MINUS SIGN}", "-")) for row in rows]
    assert points == sorted(points)

    [found] = pair_of(store, run).report.breakdowns
    assert sum(mistake.now for mistake in found.mistakes) == 500 - run.screened.passed
    assert [(name.endswith(" New"), times) for name, times, *_ in listed[start + len(rows) :]] == [
        (mistake.before == 0, mistake.times) for mistake in found.mistakes
    ]

    worst = next(query for query in map(query_of, screen.links) if "label" in query)
    labels = {case.id: case.values["intent"] for case in run.cases}
    broken = [c.id for c in run.verdict.comparison.broken if labels[c.id] == rows[0][0]]
    assert len(broken) == int(rows[0][2]) > 1
    assert Screen("compare", **worst).case_ids[: len(broken)] == broken


def test_a_harness_shows_its_assertions_and_its_edits_to_the_cases(store):
    runs = kept(store, "evals", *histories.harness_runs())
    broken = Screen("compare", run=runs[1].run_id).text
    assert "The harness's files changed" in broken
    assert "Assertions failedThe testyesBecauseassert 'no' == 'yes'" in broken
    assert csv_of(store, runs[1])[f"{PREFIX}[0]"]["Why"] == (
        "Assertions failed. assert 'no' == 'yes'."
    )
    assert "20 cases1 added, 1 removed" in Screen("compare").text
    assert [row[1] for row in Screen("trends").rows[1:]] == [
        "The golden set, which was edited",
        "The code",
    ]


def test_a_pytest_result_is_found_by_its_message_and_its_source_is_called_the_test(store):
    run = kept(store, "evals", *histories.harness_runs())[1]
    failing = [case.id for case in run.cases if not case.pass_rate]
    assert sorted(filtered_ids(store, run, words="assert 'no'")) == sorted(failing) != []
    assert "Expected" not in case_page(store, run, failing[0]).text
    assert "Expected" not in csv_of(store, run)[failing[0]]


def test_exports_and_lists_have_the_raw_answer_and_mark_must_pass_cases(store):
    raw = '{"minutes":"15"}'

    def run(name):
        cases = [made_case(f"c{n}", {"input": n}, scored(raw, "x", False)) for n in range(8)]
        cases[7].must_pass = True
        return made_run(name, cases, model=name)

    _, last = kept(store, "waits", *judged(run("old"), run("new")))
    row = csv_of(store, last)["c7"]
    assert (row["Raw answer"], row["Marks"]) == (raw, "must pass")
    assert "c7 Must pass" in Panel(draw_habits(book_of(store, last), Address("cases"))).text
