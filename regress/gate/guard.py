"""A change may edit its own test, but not quietly."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from regress.records.base import as_text
from regress.records.case import CaseResult
from regress.records.run import Run
from regress.records.verdict import Finding, note
from regress.records.words import listed, plural

# Shorter inputs, such as "refund", turn up in a prompt by chance.
MIN_LEAK_CHARACTERS = 20


@dataclass(frozen=True)
class Edits:
    """How the test differs from the base's."""

    added_cases: list[str]
    edited_cases: list[str]
    removed_cases: list[str]
    added_checks: list[str]
    # Edited or removed.
    changed_checks: list[str]

    @classmethod
    def between(cls, base: Run, run: Run) -> "Edits":
        old, new = {c.id: c for c in base.cases}, {c.id: c for c in run.cases}
        old_checks = {check.fingerprint for check in base.checks}
        new_checks = {check.fingerprint for check in run.checks}
        # An imported run has no fingerprints. It is matched by id and taken at its word.
        changed = [c.name for c in base.checks if c.fingerprint not in {"", *new_checks}]
        known = {*changed, *(c.name for c in base.checks if not c.fingerprint)}
        return cls(
            added_cases=[id_ for id_ in new if id_ not in old],
            edited_cases=[
                case.id
                for case in base.cases
                if case.id in new and not is_same_case(case, new[case.id], base, run)
            ],
            removed_cases=[id_ for id_ in old if id_ not in new],
            added_checks=[
                c.name
                for c in run.checks
                if c.fingerprint not in old_checks and c.name not in known
            ],
            changed_checks=changed,
        )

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
        text = f"The test changed: {'; '.join(parts)}."
        return [note(text, "test")] if parts else []


def is_same_case(old: CaseResult, new: CaseResult, base: Run, run: Run) -> bool:
    """Whether the base's samples of `old` are samples of `new`."""
    if old.fingerprint == new.fingerprint or not (old.fingerprint and new.fingerprint):
        return True
    return base.columns != run.columns and old.fingerprint == new.fingerprint_of(base.columns)


def renamed_fields(base: Run, run: Run) -> dict[str, str]:
    """Each name to its other, where a check is the same but for the field that it reads."""
    renamed: dict[str, str] = {}
    for old, new in product(base.checks, run.checks):
        was, now = old.settings.get("field"), new.settings.get("field")
        alike = old.type == new.type and old.settings | {"field": now} == new.settings
        if was and now and alike and run.target.lacks(was) and base.target.lacks(now):
            renamed |= {was: now, now: was}
    return renamed


def about_hidden_breaks(broken: Sequence[CaseResult], edits: Edits) -> list[Finding]:
    """`broken` pass the test as edited, or have left it, but fail the base's version of it."""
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
            text=f"This change breaks {plural(len(cases), 'case')} {how}: "
            f"{listed([case.id for case in cases], 10)}.",
        )
        for how, cases in groups.items()
    ]


def about_unverified(ids: Sequence[str]) -> list[Finding]:
    text = (
        f"This change edits both the target and the test, and the base's version of "
        f"{plural(len(ids), 'passing case')} could not be run to see whether it hides a break: "
        f"{listed(ids)}."
    )
    return [_warning(text)] if ids else []


def about_leaks(run: Run, base: Run | None) -> list[Finding]:
    """A golden input in the prompt is an answer key. It warns once, when it is put there."""
    leaked = _leaked(run)
    if not leaked:
        return []
    is_new = base is None or set(leaked) - set(
        _leaked(run.model_copy(update={"target": base.target}))
    )
    text = (
        f"The prompt contains the input of {plural(len(leaked), 'golden case')}, so a pass there "
        f"shows little: {listed(leaked)}."
    )
    return [_warning(text) if is_new else note(text)]


def _warning(text: str) -> Finding:
    return Finding(level="warn", cause="test", text=text)


def _leaked(run: Run) -> list[str]:
    if run.target.prompt is None:
        return []
    prompt = _plain(" ".join(_strings(run.target.prompt.model_dump())))
    return [
        case.id
        for case in run.cases
        if sum(map(len, texts := [_plain(as_text(case.get(c))) for c in run.input_columns]))
        >= MIN_LEAK_CHARACTERS
        and all(text in prompt for text in texts)
    ]


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [as_text(value)]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
