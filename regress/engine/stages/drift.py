"""The run against an older one, to catch losses that are too small to stop one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from regress.engine.contrast import Contrast
from regress.engine.stages.earlier_commits import Changes
from regress.engine.stages.setup import Setup
from regress.gate import questions
from regress.gate.outcome import Outcome
from regress.gate.questions.base import Level
from regress.gate.questions.mean import has_only_risen
from regress.records.gate import exactly
from regress.records.run import Run
from regress.records.summary import summarize
from regress.records.verdict import Comparison, Drift, Finding, note
from regress.records.words import listed, plural
from regress.report.average import compute_trailing_average
from regress.stats.tally import drop
from regress.verdict import drift
from regress.verdict.attribution import refer_to
from regress.verdict.comparison import compare
from regress.verdict.guards.suite_edits import SuiteEdits, find_hidden_breaks


@dataclass(frozen=True)
class Drifted:
    findings: list[Finding] = field(default_factory=list)
    moves_anchor: bool = False
    # The change in pass rate since the anchor, if that was measured.
    delta: float | None = None
    # The comparison with the anchor, if it raised an alarm.
    comparison: Comparison | None = None

    def record(self, setup: Setup) -> Drift | None:
        lineage = setup.baseline.lineage
        if lineage.nearest is None:
            return None
        runs, average = compute_trailing_average(summarize(setup.run), lineage.runs)
        return Drift(
            trailing_runs=runs,
            trailing_average=average,
            anchor_run_id=None if self.delta is None else lineage.nearest.anchor_run_id,
            anchor_delta=self.delta,
            comparison=self.comparison,
        )


async def check(setup: Setup, latest: Outcome, own: Comparison, provider: Level) -> Drifted:
    """Compares the run with an older one. A provider change counts for at most `provider`."""
    cause = "change" if setup.is_changed else "provider"
    if setup.baseline.pinned or latest.decision.level(cause) is Level.FAIL:
        return Drifted()
    if setup.is_changed:
        drifted = await _since_the_anchor(setup, own, gained=_is_a_lasting_gain(latest))
        # A gain on one check must not write off a loss on another.
        has_lost = any(check.broken and check.delta < 0 for check in own.checks)
        is_lucky = latest.decision.gained and not _is_a_lasting_gain(latest)
        stays = (has_lost or is_lucky) and not drifted.findings
        return replace(drifted, moves_anchor=False) if stays else drifted
    return await _since_its_earliest_run(setup, provider)


def add_up_hidden_breaks(setup: Setup, hidden: Sequence[Finding]) -> list[Finding]:
    """Adds the cases that this change breaks and takes out of the test to those of earlier ones.

    The anchor is compared on today's test, where none of them shows.
    """
    lineage, own = setup.baseline.lineage, find_hidden_breaks(hidden)
    if not own or setup.baseline.pinned or any(finding.level == "fail" for finding in hidden):
        return []
    warned = [r.run_id for r in lineage.since_the_anchor if r.is_good and "test" in r.causes]
    runs = lineage.store.load_in_turn(warned)
    earlier = {id_ for run in runs for id_ in find_hidden_breaks(run.verdict.findings)}
    anchor_id = lineage.nearest.anchor_run_id if lineage.nearest else None
    if not (earlier and (anchor := lineage.store.load_if_readable(anchor_id or ""))):
        return []
    edits = SuiteEdits.between(anchor, setup.run)
    # A case that is back as the anchor had it is in view again.
    lost = sorted(own | (earlier if edits.changed_checks else earlier & edits.rewritten_cases))
    if len(lost) == len(own) or len(lost) < exactly(setup.eval_set.gate.fail) * len(anchor.cases):
        return []
    text = (
        f"Since {refer_to(anchor)}, changes have broken {plural(len(lost), 'case')} that "
        f"they also edited or removed, which hides the loss: {listed(lost, 10)}."
    )
    return [Finding(level="fail", cause="drift", text=text)]


async def _since_the_anchor(setup: Setup, own: Comparison, *, gained: bool) -> Drifted:
    base, lineage = setup.base, setup.baseline.lineage
    anchor_id = lineage.nearest.anchor_run_id if lineage.nearest else None
    if anchor_id is None:
        return Drifted()
    anchor = base if anchor_id == base.run_id else lineage.store.load_if_readable(anchor_id)
    if anchor is None:
        return _restarted("the long-term baseline could not be read")
    if anchor is base or anchor.target.same_as(base.target):
        return Drifted(moves_anchor=gained)
    if anchor.target.same_as(setup.run.target):
        return Drifted()
    if (outcome := await _contrast_with(anchor, setup)) is None:
        return _NOT_CHECKED
    if not outcome.pairing.new and outcome.decision.method != "cut_short":
        return _restarted("the long-term baseline has none of today's cases")
    delta = (
        float(-drop(*outcome.decision.evidence.samples_for_estimate()))
        if outcome.pairing.new
        else None
    )
    if not outcome.decision.level("change"):
        findings = drift.drift_findings(setup.run, anchor, outcome, own)
        return Drifted(findings, _is_a_lasting_gain(outcome), delta)
    whole = compare(anchor, setup.run.target, setup.eval_set.gate, outcome)
    changes, check = Changes(setup, own, anchor.run_id), drift.find_graded_check(outcome)
    charges = changes.charge(whole, check)
    findings = drift.drift_findings(setup.run, anchor, outcome, own, charges, whole.lost)
    findings += changes.describe(charges, [] if check else whole.lost)
    return Drifted(findings, _is_a_lasting_gain(outcome), delta, whole)


def _is_a_lasting_gain(outcome: Outcome) -> bool:
    """Whether the gain is more than a lucky wording's.

    If a lucky wording became the anchor, every later one would look like a loss.
    """
    return outcome.decision.is_lasting_gain or has_only_risen(outcome.decision.evidence.screen)


async def _since_its_earliest_run(setup: Setup, worst: Level) -> Drifted:
    """With the target unchanged, only the provider's model can have got worse."""
    lineage = setup.baseline.lineage
    first = drift.earliest_alike(setup.run, lineage.runs)
    if first is None or first.run_id == setup.base.run_id:
        return Drifted()
    if (earliest := lineage.store.load_if_readable(first.run_id)) is None:
        return Drifted(
            [note("Slow drift was not checked, because an earlier run could not be read.")]
        )
    if (outcome := await _contrast_with(earliest, setup)) is None:
        return _NOT_CHECKED
    return Drifted(drift.provider_drift_findings(earliest, outcome, worst))


async def _contrast_with(earlier: Run, setup: Setup) -> Outcome | None:
    # Turning `confirm` off, like any loosening, does not apply to its own change.
    if not (setup.eval_set.gate.confirm or setup.base.gate.confirm):
        return None
    eval_set = replace(
        setup.eval_set, gate=setup.eval_set.gate.model_copy(update={"confirm": True})
    )
    old = setup.arm_of("long-term baseline", earlier)
    wordings = setup.wordings_of(earlier)
    contrast = Contrast("anchor", old, setup.new, eval_set, questions.for_drift, wordings=wordings)
    return await setup.contrast(contrast)


def _restarted(why: str) -> Drifted:
    text = (
        f"Slow drift was not checked, because {why}. The next run that passes on this branch "
        "becomes the long-term baseline."
    )
    return Drifted([note(text)], moves_anchor=True)


_NOT_CHECKED = Drifted([note("Slow drift is not checked while `gate.confirm` is false.")])
