"""How each label and each slice fared, worst first, and which mistakes are new.

    for found in labels.find_breakdowns(run, comparison, baseline):
        found.title                  # the column, or else the check
        for label in found.labels:   # every one: name, before, after, delta, broken, cases
        for mistake in found.mistakes:  # every one, new first: expected, answered, before, now

Labels are found with or without `slices`: they are what an `equals` check expects, if that repeats.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from regress.records.base import as_text
from regress.records.case import CaseResult, Sample, column_key
from regress.records.labels import MAX_LABEL_CHARACTERS, expected_column, has_labels, spell_labels
from regress.records.run import Run, count, count_check
from regress.records.target import CheckRecord
from regress.records.verdict import Comparison, Count
from regress.records.words import plural
from regress.report.text.names import short_ids


class Label(NamedTuple):
    name: str
    # With a baseline, both count only the cases that the two runs share.
    before: Count | None
    after: Count
    cases: list[str]
    # Its cases that the comparison found broken or fragile.
    broken: list[str]

    @property
    def delta(self) -> float:
        if self.before is None or self.before.rate is None or self.after.rate is None:
            return 0
        return self.after.rate - self.before.rate


class Mistake(NamedTuple):
    expected: str
    answered: str
    # How many answers made it. None if the baseline's are not known.
    before: int | None
    now: int
    # The cases that make it now.
    cases: list[str]

    @property
    def is_new(self) -> bool:
        return self.before == 0

    @property
    def times(self) -> str:
        now = {0: "no longer", 1: "once", 2: "twice"}.get(self.now, f"{self.now:,} times")
        return now if self.before in (None, 0, self.now) else f"{now}, was {self.before:,}"

    @property
    def trend(self) -> str:
        if self.before is None:
            return ""
        if self.is_new or not self.now:
            return "new" if self.now else "gone"
        return "more" if self.now > self.before else "fewer" if self.now < self.before else "same"


class Breakdown(NamedTuple):
    title: str
    labels: list[Label]
    # The golden set's column and the check that the labels come from. One of them may be None.
    column: str | None
    check: str | None = None
    mistakes: Sequence[Mistake] = ()
    # Why the baseline, or some of the cases, are left out.
    note: str = ""
    # How often the check passed each label: before, if that is known, and now.
    right: Sequence[tuple[str, int | None, int]] = ()

    @property
    def noun(self) -> str:
        return "label" if self.check else "group"

    @property
    def is_compared(self) -> bool:
        return any(label.before for label in self.labels)

    def in_words(self) -> str:
        total = plural(len(self.labels), self.noun)
        if not self.is_compared:
            return total
        new = sum(mistake.is_new for mistake in self.mistakes)
        also = f", with {plural(new, 'new mistake')}" if new else ""
        return f"{len(self.worse) or 'none'} of {total} got worse{also}"

    def mistakes_by_age(self) -> dict[str, list[Mistake]]:
        """Groups the mistakes into new and old, under headings that count them."""
        groups = defaultdict(list)
        for mistake in self.mistakes:
            age = "" if mistake.before is None else "new " if mistake.is_new else "old "
            groups[age].append(mistake)
        return {plural(len(found), f"{age}mistake"): found for age, found in groups.items()}

    def matrix(self) -> dict[tuple[str, str], tuple[int | None, int]]:
        """How often each expected label got each answer, before and now."""
        cells = {(name, name): (before, now) for name, before, now in self.right}
        return cells | {(m.expected, m.answered): (m.before, m.now) for m in self.mistakes}

    @property
    def worse(self) -> list[Label]:
        return [label for label in self.labels if label.delta < 0]


def find_breakdowns(
    run: Run, comparison: Comparison | None, baseline: Run | None
) -> list[Breakdown]:
    """Breaks the run down by each check's labels, and by each column of slices.

    A column that is both appears once, with the gate's counts.
    """
    lost = set(comparison.lost if comparison else ())
    changes = [*comparison.broken, *comparison.fragile] if comparison else []
    slices = {
        column_key(found.title): found for found in _break_down_by_slice(run, comparison, lost)
    }
    found = []
    for check in run.checks:
        own = {case.id for case in changes if not case.checks or check.name in case.checks}
        if labelled := _break_down_by_label(check, run, baseline, own):
            sliced = slices.pop(column_key(labelled.column or ""), None)
            found.append(labelled._replace(labels=sliced.labels) if sliced else labelled)
    return [*found, *slices.values()]


def _break_down_by_slice(
    run: Run, comparison: Comparison | None, lost: set[str]
) -> list[Breakdown]:
    members: dict[str, dict[str, list[CaseResult]]] = defaultdict(lambda: defaultdict(list))
    for case in run.cases:
        for column, name in case.slices.items():
            members[column][name].append(case)
    shifts = {(s.column, s.name): s for s in comparison.slices} if comparison else {}

    def label(column: str, name: str, cases: list[CaseResult]) -> Label:
        ids, shift = [case.id for case in cases], shifts.get((column, name))
        after = shift.after if shift else count(_collect_samples(cases))
        return Label(
            name, shift.before if shift else None, after, ids, [i for i in ids if i in lost]
        )

    return [
        Breakdown(column, _sort_worst_first(label(column, *pair) for pair in named.items()), column)
        for column, named in members.items()
        # If every case has the same value, its one slice would only repeat the pass rate.
        if len(named) > 1 or sum(map(len, named.values())) < len(run.cases)
    ]


def _break_down_by_label(
    check: CheckRecord, run: Run, baseline: Run | None, lost: set[str]
) -> Breakdown | None:
    if not has_labels(check):
        return None
    expected = {
        case.id: score.expected.strip()
        for case in run.cases
        for sample in case.samples
        if (score := sample.scores.get(check.name)) and score.expected
    }
    # A reply that no check could read has no score, and so its label is read from the column.
    if column := _find_expected_column(check, run, expected):
        expected = {c.id: text for c in run.cases if (text := as_text(c.get(column)).strip())}
    if not (spelling := spell_labels(expected.values())):
        return None
    old, note = _find_shared_cases(check, run, baseline)
    members = defaultdict(list)
    for case in run.cases:
        if case.id in expected:
            members[spelling[expected[case.id].casefold()]].append(case)

    def answered(label: str, cases: Iterable[CaseResult]) -> list[tuple[str, str]]:
        return [
            (case.id, _name_wrong_answer(sample, check.name, label, spelling))
            for case in cases
            for sample in case.samples
            if ((score := sample.scores.get(check.name)) and not score.passed) or sample.failure
        ]

    labels, mistakes = [], []
    for name, cases in members.items():
        shared = [case for case in cases if case.id in old]
        then, now, ids = [old[c.id] for c in shared], shared or cases, [c.id for c in cases]
        before = count_check(_collect_samples(then), check.name) if shared else None
        broken = [i for i in ids if i in lost]
        labels.append(
            Label(name, before, count_check(_collect_samples(now), check.name), ids, broken)
        )
        is_known = shared and baseline and baseline.has_text
        old_answers = answered(name, then) if is_known else None
        mistakes += _count_mistakes(name, old_answers, answered(name, now))
    short = short_ids((mistake.answered for mistake in mistakes), MAX_LABEL_CHARACTERS)
    mistakes = [mistake._replace(answered=short[mistake.answered]) for mistake in mistakes]
    mistakes.sort(key=lambda m: (not m.is_new, (m.before or 0) - m.now, -m.now, m.expected))
    title = column or check.name
    right = [(x.name, x.before.passed if x.before else None, x.after.passed) for x in labels]
    return Breakdown(title, _sort_worst_first(labels), column, check.name, mistakes, note, right)


def _name_wrong_answer(sample: Sample, check: str, label: str, spelling: dict[str, str]) -> str:
    """Returns what was answered in place of `label`, whether or not any case expects it."""
    if sample.failure:
        detail = (sample.detail or "").strip().rpartition("\n")[2]
        return f"({sample.failure}: {detail})" if detail else f"({sample.failure})"
    given = as_text(sample.scores[check].actual)
    spelled = spelling.get(given.strip().casefold(), given.strip())
    if spelled == label:
        # It is wrong only in its capitals or its spaces, which have to stay in view.
        return f'"{given}"'
    return spelled or "(an empty answer)"


def _find_expected_column(check: CheckRecord, run: Run, expected: dict[str, str]) -> str | None:
    """Finds the column that the check expects, provided that every score agrees with it."""
    named = expected_column(check)
    if not (named and run.has_text):
        return None
    scored = (case for case in run.cases if case.id in expected)
    is_borne_out = all(as_text(c.get(named)).strip() == expected[c.id] for c in scored)
    return named if is_borne_out else None


def _find_shared_cases(
    check: CheckRecord, run: Run, baseline: Run | None
) -> tuple[dict[str, CaseResult], str]:
    """Returns the baseline's unedited cases that both runs scored, and a note on any others."""
    if baseline is None:
        return {}, ""
    if not any((c.name, c.fingerprint) == (check.name, check.fingerprint) for c in baseline.checks):
        return {}, "The baseline's answers were stored under another check, so are not shown."
    same = {(case.id, case.fingerprint) for case in run.cases if case.pass_rate is not None}
    old = {
        case.id: case
        for case in baseline.cases
        if (case.id, case.fingerprint) in same and case.pass_rate is not None
    }
    notes = [] if baseline.has_text else ["The baseline's answers were not stored."]
    if 0 < len(old) < len(run.cases):
        notes.append(f"Compared on the {len(old):,} cases that both runs scored.")
    return old, " ".join(notes)


def _count_mistakes(
    label: str, before: list[tuple[str, str]] | None, now: list[tuple[str, str]]
) -> list[Mistake]:
    then, times = (Counter(given for _, given in side or ()) for side in (before, now))
    return [
        Mistake(
            expected=label,
            answered=given,
            before=None if before is None else then[given],
            now=times[given],
            cases=list(dict.fromkeys(case_id for case_id, other in now if other == given)),
        )
        for given in sorted(then | times)
    ]


def _collect_samples(cases: Iterable[CaseResult]) -> list[Sample]:
    return [sample for case in cases for sample in case.samples]


def _sort_worst_first(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda x: (x.delta, -len(x.broken), x.after.rate or 0, x.name))
