"""What a change did to its own cases and checks. It may edit them, but never unreported."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from regress.records.case import CaseResult
from regress.records.run import Run
from regress.records.verdict import Finding, Loss, note
from regress.records.words import joined, listed, plural

_BREAKS = "This change breaks"


@dataclass(frozen=True)
class SuiteEdits:
    """How the test differs from the base's."""

    added_cases: list[str]
    edited_cases: list[str]
    removed_cases: list[str]
    added_checks: list[str]
    # Edited or removed.
    changed_checks: list[str]
    # Written as before, but scored differently by this release.
    revised_checks: list[str]

    @classmethod
    def between(cls, base: Run, run: Run) -> "SuiteEdits":
        old, new = {c.id: c for c in base.cases}, {c.id: c for c in run.cases}
        old_checks = {check.fingerprint for check in base.checks}
        new_checks = {check.fingerprint for check in run.checks}
        # An imported run has no fingerprints. It is matched by id and taken at its word.
        moved = [c for c in base.checks if c.fingerprint not in {"", *new_checks}]
        # A `python` check's fingerprint also moves with its code.
        written = [(c.name, c.type, c.settings) for c in run.checks if c.type != "python"]
        earlier = {then for check in run.checks for then in check.earlier_fingerprints}
        revised = [
            c.name
            for c in moved
            if c.fingerprint in earlier or (c.name, c.type, c.settings) in written
        ]
        changed = [c.name for c in moved if c.name not in revised]
        known = {*changed, *revised, *(c.name for c in base.checks if not c.fingerprint)}
        return cls(
            added_cases=[id_ for id_ in new if id_ not in old],
            edited_cases=[
                case.id
                for case in base.cases
                if case.id in new
                and not is_same_case(case, base.columns, new[case.id], run.columns)
            ],
            removed_cases=[id_ for id_ in old if id_ not in new],
            added_checks=[
                c.name
                for c in run.checks
                if c.fingerprint not in old_checks and c.name not in known
            ],
            changed_checks=changed,
            revised_checks=revised,
        )

    @cached_property
    def rewritten_cases(self) -> set[str]:
        """The ids of the base's cases that are no longer as it had them."""
        return {*self.removed_cases, *self.edited_cases}

    def findings(self) -> list[Finding]:
        parts = [
            f"{plural(len(names), noun)} {verb} ({listed(names, 3)})"
            for names, noun, verb in (
                (self.added_cases, "case", "added"),
                (self.edited_cases, "case", "edited"),
                (self.removed_cases, "case", "removed"),
                (self.added_checks, "check", "added"),
                (self.changed_checks, "check", "edited or removed"),
            )
            if names
        ]
        texts = [f"The test changed: {joined(parts)}."] if parts else []
        if self.revised_checks:
            texts.append(
                f"Another release of regress scored the base's {listed(self.revised_checks, 3)}, "
                "so its answers were scored again."
            )
        return [note(text, "test") for text in texts]


def is_same_case(
    old: CaseResult, old_columns: Sequence[str], new: CaseResult, new_columns: Sequence[str]
) -> bool:
    """Whether samples of `old` are samples of `new`. A fingerprint covers the columns read."""
    if old.fingerprint == new.fingerprint or not (old.fingerprint and new.fingerprint):
        return True
    return old_columns != new_columns and old.fingerprint == new.fingerprint_of(old_columns)


def renamed_fields(base: Run, run: Run) -> dict[str, str]:
    """Maps each renamed output field to its other name, judging by the checks that read it."""
    renamed: dict[str, str] = {}
    for old, new in product(base.checks, run.checks):
        was, now = old.settings.get("field"), new.settings.get("field")
        alike = old.type == new.type and old.settings | {"field": now} == new.settings
        if was and now and alike and run.target.lacks(was) and base.target.lacks(now):
            renamed |= {was: now, now: was}
    return renamed


def hidden_break_findings(broken: Sequence[CaseResult], edits: SuiteEdits) -> list[Finding]:
    """Describes the cases that fail the base's test, but pass the edited one or have left it."""
    removed, edited = set(edits.removed_cases), set(edits.edited_cases)
    groups: dict[str, list[CaseResult]] = {}
    for case in broken:
        if case.id in removed:
            how = "that it also removes from the golden set"
        elif case.id in edited:
            how = "that it also edits to pass"
        else:
            how = f"under {listed(edits.changed_checks)}, which it also edits or removes"
        groups.setdefault(how, []).append(case)
    return [
        Finding(
            level="fail" if any(case.must_pass for case in cases) else "warn",
            cause="test",
            text=f"{_BREAKS} {plural(len(cases), 'case')} {how}: "
            f"{listed([case.id for case in cases], 10)}.",
            loss=_loss_of(cases),
        )
        for how, cases in groups.items()
    ]


def unverified_findings(cases: Sequence[CaseResult]) -> list[Finding]:
    text = (
        f"This change edits both the target and the test, and the base's version of "
        f"{plural(len(cases), 'passing case')} could not be run to see whether it hides a break: "
        f"{listed([case.id for case in cases])}."
    )
    return [Finding(level="warn", cause="test", text=text, loss=_loss_of(cases))] if cases else []


def as_failures(findings: Sequence[Finding]) -> list[Finding]:
    """Makes a failure of each finding that names lost cases."""
    return [
        finding.model_copy(update={"level": "fail"}) if cases_named_in([finding]) else finding
        for finding in findings
    ]


def cases_named_in(findings: Sequence[Finding]) -> set[str]:
    return {id_ for finding in findings if finding.loss for id_ in finding.loss.cases or ()}


def find_hidden_breaks(findings: Sequence[Finding]) -> set[str]:
    """Finds the cases that were shown to break, leaving out those that could not be run."""
    return cases_named_in([finding for finding in findings if finding.text.startswith(_BREAKS)])


def _loss_of(cases: Sequence[CaseResult]) -> Loss:
    must_pass = [case.id for case in cases if case.must_pass]
    return Loss(cases=[case.id for case in cases], must_pass=must_pass or None)
