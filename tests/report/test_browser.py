"""The report and the comment in Chromium, on a phone and on a laptop."""

from functools import cache

import pytest

from regress.report.formats import html, markdown
from tests.support import stories
from tests.support.graded import BETTER, CURT, FULL, HELPFUL, MOSTLY_CURT, Story
from tests.support.project import LABEL, SHARED, breaking
from tests.support.runs import intents, long_answers, report_of

pytestmark = pytest.mark.browser
# Text that leaves its card or the screen, or that is squeezed to a few letters a line.
UNREADABLE = """() => {
    const isFolded = node =>
        node.parentNode.matches('details:not([open])') && !node.matches?.('summary')
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_ALL, node =>
        isFolded(node) ? NodeFilter.FILTER_REJECT
            : node.data ? NodeFilter.FILTER_ACCEPT : NodeFilter.FILTER_SKIP)
    const found = []
    while (texts.nextNode()) {
        const node = texts.currentNode, parent = node.parentElement, text = node.data.trim()
        if (!text || !parent.checkVisibility() || parent.closest('pre')) continue
        if (getComputedStyle(parent).textOverflow === 'ellipsis') continue
        const range = document.createRange()
        range.selectNode(node)
        const box = range.getBoundingClientRect(), lines = range.getClientRects().length
        const edge = (parent.closest('.card, article') ?? document.body).getBoundingClientRect()
        const isOutside = box.right > Math.min(edge.right, innerWidth) + 1
        if (isOutside || (lines > 2 && box.width < 60)) found.push(text.slice(0, 60))
    }
    return found
}"""
IS_ON_SCREEN = """element => {
    const {top, bottom} = element.getBoundingClientRect()
    return element.checkVisibility() && top >= 0 && top < innerHeight && bottom > top
}"""


class Reader:
    def __init__(self, page, folder):
        self.page, self.folder, self.requests = page, folder, []
        page.on("request", lambda request: self.requests.append(request.url))

    def report(self, report):
        self.open(html.render(report, report.run))

    def comment(self, report):
        from tools.browser import comment_page

        self.open(comment_page(markdown.render(report)).encode())

    def each_view(self, report):
        for show in (self.report, self.comment):
            show(report)
            yield show.__name__

    def open(self, content):
        self.file = self.folder / f"{len(self.requests)}.html"
        self.file.write_bytes(content)
        self.page.goto(self.file.as_uri())

    @property
    def text(self):
        """What can be read without a click."""
        return " ".join(self.page.inner_text("body").split())

    @property
    def height(self):
        return self.page.evaluate("document.documentElement.scrollHeight")

    def unfold(self, which="details"):
        self.page.eval_on_selector_all(which, "all => all.forEach(fold => fold.open = true)")

    def click(self, words):
        folds = ".list > summary, :is(.card, .rows) > .fold > summary"
        self.page.locator(folds, has_text=words).first.click()

    def can_read_it_all(self):
        assert self.page.evaluate(UNREADABLE) == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def browser():
    from tools.browser import chromium

    with chromium() as launched:
        yield launched


@pytest.fixture(params=[390, 1366])
def reader(request, browser, tmp_path):
    with browser.new_page(viewport={"width": request.param, "height": 800}) as page:
        yield Reader(page, tmp_path)


@cache
def long(size=500, broken=400):
    return report_of(*long_answers(size, broken))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return stories.awkward_replies(tmp_path_factory.mktemp("awkward"))


@pytest.fixture(scope="module")
def many_labels(tmp_path_factory):
    if SHARED.is_dir():
        return stories.banking(tmp_path_factory.mktemp("banking"))
    return report_of(*intents())


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """A mean that fell, a pairwise loss, and flips that were excused."""
    lost = [(22, 23), (23, 24), (22, 24), (0, 1), (0, 1, 22, 23, 24)]
    made = {
        "score": ([LABEL, HELPFUL], ["", MOSTLY_CURT]),
        "pairwise": ([BETTER], ["curt 19", MOSTLY_CURT]),
        "fragile": ([LABEL], [breaking(*cases) for cases in lost], 40),
    }
    return {
        name: stories.last_report(Story(tmp_path_factory.mktemp(name), *story).folder)
        for name, story in made.items()
    }


