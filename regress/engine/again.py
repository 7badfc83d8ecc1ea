"""Fresh samples of one arm, for a guard that needs no test between two."""

from collections.abc import Collection, Sequence

from regress.checks.base import Check
from regress.engine.arm import Arm
from regress.engine.sampler import Sampler
from regress.records.case import CaseResult, Sample
from regress.records.words import plural


async def ask_again(
    sampler: Sampler, arm: Arm, cases: Sequence[CaseResult], checks: Collection[Check], times: int
) -> dict[str, list[Sample]]:
    """Returns the samples by case id. They are asked for together, so a harness starts once."""
    drawn: dict[str, list[Sample]] = {case.id: [] for case in cases}

    async def draw(case: CaseResult) -> None:
        drawn[case.id].append(await sampler.sample(arm, case, checks, None))

    title = f"Retesting {plural(len(cases), 'case')} on the {arm.name}"
    await sampler.each(title, [case for case in cases for _ in range(times)], draw)
    return drawn
