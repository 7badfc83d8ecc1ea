"""How a case says that a model drafted it, and for which rule of the prompt."""

from regress.records.base import as_text
from regress.records.case import Case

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
