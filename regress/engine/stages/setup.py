"""What every stage works from, and the record of the contrasts that they run."""

import re
from dataclasses import dataclass, field, replace

from regress.engine.align import Obstacle, align_both
from regress.engine.arm import Arm, ask_earlier, ask_suite
from regress.engine.contrast import Contrast, run_contrast
from regress.engine.controls.wordings import Wordings
from regress.engine.eval_set import EvalSet
from regress.engine.harness import screen_harness
from regress.engine.sampler import Sampler
from regress.engine.stages.changed_rules import find_guards
from regress.gate.outcome import Outcome
from regress.harnesses.results.rows import match_ids, pair_renamed_variants
from regress.harnesses.results.shared_inputs import pair_across_shared_edits
from regress.history.baseline import Baseline
from regress.records.case import CaseResult
from regress.records.errors import BudgetSpentError, CannotEvaluateError, LaunchError
from regress.records.run import Run
from regress.records.verdict import Finding, note, quoted
from regress.records.words import listed, plural
from regress.skills.parts import without_choices
from regress.targets.session import Session
from regress.verdict.guards.rules import strictest_rules
from regress.verdict.guards.suite_edits import SuiteEdits, renamed_fields

MAX_ERROR_CHARACTERS = 600
# Node puts its stack after the message, where Python puts it before.
_STACK_LINE = re.compile(r"^\s+at .*", re.MULTILINE)


@dataclass(frozen=True)
class Setup:
    run: Run
    base: Run
    baseline: Baseline
    sampler: Sampler
    # Today's cases and checks under the stricter of the two sides' rules, and both arms on them.
    eval_set: EvalSet
    old: Arm
    new: Arm
    edits: SuiteEdits
    # Warnings about rules that the change loosens, and notes on how the sides were paired.
    loosened: list[Finding]
    # Why an arm lacks some cases, if one does.
    obstacle: Obstacle | None = None
    outcomes: list[Outcome] = field(default_factory=list)
    # By the fingerprint of the target that they reword.
    wordings: dict[str, Wordings] = field(default_factory=dict)

    @property
    def is_changed(self) -> bool:
        return not self.base.target.same_as(self.run.target)

    async def contrast(self, contrast: Contrast) -> Outcome:
        """Runs a contrast and keeps its outcome, so no fresh sample or shortfall is lost."""
        self.outcomes.append(await run_contrast(contrast, self.sampler))
        return self.outcomes[-1]

    def shortfalls(self) -> list[Finding]:
        texts = (text for outcome in self.outcomes for text in outcome.shortfalls)
        on_wordings = (text for outcome in self.outcomes for text in outcome.wording_notes)
        return [
            *self._uncompared(),
            *map(note, dict.fromkeys(texts)),
            *(
                Finding(level="note", text=t, folded_as="wordings")
                for t in dict.fromkeys(on_wordings)
            ),
        ]

    def _uncompared(self) -> list[Finding]:
        """Cases whose base side could be neither scored again nor asked again."""
        lacking = self.new.stored.keys() - self.old.stored.keys() - set(self.edits.edited_cases)
        had = [case.id for case in self.base.cases if case.id in lacking and case.samples]
        text = (
            f"The base could not be held to today's checks on {plural(len(had), 'case')}, "
            f"so a drop there would go unseen: {listed(had)}."
        )
        return [Finding(level="warn", cause="test", text=text)] if had else []

    def wordings_of(self, old: Run) -> Wordings:
        """Stages share them, so that each is made and asked once."""
        key = old.target.fingerprint
        if key not in self.wordings:
            self.wordings[key] = Wordings(
                old,
                self.run,
                self.eval_set,
                self.baseline,
                self.sampler,
                is_anchor=old is not self.base,
            )
        return self.wordings[key]

    def arm_of(self, name: str, earlier: Run) -> Arm:
        return _earlier_arm(name, earlier, self.run, self.baseline, self.sampler)

    async def aligned(self, old: Arm) -> "Setup":
        """Returns the setup with both arms given samples of the eval set."""
        old, new, obstacle = await align_both(old, self.new, self.eval_set, self.sampler)
        if isinstance(obstacle, BudgetSpentError):
            # This is still the screen, and half a screen is no verdict.
            raise obstacle
        if self.baseline.ref:
            _require_answers(self.baseline.ref, old, new, obstacle, self.sampler.session)
        # A crash that the base is spared has become a failure, and pairs have been judged.
        cases = [case.with_samples(new.stored[case.id].samples) for case in self.run.cases]
        run = self.run.model_copy(update={"cases": cases})
        return replace(self, run=run, old=old, new=new, obstacle=obstacle)


