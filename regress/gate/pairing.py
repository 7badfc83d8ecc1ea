"""Two sides paired case by case, with each copy of a cached reply counted once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regress.gate.evidence import Grid, Scores, Screen
from regress.gate.outlines import Outline
from regress.records.case import CaseResult, Sample, mean_score
from regress.records.gate import MeanLimits
from regress.records.labels import expected_column, has_labels, spell_labels
from regress.records.means import limits_of, list_graded, scale_of
from regress.records.target import TOP_SCORE, CheckRecord
from regress.stats.tally import Floats, Tally


class Copies:
    """Recognises the replies that a gateway has sent again from its cache.

    A gateway may say so in a header, or count no tokens. Otherwise a copy has both the text and the
    id of an earlier reply, and no other case has that id: the same text is normal at temperature 0,
    and some servers give many replies one id.
    """

    def __init__(self) -> None:
        self.found = 0
        self._cases_by_id: dict[str, set[str]] = defaultdict(set)
        # Other models may count zero tokens in every reply.
        self._counting_models: set[str | None] = set()

    def record(self, case: str, samples: Iterable[Sample]) -> None:
        for sample in samples:
            if sample.reply_id:
                self._cases_by_id[sample.reply_id].add(case)
            if sample.input_tokens:
                self._counting_models.add(sample.served_model)

    def is_copy(self, sample: Sample, earlier: Sequence[Sample]) -> bool:
        if not earlier:
            return False
        if sample.gateway_hit or (
            sample.used_no_tokens and sample.served_model in self._counting_models
        ):
            return True
        id_, known = sample.reply_id, self._cases_by_id
        return bool(id_ and len(known) > 1 and len(known[id_]) == 1) and any(
            other.reply_id == id_ and other.output in (None, sample.output) for other in earlier
        )

    def originals(self, samples: Sequence[Sample], earlier: Sequence[Sample] = ()) -> list[Sample]:
        kept: list[Sample] = []
        for sample in samples:
            if not self.is_copy(sample, [*earlier, *kept]):
                kept.append(sample)
        self.found += len(samples) - len(kept)
        return kept


@dataclass(frozen=True)
class Pairing:
    """The cases that both sides have a score for: `new` holds them, and `old` the old samples."""

    new: list[CaseResult]
    old: list[list[Sample]]
    history: list[list[Sample]]
    # The checks that the samples were held to.
    checks: Sequence[CheckRecord]
    copies: Copies

    @classmethod
    def of(
        cls,
        cases: Sequence[CaseResult],
        old: Mapping[str, list[Sample]],
        checks: Sequence[CheckRecord],
        repeats: Sequence[Outline] = (),
    ) -> "Pairing":
        both = [
            case
            for case in cases
            if any(s.scored for s in case.samples) and any(s.scored for s in old.get(case.id, ()))
        ]
        copies = Copies()
        for case in both:
            copies.record(case.fingerprint, [*case.samples, *old[case.id]])
        keys = [(case.id, case.fingerprint) for case in both]
        history = ([s for repeat in repeats for s in repeat.get(key, ())] for key in keys)
        return cls(
            new=[case.with_samples(copies.originals(case.samples)) for case in both],
            old=[copies.originals(old[case.id]) for case in both],
            history=[copies.originals(s, old[c.id]) for s, c in zip(history, both, strict=True)],
            checks=checks,
            copies=copies,
        )

    @cached_property
    def slices(self) -> dict[tuple[str, str], list[int]]:
        members = defaultdict(list)
        for index, case in enumerate(self.new):
            for column_and_value in case.slices.items():
                members[column_and_value].append(index)
        return members

    @cached_property
    def checks_of_cases(self) -> list[list[str]]:
        """The names under which both sides have a pass or a failure, for each case."""
        preferences = {check.name for check in self.checks if check.is_preference}
        names = []
        for old, case in zip(self.old, self.new, strict=True):
            before, after = _names_scored(old), _names_scored(case.samples)
            # A reply that no check could read has no scores, and fails them all.
            if any(sample.failure for sample in (*old, *case.samples)):
                before = after = before | after
            names.append([name for name in after if name in before and name not in preferences])
        return names

    @cached_property
    def check_rows(self) -> list[tuple[int, str]]:
        """The case and the check of each row in `Screen.by_check`.

        There are none if there is only one check, since the whole cases then say it all.
        """
        if len({name for names in self.checks_of_cases for name in names}) < 2:
            return []
        return [(case, name) for case, names in enumerate(self.checks_of_cases) for name in names]

    @cached_property
    def graded(self) -> list[tuple[CheckRecord, MeanLimits]]:
        """The checks whose mean is gated, each with its limits in its own units."""
        new, graded = [case.samples for case in self.new], []
        both = [[*before, *after] for before, after in zip(self.old, new, strict=True)]
        for check in list_graded(self.checks, both):
            limits = limits_of(check, scale_of(self.old, check.name))
            if limits is None and (room := limits_of(check, scale_of(new, check.name))):
                # No fall is a share of a mean of zero, so one can be reported but cannot fail.
                is_measured = any(mean_score(old, check.name) is not None for old in self.old)
                limits = MeanLimits(warn=room.warn) if is_measured else None
            if limits:
                graded.append((check, limits))
        return graded

    def screen(
        self,
        *,
        asks_old: bool = True,
        asked_now: Collection[str] = (),
        guards: Collection[str] = (),
    ) -> Screen:
        new = [case.samples for case in self.new]
        slices = {f"{c}: {v}": np.array(cases) for (c, v), cases in self.slices.items()}
        whole = Screen(
            old=_tally(self.old),
            new=_tally(new),
            history=_tally(self.history),
            must_pass=np.array([case.must_pass for case in self.new], bool),
            guards=np.array([case.id in guards for case in self.new], bool),
            asks_old=asks_old,
            is_stored=np.array([case.id not in asked_now for case in self.new], bool),
            scores=[self._scores(check, limits) for check, limits in self.graded],
        )
        labels = self._labels()
        if not self.check_rows:
            by_label = {
                name: np.array(cases) for (_, name), cases in labels.items() if name not in slices
            }
            return replace(whole, slices=slices, labels=by_label)
        return replace(whole, slices=slices, by_check=self._by_check(whole, labels))

    def grid(
        self, samples: Mapping[int, Mapping[int, Sample]], grid: Grid, *, is_old: bool
    ) -> Grid:
        """Writes samples, which are given by case and column, into `grid`, and returns it."""
        for case, by_column in samples.items():
            rows = self._rows_of_cases.get(case, {})
            for column, sample in by_column.items():
                grid.passes[case, column] = sample.passed
                for name, row in rows.items():
                    grid.checks[row, column] = sample.passes(name)
                for index, (check, _) in enumerate(self.graded):
                    # A preference is the new side's alone, and is measured from 0.
                    is_zero = check.is_preference and is_old
                    value = 0 if is_zero else mean_score([sample], check.name)
                    grid.scores[index, case, column] = value
        return grid

    @cached_property
    def _rows_of_cases(self) -> dict[int, dict[str, int]]:
        rows: dict[int, dict[str, int]] = defaultdict(dict)
        for row, (case, name) in enumerate(self.check_rows):
            rows[case][name] = row
        return rows

    def _by_check(self, whole: Screen, labels: Mapping[tuple[str, str], list[int]]) -> Screen:
        def tally(by_case: Sequence[Sequence[Sample]]) -> Tally:
            return Tally.of([[s.passes(n) for s in by_case[case]] for case, n in self.check_rows])

        cases, checks = np.array([case for case, _ in self.check_rows]), defaultdict(list)
        for row, (_, name) in enumerate(self.check_rows):
            checks[name].append(row)
        rows_of = self._rows_of_cases
        return Screen(
            old=tally(self.old),
            new=tally([case.samples for case in self.new]),
            history=tally(self.history),
            must_pass=whole.must_pass[cases],
            guards=np.asarray(whole.guards)[cases],
            labels={
                name: np.array([rows_of[c][check] for c in members if check in rows_of[c]], int)
                for (check, name), members in labels.items()
            },
            asks_old=whole.asks_old,
            is_stored=np.asarray(whole.is_stored)[cases],
            checks={name: np.array(rows) for name, rows in checks.items()},
            cases=cases,
        )

    def _labels(self) -> dict[tuple[str, str], list[int]]:
        """The cases that expect each label, by the check and a name such as "topic: billing"."""
        members = defaultdict(list)
        for check in filter(has_labels, self.checks):
            expected = {
                index: score.expected.strip()
                for index, (old, case) in enumerate(zip(self.old, self.new, strict=True))
                for sample in (*old, *case.samples)
                if (score := sample.scores.get(check.name)) and score.expected
            }
            spelling, title = spell_labels(expected.values()), expected_column(check) or check.name
            for index, text in expected.items() if spelling else ():
                members[check.name, f"{title}: {spelling[text.casefold()]}"].append(index)
        return members

    def _scores(self, check: CheckRecord, limits: MeanLimits) -> Scores:
        def means(by_case: Iterable[Sequence[Sample]]) -> Floats:
            return np.array([mean_score(samples, check.name) for samples in by_case], float)

        new = means(case.samples for case in self.new)
        if check.is_preference:
            return Scores(check.name, limits, 0 * new, new, 0 * new, is_preference=True)
        old, first = means(self.old), means(samples[:1] for samples in self.old)
        # A score that has never been above 1 is taken to be a fraction.
        is_fraction = not (old > 1).any() and not (new > 1).any()
        top = TOP_SCORE if check.type == "judge" else 1 if is_fraction else np.inf
        return Scores(check.name, limits, old, new, first, top=top)


def _names_scored(samples: Iterable[Sample]) -> dict[str, None]:
    return {name: None for sample in samples if sample.scored for name in sample.scores}


def _tally(samples_by_case: Iterable[Sequence[Sample]]) -> Tally:
    return Tally.of([[sample.passed for sample in samples] for samples in samples_by_case])
