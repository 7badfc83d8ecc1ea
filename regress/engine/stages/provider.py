"""How much a change in the provider's model counts for on this run."""

from regress.engine.stages.setup import Setup
from regress.gate.outcome import Outcome
from regress.gate.questions.base import Level
from regress.stats.tally import drop


def worst_level(setup: Setup, outcome: Outcome) -> Level:
    """It fails a scheduled run, and then the branch stays red until the loss is made good."""
    trigger, nearest = setup.run.origin.trigger, setup.baseline.lineage.nearest
    screen = outcome.decision.evidence.screen
    is_red = nearest and nearest.status == "fail" and "provider" in nearest.causes
    still_down = not setup.is_changed or drop(screen.old, screen.new) >= setup.on.gate.fail
    stays_red = is_red and still_down and not trigger.is_proposal
    return Level.FAIL if trigger.provider_fails or stays_red else Level.WARN
