"""Records without secrets. Only free text changes: never an id, a name, a number or a pass."""

from typing import Any, TypeVar, cast

from pydantic import BaseModel

from regress.providers.secrets import Secrets
from regress.records.blame import Blame, Culprit
from regress.records.case import Case, CaseResult, Sample, Score, ToolCall
from regress.records.target import Prompt, Target

T = TypeVar("T")
# A sample's `error` and `failure` are our own words, around the name of a check or a function.
_REPLY_TEXT: dict[type, tuple[str, ...]] = {
    Sample: ("output", "detail", "served_model", "asked_for"),
    Score: ("expected", "actual", "reason"),
    ToolCall: ("name", "arguments"),
    Culprit: ("now", "was"),
    Blame: ("patch",),
}
# These are stored as they are, to be asked again.
_SHOWN_TEXT: dict[type, tuple[str, ...]] = {
    Case: ("values",),
    CaseResult: ("values",),
    Prompt: tuple(Prompt.model_fields),
    Target: ("params", "endpoint", "output_schema", "tools", "settings"),
}


def masked(records: T, secrets: Secrets, *, cases: bool = False) -> T:
    """Every sample within. Mask `cases`, and with them the target, only to show them."""

    def visit(value: Any, is_text: bool = False) -> Any:
        match value:
            case str():
                return secrets.hide(value) if is_text else value
            case int() | float():
                return value
            case list():
                return [visit(item, is_text) for item in value]
            case dict():
                return {key: visit(item, is_text) for key, item in value.items()}
            case tuple():
                return getattr(value, "_make", tuple)(visit(item, is_text) for item in value)
            case BaseModel():
                return visit_record(value)
        return value

    def visit_record(record: BaseModel) -> BaseModel:
        text = (_SHOWN_TEXT if cases else {}).get(type(record)) or _REPLY_TEXT.get(type(record), ())
        changes = {
            name: hidden
            for name, value in vars(record).items()
            if value and (hidden := visit(value, name in text)) != value
        }
        if isinstance(record, Sample) and changes.keys() & {"output", "tool_calls"}:
            changes["masked"] = True
        if isinstance(record, Blame) and changes:
            changes["patch"] = None  # Masked, it would no longer apply.
        return record.model_copy(update=changes) if changes else record

    return cast(T, visit(records))


def masked_harness_case(case: CaseResult, secrets: Secrets) -> CaseResult:
    """A harness fills in its cases from the environment, and names them after their values.

    Such a case is found again by its fingerprint, so even its id may change.
    """
    hidden = secrets.hide(case.id)
    names = {
        "id": case.id if hidden == case.id else f"{hidden} #{case.fingerprint[:6]}",
        "slices": {column: secrets.hide(label) for column, label in case.slices.items()},
    }
    return masked(case, secrets, cases=True).model_copy(update=names)
