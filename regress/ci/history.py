"""What a run in CI is compared with, and whether it needs to run at all."""

import posixpath
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from regress.ci.event import Event
from regress.ci.inputs import Inputs
from regress.ci.workspace import Workspace
from regress.pipeline.past import Past, checkouts
from regress.records.errors import UsageError
from regress.records.run import Origin, Run
from regress.records.verdict import Finding, Verdict, quoted
from regress.records.words import listed, plural
from regress.store.baseline import Line, ancestral_line
from regress.store.branch import BranchStore
from regress.store.commits import Commits
from regress.store.git import GitError
from regress.suite.files import CommitFiles, NoSuchFileError
from regress.suite.load import load_suite
from regress.suite.suite import Suite

SKIPPED = Verdict(
    status="skipped", headline="Skipped: nothing that this suite depends on has changed."
)


@dataclass(frozen=True)
class History:
    event: Event
    inputs: Inputs
    workspace: Workspace
    suite: Suite
    store: BranchStore
    commits: Commits
    scratch: Path

    @cached_property
    def line(self) -> Line:
        event = self.event
        tip, branch = (
            (self._base_commit, event.base_branch)
            if event.is_proposal
            else (event.commit, event.branch)
        )
        return ancestral_line(self.store, branch, partial(self.commits.first_parents, tip))

    @cached_property
    def past(self) -> Past:
        checkout = checkouts(self.commits.at, self.workspace.suite_path, self.scratch / "checkouts")
        past = Past(self.line, checkout, notes=self._about_unused_prompts())
        if self.inputs.baseline_run:
            past = replace(past, baseline=self.store.load(self.inputs.baseline_run), pinned=True)
        elif self.event.is_proposal:
            baseline, notes = self._base_as_it_is()
            past = replace(past, baseline=baseline, notes=notes + past.notes)
        else:
            past = replace(past, baseline=self.line.load_nearest(good=True))
        if self.store.problems:
            text = (
                "Stored runs that could not be read were passed over: "
                f"{listed(list(self.store.problems))}."
            )
            past.notes.append(Finding(level="note", text=text))
        return past

    def verdict_if_unchanged(self) -> Verdict | None:
        past, nearest = self.past, self.line.nearest
        if self.suite.target.opaque or past.pinned or self.inputs.accept:
            return None
        now = self.suite.with_judges(past.baseline).blank_run(Origin()).fingerprints
        skipped = SKIPPED.model_copy(update={"findings": past.notes})
        if self.event.is_proposal:
            # With no stored run, nothing says what the workflow passed to the base.
            blind = nearest is None and any(
                p.startswith(".github/workflows/") for p in self._changed
            )
            return (
                skipped
                if past.baseline and past.baseline.fingerprints == now and not blind
                else None
            )
        if self.event.name != "push" or nearest is None or nearest.fingerprints != now:
            return None
        if nearest.is_good and not self.inputs.fails(nearest.status, accepted=nearest.accepted):
            return skipped
        since = quoted((nearest.origin.commit or "")[:7])
        headline = f"Still failing since {since}, as nothing has changed. {nearest.headline}"
        return Verdict(
            status=nearest.status, headline=headline, causes=nearest.causes, findings=past.notes
        )

    def may_be_baseline(self) -> bool:
        event, baseline = self.event, self.past.baseline
        if event.is_proposal or event.branch is None:
            return False
        # Another model, tried by hand or nightly, is an experiment, not the branch's new state.
        overrides = self.suite.blank_run(Origin()).overrides
        is_trial = event.name != "push" and baseline and baseline.overrides != overrides
        return self.inputs.accept or not is_trial

    @cached_property
    def _base_commit(self) -> str:
        """The event's own can lag behind the commit that was really merged onto."""
        event, parents = self.event, self.workspace.parents
        stated = event.base_commit or ""
        if event.name != "pull_request":
            return stated
        if parents[1:] == [event.commit]:
            return parents[0]
        return self.commits.merge_base(stated, event.commit) or stated

    def _base_as_it_is(self) -> tuple[Run | None, list[Finding]]:
        stored = self.line.load_nearest(good=False)
        try:
            suite = self._suite_at_base(stored)
        except UsageError as error:
            files = self._files_at_base()
            is_new = isinstance(error, NoSuchFileError) and not files.under(
                posixpath.basename(self.workspace.suite_path)
            )
            text = (
                "This pull request adds the suite."
                if is_new
                else "The base commit's suite does not load."
            )
            text += (
                " The nearest stored run stands in for it."
                if stored
                else " Its first run on the base branch will be the baseline."
            )
            return stored, [Finding(level="note", text=text)]
        origin = Origin(
            event="base",
            commit=self._base_commit,
            branch=self.event.base_branch,
            repository_url=self.event.repository_url,
        )
        base = suite.with_judges(stored).blank_run(origin)
        if stored is None:
            return base, []
        same = stored.target.same_as(base.target) or (
            stored.target.opaque and stored.origin.commit == self._base_commit
        )
        gone = base.target.kind == "http" or base.target.endpoint not in (
            None,
            self.suite.connection.address,
        )
        return (_with_samples_of(stored, base) if same else stored if gone else base), []

    def _suite_at_base(self, stored: Run | None) -> Suite:
        overrides = stored.overrides if stored else self.suite.overrides
        try:
            return load_suite(self._files_at_base(), self.workspace.suite_path, overrides)
        except NoSuchFileError:
            # The workflow may name a prompt that the base does not have.
            return load_suite(
                self._files_at_base(),
                self.workspace.suite_path,
                overrides.model_copy(update={"prompt": None}),
            )

    def _files_at_base(self) -> CommitFiles:
        folder = posixpath.dirname(self.workspace.suite_path) or "."
        return CommitFiles(self.commits.at(self._base_commit), self._base_commit, folder)

    @cached_property
    def _changed(self) -> list[str]:
        commit = self._base_commit if self.event.is_proposal else self.event.base_commit
        try:
            return (
                self.workspace.changed_since(self.commits.at(commit).tree(commit)) if commit else []
            )
        except GitError:
            return []  # A force push can leave the earlier commit out of reach.

    def _about_unused_prompts(self) -> list[Finding]:
        prompt = self.suite.target.prompt_path
        unused = self.workspace.unused_prompts(
            self._changed, prompt and self.suite.files.show(prompt)
        )
        text = (
            f"{plural(len(unused), 'changed prompt file')} that no suite uses went "
            f"untested: {listed(unused, 10)}."
        )
        return [Finding(level="note", text=text)] if unused else []


def _with_samples_of(stored: Run, base: Run) -> Run:
    """The base commit has the last word on cases, checks and limits; the run supplies answers."""
    samples = {(case.id, case.fingerprint): case.samples for case in stored.cases}
    for case in base.cases:
        case.samples = samples.get((case.id, case.fingerprint), [])
        if stored.fingerprints.checks != base.fingerprints.checks:
            case.samples = [sample.model_copy(update={"passed": None}) for sample in case.samples]
    taken = ("run_id", "created_at", "verdict", "accepted")
    return base.model_copy(update={name: getattr(stored, name) for name in taken})
