"""What a change adds to the test must not hide what it loses on the rest."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from regress.engine.confirm import Confirmer, Inquiry
from regress.engine.sides import CannotAskError
from regress.gate import guard, inquiry, rules
from regress.gate.comparison import Pairing
from regress.records.case import Sample


async def on_the_shared_test(whole: Inquiry, edits: guard.Edits) -> Inquiry | None:
    """The gate again, on only those cases and checks that the base has too."""
    run, confirmer = whole.run, whole.confirmer
    new_checks, new_cases = {*edits.added_checks, *edits.changed_checks}, set(edits.added_cases)
    checks = [check for check in confirmer.sampler.checks if check.name not in new_checks]
    names = {check.name for check in checks}
    cases, before = [], {}
    for case, old in zip(whole.pairing.new, whole.pairing.old, strict=True):
        if case.id not in new_cases:
            cases.append(case.model_copy(update={"samples": _under(names, case.samples)}))
            before[case.id] = _under(names, old)
    pairing = Pairing.of(cases, before)
    if not (checks and cases) or (len(checks), len(cases)) == (
        len(run.checks),
        len(whole.pairing.new),
    ):
        return None

    sampler = replace(confirmer.sampler, checks=checks)
    again = Confirmer(sampler, "base_test", pairing.new, confirmer.old, confirmer.new)
    questions = rules.questions_for_shared_test(pairing.screen, run.gate)
    outcome = inquiry.without_asking(pairing.screen, questions, test=run.gate.confirm)
    if run.gate.confirm:
        with suppress(CannotAskError):
            outcome = await again.answer(inquiry.into_shared_test(pairing.screen, run.gate))
    shared = run.model_copy(update={"checks": [c for c in run.checks if c.name in names]})
    return Inquiry(shared, pairing, again, outcome)


def _under(names: Collection[str], samples: list[Sample]) -> list[Sample]:
    def rescored(sample: Sample) -> Sample:
        scores = {name: score for name, score in sample.scores.items() if name in names}
        passed = all(score.passed for score in scores.values())
        return sample.model_copy(update={"scores": scores, "passed": passed})

    return [rescored(sample) if sample.scores else sample for sample in samples]
