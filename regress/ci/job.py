"""One suite's part in a job: what GitHub and git know, handed to `history/` to decide on."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from regress.ci.baseline import BaselineSearch
from regress.ci.earlier_suite import WORKFLOWS, EarlierSuite
from regress.ci.github.event import Event
from regress.ci.github.inputs import Inputs
from regress.ci.landed import LandedSince
from regress.ci.step import LABEL, Step
from regress.ci.workspace import Workspace
from regress.history import grants
from regress.history.baseline import Baseline, is_experiment, verdict_if_unchanged
from regress.history.lineage import Lineage
from regress.records.base import fingerprint
from regress.records.errors import UsageError
from regress.records.run import Fingerprints, Origin
from regress.records.summary import Summary
from regress.records.verdict import Verdict
from regress.store.branch import BranchStore
from regress.store.commits import Commits
from regress.store.names import hints
from regress.suite.suite import Suite
from regress.verdict.guards.acceptance import Grant


@dataclass(frozen=True)
class Job:
    step: Step
    workspace: Workspace
    suite: Suite
    # A view of this suite's runs.
    store: BranchStore

    @property
    def event(self) -> Event:
        return self.step.event

    @property
    def inputs(self) -> Inputs:
        return self.step.inputs

    @property
    def commits(self) -> Commits:
        return self.step.commits

    @property
    def lineage(self) -> Lineage:
        return self._search.lineage

    @cached_property
    def baseline(self) -> Baseline:
        # Of many suites, the overview says this once.
        is_many = self.step.files.is_many
        return self._search.find().noting([] if is_many else self.step.note_unused_prompts())

    def is_as_last_stored(self) -> bool:
        """Whether the suite is its base's, and its nearest run's summary says that run tested it.

        It spares most of many suites the download of a whole run. If it is False,
        `verdict_if_unchanged` may still find the suite unchanged.
        """
        if self.inputs.accept or self.suite.target.opaque or not self.event.trigger.may_skip:
            return False
        nearest, base = self.lineage.nearest, self.step.base
        if nearest is None or nearest.suite != self.suite.name or self.lineage.store.problems:
            return False
        if nearest.fingerprints != _fingerprint(self.suite):
            return False
        if base is None:
            return nearest.status == "pass" and not nearest.resumable
        then = self._search.earlier.load(base.sha, self.suite.overrides)
        return then is not None and _fingerprint(then) == nearest.fingerprints

    def verdict_if_unchanged(self) -> Verdict | None:
        # With no stored run, nothing says what the workflow passed to the base.
        inputs_unknown = self.baseline.lineage.nearest is None and any(
            path.startswith(WORKFLOWS) for path in self.step.changed_paths
        )
        if self.inputs.accept or inputs_unknown:
            return None
        warning_fails = self.inputs.fails("warn", accepted=False)
        return verdict_if_unchanged(
            self.suite, self.baseline, self.event.trigger, warning_fails=warning_fails
        )

    def may_be_baseline(self) -> bool:
        return not (self.step.base or self.event.branch is None or self.is_experiment())

    def is_experiment(self) -> bool:
        may_be_one = self.event.trigger.may_be_experiment and not self.inputs.accept
        return may_be_one and is_experiment(self.suite, self.baseline)

    def grant(self) -> Grant | None:
        """Returns the team's acceptance of a drop: by input, by label, or from a merged change."""
        event = self.event
        now = self.suite.with_judges(self.baseline.run).blank_run(event.origin(self.workspace.tree))
        if self.inputs.accept:
            return Grant()
        if event.trigger.inherits_acceptance:
            base = self.baseline.run.origin.commit if self.baseline.run else None
            landed = LandedSince(base, event, self.workspace, self.commits, self.step.pull_requests)
            return grants.inherited(self.baseline, now, landed)
        if not (event.pr and self.step.label.is_on):
            return None
        return grants.by_label(
            self.baseline,
            now,
            self.step.label.since,
            # A manual run names any commit, whenever the label was put on.
            may_be_pushed_since=event.is_manual or LABEL in event.earlier_labels,
            of_other_suites=self._list_other_suites_runs,
            same_comment={suite.name for suite in self.step.suites.values()} - {self.suite.name},
        )

    def _list_other_suites_runs(self) -> list[Summary]:
        others = self.store.of_suites(self.store.list_other_suites())
        return others.summaries(id_ for id_ in others.results if hints(id_).pr == self.event.pr)

    @cached_property
    def _search(self) -> BaselineSearch:
        step, path = self.step, self.workspace.suite_path
        earlier = EarlierSuite(
            workspace=self.workspace,
            commits=self.commits,
            suite=self.suite,
            # A base's code may write to its checkout, so no two suites share one.
            scratch=step.scratch / fingerprint(path),
            find_moves=step.moves_since if step.files.is_many else None,
        )
        return BaselineSearch(
            event=self.event,
            inputs=self.inputs,
            suite=self.suite,
            store=self.store,
            commits=self.commits,
            earlier=earlier,
            base=step.base,
            names_in_use={suite.name for suite in step.suites.values()},
        )


def _fingerprint(suite: Suite) -> Fingerprints | None:
    with suppress(UsageError):  # A judge may have no model but the one that it inherits.
        return suite.with_judges(None).blank_run(Origin()).fingerprints
    return None
