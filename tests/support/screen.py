"""The dashboard through Streamlit's AppTest."""

import csv
import io
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlsplit

from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from dashboard.archive import Archive
from dashboard.views import casebook
from tests.support.project import ROOT

PAGES = ("overview", "trends", "compare", "cases")


class Screen(HTMLParser):
    """One visit, and what a reader sees of it."""

    def __init__(self, page, /, **query):
        super().__init__()
        self.app = AppTest.from_file(str(ROOT / "dashboard/app.py"), default_timeout=60)
        # Without one, every visit would search all installed packages for components. We use none.
        self.app._bidi_component_manager = BidiComponentManager()
        self.app.run()
        self.app.query_params.update(query)
        self.read(self.app.switch_page(f"views/{page}.py"))

    def read(self, changed):
        changed.run()
        assert not self.app.exception
        self.text, self.tags, self.links, self.rows = "", set(), [], []
        self.marked, self._in_cell, self._in_mark = [], False, False
        for element in self.app.main.get("html"):
            if not element.proto.unsafe_allow_javascript:
                self.feed(element.proto.body)
        return self

    def choose(self, name, value):
        return self.read(self.app.get_by_key(f"control-{name}").set_value(value))

    @property
    def address(self):
        return dict(self.app.query_params)

    @property
    def menu(self):
        links = (link.proto for link in self.app.get("page_link"))
        return {link.label: dict(parse_qsl(link.query_string)) for link in links}

    @property
    def case_ids(self):
        return [query["case"] for query in map(query_of, self.links) if "case" in query]

    @property
    def listed(self):
        """The ids in the table of cases, which ends the page."""
        return self.case_ids[1 - len(self.rows) :]

    @property
    def charts(self):
        return self.app.get("vega_lite_chart")

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self._in_mark = tag == "mark"
        self.links += [value for name, value in attrs if name == "href"]
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_mark = False
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        self.marked += [data.strip()] * self._in_mark
        if self._in_cell:
            self.rows[-1][-1] += data


def query_of(link):
    return dict(parse_qsl(urlsplit(link).query))


def opened(store):
    archive = Archive(store)
    archive.refresh()
    return archive


def book_of(store, run):
    archive = opened(store)
    return casebook.open_casebook(archive, run, archive.summary(run.run_id))


def csv_of(store, run):
    """Each row by its case."""
    text = casebook.write_csv(run, book_of(store, run).entries).decode("utf-8-sig")
    return {row["Case"]: row for row in csv.DictReader(io.StringIO(text))}
