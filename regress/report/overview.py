"""The reports of all the suites that one command or one step ran, and what they add up to."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from regress.records.base import sum_if_known
from regress.records.verdict import Finding, Status, Verdict, note
from regress.records.words import listed, plural
from regress.report.formats import json_result
from regress.report.text import style
from regress.report.view import Report

WORST_FIRST: tuple[Status, ...] = ("error", "fail", "not_evaluated", "warn", "pass", "skipped")
ALARMS = ("error", "fail", "warn")
MAX_NAMED = 50
_WORST_EXIT_CODE_FIRST = (2, 3, 1, 0)
_COUNTED_AS = {
    "error": "could not be evaluated",
    "fail": "failed",
    "not_evaluated": "not evaluated",
    "warn": "with a warning",
    "pass": "passed",
}


class Entry(NamedTuple):
    config: str
    report: Report
    exit_code: int = 0
    # Whether it is worth an alert or a new comment. A repeated verdict is not.
    is_news: bool = False
    has_tests: bool = True

    @property
    def status(self) -> Status:
        return self.report.verdict.status

    @property
    def name(self) -> str:
        return self.report.suite or self.config


@dataclass(frozen=True)
class Overview:
    entries: Sequence[Entry]
    # With False there is one entry, and every view shows its report alone.
    is_many: bool = False
    # The files of the suites that the change deletes.
    deleted: Sequence[str] = ()
    notes: Sequence[Finding] = ()
    links: dict[str, str] = field(default_factory=dict)
    # The files of the suites that the change takes out of the workflow.
    left_out: Sequence[str] = ()

    @classmethod
    def of(cls, report: Report) -> Self:
        return cls([Entry("", report)])

    @property
    def only(self) -> Report | None:
        return None if self.is_many else self.entries[0].report

    @property
    def worst_first(self) -> list[Entry]:
        def rank(entry: Entry) -> tuple[int, bool, float]:
            comparison = entry.report.verdict.comparison
            delta = comparison.delta if comparison else 0
            return WORST_FIRST.index(entry.status), not entry.report.is_doubtful, delta

        return sorted(self.entries, key=rank)

    @property
    def changed(self) -> list[Entry]:
        """The suites that were not skipped, worst first."""
        return [entry for entry in self.worst_first if entry.status != "skipped"]

    @property
    def status(self) -> Status:
        return self.worst_first[0].status

    @property
    def exit_code(self) -> int:
        return min((entry.exit_code for entry in self.entries), key=_WORST_EXIT_CODE_FIRST.index)

    @property
    def headline(self) -> str:
        counts = Counter(map(_count_as, self.worst_first))
        parts = [f"{count:,} {words}" for words, count in counts.items()]
        for paths, words in ((self.deleted, "deleted"), (self.left_out, "no longer run")):
            if paths:
                parts.append(f"and {len(paths):,} more {words}")
        suites = plural(len(self.entries), "suite")
        return f"{style.STATUS_NAMES[self.status]}: of {suites}, {', '.join(parts)}."

    @property
    def opening(self) -> list[str]:
        """The headline, and which suites to look at first."""
        worst = [entry.name for entry in self.changed if entry.status == self.status]
        if self.status not in ALARMS or len(worst) == len(self.entries):
            return [self.headline]
        return [self.headline, f"Start with {listed(worst, 3)}."]

    @property
    def findings(self) -> list[Finding]:
        """What is to be said of the suites that have no row of their own, and of them all."""
        texts = []
        if self.deleted:
            texts.append(f"Deleted, and so no longer tested: {listed(self.deleted, MAX_NAMED)}.")
        if self.left_out:
            paths = listed(self.left_out, MAX_NAMED)
            texts.append(f"Taken out of the workflow's `config`, and so no longer tested: {paths}.")
        if untested := [entry.name for entry in self.entries if not entry.has_tests]:
            texts.append(f"Not tested, for lack of evals: {listed(untested, MAX_NAMED)}.")
        return [*map(note, texts), *self.notes]

    def with_reports(self, change: Callable[[Report], Report]) -> Self:
        return replace(self, entries=[e._replace(report=change(e.report)) for e in self.entries])

    def with_links(self, links: dict[str, str]) -> Self:
        """Adds links about the whole job, where a view of it will show them."""
        if self.is_many:
            return replace(self, links=self.links | links)
        return self.with_reports(lambda report: replace(report, links=report.links | links))

    def noting(self, finding: Finding) -> Self:
        if self.is_many:
            return replace(self, notes=[*self.notes, finding])
        return self.with_reports(lambda report: report.noting(finding))

    def spend(self) -> str:
        spends = [entry.report.run.spend for entry in self.entries if entry.report.run]
        cost = sum_if_known(spend.cost_usd for spend in spends)
        return f"{plural(sum(spend.calls for spend in spends), 'call')}, cost {style.money(cost)}"

    def result(self) -> dict[str, Any]:
        """Builds the object that `--json` prints. For many, what cannot be added up is empty."""
        if self.only:
            return json_result.render(self.only)
        suites = [
            {"config": e.config, "name": e.name, **json_result.render(e.report)}
            for e in self.entries
        ]
        verdict = Verdict(status=self.status, headline=self.headline, findings=self.findings)
        result = json_result.render(Report("", verdict))
        for key in ("cases", "errors", "calls", "cached_tokens", "cost_usd"):
            values = [suite[key] for suite in suites]
            result[key] = None if None in values else sum(values)
        for key in ("broken", "fixed", "flaky", "fragile", "drafted"):
            result[key] = [f"{suite['name']}/{case}" for suite in suites for case in suite[key]]
        result["drifted"] = [
            case | {"id": f"{suite['name']}/{case['id']}"}
            for suite in suites
            for case in suite["drifted"]
        ]
        result["causes"] = list(dict.fromkeys(c for suite in suites for c in suite["causes"]))
        result["culprits"] = [culprit for suite in suites for culprit in suite["culprits"]]
        return result | {"suites": suites, "deleted": list(self.deleted)}


def _count_as(entry: Entry) -> str:
    if entry.status == "pass" and entry.report.is_doubtful:
        return "too close to call"
    return _COUNTED_AS.get(entry.status) or ("unchanged" if entry.has_tests else "not tested")
