"""A local run whose flags try another prompt, model or judge than the suite's own."""

from regress.api.project import Project
from regress.history.baseline import Baseline
from regress.history.lineage import local_lineage
from regress.records.errors import UsageError
from regress.records.run import Origin, Overrides
from regress.records.verdict import Finding, note, quoted
from regress.store.base import Store
from regress.suite.suite import Suite

_FLAGS = {"prompt": "--prompt", "model": "--model", "judge_model": "--judge-model"}


def is_experiment(project: Project, suite: Suite, store: Store) -> bool:
    """Whether a run without the flags would test something else, and they are not the usual ones.

    Flags become the usual ones when a run with them is accepted.
    """
    if not (flags := _describe_flags(suite.overrides)):
        return False
    usual = local_lineage(store, suite.name).load_nearest(good=False)
    if usual and not usual.origin.trial and _describe_flags(usual.overrides) == flags:
        return False
    try:
        plain = project.load(Overrides(base_url=suite.overrides.base_url))
    except UsageError:
        # The flags supply what the suite leaves out, as `--model` does for a skill.
        return False
    ours, theirs = (each.blank_run(Origin()).fingerprints for each in (suite, plain))
    return (ours.target, ours.checks) != (theirs.target, theirs.checks)


def note_flags(suite: Suite, baseline: Baseline, *, is_experiment: bool) -> list[Finding]:
    """Says that the run is an experiment, and names flags that only its baseline was run with."""
    findings, ours = [], _describe_flags(suite.overrides)
    if is_experiment:
        text = (
            f"This run is an experiment with {ours}, so it does not change the suite's state. "
            "To make it the baseline, add `--accept`."
        )
        findings.append(note(text))
    theirs = _describe_flags(baseline.run.overrides) if baseline.run and not baseline.ref else ""
    if theirs and theirs != ours:
        findings.append(note(f"The baseline was run with {theirs}, and this run was not."))
    return [finding.model_copy(update={"is_advice": True}) for finding in findings]


def _describe_flags(overrides: Overrides) -> str:
    given = ((flag, getattr(overrides, name)) for name, flag in _FLAGS.items())
    return " and ".join(quoted(f"{flag} {value}") for flag, value in given if value)
