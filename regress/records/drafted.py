"""How a case says that a model drafted it, and for which rule of the prompt."""

from collections.abc import Mapping, Sequence

from regress.records.base import as_text
from regress.records.case import Case, CaseResult, column_key

DRAFTED_FILE = "drafted.yaml"
MODEL_DRAFTED = "model-drafted"
EXPECT, SOURCE, RULE = "expect", "source", "rule"
# Goes before one of those three columns where the suite has a use of its own for the name.
PREFIX = "drafted_"


def is_drafted(case: Case) -> bool:
    return MODEL_DRAFTED in (case.get(SOURCE), case.get(PREFIX + SOURCE))


def drafted_rule(case: Case) -> str | None:
    """Returns the rule that a case was drafted for, or None if no model drafted it."""
    rule = case.get(PREFIX + RULE) or case.get(RULE)
    return as_text(rule) if rule and is_drafted(case) else None


def rule_of(case: Case) -> str:
    """Returns the rule that a case names. It stays when a reviewer takes `source` away."""
    return as_text(case.get(PREFIX + RULE) or case.get(RULE))


def list_marks(case: CaseResult) -> list[str]:
    """Lists what every view says of a case beside its id."""
    marks = {"must pass": case.must_pass, MODEL_DRAFTED: case.drafted}
    return [mark for mark, applies in marks.items() if applies]


def find_note_columns(by_file: Mapping[str, Sequence[Case]]) -> set[str]:
    """Finds the columns that only say where drafted cases came from, and so are no part of one."""
    notes = {SOURCE, RULE, PREFIX + SOURCE, PREFIX + RULE}
    others = (cases for place, cases in by_file.items() if DRAFTED_FILE not in place)
    shapes = {tuple(case.values) for cases in others for case in cases if not is_drafted(case)}
    return notes - {column_key(name) for shape in shapes for name in shape}
