"""Runs the search for guarded rules on a suite, in an open session."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace

from regress.coverage.answers import SCORE, Answers
from regress.coverage.result import Coverage, CoveredRule, Guard
from regress.coverage.search import Outcome, Probe, Search
from regress.edits.words import find_stems
from regress.engine.runtime import Progress
from regress.engine.sampler import Sampler
from regress.engine.variants.prompt_rules import PlacedRule, PromptRules
from regress.records.base import as_text
from regress.records.drafted import is_drafted
from regress.records.errors import CannotEvaluateError, RegressError
from regress.records.gate import MAX_UNSCORED
from regress.records.run import Run
from regress.records.verdict import quoted
from regress.records.words import line_range
from regress.skills.triggers import is_query


class Measurement:
    """One search. `await Measurement(prompt, sampler).run()` gives the suite's coverage."""

    def __init__(
        self,
        prompt: PromptRules,
        sampler: Sampler,
        stored: Run | None = None,
        leave_out: Collection[int] = (),
    ) -> None:
        """The answers in `stored` are used if that run had the same prompt, model and checks.

        The rules whose numbers are in `leave_out` are not tried.
        """
        suite, self._rules, self._sampler = sampler.suite, prompt.rules, sampler
        # A skill's trigger queries are never shown its instructions.
        self._cases = [case for case in suite.cases if not is_query(suite.target, case)]
        self._answers = Answers(prompt, sampler, self._cases, stored)
        self._removable = [
            rule.number for rule in prompt.rules if not (rule.must_stay or rule.number in leave_out)
        ]
        of_rule = [find_stems(rule.text) for rule in prompt.rules]
        of_case = [
            find_stems(" ".join(as_text(case.get(column)) for column in suite.columns))
            for case in self._cases
        ]
        self._search = Search(
            self._removable,
            len(self._cases),
            lambda case, rule: len(of_case[case] & of_rule[rule]),
            self._answers.stored,
        )

    async def run(self) -> Coverage:
        """A spent budget or an outage is not raised, but returned with what is known by then."""
        search, progress = self._search, self._sampler.progress
        steps = (len(self._removable), "rule") if search.is_by_rule else (len(self._cases), "case")
        asking, finished, proven = search.run(), 0, 0
        try:
            with progress.stage("Removing rules", *steps) as advance, suppress(StopIteration):
                probes = next(asking)
                while True:
                    try:
                        probes = asking.send(await self._ask(probes))
                    finally:
                        for _ in range(finished, len(search.finished)):
                            advance()
                        for number in list(search.proofs)[proven:]:
                            progress.say(self._describe_proof(number))
                        finished, proven = len(search.finished), len(search.proofs)
        except CannotEvaluateError as error:
            return self.result(error)
        return self.result()

    def result(self, stopped: RegressError | None = None) -> Coverage:
        """Returns what is known so far."""
        ids, search = [case.id for case in self._cases], self._search
        return Coverage(
            rules=list(map(self._cover, self._rules)),
            cases=ids,
            unsteady=[id_ for place, id_ in enumerate(ids) if search.is_unsteady(place)],
            errored=[ids[place] for place in sorted(search.errored)],
            first_error=self._answers.first_error,
            stopped=stopped,
            spend=self._sampler.session.spend(),
        )

    async def _ask(self, probes: list[Probe]) -> dict[Probe, Outcome | None]:
        outcomes: dict[Probe, Outcome | None] = {}

        async def ask(probe: Probe) -> None:
            outcomes[probe] = await self._answers.outcome_of(probe)

        quiet = replace(self._sampler, progress=_WithoutStages(self._sampler.progress))
        await quiet.each("", probes, ask)
        return outcomes

    def _cover(self, rule: PlacedRule) -> CoveredRule:
        search = self._search
        if rule.must_stay:
            return CoveredRule(rule, "not_removable")
        if proof := search.proofs.get(rule.number):
            good, bad = map(self._answers.sample_of, (proof.passed, proof.failed))
            case, check = self._cases[proof.failed.case], proof.check.removesuffix(SCORE)
            return CoveredRule(rule, "guarded", Guard(case, check, good, bad, is_drafted(case)))
        # As in a run, a few cases with no answer do not keep the others from deciding.
        is_answered = len(search.errored) <= MAX_UNSCORED * len(self._cases)
        is_unguarded = is_answered and search.is_unguarded(rule.number)
        return CoveredRule(rule, "unguarded" if is_unguarded else "not_tried")

    def _describe_proof(self, number: int) -> str:
        rule, case = self._rules[number], self._cases[self._search.proofs[number].failed.case]
        return f"  The case {quoted(case.id)} needs {rule.file}, {line_range(*rule.lines)}."


class _WithoutStages:
    """Keeps each round of the search from showing a progress bar of its own."""

    def __init__(self, progress: Progress) -> None:
        self.say = progress.say

    def stage(
        self, title: str, total: int, unit: str = "sample"
    ) -> AbstractContextManager[Callable[[], None]]:
        return nullcontext(lambda: None)
