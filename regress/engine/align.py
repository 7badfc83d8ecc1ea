"""Like with like: the old side's samples, on today's cases and under today's checks."""

from contextlib import suppress

from regress.engine.sampler import Sampler, blame_crashes
from regress.engine.sides import CannotAskError, Side, recorded_sample
from regress.gate.guard import is_same_case
from regress.records.case import CaseResult, Sample
from regress.records.run import Run


async def align(
    old: Run, run: Run, side: Side, sampler: Sampler, who: str
) -> dict[str, list[Sample]]:
    """Leaves out the cases that the old side has no sample of and cannot be asked."""
    stored = {case.id: case for case in old.cases}
    same_checks = old.fingerprints.checks in ("", run.fingerprints.checks)
    aligned: dict[str, list[Sample]] = {}
    to_score: list[tuple[CaseResult, Sample]] = []
    to_ask: list[CaseResult] = []
    for case in run.cases:
        then = stored.get(case.id)
        samples = then.samples if then and is_same_case(then, case, old, run) else []
        answers = [s for s in samples if s.output is not None or s.failure]
        if same_checks and any(sample.scored for sample in samples):
            aligned[case.id] = list(samples)
        elif answers:
            to_score += [(case, answer) for answer in answers]
        elif old.target.same_as(run.target):
            aligned[case.id] = list(case.samples)
        elif then and then.values and "column" in old.target.settings:
            to_score.append((case, recorded_sample(old.target, then)))
        else:
            to_ask.append(case)

    async def score_again(job: tuple[CaseResult, Sample]) -> None:
        case, answer = job
        scored = await sampler.score(answer, old.target, case, slot=0)
        aligned.setdefault(case.id, []).append(scored)

    await sampler.each(f"Scoring the {who}'s answers with today's checks", to_score, score_again)
    with suppress(CannotAskError):
        aligned |= await sampler.screen(f"Asking the {who}", side, to_ask)
    for case in run.cases:
        if case.id in aligned:
            blame_crashes(case.samples, aligned[case.id])
            blame_crashes(aligned[case.id], case.samples)
    return aligned
