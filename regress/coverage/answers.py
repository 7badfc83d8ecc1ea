"""Gets the answers that the search asks for, and says on which checks each did well."""

from functools import cache, partial
from itertools import takewhile

from regress.checks.pairwise import Pairwise
from regress.coverage.search import WHOLE, Outcome, Probe
from regress.engine.sampler import Sampler
from regress.engine.variants.prompt_rules import PromptRules
from regress.records.case import Case, Sample, mean_score
from regress.records.run import Run

# Stands for the case as a whole, which also fails if no check could read its reply.
WHOLE_CASE = ""
# After a check's name, stands for its score, which can fall while the check still passes.
SCORE = "\0score"
_GATEWAY = "a gateway repeated an earlier answer from its cache"


class Answers:
    def __init__(
        self, prompt: PromptRules, sampler: Sampler, cases: list[Case], stored: Run | None
    ) -> None:
        suite = sampler.suite
        self._sampler, self._cases = sampler, cases
        self._arm = cache(partial(prompt.arm, sampler.session))
        self._pairwise = [check for check in suite.checks if isinstance(check, Pairwise)]
        self._graded = [
            record
            for record in suite.check_records
            if (record.mean or record.relative_mean) and record.type != "checklist"
        ]
        # A score or a preference is measured against the whole prompt's first answer. That answer
        # cannot also count as a repeat, since it always does as well as itself.
        self._references = 1 if self._graded else 0
        self._samples: dict[tuple[int, frozenset[int], int], Sample] = {}
        # For each case, how many of its repeats with the whole prompt a stored run holds.
        self.stored: dict[int, int] = {}
        self.first_error: str | None = None
        if stored:
            self._take_stored(stored)

    async def outcome_of(self, probe: Probe) -> Outcome | None:
        sample = await self._draw(*self._key_of(probe))
        if sample.gateway_hit and probe.repeat:
            return self._lose(_GATEWAY)
        is_graded = any(mean_score([sample], check.name) is not None for check in self._graded)
        is_compared = is_graded or (self._pairwise and sample.scored)
        reference = await self._draw(probe.case, WHOLE, 0) if is_compared else None
        if reference and not reference.scored:
            return self._lose(reference.error)
        if reference and self._pairwise:
            arm, slot = self._arm(probe.without), self._key_of(probe)[2]
            sample = await self._sampler.compare(
                (reference, sample), (arm, arm), self._cases[probe.case], self._pairwise, slot
            )
        if not sample.scored:
            return self._lose(sample.error)
        self._samples[self._key_of(probe)] = sample
        outcome = {name: bool(sample.passes(name)) for name in sample.scores}
        outcome[WHOLE_CASE] = bool(sample.passed)
        return outcome | (self._compare_scores(reference, sample) if reference else {})

    def sample_of(self, probe: Probe) -> Sample:
        return self._samples[self._key_of(probe)]

    def _compare_scores(self, reference: Sample, sample: Sample) -> dict[str, bool]:
        """Says for each graded check whether the score fell by less than would fail the suite."""
        kept = {}
        for check in self._graded:
            before, after = reference.scores.get(check.name), sample.scores.get(check.name)
            if after is None or after.value is None:
                continue
            if check.is_preference:
                kept[check.name + SCORE] = after.value >= 0
            elif before and before.value is not None:
                scaled = ((check.mean, 1.0), (check.relative_mean, abs(before.value)))
                limit = min((m.fail or m.warn or 0) * scale for m, scale in scaled if m)
                fall = before.value - after.value
                kept[check.name + SCORE] = fall <= 0 or fall < limit
        return kept

    async def _draw(self, case: int, without: frozenset[int], slot: int) -> Sample:
        if known := self._samples.get((case, without, slot)):
            return known
        sampler = self._sampler
        arm, checks = self._arm(without), sampler.suite.checks
        sample = await sampler.sample(arm, self._cases[case], checks, slot)
        if sample.scored:
            self._samples[case, without, slot] = sample
        return sample

    def _key_of(self, probe: Probe) -> tuple[int, frozenset[int], int]:
        return probe.case, probe.without, probe.repeat + (0 if probe.without else self._references)

    def _lose(self, error: str | None) -> Outcome | None:
        self.first_error = self.first_error or error
        return None

    def _take_stored(self, run: Run) -> None:
        """Takes the answers of a run of this very prompt, model and checks."""
        suite = self._sampler.suite
        is_alike = run.target.same_as(suite.target) and (
            run.fingerprints.checks == suite.list_checks_fingerprints()[-1]
        )
        if not is_alike or (self._pairwise and not run.has_text):
            return
        by_case = {(case.id, case.fingerprint): case.samples for case in run.cases}
        for place, case in enumerate(self._cases):
            known = by_case.get((case.id, case.fingerprint_of(suite.columns)), [])
            # Each keeps its slot, or the cache would give it again and it would count twice.
            usable = list(takewhile(lambda sample: sample.scored, known))
            self._samples |= {(place, WHOLE, slot): one for slot, one in enumerate(usable)}
            # Comparing two answers is not free.
            self.stored[place] = 0 if self._pairwise else max(len(usable) - self._references, 0)
