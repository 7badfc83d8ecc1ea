"""What a run in CI is compared with, and whether it needs to run at all."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from regress.ci.base_commit import WORKFLOWS, BaseCommit
from regress.ci.event import Event
from regress.ci.inputs import Inputs
from regress.ci.workspace import Workspace
from regress.engine.past import Past, checkouts
from regress.history.lineage import Line, ancestral_line
from regress.records.run import Origin
from regress.records.verdict import Finding, Verdict, note, quoted
from regress.records.words import listed, plural
from regress.store.branch import BranchStore
from regress.store.commits import Commits
from regress.store.git import GitError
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
            (self._base.sha, event.base_branch)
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
            baseline, notes = self._base.baseline(self.suite, self.line.load_nearest(good=False))
            past = replace(past, baseline=baseline, notes=notes + past.notes)
        else:
            past = replace(past, baseline=self.line.load_nearest(good=True))
        if self.store.problems:
            text = (
                "Stored runs that could not be read were passed over: "
                f"{listed(list(self.store.problems))}."
            )
            past.notes.append(note(text))
        return past

    def verdict_if_unchanged(self) -> Verdict | None:
        past, nearest = self.past, self.line.nearest
        if self.suite.target.opaque or past.pinned or self.inputs.accept:
            return None
        now = self.suite.with_judges(past.baseline).blank_run(Origin()).fingerprints
        skipped = SKIPPED.model_copy(update={"findings": past.notes})
        if self.event.is_proposal:
            # With no stored run, nothing says what the workflow passed to the base.
            blind = nearest is None and any(p.startswith(WORKFLOWS) for p in self._changed)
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
        headline = f"Still failing, as nothing has changed since {since}. {nearest.headline}"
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
    def _base(self) -> BaseCommit:
        return BaseCommit(self.event, self.workspace, self.commits)

    @cached_property
    def _changed(self) -> list[str]:
        commit = self._base.sha if self.event.is_proposal else self.event.base_commit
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
        return [note(text)] if unused else []
