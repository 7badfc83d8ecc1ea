"""From a screened run to its verdict."""

from dataclasses import dataclass, field

from regress.gate import drift, findings, guard, inquiry, rules
from regress.gate.comparison import Pairing, compare
from regress.gate.inquiry import Outcome
from regress.gate.tally import drop
from regress.gate.verdict import about_errors, conclude, unscored_verdict
from regress.pipeline.align import align
from regress.pipeline.base_test import find_hidden_breaks
from regress.pipeline.confirm import Confirmer
from regress.pipeline.past import Past
from regress.pipeline.sampler import Sampler
from regress.pipeline.sides import CannotAskError, Side, old_side
from regress.records.case import Sample
from regress.records.errors import BudgetSpentError
from regress.records.run import Run
from regress.records.verdict import Drift, Finding, Verdict
from regress.records.words import plural


@dataclass
class Judgement:
    """Fills in the run's confirmations, and the limits and marks that it takes from the base."""

    run: Run
    past: Past
    new: Side
    sampler: Sampler
    found: list[Finding] = field(default_factory=list)
    # The baseline's samples on today's test.
    before: dict[str, list[Sample]] = field(default_factory=dict)
    moves_anchor: bool = False

    async def verdict(self) -> Verdict:
        run, base = self.run, self.past.baseline
        self.found += [*self.past.notes, *guard.about_leaks(run, base)]
        if base is None:
            return unscored_verdict(run) or self._alone()
        self._keep_the_bases_rules(base)
        if not any(
            sample.scored or sample.crashed for case in run.cases for sample in case.samples
        ):
            return unscored_verdict(run) or self._alone()
        old = self._side_of(base)
        self.before = await align(base, run, old, self.sampler, "base")
        if error := unscored_verdict(run, self.before):
            return error

        edits = guard.Edits.between(base, run)
        twins = [] if edits.added_checks or edits.changed_checks else self.past.line.twins_of(base)
        pairing = Pairing.of(run.cases, self.before, twins)
        self.found += edits.findings()
        if left_out := len(run.cases) - len(self.before):
            self.found.append(
                findings.note(
                    f"The base could not be asked on {plural(left_out, 'case')}, left out "
                    "of the comparison."
                )
            )
        if not pairing.new:
            return self._alone()

        confirmer = Confirmer(self.sampler, "baseline", pairing.new, old, self.new)
        outcome = await self._inquire(base, pairing, confirmer)
        if not base.target.same_as(run.target) and base.fingerprints.checks:
            self.found += await find_hidden_breaks(base, run, edits, old, self.new, self.sampler)
        standing = await self._against_the_anchor(base, pairing, outcome, confirmer)

        run.confirmations[:0] = confirmer.confirmations
        comparison = compare(base, run, pairing, outcome, confirmer.confirmations)
        asked_again = (sample for fresh in confirmer.confirmations for sample in fresh.before)
        found = [
            *findings.about_change(pairing, outcome, comparison),
            *(findings.about_cut_short(pairing, run, outcome, confirmer.cut_short)),
            *findings.about_provider(run, pairing, outcome, asked_again),
            *findings.about_limits(run, comparison),
            *self.found,
            *about_errors(run),
        ]
        return conclude(run, found, comparison, standing, gained=outcome.gained)

    def _alone(self) -> Verdict:
        found = [*findings.about_limits(self.run, None), *self.found, *about_errors(self.run)]
        return conclude(self.run, found)

    def _side_of(self, old: Run) -> Side:
        return old_side(old, self.sampler.suite, self.sampler.session, self.past.checkout)

    def _keep_the_bases_rules(self, base: Run) -> None:
        if not base.fingerprints.rules:
            return
        self.run.gate, loosened = guard.strictest(base.gate, self.run.gate)
        ids, unmarked = guard.unmarked(base, self.run)
        for case in self.run.cases:
            case.must_pass |= case.id in ids
        self.found += loosened + unmarked

    async def _inquire(self, base: Run, pairing: Pairing, confirmer: Confirmer) -> Outcome:
        screen, gate = pairing.screen, self.run.gate
        questions = rules.questions_for_change(screen, gate)
        if not gate.confirm:
            return inquiry.without_asking(screen, questions, test=False)
        if base.target.same_as(self.run.target):
            asking = inquiry.into_provider(screen, gate)
        else:
            asking = inquiry.into_change(screen, gate, watch_provider=bool(base.run_id))
        try:
            return await confirmer.answer(asking)
        except CannotAskError as reason:
            text = (
                f"The base could not be asked again, as {reason}, so the stored samples "
                "were tested at 5%."
            )
            self.found.append(findings.note(text))
            return inquiry.without_asking(screen, questions, test=True)

    async def _against_the_anchor(
        self, base: Run, pairing: Pairing, outcome: Outcome, confirmer: Confirmer
    ) -> Drift | None:
        run, line = self.run, self.past.line
        if line.nearest is None:
            return None
        runs, average = drift.trailing_average(line.runs)
        standing = Drift(trailing_runs=runs, trailing_average=average)
        anchor_id = line.nearest.anchor_run_id
        settled = (
            outcome.level("overall") is rules.Level.FAIL or run.accepted or confirmer.cut_short
        )
        if (
            not anchor_id
            or settled
            or self.past.pinned
            or outcome.unchanged
            or not run.gate.confirm
        ):
            return standing
        anchor = base if anchor_id == base.run_id else line.store.load_if_readable(anchor_id)
        if anchor is None:
            self.moves_anchor = True
            return standing
        if anchor is base or anchor.target.same_as(base.target):
            self.moves_anchor = outcome.gained
            return standing
        if anchor.target.same_as(run.target):
            return standing

        old = self._side_of(anchor)
        try:
            since = Pairing.of(run.cases, await align(anchor, run, old, self.sampler, "anchor"))
        except BudgetSpentError:
            self.found.append(findings.note("Slow drift was not checked: the budget ran out."))
            return standing
        if not since.new:
            self.moves_anchor = True
            return standing
        against_anchor = Confirmer(self.sampler, "anchor", since.new, old, self.new)
        try:
            drifted = await against_anchor.answer(inquiry.into_drift(since.screen, run.gate))
        except CannotAskError:
            question = rules.overall_question(since.screen, run.gate, rules.DRIFT)
            drifted = inquiry.without_asking(since.screen, [question], test=True)
        run.confirmations += against_anchor.confirmations
        self.moves_anchor = drifted.gained
        if drifted.level("overall"):
            losses = _own_losses(pairing, outcome)
            self.found += drift.about_drift(run, anchor, since, drifted, line.runs, losses)
        change = float(-drop(*drifted.best()))
        return standing.model_copy(update={"anchor_run_id": anchor_id, "anchor_delta": change})


def _own_losses(pairing: Pairing, outcome: Outcome) -> list[str]:
    changes = outcome.changes()
    if changes.broken.sum() <= changes.fixed.sum():
        return []
    return [case.id for case, broken in zip(pairing.new, changes.broken, strict=True) if broken]