def test_long_answers_show_what_differs_and_unfold_to_the_rest(reader):
    reader.report(long())
    case = reader.page.locator(".case[open]").first
    assert case.locator("mark").all_inner_texts() == ["14", "30"]
    assert "Step 30:" not in case.inner_text()
    case.get_by_text("unchanged characters").last.click()
    assert "Step 30:" in case.inner_text()
    reader.comment(long())
    assert reader.page.locator("li strong code").all_inner_texts()[:2] == ["14", "30"]


def test_the_edit_is_in_view_at_once(reader, awkward):
    for report, edit in ((long(), "Refunds take 30 days."), (awkward, "Answer. Be brief.")):
        for view in reader.each_view(report):
            assert reader.page.get_by_text(edit).first.evaluate(IS_ON_SCREEN), view


def test_400_broken_cases_are_all_there_on_a_short_page(reader):
    reader.report(long())
    assert reader.height < 6000
    reader.click("350 more cases")
    reader.click("30 more cases")
    assert reader.page.locator(".worse .case:visible").count() == 400
    reader.can_read_it_all()
    reader.page.locator("summary.cells", has_text="When is order 398 refunded?").click()
    assert reader.page.locator(".case[open]", has_text="order 398").locator("mark").count() == 2


def test_10000_cases_are_one_file_that_opens_with_every_broken_one(reader):
    reader.report(long(10_000, 3000))
    assert reader.requests == [reader.file.as_uri()]
    assert reader.file.stat().st_size < 8_000_000
    assert reader.height < 6000
    assert reader.page.locator(".worse .case").count() == 3000
    assert "All are listed, and 1,000 open to show their answers." in reader.text
    reader.click("7,000 other cases that passed")
    assert "The first 50 are shown, and 6,950 left out." in reader.text


def test_awkward_replies_are_readable_beside_what_was_expected(reader, awkward):
    for view in reader.each_view(awkward):
        reader.unfold("details:not(.raw > details)")
        text = reader.text.lower()
        for part in ("will it rain there?", "北京", "i cannot know that.", "an empty reply"):
            assert part in text, view
        assert "sure! it is paris." in text, view
        assert text.count("expected") == 10, view
        assert "now, failing" in text, view
        assert '{"' not in text, view
        reader.unfold()
        reader.can_read_it_all()


def test_a_suite_with_no_text_says_so(reader, awkward):
    report = report_of(awkward.baseline.without_text(), awkward.run.without_text())
    for view in reader.each_view(report):
        assert "this suite does not store their text" in reader.text, view
        reader.unfold()
        assert "Paris" not in reader.text, view
        reader.can_read_it_all()


def test_every_label_is_readable_and_leads_to_its_broken_cases(reader, many_labels):
    [found] = many_labels.breakdowns
    for view in reader.each_view(many_labels):
        reader.unfold("details:not(.case, .shift, .mistake)")
        text = reader.text
        assert all(label.name in text for label in found.labels), view
        reader.can_read_it_all()

    reader.report(many_labels)
    label = [label for label in found.labels if label.broken][-1]
    reader.click("more labels")
    row = reader.page.locator("details.shift").last
    row.locator("summary").click()
    assert row.inner_text().startswith(label.name)
    assert row.get_by_role("link").all_inner_texts() == label.broken
    row.get_by_role("link").last.click()
    target = reader.page.locator(":target")
    assert target.evaluate(IS_ON_SCREEN)
    assert f"Expected\n{label.name}" in target.inner_text()


@pytest.mark.parametrize(
    ("kind", "parts"),
    [
        ("score", [FULL, CURT, "averaged 5 before, 3 now", "It gives no steps"]),
        ("pairwise", [FULL, CURT, "preferred the old answer", "1 won, 5 tied, 14 lost"]),
        ("fragile", ["3 excused cases", "but excused", "question 24"]),
    ],
    ids=["score", "pairwise", "fragile"],
)
def test_scores_preferences_and_fragile_cases_are_readable(reader, judged, kind, parts):
    for view in reader.each_view(judged[kind]):
        reader.unfold()
        assert [part for part in parts if part not in reader.text] == [], view
        reader.can_read_it_all()
