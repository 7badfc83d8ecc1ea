"""Two arms paired case by case, and what came of contrasting them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regress.gate.decision import Decision
from regress.gate.evidence import Screen
from regress.records.case import CaseResult, Sample
from regress.records.run import Confirmation, Run
from regress.stats.tally import Tally


@dataclass(frozen=True)
class Pairing:
    """`new` lists the cases that are scored on both sides, and `old` their other side."""

    new: list[CaseResult]
    old: list[list[Sample]]
    history: list[list[Sample]]

    @classmethod
    def of(
        cls,
        cases: Sequence[CaseResult],
        old: Mapping[str, list[Sample]],
        earlier: Sequence[Run] = (),
    ) -> "Pairing":
        history: dict[tuple[str, str], list[Sample]] = defaultdict(list)
        for run in earlier:
            for case in run.cases:
                # A cached sample repeats an earlier one, and is no new evidence.
                history[case.id, case.fingerprint] += [s for s in case.samples if not s.cached]
        both = [
            case
            for case in cases
            if any(s.scored for s in case.samples) and any(s.scored for s in old.get(case.id, ()))
        ]
        return cls(
            both,
            [old[case.id] for case in both],
            [history.get((case.id, case.fingerprint), []) for case in both],
        )

    @cached_property
    def slices(self) -> dict[tuple[str, str], list[int]]:
        members = defaultdict(list)
        for index, case in enumerate(self.new):
            for column_and_value in case.slices.items():
                members[column_and_value].append(index)
        return members

    def screen(self, *, asks_old: bool = True) -> Screen:
        return Screen(
            old=_tally(self.old),
            new=_tally(case.samples for case in self.new),
            history=_tally(self.history),
            must_pass=np.array([case.must_pass for case in self.new], bool),
            slices={f"{c}: {v}": np.array(cases) for (c, v), cases in self.slices.items()},
            asks_old=asks_old,
        )


@dataclass(frozen=True)
class Outcome:
    pairing: Pairing
    decision: Decision
    # The names of the checks that the samples were held to.
    checks: Sequence[str]
    fresh: Sequence[Confirmation] = ()
    # Whatever could not be asked, and why, as sentences for the verdict.
    shortfalls: Sequence[str] = ()


def _tally(samples_by_case: Iterable[Sequence[Sample]]) -> Tally:
    return Tally.of([[sample.passed for sample in samples] for samples in samples_by_case])
