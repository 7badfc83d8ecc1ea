"""Whether the change makes an answer dearer, and not just a few answers by chance."""

from contextlib import suppress
from functools import partial

from regress.engine.again import ask_again
from regress.engine.stages.setup import Setup
from regress.gate.pairing import Pairing
from regress.providers.apis.base import Usage, service_tier
from regress.providers.meter import Meter
from regress.records.case import Sample
from regress.records.errors import BudgetSpentError, UnavailableError
from regress.records.target import Target
from regress.records.verdict import Finding, note
from regress.records.words import listed
from regress.verdict.guards.cost import Costs, note_unpriced, sides_of

# With the first sample, each side then has four. If nothing has changed, all of one side's are
# longer than all of the other's at most once in 70 times.
FRESH_SAMPLES = 3


async def check(setup: Setup, pairing: Pairing) -> list[Finding]:
    gate, meter = setup.eval_set.gate, setup.sampler.session.meter
    if (limit := gate.cost_limit) is None or not setup.is_changed:
        return []
    old, new = sides_of(pairing, setup.old.target.model, setup.new.target.model)
    costs = Costs.of(
        old._replace(list_price=partial(_list_price, meter, setup.old.target)),
        new._replace(list_price=partial(_list_price, meter, setup.new.target)),
    )
    if costs is None:
        return note_unpriced(old, new)
    if not costs.has_risen(limit):
        return []
    ids = costs.find_long_answers(limit) if gate.confirm else []
    cases = [case for case in pairing.new if case.id in ids]
    before: dict[str, list[Sample]] = {}
    try:
        after = await ask_again(setup.sampler, setup.new, cases, (), FRESH_SAMPLES)
        # A base that can no longer be asked is held to its stored answers.
        with suppress(UnavailableError):
            before = await ask_again(setup.sampler, setup.old, cases, (), FRESH_SAMPLES)
    except BudgetSpentError:
        text = (
            f"The cost of an answer rose {costs.rise():.0%} because of {listed(ids)}. "
            "The budget ran out before a retest could confirm it."
        )
        return [note(text)]
    return [costs.warning(limit)] if costs.with_fresh(before, after).has_risen(limit) else []


def _list_price(meter: Meter, target: Target, sample: Sample) -> float | None:
    """Prices a prompt's answer afresh. An application's tokens may be those of several models."""
    if not (target.is_prompt and target.model and sample.input_tokens):
        return None
    tier = service_tier(target.params)
    usage = Usage(sample.input_tokens, sample.output_tokens, service_tier=tier)
    return meter.price(target.model, target.endpoint or "", usage)
