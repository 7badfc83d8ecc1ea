"""Pages of a realistic size in Chromium: what can be seen, what fits, and where a click leads."""

import csv
import json
import random
from urllib.parse import urlencode

import pytest

from regress.store.folder import FolderStore
from tests.support import histories
from tests.support.histories import ENDINGS, PREFIX
from tests.support.model import Model, completion, turns
from tests.support.project import LABEL, SHARED, Project, needs_shared
from tests.support.screen import query_of

pytestmark = pytest.mark.browser
PHONE, LAPTOP, WIDE = 390, 1366, 1920
LONG_CASE = f"{PREFIX}[order-3]"
# Text that lies outside its card or the window, and cells in which words are broken up.
MISFITS = """() => {
    document.querySelectorAll('details').forEach(fold => fold.open = true)
    const parts = '.regress :is(td, th, dd, h1, h2, h3, p, a, .pill, .answer, .line, .legend > *)'
    return [...document.querySelectorAll(`${parts}, .st-key-menu a`)].filter(part => {
        const box = part.getBoundingClientRect()
        const card = (part.closest('.card, section') ?? document.body).getBoundingClientRect()
        const over = Math.max(box.right - Math.min(card.right, innerWidth), card.left - box.left)
        const isLong = part.matches('td, .answer') && part.innerText.length > 30
        return box.width > 0 && (over > 1 || (isLong && box.width < 150))
    }).map(part => part.innerText.slice(0, 60))
}"""


class Visitor:
    def __init__(self, page, url):
        self.page, self.url = page, url

    def opens(self, path, width=LAPTOP, **query):
        self.page.set_viewport_size({"width": width, "height": 900})
        self.page.goto(f"{self.url}/{path}?{urlencode(query)}")
        self.sees("Overview")

    def sees(self, text):
        from tools.browser import settle

        self.page.get_by_text(text).filter(visible=True).first.wait_for()
        settle(self.page)
        assert self.page.get_by_test_id("stException").count() == 0

    def follows(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def picks(self, label, option):
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option).click()

    @property
    def address(self):
        return query_of(self.page.url)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def suites(folder, tmp_path_factory):
    with Model() as model:
        project = Project(tmp_path_factory.mktemp("project"), model, 100)
        model.degraded["a-model-with-a-rather-long-name"] = range(30)
        for other in ("model-b", "a-model-with-a-rather-long-name"):
            assert project.regress("trial", "--model", other, "--runs-dir", folder).code == 0
    return histories.store_all(FolderStore(folder))


@pytest.fixture(scope="module")
def visitor(folder, suites):
    from tools.browser import chromium, serving

    with serving({"REGRESS_RUNS_DIR": str(folder)}) as server, chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(60_000)
        yield Visitor(page, server.url)


@pytest.mark.parametrize(("page", "query"), [("compare", {}), ("cases", {"case": LONG_CASE})])
def test_the_last_line_of_a_long_answer_is_seen_and_the_rest_unfolds(visitor, page, query):
    visitor.opens(page, PHONE, suite="long", **query)
    marks = visitor.page.locator(".answer mark").filter(visible=True)
    assert set(map(str.strip, marks.all_inner_texts())) == set(ENDINGS)
    first = visitor.page.locator(".answer.marked").first
    assert "Step 0:" not in first.inner_text()
    first.locator("summary").click()
    assert "Step 0:" in first.inner_text()


def test_the_count_of_broken_cases_leads_to_all_150(visitor):
    visitor.opens("compare", PHONE, suite="long")
    visitor.follows("See them")
    visitor.page.wait_for_function(
        "document.querySelector('#broken').getBoundingClientRect().y < 99"
    )
    visitor.page.get_by_role("button", name="Page 15").click()
    visitor.sees("…test_the_answer_is_grounded[order-149]")


def test_chats_calls_and_unreadable_replies_are_readable_and_can_be_found(visitor, suites):
    visitor.opens("compare", PHONE, suite="odd")
    for text in (
        "Shanghai. Will it rain?",
        "上海",
        "weather()",
        "Paris, I think",
        "An empty reply",
    ):
        visitor.sees(text)
    visitor.opens("cases", PHONE, run=suites["odd"][0].run_id)
    visitor.page.get_by_placeholder("Id, input, answer or message").fill("上海")
    visitor.page.keyboard.press("Enter")
    visitor.sees("1 of 6 cases")