async def prepare(run: Run, base: Run, baseline: Baseline, sampler: Sampler) -> Setup:
    """Brings the base and the run onto today's cases and checks, under the stricter rules."""
    swapped = []
    if base.target.is_harness:
        base = await _with_its_cases(base, baseline, sampler)
        swapped = _swap_findings(base, run)
        chosen = {case.id for case in run.cases}
        theirs = [c for c in _match_cases(base, run)[0] if c.id in chosen or not run.partial]
        base = base.model_copy(update={"cases": theirs})
    (gate, checks, cases), loosened = strictest_rules(base, run)
    guards = find_guards(base, run, sampler.session.secrets)
    eval_set = replace(
        EvalSet.of(run, sampler.suite), cases=cases, records=checks, gate=gate, guards=guards
    )
    old = _earlier_arm("base", base, run, baseline, sampler)
    new = Arm.of("change", run, ask_suite(sampler.suite, sampler.session), old.renamed)
    # The old arm has a harness's cases as they count today.
    held = base.model_copy(update={"cases": list(old.stored.values())})
    new, edits = replace(new, is_current=True), SuiteEdits.between(held, run)
    if base.target.is_harness and not base.run_id:
        old = replace(old, is_current=True, asked_now=frozenset(old.stored))
    setup = Setup(
        run=run,
        base=base,
        baseline=baseline,
        sampler=sampler,
        eval_set=eval_set,
        old=old,
        new=new,
        edits=edits,
        loosened=[*loosened, *swapped],
    )
    return await setup.aligned(old)


def _swap_findings(base: Run, run: Run) -> list[Finding]:
    """Notes which renamed prompt or provider was compared with which.

    With only one on each side, no note is needed.
    """
    swaps = pair_renamed_variants(base.cases, run.cases)
    shared = len(pair_across_shared_edits(base.cases, run.cases))
    text = (
        f"This change edits a text that {plural(shared, 'case')} share. "
        "That text was treated as their prompt, so they were still compared."
    )
    return ([note(text)] if shared else []) + [
        note(f"The {column} {quoted(now)} was compared with the base's {quoted(was)}.")
        for (column, was), now in swaps.items()
        if len({case.slices.get(column) for case in (*base.cases, *run.cases)}) > 2
    ]


async def _with_its_cases(base: Run, baseline: Baseline, sampler: Sampler) -> Run:
    """Launches a base commit's harness whole, since nothing else says which cases it holds."""
    if base.run_id or not sampler.suite.harness:
        return base
    if (then := baseline.revisions.check_out(base)) is None:
        raise LaunchError("Its files could not be checked out.")
    cases = (await screen_harness(then, sampler.session, sampler.progress, "Asking the base")).found
    return base.model_copy(update={"cases": list(cases)})


def describe_crashes(base: Arm, change: Arm, session: Session) -> str:
    """Says that the base crashed on every case, with its own first error."""
    first = next(sample for case in base.stored.values() for sample in case.samples)
    error = _STACK_LINE.sub("", first.detail or first.failure or first.error or "")
    said = quoted(session.quote(error)[-MAX_ERROR_CHARACTERS:], MAX_ERROR_CHARACTERS)
    if all(sample.crashed for case in change.stored.values() for sample in case.samples):
        return f"crashed on every case, and so did the change: {said}."
    return f"crashed on every case: {said}. A checkout of it lacks built and untracked code."


def _require_answers(
    ref: str, base: Arm, change: Arm, obstacle: Exception | None, session: Session
) -> None:
    """Raises if the base never answered, since any change would pass against it."""
    samples = [sample for case in base.stored.values() for sample in case.samples]
    if not (all(sample.crashed for sample in samples) and (samples or obstacle)):
        return
    why = f"{obstacle}." if obstacle else f"it {describe_crashes(base, change, session)}"
    raise CannotEvaluateError(
        f"The base, {ref}, could not be run, as {why} Run `regress run` with {ref} checked out, "
        "and give that run to --baseline-run."
    )


def _match_cases(earlier: Run, run: Run) -> tuple[list[CaseResult], dict[str, str]]:
    """Gives a harness's earlier cases today's ids.

    It also returns today's fingerprint, by id, of each that differs only in a shared prompt.
    """
    pairs = pair_across_shared_edits(earlier.cases, run.cases)
    now = {old.id: new for old, new in pairs}
    updated = [
        case.model_copy(update={"fingerprint": new.fingerprint, "slices": new.slices})
        if (new := now.get(case.id))
        else case
        for case in earlier.cases
    ]
    matched = zip(earlier.cases, match_ids(updated, run.cases), strict=True)
    cases = [case.model_copy(update={"id": same.id}) for case, same in matched]
    return cases, {new.id: new.fingerprint for _, new in pairs}


def _earlier_arm(name: str, earlier: Run, run: Run, baseline: Baseline, sampler: Sampler) -> Arm:
    suite, session = sampler.suite, sampler.session
    if not (earlier.target.is_harness or run.target.is_harness):
        ask = ask_earlier(earlier, suite, session, baseline.revisions)
        return Arm.of(name, without_choices(earlier), ask, renamed_fields(earlier, run))
    cases, today = _match_cases(earlier, run)
    # Its harness knows those cases only with its own prompt in them.
    own = {case.id: case for case in cases if case.id in today}
    suite = replace(suite, found=[own.get(case.id, case) for case in suite.found])
    ask = ask_earlier(earlier, suite, session, baseline.revisions)
    cases = [c.model_copy(update={"fingerprint": today.get(c.id, c.fingerprint)}) for c in cases]
    arm = Arm.of(name, earlier.model_copy(update={"cases": cases}), ask)
    return replace(arm, holds=frozenset((case.id, case.fingerprint) for case in cases))
