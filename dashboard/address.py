"""A view's address. It holds the whole view, so that a colleague who opens it sees the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

from dashboard.markup import Html, tag
from regress.records.summary import Summary

# What follows the visitor to another page. Page numbers do not, nor what was opened from a list.
CARRIED = ("suite", "run", "baseline", "runs", "q", "slice", "check", "outcome", "trial")
OPENED = ("case", "label", "how")

Value = str | Sequence[str] | None


@dataclass(frozen=True)
class Address:
    page: str
    query: Mapping[str, list[str]] = field(default_factory=dict)

    def get(self, name: str) -> str:
        return self.query.get(name, [""])[-1]

    def changed(self, **values: Value) -> "Address":
        """Returns this address with `values` set. An empty value removes its name."""
        lists = {k: [v] if isinstance(v, str) else list(v or ()) for k, v in values.items()}
        query = {name: kept for name, kept in {**self.query, **lists}.items() if any(kept)}
        return Address(self.page, query)

    def on(self, page: str, **values: Value) -> "Address":
        carried = {name: self.query[name] for name in CARRIED if name in self.query}
        return Address(page, carried).changed(**values)

    def in_suite(self, suite: str, page: str, **values: Value) -> "Address":
        """Goes to a suite's page. Choices that were made in another suite are left behind."""
        start = self if self.get("suite") == suite else Address(page)
        return start.on(page, suite=suite, **values)

    def of_comparison(self, run: Summary) -> "Address":
        """Goes to a run's comparison with its own baseline."""
        return self.in_suite(run.suite, "compare", run=run.run_id, baseline=run.baseline_run_id)

    @property
    def url(self) -> str:
        """It is relative, so it works wherever the app is mounted."""
        return f"{self.page}?{urlencode(self.query, doseq=True)}"

    def link(self, text: str, section: str = "") -> Html:
        """Draws a link to this address, or to the element of its page with the id `section`."""
        return tag("a", text, href=f"{self.url}#{section}" if section else self.url)
