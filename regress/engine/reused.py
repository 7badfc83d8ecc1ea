"""The samples of an earlier run of the same target and test, which need not be paid for again."""

from collections import defaultdict
from collections.abc import Mapping

from regress.records.case import Sample
from regress.records.run import Confirmation, Run


class ReusedSamples:
    def __init__(
        self, run: Run | None = None, scored: Mapping[str, list[Sample]] | None = None
    ) -> None:
        """`scored` has the samples of cases that were screened in some other way, by case id."""
        self.run, self._scored = run, scored or {}
        self._fresh: dict[str | None, list[Confirmation]] = defaultdict(list)
        for fresh in run.confirmations if run else ():
            self._fresh[fresh.contrast].append(fresh)

    def screen(self) -> dict[str, list[Sample]]:
        """Returns the first samples of each case, if all of them were scored."""
        cases = self.run.cases if self.run else ()
        return {
            c.id: _marked_as_cached(c.samples) for c in cases if all(s.scored for s in c.samples)
        } | dict(self._scored)

    def take(self, contrast: str) -> tuple[list[Sample], list[Sample]]:
        """One case's fresh samples on each side. They are handed out once."""
        if not self._fresh[contrast]:
            return [], []
        fresh = self._fresh[contrast].pop(0)
        return _marked_as_cached(fresh.before), _marked_as_cached(fresh.after)


def _marked_as_cached(samples: list[Sample]) -> list[Sample]:
    return [sample.model_copy(update={"cached": True}) for sample in samples if sample.scored]
