"""From a screened run to its verdict."""

from dataclasses import dataclass, field, replace

from regress.engine.align import align
from regress.engine.anchor import Standing, against_its_earliest_run, against_the_anchor
from regress.engine.base_test import find_hidden_breaks
from regress.engine.confirm import Confirmer, Inquiry
from regress.engine.past import Past
from regress.engine.sampler import Sampler
from regress.engine.shared_test import on_the_shared_test
from regress.engine.sides import CannotAskError, Side, old_side
from regress.gate import drift, findings, guard, inquiry, rules
from regress.gate.comparison import Pairing, compare
from regress.gate.held import under_the_bases_rules
from regress.gate.inquiry import Outcome
from regress.gate.rules import Level
from regress.gate.verdict import about_errors, conclude, is_covered_by, unscored_verdict
from regress.records.case import Sample
from regress.records.run import Run
from regress.records.verdict import Comparison, Drift, Finding, Verdict, note
from regress.records.words import plural
from regress.stats.tally import drop


@dataclass
class Judgement:
    """Adds its fresh samples to the run's confirmations."""

    run: Run
    past: Past
    new: Side
    sampler: Sampler
    found: list[Finding] = field(default_factory=list)
    # The baseline's samples on today's test.
    before: dict[str, list[Sample]] = field(default_factory=dict)
    accepted: bool = False
    moves_anchor: bool = False

    async def verdict(self) -> Verdict:
        base, self.accepted = self.past.baseline, self.past.accept
        self.found += [*self.past.notes, *guard.about_leaks(self.run, base)]
        if base is None:
            return unscored_verdict(self.run) or self._conclude()
        self.run, loosened = under_the_bases_rules(base, self.run)
        self.sampler = replace(self.sampler, renamed=guard.renamed_fields(base, self.run))
        self.found += loosened
        run, suite, session = self.run, self.sampler.suite, self.sampler.session
        # A service that answers no case at all is down or misaddressed, not worse.
        can_crash = run.target.kind != "http"
        if not any(s.scored or (s.crashed and can_crash) for c in run.cases for s in c.samples):
            return unscored_verdict(run) or self._conclude()
        old = old_side(base, suite, session, self.past.checkout)
        self.before = await align(base, run, old, self.sampler, "base")
        if error := unscored_verdict(run, self.before):
            return error

        edits = guard.Edits.between(base, run)
        twins = [] if edits.added_checks or edits.changed_checks else self.past.line.twins_of(base)
        pairing = Pairing.of(run.cases, self.before, twins)
        self.found += edits.findings()
        if left_out := len(run.cases) - len(self.before):
            text = f"The base could not be asked on {plural(left_out, 'case')}"
            self.found.append(note(f"{text}, left out of the comparison."))
        if not pairing.new:
            return self._conclude()
        confirmer = Confirmer(self.sampler, "baseline", pairing.new, old, self.new)
        outcome = await self._inquire(base, pairing, confirmer)
        return await self._weigh(base, edits, Inquiry(run, pairing, confirmer, outcome))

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
            outcome = await confirmer.answer(asking)
            _require_a_faithful_checkout(base, outcome)
        except CannotAskError as reason:
            text = f"The base could not be asked again, as {reason}"
            self.found.append(note(f"{text}, so the verdict rests on its stored samples."))
            return inquiry.without_asking(screen, questions, test=True)
        return outcome

    async def _weigh(self, base: Run, edits: guard.Edits, whole: Inquiry) -> Verdict:
        run, confirmer, outcome = self.run, whole.confirmer, whole.outcome
        run.confirmations += confirmer.confirmations
        told = whole
        if not base.target.same_as(run.target) and base.fingerprints.checks:
            told = await self._worse_of_whole_and_shared(whole, edits)
            self.found += await find_hidden_breaks(
                base, run, edits, confirmer.old, self.new, self.sampler
            )
        comparison = compare(
            base, told.run, told.pairing, told.outcome, told.confirmer.confirmations
        )
        if self.accepted and not is_covered_by(self.past.accepted_before, comparison, run.gate):
            self.accepted = False
            text = "The label accepted an earlier version, which lost less or lost other cases."
            self.found.append(note(f"{text} Remove it and add it again to accept this one."))

        worst = self._most_for_the_provider(whole)
        standing = Standing()
        is_open = told.outcome.level("overall") is not Level.FAIL and not confirmer.cut_short
        # Turning `confirm` off, like any loosening, does not apply to its own change.
        looks_back = (run.gate.confirm or base.gate.confirm) and not self.past.pinned
        if is_open and looks_back and not self.accepted:
            if not base.target.same_as(run.target):
                standing = await against_the_anchor(whole, comparison, base, self.past)
            elif outcome.level("provider") is not Level.FAIL:
                standing = await against_its_earliest_run(whole, base, self.past, worst)
        self.moves_anchor = standing.moves_anchor

        asked_again = (sample for fresh in confirmer.confirmations for sample in fresh.before)
        self.found[:0] = [
            *findings.about_change(told.pairing, told.outcome, comparison),
            *findings.about_cut_short(confirmer.cut_short or told.confirmer.cut_short),
            *findings.about_provider(whole.pairing, outcome, asked_again, worst),
            *standing.findings,
        ]
        return self._conclude(comparison, self._drift(standing), gained=told.outcome.gained)

    async def _worse_of_whole_and_shared(self, whole: Inquiry, edits: guard.Edits) -> Inquiry:
        if whole.outcome.worst is Level.FAIL:
            return whole
        shared = await on_the_shared_test(whole, edits)
        self.run.confirmations += shared.confirmer.confirmations if shared else []
        if shared is None or shared.outcome.worst <= whole.outcome.worst:
            return whole
        text = "What this change adds to the test would hide its drop, so the figures leave it out."
        self.found.insert(0, note(text))
        return shared

    def _most_for_the_provider(self, whole: Inquiry) -> Level:
        """It fails a scheduled run, and then the branch stays red until the loss is made good."""
        run, nearest, screen = self.run, self.past.line.nearest, whole.pairing.screen
        is_red = nearest and nearest.status == "fail" and "provider" in nearest.causes
        still_down = whole.outcome.unchanged or drop(screen.old, screen.new) >= run.gate.fail
        stays_red = is_red and still_down and not run.origin.is_proposal
        return Level.FAIL if run.origin.event == "schedule" or stays_red else Level.WARN

    def _drift(self, standing: Standing) -> Drift | None:
        line = self.past.line
        if line.nearest is None:
            return None
        runs, average = drift.trailing_average(line.runs)
        return Drift(
            trailing_runs=runs,
            trailing_average=average,
            anchor_run_id=None if standing.delta is None else line.nearest.anchor_run_id,
            anchor_delta=standing.delta,
        )

    def _conclude(
        self, comparison: Comparison | None = None, past: Drift | None = None, gained: bool = False
    ) -> Verdict:
        run = self.run
        found = [*self.found, *findings.about_limits(run, comparison), *about_errors(run)]
        return conclude(run, found, comparison, past, gained=gained, accepted=self.accepted)


def _require_a_faithful_checkout(base: Run, outcome: Outcome) -> None:
    """Code can need files that git does not hold. Broken alike, both sides would seem equal."""
    is_checked_out = base.target.kind in ("python", "command") and not outcome.unchanged
    lost, had = outcome.answer("provider"), outcome.evidence.screen.stored.rates.mean()
    # A provider seldom takes away half of what passed.
    if is_checked_out and lost and lost.drop > had / 2:
        raise CannotAskError(
            "a checkout of its code, which lacks ignored and untracked files, no longer works"
        )
