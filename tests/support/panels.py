"""The dashboard's HTML, made by calling its functions, which is far quicker than running a page."""

from html.parser import HTMLParser

from dashboard import history
from dashboard.address import Address
from dashboard.views import cases_panels, compare_panels, overview, trends
from dashboard.views.casebook import Filter
from tests.support.screen import book_of, opened


class Panel(HTMLParser):
    """What a reader sees of some HTML."""

    def __init__(self, *parts):
        super().__init__()
        self.text, self.marked, self.rows = "", [], []
        # The classes of the open elements, outermost first.
        self._open = []
        self.feed("".join(filter(None, parts)))

    def handle_starttag(self, tag, attrs):
        if tag in ("wbr", "img"):
            return
        if self._open[-1:] == ["cells"]:
            self.rows[-1].append("")
        self._open.append("mark" if tag == "mark" else dict(attrs).get("class"))
        if self._open[-1] == "cells":
            self.rows.append([])

    def handle_endtag(self, tag):
        if tag != "img":
            self._open.pop()

    def handle_data(self, data):
        self.text += data
        if "mark" in self._open:
            self.marked.append(data.strip())
        if "cells" in self._open:
            self.rows[-1][-1] += data


def html_of(screen):
    parts = (element.proto for element in screen.app.main.get("html"))
    return "".join(part.body for part in parts if not part.unsafe_allow_javascript)


def pair_of(store, run):
    archive = opened(store)
    summary = archive.summary(run.run_id)
    baseline = archive.run(summary.baseline_run_id) if summary.baseline_run_id else None
    return compare_panels.pair_runs(run, baseline, history.list_earlier(archive, summary))


def suite_card(store, suite):
    return Panel(overview.draw_card(opened(store), suite))


def trend_tiles(store, suite):
    return Panel(trends.draw_tiles(history.trend(opened(store), suite, 50)[-1]))


def case_page(store, run, case_id):
    book = book_of(store, run)
    [entry] = (entry for entry in book.entries if entry.case.id == case_id)
    newest_first = range(len(book.runs))[::-1]
    return Panel(
        cases_panels.draw_case(book, entry, Address("cases")),
        cases_panels.draw_case_history(opened(store), book, entry, newest_first),
    )


def filtered_ids(store, run, **wanted):
    entries = book_of(store, run).entries
    return [entry.case.id for entry in entries if Filter(**wanted).admits(run, entry)]
