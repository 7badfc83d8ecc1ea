"""When a loss spans several commits, what each of them lost, and by which edit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from regress.engine.stages.setup import Setup
from regress.masking import masked
from regress.records.summary import MAX_LISTED_CASES, Summary
from regress.records.target import Target
from regress.records.verdict import Comparison, Finding, note, quoted, score_size
from regress.records.words import listed, plural
from regress.report.text import diff
from regress.verdict.attribution import (
    THIS_CHANGE,
    Charge,
    Step,
    find_losing_steps,
    name_of,
    refer_to,
    split_the_blame,
)
from regress.verdict.guards.acceptance import goes_beyond
from regress.verdict.target_changes import target_changes

MAX_NAMED_COMMITS, MAX_EDIT_CHARACTERS = 8, 100


class Traced(NamedTuple):
    findings: list[Finding]
    # The commit that turned the branch red, if this one has added nothing to that.
    red_since: str | None = None


@dataclass(frozen=True)
class Changes:
    """The changes after the run `start`, ending with the one under test."""

    setup: Setup
    # The run's comparison with its own base.
    own: Comparison
    start: str

    @cached_property
    def runs(self) -> list[Summary]:
        known = self.setup.baseline.lineage.runs
        ids = [run.run_id for run in known]
        later = known[ids.index(self.start) + 1 :] if self.start in ids else known
        # A local run that failed was only a try, and no later run builds on it.
        built_on = (run for run in later if run.is_good or run.origin.event != "local")
        return [run for run in built_on if not run.failed_on_the_provider]

    def charge(self, whole: Comparison, check: str | None) -> list[Charge]:
        """Shares out the losses of `whole`, or its fall on a graded `check`, oldest first.

        Each lost case is also marked with the change that broke it.
        """
        if check:
            return self._charge_falls(whole, check)
        steps = [*map(self._step, self.runs), Step(False, set(self.own.lost))]
        found = find_losing_steps(whole.lost, steps)
        charges = [Charge(place, self._name(place), cases) for place, cases in found.items()]
        by = {case: charge for charge in charges for case in charge.cases}
        origins = [*(run.origin for run in self.runs), self.setup.run.origin]
        for case in (*whole.broken, *whole.fragile):
            if charge := by.get(case.id):
                origin = origins[charge.place]
                case.broken_by = charge.name
                case.broken_in = None if origin.dirty else origin.commit
        return charges

    def describe(self, charges: Sequence[Charge], lost: Sequence[str]) -> list[Finding]:
        """Writes a note for each change. `lost` are the cases that they should account for."""
        # Where it began matters most, and then what the latest change did.
        rest = charges[MAX_NAMED_COMMITS - 1 : -1]
        notes = [c.to_note(self._describe_edit(c.place)) for c in charges if c not in rest]
        if rest:
            names = ", ".join(charge.name for charge in rest[:MAX_NAMED_COMMITS])
            more = ", among others" if len(rest) > MAX_NAMED_COMMITS else ""
            notes.insert(
                -1, note(f"{plural(len(rest), 'more change')} added to it: {names}{more}.")
            )
        charged = {case for charge in charges for case in charge.cases}
        if unknown := [case for case in lost if case not in charged]:
            notes.append(note(f"The recent runs do not show which change broke {listed(unknown)}."))
        return notes

    def _name(self, place: int) -> str:
        return refer_to(self.runs[place]) if place < len(self.runs) else THIS_CHANGE

    def _step(self, run: Summary) -> Step:
        lost = [*run.broken, *run.fragile]
        is_cut = len(lost) >= MAX_LISTED_CASES
        whole = self.setup.baseline.lineage.store.load_if_readable(run.run_id) if is_cut else None
        comparison = whole.verdict.comparison if whole else None
        return Step(run.is_good, set(comparison.lost if comparison else lost))

    def _charge_falls(self, whole: Comparison, check: str) -> list[Charge]:
        if (shift := next((s for s in whole.scores if s.name == check), None)) is None:
            return []
        now = next((s.after for s in self.own.scores if s.name == check), shift.after)
        scores = [shift.before, *(run.scores.get(check) for run in self.runs), now]
        charges = []
        for place, (before, after) in enumerate(pairwise(scores)):
            # Net wins are counted against the last good run, so they start from zero after one.
            if shift.is_preference and (not place or self.runs[place - 1].is_good):
                before = 0
            if before is not None and after is not None and round(before - after, 2) > 0:
                fall = score_size(before - after, check, is_preference=shift.is_preference)
                charges.append(Charge(place, self._name(place), fall=fall))
        return charges

    def _describe_edit(self, place: int) -> str:
        old, new = self._read_target(place - 1), self._read_target(place)
        return describe_edit(old, new) if old and new else ""

    def _read_target(self, place: int) -> Target | None:
        """Reads the target at a place, with its secrets hidden. Place -1 is the start."""
        ids = [*(run.run_id for run in self.runs), None, self.start]
        run_id, store = ids[place], self.setup.baseline.lineage.store
        if (run := store.load_if_readable(run_id) if run_id else self.setup.run) is None:
            return None
        bare = run.model_copy(update={"cases": [], "confirmations": [], "controls": None})
        return masked(bare, self.setup.sampler.session.secrets, cases=True).target


def describe_edit(old: Target, new: Target) -> str:
    """Says what differs in a few words, such as "added `Be brief.`"."""
    if not (changes := target_changes(old, new)):
        return ""
    edit = diff.of_targets(old.model_copy(update={"sources": new.sources}), new)
    if not edit or old.model != new.model:
        return f"changed {' and '.join(changes)}"
    lines = {line.kind: line.text for line in edit.brief(1, MAX_EDIT_CHARACTERS)}
    was, now = (lines.get(kind, "").strip() for kind in ("removed", "added"))
    if was and now:
        said = f"changed {quoted(was)} to {quoted(now)}"
    elif was or now:
        said = f"removed {quoted(was)}" if was else f"added {quoted(now)}"
    else:
        return f"changed {' and '.join(changes)}"
    is_all = max(len(edit.changed("removed")), len(edit.changed("added"))) == 1
    return said if is_all and len(changes) == 1 else f"{said}, among other edits"


def trace(setup: Setup, findings: list[Finding], own: Comparison) -> Traced:
    """On a branch that is already red, charges each commit with its own losses.

    A commit that only inherits the failure is cleared.
    """
    lineage, is_landed = setup.baseline.lineage, not setup.run.origin.trigger.is_proposal
    if not (is_landed and not setup.baseline.pinned and (first_red := lineage.first_red)):
        return Traced(findings)
    failures = [finding for finding in findings if finding.level == "fail"]
    worst = next((finding for finding in failures if finding.cause == "change"), None)
    charges = []
    if setup.is_changed:
        changes, check = Changes(setup, own, setup.base.run_id), worst.check if worst else None
        charges = changes.charge(own, check)
        # The check for drift has already named these commits, and any before them.
        if not any(finding.cause == "drift" for finding in findings):
            findings = findings + changes.describe(charges, [] if check else own.lost)
    may_be_inherited = any(finding.cause != "provider" for finding in failures)
    latest = (
        lineage.store.load_if_readable(lineage.red_runs[-1].run_id) if may_be_inherited else None
    )
    if latest and not goes_beyond([latest.verdict], own, failures, setup.eval_set.rules):
        inherited = [
            f.model_copy(update={"cause": None}) if f.cause == "change" else f for f in findings
        ]
        return Traced(inherited, name_of(first_red))
    if not (worst and (text := split_the_blame(charges))):
        return Traced(findings)
    lead = Finding(level="fail", cause="change", text=text, check=worst.check)
    return Traced([lead, *(_since_the_last_good_run(f) for f in findings)])


def _since_the_last_good_run(finding: Finding) -> Finding:
    if finding.cause != "change":
        return finding
    text = f"Since the last good run, {finding.text[0].lower()}{finding.text[1:]}"
    return finding.model_copy(update={"text": text})
