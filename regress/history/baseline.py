"""What a run is compared with, and whether it needs to run at all."""

from dataclasses import dataclass, field, replace

from regress.history.lineage import Lineage
from regress.history.revision import Revisions
from regress.records.errors import CannotEvaluateError, UsageError
from regress.records.formats import NewerFormatError
from regress.records.run import Origin, Run
from regress.records.trigger import Trigger
from regress.records.verdict import Finding, Verdict, note, quoted
from regress.records.words import listed
from regress.suite.suite import Suite
from regress.verdict.attribution import name_of
from regress.verdict.guards import must_pass

_UNCHANGED = "nothing that this suite depends on has changed"


@dataclass(frozen=True)
class Baseline:
    lineage: Lineage
    revisions: Revisions
    # A stored run, or one with no id and no samples for a base commit still to be evaluated.
    run: Run | None = None
    pinned: bool = False
    findings: list[Finding] = field(default_factory=list)
    # Why there is no run, if the base has a suite that cannot be read.
    problem: str | None = None
    # The git ref that someone named as the base.
    ref: str | None = None

    def noting(self, findings: list[Finding]) -> "Baseline":
        return replace(self, findings=self.findings + findings)


def choose_baseline(
    suite: Suite, lineage: Lineage, revisions: Revisions, pinned: str | None, base: Origin | None
) -> Baseline:
    """The `pinned` run, else the `base` commit of a proposed change, else the last good run."""
    if pinned:
        if (run := lineage.store.load(pinned)).partial:
            raise UsageError(f"The run {pinned} has only some of the cases. Name a whole one.")
        return Baseline(lineage, revisions, run, pinned=True)
    stored = lineage.load_nearest(good=base is None)
    baseline = Baseline(lineage, revisions, stored)
    baseline = at_commit(baseline, suite, base) if base else baseline
    if (replaced := lineage.replaced) and stored and stored.run_id == replaced.run_id:
        text = f"The baseline is from {quoted(name_of(replaced))}, which a force push has replaced."
        baseline = baseline.noting([note(text)])
    if not (unreadable := lineage.unreadable_since(stored)):
        return baseline
    for error in unreadable.values():
        if isinstance(error, NewerFormatError):
            raise CannotEvaluateError(f"The baseline is from a newer release. {error}")
    ids = listed(list(unreadable))
    if baseline.run is None:
        raise CannotEvaluateError(f"No baseline could be read. {next(iter(unreadable.values()))}")
    return baseline.noting([note(f"Stored runs that could not be read were ignored: {ids}.")])


def build_skipped_verdict(findings: list[Finding]) -> Verdict:
    return Verdict(status="skipped", headline=f"Skipped: {_UNCHANGED}.", findings=findings)


def verdict_if_unchanged(
    suite: Suite, baseline: Baseline, trigger: Trigger, *, warning_fails: bool
) -> Verdict | None:
    if not trigger.may_skip or suite.target.opaque or baseline.pinned:
        return None
    nearest = baseline.lineage.nearest
    before = baseline.run if trigger.has_base_commit else nearest
    suite = suite.with_judges(baseline.run)
    now = suite.blank_run(Origin()).fingerprints
    # A release that scores the same checks differently is no change to the suite.
    same = [now.model_copy(update={"checks": then}) for then in suite.list_checks_fingerprints()]
    is_open = nearest and nearest.resumable and not trigger.has_base_commit
    if before is None or before.fingerprints not in same or is_open:
        return None
    # A renamed suite needs a run under its new name.
    if before.suite != suite.name and not trigger.has_base_commit:
        return None
    failing = must_pass.note_failing(baseline.run) if baseline.run else []
    verdict = build_skipped_verdict([*failing, *baseline.findings])
    if nearest and not trigger.has_base_commit:
        is_red = nearest.status == "fail" or (
            warning_fails and nearest.status == "warn" and not nearest.accepted
        )
        if is_red or (nearest.status == "warn" and nearest.unsettled):
            first = baseline.lineage.first_red or nearest
            state = f"Still {'red' if is_red else 'unconfirmed'} since {quoted(name_of(first))}"
            verdict.status = nearest.status
            verdict.red_since = name_of(first) if is_red else None
            verdict.causes = [cause for cause in nearest.causes if cause != "change"]
            verdict.headline = f"{state}, as {_UNCHANGED}. {first.headline}"
    return verdict


def is_experiment(suite: Suite, baseline: Baseline) -> bool:
    """Whether the run tries other inputs than the branch's own, and so is not its new state."""
    nearest = baseline.lineage.load_nearest(good=False)
    # Against a run of someone's choosing, even the usual inputs could pass over a red branch.
    pin = baseline.run if baseline.pinned else None
    if pin and (not _was_pinned_to(nearest, pin) if nearest else pin.origin.trial):
        return True
    usual = _failed_push(baseline.lineage) or nearest
    return usual is not None and usual.overrides != suite.blank_run(Origin()).overrides


def _failed_push(lineage: Lineage) -> Run | None:
    """Finds a later push that could not be evaluated, as it still shows the usual inputs."""
    for run in lineage.store.summaries_as_needed(lineage.candidates):
        if lineage.nearest and run.run_id == lineage.nearest.run_id:
            break
        if run.origin.on_default_branch and not run.origin.trigger.may_be_experiment:
            return lineage.store.load_if_readable(run.run_id)
    return None


def _was_pinned_to(run: Run, pin: Run) -> bool:
    """Whether the run was compared with `pin`, or is `pin` and would be the baseline anyway."""
    comparison = run.verdict.comparison
    if run.run_id == pin.run_id:
        return run.verdict.status != "fail" and not run.unsettled
    return comparison is not None and comparison.baseline_run_id == pin.run_id


def at_commit(baseline: Baseline, now: Suite, origin: Origin) -> Baseline:
    """Takes the base's target and test from a commit, and its answers from a stored run of it."""
    stored, commit = baseline.run, origin.commit or ""
    try:
        suite = baseline.revisions.suite_at(
            commit, stored.overrides if stored else now.overrides, now.files
        )
    except UsageError as error:
        exists = baseline.revisions.has_suite(commit)
        what = "The base's suite does not load" if exists else "This pull request adds the suite"
        if exists and not stored:
            baseline = replace(baseline, problem=f"{what}, and no run of it is stored. {error}")
        then = "The nearest stored run was used in its place."
        then = then if stored else "Its first run on the base branch will be the baseline."
        return baseline.noting([note(f"{what}. {then}")])
    base = suite.with_judges(stored).blank_run(origin)
    if stored is None:
        return replace(baseline, run=base)
    is_this_commit = stored.target.opaque and stored.origin.commit == commit
    if stored.target.same_as(base.target) or is_this_commit:
        return replace(baseline, run=with_samples_of(stored, base))
    is_elsewhere = base.target.endpoint not in (None, now.connection.address)
    return baseline if is_elsewhere or base.target.is_service else replace(baseline, run=base)


def with_samples_of(stored: Run, base: Run) -> Run:
    if base.target.is_harness:
        base = base.model_copy(update={"cases": stored.cases})
    samples = {(case.id, case.fingerprint): case.samples for case in stored.cases}
    for case in base.cases:
        case.samples = samples.get((case.id, case.fingerprint), [])
        if stored.fingerprints.checks != base.fingerprints.checks:
            case.samples = [sample.model_copy(update={"passed": None}) for sample in case.samples]
    taken = ("run_id", "created_at", "verdict", "accepted")
    return base.model_copy(update={name: getattr(stored, name) for name in taken})
