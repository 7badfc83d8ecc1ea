"""Which of a skill's cases a run asks: only those that the change can affect."""

from dataclasses import dataclass, replace
from typing import Self

from regress.history.baseline import Baseline
from regress.records.case import Case, CaseResult
from regress.records.run import Run
from regress.records.verdict import note
from regress.records.words import plural
from regress.skills.neighbours import borrow_queries
from regress.skills.parts import (
    find_untouched,
    is_borrowed,
    warn_of_untested_edits,
    without_choices,
)
from regress.skills.triggers import is_query
from regress.suite.suite import Suite

# Each costs two calls whenever a description is edited.
MAX_BORROWED = 60


@dataclass(frozen=True)
class SkillScope:
    """The suite and the baseline to evaluate. For anything but a skill they are as given."""

    suite: Suite
    baseline: Baseline
    # A blank run of the whole suite.
    whole: Run
    # The cases that are not asked, with the base's samples. A run that may be a baseline has them.
    carried: tuple[CaseResult, ...] = ()

    @classmethod
    def of(
        cls, suite: Suite, baseline: Baseline, whole: Run, may_be_baseline: bool, *, asks_all: bool
    ) -> Self:
        base, target = baseline.run, suite.target
        if base is None or target.skill is None:
            return cls(suite, baseline, whole)
        untouched, carried = set() if asks_all else find_untouched(base, whole), []
        if may_be_baseline:
            stored = {c.id: c.samples for c in base.cases if c.pass_rate is not None}
            untouched &= stored.keys()
            carried = [c.with_samples(stored[c.id]) for c in whole.cases if c.id in untouched]
        cases = [case for case in suite.cases if case.id not in untouched]
        notices = [*warn_of_untested_edits(base, whole), *suite.notices]
        if untouched:
            which = _count_kinds(suite, untouched)
            notices.append(
                note(f"The comparison leaves out {which} that the change cannot affect.")
            )

        is_relisted = base.target.skill != target.skill
        found = _borrow(suite) if is_relisted and any(is_query(target, c) for c in cases) else []
        borrowed = found[:: len(found) // MAX_BORROWED + 1]
        if borrowed:
            text = (
                "To see whether this skill now takes another's work, it was also asked the other "
                f"skills' trigger queries ({len(borrowed)} of {len(found):,})."
            )
            notices.append(note(text))

        kept = without_choices(base).cases
        theirs = [case for case in kept if case.id not in untouched and not is_borrowed(case)]
        theirs += replace(suite, cases=borrowed).blank_run(base.origin).cases if borrowed else []
        return cls(
            suite=replace(suite, cases=[*cases, *borrowed], notices=notices),
            baseline=replace(baseline, run=base.model_copy(update={"cases": theirs})),
            whole=whole,
            carried=tuple(carried),
        )

    def mark(self, run: Run) -> None:
        """Gives the run the whole suite's fingerprints, by which later runs find it unchanged."""
        if self.suite.target.skill:
            run.fingerprints.cases = self.whole.fingerprints.cases
            run.fingerprints.rules = self.whole.fingerprints.rules


def _count_kinds(suite: Suite, ids: set[str]) -> str:
    queries = sum(is_query(suite.target, case) for case in suite.cases if case.id in ids)
    if queries == len(ids):
        return "1 trigger query" if queries == 1 else f"{queries:,} trigger queries"
    return plural(len(ids), "case" if queries else "eval")


def _borrow(suite: Suite) -> list[Case]:
    """Lists the queries that are meant for the other skills, except any that this one has too."""
    column = suite.target.input or ""
    own = [case.get(column) for case in suite.cases if is_query(suite.target, case)]
    return [
        Case(id=query["id"], values=query)
        for folder, skill in suite.other_skills.items()
        for query in borrow_queries(suite.files, folder, skill, column)
        if query[column] not in own
    ]