def test_a_flaky_case_leads_to_a_passing_and_a_failing_answer(visitor):
    visitor.opens("cases", PHONE, suite="odd")
    visitor.follows("confirmed")
    visitor.sees("1 of 3 answers: failed")
    marked = visitor.page.locator("mark").all_inner_texts()
    assert list(map(str.strip, marked)) == ["Paris", "Lille"]


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ("overview", {}),
        ("trends", {"suite": "eventful"}),
        ("compare", {"suite": "intents"}),
        ("compare", {"suite": "eventful"}),
        ("compare", {"suite": "long"}),
        ("compare", {"suite": "private"}),
        ("cases", {"suite": "long"}),
        ("cases", {"suite": "long", "case": LONG_CASE}),
        ("cases", {"suite": "harness"}),
        ("trials", {}),
    ],
)
def test_nothing_is_cut_off_or_squeezed(visitor, page, query):
    visitor.opens(page, **query)
    for width in (PHONE, 800, LAPTOP, WIDE):
        visitor.page.set_viewport_size({"width": width, "height": 900})
        assert visitor.page.evaluate(MISFITS) == [], width


@needs_shared
def test_each_of_banking77s_labels_leads_to_its_broken_cases(visitor, folder, project):
    with (SHARED / "banking77_test.csv").open(encoding="utf-8") as file:
        cases = random.Random(0).sample(list(csv.DictReader(file)), 500)
    right = {case["text"].strip(): case["category"] for case in cases}
    labels = sorted(set(right.values()))

    def label(model, text):
        dice = random.Random(text)
        is_wrong = dice.random() < {"large": 0.1, "small": 0.2}[model]
        return dice.choice(labels) if is_wrong else right[text]

    project.model.intercept = lambda request: completion(
        json.dumps({"label": label(request.body["model"], turns(request)[-1]["content"].strip())})
    )
    project.cases(cases)
    checks = [LABEL | {"expected": "{{ category }}"}]
    project.suite(name="banking", input="text", output={"label": labels}, checks=checks)
    for model in ("large", "small"):
        project.run("--model", model, "--runs-dir", folder)
    broken = [text for text in right if label("large", text) == right[text] != label("small", text)]
    worse = {right[text] for text in broken}

    visitor.opens("compare", suite="banking")
    visitor.sees(f"{len(worse)} of {len(labels)} labels got worse")
    assert visitor.page.evaluate(MISFITS) == []
    links = visitor.page.locator(".shift a")
    names = links.all_inner_texts()
    assert (set(names[: len(worse)]), sorted(names)) == (worse, labels)
    links.nth(len(worse) - 1).click()
    own = [text for text in broken if right[text] == names[len(worse) - 1]]
    visitor.sees(f"{len(own)} of the {len(broken)} broken cases")
    for text in own:
        visitor.sees(text)


def test_trends_draws_an_accepted_drop_and_both_costs(visitor):
    visitor.opens("trends", PHONE, suite="eventful")
    for text in (
        "Accepted drop",
        "temperature from 0 to 1.5",
        "Cost of an answer",
        "Spent on a run",
    ):
        visitor.sees(text)


def test_the_address_holds_the_view_through_the_menu_and_back(visitor, suites):
    steady, hot, cool, *_ = suites["eventful"]
    visitor.opens("overview")
    assert visitor.page.get_by_text("Page not found").count() == 0
    visitor.opens("compare", run=hot.run_id)
    chosen = {"suite": "eventful", "run": hot.run_id, "baseline": steady.run_id}
    assert visitor.address == chosen

    visitor.picks("Run", "02:00")
    visitor.sees("Unconfirmed")
    assert visitor.address == chosen | {"run": cool.run_id}
    visitor.page.go_back()
    visitor.sees("10 broken cases")
    assert visitor.address == chosen

    visitor.follows("Cases")
    visitor.sees("40 of 40 cases")
    visitor.picks("Outcome", "Broken")
    visitor.sees("10 of 40 cases")
    visitor.follows("c11")
    visitor.sees("Its answers")
    visitor.follows("All cases")
    visitor.sees("10 of 40 cases")
    assert visitor.address == chosen | {"outcome": "broken"}

    visitor.follows("Trials")
    visitor.sees("has 0 trials")
    assert set(visitor.address) == {*chosen, "outcome"}
    visitor.page.go_back()
    visitor.sees("10 of 40 cases")
