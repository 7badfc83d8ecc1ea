"""Fetching the fresh samples that the gate asks for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from regress.engine.sampler import Sampler, blame_crashes
from regress.engine.sides import Side
from regress.gate.comparison import Pairing
from regress.gate.evidence import MISSING, Asking, Draw, Drawn
from regress.gate.inquiry import Outcome
from regress.records.case import Case, Sample
from regress.records.errors import BudgetSpentError, CannotEvaluateError
from regress.records.run import Confirmation, Run
from regress.records.words import plural

T = TypeVar("T")
# Past this share of errors, "nothing was proven" would only mean that nothing was measured.
MAX_ERRORED_SHARE = 0.5


@dataclass
class Confirmer:
    sampler: Sampler
    against: Literal["baseline", "anchor", "base_test"]
    cases: Sequence[Case]
    old: Side
    new: Side
    cut_short: str | None = None
    _fresh: dict[int, Confirmation] = field(default_factory=dict)

    @property
    def confirmations(self) -> list[Confirmation]:
        return [self._fresh[row] for row in sorted(self._fresh)]

    async def answer(self, asking: Asking[T]) -> T:
        try:
            draw = next(asking)
            while True:
                draw = asking.send(await self._fill(draw))
        except StopIteration as done:
            result: T = done.value
            return result

    async def _fill(self, draw: Draw) -> Drawn:
        # Old and new alternate, so that whatever the provider does meanwhile falls on both.
        wanted = np.argwhere(np.stack([draw.old.T, draw.new.T], axis=-1)).tolist()
        columns: dict[tuple[int, int], list[int]] = defaultdict(list)
        samples: dict[tuple[int, int], list[Sample]] = defaultdict(list)

        async def fetch(job: list[int]) -> None:
            column, row, side = job
            sample = await self.sampler.sample((self.old, self.new)[side], self.cases[row], None)
            columns[row, side].append(column)
            samples[row, side].append(sample)

        rows = sorted({row for _, row, _ in wanted})
        reference = {"anchor": " against the anchor", "base_test": " under the base's test"}
        title = f"Asking again on {plural(len(rows), 'case')}{reference.get(self.against, '')}"
        try:
            await self.sampler.each(title, wanted, fetch)
        except BudgetSpentError as spent:
            self.cut_short = str(spent)

        grids = np.full((2, *draw.old.shape), MISSING, np.int8)
        for row in rows:
            fresh = self._fresh.setdefault(
                row, Confirmation(against=self.against, case_id=self.cases[row].id)
            )
            for side, kept in enumerate((fresh.before, fresh.after)):
                blame_crashes(samples[row, side], samples[row, 1 - side])
                kept.extend(samples[row, side])
                for column, sample in zip(columns[row, side], samples[row, side], strict=True):
                    grids[side, row, column] = MISSING if sample.passed is None else sample.passed
        self._raise_if_mostly_errors()
        return Drawn(grids[0], grids[1], cut_short=self.cut_short is not None)

    def _raise_if_mostly_errors(self) -> None:
        for side in ("before", "after"):
            drawn = [sample for fresh in self._fresh.values() for sample in getattr(fresh, side)]
            errors = [sample.error for sample in drawn if sample.error and not sample.crashed]
            if len(errors) > MAX_ERRORED_SHARE * len(drawn):
                raise CannotEvaluateError(f"Most confirming samples failed: {errors[0]}.")


class Inquiry(NamedTuple):
    """One pairing, and what asking about it came to."""

    run: Run
    pairing: Pairing
    confirmer: Confirmer
    outcome: Outcome
