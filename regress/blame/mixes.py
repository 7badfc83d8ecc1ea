"""Asks the base, with some of a change's edits applied, on the harmed cases."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from regress.engine.eval_set import EvalSet
from regress.engine.sampler import Sampler
from regress.engine.variants.change import SplitChange
from regress.records.case import Sample, mean_score
from regress.records.errors import LaunchError, UsageError
from regress.records.verdict import CaseChange, ScoreShift
from regress.records.words import plural


class MixRunner:
    """Asks the target, with some of a change's edits applied, on cases that the change harmed.

    With a `shift` the harm is a fall in that score. Otherwise it is a failure of the checks that
    broke on the case, whatever its other checks do.
    """

    def __init__(
        self,
        change: SplitChange,
        eval_set: EvalSet,
        sampler: Sampler,
        shift: ScoreShift | None,
        renamed: dict[str, str],
    ) -> None:
        self._arm, self._eval_set = cache(change.arm), eval_set
        self._sampler, self._shift = sampler, shift
        self._cases, self._renamed = {case.id: case for case in eval_set.cases}, renamed

    async def run(self, applied: frozenset[int], cases: Sequence[CaseChange]) -> list[bool | None]:
        """Returns whether each case does well with only these edits applied.

        An outcome is None where the mix does not load or run, which is no evidence either way.
        """
        samples: dict[str, Sample] = {}
        # A case is listed once for each item that it lost, and one answer tells of them all.
        distinct = list({case.id: case for case in cases}.values())
        if (arm := self._arm(applied)) is None:
            return [None] * len(cases)
        arm, checks = replace(arm, renamed=self._renamed), self._eval_set.checks.values()

        async def ask(harmed: CaseChange) -> None:
            case = self._cases[harmed.id]
            sample = await self._sampler.sample(arm, case, checks, None)
            if self._shift and self._shift.is_preference:
                pair = harmed.before, sample
                sample = await self._sampler.compare(
                    pair, (arm, arm), case, self._eval_set.pairwise, None
                )
            samples[harmed.id] = sample

        tried = plural(len(applied), "edit") if applied else "the old version"
        title = f"Trying {tried} on {plural(len(distinct), 'case')}"
        try:
            await self._sampler.each(title, distinct, ask)
        except (UsageError, LaunchError):
            return [None] * len(cases)
        return [self._does_well(samples[case.id], case) for case in cases]

    def _does_well(self, sample: Sample, harmed: CaseChange) -> bool | None:
        if sample.crashed:
            # A mix may crash only because its edits do not fit together. So a crash counts as the
            # harm only if the whole change crashes in the same way.
            after = harmed.after
            is_the_harm = after.crashed and (after.failure, _last_line(after)) == (
                sample.error,
                _last_line(sample),
            )
            return False if is_the_harm else None
        if not (self._shift and harmed.means):
            results = {sample.passes(check) for check in harmed.checks or ()} or {sample.passed}
            return False if False in results else None if None in results else True
        value = mean_score([sample], self._shift.name)
        return None if value is None else value > sum(harmed.means) / 2


def _last_line(sample: Sample) -> str:
    return (sample.detail or "").strip().rpartition("\n")[2]
