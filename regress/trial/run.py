"""A trial: one contrast for each candidate, all with the same base, cases, checks and judge."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from regress import __version__
from regress.checks.base import ModelCheck
from regress.checks.judging import Judging
from regress.engine.align import align, align_both
from regress.engine.arm import Arm, ask_suite
from regress.engine.contrast import Contrast, run_contrast
from regress.engine.eval_set import EvalSet
from regress.engine.reused import ReusedSamples
from regress.engine.runtime import Runtime, run_in_loop
from regress.engine.sampler import Sampler
from regress.engine.screen import with_sampler
from regress.gate import questions
from regress.gate.decision import Decision
from regress.gate.evidence import Asking, Screen
from regress.gate.outcome import Outcome
from regress.gate.pairing import Pairing
from regress.history.baseline import Baseline
from regress.records.base import fingerprint
from regress.records.case import Case, Sample
from regress.records.errors import (
    CannotEvaluateError,
    RegressError,
    UnavailableError,
    UnknownModelError,
)
from regress.records.run import Confirmation, Origin, Run
from regress.records.trial import Candidate, Trial
from regress.records.verdict import Finding, note, quoted
from regress.store.names import new_run_id
from regress.suite.lint.unused_settings import note_unobserved_clients
from regress.suite.suite import Suite
from regress.targets.session import Slot
from regress.trial import rules
from regress.trial.candidates import (
    measure_candidate,
    record_error,
    summarize_candidate,
    summarize_entry,
)
from regress.verdict.guards.observed import observed_findings
from regress.verdict.guards.unscored import error_findings, unscored_verdict


def run_trial(
    suite: Suite, others: Sequence[Suite], baseline: Baseline, origin: Origin, runtime: Runtime
) -> Trial:
    """Tries each of `others` against `suite`, and recommends one if any qualifies.

    `baseline` gives the judge that `run` would use, and stands in for a base that is retired.
    """

    async def work(sampler: Sampler) -> Trial:
        bench = await _screen_the_base(sampler, baseline.run, origin, len(others))
        candidates = [await bench.try_out(other) for other in others]
        base, entry = bench.base, summarize_entry(bench.base)
        judges = (check.model for check in sampler.suite.checks if isinstance(check, Judging))
        notices = [*suite.notices, *note_unobserved_clients(suite, runtime.env)]
        return Trial(
            tool_version=__version__,
            trial_id=new_run_id(base.created_at, Origin(event="trial"), accepted=False),
            suite=suite.name,
            created_at=base.created_at,
            origin=origin,
            limit=base.gate.fail,
            risk=rules.RISK,
            has_pass_rate=not all(check.is_preference for check in base.checks),
            judges=list(dict.fromkeys(filter(None, judges))),
            base=entry,
            is_base_retired=bench.is_retired,
            candidates=candidates,
            recommended=rules.recommend(candidates, None if bench.is_retired else entry),
            findings=[*notices, *bench.notes, *error_findings(base)],
            spend=sampler.session.spend(),
        )

    try:
        return run_in_loop(with_sampler(suite, baseline, runtime, work), runtime.shared)
    except UnknownModelError as error:
        advice = "It is the suite's judge. Name another judge with --judge-model."
        raise CannotEvaluateError(f"{error} {advice}") from None


@dataclass(frozen=True)
class _SharedBase:
    """The base, the cases and the samples that all the candidates share."""

    sampler: Sampler
    base: Run
    old: Arm
    on: EvalSet
    tried: int
    notes: list[Finding]
    is_retired: bool
    # The base's fresh samples so far, so that no two candidates pay for the same one.
    fresh: dict[str | None, Confirmation] = field(default_factory=dict)

    async def try_out(self, suite: Suite) -> Candidate:
        """Evaluates one candidate. An error becomes its result, so the others are still tried."""
        # Each model has its own processes, which may be large, so the last model's end first.
        await self.sampler.session.end_workers()
        try:
            # The candidates share a budget, which one reply with no price would end.
            # So a candidate's price is checked before it is called.
            replace(suite, checks=[]).require_known_prices()
            return await self._evaluate(suite)
        except RegressError as error:
            judges = (c.model for c in self.on.checks.values() if isinstance(c, ModelCheck))
            if isinstance(error, UnknownModelError) and error.model in judges:
                raise
            return record_error(suite.target.model, suite.target.prompt_path, str(error))

    async def _evaluate(self, suite: Suite) -> Candidate:
        target = suite.target
        name = f"candidate {target.model}"
        if target.prompt_path != self.base.target.prompt_path:
            name += f" with {target.prompt_path}"
        new = Arm(name, target, ask_suite(suite, self.sampler.session))
        for size in rules.plan_looks(len(self.on.cases)):
            on = replace(self.on, cases=self.on.cases[:size])
            # Each look is announced, so its name says how far it goes.
            look = replace(new, name=f"{name}, up to case {size:,} of {len(self.on.cases):,}")
            _, look, obstacle = await align_both(self.old, look, on, self.sampler)
            new = replace(look, name=name)
            if obstacle:
                raise CannotEvaluateError(str(obstacle))
            run = self.base.model_copy(update={"target": target, "cases": [*new.stored.values()]})
            self._require_answers(run)
            outcome = await self._contrast(new, on)
            if rules.is_hopeless(measure_candidate(self.base, run, outcome)):
                break
        observed = observed_findings(run)
        # If the code never used the candidate, it would look as good as the base untested.
        if untested := next((finding for finding in observed if finding.level == "warn"), None):
            raise CannotEvaluateError(untested.text)
        self.notes.extend(observed)
        return summarize_candidate(
            self.base, run, outcome, self.tried, self.sampler.suite.config.store_text
        )

    def _require_answers(self, run: Run) -> None:
        samples = [sample for case in run.cases for sample in case.samples]
        if all(sample.crashed for sample in samples):
            why = quoted(samples[0].failure or samples[0].error or "")
            raise CannotEvaluateError(f"It answered no case ({why}).")
        # Errors in the first cases may turn out to be a small share of the whole set.
        # So an early look gives up only if most of its cases failed.
        is_telling = len(run.cases) == len(self.on.cases) or 2 * len(run.unscored) > len(run.cases)
        if is_telling and (verdict := unscored_verdict(run)):
            detail = run.unscored[0].samples[0].detail
            said = (
                f" The first error was: {quoted(self.sampler.session.quote(detail))}."
                if detail
                else ""
            )
            raise CannotEvaluateError(f"{verdict.headline}{said}")

    async def _contrast(self, new: Arm, on: EvalSet) -> Outcome:
        """Compares a candidate with the base. Only the last look may ask for fresh samples."""
        allowance = 0
        if len(on.cases) == len(self.on.cases):
            is_judged = any(isinstance(check, ModelCheck) for check in on.checks.values())
            allowance = rules.fresh_allowance(len(on.cases), is_judged=is_judged)

        def procedure(screen: Screen, _: Pairing) -> Asking[Decision]:
            return rules.find_alarms(screen, on.gate, allowance)

        contrast = Contrast(
            "baseline", self.old, new, on, questions.for_change, procedure=procedure
        )
        reused = ReusedSamples(
            self.base.model_copy(update={"confirmations": [*self.fresh.values()]})
        )
        outcome = await run_contrast(contrast, replace(self.sampler, reused=reused))
        for again in outcome.fresh:
            known = self.fresh.get(again.contrast)
            if known is None or len(known.before) < len(again.before):
                self.fresh[again.contrast] = again.model_copy(update={"after": []})
        return outcome


async def _screen_the_base(
    sampler: Sampler, stored: Run | None, origin: Origin, tried: int
) -> _SharedBase:
    suite, notes = sampler.suite, []
    base, ask_now = suite.blank_run(origin), ask_suite(suite, sampler.session)
    # Golden sets are often sorted by topic, and an early look has to be fair to all of it.
    base.cases.sort(key=lambda case: fingerprint(case.id))
    on = EvalSet.of(base, suite)

    async def ask(case: Case, slot: Slot) -> Sample:
        try:
            return await ask_now(case, slot)
        except UnknownModelError as error:
            raise UnavailableError("its model is retired or unknown") from error

    old = Arm("base", suite.target, ask)
    samples, _, obstacle = await align(old, on, sampler)
    is_retired = isinstance(obstacle, UnavailableError)
    if is_retired and stored and stored.target.same_as(suite.target):
        text = f"The base could not be asked, because {obstacle}. Its answers were taken from run"
        notes.append(note(f"{text} {quoted(stored.run_id)}."))
        samples, _, obstacle = await align(Arm.of("base", stored, ask), on, sampler)
    if isinstance(obstacle, UnavailableError):
        raise CannotEvaluateError(
            f"{obstacle.__cause__} No stored run has its answers to these cases, "
            "so there is nothing to compare the candidates with."
        )
    if obstacle:
        raise obstacle
    old = old.with_samples(samples, on)
    base = base.model_copy(update={"cases": [*old.stored.values()]})
    if verdict := unscored_verdict(base):
        raise CannotEvaluateError(f"The base gave too few answers. {verdict.headline}")
    return _SharedBase(
        sampler=sampler, base=base, old=old, on=on, tried=tried, notes=notes, is_retired=is_retired
    )
