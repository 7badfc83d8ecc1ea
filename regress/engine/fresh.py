"""Drawing the fresh samples that the gate asks for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from regress.engine.arm import Arm
from regress.engine.eval_set import EvalSet
from regress.engine.sampler import Sampler, with_crashes_failed
from regress.gate.evidence import MISSING, Asking, Draw, Drawn
from regress.records.case import Case, Sample
from regress.records.errors import BudgetSpentError, CannotEvaluateError
from regress.records.run import Confirmation, Purpose
from regress.records.words import plural

T = TypeVar("T")
# Past this share of errors, "nothing was proven" would only mean that nothing was measured.
MAX_ERRORED_SHARE = 0.5
QUALIFIERS = {"baseline": "", "anchor": " against the anchor", "base_test": " on the base's test"}


@dataclass
class FreshSamples:
    sampler: Sampler
    purpose: Purpose
    arms: tuple[Arm, Arm]
    on: EvalSet
    # In the order of the gate's rows.
    cases: Sequence[Case]
    cut_short: BudgetSpentError | None = None
    _drawn: dict[int, Confirmation] = field(default_factory=dict)

    @property
    def confirmations(self) -> list[Confirmation]:
        return [self._drawn[row] for row in sorted(self._drawn)]

    async def supply(self, asking: Asking[T]) -> T:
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
        drawn: dict[tuple[int, int], dict[int, Sample]] = defaultdict(dict)

        async def fetch(job: list[int]) -> None:
            column, row, side = job
            arm, checks = self.arms[side], self.on.checks.values()
            drawn[row, side][column] = await self.sampler.sample(arm, self.cases[row], checks, None)

        rows = sorted({row for _, row, _ in wanted})
        title = f"Asking again on {plural(len(rows), 'case')}{QUALIFIERS[self.purpose]}"
        try:
            await self.sampler.each(title, wanted, fetch)
        except BudgetSpentError as spent:
            self.cut_short = spent

        grids = np.full((2, *draw.old.shape), MISSING, np.int8)
        for row in rows:
            fresh = Confirmation(against=self.purpose, case_id=self.cases[row].id)
            fresh = self._drawn.setdefault(row, fresh)
            for side, kept in enumerate((fresh.before, fresh.after)):
                columns, others = sorted(drawn[row, side]), list(drawn[row, 1 - side].values())
                samples = with_crashes_failed([drawn[row, side][c] for c in columns], others)
                grids[side, row, columns] = [
                    bool(s.passed) if s.scored else MISSING for s in samples
                ]
                kept.extend(samples)
        self._raise_if_mostly_errors()
        return Drawn(grids[0], grids[1], cut_short=self.cut_short is not None)

    def _raise_if_mostly_errors(self) -> None:
        for side in ("before", "after"):
            drawn = [sample for fresh in self._drawn.values() for sample in getattr(fresh, side)]
            errors = [sample.error for sample in drawn if sample.error and not sample.crashed]
            if len(errors) > MAX_ERRORED_SHARE * len(drawn):
                raise CannotEvaluateError(f"Most confirming samples failed: {errors[0]}.")
