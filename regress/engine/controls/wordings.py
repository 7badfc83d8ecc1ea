"""The other wordings of one earlier target: its earlier versions, and controls that we make."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property, partial

from regress.edits.deletions import deleted_rules
from regress.engine.arm import Arm
from regress.engine.controls.writing import ControlWriter
from regress.engine.eval_set import EvalSet
from regress.engine.sampler import Sampler
from regress.engine.variants.code_change import split_code_change
from regress.gate.outlines import Outline
from regress.history.baseline import Baseline
from regress.history.reuse import find_stored_controls
from regress.records.case import CaseResult, Sample
from regress.records.errors import UnavailableError
from regress.records.labels import spell_labels
from regress.records.run import Control, Run
from regress.records.verdict import quoted
from regress.targets.model import ask_model
from regress.verdict.target_changes import is_rewording

# Older answers may be of a model that has since changed, so the wording is asked afresh.
MAX_ANSWER_AGE = timedelta(days=7)


class Wordings:
    """Nothing is read or made until the gate has an alarm to weigh."""

    def __init__(
        self,
        old: Run,
        run: Run,
        eval_set: EvalSet,
        baseline: Baseline,
        sampler: Sampler,
        *,
        is_anchor: bool,
    ) -> None:
        self._old, self._run, self._eval_set = old, run, eval_set
        self._baseline, self._sampler, self._is_anchor = baseline, sampler, is_anchor
        # The controls that this run has used, in order, and the next number to try.
        self.made: list[Control] = []
        self._next_number = 0
        self._writer: ControlWriter | None = None

    @property
    def notes(self) -> list[str]:
        """Sentences on why there are fewer wordings than usual."""
        if self._is_rewording and (obstacle := self._obstacle):
            return [f"Other wordings of the old prompt were not tried, because {obstacle}."]
        problems = self._writer.problems if self._writer else []
        is_wanted = self._is_rewording and self._eval_set.gate.controls > 0
        if is_wanted and not (self.made or self.versions):
            return [
                *problems,
                "No other wording of the old prompt was tried, so every loss counts.",
            ]
        return problems

    @cached_property
    def versions(self) -> list[Outline]:
        return [] if not self._earlier_versions or self._obstacle else self._earlier_versions

    async def ask(
        self, index: int, wanted: Sequence[tuple[CaseResult, int]], old: Arm
    ) -> Outline | None:
        """Gives a made control that many samples of each case, and returns all that it has.

        Returns None if there is no such control.
        """
        if (control := await self._control(index)) is None:
            return None
        sampler, eval_set = self._sampler, self._eval_set
        target = self._old.target.model_copy(update={"prompt": control.prompt})
        ask = partial(ask_model, sampler.session, sampler.suite.connection, target)
        arm = Arm("control", target, ask, renamed=old.renamed)
        answers = {(case.id, case.fingerprint): case.samples for case in control.cases}
        drawn: dict[tuple[str, str, int], Sample] = {}

        async def draw(job: tuple[CaseResult, int]) -> None:
            case, slot = job
            # A second sample shows whether the first was a slip, so it is never from the cache.
            cached = None if slot else slot
            sample = await sampler.sample(arm, case, eval_set.checks.values(), cached)
            if eval_set.pairwise:
                pair = old.stored[case.id].samples[0], sample
                sample = await sampler.compare(pair, (old, arm), case, eval_set.pairwise, cached)
            drawn[case.id, case.fingerprint, slot] = sample

        jobs = [
            (case, slot)
            for case, count in wanted
            for slot in range(len(answers.get((case.id, case.fingerprint), ())), count)
        ]
        try:
            await sampler.each(f"Asking other wording {index + 1} of the {old.name}", jobs, draw)
        finally:
            for (id_, fingerprint, _), sample in sorted(drawn.items()):
                answers[id_, fingerprint] = [*answers.get((id_, fingerprint), ()), sample]
            control.cases = [
                CaseResult(id=id_, fingerprint=fingerprint, samples=samples)
                for (id_, fingerprint), samples in answers.items()
            ]
        return answers

    def describe(self, error: Exception) -> str:
        """Returns an error's message without secrets, or any text that may not be stored."""
        return self._sampler.session.quote(str(error))

    def to_store(self) -> list[Control]:
        """The controls that were used, and the stored ones that a later run may still need."""
        used = {control.number for control in self.made}
        unused = [c for c in self._stored.values() if c.number not in used] if used else []
        return [*self.made, *unused]

    @cached_property
    def _is_rewording(self) -> bool:
        return is_rewording(self._old.target, self._run.target)

    @cached_property
    def _earlier_versions(self) -> list[Outline]:
        # The versions since an anchor are the steps of any drift from it, and so carry its losses.
        if self._baseline.pinned or self._is_anchor or not self._is_rewording:
            return []
        return self._baseline.lineage.versions(self._old, self._run, self._eval_set.gate.versions)

    @property
    def _may_be_made(self) -> bool:
        return (
            self._is_rewording and self._old.target.is_prompt and self._eval_set.gate.controls > 0
        )

    @cached_property
    def _obstacle(self) -> str | None:
        """Says why nothing may be excused. A control could share the loss of a deleted rule."""
        old, new, sampler = self._old.target, self._run.target, self._sampler
        if not (self._may_be_made or self._earlier_versions):
            return None
        deleted = deleted_rules(old.prompt, new.prompt) if old.prompt and new.prompt else []
        if old.is_code and not deleted:
            try:
                revisions = self._baseline.revisions
                change = split_code_change(self._old, sampler.suite, revisions, sampler.session)
            except UnavailableError as reason:
                return str(reason)
            deleted = change.deleted_rules()
        if not deleted:
            return None
        rule = quoted(sampler.session.secrets.hide(deleted[0]))
        return f"the rule {rule} was deleted"

    async def _control(self, index: int) -> Control | None:
        room = self._eval_set.gate.controls - len(self.versions)
        if not self._may_be_made or self._obstacle or index >= room:
            return None
        # Some numbers give no new wording, so a few more are tried than are wanted.
        while index >= len(self.made) and self._next_number < 2 * room:
            number, self._next_number = self._next_number, self._next_number + 1
            control = self._stored.get(number) or await self._write(number)
            if control and all(control.prompt != other.prompt for other in self.made):
                self.made.append(control)
        return self.made[index] if index < len(self.made) else None

    @cached_property
    def _stored(self) -> dict[int, Control]:
        run, store = self._run, self._baseline.lineage.store
        found = {}
        for control in find_stored_controls(store, run.suite, self._old.target.fingerprint):
            if control.written_by != run.gate.control_model:
                continue
            is_recent = run.created_at - control.asked_at <= MAX_ANSWER_AGE
            if control.checks != run.fingerprints.checks or not is_recent:
                blank = {"cases": [], "checks": run.fingerprints.checks, "asked_at": run.created_at}
                control = control.model_copy(update=blank)
            # An answer that could not be scored is asked for again.
            scored = [case for case in control.cases if all(s.scored for s in case.samples)]
            found[control.number] = control.model_copy(update={"cases": scored})
        return found

    async def _write(self, number: int) -> Control | None:
        run, sampler = self._run, self._sampler
        self._writer = self._writer or ControlWriter(
            sampler.suite, sampler.session, self._old.target, _labels_of(run)
        )
        if (prompt := await self._writer.write(number)) is None:
            return None
        return Control(
            of=self._old.target.fingerprint,
            number=number,
            written_by=run.gate.control_model,
            prompt=prompt,
            checks=run.fingerprints.checks,
            asked_at=run.created_at,
        )


def _labels_of(run: Run) -> set[str]:
    """The labels that the checks expect, and those that the output's schema allows."""
    labels = set(_enum_values(run.target.output_schema))
    for check in run.checks:
        scores = (s.scores.get(check.name) for case in run.cases for s in case.samples[:1])
        expected = [score.expected.strip() for score in scores if score and score.expected]
        labels.update(spell_labels(expected).values())
    return labels


def _enum_values(schema: object) -> list[str]:
    if isinstance(schema, list):
        return [value for part in schema for value in _enum_values(part)]
    if not isinstance(schema, dict):
        return []
    allowed = schema.get("enum")
    own = [v for v in allowed if isinstance(v, str)] if isinstance(allowed, list) else []
    return own + _enum_values(list(schema.values()))
