"""Drawing the fresh samples that the gate asks for."""

from collections import Counter, defaultdict

import numpy as np

from regress.engine.arm import Arm
from regress.engine.eval_set import EvalSet
from regress.engine.sampler import Sampler, with_crashes_failed
from regress.gate.evidence import Draw, Drawn, Grid, Screen
from regress.gate.pairing import Pairing
from regress.records.base import fingerprint
from regress.records.case import Sample
from regress.records.errors import BudgetSpentError, CannotEvaluateError
from regress.records.run import Confirmation, Purpose
from regress.records.words import plural

# Past this share of errors or of copies, "nothing was proven" would mean that nothing was measured.
MAX_USELESS_SHARE = 0.5
QUALIFIERS = {
    "baseline": "",
    "anchor": " against the long-term baseline",
    "base_test": " on the base's test",
}
OLD, NEW = 0, 1
# The gate's column, row and side.
Cell = tuple[int, int, int]


class FreshSamples:
    def __init__(
        self,
        sampler: Sampler,
        purpose: Purpose,
        arms: tuple[Arm, Arm],
        eval_set: EvalSet,
        pairing: Pairing,
        screen: Screen,
    ) -> None:
        self._sampler, self._purpose, self._arms, self._eval_set = sampler, purpose, arms, eval_set
        self._pairing, self._cases = pairing, pairing.new
        self._grids = Grid.empty(screen), Grid.empty(screen)
        # By row, side and column.
        self._samples: dict[int, list[dict[int, Sample]]] = defaultdict(lambda: [{}, {}])
        self._reused: dict[int, tuple[list[Sample], list[Sample]]] = {}
        self.ran_out: BudgetSpentError | None = None
        # Whether any sample was a gateway's copy, and so was not kept.
        self.met_a_cache = False

    @property
    def confirmations(self) -> list[Confirmation]:
        return [
            Confirmation(
                against=self._purpose,
                contrast=self._key(row),
                case_id=self._cases[row].id,
                before=[old[column] for column in sorted(old)],
                after=[new[column] for column in sorted(new)],
            )
            for row, (old, new) in sorted(self._samples.items())
            if old or new
        ]

    async def fill(self, draw: Draw) -> Drawn:
        # Old and new alternate, so that whatever the provider does meanwhile falls on both.
        wanted = np.argwhere(np.dstack([draw.old.T, draw.new.T])).tolist()
        cells = [(column, row, side) for column, row, side in wanted]
        rows, drawn = sorted({row for _, row, _ in cells}), dict[Cell, Sample]()
        which = f"{plural(len(rows), 'case')}{QUALIFIERS[self._purpose]}"

        async def fetch(cell: Cell) -> None:
            drawn[cell] = await self._sample(*cell)

        try:
            await self._sampler.each(f"Retesting {which}", cells, fetch)
        except BudgetSpentError as spent:
            self.ran_out = spent
        self._keep_originals(drawn)
        if self._eval_set.pairwise and not self.ran_out:
            await self._judge_pairs(rows, f"Comparing the answers on {which}")
            self._drop_copied_verdicts(rows)
        asked = Counter(side for _, _, side in drawn)
        copied = Counter(side for c, row, side in drawn if c not in self._samples[row][side])
        self.met_a_cache |= bool(copied)
        is_useless = any(copied[side] > MAX_USELESS_SHARE * asked[side] for side in asked)
        for row in rows:
            self._tabulate(row)
        self._raise_if_mostly_errors()
        return Drawn(*self._grids, cut_short=bool(self.ran_out or is_useless))

    async def _sample(self, column: int, row: int, side: int) -> Sample:
        if row not in self._reused:
            self._reused[row] = self._sampler.reused.take(self._key(row))
        reused = self._reused[row][side]
        # Two answers that were stored without their text would look equal, and tie.
        if column < len(reused) and (reused[column].has_its_answer or not self._eval_set.pairwise):
            return reused[column]
        checks = self._eval_set.checks.values()
        return await self._sampler.sample(self._arms[side], self._cases[row], checks, None)

    def _key(self, row: int) -> str:
        old, case = self._arms[OLD], self._cases[row]
        arm = [self._purpose, old.target.fingerprint, old.commit]
        return fingerprint([arm, sorted(self._eval_set.checks), case.id, case.fingerprint])

    def _keep_originals(self, drawn: dict[Cell, Sample]) -> None:
        copies = self._pairing.copies
        for (_, row, _), sample in drawn.items():
            copies.record(self._cases[row].fingerprint, [sample])
        for (column, row, side), sample in sorted(drawn.items()):
            screened = self._cases[row].samples if side else self._pairing.old[row]
            kept = self._samples[row][side]
            if copies.originals([sample], [*screened, *kept.values()]):
                kept[column] = sample

    def _drop_copied_verdicts(self, rows: list[int]) -> None:
        for sides in (self._samples[row] for row in rows):
            sides[NEW] = {c: sample for c, sample in sides[NEW].items() if not sample.gateway_hit}

    async def _judge_pairs(self, rows: list[int], title: str) -> None:
        def rivals(row: int) -> dict[int, Sample]:
            is_unchanged = self._arms[OLD].is_same_as(self._arms[NEW])
            return {0: self._pairing.old[row][0]} if is_unchanged else self._samples[row][OLD]

        async def judge(job: tuple[int, int]) -> None:
            row, column = job
            new = self._samples[row][NEW]
            pair, case = (rivals(row)[column], new[column]), self._cases[row]
            new[column] = await self._sampler.compare(
                pair, self._arms, case, self._eval_set.pairwise, None
            )

        jobs = [(row, c) for row in rows for c in self._samples[row][NEW] if c in rivals(row)]
        try:
            await self._sampler.each(title, jobs, judge)
        except BudgetSpentError as spent:
            self.ran_out = spent

    def _tabulate(self, row: int) -> None:
        sides = self._samples[row]
        for side, kept in enumerate(sides):
            settled = with_crashes_failed(list(kept.values()), list(sides[1 - side].values()))
            kept.update(zip(list(kept), settled, strict=True))
            self._pairing.grid({row: kept}, self._grids[side], is_old=side == OLD)

    def _raise_if_mostly_errors(self) -> None:
        for side in (OLD, NEW):
            drawn = [sample for sides in self._samples.values() for sample in sides[side].values()]
            errors = [sample.error for sample in drawn if sample.error and not sample.crashed]
            if len(errors) > MAX_USELESS_SHARE * len(drawn):
                raise CannotEvaluateError(
                    f"Most requests of the retest failed ({errors[0]}). Run again."
                )
